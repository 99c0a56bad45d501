//! The folder that something else carries. Any call here can hang, so none is made under a lock of
//! a database.
//!
//! It holds `MACHINE/FILE`, which describes a machine, and `MACHINE/CHANNEL/FILE`, which holds
//! records of one of its ledgers. Each name is 32 hexadecimal digits, and no file ever changes.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::envelope::{Key, MAX_FILE_BYTES, Refusal};
use crate::error::{Error, IoContext, Result};
use crate::files;

const NAME_DIGITS: usize = 32;

/// Is told when a wait for the folder begins, with `true`, and when it ends.
pub type Watcher = fn(bool);

pub struct Folder {
    pub path: PathBuf,
    pub key: Key,
    pub watcher: Watcher,
}

pub struct Listed {
    pub name: String,
    pub is_folder: bool,
    pub bytes: u64,
}

impl Listed {
    /// The name that we gave it. A carrier adds to that for a conflicted copy.
    pub fn id(&self) -> Option<&str> {
        let start = self.name.get(..NAME_DIGITS)?;
        start
            .bytes()
            .all(|it| it.is_ascii_hexdigit())
            .then_some(start)
    }
}

pub fn new_id() -> Result<String> {
    Ok(hex::encode(files::random::<{ NAME_DIGITS / 2 }>()?))
}

/// A file that was not read, and why.
pub fn refused(path: &Path, refusal: Refusal) -> Error {
    let hint = match refusal {
        Refusal::Newer | Refusal::LongRecord => {
            "Upgrade context-ledger on this machine. It is read then."
        }
        Refusal::OtherKey => {
            "`ledger sync key` shows each machine's key, and `ledger sync join` sets it."
        }
        Refusal::CutShort | Refusal::Altered => {
            "It may be on its way. If this lasts, `ledger sync` on the machine that wrote it writes it anew."
        }
    };
    Error::invalid(format!("the sync file {} {refusal}", path.display()), hint)
}

impl Folder {
    pub fn waiting<T>(&self, call: impl FnOnce() -> T) -> T {
        (self.watcher)(true);
        let outcome = call();
        (self.watcher)(false);
        outcome
    }

    pub fn check_there(&self) -> Result<()> {
        match self.waiting(|| fs::read_dir(&self.path)) {
            Ok(_) => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Error::invalid(
                format!("the sync folder {} is missing", self.path.display()),
                "Mount it or bring it back. Nothing is lost meanwhile.",
            )),
            Err(error) => Err(error).context("read the sync folder", &self.path),
        }
    }

    /// By name. A place that is not there is empty.
    pub fn list(&self, place: &str) -> Result<Vec<Listed>> {
        let path = self.path.join(place);
        let entry = |entry: fs::DirEntry| {
            let file = entry.metadata().ok()?;
            Some(Listed {
                name: entry.file_name().into_string().ok()?,
                is_folder: file.is_dir(),
                bytes: file.len(),
            })
        };
        let list =
            || fs::read_dir(&path).map(|all| Vec::from_iter(all.flatten().filter_map(entry)));
        let mut listed = match self.waiting(list) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            listed => listed.context("read the sync folder", &path)?,
        };
        listed.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(listed)
    }

    pub fn path_of(&self, place: &str, name: &str) -> PathBuf {
        self.path.join(place).join(name)
    }

    /// Its lines, or `None` if its machine has removed it since.
    pub fn read(&self, place: &str, name: &str) -> Result<Option<Result<Vec<u8>, Refusal>>> {
        let path = self.path_of(place, name);
        match self.waiting(|| files::read(&path, MAX_FILE_BYTES)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => Ok(Some(
                self.key
                    .open(&file.context("read the sync file", &path)?, place),
            )),
        }
    }

    /// Returns its name, which sorts by `serial`, and its size.
    pub fn write(&self, place: &str, serial: u32, lines: &[u8]) -> Result<(String, u64)> {
        let name = format!("{serial:08x}{}", &new_id()?[8..]);
        let file = self.key.seal(lines, place, files::random()?);
        let draft = self.path_of(place, &format!(".{name}"));
        // The carrier may run as another user, so the modes are the usual ones. A file that a power
        // cut spoils is written anew, so none is synced to the disk.
        let write = || {
            let mut folder = self.path.clone();
            for part in place.split('/') {
                folder.push(part);
                if !folder.exists() {
                    fs::create_dir(&folder)?;
                }
            }
            let written =
                fs::write(&draft, &file).and_then(|()| fs::rename(&draft, folder.join(&name)));
            if written.is_err() {
                let _ = fs::remove_file(&draft);
            }
            written
        };
        self.waiting(write)
            .map_err(|error| self.unwritable(error))?;
        Ok((name, file.len() as u64))
    }

    /// Fails as a write of some size would.
    pub fn check_writable(&self, place: &str) -> Result<()> {
        let mut places = Path::new(place).ancestors().map(|it| self.path.join(it));
        let write = || {
            let folder = places.find(|it| it.exists()).unwrap_or(self.path.clone());
            io::Write::write_all(&mut tempfile::tempfile_in(folder)?, &[0; 1 << 16])
        };
        self.waiting(write).map_err(|error| self.unwritable(error))
    }

    /// A file or a folder. One that is not there is no error.
    pub fn remove(&self, place: &str, name: &str) -> Result<()> {
        let path = self.path_of(place, name);
        let remove = || match path.is_dir() {
            true => fs::remove_dir_all(&path),
            false => fs::remove_file(&path),
        };
        match self.waiting(remove) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.unwritable(error)),
            _ => Ok(()),
        }
    }

    fn unwritable(&self, error: io::Error) -> Error {
        use io::ErrorKind::*;
        let state = match error.kind() {
            StorageFull | QuotaExceeded => "is full",
            PermissionDenied | ReadOnlyFilesystem => "is read-only",
            NotFound => "is missing",
            _ => "cannot be written",
        };
        Error::invalid(
            format!("the sync folder {} {state}: {error}", self.path.display()),
            "Nothing is lost. What waits is sent once that is mended.",
        )
    }
}
