//! `.context/digest.md`: the marked cards of the latest digest, for people.
//! It is never read as memory.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::git::IGNORE_FILE;
use crate::error::{IoContext, Result};
use crate::files::{self, Draft};
use crate::project::Project;
use crate::text::tags;

const FOLDER: &str = ".context";
const FILE: &str = "digest.md";

const RECEIPT: &str = "wrote-digest-";
const MAX_BYTES: u64 = 16 << 20;

/// Why the file is left alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error(".context is a link or a file, so digest.md is not written")]
    Folder,
    #[error(".context/digest.md is not ours, so it is left alone")]
    File,
    #[error(
        ".context/.gitignore is not ours and would let git add digest.md, so that is not written"
    )]
    Ignore,
}

pub struct DigestFile {
    folder: PathBuf,
    /// Shows that we created the file. It lies beside the database, where a clone cannot put one.
    receipt: PathBuf,
}

impl DigestFile {
    pub fn of(project: &Project) -> Self {
        let receipt = project
            .state_dir
            .join(format!("{RECEIPT}{}", project.worktree).trim_end_matches('-'));
        Self {
            folder: project.root.join(FOLDER),
            receipt,
        }
    }

    /// The file's content if it is ours, or `None` if there is no file.
    pub fn ours(&self) -> Result<Option<Vec<u8>>, Obstacle> {
        let path = self.folder.join(FILE);
        match (
            fs::symlink_metadata(&self.folder),
            fs::symlink_metadata(&path),
        ) {
            (Ok(folder), _) if !folder.is_dir() => Err(Obstacle::Folder),
            (_, Err(_)) if self.is_exposed() => Err(Obstacle::Ignore),
            (_, Err(_)) => Ok(None),
            (_, Ok(file)) => {
                // A checkout can put a tracked file in the place of ours, but does not give it our
                // private mode.
                let has_receipt = self
                    .receipt
                    .metadata()
                    .is_ok_and(|own| own.permissions() == file.permissions());
                let content = (file.is_file() && has_receipt)
                    .then(|| files::read(&path, MAX_BYTES).ok())
                    .flatten();
                // A crash can leave a file that was never synced empty.
                let is_digest = |content: &Vec<u8>| {
                    content.starts_with(tags::OPEN.as_bytes()) || content.trim_ascii().is_empty()
                };
                content.filter(is_digest).map(Some).ok_or(Obstacle::File)
            }
        }
    }

    /// Whether the folder has rules for git already, and they do not hide our file.
    fn is_exposed(&self) -> bool {
        let path = self.folder.join(IGNORE_FILE);
        let Ok(file) = fs::symlink_metadata(&path) else {
            return false;
        };
        // Git follows no link to its rules.
        let rules = file
            .is_file()
            .then(|| files::read_text(&path, MAX_BYTES).ok()?)
            .flatten()
            .unwrap_or_default();
        let hides =
            |rule: &str| rule == "*" || rule.trim_start_matches('/').trim_end_matches('*') == FILE;
        let is_decisive =
            |rule: &&str| hides(rule) || rule.starts_with('!') && !rule.ends_with(IGNORE_FILE);
        !rules
            .lines()
            .map(str::trim_end)
            .rfind(is_decisive)
            .is_some_and(hides)
    }

    /// The names of other tools' files in the folder.
    pub fn neighbours(&self) -> Vec<String> {
        let names = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name());
        let names = names.map(|name| name.to_string_lossy().into_owned());
        let mut names: Vec<_> = names
            .filter(|name| name != IGNORE_FILE && !name.starts_with(FILE))
            .collect();
        names.sort();
        names
    }

    pub fn write(&self, digest: &str) -> Result<()> {
        let content = format!("{digest}\n");
        match self.ours() {
            Err(_) => return Ok(()),
            // The worktree was removed, and must not come back.
            Ok(None) if !self.folder.parent().is_some_and(Path::exists) => return Ok(()),
            Ok(Some(old)) if old == content.as_bytes() => return Ok(()),
            Ok(Some(_)) => {}
            Ok(None) => self.prepare()?,
        }
        // It is only a copy, so it is replaced in one step but not synced.
        let path = self.folder.join(FILE);
        let replace = || {
            let mut draft = Draft::beside(&path)?;
            draft.file().write_all(content.as_bytes())?;
            draft.replace(&path)
        };
        replace().context("write", &path)
    }

    fn prepare(&self) -> Result<()> {
        files::create_private_dir(&self.folder)?;
        self.claim()?;
        // Another tool's files may be meant for git, so then only ours are ignored.
        let rules = if self.neighbours().is_empty() {
            "*\n".to_owned()
        } else {
            format!("/{FILE}*\n/{IGNORE_FILE}\n")
        };
        create_new(&self.folder.join(IGNORE_FILE), &rules)
    }

    /// Counts the file as ours from now on, if it has our form and our mode.
    pub(super) fn claim(&self) -> Result<()> {
        files::touch(&self.receipt)
    }

    /// The file, if it holds a digest that we wrote and something has since changed so that we
    /// leave it alone.
    pub fn disowned(&self) -> Option<PathBuf> {
        let path = self.folder.join(FILE);
        let may_hold_digest = match files::read(&path, MAX_BYTES) {
            Ok(content) => memchr::memmem::find(&content, tags::OPEN.as_bytes()).is_some(),
            Err(_) => path.exists(),
        };
        (self.receipt.exists() && !self.exists() && may_hold_digest).then_some(path)
    }

    /// The names of the linked worktrees in which we wrote one.
    pub fn worktrees_with_one(project: &Project) -> Vec<String> {
        let entries = fs::read_dir(&project.state_dir)
            .into_iter()
            .flatten()
            .flatten();
        let names = entries.filter_map(|entry| {
            Some(
                entry
                    .file_name()
                    .to_str()?
                    .strip_prefix(RECEIPT)?
                    .to_owned(),
            )
        });
        names.filter(|name| project.has_worktree(name)).collect()
    }

    pub fn exists(&self) -> bool {
        matches!(self.ours(), Ok(Some(_)))
    }

    pub fn empty(&self) -> Result<()> {
        if self.exists() {
            self.write("")
        } else {
            Ok(())
        }
    }
}

/// Leaves alone whatever is at `path`, a symlink included.
fn create_new(path: &Path, content: &str) -> Result<()> {
    // In one step, because rules cut short by a full disk would pass for somebody else's.
    let create = || {
        let mut draft = Draft::prefixed(path, FILE)?;
        draft.file().write_all(content.as_bytes())?;
        draft.place_if_absent(path)
    };
    create().context("write", path)?;
    Ok(())
}
