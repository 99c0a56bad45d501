//! The person's own ledger, whose cards every project's digest carries.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{ContextLedger, Patience, Workspace};
use crate::card::{Card, FIRST_GLOBAL_ID};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::store::{Filter, Store};

impl Workspace {
    pub fn global(&self) -> Result<Arc<Self>> {
        Ok(Self::new(self.env.clone(), Project::global(&self.env)?))
    }

    /// The person's own ledger, to put a card in.
    pub fn global_for_writing(&self) -> Result<ContextLedger> {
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
                if matches!(error, Error::Damaged(_)) {
                    self.met_global_damage.store(true, Ordering::Relaxed);
                }
                self.log
                    .failure("error", format!("the cards for every project: {error}"));
                Vec::new()
            }
        }
    }
}
