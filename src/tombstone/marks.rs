//! Finds forgotten texts inside others, by Rabin and Karp's rolling hash.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{HashKey, MARK};
use crate::text;

/// The odd multiplier of the rolling hash, where there is no key to give one.
const BASE: u32 = 0x0100_0193;
/// A card is looked for wherever this many of its first bytes stand.
const START_BYTES: usize = 8;

/// Recognises a text inside another without holding it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextMark {
    length: usize,
    /// Of its first `width` bytes, or else of all.
    rolling: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    width: Option<usize>,
    hash: i64,
}

impl TextMark {
    /// It tells nothing about any part of the text, which may be a password. Each such length costs
    /// a pass over every message.
    pub fn of_secret(text: &str, key: HashKey) -> Self {
        Self::new(text, None, key)
    }

    /// Any number of these cost one pass together, since they are found by their start.
    pub fn of_card(text: &str, key: HashKey) -> Self {
        Self::new(text, Some(START_BYTES.min(text.len())), key)
    }

    fn new(text: &str, width: Option<usize>, key: HashKey) -> Self {
        let start = &text.as_bytes()[..width.unwrap_or(text.len())];
        Self {
            length: text.len(),
            rolling: start.iter().fold(0, |hash, &byte| roll(hash, byte, key)),
            width,
            hash: key.fingerprint(text.as_bytes()),
        }
    }
}

fn base(key: HashKey) -> u32 {
    key.0.map_or(BASE, |key| key as u32 | 1)
}

fn roll(hash: u32, byte: u8, key: HashKey) -> u32 {
    hash.wrapping_mul(base(key)).wrapping_add(byte.into())
}

/// The marks that one pass over a text finds.
struct Pass {
    key: HashKey,
    width: usize,
    /// For each rolling hash, the lengths of the texts that start so.
    lengths: BTreeMap<u32, BTreeSet<usize>>,
    /// A bit for the top of each rolling hash, which rules out nearly every place.
    sieve: Vec<u64>,
}

fn bit_of(rolling: u32) -> (usize, u64) {
    ((rolling >> 22) as usize, 1 << ((rolling >> 16) % 64))
}

#[derive(Default)]
pub struct Marks {
    passes: Vec<Pass>,
    hashes: HashSet<i64>,
}

impl Marks {
    pub fn add(&mut self, mark: TextMark, key: HashKey) {
        let width = mark.width.unwrap_or(mark.length);
        let is_it = |pass: &Pass| (pass.key, pass.width) == (key, width);
        if !self.passes.iter().any(is_it) {
            self.passes.push(Pass {
                key,
                width,
                lengths: BTreeMap::new(),
                sieve: vec![0; 1 << 10],
            });
        }
        for pass in self.passes.iter_mut().filter(|pass| is_it(pass)) {
            let (word, bit) = bit_of(mark.rolling);
            pass.sieve[word] |= bit;
            let lengths = pass.lengths.entry(mark.rolling).or_default();
            lengths.insert(mark.length);
        }
        self.hashes.insert(mark.hash);
    }

    /// Every place at which a marked text stands. They may overlap.
    pub fn places_in(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut places = Vec::new();
        for pass in self.passes.iter().filter(|pass| pass.width <= bytes.len()) {
            let oldest_weight = base(pass.key).wrapping_pow(pass.width as u32);
            let mut rolling = 0;
            for (at, &byte) in bytes.iter().enumerate() {
                rolling = roll(rolling, byte, pass.key);
                if let Some(gone) = at.checked_sub(pass.width) {
                    rolling = rolling.wrapping_sub(oldest_weight.wrapping_mul(bytes[gone].into()));
                }
                let (word, bit) = bit_of(rolling);
                if pass.sieve[word] & bit != 0
                    && let Some(start) = (at + 1).checked_sub(pass.width)
                    && let Some(lengths) = pass.lengths.get(&rolling)
                {
                    let is_marked = |place: &Range<usize>| {
                        let found = bytes.get(place.clone());
                        found.is_some_and(|it| self.hashes.contains(&pass.key.fingerprint(it)))
                    };
                    let ends = lengths.iter().map(|length| start..start + length);
                    places.extend(ends.filter(is_marked));
                }
            }
        }
        places
    }

    /// Puts [`MARK`] in their places, and returns whether there was any.
    pub fn cut_from(&self, text: &mut String) -> bool {
        let places = text::joined(self.places_in(text.as_bytes()));
        text::replace_ranges(text, &places, MARK);
        !places.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_found_by_its_hashes_at_either_end_and_overlapping() {
        for key in [HashKey::default(), HashKey(Some(0x5eed_f00d_1234))] {
            let mut marks = Marks::default();
            marks.add(TextMark::of_secret("abab", key), key);
            marks.add(TextMark::of_card("é b and more", key), key);
            let mut text = "ababab, aba, é b and less, é b and more".to_owned();
            assert!(marks.cut_from(&mut text));
            assert_eq!(text, "[forgotten], aba, é b and less, [forgotten]");
            assert!(!marks.cut_from(&mut "ab".to_owned()));
        }
    }
}
