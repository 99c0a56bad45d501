//! Decides which conversation a command or an MCP call is about.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::host::shell::Shell;
use crate::host::{self, Host, Session};
use crate::ledger::{ContextLedger, Workspace};
use crate::project::Project;
use crate::store::Store;
use crate::store::{Conversation, ConversationId, Patience};
use crate::text;
use crate::time::Time;
use crate::transcript::Transcript;

/// Copied histories are followed back through this many conversations.
const MAX_ANCESTORS: usize = 7;
/// A shell that names no conversation is in one of so many last ones.
const RECENT: u32 = 32;
const QUOTED_NAME_CHARS: usize = 100;

/// A conversation and those that it copied or has taken over, itself first, each with the time up to which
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
        let mut followed = 0;
        while let Some((next, _)) = lineage.get(followed) {
            let taken_over = next.state.continues.map(|id| (id, Time(i64::MAX)));
            for (id, until) in [taken_over, next.parent].into_iter().flatten() {
                if lineage.len() < MAX_ANCESTORS && lineage.iter().all(|(known, _)| known.id != id)
                {
                    lineage.extend(self.ledger.store.conversation(id)?.map(|it| (it, until)));
                }
            }
            followed += 1;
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
    /// The project of the current folder, for a command.
    pub fn project_of_command(env: &Environment) -> Result<Project> {
        let session = Shell::innermost(env).into_iter().find_map(|it| it.session);
        Project::around(&env.current_dir, session.as_deref(), env)
    }

    /// The project in which a conversation's hooks last ran, among all of the person's.
    pub fn project_of_session(&self, session: &str) -> Option<Project> {
        let last_seen = |project: Project| {
            let store = Store::open(&project.database(), Patience::Glance).ok()?;
            let conversation = store.conversation_named(None, session).ok()??;
            let own = Project::locate(&conversation.folder, &self.env).ok()?;
            let state = conversation.state;
            (state.is_followed && !state.intake.is_elsewhere)
                .then_some((conversation.active_at, own))
        };
        let all = self.known_projects().into_iter().map(|known| known.project);
        let knowing = all.filter(|project| project.has_ledger() && project.knows(session));
        Some(
            knowing
                .filter_map(last_seen)
                .max_by_key(|(time, _)| *time)?
                .1,
        )
    }

    /// Whether the conversation of a shell is known to be another project's.
    pub fn is_foreign(&self, shell: &Shell) -> bool {
        let is_anothers = |folder: PathBuf| {
            let home = Project::around(&folder, None, &self.env);
            home.is_ok_and(|home| home.ledger_home != self.project.ledger_home)
        };
        let Some(session) = &shell.session else {
            return shell.folder_of_client().is_some_and(is_anothers);
        };
        let folder = || {
            let transcript = self.find_transcript(shell.host, session)?;
            let (_, origin) = Transcript::open_start(&transcript)
                .ok()?
                .recognise()
                .ok()??;
            origin.folder
        };
        let is_known_here = || {
            let database = self.project.database();
            let store = database
                .exists()
                .then(|| Store::open(&database, Patience::Glance));
            let stored =
                store.and_then(|store| store.ok()?.conversation_named(None, session).ok()?);
            stored.is_some_and(|stored| stored.state.is_followed)
        };
        let others = || self.known_projects().into_iter();
        !self.project.knows(session)
            && !is_known_here()
            && (others().any(|it| it.project.knows(session)) || folder().is_some_and(is_anothers))
    }

    /// The ledger, unless the project has none. Looking must not create one.
    pub fn existing_ledger(self: &Arc<Self>, patience: Patience) -> Result<Option<ContextLedger>> {
        self.project
            .has_ledger()
            .then(|| ContextLedger::open_without_rescoring(self, patience))
            .transpose()
    }

    /// The conversation with the id `named`, else the one in whose shell this runs, else the newest.
    pub fn select(
        &self,
        ledger: Option<&ContextLedger>,
        named: Option<&str>,
    ) -> Result<Option<Selected>> {
        if let Some(id) = named {
            let numbered = ledger.filter(|_| id.parse::<ConversationId>().is_ok());
            let known = numbered.and_then(|ledger| ledger.conversations().called(id).ok());
            let id = known.as_ref().map_or(id, |it| &it.session);
            return self.select_by_id(ledger, host::DEFAULT, id).map(Some);
        }
        let shells = Shell::innermost(&self.env);
        let mut candidates = Vec::new();
        for shell in &shells {
            match (&shell.session, ledger) {
                (Some(id), _) => candidates.push(self.select_by_id(ledger, shell.host, id)?),
                (None, Some(ledger)) => {
                    let recent = ledger.store.recent_conversations(RECENT)?.into_iter();
                    let mut own = recent.filter(|it| it.host == shell.host.profile().name);
                    let newest = own.find(|it| it.worktree == self.project.worktree);
                    candidates.extend(newest.map(|it| Selected::of(it, true)));
                }
                (None, None) => {}
            }
        }
        if let Some(ledger) = ledger.filter(|_| shells.is_empty()) {
            let newest = ledger.conversations().newest()?;
            candidates.extend(newest.map(|it| Selected::of(it, true)));
        }
        let activity = |selected: &Selected| selected.stored.as_ref().map(|it| it.active_at);
        Ok(candidates.into_iter().max_by_key(activity))
    }

    /// `host` is taken for one that is not stored.
    fn select_by_id(
        &self,
        ledger: Option<&ContextLedger>,
        host: &'static dyn Host,
        id: &str,
    ) -> Result<Selected> {
        let stored = ledger
            .map(|ledger| ledger.store.conversation_named(None, id))
            .transpose()?
            .flatten();
        let mut selected = stored
            .map(|conversation| Selected::of(conversation, false))
            .unwrap_or_else(|| Selected {
                host,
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
        Ok(selected)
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
