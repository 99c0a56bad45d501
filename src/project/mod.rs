//! A project on disk: everything but the database.

pub mod ancestry;
pub mod clones;
pub mod commits;
pub mod digest_file;
pub mod forgotten;
pub mod git;
mod identity;
pub mod in_git;
pub mod known_transcripts;
pub mod last_id;
pub mod log;
pub mod ref_resolver;
pub mod registry;
mod worktrees;

use std::path::{Component, Path, PathBuf};

use crate::config::{self, ConfigFile, Resolved};
use crate::environment::Environment;
use crate::error::Result;
use crate::files;

const DATABASE: &str = "ledger.db";

const CONFIG_FILE: &str = "config.toml";
const MAX_CONFIG_BYTES: u64 = 1 << 20;
const MAX_POINTER_BYTES: u64 = 4096;

#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    /// The top of the worktree. Outside git, the folder itself.
    pub root: PathBuf,
    /// The folder from which the project was found.
    pub folder: PathBuf,
    /// Holds the database, the project's settings and the log.
    pub state_dir: PathBuf,
    /// Where that folder belongs. It is another only until a forerunner's ledger has moved there.
    pub ledger_home: PathBuf,
    /// Our name for a linked worktree or a further clone, else empty.
    /// Unlike a path it survives a move.
    pub worktree: String,
    pub git_dir: Option<PathBuf>,
    /// The git folder that the repository's worktrees share.
    pub common_dir: Option<PathBuf>,
    /// A repository has one, unless its ledger lies in the git folder.
    pub entry: Option<(clones::Entry, clones::Standing)>,
}

impl Project {
    pub fn is_git(&self) -> bool {
        self.git_dir.is_some()
    }

    pub fn database(&self) -> PathBuf {
        self.state_dir.join(DATABASE)
    }

    /// Where the report goes by default: beside the database, where git does not see it.
    pub fn report_path(&self) -> PathBuf {
        self.state_dir.join("report.html")
    }

    /// One that is lost, or that we may not look at, counts, so that opening it says why.
    pub fn has_ledger(&self) -> bool {
        match self.database().try_exists() {
            Ok(exists) => exists || last_id::path(&self.database()).exists(),
            Err(error) => error.kind() == std::io::ErrorKind::PermissionDenied,
        }
    }

    /// The same project with the ledger in another folder.
    pub fn with_state_dir(&self, state_dir: PathBuf) -> Self {
        Self {
            state_dir,
            ..self.clone()
        }
    }

    /// The branch that is checked out.
    pub fn branch(&self) -> Option<String> {
        match pointer(&self.git_dir.as_ref()?.join("HEAD"))?.strip_prefix("ref: refs/heads/")? {
            // A repository that keeps its refs in a reftable has this stand-in, so only git can
            // tell.
            ".invalid" => git::current_branch(&self.root),
            branch => Some(branch.to_owned()),
        }
    }

    /// Whether a branch is one job's, and not one on which all work meets.
    pub fn is_side_branch(branch: &str) -> bool {
        !["main", "master", "develop", "dev", "trunk"].contains(&branch)
    }

    /// A tool's path as it is known in every worktree, if it leads to a place in this one that can
    /// hold a file of the project. The file need not be there.
    pub fn path_inside(&self, path: &str) -> Option<String> {
        let mut whole = PathBuf::new();
        for part in self.folder.join(path).components() {
            match part {
                Component::ParentDir => whole = whole.parent()?.to_owned(),
                part => whole.push(part),
            }
        }
        // A link can lead into the project, or out of it.
        let known = whole.ancestors().find(|known| known.exists())?;
        let real = dunce::canonicalize(known).ok()?;
        let whole = real.join(whole.strip_prefix(known).ok()?);
        let parts = whole.strip_prefix(&self.root).ok()?.iter();
        let parts: Vec<_> = parts.map(|part| part.to_str()).collect::<Option<_>>()?;
        match parts[..] {
            [] | [".git" | ".context", ..] => None,
            // A host can keep the worktrees that it makes in a folder of its own.
            [host, "worktrees", _, ref inner @ ..]
                if host.starts_with('.') && !inner.is_empty() =>
            {
                Some(inner.join("/"))
            }
            _ => Some(parts.join("/")),
        }
    }

    /// The files beside the database that move with it as they are.
    pub fn lasting_files(&self) -> Vec<PathBuf> {
        let starts = [
            CONFIG_FILE,
            "wrote-digest",
            "worktree-",
            "log.",
            "owed-digest-",
        ];
        self.files_where(|name| starts.iter().any(|start| name.starts_with(start)))
    }

    /// All in the ledger's folder but the settings, and what ties that folder to its checkouts.
    pub fn stored_files(&self) -> Vec<PathBuf> {
        let starts = [
            CONFIG_FILE,
            "wrote-digest",
            "worktree-",
            clones::CLAIM,
            in_git::MARK,
        ];
        self.files_where(|name| !starts.iter().any(|start| name.starts_with(start)))
    }

    fn files_where(&self, takes: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        let all = registry::paths_in(Some(self.state_dir.clone()));
        all.filter(|path| takes(&path.file_name().unwrap_or_default().to_string_lossy()))
            .collect()
    }

    /// A ledger in the git folder that came with a copy, and waits to be adopted.
    pub fn waiting_ledger(&self, env: &Environment) -> Option<PathBuf> {
        let folder = in_git::folder(self.common_dir.as_ref()?);
        let waits = folder != self.ledger_home
            && in_git::holds_ledger(&folder)
            && !in_git::is_own(&folder, env);
        waits.then_some(folder)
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
                Err(error) => unreadable.push((path, error)),
            }
        }
        let mut resolved = config::resolve(&found, env);
        for (path, error) in unreadable {
            resolved.problems.push(error.to_string());
            // A file of which nothing is known may hold anything.
            let bytes = files::read(&path, MAX_CONFIG_BYTES).unwrap_or("enabled".into());
            resolved.fail_closed(&String::from_utf8_lossy(&bytes));
        }
        if self.state_dir == self.ledger_home
            && let Some(waiting) = self.waiting_ledger(env)
            && let Ok(file) = read_config(&waiting.join(CONFIG_FILE))
            && !self.config_path().exists()
        {
            // It may be the person's own, and then "off" has to hold meanwhile.
            config::keep_closed(&file.text, &mut resolved.settings);
        }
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

/// One of git's files of a single line.
fn pointer(path: &Path) -> Option<String> {
    Some(
        String::from_utf8(files::read(path, MAX_POINTER_BYTES).ok()?)
            .ok()?
            .trim()
            .to_owned(),
    )
}
