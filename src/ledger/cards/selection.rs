//! Which cards a command is about.

use std::collections::BTreeMap;

use crate::card::{Card, CardId, Kind};
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::rank::wanted::Match;
use crate::store::{Filter, Tally};
use crate::text;

/// A search looks through this many matches for those that the rest of a selection takes.
const SIFTED_MATCHES: usize = 5000;

/// Reading more unindexed cards than this at each key would show.
const TYPING_LAG: i64 = 200;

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

/// Where the ledger stands, to tell later what was added.
#[derive(Clone, Copy)]
pub struct Extent {
    pub newest_card: CardId,
    pub messages: u64,
}

pub struct Catalog<'a> {
    pub(in crate::ledger) ledger: &'a ContextLedger,
}

impl Catalog<'_> {
    pub fn card(&self, id: CardId) -> Result<Card> {
        self.ledger.store.card(id)
    }

    /// Oldest first.
    pub fn list(&self, filter: &Filter) -> Result<Vec<Card>> {
        self.ledger.store.cards(filter)
    }

    pub fn extent(&self) -> Result<Extent> {
        Ok(Extent {
            newest_card: self.ledger.store.newest_card_id()?,
            messages: self.ledger.store.archive_size(None)?.messages,
        })
    }

    /// How many cards of each kind came after this one.
    pub fn kinds_after(&self, card: CardId) -> Result<BTreeMap<Kind, u64>> {
        Ok(self.ledger.store.kinds_after(card)?.into_iter().collect())
    }

    /// Of the project's live cards and these.
    pub fn tallies_with(&self, global: &[Card]) -> Result<Vec<Tally>> {
        let mut tallies = self.ledger.store.tallies()?;
        for tally in &mut tallies {
            for card in global.iter().filter(|card| card.kind == tally.kind) {
                tally.live += 1;
                tally.pinned += u64::from(card.pinned);
            }
        }
        Ok(tallies)
    }

    /// What the ledger holds, in words: `2 decisions, 1 task`.
    pub fn holdings(&self) -> Result<String> {
        let tallies = self.ledger.store.tallies()?;
        let held: Vec<_> = tallies
            .iter()
            .filter(|tally| tally.live > 0)
            .map(|tally| text::count(tally.live, tally.kind.noun()))
            .collect();
        Ok(if held.is_empty() {
            "nothing yet".into()
        } else {
            held.join(", ")
        })
    }

    /// Oldest first.
    pub fn selected(&self, selection: &Selection) -> Result<Vec<Card>> {
        let mut cards = self.ledger.store.cards(&selection.filter)?;
        cards.retain(|card| selection.takes(card));
        Ok(cards)
    }

    /// Best first.
    pub fn find_selected(
        &self,
        query: &str,
        matching: Match,
        selection: &Selection,
        limit: usize,
    ) -> Result<Vec<Card>> {
        self.ledger.archive_keeper().freshen_cards(TYPING_LAG)?;
        let sifts =
            selection.only_pinned || selection.branch.is_some() || selection.session.is_some();
        let mut cards = self.ledger.card_finder().search(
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
    pub fn foremost(&self, limit: usize) -> Result<Vec<Card>> {
        let _view = self.ledger.store.begin_reading()?;
        let mut cards = self.ledger.workspace.global_cards();
        cards.extend(self.ledger.store.pins(0, limit)?);
        cards.extend(self.ledger.store.newest_unpinned(limit)?);
        Ok(cards)
    }
}
