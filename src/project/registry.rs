//! The person's list of projects that have a ledger, and of the checkouts that have used one.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{DATABASE, Project, identity, known_transcripts};
use crate::environment::Environment;
use crate::error::Result;
use crate::{files, text};

const PROJECTS: &str = "known";
const WORKTREES: &str = "worktrees";

/// One file each, so that no lock is needed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Registered {
    pub root: PathBuf,
    pub state_dir: PathBuf,
    #[serde(default)]
    pub worktree: String,
}

fn entry_path(list: &str, key: &Path, env: &Environment) -> Option<PathBuf> {
    let name = text::fingerprint(&[key.as_os_str().as_encoded_bytes()]);
    Some(
        env.data_dir
            .as_ref()?
            .join(list)
            .join(format!("{name:016x}.json")),
    )
}

fn write(path: Option<PathBuf>, entry: &Registered) -> Result<()> {
    match path {
        // A path that is not Unicode cannot be listed.
        Some(_) if entry.root.to_str().is_none() => Ok(()),
        Some(path) if files::read_json(&path).as_ref() != Some(entry) => {
            files::write_json(&path, entry)
        }
        _ => Ok(()),
    }
}

pub(super) fn paths_in(folder: Option<PathBuf>) -> impl Iterator<Item = PathBuf> {
    let listing = folder.and_then(|folder| fs::read_dir(folder).ok());
    listing
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn entries(list: &str, env: &Environment) -> Vec<Registered> {
    let folder = env.data_dir.as_ref().map(|data| data.join(list));
    paths_in(folder)
        .filter_map(|path| files::read_json(&path))
        .collect()
}

pub fn register(project: &Project, env: &Environment) -> Result<()> {
    if !project.root.exists() {
        return Ok(());
    }
    let own = Registered {
        root: project.root.clone(),
        state_dir: project.state_dir.clone(),
        worktree: project.worktree.clone(),
    };
    if project.is_git() {
        write(entry_path(WORKTREES, &own.root, env), &own)?;
    }
    let main = Registered {
        root: project.main_root(),
        worktree: String::new(),
        ..own
    };
    write(entry_path(PROJECTS, &main.state_dir, env), &main)
}

pub fn lists(state_dir: &Path, env: &Environment) -> bool {
    entry_path(PROJECTS, state_dir, env).is_some_and(|path| path.exists())
}

/// For a ledger that has gone.
pub fn unregister(state_dir: &Path, env: &Environment) -> Result<()> {
    let checkouts = entries(WORKTREES, env)
        .into_iter()
        .filter(|it| it.state_dir == state_dir);
    let paths = checkouts.map(|it| entry_path(WORKTREES, &it.root, env));
    for path in paths
        .chain([entry_path(PROJECTS, state_dir, env)])
        .flatten()
    {
        files::remove(&path)?;
    }
    Ok(())
}

/// The checkouts of a ledger that has moved still belong to it.
pub fn follow(from: &Path, to: &Path, env: &Environment) -> Result<()> {
    for mut known in entries(WORKTREES, env) {
        if known.state_dir == from {
            known.state_dir = to.into();
            write(entry_path(WORKTREES, &known.root, env), &known)?;
        }
    }
    Ok(())
}

/// By root. A project may have moved or gone since.
pub fn all(env: &Environment) -> Vec<Registered> {
    let mut all = entries(PROJECTS, env);
    // The first release kept no list, but its ledgers outside git lie together.
    for state_dir in paths_in(env.data_dir.as_ref().map(|it| it.join(identity::LEDGERS))) {
        if state_dir.join(DATABASE).exists() && all.iter().all(|known| known.state_dir != state_dir)
        {
            let root = known_transcripts::last_folder(&state_dir).unwrap_or(state_dir.clone());
            all.push(Registered {
                root,
                state_dir,
                worktree: String::new(),
            });
        }
    }
    all.sort_by(|a, b| a.root.cmp(&b.root));
    all
}

/// The checkout that last stood at `root`.
pub fn worktree_at(root: &Path, env: &Environment) -> Option<Registered> {
    files::read_json(&entry_path(WORKTREES, root, env)?)
}

/// Where the project's checkouts stand or stood.
pub(super) fn worktree_roots(project: &Project, env: &Environment) -> Vec<PathBuf> {
    let all = entries(WORKTREES, env).into_iter();
    all.filter(|known| known.state_dir == project.ledger_home)
        .map(|known| known.root)
        .collect()
}
