//! What can be had of a project without its database.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tempfile::TempDir;

use crate::config::Settings;
use crate::environment::Environment;
use crate::error::{IoContext, Result};
use crate::host::{Host, Session};
use crate::project::Project;
use crate::project::digest_file::DigestFile;
use crate::project::known_transcripts::{self, Known};
use crate::project::log::Log;
use crate::project::registry;
use crate::text::tokens::Room;
use crate::{files, text};

/// A project with its settings and its log: all that can be had without the database.
pub struct Workspace {
    pub env: Environment,
    pub project: Project,
    pub settings: Settings,
    /// Settings that were refused.
    pub problems: Vec<String>,
    pub log: Log,
    /// The cards for every project could not be read.
    pub(super) met_global_damage: AtomicBool,
}

impl Workspace {
    pub fn new(env: Environment, project: Project) -> Arc<Self> {
        let resolved = project.settings(&env);
        let log = Log::new(&project.state_dir, env.now);
        Arc::new(Self {
            env,
            project,
            settings: resolved.settings,
            problems: resolved.problems,
            log,
            met_global_damage: AtomicBool::default(),
        })
    }

    pub fn check_enabled(&self) -> Result<()> {
        if self.settings.enabled {
            return Ok(());
        }
        Err(crate::error::Error::invalid(
            "the ledger is off in this project",
            "Run `ledger on --project`, or unset CONTEXT_LEDGER_ENABLED.",
        ))
    }

    /// What one hook may inject.
    pub fn room(&self, host: &dyn Host) -> Room {
        Room::new(self.settings.budget, host.profile().size_limit)
    }

    /// Puts the project on the person's list. A failure costs only that.
    pub fn register(&self) {
        if self.project.state_dir == self.project.ledger_home
            && self.project.has_ledger()
            && let Err(error) = registry::register(&self.project, &self.env)
        {
            self.log.failure("unlisted", error);
        }
    }

    /// A folder for a passing copy of a ledger. It lies beside the database, so that the text stays
    /// on the same disk and `forget` finds what a killed command has left.
    pub(super) fn scratch(&self) -> Result<TempDir> {
        let folder = &self.project.state_dir;
        files::create_private_dir(folder)?;
        TempDir::with_prefix_in("restore-", folder).context("create a folder in", folder)
    }

    pub fn has_digest_file(&self) -> bool {
        DigestFile::of(&self.project).exists()
    }

    /// Writes `.context/digest.md`. A failure costs only the copy.
    pub fn write_digest_file(&self, digest: &str) {
        if self.settings.digest_file
            && let Err(error) = DigestFile::of(&self.project).write(digest)
        {
            self.log.failure("error", error);
        }
    }

    fn owed_digest(&self, session: &str) -> PathBuf {
        self.project.state_dir.join(format!(
            "owed-digest-{:016x}",
            text::fingerprint(&[session.as_bytes()])
        ))
    }

    /// Notes that a start could give no digest. It is a file, because the database is what failed.
    pub fn owe_digest(&self, session: &str) -> Result<()> {
        files::touch(&self.owed_digest(session))
    }

    pub fn is_digest_owed(&self, session: &str) -> bool {
        self.owed_digest(session).exists()
    }

    pub fn settle_digest(&self, session: &str) -> Result<()> {
        files::remove(&self.owed_digest(session))
    }

    /// Whether the person has yet to hear today that the ledger cannot be used. The note lies in
    /// their own folder, since the project's is what failed.
    pub fn is_failure_news(&self) -> bool {
        let key = text::fingerprint(&[self.project.state_dir.as_os_str().as_encoded_bytes()]);
        let Some(folder) = self.env.data_dir.as_ref().map(|data| data.join("told")) else {
            return false;
        };
        let note = folder.join(format!("{key:016x}"));
        let today = self.env.now.date().to_string();
        !std::fs::read(&note).is_ok_and(|day| day == today.as_bytes())
            && files::create_private_dir(&folder).is_ok()
            && files::replace(&note, today.as_bytes()).is_ok()
    }

    pub fn list_transcript(&self, host: &dyn Host, session: &Session, folder: &Path) {
        let Some(transcript) = session.transcript.clone() else {
            return;
        };
        let known = Known {
            host: host.profile().name.into(),
            session: session.id.clone(),
            transcript,
            folder: folder.into(),
        };
        if let Err(error) = known_transcripts::add(&self.project, &known) {
            self.log.failure("error", error);
        }
    }
}
