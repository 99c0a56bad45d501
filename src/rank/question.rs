//! A question as people type it: its telling words, and how often a text holds each.

use std::collections::HashSet;
use std::ops::Range;

use super::language::{ForeignStem, Tongue};
use super::literal::Literal;
use super::weights;
use crate::text::{stems, terms};

/// This many words of a question are looked up.
const MAX_WORDS: usize = 256;
/// Words that start with the same letters count a little, which serves every language.
const PREFIX_CHARS: usize = 4;
/// A stem starts as its word does for this many bytes, which spares stemming nearly all of a text.
const SHARED_BYTES: usize = 1;

#[derive(Clone, Debug)]
pub struct Term {
    pub stem: String,
    /// The first letters of a word that has enough of them.
    prefix: Option<String>,
    /// How telling the word is by the word lists, before the index is asked.
    pub weight: f64,
    /// Folded.
    pub word: String,
    foreign: Vec<ForeignStem>,
}

#[derive(Clone, Debug, Default)]
pub struct Question {
    pub terms: Vec<Term>,
    /// Only a question that somebody has asked has any.
    pub literals: Vec<Literal>,
}

/// How often a text holds one term.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Count {
    pub stem: f32,
    /// The stem's own occurrences are among these.
    pub prefix: f32,
}

/// A word of a text that matches a term.
#[derive(Clone, Debug)]
pub struct Occurrence {
    pub term: usize,
    pub place: Range<usize>,
    /// It has the term's stem, and not only its first letters.
    pub is_exact: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Topics,
    Asked,
    WithFiller,
}

impl Question {
    /// The words that carry a topic, the most telling first. There may be none.
    pub fn of_topics(text: &str) -> Self {
        Self::of(&stems::composed(text), Reading::Topics)
    }

    /// For one that somebody has asked. It has its strings and the other forms of foreign words, and
    /// if it is nothing but filler, it is taken at its word.
    pub fn new(text: &str) -> Self {
        let text = &*stems::composed(text);
        let mut question = Self::of(text, Reading::Asked);
        if question.terms.is_empty() {
            question = Self::of(text, Reading::WithFiller);
        }
        Self {
            literals: Literal::all_in(text),
            ..question
        }
    }

    fn of(text: &str, reading: Reading) -> Self {
        let tongue = Tongue::of(text, weights::is_filler);
        let mut terms = Vec::new();
        let mut known = HashSet::new();
        stems::each_word(text, |place| {
            let word = stems::fold(&text[place.clone()]);
            // One character of a longer run says little, and its pairs stand for it.
            let is_in_run = word.chars().count() == 1
                && word.starts_with(terms::is_unspaced)
                && (text[..place.start].ends_with(terms::is_unspaced)
                    || text[place.end..].starts_with(terms::is_unspaced));
            let weight = if is_in_run || tongue.stops_at(&text[place.clone()]) {
                None
            } else {
                weights::topic_weight(&word)
            };
            if word.is_empty() || weight.is_none() && reading != Reading::WithFiller {
                return;
            }
            let stem = stems::stem(&word).into_owned();
            if known.insert(stem.clone()) {
                let prefix: String = word.chars().take(PREFIX_CHARS).collect();
                let is_word = prefix.chars().filter(|c| c.is_alphabetic()).count() == PREFIX_CHARS;
                terms.push(Term {
                    stem,
                    prefix: is_word.then_some(prefix),
                    weight: weight.unwrap_or(0.0),
                    foreign: match reading == Reading::Asked && weight >= Some(weights::RARE_WEIGHT)
                    {
                        true => tongue.stems_of(&text[place]),
                        false => Vec::new(),
                    },
                    word: word.into_owned(),
                });
            }
        });
        terms.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        terms.truncate(MAX_WORDS);
        Self {
            terms,
            literals: Vec::new(),
        }
    }

    /// Calls `visit` with each matching word in order, and returns how many words the text has.
    pub fn scan(&self, text: &str, mut visit: impl FnMut(Occurrence)) -> u32 {
        let mut words = 0;
        stems::each_word(text, |place| {
            words += 1;
            if !self.may_hold(&text.as_bytes()[place.clone()]) {
                return;
            }
            let word = stems::fold(&text[place.clone()]);
            let mut stem = None;
            for (number, term) in self.terms.iter().enumerate() {
                let is_form = term
                    .foreign
                    .iter()
                    .any(|it| it.is_of(&text[place.clone()], &word));
                if !is_form && !term.may_be_stem_of(&word) {
                    continue;
                }
                let is_exact =
                    is_form || *stem.get_or_insert_with(|| stems::stem(&word)) == term.stem;
                if is_exact
                    || term
                        .prefix
                        .as_ref()
                        .is_some_and(|prefix| word.starts_with(prefix))
                {
                    visit(Occurrence {
                        term: number,
                        place: place.clone(),
                        is_exact,
                    });
                }
            }
        });
        words
    }

    /// Rules out most words by their first byte, before they are folded.
    fn may_hold(&self, word: &[u8]) -> bool {
        let Some(first) = word.first().filter(|first| first.is_ascii()) else {
            return true;
        };
        let first = first.to_ascii_lowercase();
        let starts_so = |term: &Term| term.stem.as_bytes().first() == Some(&first);
        self.terms.iter().any(starts_so)
    }

    /// A count for each term, and the number of words.
    pub fn count(&self, text: &str) -> (Vec<Count>, u32) {
        let mut counts = vec![Count::default(); self.terms.len()];
        let words = self.scan(&stems::composed(text), |found| {
            counts[found.term].prefix += 1.0;
            counts[found.term].stem += f32::from(found.is_exact);
        });
        (counts, words)
    }
}

impl Term {
    /// How its forms in other languages begin.
    pub fn start(&self) -> Option<&str> {
        self.foreign
            .iter()
            .map(ForeignStem::start)
            .min_by_key(|start| start.len())
    }

    /// It stands for a word that was mistyped.
    pub fn corrected(&self, stem: String) -> Self {
        Self {
            word: stem.clone(),
            stem,
            prefix: None,
            weight: self.weight,
            foreign: Vec::new(),
        }
    }

    /// Stemming changes at most the last two letters that it leaves.
    fn may_be_stem_of(&self, word: &str) -> bool {
        let kept = self
            .stem
            .len()
            .saturating_sub(2)
            .clamp(SHARED_BYTES, PREFIX_CHARS);
        word.as_bytes().starts_with(&self.stem.as_bytes()[..kept])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stems_of(text: &str) -> Vec<String> {
        Question::new(text)
            .terms
            .into_iter()
            .map(|term| term.stem)
            .collect()
    }

    #[test]
    fn filler_drops_out_unless_there_is_nothing_else() {
        assert_eq!(
            stems_of("Why did we choose \"SQLite\" OR NOT*?")[0],
            "sqlite"
        );
        assert!(!stems_of("Why did we choose SQLite?").contains(&"why".to_owned()));
        assert_eq!(stems_of("what is it"), ["what", "is", "it"]);
        assert_eq!(stems_of("我的缓存"), ["缓存"]);
    }

    #[test]
    fn of_too_many_words_the_rare_ones_are_kept() {
        let numbers: Vec<_> = (100..500).map(|number| number.to_string()).collect();
        let stems = stems_of(&format!("{} rabbitmq", numbers.join(" ")));
        assert_eq!((stems.len(), stems[0].as_str()), (MAX_WORDS, "rabbitmq"));
    }

    #[test]
    fn a_word_counts_by_its_stem_and_by_its_first_letters() {
        let counted =
            Question::new("migrations").count("We migrated. Migraines followed the migration.");
        assert_eq!(
            counted,
            (
                vec![Count {
                    stem: 2.0,
                    prefix: 3.0
                }],
                6
            )
        );
    }
}
