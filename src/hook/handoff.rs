//! Drives the handoff's state machine from hooks and from the plugin's module.

use std::time::Duration;

use serde_json::json;

use super::Call;
use crate::config::HandoffMode;
use crate::error::Result;
use crate::host::{Action, ModuleEvent, Moment, Reply};
use crate::ledger::Visit;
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
    pub(super) fn advance(&self, visit: &mut Visit, input: Input, reply: &mut Reply) -> Result<()> {
        let host = self.host.traits();
        match self.feed(visit, input) {
            Some(Output::WrapUp) => reply.refuse(visit.wrap_up_prompt()?),
            Some(Output::Compact) => reply.tell(handoff_messages::compact(host)),
            Some(Output::Cancelled(cause)) => reply.tell(handoff_messages::cancelled(cause, host)),
            Some(Output::Offer) => reply.tell(handoff_messages::offer(&self.space.settings, host)),
            Some(Output::InstructSummariser) => {
                let instructions = visit.own_handoff()?.map(|handoff| text::visible(&handoff.instructions));
                reply.instructions = instructions.filter(|instructions| !instructions.is_empty());
            }
            Some(Output::Kickoff) | None => {}
        }
        Ok(())
    }

    fn feed(&self, visit: &mut Visit, input: Input) -> Option<Output> {
        let state = &mut visit.conversation.state;
        let output = state.handoff.advance(input);

        output.inspect(|output| {
            self.space.log.record("handoff", json!({ "step": state.handoff.step, "did": format!("{output:?}") }))
        })
    }

    /// `may_go_on` is false while a Stop hook is keeping the turn going already.
    pub(super) fn end_turn(
        &self,
        visit: &mut Visit,
        reading: Option<&Reading>,
        may_go_on: bool,
        reply: &mut Reply,
    ) -> Result<()> {
        let input = self.turn_ended(visit, reading, may_go_on);
        input.map_or(Ok(()), |input| self.advance(visit, input, reply))
    }

    fn turn_ended(&self, visit: &Visit, reading: Option<&Reading>, may_go_on: bool) -> Option<Input> {
        let (settings, state) = (&self.space.settings, &visit.conversation.state);
        let mode =
            if state.headless { HandoffMode::Off } else { state.handoff.mode(settings.handoff_mode, state.has_module) };
        let due = policy::handoff_due(reading, settings, mode);
        let first_percent =
            reading.zip(state.window.first_tokens).map(|(reading, first)| meter::percent(first, reading.limits.usable));
        let began_full = first_percent.is_none_or(|percent| percent > settings.handoff_threshold);
        // A second block in a row could loop, so that wrap-up waits for the next turn.
        let input = Input::TurnEnded { due, began_full };
        (may_go_on || { state.handoff }.advance(input) != Some(Output::WrapUp)).then_some(input)
    }

    /// The kickoff that follows our compaction, for the one caller that gets it.
    pub(super) fn take_kickoff(&self, visit: &mut Visit) -> Result<Option<String>> {
        if self.feed(visit, Input::KickoffWanted) != Some(Output::Kickoff) {
            return Ok(None);
        }

        Ok(visit.own_handoff()?.map(|handoff| visit.ledger.kickoff_prompt(&handoff, false)))
    }

    /// The kickoff that arrives with a digest: a saved one, or ours where no hook can wake the host.
    pub(super) fn kickoff_for_digest(
        &self,
        visit: &mut Visit,
        is_new: bool,
        reply: &mut Reply,
    ) -> Result<Option<String>> {
        if !is_new {
            return if self.host.traits().wakes { Ok(None) } else { self.take_kickoff(visit) };
        }
        let Some(saved) = visit.offer_saved_handoff()? else { return Ok(None) };
        reply.tell(handoff_messages::saved(&saved.time.age(visit.ledger.now()), &saved.kickoff));
        Ok(Some(visit.ledger.kickoff_prompt(&saved, true)))
    }

    pub(super) fn kickoff(&self) -> Result<Reply> {
        let wake = self.with_ledger(|ledger| {
            let mut visit = ledger.visit(self.host, &self.session)?;
            let state = &visit.conversation.state;
            if state.has_module {
                return Ok(None);
            }
            // The session-start hook may not have run yet.
            if matches!(state.handoff.step, Step::Ready | Step::Compacting) {
                self.feed(&mut visit, Input::Compacted);
            }
            let kickoff = self.take_kickoff(&mut visit)?;
            visit.commit().map(|_| kickoff)
        })?;
        wake.is_some().then(|| std::thread::sleep(WAKE_DELAY));
        Ok(Reply { wake, ..Reply::default() })
    }

    pub(super) fn module(&self, ModuleEvent { moment, has_draft }: ModuleEvent) -> Result<Reply> {
        let (settings, host) = (&self.space.settings, self.host.traits());
        self.attend(None, |visit| {
            let mut actions = Vec::new();
            visit.conversation.state.has_module = true;
            let input = match moment {
                Moment::Start => {
                    let saved = visit.offer_saved_handoff()?.filter(|_| !has_draft);
                    actions.extend(saved.map(|saved| Action::Fill(visit.ledger.kickoff_prompt(&saved, true))));
                    None
                }
                Moment::TurnStart => None,
                Moment::TurnEnd => self.turn_ended(visit, visit.measure(&self.session).exact(), true),
                Moment::Aborted => Some(Input::Aborted),
                Moment::CompactEnd => {
                    actions.extend(self.take_kickoff(visit)?.map(Action::Submit));
                    Some(Input::CompactionReturned)
                }
            };
            match input.and_then(|input| self.feed(visit, input)) {
                Some(Output::WrapUp) => actions.push(Action::Submit(visit.wrap_up_prompt()?)),
                Some(Output::Compact) => actions.push(Action::Compact),
                Some(Output::Cancelled(cause)) => {
                    actions.push(Action::Notify(handoff_messages::cancelled(cause, host)))
                }
                Some(Output::Offer) => {
                    actions.push(Action::Notify(handoff_messages::offer(settings, host)));
                    actions.extend((!has_draft).then(|| Action::Fill(host.handoff_command.into())));
                }
                Some(Output::InstructSummariser | Output::Kickoff) | None => {}
            }
            // The host draws a status as a standing warning, so it shows only a step under way.
            let step = Some(visit.conversation.state.handoff.step).filter(|&step| step != Step::Idle);
            actions.insert(
                0,
                Action::Status(
                    step.map(|step| handoff_messages::status(step, HandoffMode::Auto, settings)).unwrap_or_default(),
                ),
            );
            Ok(Reply { actions, ..Reply::default() })
        })
    }
}
