//! A message as the archive takes it: whole, but without other people's words and ours.

use super::lines;
use crate::host::TrustedText;
use crate::text;

/// The most text that the archive stores of one message, in bytes. Of more it keeps both ends.
pub const MAX_MESSAGE_BYTES: usize = 64 * 1024;

pub fn own_words(message: &TrustedText) -> String {
    let whole = text::without_bom(message.as_str());
    let mut kept = text::Ends::within(MAX_MESSAGE_BYTES);
    let mut from = 0;
    for block in lines::foreign_blocks(whole).chain(std::iter::once(whole.len()..whole.len())) {
        for line in whole[from..block.start.max(from)].split_inclusive('\n') {
            if !lines::is_digest_line(line.trim()) {
                kept.push(line);
            }
        }
        from = block.end;
    }
    kept.finish()
}
