//! Turns trusted text into drafts of cards. It is deterministic, verbatim and linear in the text.

mod file_names;
mod file_refs;
mod lines;
mod markers;
mod own_words;
mod requests;

pub use file_names::file_names;
pub use file_refs::{FileRef, without_line_numbers};
use lines::Role;
pub use own_words::own_words;

use crate::card::{Author, CardId, Kind, MAX_TEXT_BYTES, State};
use crate::host::TrustedText;
use crate::text;

/// The most markers taken from one message, and the most file refs.
pub const MAX_MARKERS: usize = 200;
/// A fenced block of this many lines counts as large in budget reports.
const LARGE_BLOCK_LINES: usize = 50;

const PLAN_OPENING_CHARS: usize = 500;

/// What one message holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Harvest {
    /// In the order in which they take effect.
    pub findings: Vec<Finding>,
    /// The two ends of the message without its markers, which are cards of their own.
    pub prose: String,
    /// Markers and refs past [`MAX_MARKERS`].
    pub dropped: u64,
    pub large_blocks: u64,
    /// Its last words are a question, or the options that one offers.
    pub ends_in_question: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Card(Draft),
    /// `DONE:` or `RETIRE:`, with the state that it asks for.
    Closing(State, Target),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Draft {
    pub kind: Kind,
    pub text: String,
    /// What a final `(replaces …)` names, and the length of the text before it.
    pub replaces: Option<(Target, usize)>,
    /// For a file ref, the sentence around it.
    pub cited_in: Option<String>,
    /// It is a ref that the text only cited, without a marker.
    pub is_unmarked: bool,
}

/// A card, by its id or its exact text.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Id(CardId),
    Text(String),
}

impl Draft {
    pub fn new(kind: Kind, text: &str) -> Self {
        Self {
            kind,
            text: text::cut_bytes(text.trim(), MAX_TEXT_BYTES).into(),
            replaces: None,
            cited_in: None,
            is_unmarked: false,
        }
    }

    /// The texts that its card may have: without a final `(replaces …)`, and with it.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let short = self
            .replaces
            .as_ref()
            .map(|(_, length)| text::head(&self.text, *length));
        short.into_iter().chain([self.text.as_str()])
    }
}

/// A plan gives one card: its title and its opening are the conversation's request.
pub fn plan(plan: &TrustedText) -> Harvest {
    let prose = harvest(plan).prose;
    let mut end = 0;
    let mut has_body = false;
    for line in prose.split_inclusive('\n') {
        let is_body = !line.trim().is_empty() && !line.starts_with('#');
        if has_body && !is_body {
            break;
        }
        has_body = is_body;
        end += line.len();
    }
    let opening = text::cut_chars(prose[..end].trim(), PLAN_OPENING_CHARS);
    let request = (!opening.is_empty()).then(|| Finding::Card(Draft::new(Kind::Request, &opening)));
    Harvest {
        findings: Vec::from_iter(request),
        ..Harvest::default()
    }
}

/// The two ends of a message without its markers.
pub fn prose(author: Author, message: &str) -> String {
    harvest_text(author, message).prose
}

/// The sentences of a message's own prose that can be quoted by themselves. A marker is left out,
/// since it is a card, which may have been closed since.
pub fn quotable(author: Author, message: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut lines = lines::of(author, text::head(message, MAX_TEXT_BYTES)).peekable();
    while let Some(line) = lines.next() {
        if let Some(mut marker) = markers::parse(&line) {
            while let Some(more) = lines.next_if(|it| it.text.is_empty() || marker.goes_on_in(it)) {
                marker.extend(more.text);
            }
        } else if line.role == Role::Prose {
            let words = line.text.trim_start();
            let words = lines::after_bullet(words).unwrap_or(words);
            sentences.extend(text::sentences::quotable(words));
        }
    }
    // People leave out a full stop. Where the assistant does, it is an item of a list.
    sentences.retain(|it| author == Author::User || it.ends_with(['.', '!', '。', '！']));
    sentences
}

/// Whether a prompt asks for nothing of its own, as "yes" does.
pub fn is_bare_assent(prompt: &str) -> bool {
    !requests::is_substantive(prompt)
}

/// The cards that a message with this text gives.
pub fn drafts(author: Author, message: &str) -> Vec<Draft> {
    let findings = harvest_text(author, message).findings.into_iter();
    let draft = |finding| match finding {
        Finding::Card(draft) => Some(draft),
        Finding::Closing(..) => None,
    };
    findings.filter_map(draft).collect()
}

/// Whether one of a line's last two sentences is a question.
fn asks(line: &str) -> bool {
    let is_mark = |&(at, mark): &(usize, &str)| {
        let after = line[at + mark.len()..].trim_start_matches(['*', '_', '"', '”', ')']);
        (after.is_empty() || after.starts_with(' ') || mark != "?") && !after.contains(". ")
    };
    line.rmatch_indices(['?', '？', '؟'])
        .next()
        .is_some_and(|found| is_mark(&found))
}

pub fn harvest(message: &TrustedText) -> Harvest {
    harvest_text(message.author(), message.as_str())
}

fn harvest_text(author: Author, message: &str) -> Harvest {
    let mut harvest = Harvest::default();
    let mut markers_taken = 0;
    let mut refs = Vec::new();
    let mut block_lines = 0;
    let cites = author == Author::Assistant;
    let mut prose = text::Ends::within(MAX_TEXT_BYTES);
    let mut lines = lines::of(author, message).peekable();
    while let Some(line) = lines.next() {
        block_lines = if line.role == Role::Code {
            block_lines + 1
        } else {
            0
        };
        harvest.large_blocks += u64::from(block_lines == LARGE_BLOCK_LINES);
        if let Some(mut marker) = markers::parse(&line) {
            // A marker's sentence is not kept with the ref, or it would outlive a retired card.
            let names_files = cites && !marker.is_file_ref();
            let mut current = Some(line);
            while let Some(part) = current {
                if names_files {
                    harvest.dropped += file_refs::collect(part.text, false, &mut refs);
                }
                if marker.awaits_list() {
                    lines.next_if(|next| next.text.is_empty());
                }
                current = lines.next_if(|next| marker.goes_on_in(next));
                if let Some(more) = current {
                    marker.extend(more.text);
                }
            }
            if markers_taken < MAX_MARKERS {
                let found = marker.findings();
                harvest.ends_in_question |= marker.is_question();
                markers_taken += usize::from(!found.is_empty());
                harvest.findings.extend(found);
            } else {
                harvest.dropped += 1;
            }
            continue;
        }
        if cites && !matches!(line.role, Role::Ours | Role::Data) {
            harvest.dropped += file_refs::collect(line.text, line.role == Role::Prose, &mut refs);
        }
        if line.role == Role::Prose && !line.text.is_empty() {
            let is_option = line.indent > 0 || lines::after_bullet(line.text).is_some();
            harvest.ends_in_question = asks(line.text) || harvest.ends_in_question && is_option;
        }
        if !matches!(line.role, Role::Ours | Role::Markup) {
            prose.push(line.raw);
        }
    }
    harvest.prose = prose.finish();
    if author == Author::User && requests::is_substantive(&harvest.prose) {
        harvest
            .findings
            .insert(0, Finding::Card(Draft::new(Kind::Request, &harvest.prose)));
    }
    harvest.findings.extend(refs.into_iter().map(Finding::Card));
    harvest
}

#[cfg(test)]
mod tests;
