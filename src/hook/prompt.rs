//! What goes with a prompt: the budget reports, recalled cards and, on some hosts, the digest.

use super::Call;
use crate::card::Card;
use crate::digest;
use crate::error::Result;
use crate::host::Reply;
use crate::ledger::LockedConversation;
use crate::project::git;
use crate::text::tokens::Room;
use crate::text::{self, tags};
use crate::window::handoff::Input;
use crate::window::messages::{self, Report};
use crate::window::meter::Reading;
use crate::window::policy::{self, Tier, Verdict};

const RECALL_CARDS: usize = 3;
const RECALL_TOKENS: u64 = 300;

/// All that one hook gives the model, within one room.
struct Context {
    room: Room,
    parts: Vec<String>,
}

impl Context {
    fn add(&mut self, text: String) -> bool {
        let fits = self.room.take_line(&text);
        if fits {
            self.parts.push(text);
        }
        fits
    }

    fn finish(self) -> Option<String> {
        text::non_empty(self.parts.join("\n"))
    }
}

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
            let mut context = Context {
                room: self.workspace.room(self.host),
                parts: Vec::new(),
            };
            locked.touch();
            self.add_owed_digest(locked, &mut context, &mut reply)?;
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
            if self.workspace.settings.recall && !is_machine {
                self.recall(locked, text, &mut context)?;
            }
            self.tell_news(locked, &mut reply);
            Ok(Reply {
                context: context.finish(),
                ..reply
            })
        })
    }

    pub(super) fn after_tool(&self) -> Result<Reply> {
        self.with_conversation(None, |locked| {
            let mut reply = Reply::default();
            let mut context = Context {
                room: self.workspace.room(self.host),
                parts: Vec::new(),
            };
            self.add_owed_digest(locked, &mut context, &mut reply)?;
            Ok(Reply {
                context: context.finish(),
                ..reply
            })
        })
    }

    /// It comes first, so that its pins have the whole budget.
    fn add_owed_digest(
        &self,
        locked: &mut LockedConversation,
        context: &mut Context,
        reply: &mut Reply,
    ) -> Result<()> {
        let state = &locked.conversation.state;
        if !self.host.profile().injects_at_start && !state.window.has_digest {
            let is_new = state.activity.current() == 0 && !state.window.follows_compaction;
            let digest = self.inject_digest(
                locked,
                is_new,
                context.room,
                git::Summary::ask(&self.workspace.project),
                reply,
            )?;
            if let Some(digest) = digest {
                context.add(digest);
            }
        }
        Ok(())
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
        if state.muted {
            return Ok(());
        }
        context.add(messages::line(reading, None));
        let exchanges = state.activity.exchanges();
        let period = |exchanges: u32| u64::from(exchanges).checked_div(settings.report_every);
        let is_due = period(exchanges) > period(state.reported_at);
        state.reported_at = exchanges;
        if is_due {
            reply.tell(messages::line(reading, Some(state.activity.files_read())));
        }
        if let Some(tier) = policy::newly_crossed(reading, settings, state.window.spoken) {
            state.window.spoken = tier;
            let holdings = &locked.ledger.holdings()?;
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
                context.add(messages::EMERGENCY_ADVICE.into());
            }
        }
        Ok(())
    }

    fn recall(
        &self,
        locked: &mut LockedConversation,
        prompt: &str,
        context: &mut Context,
    ) -> Result<()> {
        let window = &locked.conversation.state.window;
        let session = &locked.conversation.session;
        let mut cards = locked.ledger.strongly_related(prompt)?;
        cards.retain(|card| !window.shown.contains(&card.id));
        // A hot card needs no recall, unless another conversation said it after this one's digest.
        let came_later =
            |card: &Card| window.has_digest && card.source.conversation.as_ref() != Some(session);
        if !cards.iter().all(came_later) {
            let hot = locked.digest_as_it_stands()?;
            cards.retain(|card| came_later(card) || !hot.holds(card.id));
        }
        let branch = locked.conversation.branch.as_deref();
        if let Some(recalled) = digest::recalled(
            &cards,
            RECALL_CARDS,
            branch,
            context.room.at_most(RECALL_TOKENS),
        ) && context.add(recalled.text)
        {
            locked
                .conversation
                .state
                .window
                .show(recalled.hot.iter().map(|card| card.id));
        }
        Ok(())
    }
}
