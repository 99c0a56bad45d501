//! Splits a message into lines and tells prose from code, quotations and fenced data.

use std::ops::Range;

use crate::text::tags;

/// Markdown takes a line that is indented this far for code.
const CODE_INDENT: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The author's own words, where markers count.
    Prose,
    /// Indented as code, unless it continues a marker.
    Indented,
    Code,
    Quotation,
    /// Inside `<data>` or a pasted block.
    Data,
    /// Text that we injected, come back in a paste or an echo.
    Ours,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// With its line break.
    pub raw: &'a str,
    /// Without trailing white space.
    pub text: &'a str,
    pub indent: usize,
    pub role: Role,
}

/// Blocks that hold other people's words, or ours: how each opens and closes, and its role.
const BLOCKS: [(&str, &str, Role); 6] = [
    (tags::OPEN, tags::CLOSE, Role::Ours),
    (tags::PROMPT_OPEN, tags::PROMPT_CLOSE, Role::Ours),
    (
        "&lt;context-ledger&gt;",
        "&lt;/context-ledger&gt;",
        Role::Ours,
    ),
    ("<data", "</data>", Role::Data),
    ("&lt;data&gt;", "&lt;/data&gt;", Role::Data),
    ("<pasted_content", "</pasted_content", Role::Data),
];

struct Lines<'a> {
    text: &'a str,
    at: usize,
    /// The character and the length of the open code fence.
    fence: Option<(char, usize)>,
    in_list: bool,
    /// The line is a quotation, also the part of it that follows our own text.
    is_quoted: bool,
    /// The block that the reader is in or comes to next.
    block: Option<(Range<usize>, Role)>,
    /// Closing tags that the rest of the text is known to lack, which keeps the search linear.
    unclosed: [bool; BLOCKS.len()],
}

pub fn of(text: &str) -> impl Iterator<Item = Line<'_>> {
    start(text)
}

/// The blocks that hold other people's words or ours, in order. `text` has no BOM.
pub fn foreign_blocks(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut lines = start(text);
    std::iter::from_fn(move || {
        let (block, _) = lines.block.clone()?;
        lines.block = lines.find_block();
        Some(block)
    })
}

fn start(text: &str) -> Lines<'_> {
    let text = crate::text::without_bom(text);
    let mut lines = Lines {
        text,
        at: 0,
        fence: None,
        in_list: false,
        is_quoted: false,
        block: None,
        unclosed: [false; BLOCKS.len()],
    };
    lines.block = lines.find_block();
    lines
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        let start = self.at;
        let rest = self.text.get(start..).filter(|rest| !rest.is_empty())?;
        let inside = self.block.clone().filter(|(range, _)| range.start <= start);
        // Our own text can end in mid-line, with the person's words after it.
        let limit = inside
            .as_ref()
            .filter(|(_, role)| *role == Role::Ours)
            .map_or(rest.len(), |(range, _)| range.end - start);
        let length = memchr::memchr(b'\n', &rest.as_bytes()[..limit]).map_or(limit, |end| end + 1);
        let raw = &rest[..length];
        self.at += length;
        while self
            .block
            .as_ref()
            .is_some_and(|(range, _)| range.end <= self.at)
        {
            self.block = self.find_block();
        }
        let text = raw.trim_end();
        let content = text.trim_start();
        let indent = text[..text.len() - content.len()]
            .chars()
            .map(|c| if c == '\t' { CODE_INDENT } else { 1 })
            .sum();
        if start == 0 || self.text.as_bytes()[start - 1] == b'\n' {
            self.is_quoted = content.starts_with('>');
        }
        let role = match inside.map_or_else(|| self.classify(content, indent), |(_, role)| role) {
            Role::Prose | Role::Indented if self.is_quoted => Role::Quotation,
            role => role,
        };
        Some(Line {
            raw,
            text,
            indent,
            role,
        })
    }
}

impl Lines<'_> {
    fn classify(&mut self, content: &str, indent: usize) -> Role {
        if let Some((mark, length)) = self.fence {
            if content.len() >= length && content.chars().all(|c| c == mark) {
                self.fence = None;
            }
            return Role::Code;
        }
        let item = after_bullet(content);
        let is_code = indent >= CODE_INDENT && !(self.in_list && item.is_some());
        if !is_code && !content.is_empty() {
            self.in_list = item.is_some() || (self.in_list && indent > 0);
        }
        let content = item.unwrap_or(content);
        self.fence = if is_code && !self.in_list {
            None
        } else {
            opening_fence(content)
        };
        match () {
            _ if self.fence.is_some() => Role::Code,
            _ if is_digest_line(content) => Role::Ours,
            _ if content.starts_with('>') => Role::Quotation,
            _ if is_code => Role::Indented,
            _ => Role::Prose,
        }
    }

    /// The first block after the current one. A tag in a sentence opens one only if it is closed;
    /// at the start of a line it runs to the end of the text.
    fn find_block(&mut self) -> Option<(Range<usize>, Role)> {
        let from = self.block.as_ref().map_or(0, |(range, _)| range.end);
        let bytes = self.text.as_bytes();
        for start in memchr::memchr3_iter(b'<', b'[', b'&', &bytes[from..]).map(|at| from + at) {
            let Some(kind) = BLOCKS
                .iter()
                .position(|(open, ..)| opens(&bytes[start..], open))
            else {
                continue;
            };
            let (_, close, role) = BLOCKS[kind];
            let before = self.text[..start].trim_end_matches([' ', '\t']);
            if before.ends_with('`') {
                continue;
            }
            let starts_line = before.is_empty() || before.ends_with('\n');
            // We write our marks in lower case, so any other spelling is part of the text between
            // them.
            let find = if role == Role::Ours {
                find_exactly
            } else {
                find_ignoring_case
            };
            let end = if self.unclosed[kind] {
                None
            } else {
                find(&bytes[start + 1..], close)
            };
            self.unclosed[kind] = end.is_none();
            let first = if starts_line {
                before.len().max(from)
            } else {
                start
            };
            match end {
                Some(end) => return Some((first..start + 1 + end + close.len(), role)),
                None if starts_line => return Some((first..bytes.len(), role)),
                None => {}
            }
        }
        None
    }
}

fn starts_ignoring_case(bytes: &[u8], start: &str) -> bool {
    bytes
        .get(..start.len())
        .is_some_and(|head| head.eq_ignore_ascii_case(start.as_bytes()))
}

/// An opening that ends in a letter is a tag's name, which attributes may follow.
fn opens(bytes: &[u8], open: &str) -> bool {
    let is_name = open.ends_with(|c: char| c.is_ascii_alphabetic());
    starts_ignoring_case(bytes, open)
        && (!is_name || matches!(bytes.get(open.len()), Some(b'>' | b' ')))
}

fn find_exactly(bytes: &[u8], needle: &str) -> Option<usize> {
    memchr::memmem::find(bytes, needle.as_bytes())
}

fn find_ignoring_case(bytes: &[u8], needle: &str) -> Option<usize> {
    memchr::memchr_iter(needle.as_bytes()[0], bytes)
        .find(|&at| starts_ignoring_case(&bytes[at..], needle))
}

/// What follows a list item's bullet or number.
pub fn after_bullet(content: &str) -> Option<&str> {
    let after_digits = content.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] = if after_digits.len() < content.len() {
        &['.', ')']
    } else {
        &['-', '*', '+', '•']
    };
    Some(
        after_digits
            .strip_prefix(marks)?
            .strip_prefix([' ', '\t'])?
            .trim_start(),
    )
}

fn opening_fence(content: &str) -> Option<(char, usize)> {
    let mark = content
        .chars()
        .next()
        .filter(|mark| matches!(mark, '`' | '~'))?;
    let rest = content.trim_start_matches(mark);
    let length = content.len() - rest.len();
    (length >= 3 && !rest.contains('`')).then_some((mark, length))
}

/// Whether a line starts as a digest's card does: `#12 user 2026-01-05`.
pub fn is_digest_line(content: &str) -> bool {
    let mut words = content.splitn(4, ' ');
    let mut next_is = |test: fn(&str) -> bool| words.next().is_some_and(test);
    content.starts_with('#')
        && next_is(|id| id.parse::<crate::card::CardId>().is_ok())
        && next_is(|author| author.parse::<crate::card::Author>().is_ok())
        && next_is(|date| crate::time::Time::parse(date.trim_end_matches(':')).is_some())
}
