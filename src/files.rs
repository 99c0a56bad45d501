//! Careful file access: regular files only, private modes, and replacement in one step.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::{NamedTempFile, TempPath};

use crate::error::{Error, IoContext, Result};

/// Leaves room for a draft's random ending within the longest name that a file can have.
const DRAFT_PREFIX_BYTES: usize = 16;
const MAX_JSON_BYTES: u64 = 16 << 20;

/// Opens a regular file for reading. A FIFO or a device would block or never end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::open(path)
}

/// Reads a regular file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = open_regular(path)?;
    let size = file.metadata()?.len();
    if size > limit {
        return Err(io::Error::other(format!("it is larger than {limit} bytes")));
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a text file as an editor saved it, or `None` if there is none. See [`decode`].
pub fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    match read(path, limit) {
        Ok(bytes) => decode(bytes, path).map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).context("read", path),
    }
}

/// UTF-8 with or without a BOM, or UTF-16 with one, as PowerShell's `>` writes it.
pub fn decode(bytes: Vec<u8>, path: &Path) -> Result<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest
            .chunks_exact(2)
            .map(|pair| unit([pair[0], pair[1]]))
            .collect();
        String::from_utf16(&units).map_err(|_| "is not valid UTF-16".to_owned())
    };
    let text = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            format!(
                "is not UTF-8 in line {}",
                memchr::memchr_iter(b'\n', valid).count() + 1
            )
        }),
    };
    let mut text = text
        .map_err(|why| Error::invalid(format!("{} {why}", path.display()), "Save it as UTF-8."))?;
    text.drain(..text.len() - crate::text::without_bom(&text).len());
    Ok(text)
}

/// A file that is not there is no error.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome.context("remove", path),
    }
}

/// Creates an empty, private file and its folder, unless it is there.
pub fn touch(path: &Path) -> Result<()> {
    open_in_private_dir(private().append(true), path).context("create", path)?;
    Ok(())
}

/// Creates a private file in one step, unless something is there. Returns whether it did.
pub fn create_whole(path: &Path, bytes: &[u8]) -> Result<bool> {
    let create = || {
        let mut draft = Draft::prefixed(path, ".tmp")?;
        draft.file().write_all(bytes)?;
        draft.sync()?;
        draft.place_if_absent(path)
    };
    create().context("write", path)
}

/// A small file of our own. `None` if it is missing or cannot be read.
pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&read(path, MAX_JSON_BYTES).ok()?).ok()
}

/// Replaces such a file, and creates its folder if need be.
pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_vec(value).map_err(io::Error::from);
    create_private_dir(path.parent().unwrap_or(path))?;
    replace(path, &json.context("write", path)?)
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    let filled = getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()));
    filled.context("read", "the system's random numbers".as_ref())?;
    Ok(bytes)
}

/// Fails if the nearest folder above `path` that exists takes no new file.
pub fn check_creatable(path: &Path) -> Result<()> {
    let folder = path
        .ancestors()
        .find(|above| above.exists())
        .unwrap_or(path);
    tempfile::tempfile_in(folder).context("create a file in", folder)?;
    Ok(())
}

/// Creates a folder, and its parents, that only the owner can enter.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).context("create", path)
}

/// Opens a file, and creates its folder first if that is missing.
pub fn open_in_private_dir(options: &OpenOptions, path: &Path) -> io::Result<File> {
    match (options.open(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            create_private_dir(folder).map_err(io::Error::other)?;
            options.open(path)
        }
        (opened, _) => opened,
    }
}

/// Options that create a file which only the owner can read.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).truncate(false);
    options
}

/// Locks a file until it is closed, or gives up: the holder may be stopped or stuck.
pub fn lock_within(file: &File, patience: Duration) -> io::Result<()> {
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if started.elapsed() < patience => {
                std::thread::sleep(Duration::from_millis(1));
            }
            outcome => return Ok(outcome?),
        }
    }
}

/// Replaces a person's file in one step, so that a crash leaves the old one or the new one.
/// A symlink is followed and the mode is kept. A new file is private.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let write = || {
        let mut draft = Draft::beside(&target)?;
        draft.file().write_all(bytes)?;
        draft.copy_access_of(&target)?;
        draft.sync()?;
        draft.replace(&target)
    };
    write().context("write", path)
}

/// The new content of a file, which takes its place in one step. A draft that is dropped is
/// removed.
pub struct Draft(NamedTempFile);

impl Draft {
    /// A private draft. Its name starts as the target's does, so that one rule for git covers both.
    pub fn beside(target: &Path) -> io::Result<Self> {
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let prefix = crate::text::head(&name, DRAFT_PREFIX_BYTES);
        Self::prefixed(target, prefix)
    }

    /// A private draft beside `target`, whose name starts with `prefix`.
    pub fn prefixed(target: &Path, prefix: &str) -> io::Result<Self> {
        let folder = target
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        tempfile::Builder::new()
            .prefix(prefix)
            .tempfile_in(folder.unwrap_or(Path::new(".")))
            .map(Self)
    }

    /// A draft at `path`, in place of whatever is there.
    pub fn named(path: &Path, is_private: bool) -> io::Result<Self> {
        let _ = fs::remove_file(path);
        let mut options = if is_private {
            private()
        } else {
            OpenOptions::new()
        };
        let file = options.write(true).create_new(true).open(path)?;
        Ok(Self(NamedTempFile::from_parts(
            file,
            TempPath::try_from_path(path)?,
        )))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn file(&mut self) -> &mut File {
        self.0.as_file_mut()
    }

    /// Takes the owner and the mode of the file at `path`, if there is one.
    pub fn copy_access_of(&self, path: &Path) -> io::Result<()> {
        let Ok(old) = fs::metadata(path) else {
            return Ok(());
        };
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and only root needs to.
            let _ = fchown(self.0.as_file(), Some(old.uid()), Some(old.gid()));
        }
        self.0.as_file().set_permissions(old.permissions())
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.as_file().sync_all()
    }

    pub fn replace(self, target: &Path) -> io::Result<()> {
        self.0.persist(target)?;
        Ok(())
    }

    /// Leaves alone whatever is at `target`, a symlink included, and returns whether nothing was.
    pub fn place_if_absent(self, target: &Path) -> io::Result<bool> {
        match self.0.persist_noclobber(target) {
            Ok(_) => Ok(true),
            Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(failure) => Err(failure.error),
        }
    }
}
