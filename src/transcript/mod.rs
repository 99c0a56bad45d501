//! Reads transcripts: forwards from a cursor to harvest, and backwards from the end to measure.

mod backward;
mod branches;
mod compressed;
mod forward;
mod rows;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

pub use compressed::is_compressed;
pub use forward::{Forward, Skipped};

use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::host::json::{self, Object};
use crate::host::{self, Entry, Host, Origin, Rows};
use crate::text;
use crate::time::Time;

/// A cursor holds the hash of this many bytes before it.
const CURSOR_BYTES: u64 = 4096;
/// A host is told from this many records at the start of a file.
const RECOGNISED_WITHIN: usize = 200;
/// Of a compressed file, this much is unpacked to tell whose it is.
const START_BYTES: u64 = 1 << 20;
/// From this much on, a second thread and a larger cache save more than they cost.
const LONG_BYTES: u64 = 4 << 20;
const LONG_ROWS: u64 = 1000;

/// How far a transcript has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub offset: u64,
    pub hash: i64,
}

enum Body {
    File(File),
    /// They have no bytes. Offsets and the length are keys.
    Rows(Box<dyn Rows>),
}

/// The length of the transcript at `path`, if it is there. A file is not opened for it.
pub fn length_of(path: &Path) -> Option<u64> {
    match rows_at(path) {
        Some(rows) => Some(rows.ok()?.end()),
        None => Some(path.metadata().ok()?.len()),
    }
}

fn rows_at(path: &Path) -> Option<io::Result<Box<dyn Rows>>> {
    host::ALL.iter().find_map(|host| host.rows(path))
}

pub struct Transcript {
    body: Body,
    path: PathBuf,
    /// Its length when it was opened. Later bytes wait for the next run.
    pub length: u64,
    pub modified: Time,
}

impl Transcript {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_within(path, compressed::MAX_BYTES)
    }

    /// Enough of it for [`Self::recognise`].
    pub fn open_start(path: &Path) -> Result<Self> {
        Self::open_within(path, START_BYTES)
    }

    fn open_within(path: &Path, unpacked_bytes: u64) -> Result<Self> {
        if let Some(rows) = rows_at(path) {
            let rows = rows.context("read", path)?;
            return Ok(Self {
                length: rows.end(),
                modified: rows.modified(),
                body: Body::Rows(rows),
                path: path.to_owned(),
            });
        }
        let mut file = files::open_regular(path).context("read", path)?;
        let mut metadata = file.metadata().context("read", path)?;
        let modified = Time::of(metadata.modified().context("read", path)?);
        if is_compressed(path) {
            file = compressed::unpack(file, unpacked_bytes).context("unpack", path)?;
            metadata = file.metadata().context("unpack", path)?;
        }
        Ok(Self {
            length: metadata.len(),
            modified,
            body: Body::File(file),
            path: path.to_owned(),
        })
    }

    /// Like [`Self::open`], but a file that is not there yet is no error.
    pub fn open_if_present(path: &Path) -> Result<Option<Self>> {
        match Self::open(path) {
            Err(Error::Io { source, .. }) if source.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// The size of what follows `offset`, from which tokens can be estimated. Rows tell none.
    pub fn bytes_from(&self, offset: u64) -> u64 {
        match self.body {
            Body::File(_) => self.length - offset,
            Body::Rows(_) => 0,
        }
    }

    /// Whether much more than one turn follows `offset`.
    pub fn is_long_from(&self, offset: u64) -> bool {
        let long = match self.body {
            Body::File(_) => LONG_BYTES,
            Body::Rows(_) => LONG_ROWS,
        };
        self.length.saturating_sub(offset) >= long
    }

    /// Appends up to `length` bytes from `offset` to `buffer`, and returns how many there were.
    fn read_into(&self, offset: u64, length: u64, buffer: &mut Vec<u8>) -> Result<usize> {
        let Body::File(file) = &self.body else {
            return Ok(0);
        };
        let length = length.min(self.length.saturating_sub(offset));
        buffer.reserve_exact(length as usize);
        let mut file = file;
        let read = file
            .seek(SeekFrom::Start(offset))
            .and_then(|_| file.take(length).read_to_end(buffer));
        read.context("read", &self.path)
    }

    fn read_at(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_into(offset, length, &mut bytes)?;
        Ok(bytes)
    }

    pub fn cursor_at(&self, offset: u64) -> Result<Cursor> {
        if offset == 0 {
            return Ok(Cursor::default());
        }
        let start = offset.saturating_sub(CURSOR_BYTES);
        let before = match &self.body {
            Body::File(_) => self.read_at(start, offset - start)?,
            Body::Rows(rows) => rows
                .id_before(offset)
                .context("read", &self.path)?
                .into_bytes(),
        };
        Ok(Cursor {
            offset,
            hash: text::fingerprint(&[&before]),
        })
    }

    /// Whether the file still holds what it held when `cursor` was taken.
    pub fn continues(&self, cursor: Cursor) -> Result<bool> {
        Ok(cursor.offset <= self.length && self.cursor_at(cursor.offset)? == cursor)
    }

    /// False only if the bytes after `cursor` surely lack `hint`. Many bytes are not searched, but
    /// should be harvested.
    pub fn may_hold_after(&self, cursor: Cursor, hint: &str) -> Result<bool> {
        const SEARCHED_BYTES: u64 = 512 << 10;
        if !self.continues(cursor)? || self.length - cursor.offset > SEARCHED_BYTES {
            return Ok(true);
        }
        Ok(memchr::memmem::find(
            &self.read_at(cursor.offset, SEARCHED_BYTES)?,
            hint.as_bytes(),
        )
        .is_some())
    }

    fn is_document(&self, host: &dyn Host) -> Result<bool> {
        Ok(host.is_document(&self.read_at(0, CURSOR_BYTES)?))
    }

    /// The whole file, for a host that writes one JSON document.
    fn document(&self) -> Result<Option<Vec<u8>>> {
        (self.length <= json::MAX_RECORD_BYTES as u64)
            .then(|| self.read_at(0, self.length))
            .transpose()
    }

    /// Tells the host from the content.
    pub fn recognise(&self) -> Result<Option<(&'static dyn Host, Origin)>> {
        let mut found: Option<(&'static dyn Host, Origin)> = None;
        let mut consider = |bytes: &[u8]| {
            let text = json::lossy(bytes);
            let record = Object::parse(&text).unwrap_or_default();
            let candidates = found
                .as_ref()
                .map_or(host::ALL, |(host, _)| std::slice::from_ref(host));
            if let Some((host, new)) = candidates
                .iter()
                .find_map(|&host| Some((host, host.recognise(&record, &self.path)?)))
            {
                let old = found.take().map(|(_, origin)| origin).unwrap_or_default();
                found = Some((
                    host,
                    Origin {
                        session: old.session.or(new.session),
                        folder: old.folder.or(new.folder),
                        branch: old.branch.or(new.branch),
                    },
                ));
            }
            found
                .as_ref()
                .is_some_and(|(_, origin)| origin.session.is_some() && origin.folder.is_some())
        };
        let head = self.read_at(0, CURSOR_BYTES)?;
        if host::ALL.iter().any(|host| host.is_document(&head)) {
            consider(&self.document()?.unwrap_or_default());
        } else {
            let mut records = 0;
            self.each_line(|line| {
                records += 1;
                !consider(line) && records < RECOGNISED_WITHIN
            })?;
        }
        Ok(found)
    }

    /// Reads it from its start, for as long as `visit` returns true.
    pub fn each_entry(&self, host: &dyn Host, mut visit: impl FnMut(Entry) -> bool) -> Result<()> {
        let mut forward = Forward::new(self, host, 0, "")?;
        let mut entries = Vec::new();
        while forward.read(&mut entries)? && entries.drain(..).all(&mut visit) {}
        Ok(())
    }

    /// The time of the last message that has one. It reads the whole file.
    pub fn last_time(&self, host: &dyn Host) -> Result<Option<Time>> {
        let mut last = None;
        self.each_entry(host, |entry| {
            if let Entry::Message(message) = entry {
                last = message.time.or(last);
            }
            true
        })?;
        Ok(last)
    }

    /// The folders to which its conversation has moved. It reads the whole file.
    pub fn moves(&self, host: &dyn Host) -> Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        self.each_entry(host, |entry| {
            if let Entry::Moved { folder } = entry {
                folders.push(folder);
            }
            true
        })?;
        folders.dedup();
        Ok(folders)
    }

    /// A quick look at whether its conversation may have moved into one of these folders.
    pub fn may_have_moved_to(&self, folders: &[PathBuf]) -> Result<bool> {
        if let Body::Rows(rows) = &self.body {
            return rows.has_moved().context("read", &self.path);
        }
        let end = self.read_at(self.length.saturating_sub(START_BYTES), START_BYTES)?;
        Ok(folders.iter().any(|folder| {
            let quoted = serde_json::json!(folder.to_string_lossy()).to_string();
            let start = quoted.trim_end_matches('"');
            let mut places = memchr::memmem::find_iter(&end, start);
            places.any(|at| matches!(end.get(at + start.len()), Some(b'"' | b'/' | b'\\')))
        }))
    }

    /// The types of its last records that hold words, and that the host's reader does not know.
    pub fn unknown_types(&self, host: &dyn Host) -> Result<Vec<String>> {
        let reach = match self.body {
            Body::File(_) => LONG_BYTES,
            Body::Rows(_) => LONG_ROWS,
        };
        let mut lines = forward::Lines::new(self, self.length.saturating_sub(reach));
        let mut names = Vec::new();
        while let Some(line) = lines.next(&mut |_, _| false)? {
            let text = json::into_lossy(line.bytes.unwrap_or_default());
            if let Ok(record) = Object::parse(&text) {
                names.extend(host.unknown_type(&record).filter(|_| record.holds_words()));
            }
        }
        Ok(names)
    }

    /// Calls `visit` with each line, for as long as it returns true.
    pub fn each_line(&self, mut visit: impl FnMut(&[u8]) -> bool) -> Result<()> {
        let mut lines = forward::Lines::new(self, 0);
        while let Some(line) = lines.next(&mut |_, _| false)? {
            if line.bytes.is_some_and(|bytes| !visit(&bytes)) {
                break;
            }
        }
        Ok(())
    }
}
