//! The one place that decides which project a folder belongs to, and where its ledger is.

use std::path::{Path, PathBuf};

use super::{DATABASE, Project, known_transcripts, pointer, registry, worktrees};
use crate::environment::{APP, Environment};
use crate::error::{Error, IoContext, Result};
use crate::text;

/// A running conversation is among this many last ones.
const RECENT_CONVERSATIONS: usize = 64;

impl Project {
    /// The project of a folder that exists.
    pub fn locate(folder: &Path, env: &Environment) -> Result<Self> {
        let folder = dunce::canonicalize(folder).context("find", folder)?;
        let home = || dunce::canonicalize(env.home.as_ref()?).ok();
        let repository = folder
            .ancestors()
            .find_map(|root| Some((root.to_owned(), git_dir(root)?)));
        // A repository at home, such as one of dotfiles, does not claim the folders below it.
        let mut project = match repository {
            Some((root, git_dir)) if root == folder || home().as_ref() != Some(&root) => {
                Self::in_git(root, folder, git_dir)
            }
            _ => Self::outside_git(folder, env)?,
        };
        // Until something is written, a ledger that is to move here is read where it lies.
        if !project.has_ledger()
            && let Some(forerunner) = project.forerunners(env).pop()
        {
            project.state_dir = forerunner;
        }
        Ok(project)
    }

    /// The project of a conversation, whose folder may be gone by now.
    pub fn of_conversation(
        folder: Option<&Path>,
        session: &str,
        env: &Environment,
    ) -> Result<Self> {
        let folder = folder.unwrap_or(&env.current_dir);
        let missing = match Self::locate(folder, env) {
            Err(error) if !folder.exists() => error,
            located => return located,
        };
        // A process keeps its folder through a rename.
        let renamed = || {
            Self::locate(&env.current_dir, env)
                .ok()
                .filter(|here| here.knows(session))
        };
        Self::once_at(folder, env).or_else(renamed).ok_or(missing)
    }

    /// The project that a folder which is gone belonged to, if its ledger is still there.
    pub fn once_at(folder: &Path, env: &Environment) -> Option<Self> {
        for above in folder.ancestors() {
            if above.exists() {
                return Self::locate(above, env).ok().filter(Self::is_git);
            }
            let former = match registry::worktree_at(above, env) {
                Some(former) => Self {
                    root: former.root,
                    folder: folder.to_owned(),
                    ledger_home: former.state_dir.clone(),
                    state_dir: former.state_dir,
                    worktree: former.worktree,
                    git_dir: None,
                },
                None => Self::outside_git(above.to_owned(), env).ok()?,
            };
            if former.has_ledger() {
                return Some(former);
            }
        }
        None
    }

    /// The project for a command. People and agents run commands from subfolders, so outside git a
    /// folder without a ledger belongs to the nearest one above it that has one. In the shell of
    /// the conversation `session`, a submodule belongs to that conversation's project.
    pub fn around(folder: &Path, session: Option<&str>, env: &Environment) -> Result<Self> {
        let own = Self::locate(folder, env)?;
        let mut above = own
            .root
            .ancestors()
            .skip(1)
            .take_while(|above| Some(*above) != env.home.as_deref())
            .filter_map(|above| Self::locate(above, env).ok());
        let of_session = match session {
            Some(session) if !own.knows(session) => above.clone().find(|it| it.knows(session)),
            _ => None,
        };
        let found = match of_session {
            None if !own.is_git() && !own.has_ledger() => {
                above.find(|it| !it.is_git() && it.has_ledger())
            }
            found => found,
        };
        Ok(found.unwrap_or(own))
    }

    fn in_git(root: PathBuf, folder: PathBuf, git_dir: PathBuf) -> Self {
        let common = pointer(&git_dir.join("commondir"))
            .and_then(|path| dunce::canonicalize(git_dir.join(path)).ok());
        let state_dir = common.as_ref().unwrap_or(&git_dir).join(APP);
        let worktree = match common {
            Some(_) => worktrees::name(&git_dir, &state_dir),
            None => String::new(),
        };
        Self {
            root,
            folder,
            ledger_home: state_dir.clone(),
            state_dir,
            worktree,
            git_dir: Some(git_dir),
        }
    }

    pub fn outside_git(folder: PathBuf, env: &Environment) -> Result<Self> {
        let state_dir = plain_state_dir(&folder, env).ok_or_else(|| {
            Error::invalid(
                "there is no home directory to keep the ledger in",
                "Set HOME, or work in a git repository.",
            )
        })?;
        Ok(Self {
            root: folder.clone(),
            folder,
            ledger_home: state_dir.clone(),
            state_dir,
            worktree: String::new(),
            git_dir: None,
        })
    }

    /// What stands for a project to the person's own ledger.
    pub fn global(env: &Environment) -> Result<Self> {
        let outside = Self::outside_git(PathBuf::new(), env)?;
        let state_dir = env.data_dir.clone().unwrap_or_default().join("global");
        Ok(Self {
            ledger_home: state_dir.clone(),
            state_dir,
            ..outside
        })
    }

    /// The folders of other ledgers that are this project's by now, the root's last: those from
    /// before `git init`, or one that an earlier release put in a `.git` that is no repository.
    pub fn forerunners(&self, env: &Environment) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        if self.is_git() {
            let inside = self
                .folder
                .ancestors()
                .take_while(|above| above.starts_with(&self.root));
            folders.extend(inside.filter_map(|folder| plain_state_dir(folder, env)));
        } else {
            folders.push(self.root.join(".git").join(APP));
        }
        folders.retain(|folder| folder.join(DATABASE).exists());
        folders
    }

    fn knows(&self, session: &str) -> bool {
        let recent = known_transcripts::newest(self, RECENT_CONVERSATIONS);
        recent.iter().any(|known| known.session == session)
    }

    /// The git folder that this folder's `.git` file names, if that is gone.
    pub fn lost_git_dir(&self) -> Option<PathBuf> {
        named_git_dir(&self.root).filter(|named| !named.exists())
    }
}

/// Holds a folder for each ledger outside git.
pub fn plain_projects(env: &Environment) -> Option<PathBuf> {
    Some(env.data_dir.as_ref()?.join("projects"))
}

fn plain_state_dir(folder: &Path, env: &Environment) -> Option<PathBuf> {
    // On Windows a ledger has always been filed under the path's verbatim form.
    let is_short = cfg!(windows) && !folder.as_os_str().as_encoded_bytes().starts_with(br"\\");
    let prefix: &[u8] = if is_short { br"\\?\" } else { b"" };
    let key = u128::from_be_bytes(text::hash(&[&[
        prefix,
        folder.as_os_str().as_encoded_bytes(),
    ]
    .concat()]));
    Some(plain_projects(env)?.join(format!("{key:032x}")))
}

/// The git directory of a worktree whose top is `root`. Without `HEAD` a folder is none: a sandbox
/// makes an empty `.git` while a command runs.
fn git_dir(root: &Path) -> Option<PathBuf> {
    let dot_git = root.join(".git");
    let git_dir = if dot_git.metadata().ok()?.is_dir() {
        dot_git
    } else {
        // Git refuses to check out a path with `.git` in it, so a clone cannot ship such a pointer.
        dunce::canonicalize(named_git_dir(root)?).ok()?
    };
    git_dir
        .join("HEAD")
        .symlink_metadata()
        .is_ok()
        .then_some(git_dir)
}

/// In a linked worktree or a submodule, `.git` is a file that names the git directory.
fn named_git_dir(root: &Path) -> Option<PathBuf> {
    Some(root.join(pointer(&root.join(".git"))?.strip_prefix("gitdir:")?.trim()))
}
