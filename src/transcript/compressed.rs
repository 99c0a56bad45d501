//! Transcripts that their host has compressed with Zstandard.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use ruzstd::decoding::StreamingDecoder;

pub const EXTENSION: &str = "zst";
/// A small file can unpack to any size.
pub const MAX_BYTES: u64 = 4 << 30;

pub fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|own| own == EXTENSION)
}

/// Up to `limit` bytes of the content, in a file without a name.
pub fn unpack(packed: File, limit: u64) -> io::Result<File> {
    let mut packed = BufReader::new(packed);
    let mut plain = tempfile::tempfile()?;
    let mut left = limit;
    while left > 0 && !packed.fill_buf()?.is_empty() {
        let frame = StreamingDecoder::new(&mut packed)
            .map_err(|_| io::Error::other("it is not valid Zstandard data"))?;
        left -= io::copy(&mut frame.take(left), &mut plain)?;
    }
    if left == 0 && limit == MAX_BYTES {
        return Err(io::Error::other("it unpacks to 4 GiB or more"));
    }
    Ok(plain)
}
