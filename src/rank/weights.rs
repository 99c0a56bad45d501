//! How telling a word is by itself, before the index says how many texts hold it.

use crate::text::{stems, terms};

const STOP_WORDS: &str = include_str!(concat!(env!("OUT_DIR"), "/en"));
/// The words of a chat that carry no topic either, and that NLTK's list lacks.
const FILLER: &str = include_str!("words/filler.txt");
/// Words that are in half of all talk about code. They count, but little.
const EVERYDAY: &str = include_str!("words/everyday.txt");
const EVERYDAY_WEIGHT: f64 = 0.3;
/// Plain English, and the general words of programming. Two of them can be chance.
const COMMON: &str = include_str!("words/common.txt");
const COMMON_WEIGHT: f64 = 0.6;
/// A word in no list, such as `RabbitMQ`, can make a match alone.
pub const RARE_WEIGHT: f64 = 1.3;

/// Chinese characters that are grammar. A pair that holds one is seldom a word.
const PARTICLES: &str = "的了是吗呢吧什么我你他们这那在和就也都把被没不很请帮";

/// How telling a word in lower case is, or `None` if it carries no topic.
pub fn topic_weight(lower: &str) -> Option<f64> {
    if lower.starts_with(terms::is_unspaced) {
        return pair_weight(&Vec::from_iter(lower.chars()));
    }
    (lower.len() > 1 && !is_filler(lower)).then(|| word_weight(lower))
}

pub fn is_filler(lower: &str) -> bool {
    is_listed(STOP_WORDS, lower) || is_listed(FILLER, lower)
}

/// Whether a sorted list has a line that is this word.
pub fn is_listed(list: &str, word: &str) -> bool {
    lines_from(list, word).next() == Some(word)
}

fn word_weight(lower: &str) -> f64 {
    let stem = stems::stem(lower);
    // Stemming changes at most the last letter that it leaves.
    let start = crate::text::head(&stem, stem.len().saturating_sub(1).max(2));
    let is_in = |list| {
        let mut near = lines_from(list, start).take_while(|word| word.starts_with(start));
        near.any(|word| word == lower || stems::stem(word) == stem)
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

/// The words of a sorted list, one a line, from `word` on. Searching the text in place costs a hook
/// less than building a set.
fn lines_from<'a>(list: &'a str, word: &str) -> std::str::Lines<'a> {
    let bytes = list.as_bytes();
    let mut low = 0;
    let mut high = bytes.len();
    while low < high {
        let start = memchr::memrchr(b'\n', &bytes[..low.midpoint(high)]).map_or(0, |at| at + 1);
        let end = memchr::memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |at| start + at + 1);
        if list[start..end].trim_end() < word {
            low = end;
        } else {
            high = start;
        }
    }
    list[low..].lines()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_word_lists_are_sorted_so_that_every_word_is_found() {
        for list in [STOP_WORDS, FILLER, EVERYDAY, COMMON] {
            assert!(list.lines().all(|word| is_listed(list, word)));
        }
    }

    #[test]
    fn filler_drops_out_and_everyday_words_count_little_in_any_form() {
        assert_eq!(
            ["the", "fix", "tests", "fixing", "invoice", "缓存", "我的"].map(topic_weight),
            [
                None,
                Some(EVERYDAY_WEIGHT),
                Some(EVERYDAY_WEIGHT),
                Some(EVERYDAY_WEIGHT),
                Some(RARE_WEIGHT),
                Some(0.7),
                None
            ]
        );
    }
}
