//! Changes to files: gathered first, then made in order, and taken back if something fails.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::environment::APP;
use crate::error::{Error, IoContext, Result};
use crate::files::{self, Draft};

/// A client's state file can hold years of history.
const MAX_FILE_BYTES: u64 = 256 * 1024 * 1024;

/// One file's content before and after. `None` is no file.
pub struct Change {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// A new file, and the folders made for it, are for the owner only.
    pub private: bool,
}

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// Folders to remove at the end if they are empty, deepest first.
    pub prune: Vec<PathBuf>,
}

impl Plan {
    /// Plans to give a file this content, unless it has it. Returns whether that changes anything.
    pub fn put(&mut self, path: &Path, after: Option<&str>, private: bool) -> Result<bool> {
        Ok(self.change(path, read(path)?, after, private))
    }

    /// The same for a file that was read already.
    pub fn change(
        &mut self,
        path: &Path,
        before: Option<Vec<u8>>,
        after: Option<&str>,
        private: bool,
    ) -> bool {
        let after = after.map(|text| text.as_bytes().to_vec());
        let is_news = before != after && self.changes.iter().all(|change| change.path != path);
        if is_news {
            self.changes.push(Change {
                path: path.to_owned(),
                before,
                after,
                private,
            });
        }
        is_news
    }

    /// Makes the changes and runs `check`. If any of it fails, everything is put back.
    pub fn apply<T>(&self, check: impl FnOnce() -> Result<T>) -> Result<T> {
        let new_folders = Vec::from_iter(
            self.changes
                .iter()
                .flat_map(|change| missing_folders(&change.path)),
        );
        let mut done = 0;
        let mut make = || {
            for change in &self.changes {
                swap(
                    &change.path,
                    change.before.as_deref(),
                    change.after.as_deref(),
                    change.private,
                )?;
                done += 1;
            }
            Ok(())
        };
        let outcome = match make() {
            Ok(()) => check(),
            Err(error) => Err(error),
        };
        if let Err(cause) = &outcome {
            // Stopping at the first failure keeps the backups, which were made first.
            for change in self.changes[..done].iter().rev() {
                swap(
                    &change.path,
                    change.after.as_deref(),
                    change.before.as_deref(),
                    change.private,
                )
                .map_err(|error| {
                    let hint =
                        "Fix the cause, then run the same command again or `ledger uninstall`.";
                    Error::invalid(
                        format!("{cause}; undoing the changes failed too: {error}"),
                        hint,
                    )
                })?;
            }
        }
        let mut folders = if outcome.is_ok() {
            self.prune.iter().map(PathBuf::as_path).collect()
        } else {
            new_folders
        };
        folders.sort_by_key(|folder| std::cmp::Reverse(folder.components().count()));
        // A folder that holds anything stays.
        for folder in folders {
            let _ = fs::remove_dir(folder);
        }
        outcome
    }
}

/// The folders above `path` that do not exist, deepest first.
pub fn missing_folders(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors()
        .skip(1)
        .take_while(|folder| folder.symlink_metadata().is_err())
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match files::read(path, MAX_FILE_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && path.is_symlink() => {
            Err(Error::invalid(
                format!("{} is a link to nothing", path.display()),
                "Repair or remove the link.",
            ))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).context("read", path),
    }
}

/// A file's text with its BOM, if it has one.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let refuse = |error: std::string::FromUtf8Error| {
        // The common reader names the line of a bad byte. What it accepts is UTF-16, which no
        // client reads.
        let utf16 = || Error::invalid(format!("{} is UTF-16", path.display()), "Save it as UTF-8.");
        files::decode(error.into_bytes(), path)
            .err()
            .unwrap_or_else(utf16)
    };
    read(path)?
        .map(|bytes| String::from_utf8(bytes).map_err(refuse))
        .transpose()
}

/// Gives a file new content if it still has the old. A running client writes these files too.
fn swap(path: &Path, old: Option<&[u8]>, new: Option<&[u8]>, private: bool) -> Result<()> {
    if read(path)?.as_deref() != old {
        return Err(Error::invalid(
            format!("another program changed {} just now", path.display()),
            "Try again.",
        ));
    }
    let Some(bytes) = new else {
        return fs::remove_file(path).context("remove", path);
    };
    let folder = path.parent().unwrap_or(path);
    if private {
        files::create_private_dir(folder)?;
    } else {
        fs::create_dir_all(folder).context("create", folder)?;
    }
    write(
        &dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned()),
        bytes,
        private,
    )
    .context("write", path)
}

/// Keeps hard links. The draft has a fixed name, so the next run clears away what a killed one
/// left.
fn write(target: &Path, bytes: &[u8], private: bool) -> io::Result<()> {
    #[cfg(unix)]
    if let Ok(old) = fs::metadata(target)
        && std::os::unix::fs::MetadataExt::nlink(&old) > 1
    {
        return overwrite(target, bytes, old.len());
    }
    let mut draft = Draft::named(&draft_of(target), private || target.exists())?;
    draft.file().write_all(bytes)?;
    draft.copy_access_of(target)?;
    draft.sync()?;
    draft.replace(target)
}

/// A rename would part a file from its other names, so this is one write in place. Spaces cover
/// the rest of a longer old text, which keeps the file valid until it is cut.
#[cfg(unix)]
fn overwrite(target: &Path, bytes: &[u8], old_length: u64) -> io::Result<()> {
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().max(old_length as usize), b' ');
    let mut file = fs::OpenOptions::new().write(true).open(target)?;
    file.write_all(&padded)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

/// Where the new content of a file is written before it takes the file's place.
pub fn draft_of(target: &Path) -> PathBuf {
    let mut name = target.as_os_str().to_owned();
    name.push(format!(".{APP}.tmp"));
    name.into()
}
