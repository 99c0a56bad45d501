//! Splits a message into lines and tells prose from code, quotations and fenced data.

use std::ops::Range;

use crate::card::Author;
use crate::text::markdown::{self, Region, Shape, Span};
use crate::text::tags;

/// A tab counts for this many spaces.
const TAB: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The author's own words, where markers count.
    Prose,
    Code,
    /// Or a comment.
    Quotation,
    /// Inside a tagged block that the person shows beside their words.
    Markup,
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
    /// The blocks, and the regions between them, that the reader is in or has still to come to,
    /// last first.
    blocks: Vec<(Range<usize>, Role)>,
    regions: Vec<Region>,
    /// The line is a quotation, also the part of it that follows our own text.
    is_quoted: bool,
}

pub fn of(author: Author, text: &str) -> impl Iterator<Item = Line<'_>> {
    let text = crate::text::without_bom(text);
    let mut markup = match author {
        Author::User => crate::host::own_markup(text),
        _ => Vec::new(),
    };
    markup.reverse();
    let mut at = 0;
    of_any_author(text).map(move |mut line| {
        while markup.pop_if(|block| block.end <= at).is_some() {}
        let content = at + line.raw.len() - line.raw.trim_start().len()..at + line.text.len();
        let holds = |block: &Range<usize>| block.start <= content.start && content.end <= block.end;
        if markup.last().is_some_and(holds) && !matches!(line.role, Role::Data | Role::Ours) {
            line.role = Role::Markup;
        }
        at += line.raw.len();
        line
    })
}

fn of_any_author(text: &str) -> Lines<'_> {
    let mut blocks = blocks(text);
    let mut regions = Vec::new();
    let mut from = 0;
    // A block's content is no part of the author's Markdown, and may leave a fence open.
    for (block, is_in_code) in blocks.iter().map(|block| (&block.place, block.is_in_code)) {
        if !is_in_code {
            regions.extend(markdown::regions(text, from..block.start));
            from = block.end;
        }
    }
    regions.extend(markdown::regions(text, from..text.len()));
    regions.reverse();
    blocks.reverse();
    let blocks = blocks
        .into_iter()
        .map(|block| (block.place, block.role))
        .collect();
    Lines {
        text,
        at: 0,
        blocks,
        regions,
        is_quoted: false,
    }
}

/// The blocks that hold other people's words or ours, in order. `text` has no BOM.
pub fn foreign_blocks(text: &str) -> impl Iterator<Item = Range<usize>> {
    blocks(text).into_iter().map(|block| block.place)
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        let start = self.at;
        let rest = self.text.get(start..).filter(|rest| !rest.is_empty())?;
        let inside = self
            .blocks
            .last()
            .cloned()
            .filter(|(range, _)| range.start <= start);
        // Our own text can end in mid-line, with the person's words after it.
        let limit = inside
            .as_ref()
            .filter(|(_, role)| *role == Role::Ours)
            .map_or(rest.len(), |(range, _)| range.end - start);
        let length = memchr::memchr(b'\n', &rest.as_bytes()[..limit]).map_or(limit, |end| end + 1);
        let raw = &rest[..length];
        self.at += length;
        while self
            .blocks
            .pop_if(|(range, _)| range.end <= self.at)
            .is_some()
        {}
        let text = raw.trim_end();
        let content = text.trim_start();
        let indent = text[..text.len() - content.len()]
            .chars()
            .map(|c| if c == '\t' { TAB } else { 1 })
            .sum();
        if start == 0 || self.text.as_bytes()[start - 1] == b'\n' {
            self.is_quoted = content.starts_with('>');
        }
        let first = start + text.len() - content.len();
        let role = match inside {
            Some((_, role)) => role,
            None => self.classify(first..first + content.len()),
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
    /// `content` is the place of a line without the white space around it.
    fn classify(&mut self, content: Range<usize>) -> Role {
        while self
            .regions
            .pop_if(|region| region.place.end <= content.start)
            .is_some()
        {}
        let covers = |region: &&Region| match region.shape {
            Shape::Inline => region.place.start < content.start,
            Shape::Fence | Shape::Block => region.place.start < content.end.max(content.start + 1),
        };
        let words = &self.text[content.clone()];
        match self.regions.last().filter(covers).map(|region| region.span) {
            Some(Span::Code) => Role::Code,
            _ if is_digest_line(after_bullet(words).unwrap_or(words)) => Role::Ours,
            None if !self.is_quoted => Role::Prose,
            _ => Role::Quotation,
        }
    }
}

struct Block {
    place: Range<usize>,
    role: Role,
    is_in_code: bool,
}

/// A tag in a sentence opens a block only if it is closed; at the start of a line it runs to the
/// end of the text. In code only our own text, whole, is a block.
fn blocks(text: &str) -> Vec<Block> {
    let bytes = text.as_bytes();
    let mut found: Vec<Block> = Vec::new();
    let mut probe = markdown::Probe::new(text);
    // Closing tags that the rest of the text is known to lack, which keeps the search linear.
    let mut unclosed = [false; BLOCKS.len()];
    for start in memchr::memchr3_iter(b'<', b'[', b'&', bytes) {
        let from = found.last().map_or(0, |block| block.place.end);
        let kind = BLOCKS
            .iter()
            .position(|(open, ..)| start >= from && opens(&bytes[start..], open));
        let Some(kind) = kind else {
            continue;
        };
        let (_, close, role) = BLOCKS[kind];
        let before = text[..start].trim_end_matches([' ', '\t']);
        let is_in_code = probe.is_in_fence(start);
        if before.ends_with('`')
            || role == Role::Data && (is_in_code || is_empty_element(&text[start..]))
        {
            continue;
        }
        // We write our marks in lower case, so any other spelling is part of the text between them.
        let find = if role == Role::Ours {
            find_exactly
        } else {
            find_ignoring_case
        };
        let end = if unclosed[kind] {
            None
        } else {
            find(&bytes[start + 1..], close)
        };
        unclosed[kind] = end.is_none();
        let starts_line = before.is_empty() || before.ends_with('\n');
        let first = if starts_line {
            before.len().max(from)
        } else {
            start
        };
        let end = match end {
            Some(end) => start + 1 + end + close.len(),
            None if starts_line && !is_in_code => bytes.len(),
            None => continue,
        };
        if !is_in_code {
            probe.restart(end);
        }
        found.push(Block {
            place: first..end,
            role,
            is_in_code,
        });
    }
    found
}

/// As `<data android:scheme="https" />` is.
fn is_empty_element(text: &str) -> bool {
    crate::text::head(text, 512)
        .split_once('>')
        .is_some_and(|(tag, _)| tag.ends_with('/'))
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

/// Whether a line starts as a digest's card does: `#12 user 2026-01-05`.
pub fn is_digest_line(content: &str) -> bool {
    let mut words = content.splitn(4, ' ');
    let mut next_is = |test: fn(&str) -> bool| words.next().is_some_and(test);
    content.starts_with(['#', 'g'])
        && next_is(|id| id.parse::<crate::card::CardId>().is_ok())
        && next_is(|author| author.parse::<crate::card::Author>().is_ok())
        && next_is(|date| crate::time::Time::parse(date.trim_end_matches(':')).is_some())
}
