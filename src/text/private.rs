//! Takes out what stands between `<private>` and `</private>`, before anything is stored.

use std::ops::Range;

const NAME: &[u8] = b"private";
/// Of what follows the name within a tag.
const MAX_ATTRIBUTE_BYTES: usize = 200;

pub fn remove(text: &mut String) {
    let spans = spans(text.as_bytes());
    super::replace_ranges(text, &spans, "");
}

/// What stands between the tags of each span.
pub fn contents(text: &str) -> impl Iterator<Item = &str> {
    let inside = |span: Range<usize>| {
        let inside = text[span].split_once('>').map_or("", |(_, inside)| inside);
        let is_closing = |(_, tag): &(&str, &str)| attributes(tag.as_bytes()).is_some();
        let closed = inside.rsplit_once("</").filter(is_closing);
        closed.map_or(inside, |(inside, _)| inside)
    };
    spans(text.as_bytes()).into_iter().map(inside)
}

/// What stands between the name and the `>` of a tag, if `text` starts with that name.
fn attributes(text: &[u8]) -> Option<&[u8]> {
    let (name, rest) = text.split_at_checked(NAME.len())?;
    if !name.eq_ignore_ascii_case(NAME) {
        return None;
    }
    let near = &rest[..rest.len().min(MAX_ATTRIBUTE_BYTES)];
    let inside = &rest[..memchr::memchr2(b'>', b'<', near).filter(|&end| rest[end] == b'>')?];
    let stands_apart = inside.first().is_none_or(u8::is_ascii_whitespace);
    (stands_apart && !inside.ends_with(b"/")).then_some(inside)
}

/// Whether the tag at a place is more likely something else: a type's argument, as in
/// `PKey<Private>`, a stand-in, as in `<private key>`, or the tag's name in backticks.
fn is_doubtful(bytes: &[u8], at: usize, attributes: &[u8]) -> bool {
    let before = &bytes[..at];
    let follows_name =
        before.last().is_some_and(u8::is_ascii_alphanumeric) || before.ends_with(b"::");
    follows_name && bytes[at + 1..].starts_with(b"Private")
        || before.ends_with(b"`")
        || !attributes.trim_ascii().is_empty() && !attributes.contains(&b'=')
}

/// The tags count in any letter case, and nest. A span that is never closed runs to the end. A
/// doubtful tag opens one only if a closing tag has no other.
fn spans(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let mut doubtful = None;
    for at in memchr::memchr_iter(b'<', bytes) {
        let rest = &bytes[at + 1..];
        if let Some(attributes) = attributes(rest) {
            if is_doubtful(bytes, at, attributes) {
                let is_named = bytes[..at].ends_with(b"`") && rest[NAME.len()..].starts_with(b">`");
                doubtful = Some(at).filter(|_| depth == 0 && !is_named).or(doubtful);
                continue;
            }
            if depth == 0 {
                start = at;
            }
            depth += 1;
        } else if let Some(inside) = rest.strip_prefix(b"/").and_then(attributes) {
            let end = at + "</>".len() + NAME.len() + inside.len();
            match depth {
                0 => spans.extend(doubtful.take().map(|start| start..end)),
                1 => spans.push(start..end),
                _ => {}
            }
            depth = usize::saturating_sub(depth, 1);
        }
    }
    if depth > 0 {
        spans.push(start..bytes.len());
    }
    super::joined(spans)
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
            ("a <private >b</private > c", "a  c"),
            ("a <private reason=\"x\">b</private> c", "a  c"),
            ("a <private\n>b</private\n> c", "a  c"),
            ("a <private note>b</private> c", "a  c"),
            ("pin<private>1234", "pin"),
            ("pin<Private>1234</Private> c", "pin c"),
            ("PKey<Private> <private>b</private> c", "PKey<Private>  c"),
            ("<private>PKey<Private> b</private> c", " c"),
        ] {
            let mut text = said.to_owned();
            remove(&mut text);
            assert_eq!(text, kept);
        }
    }

    #[test]
    fn a_type_or_a_stand_in_opens_no_span() {
        for said in [
            "It takes a PKey<Private>.\nDECISION: keep it",
            "`Vec<Rsa<Private>>` or EcKey::<Private>::generate()",
            "ssh -i <private key> host",
            "Write `<private> text` to hide it",
            "<private/> and <privateKey> and <private-ip>",
        ] {
            let mut text = said.to_owned();
            remove(&mut text);
            assert_eq!(text, said);
        }
    }
}
