//! Streams the entries of a transcript from an offset, holding one line at a time.

use std::borrow::Cow;

use super::{Body, Transcript};
use crate::error::{IoContext, Result};
use crate::host::json::{self, MAX_RECORD_BYTES, Malformed, Object};
use crate::host::{Entry, GLIMPSE_BYTES, Host, Reader, Rows};

/// A hook pays for each page of memory that it touches. A fuzzer's inputs are short, and have to
/// cross chunks too.
const CHUNK_BYTES: u64 = if cfg!(feature = "fuzzing") {
    256
} else {
    32 * 1024
};

/// Lines that could not be read. Each costs only itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Skipped {
    pub lines: u64,
    pub first_offset: u64,
    pub first_cause: Malformed,
}

pub struct Forward<'a> {
    lines: Lines<'a>,
    reader: Box<dyn Reader>,
    is_document: bool,
    /// Everything before this has been handed out.
    pub offset: u64,
    /// The size of all that it has passed. The offsets of rows do not tell that.
    pub bytes_read: u64,
    pub skipped: Option<Skipped>,
}

impl<'a> Forward<'a> {
    /// `saved` is the reader's state at `offset`.
    pub fn new(
        transcript: &'a Transcript,
        host: &dyn Host,
        offset: u64,
        saved: &str,
    ) -> Result<Self> {
        let is_document = transcript.is_document(host)?;
        let mut reader = host.reader(saved);
        reader.open(&transcript.path);
        Ok(Self {
            lines: Lines::new(transcript, offset),
            reader,
            is_document,
            offset,
            bytes_read: 0,
            skipped: None,
        })
    }

    pub fn save_reader(&self) -> String {
        self.reader.save()
    }

    /// Reads one record into `entries`, and returns false when there is none left.
    pub fn read(&mut self, entries: &mut Vec<Entry>) -> Result<bool> {
        let transcript = self.lines.transcript;
        let line = match self.is_document {
            true if self.offset == transcript.length => None,
            true => {
                let bytes = transcript.document()?.map(Cow::Owned);
                Some(Line {
                    is_too_long: bytes.is_none(),
                    bytes,
                    end: transcript.length,
                    is_complete: false,
                })
            }
            false => self
                .lines
                .next(&mut |head, tail| self.reader.skips(head, tail, entries))?,
        };
        let Some(Line {
            bytes,
            end,
            is_complete,
            is_too_long,
        }) = line
        else {
            return Ok(false);
        };
        let text = json::into_lossy(bytes.unwrap_or_default());
        let record = match Object::parse(&text) {
            _ if is_too_long => Err(Malformed::TooLong),
            _ if is_complete && text.trim_ascii().is_empty() => Ok(None),
            parsed => parsed.map(Some),
        };
        match record {
            Ok(Some(record)) => self.reader.read(&record, entries),
            Ok(None) => {}
            // A last line without its break that does not parse is still being written.
            Err(_) if !is_complete => return Ok(false),
            Err(first_cause) => {
                self.skipped
                    .get_or_insert(Skipped {
                        lines: 0,
                        first_offset: self.offset,
                        first_cause,
                    })
                    .lines += 1;
            }
        }
        self.bytes_read += match transcript.body {
            Body::File(_) => end - self.offset,
            Body::Rows(_) => text.len() as u64,
        };
        self.offset = end;
        Ok(true)
    }
}

pub struct Line<'a> {
    /// `None` for a line that was passed over.
    pub bytes: Option<Cow<'a, [u8]>>,
    /// The offset after it.
    pub end: u64,
    /// It ends in a line break.
    is_complete: bool,
    is_too_long: bool,
}

pub struct Lines<'a> {
    transcript: &'a Transcript,
    buffer: Vec<u8>,
    /// The offset of the buffer in the file, and of the next line in the buffer.
    base: u64,
    at: usize,
}

/// Is shown the two ends of a complete line, and says whether to pass it over.
type Skips<'a> = dyn FnMut(&[u8], &[u8]) -> bool + 'a;

impl<'a> Lines<'a> {
    pub fn new(transcript: &'a Transcript, offset: u64) -> Self {
        Self {
            transcript,
            buffer: Vec::new(),
            base: offset,
            at: 0,
        }
    }

    pub fn next(&mut self, skips: &mut Skips) -> Result<Option<Line<'_>>> {
        if let Body::Rows(rows) = &self.transcript.body {
            return self.row(&**rows);
        }
        let mut length = memchr::memchr(b'\n', &self.buffer[self.at..]);
        if length.is_none() {
            self.base += self.at as u64;
            self.buffer.drain(..std::mem::take(&mut self.at));
            let kept = self.buffer.len();
            self.transcript
                .read_into(self.base + kept as u64, CHUNK_BYTES, &mut self.buffer)?;
            length = memchr::memchr(b'\n', &self.buffer[kept..]).map(|found| kept + found);
        }
        let Some(length) = length else {
            return self.long_line(skips);
        };
        let line = &self.buffer[self.at..self.at + length];
        self.at += length + 1;
        let glimpse = length.min(GLIMPSE_BYTES);
        let bytes = (!skips(&line[..glimpse], &line[length - glimpse..])).then_some(line.into());
        Ok(Some(Line {
            bytes,
            end: self.base + self.at as u64,
            is_complete: true,
            is_too_long: false,
        }))
    }

    fn row(&mut self, rows: &dyn Rows) -> Result<Option<Line<'_>>> {
        let Some(row) = rows
            .first_from(self.base)
            .context("read", &self.transcript.path)?
        else {
            return Ok(None);
        };
        self.base = row.key + 1;
        let is_too_long = row.record.len() > MAX_RECORD_BYTES;
        Ok(Some(Line {
            bytes: (!is_too_long).then(|| row.record.into_bytes().into()),
            end: self.base,
            is_complete: true,
            is_too_long,
        }))
    }

    /// A line that runs past the buffer or has no break. Its end is found first, so that it is
    /// loaded only if it is wanted.
    fn long_line(&mut self, skips: &mut Skips) -> Result<Option<Line<'_>>> {
        let start = self.base;
        let mut stop = start + self.buffer.len() as u64;
        let is_complete = loop {
            self.buffer.clear();
            let read = self
                .transcript
                .read_into(stop, CHUNK_BYTES, &mut self.buffer)?;
            let found = memchr::memchr(b'\n', &self.buffer);
            stop += found.unwrap_or(read) as u64;
            if found.is_some() || read == 0 {
                break found.is_some();
            }
        };
        self.buffer.clear();
        self.base = stop + u64::from(is_complete);
        let length = stop - start;
        if length == 0 {
            return Ok(None);
        }
        let glimpse = length.min(GLIMPSE_BYTES as u64);
        let head = self.transcript.read_at(start, glimpse)?;
        let tail = self.transcript.read_at(stop - glimpse, glimpse)?;
        let is_too_long = length > MAX_RECORD_BYTES as u64;
        let is_wanted = !(is_too_long || is_complete && skips(&head, &tail));
        let bytes = is_wanted
            .then(|| self.transcript.read_at(start, length))
            .transpose()?
            .map(Cow::Owned);
        Ok(Some(Line {
            bytes,
            end: self.base,
            is_complete,
            is_too_long,
        }))
    }
}
