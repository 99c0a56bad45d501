//! The person's list of projects that have a ledger, and of the linked worktrees that have used
//! one.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{DATABASE, Project, identity, known_transcripts};
use crate::environment::Environment;
use crate::error::Result;
use crate::{files, text};

const PROJECTS: &str = "known";
const WORKTREES: &str = "worktrees";
const MAX_ENTRY_BYTES: u64 = 64 * 1024;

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

fn read(path: &Path) -> Option<Registered> {
    serde_json::from_slice(&files::read(path, MAX_ENTRY_BYTES).ok()?).ok()
}

fn write(path: Option<PathBuf>, entry: &Registered) -> Result<()> {
    // A path that is not Unicode cannot be listed.
    let (Some(path), Ok(content)) = (path, serde_json::to_vec(entry)) else {
        return Ok(());
    };
    if read(&path).as_ref() == Some(entry) {
        return Ok(());
    }
    files::create_private_dir(path.parent().unwrap_or(&path))?;
    files::replace(&path, &content)
}

fn paths_in(folder: Option<PathBuf>) -> impl Iterator<Item = PathBuf> {
    let listing = folder.and_then(|folder| fs::read_dir(folder).ok());
    listing
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn entries(list: &str, env: &Environment) -> Vec<Registered> {
    let folder = env.data_dir.as_ref().map(|data| data.join(list));
    paths_in(folder).filter_map(|path| read(&path)).collect()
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
    if !own.worktree.is_empty() {
        write(entry_path(WORKTREES, &own.root, env), &own)?;
    }
    let main = Registered {
        root: project.main_checkout().unwrap_or(own.root),
        worktree: String::new(),
        ..own
    };
    write(entry_path(PROJECTS, &main.state_dir, env), &main)
}

pub fn unregister(state_dir: &Path, env: &Environment) -> Result<()> {
    match entry_path(PROJECTS, state_dir, env) {
        Some(path) => files::remove(&path),
        None => Ok(()),
    }
}

/// By root. A project may have moved or gone since.
pub fn all(env: &Environment) -> Vec<Registered> {
    let mut all = entries(PROJECTS, env);
    // The first release kept no list, but its ledgers outside git lie together.
    for state_dir in paths_in(identity::plain_projects(env)) {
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

/// The linked worktree that last stood at `root`.
pub fn worktree_at(root: &Path, env: &Environment) -> Option<Registered> {
    read(&entry_path(WORKTREES, root, env)?)
}

/// Where the project's linked worktrees stand or stood.
pub fn worktree_roots(project: &Project, env: &Environment) -> Vec<PathBuf> {
    let all = entries(WORKTREES, env).into_iter();
    all.filter(|known| known.state_dir == project.ledger_home)
        .map(|known| known.root)
        .collect()
}
