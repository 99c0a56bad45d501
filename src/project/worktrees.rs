//! A repository's worktrees, and a name for each that no later one gets.
//!
//! Git gives the name of a removed worktree to the next one with the same base name. So our own
//! name lies in git's folder for the worktree, which moves with it and is deleted with it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Project, pointer, registry};
use crate::environment::Environment;
use crate::error::{IoContext, Result};
use crate::files;

const NAME_FILE: &str = "context-ledger-name";
/// Git has it in no name.
const SEPARATOR: char = '~';

/// Its presence shows that some worktree has had the name.
fn receipt(state_dir: &Path, name: &str) -> PathBuf {
    state_dir.join(format!("worktree-{name}"))
}

pub(super) fn name(git_dir: &Path, state_dir: &Path) -> String {
    let kept = || pointer(&git_dir.join(NAME_FILE));
    if let Some(name) = kept() {
        return name;
    }
    let name = unused_name(git_dir, state_dir);
    // The receipt may be one that another process has just written for this very worktree.
    kept().unwrap_or(name)
}

/// It begins as that of `folder` does.
pub(super) fn unused_name(folder: &Path, state_dir: &Path) -> String {
    let base = folder.file_name().unwrap_or_default().to_string_lossy();
    let mut name = base.to_string();
    let mut number = 1;
    while receipt(state_dir, &name).exists() {
        number += 1;
        name = format!("{base}{SEPARATOR}{number}");
    }
    name
}

pub(super) fn reserve_name(name: &str, state_dir: &Path) -> Result<()> {
    match name {
        "" => Ok(()),
        name => files::touch(&receipt(state_dir, name)),
    }
}

pub(super) fn main_checkout(common_dir: &Path) -> Option<PathBuf> {
    let root = common_dir.parent().filter(|_| common_dir.ends_with(".git"));
    root.map(Path::to_owned)
}

impl Project {
    /// Makes the name of a linked worktree last.
    pub fn keep_worktree_name(&self) -> Result<()> {
        if let Some(git_dir) = self
            .git_dir
            .as_ref()
            .filter(|_| self.git_dir != self.common_dir)
        {
            if !git_dir.join(NAME_FILE).exists() {
                files::replace(&git_dir.join(NAME_FILE), self.worktree.as_bytes())?;
            }
            reserve_name(&self.worktree, &self.ledger_home)?;
        }
        Ok(())
    }

    /// Lists a file of ours among those that git ignores in this clone alone.
    pub fn hide_from_git(&self, path: &str) -> Result<()> {
        let Some(list) = self
            .common_dir
            .as_ref()
            .map(|common| common.join("info/exclude"))
        else {
            return Ok(());
        };
        let escape = |c: char| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]);
        let rule: String = "/"
            .chars()
            .chain(path.trim_start_matches("./").chars().flat_map(escape))
            .collect();
        if fs::read(&list).is_ok_and(|old| {
            String::from_utf8_lossy(&old)
                .lines()
                .any(|line| line == rule)
        }) {
            return Ok(());
        }
        let mut file =
            files::open_in_private_dir(fs::File::options().create(true).append(true), &list)
                .context("write", &list)?;
        writeln!(file, "\n# context-ledger\n{rule}").context("write", &list)
    }

    /// The root of the repository's main worktree, if it has one.
    pub fn main_checkout(&self) -> Option<PathBuf> {
        main_checkout(self.common_dir.as_ref()?)
    }

    /// The same, or else its own.
    pub fn main_root(&self) -> PathBuf {
        self.main_checkout().unwrap_or_else(|| self.root.clone())
    }

    /// Where the worktrees and the clones stand or stood that may share this ledger.
    pub fn worktree_roots(&self, env: &Environment) -> Vec<PathBuf> {
        let listing = self
            .common_dir
            .as_ref()
            .and_then(|common| fs::read_dir(common.join("worktrees")).ok());
        let mut roots = vec![self.root.clone()];
        for entry in listing.into_iter().flatten().flatten() {
            let dot_git = pointer(&entry.path().join("gitdir")).map(|path| entry.path().join(path));
            roots.extend(dot_git.and_then(|dot_git| dunce::canonicalize(dot_git.parent()?).ok()));
        }
        roots.extend(
            self.main_checkout()
                .and_then(|main| dunce::canonicalize(main).ok()),
        );
        roots.extend(registry::worktree_roots(self, env));
        roots.sort();
        roots.dedup();
        roots
    }

    /// Whether git has the linked worktree that we call so, wherever its files now are.
    pub fn has_worktree(&self, wanted: &str) -> bool {
        let base = wanted.split(SEPARATOR).next().unwrap_or_default();
        let git_dir = self
            .common_dir
            .as_ref()
            .map(|it| it.join("worktrees").join(base));
        git_dir.is_some_and(|it| it.is_dir() && name(&it, &self.ledger_home) == wanted)
    }
}
