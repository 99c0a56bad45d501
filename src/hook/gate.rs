//! The gate before a tool call: for skills, and for our own `handoff_ready`.

use serde_json::json;

use super::Call;
use crate::host::{Caller, Reply, Session};
use crate::ledger::ConversationState;
use crate::ledger::PointKind;
use crate::window::handoff::Step;
use crate::window::handoff_messages;
use crate::window::messages;
use crate::window::policy::{self, Verdict};

impl Call<'_> {
    pub(super) fn gate_skill(&self, skill: &str, caller: &Caller) -> Reply {
        let workspace = self.workspace;
        let settings = &self.workspace.settings;
        let mut reply = Reply::default();
        if !policy::is_gated(skill, settings) {
            return reply;
        }
        if !settings.enabled {
            return reply;
        }
        let (of_main, state, ledger) = workspace.measure_remembering(self.host, &self.session);
        if self.is_off(&state) {
            return reply;
        }
        let measured = match caller {
            Caller::Main => of_main,
            Caller::Subagent { transcript } => {
                let own = Session {
                    transcript: transcript.clone(),
                    ..self.session.clone()
                };
                workspace.measure(self.host, &own, &ConversationState::default(), true)
            }
        };
        let reading = measured.exact();
        let verdict = policy::gate(reading, settings);
        let words = messages::gate(verdict, reading, settings);
        workspace.log.record("measured", measured.figures(reading));
        workspace.log.record(
            if verdict == Verdict::Over {
                "denied"
            } else {
                "gate_pass"
            },
            json!({ "skill": skill, "verdict": verdict }),
        );
        if verdict == Verdict::Over {
            reply.refuse(words);
            if let Some(ledger) = ledger {
                ledger
                    .conversations()
                    .try_update(self.host, &self.session, |locked| {
                        locked.plot(PointKind::Denial, reading.map(|reading| reading.tokens))
                    });
            }
        } else {
            reply.tell(&words);
            reply.context = workspace.room(self.host).take_line(&words).then_some(words);
        }
        reply
    }

    pub(super) fn gate_handoff_call(
        &self,
        call_id: Option<String>,
        kickoff: &str,
        caller: &Caller,
    ) -> Reply {
        let by_subagent = *caller != Caller::Main;
        let announced = self.with_ledger(|ledger| {
            let mut locked = ledger.conversations().lock(self.host, &self.session)?;
            locked.announce_call(call_id.clone(), kickoff, by_subagent);
            locked.commit()
        });
        let state = match announced {
            Ok(conversation) => conversation.state,
            Err(error) => {
                self.fail(&error);
                ConversationState::default()
            }
        };
        // An automatic handoff runs with nobody there to answer a permission prompt.
        let approve =
            !by_subagent && state.handoffs.has_module && state.handoff.step == Step::Wrapping;
        Reply {
            approve,
            refusal: by_subagent.then(|| handoff_messages::SUBAGENT_REFUSED.into()),
            ..Reply::default()
        }
    }
}
