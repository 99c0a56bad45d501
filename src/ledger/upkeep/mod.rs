//! The work behind `curate`, `tune` and `doctor`.

pub mod curate;
pub mod delivery;
mod health;
mod repair;
pub mod review;
pub mod rounds;
mod tune;

use super::ContextLedger;
use crate::card::CardId;
use crate::config::Settings;
use crate::error::Result;
use crate::rank::score::Features;
use crate::store::Filter;

/// The entry of `meta` with the weights that the stored scores have.
const WEIGHTS: &str = "weights";

pub struct Upkeep<'a> {
    pub(super) ledger: &'a ContextLedger,
}

impl Upkeep<'_> {
    /// Scores are stored, so a change of the weights has to be carried into every card.
    pub(super) fn apply_weights(&self) -> Result<()> {
        let store = &self.ledger.store;
        let settings = &self.ledger.workspace.settings;
        let spelt =
            |settings: &Settings| serde_json::to_string(&settings.weights).unwrap_or_default();
        let wanted = spelt(settings);
        if store
            .meta(WEIGHTS)?
            .unwrap_or_else(|| spelt(&Settings::default()))
            == wanted
        {
            return Ok(());
        }
        let transaction = store.begin()?;
        // Until the last card is done, no weights describe the stored scores.
        store.set_meta(WEIGHTS, "")?;
        let mut last = CardId(0);
        while let page = store.cards_after(&Filter::default(), last, 1000)?
            && !page.is_empty()
        {
            for card in &page {
                store.set_rank(card.id, Features::of(card).score(&settings.weights))?;
                last = card.id;
            }
            store.yield_if_due()?;
        }
        store.set_meta(WEIGHTS, &wanted)?;
        transaction.commit()
    }
}
