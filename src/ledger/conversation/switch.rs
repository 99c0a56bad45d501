//! Turns the ledger off and on. What is said in between is never taken, by any later reading.

use super::Selected;
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::project::forgotten::{Forgotten, Item};

/// The entry of `meta` with the time at which the project's ledger was turned off.
const OFF_SINCE: &str = "off_since";

impl ContextLedger {
    pub(crate) fn switch_conversation(&self, selected: &Selected, on: bool) -> Result<()> {
        let mut locked = self.lock_conversation(selected.host, &selected.session)?;
        locked.catch_up()?;
        let state = &mut locked.conversation.state;
        state.is_switched_off = !on;
        state.is_off = !on || !self.workspace.settings.enabled;
        locked.commit()?;
        Ok(())
    }

    /// For a ledger that was opened while the project was still on.
    pub(crate) fn pause_project(&self) -> Result<()> {
        self.catch_up_on_recent(None)?;
        if self
            .store
            .meta(OFF_SINCE)?
            .is_none_or(|since| since.is_empty())
        {
            self.store.set_meta(OFF_SINCE, &self.now().0.to_string())?;
        }
        Ok(())
    }

    /// For a ledger that was opened once the project was on again.
    pub(crate) fn resume_project(&self) -> Result<()> {
        if let Some(since) = self
            .store
            .meta(OFF_SINCE)?
            .and_then(|since| since.parse().ok())
        {
            Forgotten::record(&self.workspace.project, [(Item::Pause(since), self.now())])?;
            self.store.set_meta(OFF_SINCE, "")?;
        }
        for conversation in self.store.recent_conversations(u32::MAX)? {
            if conversation.state.is_off && !conversation.state.is_switched_off {
                self.switch_conversation(&Selected::of(conversation, false), true)?;
            }
        }
        Ok(())
    }
}
