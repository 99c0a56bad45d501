//! Separates a person's words from the blocks that a program has put around them, for every host.

use std::collections::HashSet;
use std::ops::Range;

use crate::text::markdown::{self, Span};
use crate::text::{self, secrets, tags};

const MAX_PATH_BYTES: usize = 1024;
const MAX_TAG_BYTES: usize = 1024;
/// A text with more blocks than this is searched no further, which keeps the time linear.
const MAX_SEARCHES: usize = 64;
/// Blocks that clients also put inside a sentence.
const INSERTED: [&str; 10] = [
    "pasted_content",
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "user-prompt-submit-hook",
    "local-command-stdout",
    "local-command-stderr",
    "bash-stdout",
    "bash-stderr",
];
/// A block whose tag ends so was sent by a machine, and the words around it are the machine's too.
const DELIVERIES: [&str; 5] = ["message", "notification", "event", "channel", "aborted"];
/// The tags of clients that have neither a hyphen nor an underscore.
const PLAIN: [&str; 9] = [
    "INSTRUCTIONS",
    "automation",
    "channel",
    "env",
    "heartbeat",
    "reminder",
    "skill",
    "stdin",
    "system",
];
/// What a client puts in the place of an attachment, before its number.
const STAND_INS: [&str; 5] = [
    "[Image",
    "[Pasted text #",
    "[Pasted Content ",
    "[Pasted ~",
    "[Paste #",
];
/// The tags in which some models write their reasoning into a reply.
const THINKING: [&str; 4] = ["think", "thinking", "thought", "reasoning"];

/// What a record's own fields say about its author.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance {
    Person,
    /// It has no such fields, so only its text can tell.
    Unstated,
    Machine,
}

/// An opening tag.
struct Tag<'a> {
    name: &'a str,
    attributes: &'a str,
    place: Range<usize>,
}

impl<'a> Tag<'a> {
    fn at(text: &'a str, start: usize) -> Option<Self> {
        let inside = text::head(&text[start + 1..], MAX_TAG_BYTES);
        let inside = &inside[..inside
            .find(['<', '>'])
            .filter(|&end| inside[end..].starts_with('>'))?];
        let (name, attributes) = inside.split_at(
            inside
                .find(|c: char| c.is_whitespace() || c == '/')
                .unwrap_or(inside.len()),
        );
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | ':'));
        is_name.then(|| Self {
            name,
            attributes,
            place: start..start + inside.len() + 2,
        })
    }

    /// Nearly all clients' tags have a hyphen or an underscore, which plain HTML has not.
    fn is_a_clients(&self) -> bool {
        self.name.contains(['-', '_']) || PLAIN.contains(&self.name)
    }

    fn is_delivery(&self) -> bool {
        self.is_a_clients() && DELIVERIES.iter().any(|ending| self.name.ends_with(ending))
    }

    /// Where its block ends: at the last closing tag before another such block opens, so that no
    /// content can end it early.
    fn block_end(&self, text: &str) -> Option<usize> {
        let rest = &text[self.place.end..];
        if self.attributes.ends_with('/') {
            return Some(self.place.end);
        }
        // A paste's closing tag repeats its id.
        if self.name == "pasted_content" {
            let closing = format!("</{}{}>", self.name, self.attributes);
            return Some(self.place.end + rest.find(&closing)? + closing.len());
        }
        let mut depth = 1;
        let mut end = None;
        for (at, _) in rest.match_indices(self.name) {
            let after = &rest[at + self.name.len()..];
            if rest[..at].ends_with("</") && after.starts_with('>') {
                depth -= 1;
                end = Some(self.place.end + at + self.name.len() + 1);
            } else if rest[..at].ends_with('<') && after.starts_with(['>', ' ', '\n']) {
                if depth <= 0 {
                    break;
                }
                depth += 1;
            }
        }
        end
    }
}

fn opens_line(text: &str, at: usize) -> bool {
    let before = text[..at].trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}

fn ends_line(text: &str, at: usize) -> bool {
    let after = text[at..].trim_start_matches([' ', '\t', '\r']);
    after.is_empty() || after.starts_with('\n')
}

/// Finds the blocks of one text that are not the person's.
struct Splitter<'a> {
    text: &'a str,
    blocks: Vec<(Range<usize>, Tag<'a>)>,
    never_closed: HashSet<&'a str>,
    searches: usize,
}

impl<'a> Splitter<'a> {
    fn blocks_of(text: &'a str) -> Vec<(Range<usize>, Tag<'a>)> {
        let mut splitter = Self {
            text,
            blocks: Vec::new(),
            never_closed: HashSet::new(),
            searches: 0,
        };
        let mut code = markdown::Probe::new(text);
        for start in memchr::memchr_iter(b'<', text.as_bytes()) {
            if start < splitter.end() {
                continue;
            }
            let Some(tag) = Tag::at(text, start) else {
                continue;
            };
            // Tags that a person shows as code are theirs, but a client pastes wherever the cursor
            // is.
            let is_shown = !INSERTED.contains(&tag.name) && code.is_in_fence(start);
            if !is_shown && let Some(block) = splitter.block(&tag) {
                code.restart(block.end);
                splitter.blocks.push((block, tag));
            }
        }
        splitter.blocks
    }

    fn end(&self) -> usize {
        self.blocks.last().map_or(0, |(block, _)| block.end)
    }

    fn block(&mut self, tag: &Tag<'a>) -> Option<Range<usize>> {
        let text = self.text;
        let start = tag.place.start;
        let is_inserted = INSERTED.contains(&tag.name);
        let is_first = text[self.end()..start].trim_end().is_empty();
        let opens = is_first || opens_line(text, start);
        if !(opens || tag.is_a_clients()) || text[..start].ends_with('`') {
            return None;
        }
        let Some(end) = self.block_end(tag) else {
            // One that is never closed runs to the end, unless it is only named in a sentence.
            let runs_on = is_inserted && (opens || !tag.attributes.is_empty())
                || tag.is_a_clients()
                    && opens
                    && (ends_line(text, tag.place.end)
                        || tag.is_delivery()
                        || is_first && tag.name.contains('_'));
            return runs_on.then_some(start..text.len());
        };
        let is_last = text[end..].trim_start().is_empty();
        let closes = ends_line(text, end) || text[end..].trim_start().starts_with('<');
        // A custom element that a person asks about has a hyphen too, and is short.
        let is_no_element =
            tag.name.contains('_') || tag.is_delivery() || text[start..end].contains('\n');
        let is_joined = !text[end..].starts_with(char::is_whitespace)
            && text[end..].starts_with(char::is_alphanumeric);
        let is_beside_words = tag.is_a_clients()
            && (is_first && (is_no_element || is_joined) || is_last && is_no_element);
        if is_inserted || opens && closes || is_beside_words {
            return Some(start..end);
        }
        self.searches += 1;
        None
    }

    fn block_end(&mut self, tag: &Tag<'a>) -> Option<usize> {
        let is_spent = self.searches > MAX_SEARCHES && !INSERTED.contains(&tag.name);
        if is_spent || self.never_closed.contains(tag.name) {
            return None;
        }
        let end = tag.block_end(self.text);
        if end.is_none() {
            self.never_closed.insert(tag.name);
            self.searches += 1;
        }
        end
    }
}

/// What the person wrote of a prompt, or `None` if they wrote none of it.
pub fn persons_words(prompt: String, provenance: Provenance) -> Option<String> {
    let mut prompt = super::plugins::typed_part(prompt)?;
    let blocks = Splitter::blocks_of(&prompt);
    let is_delivered = blocks.iter().any(|(_, tag)| tag.is_delivery());
    if provenance == Provenance::Machine || provenance == Provenance::Unstated && is_delivered {
        return None;
    }
    // People also write a whole prompt in tags of their own, but so do programs.
    let keeps_plain_tags = provenance == Provenance::Person || has_words_beside(&prompt, &blocks);
    let foreign: Vec<_> = blocks
        .into_iter()
        .filter(|(_, tag)| tag.is_a_clients() || !keeps_plain_tags)
        // That goes later, once its words are known.
        .filter(|(_, tag)| !tag.name.eq_ignore_ascii_case("private"))
        .map(|(block, _)| block)
        .collect();
    text::replace_ranges(&mut prompt, &foreign, "");
    (!is_only_stand_ins(&prompt)).then_some(prompt)
}

/// The tagged blocks that a prompt shows beside its own words, such as a form that it asks about.
pub fn own_markup(prompt: &str) -> Vec<Range<usize>> {
    let mut blocks = Splitter::blocks_of(prompt);
    if !has_words_beside(prompt, &blocks) {
        blocks.clear();
    }
    blocks.into_iter().map(|(block, _)| block).collect()
}

fn has_words_beside(text: &str, blocks: &[(Range<usize>, Tag)]) -> bool {
    let starts = std::iter::once(0).chain(blocks.iter().map(|(block, _)| block.end));
    let ends = blocks.iter().map(|(block, _)| block.start);
    let mut gaps = starts.zip(ends.chain([text.len()]));
    gaps.any(|(start, end)| !text[start..end].trim().is_empty())
}

fn is_only_stand_ins(prompt: &str) -> bool {
    let is_stand_in = |piece: &str| {
        let piece = piece.trim();
        piece.is_empty() || piece.ends_with(']') && STAND_INS.iter().any(|it| piece.starts_with(it))
    };
    prompt.split_inclusive([']', '\n']).all(is_stand_in)
}

/// Whether a text starts as one of `openings` does, or as a prompt of ours.
pub fn opens_with(text: &str, openings: &[&str]) -> bool {
    text.trim_start().starts_with(tags::PROMPT_OPEN)
        || openings
            .iter()
            .any(|opening| text.trim_start().starts_with(opening))
}

/// The words after the slash command with which a prompt starts, or else the prompt.
pub fn without_command(mut prompt: String) -> String {
    prompt.drain(..command_end(&prompt).unwrap_or(0));
    prompt
}

/// Where the slash command ends with which `text` starts.
pub fn command_end(text: &str) -> Option<usize> {
    let name = text.strip_prefix('/')?.split(char::is_whitespace).next()?;
    (!name.contains('/')).then_some(1 + name.len())
}

/// Takes a model's reasoning out of its reply.
pub fn remove_thinking(reply: &mut String) {
    let mut code = markdown::Probe::new(reply);
    let mut spans: Vec<Range<usize>> = Vec::new();
    for start in memchr::memchr_iter(b'<', reply.as_bytes()) {
        let from = spans.last().map_or(0, |span| span.end);
        let rest = &reply[start + 1..];
        let is_closing = rest.starts_with('/');
        let name = THINKING.iter().find(|name| {
            rest.trim_start_matches('/')
                .strip_prefix(**name)
                .is_some_and(|after| after.starts_with('>'))
        });
        let Some(name) = name else {
            continue;
        };
        if start < from || code.span_at(start) == Some(Span::Code) {
            continue;
        }
        let closing = format!("</{name}>");
        if is_closing && spans.is_empty() && opens_line(reply, start) {
            // Some servers leave the opening tag out.
            spans.push(0..start + closing.len());
        } else if !is_closing && (start == from || opens_line(reply, start)) {
            let end = reply[start..]
                .find(&closing)
                .map_or(reply.len(), |at| start + at + closing.len());
            code.restart(end);
            spans.push(start..end);
        }
    }
    text::replace_ranges(reply, &spans, "");
}

/// A path from a tool call, fit to be stored.
pub fn file_name(path: &str) -> String {
    secrets::redacted(text::head(path, MAX_PATH_BYTES))
}
