//! Turns the ledger off and on. What is said in between is never taken, by any later reading.

use std::path::PathBuf;

use super::{Conversations, Selected};
use crate::error::Result;
use crate::ledger::Workspace;
use crate::store::Conversation;
use crate::store::conversation_state::Switch;
use crate::time::Time;
use crate::tombstone::Item;
use crate::{files, text};

/// The entry of `meta` with the time at which the project's ledger was turned off.
const OFF_SINCE: &str = "off_since";
const MAX_NOTE_BYTES: u64 = 64;

impl Workspace {
    /// That a conversation is off stands in a file of the person's too, which outlives damage to the
    /// database and a move to another project. It holds the time of the last message before.
    fn off_note(&self, session: &str) -> PathBuf {
        let folder = self.env.data_dir.as_ref();
        let name = format!("{:016x}", text::fingerprint(&[session.as_bytes()]));
        let folder = folder.unwrap_or(&self.project.state_dir);
        folder.join("off").join(name)
    }

    fn note_off(&self, session: &str, since: Time) -> Result<()> {
        let note = self.off_note(session);
        files::create_private_dir(note.parent().unwrap_or(&note))?;
        files::replace(&note, since.0.to_string().as_bytes())
    }

    /// `None` if it is on.
    pub fn off_since(&self, session: &str) -> Option<Time> {
        let note = self.off_note(session);
        let since = || files::read_text(&note, MAX_NOTE_BYTES).ok()??.parse().ok();
        note.exists().then(|| Time(since().unwrap_or_default()))
    }

    /// Turns a conversation off if the one with the id `original` is: itself, or one that it was
    /// forked from.
    pub(super) fn inherit_off(
        &self,
        conversation: &mut Conversation,
        original: &str,
    ) -> Result<()> {
        let switch = &mut conversation.state.switch;
        let Some(since) = self.off_since(original).filter(|_| !switch.is_turned_off) else {
            return Ok(());
        };
        *switch = Switch {
            is_turned_off: true,
            is_off: true,
            since: (!switch.is_off).then_some(since),
        };
        if conversation.session != original {
            self.note_off(&conversation.session, since)?;
        }
        Ok(())
    }
}

impl Conversations<'_> {
    pub fn switch(&self, selected: &Selected, on: bool) -> Result<()> {
        let mut locked = self.lock(selected.host, &selected.session)?;
        locked.catch_up()?;
        let workspace = &self.ledger.workspace;
        let Conversation { session, state, .. } = &mut locked.conversation;
        if on {
            files::remove(&workspace.off_note(session))?;
        } else if !state.switch.is_turned_off {
            workspace.note_off(session, state.intake.last_time.unwrap_or_default())?;
        }
        state.switch = Switch {
            is_turned_off: !on,
            is_off: !on || !workspace.settings.enabled,
            since: None,
        };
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
