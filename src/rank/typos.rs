//! The words that a mistyped one may have meant.

use std::collections::BTreeSet;

use crate::text::stems;

/// A shorter word is one edit away from too many others.
const LENGTHS: std::ops::RangeInclusive<usize> = 5..=20;

/// The stems of all that is one letter more, less or other, or has two letters swapped.
pub fn one_edit_from(folded: &str) -> BTreeSet<String> {
    let letters: Vec<char> = folded.chars().collect();
    let mut alphabets = ['a'..='z', 'а'..='я', 'α'..='ω'].into_iter();
    let alphabet = alphabets.find(|alphabet| letters.iter().all(|it| alphabet.contains(it)));
    let mut near = BTreeSet::new();
    let Some(alphabet) = alphabet.filter(|_| LENGTHS.contains(&letters.len())) else {
        return near;
    };
    for at in 0..=letters.len() {
        let (before, after) = letters.split_at(at);
        let mut add = |middle: &[char], taken: usize| {
            if let Some(rest) = after.get(taken..) {
                let word = String::from_iter([before, middle, rest].concat());
                near.insert(stems::stem(&word).into_owned());
            }
        };
        add(&[], 1);
        if let [first, second, ..] = *after {
            add(&[second, first], 2);
        }
        // People seldom miss the first letter.
        for letter in alphabet.clone().filter(|_| at > 0) {
            add(&[letter], 0);
            add(&[letter], 1);
        }
    }
    near
}
