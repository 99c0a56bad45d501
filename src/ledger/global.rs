//! The person's own ledger, whose cards every project's digest carries.

use std::sync::Arc;

use super::{ContextLedger, Patience, Workspace};
use crate::card::{Card, FIRST_GLOBAL_ID};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::store::{Filter, Store};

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
        let transaction = ledger.store.begin()?;
        ledger.store.skip_ids_below(FIRST_GLOBAL_ID)?;
        transaction.commit()?;
        Ok(ledger)
    }

    pub(super) fn is_global(&self) -> bool {
        Project::global(&self.env).is_ok_and(|global| global.state_dir == self.project.state_dir)
    }

    /// The live ones, best first. A failure to read them costs only them.
    pub(super) fn global_cards(&self) -> Vec<Card> {
        let read = || {
            let own = Project::global(&self.env).ok().filter(Project::has_ledger);
            match own {
                Some(own) if own.state_dir != self.project.state_dir => {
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
                self.log
                    .failure("error", format!("the cards for every project: {error}"));
                Vec::new()
            }
        }
    }
}
