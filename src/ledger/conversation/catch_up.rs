//! Harvests transcripts other than the one that a hook was called for.

use std::path::Path;

use super::discovery::Found;
use crate::error::{Error, Result};
use crate::host::{self, Host, Session};
use crate::ledger::ContextLedger;
use crate::ledger::admit::Origin;
use crate::project::Project;
use crate::project::known_transcripts::{self, Known};
use crate::store::{Conversation, ConversationId, Rereading};
use crate::time::{DAY, Time};
use crate::transcript::{self, Transcript, is_compressed};

/// How many other conversations a new one catches up on.
const RECENT: u32 = 12;
/// The entry of `meta` with the day of the last catching up.
const CAUGHT_UP: &str = "caught_up";

pub struct Harvester<'a> {
    pub(in crate::ledger) ledger: &'a ContextLedger,
}

impl Harvester<'_> {
    /// Of any known host. Returns how many new cards it gave.
    pub fn harvest_file(&self, path: &Path) -> Result<u64> {
        let file = Transcript::open(path)?;
        match file.recognise()? {
            Some((host, start)) => self.harvest_as(
                &self.ledger.workspace.project,
                host,
                start.session,
                path,
                Origin::Present,
            ),
            None if file.length == 0 => Ok(0),
            None => Err(Error::invalid(
                format!("{} is not a transcript of a known host", path.display()),
                "Give the file that the agent writes for a conversation.",
            )),
        }
    }

    fn harvest_as(
        &self,
        project: &Project,
        host: &'static dyn Host,
        id: Option<String>,
        path: &Path,
        origin: Origin,
    ) -> Result<u64> {
        self.ledger.workspace.check_enabled()?;
        let path = std::path::absolute(path).unwrap_or(path.to_owned());
        let id = id.unwrap_or_else(|| path.to_string_lossy().into_owned());
        let mut locked = self.ledger.conversations().lock_in(
            project,
            host,
            &Session {
                id,
                transcript: Some(path),
                ..Session::default()
            },
        )?;
        let before = self.ledger.store.newest_card_id()?.0;
        locked.catch_up_as(origin)?;
        let added = self.ledger.store.newest_card_id()?.0 - before;
        locked.commit()?;
        Ok(added.max(0) as u64)
    }

    /// Catches up on recent conversations other than `but`, whose last turn no hook may have seen.
    /// Returns how many new cards they gave.
    pub fn catch_up_on_recent(&self, but: Option<&str>) -> Result<u64> {
        if !self.ledger.workspace.settings.enabled {
            return Ok(0);
        }
        let store = &self.ledger.store;
        let today = self.ledger.now().0 / DAY;
        let last_day;
        let mut behind = Vec::new();
        {
            let _view = self.ledger.store.begin_reading()?;
            last_day = store.meta(CAUGHT_UP)?.and_then(|day| day.parse().ok());
            // One that has crashed can be older than any number of others.
            let since = Time((last_day.unwrap_or(0).min(today) - 1) * DAY);
            let mut recent = store.recent_conversations(RECENT)?;
            recent.extend(store.unended_since(since, RECENT)?);
            let listed = known_transcripts::newest(&self.ledger.workspace.project, RECENT as usize);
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
                        .ledger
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
            new_cards += self.harvest_known(known, Origin::Present)?;
        }
        if last_day != Some(today) && store.newest_conversation_id()? != ConversationId::default() {
            store.set_meta(CAUGHT_UP, &today.to_string())?;
        }
        Ok(new_cards)
    }

    /// A transcript that can no longer be read gives nothing, and does not stop the others.
    pub fn harvest_known(&self, known: &Known, origin: Origin) -> Result<u64> {
        let project = self
            .ledger
            .workspace
            .project_at(&known.folder)
            .unwrap_or_else(|| self.ledger.workspace.project.clone());
        let Ok(host) = host::named(&known.host) else {
            return Ok(0);
        };
        match self.harvest_as(
            &project,
            host,
            Some(known.session.clone()),
            &known.transcript,
            origin,
        ) {
            Err(error @ Error::Io { .. }) => {
                self.ledger.workspace.log.failure("error", error);
                Ok(0)
            }
            outcome => outcome,
        }
    }

    /// Reads transcripts again whose messages or files are missing: the newest first, and
    /// at least one, until that has been `bytes`.
    pub fn read_backlog(&self, bytes: u64) -> Result<()> {
        /// Opening a transcript costs about as much as reading this many bytes.
        const OPENING: u64 = 64 * 1024;
        let settings = &self.ledger.workspace.settings;
        let mut read = 0;
        while settings.enabled
            && read < bytes
            && let Some(entry) = self
                .ledger
                .store
                .backlog(settings.archive.enabled, 1)?
                .pop()
        {
            let id = entry.conversation;
            let known = self.ledger.store.conversation(id)?.unwrap_or_default();
            read += known.cursor.offset + OPENING;
            match self.reread(&known, entry.is_for_archive) {
                Err(error @ Error::Io { .. }) => self.ledger.workspace.log.failure("error", error),
                outcome => outcome?,
            }
            self.ledger.store.clear_backlog(id)?;
        }
        Ok(())
    }

    fn reread(&self, known: &Conversation, is_for_archive: bool) -> Result<()> {
        if known
            .transcript
            .as_deref()
            .and_then(transcript::length_of)
            .is_none()
        {
            return Ok(());
        }
        let session = Session {
            id: known.session.clone(),
            ..Session::default()
        };
        let mut locked = self.ledger.conversations().lock(known.host(), &session)?;
        locked.catch_up()?;
        locked.start_rereading(is_for_archive);
        locked.catch_up()?;
        locked.commit()?;
        Ok(())
    }

    /// Harvests a past conversation, and returns how many new cards it gave.
    pub fn backfill(&self, found: &Found) -> Result<u64> {
        // One that hooks have followed is only behind, and its last words are as current as any.
        let known = found.session.as_ref().map(|id| {
            self.ledger
                .store
                .conversation_named(Some(found.host.profile().name), id)
        });
        let known = known.transpose()?.flatten();
        if let Some(known) = &known
            && known.state.intake.has_gap
            && self.ledger.workspace.settings.archive.enabled
        {
            // Only the person's `backfill` brings in what went by while the archive was off.
            self.ledger.store.add_to_backlog(Rereading {
                conversation: known.id,
                is_for_archive: true,
            })?;
        }
        let is_followed = known.is_some_and(|known| known.state.given.digest_hash.is_some());
        let origin = if is_followed {
            Origin::Present
        } else {
            Origin::Past
        };
        let new_cards = self.harvest_as(
            &found.project,
            found.host,
            found.session.clone(),
            &found.path,
            origin,
        )?;
        self.ledger.store.let_others_in();
        Ok(new_cards)
    }
}
