//! One visit to a conversation: take the lock, catch up on its transcript, change its state, commit.

use std::path::Path;

use serde_json::json;

use super::ContextLedger;
use super::batches::{Batch, Batches};
use super::intake::Intake;
use super::keeper::Era;
use super::said::{Said, text_hash};
use crate::error::{Error, Result};
use crate::handoff::Input;
use crate::host::{self, Host, Session};
use crate::known_transcripts::{self, Known};
use crate::project::Project;
use crate::store::{Conversation, Point, PointKind, Transaction};
use crate::transcript::{Skipped, Transcript};
use crate::worktree::Worktree;

/// How many other conversations a new one catches up on.
const RECENT: u32 = 12;

pub struct Visit<'a> {
    pub ledger: &'a ContextLedger,
    pub host: &'static dyn Host,
    pub conversation: Conversation,
    /// A compaction turned up in the transcript that no hook had announced.
    pub compacted: bool,
    /// The conversation as the database has it.
    stored: Conversation,
    transaction: Transaction<'a>,
}

impl ContextLedger {
    /// Locks the ledger and loads a conversation, which is created if it is new.
    pub(crate) fn visit(&self, host: &'static dyn Host, session: &Session) -> Result<Visit<'_>> {
        self.visit_in(&self.space.project, host, session)
    }

    fn visit_in(&self, project: &Project, host: &'static dyn Host, session: &Session) -> Result<Visit<'_>> {
        let transaction = self.store.begin()?;
        let stored = self.conversation_or_new(project, host.traits().name.into(), session.id.clone())?;
        let mut conversation = stored.clone();
        if session.transcript.is_some() && session.transcript != stored.transcript {
            conversation.transcript.clone_from(&session.transcript);
            self.space.list_transcript(host, session, &project.folder);
        }
        Ok(Visit { ledger: self, host, conversation, compacted: false, stored, transaction })
    }

    pub(super) fn conversation_or_new(&self, project: &Project, host: String, session: String) -> Result<Conversation> {
        if let Some(known) = self.store.conversation_named(Some(&host), &session)? {
            return Ok(known);
        }
        let (worktree, folder) = (project.worktree.clone(), project.folder.clone());
        let mut new = Conversation { host, session, worktree, folder, ..Conversation::default() };
        self.store.insert_conversation(&mut new).map(|()| new)
    }

    /// Harvests a transcript of any known host, and returns how many new cards it gave.
    /// Harvesting it again adds only what was written since.
    pub fn harvest(&self, transcript: impl AsRef<Path>) -> Result<u64> {
        let path = transcript.as_ref();
        let file = Transcript::open(path)?;
        match file.recognise()? {
            Some((host, origin)) => self.harvest_as(&self.space.project, host, origin.session, path, Era::Present),
            None if file.length == 0 => Ok(0),
            None => Err(Error::invalid(
                format!("{} is not a transcript of a known host", path.display()),
                "Give the file that the agent writes for a conversation.",
            )),
        }
    }

    pub(super) fn harvest_as(
        &self,
        project: &Project,
        host: &'static dyn Host,
        id: Option<String>,
        path: &Path,
        era: Era,
    ) -> Result<u64> {
        let path = std::path::absolute(path).unwrap_or(path.to_owned());
        let id = id.unwrap_or_else(|| path.to_string_lossy().into_owned());
        let mut visit = self.visit_in(project, host, &Session { id, transcript: Some(path), ..Session::default() })?;
        let before = self.store.marks()?.card;
        visit.catch_up_as(era)?;
        let added = self.store.marks()?.card - before;
        visit.commit().map(|_| added.max(0) as u64)
    }

    /// Catches up on recent conversations other than `but`, whose last turn no hook may have seen.
    /// Returns how many new cards they gave.
    pub(crate) fn catch_up_on_recent(&self, but: Option<&str>) -> Result<u64> {
        let mut behind = Vec::new();
        {
            let _view = self.store.begin_reading()?;
            let recent = self.store.recent_conversations(RECENT)?;
            let listed = known_transcripts::newest(&self.space.project, RECENT as usize);
            let known = |conversation: &Conversation| {
                let Conversation { host, session, transcript, folder, .. } = conversation.clone();
                Some(Known { host, session, transcript: transcript?, folder })
            };
            for candidate in recent.iter().filter_map(known).chain(listed) {
                let is_same = |other: &Known| other.session == candidate.session;
                let Ok(file) = candidate.transcript.metadata() else { continue };
                let stored = match recent.iter().find(|conversation| conversation.session == candidate.session) {
                    Some(conversation) => Some(conversation.cursor.offset),
                    None => self
                        .store
                        .conversation_named(Some(&candidate.host), &candidate.session)?
                        .map(|found| found.cursor.offset),
                };
                if Some(candidate.session.as_str()) != but && stored != Some(file.len()) && !behind.iter().any(is_same)
                {
                    behind.push(candidate);
                }
            }
        }
        behind.iter().rev().map(|known| self.harvest_known(known, Era::Present)).sum()
    }

    /// A transcript that can no longer be read gives nothing, and does not stop the others.
    pub(super) fn harvest_known(&self, known: &Known, era: Era) -> Result<u64> {
        let project = self.space.project_at(&known.folder).unwrap_or_else(|| self.space.project.clone());
        let Ok(host) = host::named(&known.host) else { return Ok(0) };
        self.harvest_as(&project, host, Some(known.session.clone()), &known.transcript, era).or_else(
            |error| match error {
                Error::Io { .. } => Ok(0).inspect(|_| self.space.log.failure("error", &error)),
                error => Err(error),
            },
        )
    }
}

impl super::Workspace {
    pub fn list_transcript(&self, host: &dyn Host, session: &Session, folder: &Path) {
        let Some(transcript) = session.transcript.clone() else { return };
        let known =
            Known { host: host.traits().name.into(), session: session.id.clone(), transcript, folder: folder.into() };
        known_transcripts::add(&self.project, &known).unwrap_or_else(|error| self.log.failure("error", error));
    }
}

impl Visit<'_> {
    /// Takes in what a hook knows about its own conversation, around the catching up.
    pub fn attend(&mut self, session: &Session, reply: Option<Said>) -> Result<()> {
        let (ledger, project) = (self.ledger, &self.ledger.space.project);
        let branch = project.branch();
        self.conversation.folder.clone_from(&project.folder);
        self.conversation.worktree.clone_from(&project.worktree);
        self.conversation.branch.clone_from(&branch);
        // A transcript that cannot be read costs only itself: the payload and the digest still count.
        match self.catch_up() {
            Err(error @ Error::Io { .. }) => ledger.space.log.failure("error", error),
            outcome => outcome?,
        }
        let conversation = &mut self.conversation;
        conversation.branch = branch;
        conversation.state.meter.see_payload(session);
        conversation.state.headless = session.headless.unwrap_or(conversation.state.headless);
        reply.map_or(Ok(()), |reply| {
            Intake::new(ledger, Some(Worktree::new(project)), Era::Present).take_early(conversation, reply)
        })
    }

    /// Harvests the bytes added since the last visit.
    pub fn catch_up(&mut self) -> Result<()> {
        self.catch_up_as(Era::Present)
    }

    fn catch_up_as(&mut self, era: Era) -> Result<()> {
        let path = self.conversation.transcript.as_deref();
        let Some(transcript) = path.map(Transcript::open_if_present).transpose()?.flatten() else { return Ok(()) };
        let project = self.ledger.space.project_at(&self.conversation.folder);
        let mut intake = Intake::new(self.ledger, project.as_ref().map(Worktree::new), era);
        while self.read_slice(&transcript, &mut intake)? {
            self.save()?;
            self.ledger.store.yield_lock()?;
            // Another hook of this conversation may have had the lock meanwhile.
            self.stored = self.ledger.store.conversation(self.stored.id)?.unwrap_or_default();
            self.conversation = self.stored.clone();
            if self.conversation.cursor.offset > transcript.length {
                break;
            }
        }
        if intake.compacted && !self.host.traits().injects_at_start {
            self.conversation.state.handoff.advance(Input::Compacted);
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
            (conversation.cursor, conversation.reader) = Default::default();
            conversation.state.start_over();
        }
        if conversation.cursor.offset == transcript.length {
            return Ok(false);
        }
        Batches::new(transcript, self.host, conversation.cursor.offset, &conversation.reader)?.feed(|batches| {
            for batch in batches {
                self.take_batch(batch?, intake)?;
                if self.ledger.store.should_yield() {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    fn take_batch(&mut self, Batch { entries, cursor, reader, skipped }: Batch, intake: &mut Intake) -> Result<()> {
        let conversation = &mut self.conversation;
        entries.into_iter().try_for_each(|entry| intake.take(conversation, entry))?;
        (conversation.cursor, conversation.reader) = (cursor, reader);
        if let Some(Skipped { lines, first_offset: offset, first_cause }) = skipped {
            let (session, cause) = (&conversation.session, first_cause.to_string());
            self.ledger
                .space
                .log
                .record("parse_error", json!({ "session": session, "lines": lines, "offset": offset, "cause": cause }));
            self.ledger.skipped_lines.set(self.ledger.skipped_lines.get() + lines);
        }
        intake.plot_fill(conversation)
    }

    /// Makes this the project's newest conversation.
    pub fn touch(&mut self) {
        (self.conversation.active_at, self.conversation.state.has_ended) = (self.ledger.now(), false);
    }

    /// Counts a prompt that is about to be sent.
    pub fn announce_prompt(&mut self, prompt: &str) {
        let state = &mut self.conversation.state;
        let is_recorded = state.intake.last_reply.is_none() && state.intake.last_prompt == Some(text_hash(prompt));
        state.activity.announce_prompt(is_recorded);
    }

    pub fn plot(&self, kind: PointKind, tokens: Option<u64>) -> Result<()> {
        let point =
            Point { exchange: self.conversation.state.activity.current(), kind, time: self.ledger.now(), tokens };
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
        self.save()?;
        self.transaction.commit().map(|()| self.conversation)
    }
}
