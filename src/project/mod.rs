//! Finds the project of a folder, and the place of its ledger.

pub mod digest_file;
pub mod forgotten;
pub mod git;
pub mod known_transcripts;
pub mod log;
pub mod ref_resolver;
pub mod registry;

use std::fs;
use std::path::{Path, PathBuf};

use crate::config::{self, ConfigFile, Resolved};
use crate::environment::{APP, Environment};
use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::text;

const CONFIG_FILE: &str = "config.toml";
const MAX_CONFIG_BYTES: u64 = 1 << 20;
const MAX_POINTER_BYTES: u64 = 4096;

#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    /// The top of the worktree. Outside git, the folder itself.
    pub root: PathBuf,
    /// The folder from which the project was found.
    pub folder: PathBuf,
    /// Holds the database, the project's settings and the log. It is never in the work tree.
    pub state_dir: PathBuf,
    /// Git's name for a linked worktree, else empty. Unlike a path it survives a move.
    pub worktree: String,
    git_dir: Option<PathBuf>,
}

impl Project {
    /// The project of the folder in which a conversation started.
    pub fn locate(folder: &Path, env: &Environment) -> Result<Self> {
        let folder = fs::canonicalize(folder).context("find", folder)?;
        let home = || {
            env.home
                .as_ref()
                .and_then(|home| fs::canonicalize(home).ok())
        };
        let repository = folder
            .ancestors()
            .find_map(|root| Some((root, git_dir(root)?)));
        // A repository at home, such as one of dotfiles, does not claim the folders below it.
        match repository.filter(|(root, _)| *root == folder || home().as_deref() != Some(root)) {
            Some((root, git_dir)) => {
                let common = pointer(&git_dir.join("commondir"))
                    .and_then(|path| fs::canonicalize(git_dir.join(path)).ok());
                let name = match common {
                    Some(_) => git_dir.file_name().unwrap_or_default(),
                    None => "".as_ref(),
                };
                Ok(Self {
                    root: root.to_owned(),
                    state_dir: common.as_ref().unwrap_or(&git_dir).join(APP),
                    worktree: name.to_string_lossy().into_owned(),
                    git_dir: Some(git_dir),
                    folder,
                })
            }
            None => Self::outside_git(folder, env),
        }
    }

    /// The project for a command. Outside git, a folder without a ledger belongs to the nearest one
    /// above it that has one, because people and agents run commands from subfolders.
    pub fn around(folder: &Path, env: &Environment) -> Result<Self> {
        let own = Self::locate(folder, env)?;
        if own.is_git() || own.has_ledger() {
            return Ok(own);
        }
        let above = own
            .root
            .ancestors()
            .skip(1)
            .take_while(|above| Some(*above) != env.home.as_deref());
        let found = above
            .filter_map(|above| Self::outside_git(above.to_owned(), env).ok())
            .find(Self::has_ledger);
        Ok(found.unwrap_or(own))
    }

    fn outside_git(folder: PathBuf, env: &Environment) -> Result<Self> {
        let no_home = || {
            Error::invalid(
                "there is no home directory to keep the ledger in",
                "Set HOME, or work in a git repository.",
            )
        };
        let key = u128::from_be_bytes(text::hash(&[folder.as_os_str().as_encoded_bytes()]));
        let state_dir = env
            .data_dir
            .as_ref()
            .ok_or_else(no_home)?
            .join("projects")
            .join(format!("{key:032x}"));
        Ok(Self {
            root: folder.clone(),
            folder,
            state_dir,
            worktree: String::new(),
            git_dir: None,
        })
    }

    pub fn is_git(&self) -> bool {
        self.git_dir.is_some()
    }

    pub fn database(&self) -> PathBuf {
        self.state_dir.join("ledger.db")
    }

    /// Where the report goes by default: beside the database, where git does not see it.
    pub fn report_path(&self) -> PathBuf {
        self.state_dir.join("report.html")
    }

    pub fn has_ledger(&self) -> bool {
        self.database().exists()
    }

    /// The branch that is checked out, read without starting git.
    pub fn branch(&self) -> Option<String> {
        let head = pointer(&self.git_dir.as_ref()?.join("HEAD"))?;
        // A repository that keeps its refs in a reftable has a stand-in here.
        head.strip_prefix("ref: refs/heads/")
            .filter(|branch| *branch != ".invalid")
            .map(str::to_owned)
    }

    /// The root of the repository's main worktree, if it has one.
    pub fn main_checkout(&self) -> Option<PathBuf> {
        let common = self
            .state_dir
            .parent()
            .filter(|common| self.is_git() && common.ends_with(".git"))?;
        common.parent().map(Path::to_owned)
    }

    /// The roots of all worktrees that share this ledger.
    pub fn worktree_roots(&self) -> Vec<PathBuf> {
        let common = if self.is_git() {
            self.state_dir.parent()
        } else {
            None
        };
        let linked = common
            .and_then(|common| fs::read_dir(common.join("worktrees")).ok())
            .into_iter()
            .flatten()
            .flatten();
        let linked = linked
            .filter_map(|entry| Some(entry.path().join(pointer(&entry.path().join("gitdir"))?)));
        let mut roots: Vec<_> = linked
            .filter_map(|git| fs::canonicalize(git.parent()?).ok())
            .collect();
        roots.extend(
            self.main_checkout()
                .and_then(|main| fs::canonicalize(main).ok()),
        );
        roots.push(self.root.clone());
        roots.sort();
        roots.dedup();
        roots
    }

    /// Whether git has a linked worktree of this name, wherever its files now are.
    pub fn has_worktree(&self, name: &str) -> bool {
        self.state_dir
            .with_file_name("worktrees")
            .join(name)
            .is_dir()
    }

    pub fn config_path(&self) -> PathBuf {
        self.state_dir.join(CONFIG_FILE)
    }

    pub fn settings(&self, env: &Environment) -> Resolved {
        let mut found = Vec::new();
        let mut unreadable = Vec::new();
        for path in user_config_path(env)
            .into_iter()
            .chain([self.config_path()])
        {
            match read_config(&path) {
                Ok(file) if file.text.is_empty() => {}
                Ok(file) => found.push(file),
                Err(error) => unreadable.push(error.to_string()),
            }
        }
        let mut resolved = config::resolve(&found, env);
        resolved.problems.extend(unreadable);
        resolved
    }
}

pub fn user_config_path(env: &Environment) -> Option<PathBuf> {
    Some(env.config_dir.as_ref()?.join(CONFIG_FILE))
}

/// A file that is not there reads as empty.
pub fn read_config(path: &Path) -> Result<ConfigFile> {
    Ok(ConfigFile {
        name: path.display().to_string(),
        text: files::read_text(path, MAX_CONFIG_BYTES)?.unwrap_or_default(),
    })
}

/// The git directory of a worktree whose top is `root`. In a linked one `.git` is a file that names
/// it.
fn git_dir(root: &Path) -> Option<PathBuf> {
    let dot_git = root.join(".git");
    if dot_git.metadata().ok()?.is_dir() {
        return Some(dot_git);
    }
    let named = root.join(pointer(&dot_git)?.strip_prefix("gitdir:")?.trim());
    // Git refuses to check out a path with `.git` in it, so a clone cannot ship such a pointer.
    fs::canonicalize(named)
        .ok()
        .filter(|git_dir| git_dir.join("HEAD").is_file())
}

/// One of git's files of a single line.
fn pointer(path: &Path) -> Option<String> {
    Some(
        String::from_utf8(files::read(path, MAX_POINTER_BYTES).ok()?)
            .ok()?
            .trim()
            .to_owned(),
    )
}
