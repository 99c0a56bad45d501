//! Drives the handoff's state machine from hooks and from the plugin's module.

use std::time::Duration;

use super::Call;
use crate::config::HandoffMode;
use crate::error::Result;
use crate::host::{Action, ModuleEvent, Moment, Reply};
use crate::ledger::LockedConversation;
use crate::text;
use crate::window::handoff::{Input, Output, Step};
use crate::window::handoff_messages;
use crate::window::meter::{self, Reading};
use crate::window::policy::{self};

/// The host runs the kickoff hook beside the one that injects the digest, and has to finish its
/// compaction before it can be woken. The hook runs in the background, so nobody waits for this.
const WAKE_DELAY: Duration = Duration::from_secs(1);

impl Call<'_> {
    /// Feeds the machine, and puts what it asks for in `reply` as a plain hook would answer it.
    pub(super) fn advance(
        &self,
        locked: &mut LockedConversation,
        input: Input,
        reply: &mut Reply,
    ) -> Result<()> {
        let host = self.host.profile();
        match locked.advance_handoff(input) {
            Some(Output::WrapUp) => reply.refuse(locked.wrap_up_prompt()?),
            Some(Output::Compact) => reply.tell(handoff_messages::compact(host)),
            Some(Output::Cancelled(cause)) => reply.tell(handoff_messages::cancelled(cause, host)),
            Some(Output::Offer) => {
                reply.tell(handoff_messages::offer(&self.workspace.settings, host));
            }
            Some(Output::InstructSummariser) => {
                let instructions = locked
                    .own_handoff()?
                    .map(|handoff| text::visible(&handoff.instructions));
                reply.instructions = instructions.filter(|instructions| !instructions.is_empty());
            }
            Some(Output::Kickoff) | None => {}
        }
        Ok(())
    }

    /// `may_go_on` is false while a Stop hook is keeping the turn going already.
    pub(super) fn end_turn(
        &self,
        locked: &mut LockedConversation,
        reading: Option<&Reading>,
        may_go_on: bool,
        reply: &mut Reply,
    ) -> Result<()> {
        if let Some(input) = self.turn_ended(locked, reading, may_go_on) {
            self.advance(locked, input, reply)?;
        }
        Ok(())
    }

    fn turn_ended(
        &self,
        locked: &LockedConversation,
        reading: Option<&Reading>,
        may_go_on: bool,
    ) -> Option<Input> {
        let settings = &self.workspace.settings;
        let state = &locked.conversation.state;
        // A question to the person comes first. The turn of their answer starts the handoff.
        let mode = if state.headless || state.intake.awaits_answer {
            HandoffMode::Off
        } else {
            state
                .handoff
                .mode(settings.handoff_mode, state.handoffs.has_module)
        };
        let due = policy::handoff_due(reading, settings, mode);
        let first_percent = reading
            .zip(state.window.first_tokens)
            .map(|(reading, first)| meter::percent(first, reading.limits.usable));
        let began_full = first_percent.is_none_or(|percent| percent > settings.handoff_threshold);
        // A second block in a row could loop, so that wrap-up waits for the next turn.
        let input = Input::TurnEnded { due, began_full };
        let mut trial = state.handoff;
        let would_block = trial.advance(input) == Some(Output::WrapUp);
        (may_go_on || !would_block).then_some(input)
    }

    /// The kickoff that follows our compaction, for the one caller that gets it.
    pub(super) fn take_kickoff(&self, locked: &mut LockedConversation) -> Result<Option<String>> {
        if locked.advance_handoff(Input::KickoffWanted) != Some(Output::Kickoff) {
            return Ok(None);
        }

        Ok(locked
            .own_handoff()?
            .map(|handoff| locked.ledger.handoffs().kickoff_prompt(&handoff, false)))
    }

    /// The kickoff that arrives with a digest: a saved one, or ours where no hook can wake the
    /// host.
    pub(super) fn kickoff_for_digest(
        &self,
        locked: &mut LockedConversation,
        is_new: bool,
        reply: &mut Reply,
    ) -> Result<Option<String>> {
        if !is_new {
            return if self.host.profile().wakes {
                Ok(None)
            } else {
                self.take_kickoff(locked)
            };
        }
        let Some(saved) = locked.offer_saved_handoff()? else {
            return Ok(None);
        };
        reply.tell(handoff_messages::saved(
            &saved.time.age(locked.ledger.now()),
            &saved.kickoff,
        ));
        Ok(Some(locked.ledger.handoffs().kickoff_prompt(&saved, true)))
    }

    pub(super) fn kickoff(&self) -> Result<Reply> {
        let wake = self.with_ledger(|ledger| {
            let mut locked = ledger.conversations().lock(self.host, &self.session)?;
            let state = &locked.conversation.state;
            if state.handoffs.has_module || self.is_off(state) {
                return Ok(None);
            }
            // The session-start hook may not have run yet.
            if matches!(state.handoff.step, Step::Ready | Step::Compacting) {
                locked.advance_handoff(Input::Compacted);
            }
            let kickoff = self.take_kickoff(&mut locked)?;
            locked.commit()?;
            Ok(kickoff)
        })?;
        if wake.is_some() {
            std::thread::sleep(WAKE_DELAY);
        }
        Ok(Reply {
            wake,
            ..Reply::default()
        })
    }

    pub(super) fn module(&self, ModuleEvent { moment, has_draft }: ModuleEvent) -> Result<Reply> {
        let settings = &self.workspace.settings;
        let host = self.host.profile();
        self.with_conversation(None, |locked| {
            let mut actions = Vec::new();
            locked.conversation.state.handoffs.has_module = true;
            let input = match moment {
                Moment::Start => {
                    if let Some(saved) = locked.offer_saved_handoff()?
                        && !has_draft
                    {
                        actions.push(Action::Fill(
                            locked.ledger.handoffs().kickoff_prompt(&saved, true),
                        ));
                    }
                    None
                }
                Moment::TurnStart => None,
                Moment::TurnEnd => {
                    self.turn_ended(locked, locked.measure(&self.session).exact(), true)
                }
                Moment::Aborted => Some(Input::Aborted),
                Moment::CompactEnd => {
                    actions.extend(self.take_kickoff(locked)?.map(Action::Submit));
                    Some(Input::CompactionReturned)
                }
            };
            let output = match input {
                Some(input) => locked.advance_handoff(input),
                None => None,
            };
            match output {
                Some(Output::WrapUp) => actions.push(Action::Submit(locked.wrap_up_prompt()?)),
                Some(Output::Compact) => actions.push(Action::Compact),
                Some(Output::Cancelled(cause)) => {
                    actions.push(Action::Notify(handoff_messages::cancelled(cause, host)));
                }
                Some(Output::Offer) => {
                    actions.push(Action::Notify(handoff_messages::offer(settings, host)));
                    if !has_draft {
                        actions.push(Action::Fill(host.handoff_command.into()));
                    }
                }
                Some(Output::InstructSummariser | Output::Kickoff) | None => {}
            }
            // The host draws a status as a standing warning, so it shows only a step under way.
            let status = match locked.conversation.state.handoff.step {
                Step::Idle => String::new(),
                step => handoff_messages::status(step, HandoffMode::Auto, settings),
            };
            actions.insert(0, Action::Status(status));
            Ok(Reply {
                actions,
                ..Reply::default()
            })
        })
    }
}
