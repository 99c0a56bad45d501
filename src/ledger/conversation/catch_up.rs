//! Harvests transcripts other than the one that a hook was called for.

use std::path::Path;

use super::discovery::Found;
use crate::error::{Error, Result};
use crate::host::{self, Host, Session};
use crate::ledger::ContextLedger;
use crate::ledger::cards::life_cycle::Era;
use crate::project::Project;
use crate::project::known_transcripts::{self, Known};
use crate::store::{Backlog, Conversation, ConversationId};
use crate::transcript::{self, Transcript, is_compressed};

/// How many other conversations a new one catches up on.
const RECENT: u32 = 12;

impl ContextLedger {
    /// Harvests a transcript of any known host, and returns how many new cards it gave.
    /// Harvesting it again adds only what was written since.
    pub fn harvest(&self, transcript: impl AsRef<Path>) -> Result<u64> {
        let path = transcript.as_ref();
        let file = Transcript::open(path)?;
        match file.recognise()? {
            Some((host, origin)) => self.harvest_as(
                &self.workspace.project,
                host,
                origin.session,
                path,
                Era::Present,
            ),
            None if file.length == 0 => Ok(0),
            None => Err(Error::invalid(
                format!("{} is not a transcript of a known host", path.display()),
                "Give the file that the agent writes for a conversation.",
            )),
        }
    }

    pub(in crate::ledger) fn harvest_as(
        &self,
        project: &Project,
        host: &'static dyn Host,
        id: Option<String>,
        path: &Path,
        era: Era,
    ) -> Result<u64> {
        self.workspace.check_enabled()?;
        let path = std::path::absolute(path).unwrap_or(path.to_owned());
        let id = id.unwrap_or_else(|| path.to_string_lossy().into_owned());
        let mut locked = self.lock_conversation_in(
            project,
            host,
            &Session {
                id,
                transcript: Some(path),
                ..Session::default()
            },
        )?;
        let before = self.store.marks()?.card;
        locked.catch_up_as(era)?;
        let added = self.store.marks()?.card - before;
        locked.commit()?;
        Ok(added.max(0) as u64)
    }

    /// Catches up on recent conversations other than `but`, whose last turn no hook may have seen.
    /// Returns how many new cards they gave.
    pub(crate) fn catch_up_on_recent(&self, but: Option<&str>) -> Result<u64> {
        if !self.workspace.settings.enabled {
            return Ok(0);
        }
        let mut behind = Vec::new();
        {
            let _view = self.store.begin_reading()?;
            let recent = self.store.recent_conversations(RECENT)?;
            let listed = known_transcripts::newest(&self.workspace.project, RECENT as usize);
            let known = |conversation: &Conversation| {
                let Conversation {
                    host,
                    session,
                    transcript,
                    folder,
                    ..
                } = conversation.clone();
                Some(Known {
                    host,
                    session,
                    transcript: transcript?,
                    folder,
                })
            };
            for candidate in recent.iter().filter_map(known).chain(listed) {
                let is_same = |other: &Known| other.session == candidate.session;
                let Some(length) = transcript::length_of(&candidate.transcript) else {
                    continue;
                };
                let stored = match recent
                    .iter()
                    .find(|conversation| conversation.session == candidate.session)
                {
                    Some(conversation) => Some(conversation.cursor.offset),
                    None => self
                        .store
                        .conversation_named(Some(&candidate.host), &candidate.session)?
                        .map(|found| found.cursor.offset),
                };
                if Some(candidate.session.as_str()) != but
                    && stored != Some(length)
                    && !is_compressed(&candidate.transcript)
                    && !behind.iter().any(is_same)
                {
                    behind.push(candidate);
                }
            }
        }
        let mut new_cards = 0;
        for known in behind.iter().rev() {
            new_cards += self.harvest_known(known, Era::Present)?;
        }
        Ok(new_cards)
    }

    /// A transcript that can no longer be read gives nothing, and does not stop the others.
    pub(in crate::ledger) fn harvest_known(&self, known: &Known, era: Era) -> Result<u64> {
        let project = self
            .workspace
            .project_at(&known.folder)
            .unwrap_or_else(|| self.workspace.project.clone());
        let Ok(host) = host::named(&known.host) else {
            return Ok(0);
        };
        match self.harvest_as(
            &project,
            host,
            Some(known.session.clone()),
            &known.transcript,
            era,
        ) {
            Err(error @ Error::Io { .. }) => {
                self.workspace.log.failure("error", error);
                Ok(0)
            }
            outcome => outcome,
        }
    }

    /// Has what went by while the archive was off read again. Only the person's `backfill` does
    /// that.
    fn reopen_gap(&self, id: ConversationId) -> Result<()> {
        let transaction = self.store.begin()?;
        let mut conversation = self.store.conversation(id)?.unwrap_or_default();
        conversation.state.archive.has_gap = false;
        self.store.update_conversation(&conversation)?;
        self.store.save_backlog(&Backlog {
            conversation: id,
            until: conversation.cursor.offset,
            progress: String::new(),
        })?;
        transaction.commit()
    }

    /// Harvests a past conversation, and returns how many new cards it gave.
    pub(crate) fn backfill(&self, found: &Found) -> Result<u64> {
        // One that hooks have followed is only behind, and its last words are as current as any.
        let known = found.session.as_ref().map(|id| {
            self.store
                .conversation_named(Some(found.host.profile().name), id)
        });
        let known = known.transpose()?.flatten();
        if let Some(known) = &known
            && known.state.archive.has_gap
            && self.workspace.settings.archive.enabled
        {
            self.reopen_gap(known.id)?;
        }
        let is_followed = known.is_some_and(|known| known.state.digest_hash.is_some());
        let era = if is_followed { Era::Present } else { Era::Past };
        let new_cards = self.harvest_as(
            &found.project,
            found.host,
            found.session.clone(),
            &found.path,
            era,
        )?;
        self.store.let_others_in();
        Ok(new_cards)
    }
}
