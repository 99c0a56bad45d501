//! What goes with a prompt: the budget reports, recalled cards and, on some hosts, the digest.

use super::Call;
use super::context::Context;
use crate::digest::wording::TAKEOVER_HEADING;
use crate::error::Result;
use crate::host::Reply;
use crate::host::typed::Command;
use crate::ledger::LockedConversation;
use crate::text::tags;
use crate::window::handoff::Input;
use crate::window::messages::{self, Report};
use crate::window::meter::Reading;
use crate::window::policy::{self, Tier, Verdict};

impl Call<'_> {
    pub(super) fn prompt(&self, text: &str, skills: &[String]) -> Result<Reply> {
        // The payload does not say who wrote the prompt, but the host's own open with a tag.
        let is_machine =
            text.trim_start().starts_with('<') || text.trim_start().starts_with(tags::PROMPT_OPEN);
        let is_about_handoff = skills
            .iter()
            .any(|skill| matches!(skill.rsplit(':').next(), Some("handoff" | "wrap-up")));
        self.with_conversation(None, |locked| {
            let mut reply = Reply::default();
            let mut context = Context::new(self.workspace, self.host, locked);
            locked.touch();
            let continuing = Command::likely_in(text, skills).filter(Command::continues);
            locked.conversation.state.is_in_turn = true;
            locked.conversation.state.commands.has_continued = continuing.is_some();
            if let Some(command) = &continuing {
                reply.tell(self.take_over(locked, command)?);
            }
            self.add_owed_digest(locked, &mut context, &mut reply)?;
            if continuing.is_some()
                && locked.conversation.state.continues.is_some()
                && !context.holds(TAKEOVER_HEADING)
            {
                reply.tell("The budget has no room for it until the next compaction.");
            }
            if !is_machine {
                if let Some(kickoff) = self.take_kickoff(locked)? {
                    context.add(kickoff);
                }
                if !is_about_handoff {
                    self.advance(locked, Input::PersonTyped, &mut reply)?;
                }
                locked.announce_prompt(text);
            }
            if !text.trim_start().starts_with('<') {
                locked.use_up_offer()?;
            }
            if let Some(reading) = locked.measure(&self.session).reading {
                self.warn_of_typed_skill(skills, &reading, &mut context, &mut reply);
                self.report(locked, &reading, &mut context, &mut reply)?;
            }
            if !is_machine && !locked.conversation.state.commands.is_awaited {
                self.recall(locked, text, &mut context)?;
            }
            self.tell_news(locked, &mut reply);
            Ok(Reply {
                context: context.finish(locked),
                ..reply
            })
        })
    }

    fn warn_of_typed_skill(
        &self,
        skills: &[String],
        reading: &Reading,
        context: &mut Context,
        reply: &mut Reply,
    ) {
        let settings = &self.workspace.settings;
        let is_over =
            !reading.is_estimate && policy::gate(Some(reading), settings) != Verdict::Clear;
        if let Some(skill) = skills
            .iter()
            .find(|skill| is_over && policy::is_gated(skill, settings))
        {
            let warning = messages::typed_skill(skill, reading, settings);
            reply.tell(&warning);
            context.add(warning);
        }
    }

    fn report(
        &self,
        locked: &mut LockedConversation,
        reading: &Reading,
        context: &mut Context,
        reply: &mut Reply,
    ) -> Result<()> {
        let settings = &self.workspace.settings;
        let state = &mut locked.conversation.state;
        if state.notices.muted {
            return Ok(());
        }
        // Before the first response the file holds little of what is in the window.
        let has_no_response = reading.is_estimate
            && state.intake.last_reply.is_none()
            && state.activity.current() <= 1;
        if !has_no_response {
            context.add(messages::line(reading, None));
        }
        let exchanges = state.activity.exchanges();
        let period = |exchanges: u32| u64::from(exchanges).checked_div(settings.report_every);
        let is_due = period(exchanges) > period(state.notices.reported_at);
        state.notices.reported_at = exchanges;
        if is_due {
            reply.tell(messages::line(reading, Some(state.activity.files_read())));
        }
        if let Some(tier) = policy::newly_crossed(reading, settings, state.window.spoken) {
            state.window.spoken = tier;
            let holdings = &locked.ledger.catalog().holdings()?;
            let root = &self.workspace.project.root;
            reply.tell(
                Report {
                    reading,
                    activity: &state.activity,
                    holdings,
                    root,
                    host: self.host.profile(),
                }
                .for_person(tier),
            );
            if tier == Tier::Emergency {
                state.window.told_model = tier;
                context.add(messages::EMERGENCY_ADVICE.into());
            }
        }
        Ok(())
    }
}
