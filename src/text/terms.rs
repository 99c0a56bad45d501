//! How text becomes words for the search index and for queries against it.
//!
//! SQLite's tokenizer folds case and stems English. This adds what it lacks: the parts of
//! `camelCase` names, and one word for each character of the scripts that use no spaces.

use std::borrow::Cow;

/// Chinese, Japanese, Korean and Thai, whose words a tokenizer cannot tell by spaces alone.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e01}'..='\u{e5b}' | '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}')
        || matches!(c, '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3134f}')
}

/// Runs of letters and digits. A run is all of unspaced characters or holds none.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_letter = |c: char| c.is_alphanumeric() || matches!(c, '\u{300}'..='\u{36f}');
    text.split(move |c| !is_letter(c))
        .flat_map(|run| split_where(run, |a, b, _| is_unspaced(a) != is_unspaced(b)))
}

/// `parse`, `HTTP` and `Header` of `parseHTTPHeader`.
pub fn parts(word: &str) -> impl Iterator<Item = &str> {
    split_where(word, |a, b, c| {
        b.is_uppercase() && (!a.is_uppercase() || c.is_some_and(char::is_lowercase))
    })
}

/// Splits between two characters that `is_break` accepts. It also sees the one after them.
fn split_where(
    mut rest: &str,
    is_break: fn(char, char, Option<char>) -> bool,
) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut pairs = rest.chars().zip(rest.char_indices().skip(1));
        let end =
            pairs.find(|&(a, (at, b))| is_break(a, b, rest[at + b.len_utf8()..].chars().next()));
        let (piece, after) = rest.split_at(end.map_or(rest.len(), |(_, (at, _))| at));
        rest = after;
        (!piece.is_empty()).then_some(piece)
    })
}

/// The text that the index holds for a card.
pub fn indexed(text: &str) -> Cow<'_, str> {
    let has_hump = text
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_alphanumeric() && pair[1].is_ascii_uppercase());
    if text.is_ascii() && !has_hump {
        return text.into();
    }
    let mut spelt = String::with_capacity(2 * text.len());
    for word in words(text) {
        spelt.extend([&spaced(word), " "]);
        if parts(word).nth(1).is_some() {
            spelt.extend(parts(word).flat_map(|part| [part, " "]));
        }
    }
    spelt.into()
}

fn spaced(word: &str) -> Cow<'_, str> {
    if word.starts_with(is_unspaced) {
        word.chars()
            .flat_map(|c| [c, ' '])
            .collect::<String>()
            .into()
    } else {
        word.into()
    }
}

/// An FTS5 expression for one of [`words`]. A word holds no quote, so it cannot become syntax.
pub fn expression(word: &str) -> String {
    match parts(word).collect::<Vec<_>>().as_slice() {
        [_] | [] => format!("\"{}\"", spaced(word)),
        parts => format!("(\"{word}\" OR \"{}\")", parts.join(" ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_indexed_whole_and_in_parts_and_unspaced_text_by_character() {
        assert_eq!(
            indexed("parseHTTPHeader(a_b) 用v2数据"),
            "parseHTTPHeader parse HTTP Header a b 用  v2 数 据  "
        );
    }

    #[test]
    fn a_query_is_only_words() {
        let query: Vec<_> = words("NEAR(\"a\" -userId*) 数据").map(expression).collect();
        assert_eq!(
            query,
            [
                "\"NEAR\"",
                "\"a\"",
                "(\"userId\" OR \"user Id\")",
                "\"数 据 \""
            ]
        );
    }
}
