//! Where CommonMark sees code, a quotation or a comment.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

/// The parser builds a tree of all that it is given, so a long text goes in parts of about this
/// size.
const PART_BYTES: usize = 64 * 1024;
const MAX_OPENER_BYTES: usize = 256;
/// A probe reads to the end of a line, but no further than this: one line can hold thousands of
/// blocks, after each of which it starts again.
const LOOK_AHEAD_BYTES: usize = 128;
/// HTML elements whose content is shown as code, or is a quotation.
const ELEMENTS: [(&str, &str, Span); 6] = [
    ("<!--", "-->", Span::Comment),
    ("<pre", "</pre>", Span::Code),
    ("<code", "</code>", Span::Code),
    ("<script", "</script>", Span::Code),
    ("<style", "</style>", Span::Code),
    ("<blockquote", "</blockquote>", Span::Quotation),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    Code,
    Quotation,
    Comment,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub place: Range<usize>,
    pub span: Span,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// It starts within a line that is prose.
    Inline,
    Fence,
    Block,
}

/// The outermost regions of `text[within]`, in order, but for code within one line.
pub fn regions(text: &str, within: Range<usize>) -> Vec<Region> {
    let mut finder = Finder {
        text,
        end: within.end,
        regions: Vec::new(),
        unclosed: [false; ELEMENTS.len()],
    };
    let mut start = within.start;
    // The first line of a block that is longer than a part, with which each further part opens.
    let mut opener = "";
    while start < within.end {
        let rest = &text[start..within.end];
        let head = super::head(rest, PART_BYTES);
        let part = match head.rfind('\n') {
            Some(at) if head.len() < rest.len() => &head[..=at],
            _ => head,
        };
        let last_block = finder.parse(opener, start..start + part.len());
        // Of a line that is longer than a part, only the start tells what it is.
        let line_end = memchr::memchr(b'\n', &rest.as_bytes()[part.len() - 1..]);
        let next = start + line_end.map_or(rest.len(), |at| part.len() + at);
        let regions = &mut finder.regions;
        if last_block > start && next < within.end {
            // The last block may go on in the next part, so it is read again.
            regions.truncate(regions.partition_point(|it| it.place.start < last_block));
            opener = "";
            start = last_block;
        } else {
            if opener.is_empty() {
                opener = super::head(
                    part.split('\n').next().unwrap_or_default(),
                    MAX_OPENER_BYTES,
                );
            }
            start = next;
        }
        if let Some(last) = regions.last().filter(|last| last.place.end > start) {
            opener = "";
            start = last.place.end;
        }
    }
    finder.regions
}

struct Finder<'a> {
    text: &'a str,
    end: usize,
    regions: Vec<Region>,
    /// Closing tags that the rest of the text is known to lack, which keeps the search linear.
    unclosed: [bool; ELEMENTS.len()],
}

impl Finder<'_> {
    /// Adds the regions of a part, and returns the start of the line on which its last block
    /// starts.
    fn parse(&mut self, opener: &str, part: Range<usize>) -> usize {
        let own = &self.text[part.clone()];
        let source = if opener.is_empty() {
            own
        } else {
            &format!("{opener}\n{own}")
        };
        let in_text = |offset: usize| part.start + offset.saturating_sub(source.len() - own.len());
        let mut depth = 0;
        let mut last_block = part.start;
        for (event, place) in Parser::new(source).into_offset_iter() {
            let place = in_text(place.start)..in_text(place.end);
            match event {
                Event::Start(_) if depth == 0 => {
                    last_block = place.start;
                    depth += 1;
                }
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                _ => {}
            }
            if place.is_empty()
                || self
                    .regions
                    .last()
                    .is_some_and(|last| place.start < last.place.end)
            {
                continue;
            }
            let (span, shape) = match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    (Span::Code, Shape::Fence)
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => (Span::Code, Shape::Block),
                Event::Start(Tag::BlockQuote(_)) => (Span::Quotation, Shape::Block),
                Event::Code(_) if self.text[place.clone()].contains('\n') => {
                    (Span::Code, Shape::Inline)
                }
                Event::Html(_) | Event::InlineHtml(_) => {
                    let element = self.element(place);
                    self.regions.extend(element);
                    continue;
                }
                _ => continue,
            };
            self.regions.push(Region { place, span, shape });
        }
        part.start
            + self.text[part.start..last_block]
                .rfind('\n')
                .map_or(0, |at| at + 1)
    }

    /// The comment or the element that opens within a piece of HTML.
    fn element(&mut self, piece: Range<usize>) -> Option<Region> {
        let text = self.text;
        let opening = |(kind, (open, _, span)): (usize, &(&str, &str, Span))| {
            let start = piece.start + text[piece.clone()].find(open)?;
            let is_whole_name =
                *span == Span::Comment || text[start + open.len()..].starts_with(['>', ' ', '\n']);
            is_whole_name.then_some((start, kind))
        };
        let (start, kind) = ELEMENTS.iter().enumerate().filter_map(opening).min()?;
        let (_, close, span) = ELEMENTS[kind];
        let before = text[..start].trim_end_matches(' ');
        let opens_line = before.is_empty() || before.ends_with('\n');
        let found = if self.unclosed[kind] {
            None
        } else {
            text[start..self.end].find(close)
        };
        self.unclosed[kind] = found.is_none();
        let end = match found {
            Some(at) => start + at + close.len(),
            None if opens_line => self.end,
            None => return None,
        };
        let shape = if opens_line {
            Shape::Block
        } else {
            Shape::Inline
        };
        Some(Region {
            place: start..end,
            span,
            shape,
        })
    }
}

/// Answers what stands at places of a text, from first to last. It parses no further than it must.
pub struct Probe<'a> {
    text: &'a str,
    parsed: Range<usize>,
    regions: Vec<Region>,
}

impl<'a> Probe<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            parsed: 0..0,
            regions: Vec::new(),
        }
    }

    /// Takes what follows `start` for a text of its own.
    pub fn restart(&mut self, start: usize) {
        self.parsed = start..start;
        self.regions.clear();
    }

    fn region_at(&mut self, at: usize) -> Option<&Region> {
        if at >= self.parsed.end {
            // Twice as much each time, so that all parsing together stays linear.
            let reach = super::head(self.text, at + 1 + self.parsed.len())
                .len()
                .max(at);
            let ahead = super::head(&self.text[reach..], LOOK_AHEAD_BYTES);
            self.parsed.end = reach + ahead.find('\n').map_or(ahead.len(), |end| end + 1);
            self.regions = regions(self.text, self.parsed.clone());
        }
        let after = self
            .regions
            .partition_point(|region| region.place.start <= at);
        self.regions[..after]
            .last()
            .filter(|region| region.place.contains(&at))
    }

    pub fn span_at(&mut self, at: usize) -> Option<Span> {
        Some(self.region_at(at)?.span)
    }

    pub fn is_in_fence(&mut self, at: usize) -> bool {
        self.region_at(at)
            .is_some_and(|region| region.shape == Shape::Fence)
    }
}
