//! The words that a search asks for, each with the ways in which a text may hold it.

use std::collections::HashSet;

use super::language::Tongue;
use crate::text::{stems, terms};

const MAX_WORDS: usize = 32;
/// A shorter start would match most of the index.
const SHORTEST_START: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    AllWords,
    AnyWord,
    /// All, but the last may be only begun.
    AsTyped,
}

pub struct Word {
    /// A text holds the word if it holds all the stems of one of these: `userId` whole, or `user`
    /// and `id`.
    pub spellings: Vec<Vec<String>>,
    /// Or a stem that starts so.
    pub begun: Option<String>,
}

pub struct Wanted {
    pub words: Vec<Word>,
    pub takes_any: bool,
}

impl Wanted {
    pub fn new(query: &str, matching: Match) -> Self {
        let mut words = Vec::new();
        let mut last = "";
        let query = &*stems::composed(query);
        for word in terms::words(query).take(MAX_WORDS) {
            let all = stems::of(word);
            let spellings = match all.split_first() {
                None => continue,
                Some(_) if word.starts_with(terms::is_unspaced) => vec![all],
                Some((_, [])) => vec![all],
                Some((whole, parts)) => vec![vec![whole.clone()], parts.to_vec()],
            };
            words.push(Word {
                spellings,
                // In another script no English word begins as the forms of this one do.
                begun: Tongue::English
                    .stems_of(word)
                    .first()
                    .map(|it| it.start().into()),
            });
            last = word;
        }
        if matching == Match::AsTyped
            && last.len() >= SHORTEST_START
            && let Some(word) = words.last_mut()
        {
            word.begun = Some(stems::fold(last).into());
        }
        Self {
            words,
            takes_any: matching == Match::AnyWord,
        }
    }

    /// What the index answers, for a text that it does not have yet.
    pub fn is_in(&self, text: &str) -> bool {
        let held: HashSet<String> = stems::of(text).into_iter().collect();
        let is_held = |word: &Word| {
            let is_spelt = |stems: &Vec<String>| stems.iter().all(|stem| held.contains(stem));
            let is_begun = |start: &String| held.iter().any(|stem| stem.starts_with(start));
            word.spellings.iter().any(is_spelt) || word.begun.iter().any(is_begun)
        };
        if self.takes_any {
            self.words.iter().any(is_held)
        } else {
            self.words.iter().all(is_held)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_held_whole_or_in_all_its_parts() {
        for (query, matching, text, expected) in [
            ("userId", Match::AllWords, "the user_id column", true),
            ("userId", Match::AllWords, "the userid column", true),
            ("userId", Match::AllWords, "the user column", false),
            ("retries cache", Match::AllWords, "we retry", false),
            ("retries cache", Match::AnyWord, "we retry", true),
            ("postg", Match::AllWords, "use Postgres", false),
            ("postg", Match::AsTyped, "use Postgres", true),
            ("缓存", Match::AllWords, "我的缓存", true),
            ("缓存", Match::AllWords, "存在缓慢", false),
        ] {
            let found = Wanted::new(query, matching).is_in(text);
            assert_eq!(found, expected, "{query} in {text}");
        }
    }
}
