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
pub const SHORT_HASH: usize = 7;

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
    // Accents, Hebrew's points, and Arabic's vowel marks and its stretching stroke.
    let is_accent = |c: &char| matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{610}'..='\u{61a}' | '\u{640}' | '\u{64b}'..='\u{65f}' | '\u{670}');
    word.nfkd()
        .flat_map(char::to_lowercase)
        .filter(|c| c.is_alphanumeric() && !is_accent(c))
        .collect::<String>()
        .into()
}

/// One text in which the same letters are written in the same way.
pub fn composed(text: &str) -> Cow<'_, str> {
    match text.is_ascii() || unicode_normalization::is_nfc(text) {
        true => text.into(),
        false => text.nfc().collect::<String>().into(),
    }
}

pub fn is_hash(word: &str) -> bool {
    word.len() >= SHORT_HASH
        && word.bytes().all(|it| it.is_ascii_hexdigit())
        && word.bytes().any(|it| it.is_ascii_digit())
}

/// `18` of `v18`.
pub fn without_v(word: &str) -> &str {
    let number = word.strip_prefix(['v', 'V']);
    number
        .filter(|it| it.starts_with(|c: char| c.is_ascii_digit()))
        .unwrap_or(word)
}

/// The English stem of a folded word, or the start of a hash. The ranker knows other languages.
pub fn stem(folded: &str) -> Cow<'_, str> {
    if folded.len() > 3 && folded.bytes().all(|byte| byte.is_ascii_lowercase()) {
        Stemmer::create(Algorithm::English).stem(folded)
    } else if is_hash(folded) {
        folded[..SHORT_HASH].into()
    } else {
        folded.into()
    }
}

/// Calls `visit` with a stem for each two words that signs join, as in `2.4.1` and `GH_TOKEN`, and
/// for `C++` and `C#`. They find a string whose words are common.
pub fn each_pair(text: &str, mut visit: impl FnMut(String)) {
    let bytes = text.as_bytes();
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric();
    let is_sign = |byte: &u8| {
        matches!(
            byte,
            b'.' | b'_' | b'-' | b'/' | b'\\' | b':' | b'@' | b'+' | b'#'
        )
    };
    for at in (1..bytes.len()).filter(|&at| is_sign(&bytes[at]) && is_letter(&bytes[at - 1])) {
        let start = at
            - bytes[..at]
                .iter()
                .rev()
                .take_while(|it| is_letter(it))
                .count();
        let next = at + bytes[at..].iter().take_while(|it| is_sign(it)).count();
        let end = next + bytes[next..].iter().take_while(|it| is_letter(it)).count();
        if end > next || matches!(bytes[at], b'+' | b'#') {
            let [first, second] = [start..at, next..end].map(|it| fold(without_v(&text[it])));
            // The index takes this sign for a letter.
            visit(format!("{first}·{second}"));
        }
    }
}

/// The stem of each word, in order.
pub fn of(text: &str) -> Vec<String> {
    let text = &*composed(text);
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
