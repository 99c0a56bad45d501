//! The person's own ledger, whose cards every project's digest carries.

use std::sync::Arc;

use super::{ContextLedger, Patience, Workspace};
use crate::card::{Card, FIRST_GLOBAL_ID};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::store::{Filter, Store, Tally};

impl Workspace {
    pub fn global(&self) -> Result<Arc<Self>> {
        Ok(Self::new(self.env.clone(), Project::global(&self.env)?))
    }

    /// The person's own ledger, to put a card in. An agent's shell gets none, or one project's
    /// memory could reach another.
    pub fn global_for_writing(&self) -> Result<ContextLedger> {
        if Self::session_of_shell(&self.env).is_some() {
            return Err(Error::invalid(
                "an agent's shell cannot write a card for every project",
                "Run this in a terminal of your own.",
            ));
        }
        let ledger = ContextLedger::open_in(&self.global()?, Patience::Command)?;
        ledger.store.skip_ids_below(FIRST_GLOBAL_ID)?;
        Ok(ledger)
    }
}

impl ContextLedger {
    /// The live ones, best first. A failure to read them costs only them.
    pub(super) fn global_cards(&self) -> Vec<Card> {
        let read = || {
            let own = Project::global(&self.workspace.env)
                .ok()
                .filter(Project::has_ledger);
            match own {
                Some(own) if own.state_dir != self.workspace.project.state_dir => {
                    Store::open(&own.database(), Patience::Hook)?.cards(&Filter::LIVE)
                }
                _ => Ok(Vec::new()),
            }
        };
        match read() {
            Ok(mut cards) => {
                cards.sort_by(|a, b| b.rank.total_cmp(&a.rank));
                cards
            }
            Err(error) => {
                self.workspace
                    .log
                    .failure("error", format!("the cards for every project: {error}"));
                Vec::new()
            }
        }
    }

    /// Of the project's cards and these.
    pub(super) fn tallies_with(&self, global: &[Card]) -> Result<Vec<Tally>> {
        let mut tallies = self.store.tallies()?;
        for tally in &mut tallies {
            for card in global.iter().filter(|card| card.kind == tally.kind) {
                tally.live += 1;
                tally.pinned += u64::from(card.pinned);
            }
        }
        Ok(tallies)
    }
}
