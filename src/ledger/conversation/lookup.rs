//! Decides which conversation a command or an MCP call is about.

use std::path::Path;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::host::{self, Host, Session};
use crate::ledger::{ContextLedger, Workspace};
use crate::project::Project;
use crate::store::{Conversation, Patience};
use crate::text;
use crate::time::Time;

/// Copied histories are followed back through this many conversations.
const MAX_ANCESTORS: usize = 7;
const QUOTED_NAME_CHARS: usize = 100;

/// A conversation and those whose history it copied, itself first, each with the time up to which
/// it counts.
pub type Lineage = Vec<(Conversation, Time)>;

pub struct Conversations<'a> {
    pub(in crate::ledger) ledger: &'a ContextLedger,
}

impl Conversations<'_> {
    /// That of this worktree.
    pub fn newest(&self) -> Result<Option<Conversation>> {
        self.ledger
            .store
            .newest_conversation(&self.ledger.workspace.project.worktree)
    }

    pub fn with_transcript(&self, path: &Path) -> Result<Option<Conversation>> {
        self.ledger.store.conversation_with_transcript(path)
    }

    /// The conversation with our id, the host's id, or the start of only one such.
    pub fn called(&self, name: &str) -> Result<Conversation> {
        if name.trim().is_empty() {
            return Err(Error::invalid(
                "the conversation's id is empty",
                "`ledger conversations` lists the ids.",
            ));
        }
        let mut found = Vec::from_iter(self.ledger.store.conversation_named(None, name)?);
        if found.is_empty()
            && let Ok(id) = name.parse()
        {
            found.extend(self.ledger.store.conversation(id)?);
        } else if found.is_empty() {
            found = self.ledger.store.conversations_starting(name, 2)?;
        }
        let name = text::cut_chars(name, QUOTED_NAME_CHARS);
        let cause = match found.len() {
            1 => return Ok(found.remove(0)),
            0 => format!("there is no card, message or conversation {name:?}"),
            _ => format!("the ids of several conversations start with {name:?}"),
        };
        Err(Error::invalid(
            cause,
            "A card is 12, a message m12, and `ledger conversations` lists the conversations.",
        ))
    }

    /// Looks at a conversation in one view of the database, without the write lock. One that is not
    /// known looks new.
    pub fn glance_at<T>(
        &self,
        host: &dyn Host,
        session: &str,
        look: impl FnOnce(&Conversation) -> Result<T>,
    ) -> Result<T> {
        let _view = self.ledger.store.begin_reading()?;
        let known = self
            .ledger
            .store
            .conversation_named(Some(host.profile().name), session)?;
        look(&known.unwrap_or_default())
    }

    pub fn lineage(&self, conversation: &Conversation) -> Result<Lineage> {
        let mut lineage = vec![(conversation.clone(), Time(i64::MAX))];
        while lineage.len() < MAX_ANCESTORS
            && let Some((id, until)) = lineage.last().and_then(|(last, _)| last.parent)
            && lineage.iter().all(|(known, _)| known.id != id)
            && let Some(ancestor) = self.ledger.store.conversation(id)?
        {
            lineage.push((ancestor, until));
        }
        Ok(lineage)
    }

    /// Under the write lock.
    pub fn known_or_new(
        &self,
        project: &Project,
        host: &str,
        session: &str,
    ) -> Result<Conversation> {
        if let Some(known) = self.ledger.store.conversation_named(Some(host), session)? {
            return Ok(known);
        }
        let mut new = Conversation {
            host: host.into(),
            session: session.into(),
            worktree: project.worktree.clone(),
            folder: project.folder.clone(),
            ..Conversation::default()
        };
        self.ledger.store.insert_conversation(&mut new)?;
        self.ledger.workspace.register();
        Ok(new)
    }
}

pub struct Selected {
    pub host: &'static dyn Host,
    pub session: Session,
    /// What the ledger has of it.
    pub stored: Option<Conversation>,
    /// Nothing named it, so it is the project's newest.
    pub is_newest: bool,
}

impl Selected {
    /// Stands in where something is done outside any conversation.
    pub fn outside(host: &'static dyn Host) -> Self {
        Self {
            host,
            session: Session {
                id: "command-line".into(),
                ..Session::default()
            },
            stored: None,
            is_newest: false,
        }
    }

    pub fn of(conversation: Conversation, is_newest: bool) -> Self {
        let session = Session {
            id: conversation.session.clone(),
            transcript: conversation.transcript.clone(),
            ..Session::default()
        };
        Self {
            host: conversation.host(),
            session,
            stored: Some(conversation),
            is_newest,
        }
    }
}

impl Workspace {
    /// The id of the conversation in whose shell this process runs.
    pub fn session_of_shell(env: &crate::environment::Environment) -> Option<&str> {
        host::ALL
            .iter()
            .find_map(|host| env.var(host.profile().session_variable?))
    }

    /// The ledger, unless the project has none. Looking must not create one.
    pub fn existing_ledger(self: &Arc<Self>, patience: Patience) -> Result<Option<ContextLedger>> {
        self.project
            .has_ledger()
            .then(|| ContextLedger::open_without_rescoring(self, patience))
            .transpose()
    }

    /// The conversation with the id `named`, else the one that the host's variable names, else the
    /// newest.
    pub fn select(
        &self,
        ledger: Option<&ContextLedger>,
        named: Option<&str>,
    ) -> Result<Option<Selected>> {
        let from_variable = || {
            host::ALL.iter().find_map(|&host| {
                Some((Some(host), self.env.var(host.profile().session_variable?)?))
            })
        };
        let Some((host, id)) = named.map(|id| (None, id)).or_else(from_variable) else {
            let newest = ledger
                .map(|ledger| ledger.conversations().newest())
                .transpose()?
                .flatten();
            return Ok(newest.map(|conversation| Selected::of(conversation, true)));
        };
        let stored = ledger
            .map(|ledger| ledger.store.conversation_named(None, id))
            .transpose()?
            .flatten();
        let mut selected = stored
            .map(|conversation| Selected::of(conversation, false))
            .unwrap_or_else(|| Selected {
                host: host.unwrap_or(host::DEFAULT),
                session: Session {
                    id: id.to_owned(),
                    ..Session::default()
                },
                stored: None,
                is_newest: false,
            });
        // A host can move a transcript in mid-conversation.
        let transcript = &mut selected.session.transcript;
        if transcript
            .as_deref()
            .and_then(crate::transcript::length_of)
            .is_none()
        {
            *transcript = self
                .find_transcript(selected.host, id)
                .or(transcript.take());
        }
        Ok(Some(selected))
    }

    /// The newest conversation that a host has on disk, for a project in which no hook has run.
    pub fn newest_on_disk(&self) -> Option<Selected> {
        let found = self.past_conversations().found.pop()?;
        let id = found
            .session
            .unwrap_or_else(|| found.path.to_string_lossy().into_owned());
        Some(Selected {
            host: found.host,
            session: Session {
                id,
                transcript: Some(found.path),
                ..Session::default()
            },
            stored: None,
            is_newest: true,
        })
    }
}
