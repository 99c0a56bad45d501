//! A message as the archive takes it: whole, but without other people's words and ours.

use super::lines;
use crate::host::TrustedText;
use crate::text;

/// The most text that the archive stores of one message, in bytes. More is cut and marked.
pub const MAX_MESSAGE_BYTES: usize = 64 * 1024;

pub fn own_words(message: &TrustedText) -> String {
    let whole = text::without_bom(message.as_str());
    let mut kept = String::new();
    let mut from = 0;
    for block in lines::foreign_blocks(whole).chain(std::iter::once(whole.len()..whole.len())) {
        for line in whole[from..block.start.max(from)].split_inclusive('\n') {
            if kept.len() > MAX_MESSAGE_BYTES {
                break;
            }
            if !lines::is_digest_line(line.trim()) {
                let line = if kept.is_empty() {
                    line.trim_start()
                } else {
                    line
                };
                // A character past the limit is kept, so that the cut is made and marked.
                kept.push_str(text::head(line, MAX_MESSAGE_BYTES + 8));
            }
        }
        from = block.end;
    }
    text::cut_bytes(kept.trim_end(), MAX_MESSAGE_BYTES).into_owned()
}
