//! A ledger follows its project: by itself where that is certain, and else when the person adopts
//! it.

pub mod projects;

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::merge::{Source, merge};
use super::{ContextLedger, Patience, Plan, Workspace};
use crate::config::KEYS;
use crate::environment::Environment;
use crate::error::{IoContext, Result};
use crate::files::{self, Draft};
use crate::project::{Project, forgotten, known_transcripts, registry};
use crate::store::Store;

/// How long to wait for another process that is taking over the same ledger.
const TURN: Duration = Duration::from_secs(5);

/// Whose ledger is adopted.
#[derive(Clone, Copy, PartialEq)]
pub enum Kin {
    /// This project's own, from another place or time.
    Same,
    Other,
}

#[derive(Default)]
pub struct Adopted {
    /// What went here because it was forgotten there.
    pub erased: Plan,
    /// The names of the settings that it had otherwise. They stay as they are here.
    pub other_settings: Vec<&'static str>,
}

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
    pub fn take_over(self: &Arc<Self>, state_dir: &Path) -> Result<Adopted> {
        let source = self.project.with_state_dir(state_dir.to_owned());
        let lock_path = state_dir.join("repair.lock");
        let lock = files::private()
            .write(true)
            .open(&lock_path)
            .context("create", &lock_path)?;
        files::lock_within(&lock, TURN).context("lock", &lock_path)?;
        if !source.has_ledger() {
            return Ok(Adopted::default());
        }
        let adopted = self.adopt(state_dir, Kin::Same)?;
        for damaged in Self::new(self.env.clone(), source.clone()).set_aside() {
            if !damaged.is_salvaged() {
                let name = damaged.path.file_name().unwrap_or_default();
                fs::copy(&damaged.path, self.project.state_dir.join(name))
                    .context("copy", &damaged.path)?;
            }
        }
        files::remove(&source.database())?;
        drop(lock);
        fs::remove_dir_all(state_dir).context("remove", state_dir)?;
        registry::unregister(state_dir, &self.env)?;
        Ok(adopted)
    }

    /// Brings in all that the ledger in `state_dir` holds. Into a project without a ledger it comes
    /// with its ids, which running conversations know, and if it is the same project's, with its
    /// settings.
    pub fn adopt(self: &Arc<Self>, state_dir: &Path, kin: Kin) -> Result<Adopted> {
        let project = &self.project;
        let source = project.with_state_dir(state_dir.to_owned());
        let other = Store::open(&source.database(), Patience::Command)?;
        other.catch_up_on_tombstones(state_dir)?;

        files::create_private_dir(&project.state_dir)?;
        let is_first = !project.has_ledger();
        if is_first && kin == Kin::Same {
            for (from, to) in source.lasting_files().iter().zip(project.lasting_files()) {
                copy_if_absent(from, &to)?;
            }
        }
        let mut adopted = Adopted {
            other_settings: self.settings_unlike(&source),
            ..Adopted::default()
        };
        let can_copy =
            is_first && project.worktree.is_empty() && forgotten::length(&project.state_dir)? == 0;
        if !can_copy || !self.copy_whole(&source)? {
            // A backup's worktrees are this project's own.
            let is_backup = state_dir.starts_with(&project.state_dir);
            let worktree = if is_backup { "" } else { &project.worktree };
            let ledger = ContextLedger::open_in(self, Patience::Command)?;
            adopted.erased = merge(
                &ledger,
                Source {
                    store: &other,
                    worktree,
                },
            )?
            .erased;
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
        Ok(adopted)
    }

    fn settings_unlike(&self, other: &Project) -> Vec<&'static str> {
        let [ours, theirs] =
            [&self.project, other].map(|project| project.settings(&self.env).settings);
        let differing = KEYS.iter().filter(|key| key.get(&ours) != key.get(&theirs));
        differing.map(|key| key.name).collect()
    }

    /// Returns false if another process has begun a ledger meanwhile.
    fn copy_whole(&self, source: &Project) -> Result<bool> {
        let target = self.project.database();
        let [theirs, ours] = [source, &self.project].map(|it| forgotten::path(&it.state_dir));
        copy_if_absent(&theirs, &ours)?;
        let draft = Draft::prefixed(&target, ".tmp").context("create", &target)?;
        Store::copy(&source.database(), draft.path())?;
        draft.sync().context("write", &target)?;
        draft.place_if_absent(&target).context("write", &target)
    }
}

fn copy_if_absent(from: &Path, to: &Path) -> Result<()> {
    if from.exists() && !to.exists() {
        fs::copy(from, to).context("copy", from)?;
    }
    Ok(())
}
