//! Following one conversation: take the lock, catch up on its transcript, change its state, commit.

pub(super) mod batches;
mod catch_up;
mod discovery;
mod handoff;
pub(super) mod harvested_text;
mod intake;
pub(super) mod keys;
mod lookup;
mod measure;
mod rewinds;
mod switch;

use serde_json::json;

use self::batches::{Batch, Batches};
pub use self::discovery::{Past, Skip};
pub use self::handoff::HandoffReport;
pub use self::harvested_text::HarvestedText;
use self::harvested_text::text_hash;
use self::intake::Intake;
pub use self::lookup::Selected;
pub use self::measure::Measured;
use crate::error::{Error, Result};
use crate::host::{Host, Session};
use crate::ledger::ContextLedger;
use crate::ledger::archive::archivist::Archivist;
use crate::ledger::cards::life_cycle::Era;
use crate::project::Project;
use crate::project::forgotten::Forgotten;
use crate::project::ref_resolver::RefResolver;
use crate::store::{Conversation, Point, PointKind, Transaction};
use crate::time::Time;
use crate::transcript::{Cursor, Skipped, Transcript};
use crate::window::handoff::Input;

/// A conversation, loaded under the ledger's write lock. Changes count once it is committed.
pub struct LockedConversation<'a> {
    pub ledger: &'a ContextLedger,
    pub host: &'static dyn Host,
    pub conversation: Conversation,
    /// A compaction turned up in the transcript that no hook had announced.
    pub compacted: bool,
    /// What the transcript gains was said just now, so its ids are this ledger's.
    pub is_live: bool,
    /// The conversation as the database has it.
    stored: Conversation,
    transaction: Transaction<'a>,
}

impl ContextLedger {
    /// Locks the ledger and loads a conversation, which is created if it is new.
    pub(crate) fn lock_conversation(
        &self,
        host: &'static dyn Host,
        session: &Session,
    ) -> Result<LockedConversation<'_>> {
        self.lock_conversation_in(&self.workspace.project, host, session)
    }

    fn lock_conversation_in(
        &self,
        project: &Project,
        host: &'static dyn Host,
        session: &Session,
    ) -> Result<LockedConversation<'_>> {
        let transaction = self.store.begin()?;
        let stored =
            self.conversation_or_new(project, host.profile().name.into(), session.id.clone())?;
        let mut conversation = stored.clone();
        if session.transcript.is_some() && session.transcript != stored.transcript {
            conversation.transcript.clone_from(&session.transcript);
            if !self.store.is_in_memory() {
                self.workspace
                    .list_transcript(host, session, &project.folder);
            }
        }
        Ok(LockedConversation {
            ledger: self,
            host,
            conversation,
            compacted: false,
            is_live: false,
            stored,
            transaction,
        })
    }

    pub(in crate::ledger) fn conversation_or_new(
        &self,
        project: &Project,
        host: String,
        session: String,
    ) -> Result<Conversation> {
        if let Some(known) = self.store.conversation_named(Some(&host), &session)? {
            return Ok(known);
        }
        let worktree = project.worktree.clone();
        let folder = project.folder.clone();
        let mut new = Conversation {
            host,
            session,
            worktree,
            folder,
            ..Conversation::default()
        };
        self.store.insert_conversation(&mut new)?;
        new.state.cited = Some(Vec::new());
        self.workspace.register();
        Ok(new)
    }
}

impl Conversation {
    /// Whether the unread part of its transcript may hold a compaction. It searches the bytes, and
    /// parses nothing.
    pub fn may_have_compacted(&self, session: &Session) -> bool {
        let search = |path| {
            Transcript::open(path)?
                .may_hold_after(self.cursor, self.host().profile().compaction_hint)
        };
        session
            .transcript
            .as_deref()
            .is_some_and(|path| search(path).unwrap_or(false))
    }
}

impl LockedConversation<'_> {
    /// Takes in what a hook knows about its own conversation, around the catching up.
    pub fn sync(&mut self, session: &Session, reply: Option<HarvestedText>) -> Result<()> {
        let is_off =
            !self.ledger.workspace.settings.enabled || self.conversation.state.is_switched_off;
        // What was said since the last hook is taken only if the ledger was on then and is on now.
        self.conversation.state.is_off |= is_off;
        let ledger = self.ledger;
        let project = &self.ledger.workspace.project;
        let branch = project.branch();
        let is_new = self.conversation.cursor.offset == 0;
        if is_new
            && session
                .moved_from
                .as_deref()
                .is_some_and(|start| ledger.workspace.is_anothers(start))
        {
            self.conversation.state.intake.is_elsewhere = true;
            ledger.workspace.owe_digest(&session.id)?;
        }
        if self.conversation.worktree != project.worktree {
            ledger.workspace.register();
        }
        self.conversation.folder.clone_from(&project.folder);
        self.conversation.worktree.clone_from(&project.worktree);
        self.conversation.branch.clone_from(&branch);
        let state = &mut self.conversation.state;
        state.headless = session.headless.unwrap_or(state.headless);
        // A transcript that cannot be read costs only itself: the payload and the digest still
        // count.
        match self.catch_up() {
            Err(error @ Error::Io { .. }) => ledger.workspace.log.failure("error", error),
            outcome => outcome?,
        }
        let conversation = &mut self.conversation;
        conversation.state.is_off = is_off;
        conversation.branch = branch;
        conversation.state.meter.see_payload(session);
        conversation.state.headless = session.headless.unwrap_or(conversation.state.headless);
        if let Some(reply) = reply
            && !is_off
        {
            let archivist = Archivist::new(ledger, true)?;
            Intake::new(ledger, Some(RefResolver::new(project)), Era::Present).take_early(
                &archivist,
                conversation,
                reply,
            )?;
        }
        Ok(())
    }

    /// Harvests the bytes added since it was last read.
    pub fn catch_up(&mut self) -> Result<()> {
        self.catch_up_as(Era::Present)
    }

    fn catch_up_as(&mut self, era: Era) -> Result<()> {
        let path = self.conversation.transcript.as_deref();
        let Some(transcript) = path.map(Transcript::open_if_present).transpose()?.flatten() else {
            return Ok(());
        };
        let project = self
            .ledger
            .workspace
            .project_at(&self.conversation.folder)
            .filter(|project| project.root.exists());
        let mut intake = Intake::new(self.ledger, project.as_ref().map(RefResolver::new), era);
        intake.written = transcript.modified;
        if era != Era::Present {
            intake.ids_since = Some(Time(i64::MAX));
        } else if !self.is_live && self.conversation.cursor.offset == 0 {
            intake.ids_since = self.ledger.store.born()?;
        }
        while self.read_slice(&transcript, &mut intake)? {
            self.save()?;
            self.ledger.store.yield_lock()?;
            // Another hook of this conversation may have had the lock meanwhile.
            self.stored = self
                .ledger
                .store
                .conversation(self.stored.id)?
                .unwrap_or_default();
            self.conversation = self.stored.clone();
            if self.conversation.cursor.offset > transcript.length {
                break;
            }
        }
        if intake.compacted && !self.host.profile().injects_at_start {
            self.advance_handoff(Input::Compacted);
        } else if intake.compacted {
            self.conversation.state.handoff.rearm();
        }
        self.compacted |= intake.compacted;
        Ok(())
    }

    /// Reads to the end, or until it is time to let others have the lock; then it returns true.
    fn read_slice(&mut self, transcript: &Transcript, intake: &mut Intake) -> Result<bool> {
        let conversation = &mut self.conversation;
        if !transcript.continues(conversation.cursor)? {
            conversation.cursor = Cursor::default();
            conversation.reader.clear();
            conversation.state.start_over();
        }
        if conversation.cursor.offset == transcript.length {
            return Ok(false);
        }
        if transcript.is_long_from(conversation.cursor.offset) {
            self.ledger.store.widen_cache()?;
        }
        let archivist = Archivist::new(self.ledger, intake.era == Era::Present)?;
        Batches::new(
            transcript,
            self.host,
            conversation.cursor.offset,
            &conversation.reader,
            &archivist.forgotten,
        )?
        .feed(|batches| {
            for batch in batches {
                self.take_batch(batch?, intake, &archivist)?;
                if self.ledger.store.should_yield() {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    fn take_batch(
        &mut self,
        Batch {
            entries,
            cursor,
            reader,
            skipped,
        }: Batch,
        intake: &mut Intake,
        archivist: &Archivist,
    ) -> Result<()> {
        let conversation = &mut self.conversation;
        for entry in entries {
            intake.take(archivist, conversation, entry)?;
        }
        conversation.cursor = cursor;
        conversation.reader = reader;
        if conversation.state.is_off {
            conversation.reader = self.host.reader(&conversation.reader).save_without_text();
        }
        if !intake.unheard.is_empty() {
            let marks = intake
                .unheard
                .drain(..)
                .map(|mark| (mark, self.ledger.now()));
            Forgotten::record(&self.ledger.workspace.project, marks)?;
        }
        if let Some(Skipped {
            lines,
            first_offset: offset,
            first_cause,
        }) = skipped
        {
            let session = &conversation.session;
            let cause = first_cause.to_string();
            self.ledger.workspace.log.record(
                "parse_error",
                json!({ "session": session, "lines": lines, "offset": offset, "cause": cause }),
            );
            self.ledger
                .skipped_lines
                .set(self.ledger.skipped_lines.get() + lines);
        }
        intake.plot_fill(conversation)
    }

    /// Makes this the project's newest conversation.
    pub fn touch(&mut self) {
        self.conversation.active_at = self.ledger.now();
        self.conversation.state.has_ended = false;
    }

    /// Counts a prompt that is about to be sent.
    pub fn announce_prompt(&mut self, prompt: &str) {
        let state = &mut self.conversation.state;
        let is_recorded = state.intake.last_reply.is_none()
            && state.intake.last_prompt == Some(text_hash(prompt));
        state.activity.announce_prompt(is_recorded);
    }

    /// Counts what a hook gives the model, for `stats`.
    pub fn count_injected(&mut self, text: &str) -> Result<()> {
        let tokens = crate::text::tokens::estimate(text);
        self.conversation.state.injected += tokens;
        self.ledger.store.add_injected(self.ledger.now(), tokens)
    }

    pub fn plot(&self, kind: PointKind, tokens: Option<u64>) -> Result<()> {
        let point = Point {
            exchange: self.conversation.state.activity.current(),
            kind,
            time: self.ledger.now(),
            tokens,
        };
        self.ledger.store.plot(self.conversation.id, point)
    }

    fn save(&self) -> Result<()> {
        if self.conversation == self.stored {
            Ok(())
        } else {
            self.ledger.store.update_conversation(&self.conversation)
        }
    }

    pub fn commit(self) -> Result<Conversation> {
        let now = self.ledger.now();
        if self.conversation.active_at == now {
            self.ledger.store.date_conversations_before(now)?;
        }
        self.save()?;
        self.transaction.commit()?;
        Ok(self.conversation)
    }
}
