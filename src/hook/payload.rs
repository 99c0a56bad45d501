//! Reads what the host writes to a hook's standard input.

use std::io::{self, Read, Seek, Write};

use crate::error::{Error, Result};
use crate::host::json::{MAX_RECORD_BYTES, Malformed};

const LIMIT: u64 = MAX_RECORD_BYTES as u64;
/// A longer payload waits in a nameless file until it is known to be within the limit.
const HELD_BYTES: u64 = 6 << 20;

/// Reads a payload. One past the limit is refused without being held in memory.
pub fn read_payload() -> Result<Vec<u8>> {
    let mut stdin = io::stdin().lock();
    let payload = read_within_limit(&mut stdin);
    if !matches!(payload, Ok(Some(_))) {
        // The host is still writing, and must not meet a closed pipe.
        let _ = io::copy(&mut stdin.take(16 * LIMIT), &mut io::sink());
    }
    let unreadable = |error| Error::invalid(format!("cannot read the payload: {error}"), "");
    payload
        .map_err(unreadable)?
        .ok_or_else(|| refused(Malformed::TooLong))
}

fn read_within_limit(source: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    if (source.take(HELD_BYTES).read_to_end(&mut bytes)? as u64) < HELD_BYTES {
        return Ok(Some(bytes));
    }
    let mut spool = tempfile::tempfile()?;
    spool.write_all(&std::mem::take(&mut bytes))?;
    if HELD_BYTES + io::copy(&mut source.take(LIMIT + 1 - HELD_BYTES), &mut spool)? > LIMIT {
        return Ok(None);
    }
    spool.rewind()?;
    spool.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

pub fn refused(cause: Malformed) -> Error {
    Error::invalid(format!("the payload was refused: {cause}"), "")
}
