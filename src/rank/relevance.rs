//! Judges whether a card is about what a prompt is about, by shared words alone.

use std::collections::{BTreeMap, HashSet};

use crate::card::CardId;
use crate::text::terms;

/// A word that more cards hold tells nothing about any one of them.
pub const MAX_HOLDERS: usize = 40;
/// Each word of a query is one look-up in the index.
const MAX_WORDS: usize = 24;
const MAX_CANDIDATES: usize = 24;

/// Words that carry no topic.
const FILLER: &str = include_str!("words/filler.txt");
/// Words that are in half of all talk about code. They count, but little.
const EVERYDAY: &str = include_str!("words/everyday.txt");
const EVERYDAY_WEIGHT: f64 = 0.3;
/// Plain English, and the general words of programming. Two of them can be chance.
const COMMON: &str = include_str!("words/common.txt");
const COMMON_WEIGHT: f64 = 0.6;
/// A word in no list, such as `RabbitMQ`, can make a match alone.
const RARE_WEIGHT: f64 = 1.3;

/// A strong match shares at least this weight of words...
const STRONG_WEIGHT: f64 = 1.15;
/// ...which is this part of the geometric mean of the prompt's and the card's weight.
const STRONG_SHARE: f64 = 0.21;

/// Chinese characters that are grammar. A pair that holds one is seldom a word.
const PARTICLES: &str = "的了是吗呢吧什么我你他们这那在和就也都把被没不很请帮";

pub struct Query {
    words: Vec<(String, f64)>,
    /// Of all its words, also those that are not looked up.
    weight: f64,
}

/// The words that a card shares with a query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overlap {
    pub card: CardId,
    weight: f64,
}

impl Query {
    pub fn new(text: &str) -> Self {
        let mut words = weighted(text);
        let weight = words.iter().map(|(_, weight)| weight).sum();
        words.sort_by(|a, b| b.1.total_cmp(&a.1));
        words.truncate(MAX_WORDS);
        Self { words, weight }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(|(word, _)| word.as_str())
    }

    /// The best candidates, given the cards that hold each of [`Self::words`].
    pub fn overlaps(&self, holders: &[Vec<CardId>]) -> Vec<Overlap> {
        let mut weights = BTreeMap::new();
        for ((_, weight), cards) in self
            .words
            .iter()
            .zip(holders)
            .filter(|(_, cards)| cards.len() <= MAX_HOLDERS)
        {
            // A word of a few cards counts in full, and one of the most cards allowed about half.
            let rarity = (4.0 / cards.len() as f64).powf(0.3).min(1.0);
            for &card in cards {
                *weights.entry(card).or_insert(0.0) += weight * rarity;
            }
        }
        let mut overlaps: Vec<_> = weights
            .into_iter()
            .rev()
            .map(|(card, weight)| Overlap { card, weight })
            .collect();
        overlaps.retain(|overlap| overlap.weight > 2.0 * EVERYDAY_WEIGHT);
        overlaps.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        overlaps.truncate(MAX_CANDIDATES);
        overlaps
    }

    pub fn is_strong(&self, overlap: &Overlap, card_text: &str) -> bool {
        let card_weight = || {
            weighted(card_text)
                .iter()
                .map(|(_, weight)| weight)
                .sum::<f64>()
        };
        overlap.weight >= STRONG_WEIGHT
            && overlap.weight >= STRONG_SHARE * (self.weight * card_weight()).sqrt()
    }
}

/// The distinct words of a text that carry a topic, each with its weight.
fn weighted(text: &str) -> Vec<(String, f64)> {
    let mut words = Vec::new();
    let mut stems = HashSet::new();
    for word in terms::words(text) {
        if word.starts_with(terms::is_unspaced) {
            let characters: Vec<char> = word.chars().collect();
            let pairs = characters
                .windows(2)
                .filter_map(|pair| Some((String::from_iter(pair), pair_weight(pair)?)));
            words.extend(pairs.filter(|(pair, _)| stems.insert(pair.clone())));
            continue;
        }
        let lower = word.to_lowercase();
        if lower.len() > 1
            && lower.len() <= 40
            && !listed(FILLER, &lower)
            && stems.insert(stem(&lower).to_owned())
        {
            words.push((word.to_owned(), word_weight(&lower)));
        }
    }
    words
}

/// How telling a word in lower case is, or `None` if it carries no topic.
pub fn topic_weight(lower: &str) -> Option<f64> {
    if lower.starts_with(terms::is_unspaced) {
        return pair_weight(&Vec::from_iter(lower.chars()));
    }
    (lower.len() > 1 && !listed(FILLER, lower)).then(|| word_weight(lower))
}

fn word_weight(lower: &str) -> f64 {
    let root = stem(lower);
    let other_forms = [
        root,
        &format!("{root}e"),
        &format!("{}y", root.trim_end_matches('i')),
    ];
    let is_in = |list| {
        listed(list, lower)
            || other_forms
                .iter()
                .any(|&form| form != lower && listed(list, form))
    };
    if is_in(EVERYDAY) || lower.bytes().all(|byte| byte.is_ascii_digit()) {
        EVERYDAY_WEIGHT
    } else if lower.len() <= 3 || is_in(COMMON) {
        COMMON_WEIGHT
    } else {
        RARE_WEIGHT
    }
}

/// Overlapping pairs stand in for the words of an unspaced script, so each counts for less than a
/// word.
fn pair_weight(pair: &[char]) -> Option<f64> {
    // Hiragana is mostly grammar, and one word in katakana makes many pairs.
    let is_grammar = |c: &char| ('ぁ'..='ゖ').contains(c) || PARTICLES.contains(*c);
    let is_katakana = |c: &char| ('ァ'..='ー').contains(c);
    (!pair.iter().any(is_grammar)).then(|| {
        if pair.iter().any(is_katakana) {
            0.3
        } else {
            0.7
        }
    })
}

/// Whether a sorted list with one word a line holds `word`. Searching the text in place costs a
/// hook less than building a set.
fn listed(list: &str, word: &str) -> bool {
    let mut list = list.as_bytes();
    let is_break = |byte: &u8| *byte == b'\n';
    while !list.is_empty() {
        let start = list[..list.len() / 2]
            .iter()
            .rposition(is_break)
            .map_or(0, |at| at + 1);
        let end = list[start..]
            .iter()
            .position(is_break)
            .map_or(list.len(), |at| start + at + 1);
        match word.as_bytes().cmp(list[start..end].trim_ascii_end()) {
            std::cmp::Ordering::Equal => return true,
            std::cmp::Ordering::Less => list = &list[..start],
            std::cmp::Ordering::Greater => list = &list[end..],
        }
    }
    false
}

/// Enough of a stem to see that `test` and `tests` are one word. The index does the real stemming.
fn stem(word: &str) -> &str {
    let shorter = ["ing", "ed", "es", "s", "e"]
        .iter()
        .filter_map(|ending| word.strip_suffix(ending));
    let stem = shorter
        .into_iter()
        .find(|stem| stem.len() >= 3)
        .unwrap_or(word);
    match stem.as_bytes() {
        // `dropped` and `running`, but not `called` or `passed`.
        [_, _, .., a, b] if a == b && b"bdgmnprt".contains(b) && stem.len() < word.len() => {
            &stem[..stem.len() - 1]
        }
        _ => stem,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_word_lists_are_sorted_so_that_every_word_is_found() {
        for list in [FILLER, EVERYDAY, COMMON] {
            assert!(list.lines().all(|word| listed(list, word)));
            assert!(!listed(list, "postgres"));
        }
    }

    #[test]
    fn filler_drops_out_and_everyday_words_count_little() {
        let expected = [
            ("fix", EVERYDAY_WEIGHT),
            ("Invoice", RARE_WEIGHT),
            ("tests", EVERYDAY_WEIGHT),
            ("缓存", 0.7),
        ];
        let found = weighted("Can you fix the Invoice tests and test invoices? 我的缓存");
        assert_eq!(
            found,
            expected.map(|(word, weight)| (word.to_owned(), weight))
        );
    }
}
