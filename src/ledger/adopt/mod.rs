//! A ledger follows its project: by itself where that is certain, and else when the person adopts
//! it.

mod merge;
pub mod projects;

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::{ContextLedger, Patience, Workspace};
use crate::environment::Environment;
use crate::error::{IoContext, Result};
use crate::files::{self, Draft};
use crate::project::forgotten::Forgotten;
use crate::project::{Project, known_transcripts, registry};
use crate::store::Store;

/// How long to wait for another process that is taking over the same ledger.
const TURN: Duration = Duration::from_secs(5);

impl Workspace {
    /// The workspace for whoever is about to write. It first takes over the project's forerunners.
    pub fn for_writing(env: Environment, project: Project) -> Arc<Self> {
        let at_home = project.with_state_dir(project.ledger_home.clone());
        let forerunners = project.forerunners(&env);
        let mut workspace = Self::new(env.clone(), at_home);
        for state_dir in forerunners.iter().rev() {
            if let Err(error) = workspace.take_over(state_dir) {
                workspace.log.failure("error", error);
            }
        }
        if !forerunners.is_empty() {
            // It has brought its settings. If it could not be moved, it goes on where it lies.
            let has_moved = workspace.project.has_ledger();
            workspace = Self::new(
                env,
                if has_moved {
                    workspace.project.clone()
                } else {
                    project
                },
            );
        }
        if let Err(error) = workspace.project.keep_worktree_name() {
            workspace.log.failure("error", error);
        }
        workspace
    }

    /// Adopts the ledger in `state_dir`, and then removes it.
    pub fn take_over(self: &Arc<Self>, state_dir: &Path) -> Result<()> {
        let source = self.project.with_state_dir(state_dir.to_owned());
        let lock_path = state_dir.join("repair.lock");
        let lock = files::private()
            .write(true)
            .open(&lock_path)
            .context("create", &lock_path)?;
        files::lock_within(&lock, TURN).context("lock", &lock_path)?;
        if !source.has_ledger() {
            return Ok(());
        }
        self.adopt(state_dir)?;
        for damaged in Self::new(self.env.clone(), source.clone()).set_aside() {
            let name = damaged.file_name().unwrap_or_default();
            fs::copy(&damaged, self.project.state_dir.join(name)).context("copy", &damaged)?;
        }
        files::remove(&source.database())?;
        drop(lock);
        fs::remove_dir_all(state_dir).context("remove", state_dir)?;
        registry::unregister(state_dir, &self.env)
    }

    /// Brings in all that the ledger in `state_dir` holds. Into a project without a ledger it comes
    /// with its ids, which running conversations know.
    pub fn adopt(self: &Arc<Self>, state_dir: &Path) -> Result<()> {
        let project = &self.project;
        let source = project.with_state_dir(state_dir.to_owned());
        let forgotten = Forgotten::load(&source)?;
        files::create_private_dir(&project.state_dir)?;
        for (from, to) in source.lasting_files().iter().zip(project.lasting_files()) {
            if from.exists() && !to.exists() {
                fs::copy(from, to).context("copy", from)?;
            }
        }
        if project.has_ledger() || !project.worktree.is_empty() || !self.copy_whole(&source)? {
            let other = Store::open(&source.database(), Patience::Command)?;
            ContextLedger::open_in(self, Patience::Command)?.merge(&other)?;
        }
        if !forgotten.is_empty() {
            Forgotten::record(project, forgotten.items())?;
        }
        for known in known_transcripts::newest(&source, usize::MAX)
            .into_iter()
            .rev()
        {
            known_transcripts::add(project, &known)?;
        }
        self.register();
        self.log
            .record("adopted", json!({ "from": state_dir.to_string_lossy() }));
        Ok(())
    }

    /// Returns false if another process has begun a ledger meanwhile.
    fn copy_whole(&self, source: &Project) -> Result<bool> {
        let target = self.project.database();
        let draft = Draft::prefixed(&target, ".tmp").context("create", &target)?;
        Store::copy(&source.database(), draft.path())?;
        draft.sync().context("write", &target)?;
        draft.place_if_absent(&target).context("write", &target)
    }
}
