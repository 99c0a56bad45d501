//! Looks up the decisions, constraints and notes that match a prompt.

use super::ContextLedger;
use crate::card::{Card, State};
use crate::error::Result;
use crate::rank::relevance::{self, Query};

impl ContextLedger {
    /// Live cards that share telling words with `text`, best first.
    pub(super) fn related(&self, text: &str) -> Result<Vec<Card>> {
        Ok(self
            .matches(text)?
            .into_iter()
            .map(|(card, _)| card)
            .collect())
    }

    /// Those of them that match strongly enough to be brought back unasked.
    pub(crate) fn strongly_related(&self, text: &str) -> Result<Vec<Card>> {
        Ok(self
            .matches(text)?
            .into_iter()
            .filter(|(_, is_strong)| *is_strong)
            .map(|(card, _)| card)
            .collect())
    }

    fn matches(&self, text: &str) -> Result<Vec<(Card, bool)>> {
        let query = Query::new(text);
        let holders = query.words().map(|word| {
            self.store
                .lasting_cards_with(word, relevance::MAX_HOLDERS + 1)
        });
        let mut matches = Vec::new();
        for overlap in query.overlaps(&holders.collect::<Result<Vec<_>>>()?) {
            let card = self.store.card(overlap.card)?;
            if card.state == State::Live {
                let is_strong = query.is_strong(&overlap, &card.text);
                matches.push((card, is_strong));
            }
        }
        Ok(matches)
    }
}
