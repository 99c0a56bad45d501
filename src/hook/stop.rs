//! The end of a turn: harvest, then the stop gate and the handoff.

use super::Call;
use crate::error::Result;
use crate::host::Reply;
use crate::ledger::Said;
use crate::window::handoff::Step;
use crate::window::messages;
use crate::window::policy::{self};

impl Call<'_> {
    /// The reply counts only if its commit does, so a failure never blocks.
    pub(super) fn stop(&self, early: Option<Said>, continued: bool) -> Result<Reply> {
        let settings = &self.space.settings;
        self.attend(early.as_ref(), |visit| {
            let mut reply = Reply::default();
            visit.touch();
            let measured = visit.measure(&self.session);
            let reading = measured.exact();
            self.space.log.record("measured", measured.figures(reading));
            let state = &mut visit.conversation.state;
            state.intake.end_turn(visit.conversation.cursor.offset);
            // A handoff that is ready has written the state down already.
            let held_back = continued || state.window.stop_blocked || state.handoff.step == Step::Ready;
            if let Some(reading) = reading.filter(|_| policy::blocks_stop(reading, settings, held_back)) {
                state.window.stop_blocked = true;
                let (reason, notice) = messages::stop_gate(reading, settings, self.host.traits());
                reply.refuse(reason);
                reply.tell(notice);
            }
            if !state.has_module {
                self.end_turn(visit, reading, !continued, &mut reply)?;
            }
            self.refresh_copy(visit, &mut reply)?;
            self.tell_news(visit, &mut reply);
            Ok(reply)
        })
    }
}
