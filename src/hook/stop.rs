//! The end of a turn: harvest, then the stop gate and the handoff.

use super::Call;
use crate::error::Result;
use crate::host::{Reply, TrustedText};
use crate::window::handoff::Step;
use crate::window::messages;
use crate::window::policy::{self};

impl Call<'_> {
    /// The reply counts only if its commit does, so a failure never blocks.
    pub(super) fn stop(&self, last_reply: Option<&TrustedText>, continued: bool) -> Result<Reply> {
        let settings = &self.workspace.settings;
        self.with_conversation(last_reply, |locked| {
            let mut reply = Reply::default();
            locked.touch();
            let measured = locked.measure(&self.session);
            let reading = measured.exact();
            self.workspace
                .log
                .record("measured", measured.figures(reading));
            let state = &mut locked.conversation.state;
            state.is_in_turn = false;
            state.intake.end_turn(locked.conversation.cursor.offset);
            // A handoff that is ready has written the state down already.
            let held_back =
                continued || state.window.stop_blocked || state.handoff.step == Step::Ready;
            if let Some(reading) = reading
                && policy::blocks_stop(Some(reading), settings, held_back)
            {
                state.window.stop_blocked = true;
                let (reason, notice) = messages::stop_gate(reading, settings, self.host.profile());
                reply.refuse(reason);
                reply.tell(notice);
            }
            if !state.handoffs.has_module {
                self.end_turn(locked, reading, !continued, &mut reply)?;
            }
            self.check_pins(locked, &mut reply)?;
            self.tell_news(locked, &mut reply);
            Ok(reply)
        })
    }
}
