//! Which cards a command is about.

use crate::card::Card;
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::store::{Filter, Match};

/// A search looks through this many matches for those that the rest of a selection takes.
const SIFTED_MATCHES: usize = 5000;

/// An unset field takes all.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub filter: Filter,
    pub only_pinned: bool,
    pub branch: Option<String>,
    /// The host's id of the conversation that said them first.
    pub session: Option<String>,
}

impl Selection {
    fn takes(&self, card: &Card) -> bool {
        (card.pinned || !self.only_pinned)
            && (self.branch.is_none() || self.branch == card.source.branch)
            && (self.session.is_none() || self.session == card.source.conversation)
    }
}

impl ContextLedger {
    /// Oldest first.
    pub(crate) fn selected(&self, selection: &Selection) -> Result<Vec<Card>> {
        let mut cards = self.store.cards(&selection.filter)?;
        cards.retain(|card| selection.takes(card));
        Ok(cards)
    }

    /// Best first.
    pub(crate) fn find_selected(
        &self,
        query: &str,
        matching: Match,
        selection: &Selection,
        limit: usize,
    ) -> Result<Vec<Card>> {
        let sifts =
            selection.only_pinned || selection.branch.is_some() || selection.session.is_some();
        let mut cards = self.find(
            query,
            matching,
            &selection.filter,
            if sifts {
                limit.max(SIFTED_MATCHES)
            } else {
                limit
            },
        )?;
        cards.retain(|card| selection.takes(card));
        cards.truncate(limit);
        Ok(cards)
    }

    /// The live pins and then the newest live cards, up to `limit` of each.
    pub(crate) fn foremost(&self, limit: usize) -> Result<Vec<Card>> {
        let _view = self.store.begin_reading()?;
        let mut cards = self.global_cards();
        cards.extend(self.store.pins(0, limit)?);
        cards.extend(self.store.newest_unpinned(limit)?);
        Ok(cards)
    }
}
