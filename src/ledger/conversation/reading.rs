//! Reads what a conversation's transcript has gained, in slices between which others get the lock.

use serde_json::json;

use super::batches::{Batch, Batches};
use super::harvested_text::HarvestedText;
use super::intake::{Intake, Reading};
use super::{Listener, LockedConversation};
use crate::card::Kind;
use crate::error::{Error, Result};
use crate::harvest::Finding;
use crate::host::{Entry, Session, TrustedText};
use crate::ledger::admit::{Admission, Origin};
use crate::ledger::screen::Screen;
use crate::project::ref_resolver::RefResolver;
use crate::store::Conversation;
use crate::time::Time;
use crate::transcript::{Cursor, Skipped, Transcript};
use crate::window::handoff::Input;

/// Why a slice has ended.
#[derive(Clone, Copy, PartialEq)]
enum Pause {
    AtEnd,
    ForOthers,
    /// A ref has only a file's name, so git has to list the files.
    ForGit,
    /// The record at this offset is a command that another reader has to carry out.
    Before(u64),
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

impl Reading<'_> {
    fn waits_for_git(&self, text: &HarvestedText) -> bool {
        let needs_listing = |finding: &Finding| match (finding, &self.resolver) {
            (Finding::Card(draft), Some(resolver)) => {
                draft.kind == Kind::FileRef && resolver.needs_listing(&draft.text)
            }
            _ => false,
        };
        text.harvest.findings.iter().any(needs_listing)
    }

    fn list_files(&self) {
        if let Some(resolver) = &self.resolver {
            resolver.listing();
        }
    }
}

impl LockedConversation<'_> {
    /// Takes in what a hook knows about its own conversation, around the catching up.
    pub fn sync(
        &mut self,
        session: &Session,
        branch: Option<&str>,
        reply: Option<&TrustedText>,
    ) -> Result<()> {
        let branch = Screen::of_stored(&self.ledger.store)?.branch(branch);
        let workspace = &self.ledger.workspace;
        let project = &workspace.project;
        let conversation = &mut self.conversation;
        // What was said since the last hook is taken only if the ledger was on then and is on now.
        conversation.state.switch.is_off |= !workspace.settings.enabled;
        let moved_from = session.moved_from.as_deref();
        if conversation.cursor.offset == 0
            && moved_from.is_some_and(|start| workspace.is_anothers(start))
        {
            conversation.state.intake.is_elsewhere = true;
            workspace.owe_digest(&session.id)?;
        }
        if conversation.worktree != project.worktree {
            workspace.register();
        }
        conversation.folder.clone_from(&project.folder);
        conversation.worktree.clone_from(&project.worktree);
        conversation.branch = branch.map(str::to_owned);
        conversation.state.headless = session.headless.unwrap_or(conversation.state.headless);
        // A transcript that cannot be read costs only itself: the payload and the digest still
        // count.
        match self.catch_up() {
            Err(error @ Error::Io { .. }) => workspace.log.failure("error", error),
            outcome => outcome?,
        }
        let conversation = &mut self.conversation;
        let state = &mut conversation.state;
        let is_off = !workspace.settings.enabled || state.switch.is_turned_off;
        state.switch.is_off = is_off;
        state.is_followed = true;
        state.commands.has_unread_past = conversation.cursor.offset == 0
            && (state.commands.has_unread_past || self.listener == Listener::Resuming);
        conversation.branch = branch.map(str::to_owned);
        conversation.state.meter.see_payload(session);
        conversation.state.headless = session.headless.unwrap_or(conversation.state.headless);
        match reply {
            // The reply to a command that has yet to be read may repeat its words.
            Some(_) if self.command.is_some() || conversation.state.commands.is_awaited => Ok(()),
            Some(reply) if !is_off => self.take_early(reply),
            _ => Ok(()),
        }
    }

    fn take_early(&mut self, reply: &TrustedText) -> Result<()> {
        let ledger = self.ledger;
        if self.conversation.state.intake.last_reply == Some(super::text_hash(reply.as_str())) {
            return Ok(());
        }
        let reading = Reading {
            origin: Origin::Present,
            project: Some(&ledger.workspace.project),
            resolver: Some(RefResolver::new(&ledger.workspace.project)),
            ids_since: None,
            written: ledger.now(),
        };
        loop {
            let admission = Admission::new(ledger, reading.origin)?;
            let echoes = &mut self.conversation.state.intake.echoes;
            let text = HarvestedText::new(reply.clone(), false, &admission.screen.texts, echoes);
            if !reading.waits_for_git(&text) {
                return Intake::new(&admission, &reading).take_early(&mut self.conversation, text);
            }
            self.unlocked(|| reading.list_files())?;
        }
    }

    /// Harvests the bytes added since it was last read.
    pub fn catch_up(&mut self) -> Result<()> {
        self.catch_up_as(Origin::Present)
    }

    pub(super) fn catch_up_as(&mut self, origin: Origin) -> Result<()> {
        let ledger = self.ledger;
        // Only a conversation's own hooks can tell what was said while the project was off.
        if self.listener == Listener::Bystander && !ledger.workspace.settings.enabled {
            return Ok(());
        }
        let path = self.conversation.transcript.as_deref();
        let Some(transcript) = path.map(Transcript::open_if_present).transpose()?.flatten() else {
            return Ok(());
        };
        let project = ledger.workspace.project_at(&self.conversation.folder);
        let project = project.filter(|project| project.root.exists());
        // What its own hook finds was said just now, so the ids in it are this ledger's.
        let is_live = !matches!(self.listener, Listener::Bystander | Listener::Resuming);
        let ids_since = match origin {
            Origin::Present if is_live || self.conversation.cursor.offset > 0 => None,
            Origin::Present => ledger.store.born()?,
            _ => Some(Time(i64::MAX)),
        };
        let reading = Reading {
            origin,
            project: project.as_ref(),
            resolver: project.as_ref().map(RefResolver::new),
            ids_since,
            written: transcript.modified,
        };
        let compacted_before = std::mem::take(&mut self.compacted);
        let cursor_before = self.conversation.cursor;
        let mut end = u64::MAX;
        while !self.is_held() {
            match self.read_slice(&transcript, &reading, end)? {
                Pause::AtEnd => break,
                Pause::Before(command) => end = command,
                Pause::ForOthers => self.unlocked(|| ledger.store.let_others_in())?,
                Pause::ForGit => self.unlocked(|| reading.list_files())?,
            }
            if self.conversation.cursor.offset > transcript.length {
                break;
            }
        }
        if self.conversation.cursor != cursor_before || self.listener == Listener::Bystander {
            self.take_title_beside()?;
        }
        if self.compacted && !self.host.profile().injects_at_start {
            self.advance_handoff(Input::Compacted);
        } else if self.compacted {
            self.conversation.state.handoff.rearm();
        }
        self.compacted |= compacted_before;
        Ok(())
    }

    fn take_title_beside(&self) -> Result<()> {
        let Conversation {
            transcript,
            session,
            ..
        } = &self.conversation;
        match transcript
            .as_deref()
            .and_then(|path| self.host.title_beside(path, session))
        {
            Some(title) => {
                Admission::new(self.ledger, Origin::Present)?.title(&self.conversation, title)
            }
            None => Ok(()),
        }
    }

    /// Has the transcript read again from its start, for its files and for the messages that the
    /// archive lacks. They are counted anew, and so fall into their places.
    pub(super) fn start_rereading(&mut self, is_for_archive: bool) {
        let until = self.conversation.cursor.offset;
        self.start_over();
        let intake = &mut self.conversation.state.intake;
        intake.reread_until = until;
        intake.messages = 0;
        intake.rereads_for_files = !is_for_archive;
        intake.has_gap &= !is_for_archive;
    }

    fn start_over(&mut self) {
        self.conversation.cursor = Cursor::default();
        self.conversation.reader.clear();
        self.conversation.state.start_over();
    }

    fn read_slice(
        &mut self,
        transcript: &Transcript,
        reading: &Reading,
        end: u64,
    ) -> Result<Pause> {
        let store = &self.ledger.store;
        if !transcript.continues(self.conversation.cursor)? {
            if self.host.profile().rewinds_by_cutting {
                let admission = Admission::new(self.ledger, reading.origin)?;
                Intake::new(&admission, reading).take_cut(&mut self.conversation, transcript)?;
            }
            self.start_over();
        }
        let offset = self.conversation.cursor.offset;
        if offset >= transcript.length.min(end) {
            return Ok(Pause::AtEnd);
        }
        if offset == 0 {
            self.find_where_it_began(transcript)?;
        }
        if transcript.is_long_from(offset) {
            store.widen_cache()?;
        }
        let reread_until = self.conversation.state.intake.reread_until;
        let is_rereading = offset < reread_until;
        let origin = if is_rereading {
            Origin::Past
        } else {
            reading.origin
        };
        let mut admission = Admission::new(self.ledger, origin)?;
        admission.screen.add(&self.forgotten_elsewhere()?);
        let mut intake = Intake::new(&admission, reading);
        intake.is_rereading = is_rereading;
        let waits_for_git = |entry: &Entry<HarvestedText>| matches!(entry, Entry::Message(message) if !is_rereading && reading.waits_for_git(&message.text));
        let batches = Batches::new(
            transcript,
            self.host,
            &self.conversation,
            &admission.screen.texts,
        )?;
        let end = if is_rereading { reread_until } else { end };
        batches.until(end).feed(|batches| {
            for batch in batches {
                let batch = batch?;
                if batch.entries.iter().any(waits_for_git) {
                    return Ok(Pause::ForGit);
                }
                if let Some(command) = batch.command_at.filter(|_| !is_rereading)
                    && self.leaves_command(transcript, &batch)?
                {
                    return Ok(Pause::Before(command));
                }
                self.take_batch(batch, &mut intake)?;
                if let Some(command) = intake.command.take()
                    && self.is_due(transcript)?
                {
                    self.hold_for(command)?;
                    return Ok(Pause::AtEnd);
                }
                if store.should_yield() {
                    return Ok(Pause::ForOthers);
                }
            }
            self.conversation.state.intake.reread_until = 0;
            Ok(if is_rereading {
                Pause::ForOthers
            } else {
                Pause::AtEnd
            })
        })
    }

    fn take_batch(&mut self, batch: Batch, intake: &mut Intake) -> Result<()> {
        let ledger = self.ledger;
        let conversation = &mut self.conversation;
        conversation.state.intake.echoes = batch.echoes;
        for entry in batch.entries {
            intake.take(conversation, entry)?;
        }
        self.compacted |= intake.compacted;
        conversation.cursor = batch.cursor;
        conversation.reader = batch.reader;
        if conversation.state.switch.is_off {
            conversation.reader = self.host.reader(&conversation.reader).save_without_text();
        }
        if !intake.unheard.is_empty() {
            ledger.eraser().keep_out(intake.unheard.drain(..))?;
        }
        if let Some(Skipped {
            lines,
            first_offset: offset,
            first_cause,
        }) = batch.skipped
        {
            let session = &conversation.session;
            let cause = first_cause.to_string();
            ledger.workspace.log.record(
                "parse_error",
                json!({ "session": session, "lines": lines, "offset": offset, "cause": cause }),
            );
            ledger.skipped_lines.set(ledger.skipped_lines.get() + lines);
        }
        intake.settle(conversation)
    }
}
