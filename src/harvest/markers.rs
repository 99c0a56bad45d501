//! Reads marker lines such as `- **DECISION:** use tabs`.

use super::lines::{self, Line, Role};
use super::{Draft, Finding, MAX_MARKERS, Target};
use crate::card::{Kind, MAX_TEXT_BYTES, State};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Meaning {
    Card(Kind),
    Closing(State),
}

#[derive(Clone, Copy, PartialEq)]
enum Case {
    Any,
    /// For words such as "Note:" that are mostly prose.
    Capitals,
}

const WORDS: [(&str, Case, Meaning); 10] = [
    ("DECISION", Case::Any, Meaning::Card(Kind::Decision)),
    ("CONSTRAINT", Case::Any, Meaning::Card(Kind::Constraint)),
    (
        "QUESTION",
        Case::Capitals,
        Meaning::Card(Kind::OpenQuestion),
    ),
    ("OPEN", Case::Capitals, Meaning::Card(Kind::OpenQuestion)),
    ("TASK", Case::Capitals, Meaning::Card(Kind::Task)),
    ("TODO", Case::Capitals, Meaning::Card(Kind::Task)),
    ("NOTE", Case::Capitals, Meaning::Card(Kind::Note)),
    ("FILE", Case::Capitals, Meaning::Card(Kind::FileRef)),
    ("DONE", Case::Capitals, Meaning::Closing(State::Done)),
    ("RETIRE", Case::Capitals, Meaning::Closing(State::Retired)),
];

/// Enough of a marker to fill a card and to name another in a final `(replaces …)`.
const MAX_MARKER_BYTES: usize = 2 * MAX_TEXT_BYTES + 64;

const NESTED_INDENT: usize = 4;

pub struct Marker {
    meaning: Meaning,
    text: String,
    indent: usize,
    /// It ends in a colon, so a list that follows belongs to it.
    takes_list: bool,
    has_list: bool,
}

pub fn parse(line: &Line) -> Option<Marker> {
    if line.role != Role::Prose {
        return None;
    }
    let content = line.text.trim_start();
    let content = after_heading(content).unwrap_or(content);
    let content = lines::after_bullet(content)
        .map_or(content, |item| item.strip_prefix("[ ] ").unwrap_or(item));
    let rest = content.trim_start_matches(['*', '_']);
    let bold = &content[..content.len() - rest.len()];
    let rest = if bold.is_empty() {
        rest
    } else {
        lines::after_bullet(rest).unwrap_or(rest)
    };
    let (word, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic())?);
    let spelt = |known: &str, case| {
        word == known || (case == Case::Any && word.eq_ignore_ascii_case(known))
    };
    let &(.., meaning) = WORDS.iter().find(|(known, case, _)| spelt(known, *case))?;

    let closed_early = rest.strip_prefix(bold);
    let text = closed_early
        .unwrap_or(rest)
        .trim_start_matches([' ', '\u{a0}'])
        .strip_prefix([':', '：'])?;
    if text.starts_with(':') || word.starts_with(char::is_lowercase) && is_data(line, text) {
        return None;
    }
    let text = text::head(text, MAX_MARKER_BYTES);
    let text = if closed_early.is_some() {
        text.to_owned()
    } else {
        text.replacen(bold, "", 1)
    };
    let is_item = lines::after_bullet(line.text.trim_start()).is_some();
    let announces =
        text.trim().is_empty() || text.trim_end_matches(['*', '_']).ends_with([':', '：']);
    let takes_list = announces && !is_item && matches!(meaning, Meaning::Card(_));
    Some(Marker {
        meaning,
        text,
        indent: line.indent,
        takes_list,
        has_list: false,
    })
}

/// Whether a lower-case key with this value is a line of a log, a settings file or a diff.
fn is_data(line: &Line, value: &str) -> bool {
    let value = value.trim();
    let is_one_word = value.is_ascii() && !value.contains(' ');
    let is_literal =
        value.starts_with(['{', '[']) || value.starts_with(['"', '\'']) && value.ends_with(',');
    let is_diff = line
        .text
        .strip_prefix(['-', '+'])
        .is_some_and(|rest| rest.starts_with("  ") || rest.starts_with('\t'));
    let is_nested =
        line.indent >= NESTED_INDENT && lines::after_bullet(line.text.trim_start()).is_none();
    is_one_word || is_literal || is_diff || is_nested
}

fn after_heading(content: &str) -> Option<&str> {
    Some(
        content
            .strip_prefix('#')?
            .trim_start_matches('#')
            .strip_prefix(' ')?
            .trim_start(),
    )
}

impl Marker {
    /// Whether the next line belongs to it.
    pub fn goes_on_in(&self, next: &Line) -> bool {
        let is_item = lines::after_bullet(next.text.trim_start()).is_some();
        let is_its =
            next.indent > self.indent || self.takes_list && is_item && next.indent == self.indent;
        next.role == Role::Prose && is_its && parse(next).is_none()
    }

    /// Whether a blank line may stand before the next that belongs to it.
    pub fn awaits_list(&self) -> bool {
        self.takes_list && !self.has_list
    }
    pub fn is_question(&self) -> bool {
        self.meaning == Meaning::Card(Kind::OpenQuestion)
            && self.text.trim_end().ends_with(['?', '？'])
    }

    pub fn is_file_ref(&self) -> bool {
        self.meaning == Meaning::Card(Kind::FileRef)
    }

    pub fn extend(&mut self, line: &str) {
        self.has_list = true;
        if self.text.len() < MAX_MARKER_BYTES {
            self.text.extend(["\n", text::head(line, MAX_MARKER_BYTES)]);
        }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let text = self.text.trim();
        match self.meaning {
            _ if text.is_empty() => Vec::new(),
            Meaning::Closing(state) => targets(text)
                .into_iter()
                .map(|target| Finding::Closing(state, target))
                .collect(),
            Meaning::Card(kind) => vec![Finding::Card(Draft {
                replaces: replaced(text),
                ..Draft::new(kind, text)
            })],
        }
    }
}

/// The ids with which `text` starts, as in `#12, #13 and #14 are merged`, or else the whole text.
fn targets(text: &str) -> Vec<Target> {
    let words = text
        .split([' ', ',', '\n'])
        .filter(|word| !matches!(*word, "" | "and" | "&"));
    let id = |word: &str| {
        let id = word.trim_matches(['`', '*', '.', ':']);
        if id.starts_with('#') {
            id.parse().ok()
        } else {
            None
        }
    };
    let ids: Vec<_> = words
        .map_while(id)
        .take(MAX_MARKERS)
        .map(Target::Id)
        .collect();
    if ids.is_empty() {
        vec![Target::Text(text::cut_bytes(text, MAX_TEXT_BYTES).into())]
    } else {
        ids
    }
}

fn replaced(text: &str) -> Option<(Target, usize)> {
    let inside = text.strip_suffix('.').unwrap_or(text).strip_suffix(')')?;
    let opening = "(replaces ";
    let start = inside
        .rfind(opening)
        .or_else(|| inside.rfind("(Replaces "))?;
    let kept = inside[..start].trim_end().len();
    (kept > 0).then(|| {
        (
            targets(inside[start + opening.len()..].trim()).remove(0),
            kept,
        )
    })
}
