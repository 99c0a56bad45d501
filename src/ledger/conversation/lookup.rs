//! Decides which conversation a command or an MCP call is about.

use std::sync::Arc;

use crate::error::Result;
use crate::host::{self, Host, Session};
use crate::ledger::{ContextLedger, Workspace};
use crate::store::{Conversation, Patience};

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
                .map(ContextLedger::newest_conversation)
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
