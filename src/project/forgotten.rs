//! What the person has had forgotten, as hashes.
//!
//! The list lies beside the database and not in it, because it has to outlive any damage:
//! transcripts are read again after that.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Project;
use crate::error::{IoContext, Result};
use crate::time::Time;
use crate::{files, text};

/// Stands where a forgotten text stood.
pub const MARK: &str = "[forgotten]";
const FILE: &str = "forgotten.jsonl";
const MAX_BYTES: u64 = 256 << 20;
/// The odd multiplier of the rolling hash.
const BASE: u32 = 0x0100_0193;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    /// By its key.
    Card([u8; 16]),
    /// By its key. It is never again taken from a transcript.
    Message(i64),
    /// By the hash of the host's id. What it had said by then is never again taken.
    Conversation(i64),
    Text(TextMark),
    /// A message that was said while the ledger was off, by its key.
    Unheard(i64),
    /// The project's ledger was off from this time, in milliseconds, until the item's.
    Pause(i64),
}

/// Recognises a text inside another without holding it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextMark {
    length: usize,
    rolling: u32,
    hash: i64,
}

#[derive(Serialize, Deserialize)]
struct Line {
    item: Item,
    time: Time,
}

#[derive(Default)]
pub struct Forgotten {
    items: HashMap<Item, Time>,
    texts: Vec<TextMark>,
    pauses: Vec<Range<Time>>,
}

impl Item {
    pub fn conversation(session: &str) -> Self {
        Self::Conversation(text::fingerprint(&[session.as_bytes()]))
    }
}

impl TextMark {
    pub fn of(text: &str) -> Self {
        Self {
            length: text.len(),
            rolling: text.bytes().fold(0, roll),
            hash: text::fingerprint(&[text.as_bytes()]),
        }
    }

    /// Rabin and Karp's search, which is linear in the text.
    fn add_places(self, bytes: &[u8], places: &mut Vec<Range<usize>>) {
        let oldest_weight = BASE.wrapping_pow(self.length as u32);
        let mut rolling = 0;
        for (at, &byte) in bytes.iter().enumerate() {
            rolling = roll(rolling, byte);
            if let Some(gone) = at.checked_sub(self.length) {
                rolling = rolling.wrapping_sub(oldest_weight.wrapping_mul(bytes[gone].into()));
            }
            if rolling == self.rolling
                && let Some(start) = (at + 1).checked_sub(self.length)
                && text::fingerprint(&[&bytes[start..=at]]) == self.hash
            {
                places.push(start..at + 1);
            }
        }
    }
}

fn roll(hash: u32, byte: u8) -> u32 {
    hash.wrapping_mul(BASE).wrapping_add(byte.into())
}

pub fn path(project: &Project) -> PathBuf {
    project.state_dir.join(FILE)
}

impl Forgotten {
    /// A list that is there and cannot be read is an error, since going on would bring things back.
    pub fn load(project: &Project) -> Result<Self> {
        let content = match files::read(&path(project), MAX_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            content => content.context("read", &path(project))?,
        };
        let mut forgotten = Self::default();
        for line in content.split(|&byte| byte == b'\n') {
            if let Ok(Line { item, time }) = serde_json::from_slice(line) {
                forgotten.insert(item, time);
            }
        }
        Ok(forgotten)
    }

    /// Adds to the list, and returns once that is on disk.
    pub fn record(project: &Project, items: impl IntoIterator<Item = (Item, Time)>) -> Result<()> {
        // The break comes first, so that a line cut short by a full disk spoils no other.
        let line = |(item, time)| format!("\n{}", serde_json::json!(Line { item, time }));
        let lines: String = items.into_iter().map(line).collect();
        let append = || {
            let mut file = files::private().append(true).open(path(project))?;
            file.write_all(lines.as_bytes())?;
            file.sync_all()
        };
        append().context("write", &path(project))
    }

    pub fn insert(&mut self, item: Item, time: Time) {
        match (self.items.insert(item, time), item) {
            (None, Item::Text(mark)) => self.texts.push(mark),
            (None, Item::Pause(from)) => self.pauses.push(Time(from)..time),
            _ => {}
        }
    }

    pub fn items(&self) -> impl Iterator<Item = (Item, Time)> {
        self.items.iter().map(|(&item, &time)| (item, time))
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// When it was last forgotten.
    pub fn when(&self, item: Item) -> Option<Time> {
        self.items.get(&item).copied()
    }

    pub fn newest(&self) -> Option<Time> {
        let erased = self
            .items()
            .filter(|(item, _)| !matches!(item, Item::Unheard(_) | Item::Pause(_)));
        erased.map(|(_, time)| time).max()
    }

    pub fn is_in_pause(&self, time: Time) -> bool {
        self.pauses.iter().any(|pause| pause.contains(&time))
    }

    pub fn holds(&self, item: Item) -> bool {
        self.items.contains_key(&item)
    }

    /// Where forgotten texts stand in `text`, in order and apart.
    pub fn places_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut places = Vec::new();
        for mark in &self.texts {
            mark.add_places(text.as_bytes(), &mut places);
        }
        places.sort_by_key(|place| place.start);
        places.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        places
    }

    pub fn cut_from(&self, text: &str) -> String {
        let mut cut = text.to_owned();
        text::replace_ranges(&mut cut, &self.places_in(text), MARK);
        cut
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_found_by_its_hashes_at_either_end_and_overlapping() {
        let mut forgotten = Forgotten::default();
        for text in ["abab", "é b"] {
            forgotten.insert(Item::Text(TextMark::of(text)), Time(0));
        }
        assert_eq!(
            forgotten.cut_from("ababab, aba, é b"),
            "[forgotten], aba, [forgotten]"
        );
        assert_eq!(forgotten.cut_from("ab"), "ab");
    }
}
