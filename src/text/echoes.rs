//! Knows the words of a conversation's private spans again, where the assistant repeats them.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::terms::is_unspaced;

/// Stands where such words stood.
const MARK: &str = "[private]";
/// So many words in a row are a span's own. Where a character counts as a word, it takes more.
const RUN: usize = 4;
const LONGEST_RUN: usize = 6;
/// A shorter line of a longer span is as common as `end`, and so is a shorter number.
const SHORTEST_LINE_BYTES: usize = 8;
const SHORTEST_VALUE_BYTES: usize = 6;
/// They are stored with the conversation. This is about as many words.
const MAX_HASHES: usize = 8192;

/// Short hashes of runs of words. They hold none of the words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Echoes {
    salt: i64,
    hashes: BTreeSet<u32>,
    /// More was private than it can know again.
    pub is_overrun: bool,
}

impl Echoes {
    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty()
    }

    /// The first salt stays.
    pub fn learn(&mut self, span: &str, salt: i64) {
        if self.is_empty() {
            self.salt = salt;
        }
        let span = span.trim();
        for line in span.lines().map(str::trim) {
            let places: Vec<_> = words(line).take(MAX_HASHES + LONGEST_RUN).collect();
            let length = if line.contains(is_unspaced) {
                LONGEST_RUN
            } else {
                RUN
            };
            if line.len() >= SHORTEST_LINE_BYTES.min(span.len()) && !places.is_empty() {
                for run in places.windows(length.min(places.len())) {
                    self.add(line, run);
                }
            }
            // A key, an address or a number tells by itself.
            let is_value = |word: &&str| {
                word.len() >= SHORTEST_VALUE_BYTES
                    && word.contains(|c: char| c.is_ascii_digit() || c == '@')
            };
            for value in line.split_whitespace().filter(is_value) {
                self.add(value, &Vec::from_iter(words(value).take(LONGEST_RUN)));
            }
            if self.is_overrun {
                break;
            }
        }
    }

    fn add(&mut self, text: &str, run: &[Range<usize>]) {
        if self.hashes.len() < MAX_HASHES {
            let last = self.hashes_of_starts(text, run).last();
            self.hashes.extend(last);
        } else {
            self.is_overrun = true;
        }
    }

    /// Of the first word, the first two, and so on, in any letter case.
    fn hashes_of_starts<'a>(
        &self,
        text: &'a str,
        run: &'a [Range<usize>],
    ) -> impl Iterator<Item = u32> + use<'a> {
        run.iter().scan(self.salt, |hash, word| {
            let word = text[word.clone()].to_lowercase();
            *hash = super::fingerprint(&[&hash.to_le_bytes(), word.as_bytes()]);
            Some(*hash as u32)
        })
    }

    pub fn cut_from(&self, text: &mut String) {
        if self.is_empty() {
            return;
        }
        let all: Vec<_> = words(text).collect();
        let mut places = Vec::new();
        for first in 0..all.len() {
            let run = &all[first..all.len().min(first + LONGEST_RUN)];
            for (last, hash) in run.iter().zip(self.hashes_of_starts(text, run)) {
                if self.hashes.contains(&hash) {
                    places.push(run[0].start..last.end);
                }
            }
        }
        super::replace_ranges(text, &super::joined(places), MARK);
    }
}

fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut letters = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = letters.find(|(_, c)| c.is_alphanumeric())?;
        let mut end = start + first.len_utf8();
        let joins = |c: char| c.is_alphanumeric() && !is_unspaced(c);
        while let Some((_, next)) = letters.next_if(|&(_, c)| joins(first) && joins(c)) {
            end += next.len_utf8();
        }
        Some(start..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spans_words_are_cut_and_no_others() {
        for (span, reply, kept) in [
            (
                "Orion",
                "So **orion** it is, not Orions.",
                "So **[private]** it is, not Orions.",
            ),
            (
                "I earn 90k at Acme",
                "You earn 90k at Acme. At Acme?",
                "You [private]. At Acme?",
            ),
            (
                "call 555-0142 today",
                "Dial 555-0142, today.",
                "Dial [private], today.",
            ),
            (
                "the deal closes in May\nend",
                "The deal closes\nin May. The end.",
                "[private]. The end.",
            ),
            (
                "我们下个月收购星河公司",
                "好的，下个月收购星河公司。我们继续。",
                "好的，[private]。我们继续。",
            ),
        ] {
            let mut echoes = Echoes::default();
            echoes.learn(span, 7);
            let mut reply = reply.to_owned();
            echoes.cut_from(&mut reply);
            assert_eq!(reply, kept);
        }
    }
}
