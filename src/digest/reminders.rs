//! What comes back from the archive with a prompt. It stands inside `<data>`, because a message can
//! repeat what a tool printed.

use super::page::safe_line;
use super::{fence, wording};
use crate::text::tokens::Room;
use crate::text::{self, tags};
use crate::time::Time;

const PRECEDENTS: &str = "Earlier conversations on this subject (context-ledger show ID):";
const OWN_WORDS: &str = "The person said this earlier. The newer word wins.";
const LINE_CHARS: usize = 450;

/// An earlier conversation on the subject of a first prompt.
pub struct Precedent {
    pub id: String,
    pub time: Time,
    pub branch: Option<String>,
    /// Its first request.
    pub title: String,
    pub excerpt: String,
}

/// One sentence of the person's.
pub struct Quotation {
    pub id: String,
    pub time: Time,
    pub text: String,
}

impl Quotation {
    /// The same for the same sentence in another message.
    pub fn fingerprint(&self) -> i64 {
        text::fingerprint(&[self.text.to_lowercase().as_bytes()])
    }
}

/// As many of them as fit.
pub fn precedents(precedents: &[Precedent], branch: Option<&str>, room: Room) -> Option<String> {
    let line = |found: &Precedent| {
        let place = match found.branch.as_deref() {
            Some(other) if Some(other) != branch => {
                format!(" on {}", text::cut_chars(other, wording::BRANCH_CHARS))
            }
            _ => String::new(),
        };
        let gap = if found.excerpt.is_empty() { "" } else { " | " };
        format!(
            "{} {}{place}: {}{gap}{}",
            found.id,
            found.time.date(),
            found.title,
            found.excerpt
        )
    };
    fenced(PRECEDENTS, precedents.iter().map(line), room)
}

pub fn own_words(quotation: &Quotation, room: Room) -> Option<String> {
    fenced(
        OWN_WORDS,
        [format!(
            "{} user {}: {}",
            quotation.id,
            quotation.time.date(),
            quotation.text
        )],
        room,
    )
}

fn fenced(heading: &str, raw: impl IntoIterator<Item = String>, mut room: Room) -> Option<String> {
    for line in [tags::OPEN, heading, fence::OPEN, fence::CLOSE, tags::CLOSE] {
        if !room.take_line(line) {
            return None;
        }
    }
    let mut lines = Vec::new();
    for line in raw {
        let line = safe_line(&line, LINE_CHARS);
        if room.take_line(&line) {
            lines.push(line);
        }
    }
    let all = [heading, fence::OPEN]
        .into_iter()
        .chain(lines.iter().map(String::as_str))
        .chain([fence::CLOSE]);
    (!lines.is_empty()).then(|| super::wrap(all))
}
