//! Turns the ledger off and on. What is said in between is never taken, by any later reading.

use super::{Conversations, Selected};
use crate::error::Result;
use crate::tombstone::Item;

/// The entry of `meta` with the time at which the project's ledger was turned off.
const OFF_SINCE: &str = "off_since";

impl Conversations<'_> {
    pub fn switch(&self, selected: &Selected, on: bool) -> Result<()> {
        let mut locked = self.lock(selected.host, &selected.session)?;
        locked.catch_up()?;
        let switch = &mut locked.conversation.state.switch;
        switch.is_turned_off = !on;
        switch.is_off = !on || !self.ledger.workspace.settings.enabled;
        locked.commit()?;
        Ok(())
    }

    /// For a ledger that was opened while the project was still on.
    pub fn pause_project(&self) -> Result<()> {
        self.ledger.harvester().catch_up_on_recent(None)?;
        if self
            .ledger
            .store
            .meta(OFF_SINCE)?
            .is_none_or(|since| since.is_empty())
        {
            self.ledger
                .store
                .set_meta(OFF_SINCE, &self.ledger.now().0.to_string())?;
        }
        Ok(())
    }

    /// For a ledger that was opened once the project was on again.
    pub fn resume_project(&self) -> Result<()> {
        if let Some(since) = self
            .ledger
            .store
            .meta(OFF_SINCE)?
            .and_then(|since| since.parse().ok())
        {
            let transaction = self.ledger.store.begin()?;
            self.ledger.eraser().keep_out([Item::Pause(since)])?;
            self.ledger.store.set_meta(OFF_SINCE, "")?;
            transaction.commit()?;
        }
        for conversation in self.ledger.store.recent_conversations(u32::MAX)? {
            if conversation.state.switch.is_off && !conversation.state.switch.is_turned_off {
                self.switch(&Selected::of(conversation, false), true)?;
            }
        }
        Ok(())
    }
}
