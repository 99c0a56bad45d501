//! The strings of a question that are meant letter for letter: names, versions, paths, hashes, and
//! whatever stands in quotes.

use std::ops::Range;

use crate::text::{stems, terms};

const MAX_LITERALS: usize = 8;
/// Of a long one, so many stems find the texts that may hold it.
const MAX_STEMS: usize = 8;
const QUOTES: [(char, char); 3] = [('"', '"'), ('`', '`'), ('“', '”')];
/// What a text is worth that has it in other letter case, or inside a longer name.
const OTHER_CASE: f64 = 0.4;
const INSIDE_A_NAME: f64 = 0.5;

#[derive(Clone, Debug)]
pub struct Literal {
    text: String,
    /// It is quoted, or the question has no other words.
    pub is_demanded: bool,
}

/// Without the punctuation of the sentence around it.
fn bare(word: &str) -> &str {
    let word = word.trim_start_matches(['(', '[', '\'', '‘']);
    word.trim_end_matches(['?', '!', '.', ',', ';', ':', ')', ']', '\'', '’'])
}

fn is_string(word: &str) -> bool {
    let has_sign = word.contains(|c: char| c.is_ascii_punctuation() && c != '\'');
    let has_digit = word.contains(|c: char| c.is_ascii_digit());
    word.contains(char::is_alphanumeric)
        && (has_sign
            || terms::parts(word).nth(1).is_some()
            || has_digit && word.contains(char::is_alphabetic))
}

impl Literal {
    pub fn all_in(question: &str) -> Vec<Self> {
        let mut all = Vec::new();
        let mut unquoted = String::new();
        let mut rest = question;
        while let Some((at, close)) = QUOTES
            .iter()
            .filter_map(|&(open, close)| Some((rest.find(open)?, close)))
            .min()
            && let Some((inside, after)) = rest[at..].split_at(close.len_utf8()).1.split_once(close)
        {
            unquoted.extend([&rest[..at], " "]);
            all.push(Self {
                text: inside.trim().into(),
                is_demanded: true,
            });
            rest = after;
        }
        unquoted += rest;
        let words: Vec<_> = unquoted.split_whitespace().map(bare).collect();
        let is_demanded =
            words.len() == 1 && all.is_empty() || words.iter().all(|word| is_string(word));
        let strings = words.iter().filter(|word| is_demanded || is_string(word));
        all.extend(strings.map(|word| Self {
            text: word.to_string(),
            is_demanded,
        }));
        all.retain(|it| it.text.contains(char::is_alphanumeric));
        all.truncate(MAX_LITERALS);
        all
    }

    /// A text that holds it has all of these in the index.
    pub fn stems(&self) -> Vec<String> {
        let mut wanted = Vec::new();
        stems::each_pair(&self.text, |pair| wanted.push(pair));
        if wanted.is_empty() || self.text.contains(' ') {
            let whole = terms::words(&self.text).flat_map(|word| {
                match word.starts_with(terms::is_unspaced) {
                    true => stems::of(word),
                    false => vec![stems::stem(&stems::fold(word)).into_owned()],
                }
            });
            wanted.extend(whole.filter(|stem| !stem.is_empty()));
        }
        wanted.drain(..wanted.len().saturating_sub(MAX_STEMS));
        wanted
    }

    /// Where a text has it best, and how well, up to 1.
    pub fn find_in(&self, text: &str) -> Option<(f64, Range<usize>)> {
        let is_hash = stems::is_hash(&self.text);
        let wanted = match is_hash {
            true => &self.text[..stems::SHORT_HASH],
            false => stems::without_v(&self.text),
        };
        let is_word =
            wanted.chars().all(char::is_alphabetic) && terms::parts(wanted).nth(1).is_none();
        let is_name = !is_word && !is_hash;
        let (lower, needle) = (text.to_ascii_lowercase(), wanted.to_ascii_lowercase());
        let worth = |(start, _): (usize, &str)| {
            let mut place = start..start + needle.len();
            if is_hash {
                place.end += lower[place.end..]
                    .bytes()
                    .take_while(u8::is_ascii_hexdigit)
                    .count();
                let shared = place.len().min(self.text.len());
                lower[start..start + shared]
                    .eq_ignore_ascii_case(&self.text[..shared])
                    .then_some(())?;
            }
            let is_version = wanted.starts_with(|c: char| c.is_ascii_digit());
            let before = match is_version {
                true => text[..start]
                    .strip_suffix(['v', 'V'])
                    .unwrap_or(&text[..start]),
                false => &text[..start],
            };
            let sides = [
                (
                    wanted.chars().next(),
                    Vec::from_iter(before.chars().rev().take(2)),
                ),
                (
                    wanted.chars().last(),
                    Vec::from_iter(text[place.end..].chars().take(2)),
                ),
            ];
            let mut worth = 1.0;
            for (own, beside) in sides {
                let is_letter = |c: &char| c.is_alphanumeric() && !terms::is_unspaced(*c);
                match beside[..] {
                    [next, ..] if is_letter(&next) && own.as_ref().is_some_and(is_letter) => {
                        return None;
                    }
                    ['_' | '+' | '#', ..] if is_name => worth = INSIDE_A_NAME,
                    ['.' | '-' | '/', next] if is_letter(&next) && is_name => {
                        worth = INSIDE_A_NAME;
                    }
                    _ => {}
                }
            }
            // A plain word may have begun a sentence, and the same hash may be longer.
            if !is_word && !text[..place.end].ends_with(&self.text) {
                worth *= if text[start..].starts_with(wanted) {
                    0.9
                } else {
                    OTHER_CASE
                };
            }
            Some((worth, place))
        };
        lower
            .match_indices(&needle)
            .filter_map(worth)
            .reduce(|best, next| if next.0 > best.0 { next } else { best })
    }
}
