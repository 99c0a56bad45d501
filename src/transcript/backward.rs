//! Finds the newest usage by reading back from the end, so that its cost does not grow with the
//! file.

use std::ops::Range;

use memchr::memmem;

use super::{Body, Transcript};
use crate::error::Result;
use crate::host::json::{self, MAX_RECORD_BYTES, Object};
use crate::host::{Compaction, Entry, GLIMPSE_BYTES, Gauge, Host};

const CHUNK_BYTES: u64 = if cfg!(feature = "fuzzing") {
    256
} else {
    32 * 1024
};
/// The scan gives up this far from the end. That leaves room for one line of the greatest length.
const REACH_BYTES: u64 = MAX_RECORD_BYTES as u64 + (16 << 20);
/// How far before the newest usage a past compaction is looked for.
const COMPACTION_REACH_BYTES: u64 = 128 * 1024;

/// The newest record that says anything about the window, and its offset.
pub struct Scan {
    pub gauge: Gauge,
    pub offset: u64,
    /// A newer response states no usage.
    pub is_outrun: bool,
}

impl Transcript {
    /// Reads back from the offset `from`.
    pub fn scan_back(&self, host: &dyn Host, subagent: bool, from: u64) -> Result<Option<Scan>> {
        if let Body::Rows(rows) = &self.body {
            return self.scan_rows_back(&**rows, host, from);
        }
        let gauge = |bytes: &[u8]| host.gauge(&Object::parse(&json::lossy(bytes)).ok()?, subagent);
        if self.is_document(host)? {
            return Ok(self
                .document()?
                .and_then(|bytes| gauge(&bytes))
                .map(|gauge| Scan {
                    gauge,
                    offset: self.length,
                    is_outrun: false,
                }));
        }
        // The chunk starts at `base`, and the line in hand ends at `end`.
        let mut chunk = Vec::new();
        let mut base = from;
        let mut end = from;
        let mut is_outrun = false;
        loop {
            let unread = chunk.len().min((end - base) as usize);
            let start = match memchr::memrchr(b'\n', &chunk[..unread]) {
                Some(found) => base + found as u64 + 1,
                None if base == 0 => 0,
                None if from - base > REACH_BYTES => return Ok(None),
                None => {
                    let length = base.min(CHUNK_BYTES);
                    base -= length;
                    chunk.clear();
                    self.read_into(base, length, &mut chunk)?;
                    continue;
                }
            };
            let found = match chunk.get((start - base) as usize..(end - base) as usize) {
                Some(line) => gauge(line),
                None => self.gauge_long_line(host, start..end, gauge)?,
            };
            match found {
                Some(Gauge::Unmetered) => is_outrun = true,
                Some(gauge) => {
                    return Ok(Some(Scan {
                        gauge,
                        offset: start,
                        is_outrun,
                    }));
                }
                None => {}
            }
            if start == 0 {
                return Ok(None);
            }
            end = start - 1;
        }
    }

    /// A line that crosses chunks is loaded only if its two ends do not tell enough.
    fn gauge_long_line(
        &self,
        host: &dyn Host,
        Range { start, end }: Range<u64>,
        gauge: impl Fn(&[u8]) -> Option<Gauge>,
    ) -> Result<Option<Gauge>> {
        let glimpse = (end - start).min(GLIMPSE_BYTES as u64);
        let mut glimpsed = Vec::new();
        let head = self.read_at(start, glimpse)?;
        let tail = self.read_at(end - glimpse, glimpse)?;
        if host.reader("").skips(&head, &tail, &mut glimpsed)
            || end - start > MAX_RECORD_BYTES as u64
        {
            return Ok(glimpsed.into_iter().find_map(|entry| match entry {
                Entry::Compaction(compaction) => Some(Gauge::Compaction(compaction)),
                _ => None,
            }));
        }
        Ok(gauge(&self.read_at(start, end - start)?))
    }

    /// An automatic compaction shortly before `offset`, for a conversation that was never
    /// harvested.
    pub fn compaction_before(&self, host: &dyn Host, offset: u64) -> Result<Option<Compaction>> {
        let start = offset.saturating_sub(COMPACTION_REACH_BYTES);
        let bytes = self.read_at(start, offset - start)?;
        let compaction_at = |hit: usize| {
            let start = memchr::memrchr(b'\n', &bytes[..hit]).map_or(0, |found| found + 1);
            let line = json::lossy(&bytes[start..hit + memchr::memchr(b'\n', &bytes[hit..])?]);
            match host.gauge(&Object::parse(&line).ok()?, false)? {
                Gauge::Compaction(compaction) => {
                    compaction.automatic_at.is_some().then_some(compaction)
                }
                Gauge::Usage(_) | Gauge::Unmetered => None,
            }
        };
        Ok(memmem::find_iter(&bytes, host.profile().compaction_hint)
            .filter_map(compaction_at)
            .last())
    }
}
