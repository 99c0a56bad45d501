//! The start and the end of a conversation, and of each window within it.

use super::Call;
use super::context::Context;
use crate::digest::Digest;
use crate::error::Result;
use crate::host::{Reply, Start};
use crate::ledger::{ContextLedger, ConversationState, DigestRequest, LockedConversation, View};
use crate::ledger::{Cue, Patience, PointKind, Slice};
use crate::project::git;
use crate::text::{self, tags};
use crate::window::handoff::{Input, Step};
use crate::window::messages;

/// A start reads about this much of the transcripts that the archive lacks.
const BACKLOG_BYTES: u64 = 1 << 20;

impl Call<'_> {
    pub(super) fn start(&self, start: Start) -> Result<Reply> {
        let injects = self.host.profile().injects_at_start;
        // Git works while the ledger does.
        let mut asked = injects.then(|| self.ask_git());
        crate::ledger::sync::courier::exchange(self.workspace);
        let outcome = self.with_ledger(|ledger| {
            ledger
                .harvester()
                .catch_up_on_recent(Some(&self.session.id))?;
            ledger.harvester().read_backlog(BACKLOG_BYTES)?;
            // With nothing to harvest meanwhile, waiting now spares a second commit.
            if let (Start::New, Some(git)) = (start, &mut asked) {
                git.wait();
            }
            self.with_conversation_in(ledger, None, |locked| {
                let mut reply = Reply::default();

                locked.touch();
                locked.conversation.state.client = self.host.profile().client.process_id();
                ledger.archive_keeper().tend(Slice::PAUSE)?;
                match start {
                    Start::Compacted => self.begin_announced_window(locked, &mut reply)?,
                    // This process of the host may have no module, whatever the last one had.
                    Start::Resumed => {
                        locked.conversation.state.handoffs.has_module = false;
                        locked.conversation.state.meter.forget_allowance();
                    }
                    Start::New => locked.conversation.state.window.empty(),
                }
                locked.conversation.state.window.has_digest = false;
                if injects {
                    let mut context = Context::new(self.workspace, self.host, locked);
                    let is_new = start == Start::New;
                    let git = asked.take().unwrap_or_else(|| self.ask_git());
                    self.inject_digest(locked, is_new, git, &mut context, &mut reply)?;
                    reply.context = context.finish(locked);
                    self.tell_news(locked, &mut reply);
                }
                Ok(reply)
            })
        });
        outcome.or_else(|error| {
            self.fail(&error);
            if !injects || self.is_off(&ConversationState::default()) {
                return Ok(Reply::default());
            }
            let reply = self.start_without_writing(start);
            if reply.is_err() {
                // If this fails too, the first failure is the one to tell.
                let _ = self.workspace.owe_digest(&self.session.id);
            }
            reply
        })
    }

    fn ask_git(&self) -> git::Summary {
        git::Summary::ask(&self.workspace.project, self.branch())
    }

    fn begin_announced_window(
        &self,
        locked: &mut LockedConversation,
        reply: &mut Reply,
    ) -> Result<()> {
        let state = &mut locked.conversation.state;
        let offset = locked.conversation.cursor.offset;
        state.begin_window();
        state.window.stale_before = (!locked.compacted).then_some(offset);
        self.advance(locked, Input::Compacted, reply)
    }

    fn start_without_writing(&self, start: Start) -> Result<Reply> {
        let ledger = ContextLedger::open_without_rescoring(self.workspace, Patience::Glance)?;
        let digest = ledger.composer().digest_without_writing(
            self.host,
            &self.session.id,
            start == Start::New,
        )?;
        let notice = (digest.pins_over_budget > 0)
            .then(|| messages::pins_over_budget(digest.pins_over_budget));
        Ok(Reply {
            context: text::non_empty(digest.text),
            notice,
            ..Reply::default()
        })
    }

    /// The digest that no start could give: on a host whose start injects nothing, or after a start
    /// that failed. It comes first, so that its pins have the whole budget.
    pub(super) fn add_owed_digest(
        &self,
        locked: &mut LockedConversation,
        context: &mut Context,
        reply: &mut Reply,
    ) -> Result<()> {
        let state = &locked.conversation.state;
        let has_failed = self.workspace.is_digest_owed(&self.session.id);
        if has_failed || !self.host.profile().injects_at_start && !state.window.has_digest {
            let is_new = state.activity.current() == 0
                && !state.window.follows_compaction
                && state.continues.is_none();
            self.inject_digest(locked, is_new, self.ask_git(), context, reply)?;
        }
        Ok(())
    }

    /// The turn that starts a subagent is harvested first, since it can hold the very rule for it.
    pub(super) fn subagent_start(&self) -> Result<Reply> {
        let answer = |ledger: &ContextLedger| {
            Ok(Reply {
                context: text::non_empty(
                    ledger
                        .composer()
                        .subagent_digest(self.host, self.branch())?
                        .text,
                ),
                ..Reply::default()
            })
        };
        self.with_conversation(None, |locked| answer(locked.ledger))
            .or_else(|error| {
                self.fail(&error);
                if self.is_off(&ConversationState::default()) {
                    return Ok(Reply::default());
                }
                answer(&ContextLedger::open_without_rescoring(
                    self.workspace,
                    Patience::Hook,
                )?)
            })
    }

    /// Gives the digest and any kickoff that goes with it.
    fn inject_digest(
        &self,
        locked: &mut LockedConversation,
        is_new: bool,
        git: git::Summary,
        context: &mut Context,
        reply: &mut Reply,
    ) -> Result<()> {
        locked.ledger.card_finder().compare_new()?;
        let git = locked.hear_git(git)?;
        let kickoff = self.kickoff_for_digest(locked, is_new, reply)?;
        let view = if is_new {
            View::New(Some(&locked.conversation))
        } else {
            View::Continuing(&locked.conversation)
        };
        let mut digest = locked.ledger.composer().compose(DigestRequest {
            view,
            host: self.host,
            room: context.room(),
            git: Some(git),
            in_window: &locked.conversation.state.window.shown,
            kickoff: kickoff.as_deref(),
        })?;
        if kickoff.is_some() && !digest.has_kickoff {
            reply.tell(crate::window::handoff_messages::KICKOFF_LEFT_OUT);
        }
        // A resumed window gets only what is left of its budget. It has had the rest already.
        if locked.conversation.state.window.spent > 0 {
            let whole = locked.digest_as_it_stands()?;
            digest.marked_only = whole.marked_only;
            digest.displaced = whole.displaced;
        }
        locked.digest_copy = Some(digest.marked_only.clone());
        locked.plot(PointKind::Digest, Some(digest.tokens()))?;
        let state = &mut locked.conversation.state;
        state.window.has_digest = true;
        state.window.earlier = digest.earlier.as_deref().and_then(|id| id.parse().ok());
        state.notices.spill_told = 0;
        state.notices.displacement_told = 0;
        state.window.show(digest.hot.iter().map(|card| card.id));
        for card in digest
            .hot
            .iter()
            .filter(|card| card.kind.is_always_marked() && !card.pinned)
        {
            state.given.note(card.id, Cue::Start);
        }
        state.given.digest_hash =
            (!digest.text.is_empty()).then(|| tags::digest_hash(&digest.text));
        if self.workspace.settings.feedback && !digest.hot.is_empty() {
            reply.tell(messages::loaded(&digest));
        }
        if let Some(line) = &digest.unfinished {
            reply.tell(line);
        }
        tell_of_spill(locked, &digest, reply);
        self.workspace.settle_digest(&self.session.id)?;
        if !digest.text.is_empty() {
            context.quote(locked, digest.text);
        }
        if let Some(kickoff) = kickoff.filter(|_| digest.has_kickoff) {
            context.add(kickoff);
        }
        Ok(())
    }

    /// Warns if more pins spill than the person was told of. Composing a digest costs more than the
    /// rest of a turn's end, so that is done only at the first, and when the pins have changed.
    pub(super) fn check_pins(
        &self,
        locked: &mut LockedConversation,
        reply: &mut Reply,
    ) -> Result<()> {
        let pins = locked
            .ledger
            .catalog()
            .tallies_with(&[])?
            .iter()
            .map(|tally| tally.pinned)
            .sum();
        let state = &mut locked.conversation.state;
        let have_changed =
            state.notices.pins_checked != Some(pins) || !state.notices.news.pinned.is_empty();
        state.notices.pins_checked = Some(pins);
        if have_changed {
            let digest = locked.digest_as_it_stands()?;
            tell_of_spill(locked, &digest, reply);
            locked.digest_copy = Some(digest.marked_only);
        }
        Ok(())
    }

    pub(super) fn pre_compact(&self) -> Result<Reply> {
        self.with_conversation(None, |locked| {
            let mut reply = Reply::default();
            locked.digest_copy = Some(locked.digest_as_it_stands()?.marked_only);
            self.advance(locked, Input::CompactionStarted, &mut reply)?;
            let state = &mut locked.conversation.state;
            state.handoffs.is_compacting = state.handoff.step == Step::Compacting;
            Ok(reply)
        })
    }

    pub(super) fn end(&self, cleared: bool) -> Result<Reply> {
        self.with_conversation(None, |locked| {
            // Clearing instead of compacting is a fresh window too, so the kickoff waits for it.
            if cleared {
                locked.save_ready_handoff()?;
            }
            locked.advance_handoff(Input::Aborted);
            locked.conversation.state.has_ended = true;
            if self.workspace.has_digest_file() {
                locked.digest_copy = Some(locked.digest_as_it_stands()?.marked_only);
            }
            locked.ledger.archive_keeper().tend(Slice::PAUSE)?;
            Ok(Reply::default())
        })
    }
}

fn tell_of_spill(locked: &mut LockedConversation, digest: &Digest, reply: &mut Reply) {
    let state = &mut locked.conversation.state;
    if digest.pins_over_budget > state.notices.spill_told {
        reply.tell(messages::pins_over_budget(digest.pins_over_budget));
    }
    state.notices.spill_told = digest.pins_over_budget;
    if digest.displaced.len() > state.notices.displacement_told {
        reply.tell(messages::displaced(&digest.displaced));
    }
    state.notices.displacement_told = digest.displaced.len();
}
