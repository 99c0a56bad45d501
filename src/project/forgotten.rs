//! `forgotten.jsonl`, the record of what the person has had forgotten.
//!
//! It lies beside the database and not in it, because it has to outlive any damage: transcripts are
//! read again after that. A table in the database is its index.

use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};
use crate::files;
use crate::tombstone::Tombstone;

pub fn path(state_dir: &Path) -> PathBuf {
    state_dir.join("forgotten.jsonl")
}

/// The folder of the list with the conversations of ledgers that were erased whole.
pub fn of_erased_ledgers(env: &crate::environment::Environment) -> Option<PathBuf> {
    Some(env.data_dir.as_ref()?.join("erased"))
}

/// Its length in bytes. A list that is there and cannot be read is an error, since going on would
/// bring things back.
pub fn length(state_dir: &Path) -> Result<u64> {
    let path = path(state_dir);
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
        found => Ok(found.context("read", &path)?.len()),
    }
}

/// The tombstones after the first `offset` bytes.
pub fn read(state_dir: &Path, offset: u64) -> Result<Vec<Tombstone>> {
    let path = path(state_dir);
    let read = || {
        let mut file = files::open_regular(&path)?;
        file.seek(SeekFrom::Start(offset))?;
        let mut found = Vec::new();
        for line in BufReader::new(file).split(b'\n') {
            let line = line?;
            let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            found.extend(serde_json::from_slice::<Tombstone>(json));
        }
        io::Result::Ok(found)
    };
    match read() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        found => found.context("read", &path),
    }
}

/// Adds to the list, and returns once that is on disk.
pub fn append(state_dir: &Path, tombstones: &[Tombstone]) -> Result<()> {
    if tombstones.is_empty() {
        return Ok(());
    }
    // The break comes first, so that a line cut short by a full disk spoils no other.
    let line = |tombstone| format!("\n{}", serde_json::json!(tombstone));
    let lines: String = tombstones.iter().map(line).collect();
    let path = path(state_dir);
    let append = || {
        let mut file = files::private().append(true).open(&path)?;
        file.write_all(lines.as_bytes())?;
        file.sync_all()
    };
    append().context("write", &path)
}
