//! Takes out what stands between `<private>` and `</private>`, before anything is stored.

use std::ops::Range;

const OPEN: &[u8] = b"<private>";
const CLOSE: &[u8] = b"</private>";

pub fn remove(text: &mut String) {
    let spans = spans(text.as_bytes());
    super::replace_ranges(text, &spans, "");
}

/// The tags count in any letter case, and nest. A span that is never closed runs to the end, unless
/// its tag is only named, in backticks.
fn spans(bytes: &[u8]) -> Vec<Range<usize>> {
    let is_at = |at: usize, tag: &[u8]| {
        bytes
            .get(at..at + tag.len())
            .is_some_and(|found| found.eq_ignore_ascii_case(tag))
    };
    let mut spans = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for at in memchr::memchr_iter(b'<', bytes) {
        if is_at(at, OPEN) {
            let is_named =
                bytes[..at].ends_with(b"`") && bytes[at + OPEN.len()..].starts_with(b"`");
            if is_named {
                continue;
            }
            if depth == 0 {
                start = at;
            }
            depth += 1;
        } else if depth > 0 && is_at(at, CLOSE) {
            depth -= 1;
            if depth == 0 {
                spans.push(start..at + CLOSE.len());
            }
        }
    }
    if depth > 0 {
        spans.push(start..bytes.len());
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_goes_however_it_is_written() {
        for (said, kept) in [
            (
                "a <private>b</private> c <PRIVATE>d\r\ne</Private>",
                "a  c ",
            ),
            ("a <private>b <private>c</private> d</private> e", "a  e"),
            ("a <private>never closed", "a "),
            (
                "the `<private>` tag, and </private>",
                "the `<private>` tag, and </private>",
            ),
            ("`<private>b</private>`", "``"),
        ] {
            let mut text = said.to_owned();
            remove(&mut text);
            assert_eq!(text, kept);
        }
    }
}
