//! `.context/digest.md`: a copy of the latest digest, for people. It is never read as memory.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};
use crate::project::Project;
use crate::{files, own_text};

const FOLDER: &str = ".context";
const FILE: &str = "digest.md";
const IGNORE: &str = ".gitignore";
const MAX_BYTES: u64 = 16 << 20;

/// Why the file is left alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error(".context is a link or a file, so digest.md is not written")]
    Folder,
    #[error(".context/digest.md is not ours, so it is left alone")]
    File,
}

pub struct DigestFile {
    folder: PathBuf,
    /// Shows that we created the file. It lies beside the database, where a clone cannot put one.
    receipt: PathBuf,
}

impl DigestFile {
    pub fn of(project: &Project) -> Self {
        let receipt = project.state_dir.join(format!("wrote-digest-{}", project.worktree).trim_end_matches('-'));
        Self { folder: project.root.join(FOLDER), receipt }
    }

    /// The file's content if it is ours, or `None` if there is no file.
    pub fn ours(&self) -> Result<Option<Vec<u8>>, Obstacle> {
        let path = self.folder.join(FILE);
        match (fs::symlink_metadata(&self.folder), fs::symlink_metadata(&path)) {
            (Ok(folder), _) if !folder.is_dir() => Err(Obstacle::Folder),
            (_, Err(_)) => Ok(None),
            (_, Ok(file)) => {
                let content =
                    (file.is_file() && self.receipt.exists()).then(|| files::read(&path, MAX_BYTES).ok()).flatten();
                // A crash can leave a file that was never synced empty.
                let is_digest = |content: &Vec<u8>| {
                    content.starts_with(own_text::OPEN.as_bytes()) || content.trim_ascii().is_empty()
                };
                content.filter(is_digest).map(Some).ok_or(Obstacle::File)
            }
        }
    }

    /// The names of other tools' files in the folder.
    pub fn neighbours(&self) -> Vec<String> {
        let names = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let names = names.map(|name| name.to_string_lossy().into_owned());
        let mut names: Vec<_> = names.filter(|name| name != IGNORE && !name.starts_with(FILE)).collect();
        names.sort();
        names
    }

    pub fn write(&self, digest: &str) -> Result<()> {
        let content = format!("{digest}\n");
        match self.ours() {
            Err(_) => return Ok(()),
            Ok(Some(old)) if old == content.as_bytes() => return Ok(()),
            Ok(Some(_)) => {}
            Ok(None) => self.prepare()?,
        }
        // It is only a copy, so it is replaced in one step but not synced.
        let path = self.folder.join(FILE);
        let replace = || {
            let mut draft = tempfile::Builder::new().prefix(FILE).tempfile_in(&self.folder)?;
            draft.write_all(content.as_bytes())?;
            draft.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        replace().context("write", &path)
    }

    fn prepare(&self) -> Result<()> {
        files::create_private_dir(&self.folder)?;
        files::private().append(true).open(&self.receipt).context("create", &self.receipt)?;
        // Another tool's files may be meant for git, so then only ours are ignored.
        let rules = if self.neighbours().is_empty() { "*\n".to_owned() } else { format!("/{FILE}*\n/{IGNORE}\n") };
        create_new(&self.folder.join(IGNORE), &rules)
    }

    pub fn exists(&self) -> bool {
        matches!(self.ours(), Ok(Some(_)))
    }

    pub fn empty(&self) -> Result<()> {
        if self.exists() { self.write("") } else { Ok(()) }
    }
}

/// Leaves alone whatever is at `path`, a symlink included.
fn create_new(path: &Path, content: &str) -> Result<()> {
    match files::private().write(true).create_new(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        created => created.and_then(|mut file| file.write_all(content.as_bytes())).context("write", path),
    }
}
