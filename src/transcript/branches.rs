//! Tells which branch of a conversation a record belongs to, by where its id stands in the file.

use std::ops::Range;

use memchr::memmem;

use super::Transcript;
use super::forward::Lines;
use crate::error::Result;

/// A branch goes on from its last records, so only its end is looked at.
const TIP_BYTES: u64 = 128 * 1024;

fn quoted(id: &str) -> String {
    format!("\"{id}\"")
}

impl Transcript {
    /// The end of the branch that was left when the record `id`, which lies after the offset
    /// `from`, followed `parent` a second time.
    pub fn branch_left_by(&self, id: &str, parent: &str, from: u64) -> Result<Option<Range<u64>>> {
        let id = quoted(id);
        let mut lines = Lines::new(self, from);
        let mut end = from;
        while let Some(line) = lines.next(&mut |_, _| false)? {
            let bytes = line.bytes.unwrap_or_default();
            if memmem::find(&bytes, id.as_bytes()).is_some() {
                let start = end.saturating_sub(TIP_BYTES);
                let tip = self.read_at(start, end - start)?;
                let fork = memmem::rfind(&tip, quoted(parent).as_bytes())
                    .and_then(|at| memchr::memrchr(b'\n', &tip[..at]));
                return Ok(Some(start + fork.unwrap_or(0) as u64..end));
            }
            end = line.end;
        }
        Ok(None)
    }

    pub fn mentions(&self, id: &str, bytes: &Range<u64>) -> Result<bool> {
        let tip = self.read_at(bytes.start, bytes.end.saturating_sub(bytes.start))?;
        Ok(memmem::find(&tip, quoted(id).as_bytes()).is_some())
    }
}
