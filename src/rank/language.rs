//! Languages other than English, by NLTK's stop words and Snowball's stemmers. The index holds
//! English stems, so another language's forms of a word are found by their common start.

use rust_stemmers::{Algorithm, Stemmer};

use crate::text::{stems, terms};

/// So many words of a text tell its language.
const SAMPLE: usize = 32;
/// A shorter stem starts too many other words.
const SHORTEST_STEM_CHARS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Language {
    /// Sorted, one a line.
    stop_words: &'static str,
    stemmer: Algorithm,
    /// Its first letter and its last.
    script: (char, char),
}

macro_rules! languages {
    ($($code:literal $stemmer:ident $script:expr,)+) => {
        &[$(Language {
            stop_words: include_str!(concat!(env!("OUT_DIR"), "/", $code)),
            stemmer: Algorithm::$stemmer,
            script: $script,
        }),+]
    };
}

const LATIN: (char, char) = ('a', '\u{24f}');
const LANGUAGES: &[Language] = languages! {
    "de" German LATIN,
    "es" Spanish LATIN,
    "fr" French LATIN,
    "pt" Portuguese LATIN,
    "it" Italian LATIN,
    "nl" Dutch LATIN,
    "sv" Swedish LATIN,
    "da" Danish LATIN,
    "no" Norwegian LATIN,
    "fi" Finnish LATIN,
    "hu" Hungarian LATIN,
    "ro" Romanian LATIN,
    "tr" Turkish LATIN,
    "ru" Russian ('а', 'ё'),
    "el" Greek ('ά', 'ώ'),
    "ar" Arabic ('ء', 'ي'),
};
/// The first so many are tried on a word whose language no other word tells.
const USUAL_LATIN: usize = 6;

/// What the stop words of a question say of its language.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tongue {
    English,
    Other(&'static Language),
    Unknown,
}

/// A word's stem in one language.
#[derive(Clone, Debug)]
pub struct ForeignStem {
    language: &'static Language,
    stem: String,
}

impl Language {
    fn writes(&self, word: &str) -> bool {
        word.starts_with(|c| (self.script.0..=self.script.1).contains(&c))
    }

    fn stops_at(&self, lower: &str) -> bool {
        self.writes(lower) && super::weights::is_listed(self.stop_words, lower)
    }

    fn stem(&self, lower: &str) -> String {
        stems::fold(&Stemmer::create(self.stemmer).stem(lower)).into_owned()
    }
}

impl Tongue {
    pub fn of(text: &str, is_english_filler: impl Fn(&str) -> bool) -> Self {
        let words: Vec<_> = terms::words(text)
            .take(SAMPLE)
            .map(str::to_lowercase)
            .collect();
        let english = words.iter().filter(|word| is_english_filler(word)).count();
        if english * 3 >= words.len() {
            return Self::English;
        }
        let stops = |language: &Language| words.iter().filter(|it| language.stops_at(it)).count();
        // Many a short English word is another language's stop word.
        let least = |language: &Language| {
            if language.script == LATIN {
                english.max(1) + 1
            } else {
                1
            }
        };
        let counted = LANGUAGES
            .iter()
            .rev()
            .map(|language| (stops(language), language));
        match counted
            .filter(|(count, it)| *count >= least(it))
            .max_by_key(|(count, _)| *count)
        {
            Some((_, language)) => Self::Other(language),
            None if english > 0 => Self::English,
            None => Self::Unknown,
        }
    }

    pub fn stops_at(self, word: &str) -> bool {
        matches!(self, Self::Other(language) if language.stops_at(&word.to_lowercase()))
    }

    /// In each language that the word may be of.
    pub fn stems_of(self, word: &str) -> Vec<ForeignStem> {
        let lower = word.to_lowercase();
        let may_be = |(place, language): &(usize, &'static Language)| match self {
            _ if !language.writes(&lower) || !lower.chars().all(char::is_alphabetic) => false,
            _ if language.script != LATIN => true,
            Self::Other(own) => own == *language,
            Self::English if lower.is_ascii() => false,
            Self::English | Self::Unknown => *place < USUAL_LATIN,
        };
        let stem = |(_, language): (usize, &'static Language)| ForeignStem {
            language,
            stem: language.stem(&lower),
        };
        let all = LANGUAGES.iter().enumerate().filter(may_be).map(stem);
        all.filter(|it| it.stem.chars().count() >= SHORTEST_STEM_CHARS)
            .collect()
    }
}

impl ForeignStem {
    /// How all the forms of its word begin, once they are folded.
    pub fn start(&self) -> &str {
        &self.stem
    }

    pub fn is_of(&self, word: &str, folded: &str) -> bool {
        folded.starts_with(&self.stem) && self.language.stem(&word.to_lowercase()) == self.stem
    }
}
