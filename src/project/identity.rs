//! The one place that decides which project a folder belongs to, and where its ledger is.

use std::path::{Path, PathBuf};

use super::{
    DATABASE, Project, clones, git, in_git, known_transcripts, pointer, registry, worktrees,
};
use crate::environment::Environment;
use crate::error::{Error, IoContext, Result};
use crate::text;

/// A running conversation is among this many last ones.
const RECENT_CONVERSATIONS: usize = 64;
/// In the data folder. It holds a folder for each ledger.
pub(super) const LEDGERS: &str = "projects";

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
                Self::in_git(root, folder, git_dir, env)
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
                    folder: folder.to_owned(),
                    worktree: former.worktree,
                    ..Self::plain(former.root, former.state_dir)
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

    fn in_git(root: PathBuf, folder: PathBuf, git_dir: PathBuf, env: &Environment) -> Self {
        let shared = pointer(&git_dir.join("commondir"))
            .and_then(|path| dunce::canonicalize(git_dir.join(path)).ok());
        let common_dir = shared.unwrap_or(git_dir.clone());
        let main = worktrees::main_checkout(&common_dir).unwrap_or(root.clone());
        let entry = clones::Entry::of(&common_dir, &main, env);
        let state_dir = match entry.as_ref().zip(env.data_dir.as_ref()) {
            Some(((entry, _), data_dir)) => entry.state_dir(data_dir),
            None => in_git::folder(&common_dir),
        };
        let worktree = match &entry {
            _ if git_dir != common_dir => worktrees::name(&git_dir, &state_dir),
            Some((entry, _)) => entry.worktree.clone(),
            None => String::new(),
        };
        Self {
            folder,
            worktree,
            git_dir: Some(git_dir),
            common_dir: Some(common_dir),
            entry,
            ..Self::plain(root, state_dir)
        }
    }

    fn plain(root: PathBuf, state_dir: PathBuf) -> Self {
        Self {
            folder: root.clone(),
            root,
            ledger_home: state_dir.clone(),
            state_dir,
            worktree: String::new(),
            git_dir: None,
            common_dir: None,
            entry: None,
        }
    }

    pub fn outside_git(folder: PathBuf, env: &Environment) -> Result<Self> {
        let state_dir = free_state_dir(&folder, data_dir(env)?);
        Ok(Self::plain(folder, state_dir))
    }

    /// What stands for a project to the person's own ledger.
    pub fn global(env: &Environment) -> Result<Self> {
        Ok(Self::plain(PathBuf::new(), data_dir(env)?.join("global")))
    }

    /// The folders of other ledgers that are this project's by now, the chief one last: those from
    /// before `git init`, and one that an earlier release put in `.git`.
    pub fn forerunners(&self, env: &Environment) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        if let Some(data_dir) = env.data_dir.as_ref().filter(|_| self.is_git()) {
            let above = self.folder.ancestors();
            let inside = above.take_while(|above| above.starts_with(&self.root));
            folders.extend(inside.map(|folder| free_state_dir(folder, data_dir)));
            folders.retain(|folder| folder.join(DATABASE).exists());
        }
        let dot_git = self.common_dir.clone().unwrap_or(self.root.join(".git"));
        let earlier = in_git::folder(&dot_git);
        if in_git::is_own(&earlier, env) && (self.is_git() || is_ours(&dot_git)) {
            folders.push(earlier);
        }
        folders.retain(|folder| *folder != self.ledger_home);
        folders
    }

    /// Whether a hook of this conversation has lately run here.
    pub fn knows(&self, session: &str) -> bool {
        let recent = known_transcripts::newest(self, RECENT_CONVERSATIONS);
        recent.iter().any(|known| known.session == session)
    }

    /// The git folder that this folder's `.git` file names, if that is gone.
    pub fn lost_git_dir(&self) -> Option<PathBuf> {
        named_git_dir(&self.root).filter(|named| !named.exists())
    }
}

fn data_dir(env: &Environment) -> Result<&Path> {
    env.data_dir.as_deref().ok_or_else(|| {
        Error::invalid(
            "there is no home directory to keep the ledger in",
            "Set HOME, or work in a git repository.",
        )
    })
}

/// Where a new ledger for this folder goes, unless one is there that no repository has claimed.
pub(super) fn free_state_dir(folder: &Path, data_dir: &Path) -> PathBuf {
    let path = folder.as_os_str().as_encoded_bytes();
    // On Windows a ledger has always been filed under the path's verbatim form.
    let is_short = cfg!(windows) && !path.starts_with(br"\\");
    let prefix: &[u8] = if is_short { br"\\?\" } else { b"" };
    let name = hex::encode(text::hash(&[&[prefix, path].concat()]));
    let mut state_dir = data_dir.join(LEDGERS).join(&name);
    let mut number = 1;
    while state_dir.join(clones::CLAIM).exists() {
        number += 1;
        state_dir.set_file_name(format!("{name}-{number}"));
    }
    state_dir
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
    git_dir.join("HEAD").symlink_metadata().ok()?;
    // Whoever owns a repository could put a ledger in it. Git decides whether they are trusted.
    let is_ours = [root, &root.join(".git"), &git_dir]
        .into_iter()
        .all(is_ours);
    (is_ours || git::accepts(root)).then_some(git_dir)
}

fn is_ours(path: &Path) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let user = rustix::process::geteuid().as_raw();
        path.symlink_metadata().is_ok_and(|it| it.uid() == user)
    }
    #[cfg(not(unix))]
    path.exists()
}

/// In a linked worktree or a submodule, `.git` is a file that names the git directory.
fn named_git_dir(root: &Path) -> Option<PathBuf> {
    Some(root.join(pointer(&root.join(".git"))?.strip_prefix("gitdir:")?.trim()))
}
