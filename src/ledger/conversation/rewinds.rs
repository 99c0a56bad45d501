//! A conversation that is taken back, and a branch that only seemed to be.

use super::harvested_text::HarvestedText;
use super::keys;
use crate::error::Result;
use crate::host::Message;
use crate::ledger::ContextLedger;
use crate::ledger::cards::life_cycle::Attribution;
use crate::store::conversation_state::LeftBranch;
use crate::store::{Conversation, Marks};
use crate::time::Time;
use crate::transcript::Transcript;

/// Each is looked at with every prompt.
const MAX_LEFT_BRANCHES: usize = 4;

impl ContextLedger {
    /// Notes where a new prompt stands. A second prompt after the same record means that the first
    /// was taken back, until its branch goes on, as it does in a second terminal.
    pub(super) fn follow_prompt(
        &self,
        conversation: &mut Conversation,
        prompt: &Message<HarvestedText>,
        time: Time,
    ) -> Result<()> {
        let Some(point) = keys::point_of(conversation, prompt) else {
            return Ok(());
        };
        let now = self.store.marks()?;
        let earlier = self.store.mark_seen(point.key, conversation.id, now)?;
        let Some(parent) = &prompt.parent else {
            return Ok(());
        };
        let Some((_, marks)) = earlier else {
            return self.resume_branch(conversation, parent, time);
        };
        self.rewind(conversation, marks, time)?;

        let (Some(id), Some(transcript)) = (&prompt.id, transcript_of(conversation)?) else {
            return Ok(());
        };
        if let Some(tip) = transcript.branch_left_by(id, parent, conversation.cursor.offset)? {
            let intake = &mut conversation.state.intake;
            let first = self.store.position_at(point.key)?;
            if intake.left_branches.len() == MAX_LEFT_BRANCHES {
                intake.left_branches.remove(0);
            }
            intake.left_branches.push(LeftBranch {
                tip,
                positions: first.unwrap_or(intake.messages)..intake.messages,
                history: now.history..self.store.marks()?.history,
            });
        }
        Ok(())
    }

    /// Takes back what the conversation did after `marks`.
    pub(super) fn rewind(
        &self,
        conversation: &mut Conversation,
        marks: Marks,
        time: Time,
    ) -> Result<()> {
        let attribution = self.person_in(conversation, time);
        let pins = self.writer().rewind(conversation.id, marks, &attribution)?;
        conversation.state.rewound_pins.extend(pins);
        Ok(())
    }

    fn resume_branch(
        &self,
        conversation: &mut Conversation,
        parent: &str,
        time: Time,
    ) -> Result<()> {
        if conversation.state.intake.left_branches.is_empty() {
            return Ok(());
        }
        let Some(transcript) = transcript_of(conversation)? else {
            return Ok(());
        };
        for branch in std::mem::take(&mut conversation.state.intake.left_branches) {
            if transcript.mentions(parent, &branch.tip)? {
                self.writer()
                    .undo_rewind(branch.history, &self.person_in(conversation, time))?;
                self.store
                    .set_rewound(conversation.id, branch.positions, false)?;
            } else {
                conversation.state.intake.left_branches.push(branch);
            }
        }
        Ok(())
    }

    fn person_in(&self, conversation: &Conversation, time: Time) -> Attribution {
        Attribution {
            time,
            conversation: Some(conversation.id),
            ..self.person()
        }
    }
}

fn transcript_of(conversation: &Conversation) -> Result<Option<Transcript>> {
    match &conversation.transcript {
        Some(path) => Transcript::open_if_present(path),
        None => Ok(None),
    }
}
