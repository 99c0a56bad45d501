//! A ledger follows its project: by itself where that is certain, and else when the person adopts
//! it.

mod news;
pub mod projects;
mod removal;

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
use crate::project::{Project, forgotten, known_transcripts, last_id, registry};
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
    /// The workspace for whoever is about to write. It first settles which ledger the project has,
    /// and takes over its forerunners.
    pub fn for_writing(env: Environment, mut project: Project) -> Arc<Self> {
        let is_new_here = !project.has_ledger()
            || project.is_git()
                && project.entry.is_none()
                && !registry::lists(&project.state_dir, &env);
        let settled = project.settle(&env);
        let at_home = project.with_state_dir(project.ledger_home.clone());
        let forerunners = project.forerunners(&env);
        let mut workspace = Self::new(env.clone(), at_home);
        for state_dir in forerunners.iter().rev().filter(|_| settled.is_ok()) {
            if let Err(error) = workspace.take_over(state_dir) {
                workspace.log.failure("error", error);
            }
        }
        if !forerunners.is_empty() {
            // It has brought its settings. If it could not be moved, it goes on where it lies.
            let has_moved = workspace.project.has_ledger() || !project.state_dir.exists();
            workspace = Self::new(
                env,
                if has_moved {
                    workspace.project.clone()
                } else {
                    project
                },
            );
        }
        let told = settled.and_then(|news| workspace.leave_news(news, is_new_here));
        if let Err(error) = told.and_then(|()| workspace.project.keep_worktree_name()) {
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
        let mut adopted = Adopted::default();
        if source.has_ledger() {
            adopted = self.adopt(state_dir, Kin::Same)?;
        } else {
            self.take_lasting_files(&source)?;
        }
        for damaged in Self::new(self.env.clone(), source.clone()).set_aside() {
            if !damaged.is_salvaged() {
                let name = damaged.path.file_name().unwrap_or_default();
                fs::copy(&damaged.path, self.project.state_dir.join(name))
                    .context("copy", &damaged.path)?;
            }
        }
        // An earlier release wrote requests there too.
        for copy in self.digest_files() {
            if let Err(error) = copy.empty() {
                self.log.failure("error", error);
            }
        }
        registry::follow(state_dir, &self.project.state_dir, &self.env)?;
        files::remove(&last_id::path(&source.database()))?;
        files::remove(&source.database())?;
        drop(lock);
        self.remove_folder(state_dir)?;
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
        let is_first = !project.database().exists();
        // Of a ledger that was lost here, only the ids that it gave out still count.
        let last_given = last_id::read(&project.database());
        if is_first {
            files::remove(&last_id::path(&project.database()))?;
        }
        if is_first && kin == Kin::Same {
            self.take_lasting_files(&source)?;
        }
        let mut adopted = Adopted {
            other_settings: self.settings_unlike(&source),
            ..Adopted::default()
        };
        // The worktrees of a backup, or of a ledger in our git folder, are this project's own.
        let has_our_worktrees = [Some(&project.state_dir), project.common_dir.as_ref()]
            .into_iter()
            .flatten()
            .any(|own| state_dir.starts_with(own));
        let worktree = if has_our_worktrees {
            ""
        } else {
            &project.worktree
        };
        // A move that was killed may have brought the other's list already.
        let list_of = |folder: &Path| fs::read(forgotten::path(folder)).ok();
        let has_its_list =
            || list_of(&project.state_dir).is_some_and(|own| Some(own) == list_of(state_dir));
        let can_copy = is_first
            && worktree.is_empty()
            && (forgotten::length(&project.state_dir)? == 0 || has_its_list());
        if !can_copy || !self.copy_whole(&source)? {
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
        let store = Store::open(&project.database(), Patience::Command)?;
        let transaction = store.begin()?;
        store.skip_ids_below(last_given + 1)?;
        if is_first {
            // The copy of a synced ledger knows nothing of what this one has sent and received.
            store.stop_listing_changes()?;
        }
        transaction.commit()?;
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

    fn take_lasting_files(&self, source: &Project) -> Result<()> {
        files::create_private_dir(&self.project.state_dir)?;
        for path in source.lasting_files() {
            let name = path.file_name().unwrap_or_default();
            copy_if_absent(&path, &self.project.state_dir.join(name))?;
        }
        Ok(())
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

/// In one step, since a copy that was cut short would pass for the whole.
fn copy_if_absent(from: &Path, to: &Path) -> Result<()> {
    if from.is_file() && !to.exists() {
        files::create_whole(to, &fs::read(from).context("read", from)?)?;
    }
    Ok(())
}
