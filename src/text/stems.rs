//! The words of the index, the ranker and the report, which have to agree.
//!
//! The index stores these stems, so a change here needs a migration that empties it.

use std::borrow::Cow;
use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

use super::terms;

/// A longer run is a hash or encoded data, of which the start is enough.
const MAX_WORD_BYTES: usize = 48;

/// Calls `visit` with the place of each word. A name counts whole and in its parts, and a script
/// without spaces by each character and each pair.
pub fn each_word(text: &str, mut visit: impl FnMut(Range<usize>)) {
    let place = |word: &str| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        start..start + word.len()
    };
    for run in text.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric()) {
        // Nearly all words are of this kind, and need no closer look.
        if run.is_ascii() && !run.bytes().skip(1).any(|byte| byte.is_ascii_uppercase()) {
            if !run.is_empty() {
                visit(place(run));
            }
            continue;
        }
        for word in terms::words(run) {
            if word.starts_with(terms::is_unspaced) {
                let start = place(word).start;
                let mut before = None;
                for (at, c) in word.char_indices() {
                    let end = start + at + c.len_utf8();
                    visit(start + at..end);
                    if let Some(before) = before {
                        visit(before..end);
                    }
                    before = Some(start + at);
                }
                continue;
            }
            visit(place(word));
            if terms::parts(word).nth(1).is_some() {
                for part in terms::parts(word) {
                    visit(place(part));
                }
            }
        }
    }
}

/// In lower case and without accents.
pub fn fold(word: &str) -> Cow<'_, str> {
    let word = super::head(word, MAX_WORD_BYTES);
    if word.is_ascii() {
        let has_capital = word.bytes().any(|byte| byte.is_ascii_uppercase());
        return if has_capital {
            word.to_ascii_lowercase().into()
        } else {
            word.into()
        };
    }
    if word.starts_with(terms::is_unspaced) {
        return word.into();
    }
    let is_accent = |c: &char| matches!(c, '\u{300}'..='\u{36f}');
    word.nfkd()
        .flat_map(char::to_lowercase)
        .filter(|c| c.is_alphanumeric() && !is_accent(c))
        .collect::<String>()
        .into()
}

/// The English stem of a folded word. Other languages are left to the ranker's prefixes.
pub fn stem(folded: &str) -> Cow<'_, str> {
    if folded.len() > 3 && folded.bytes().all(|byte| byte.is_ascii_lowercase()) {
        Stemmer::create(Algorithm::English).stem(folded)
    } else {
        folded.into()
    }
}

/// The stem of each word, in order.
pub fn of(text: &str) -> Vec<String> {
    let mut stems = Vec::new();
    each_word(text, |place| {
        stems.push(stem(&fold(&text[place])).into_owned());
    });
    stems.retain(|stem| !stem.is_empty());
    stems
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_accents_and_unspaced_scripts_give_their_stems() {
        let text = "Retries in parseHeader(a_b), Café 缓存";
        assert_eq!(
            of(text).join(" "),
            "retri in parsehead pars header a b cafe 缓 存 缓存"
        );
    }
}
