//! Splits text into words, and names into their parts.

/// Chinese, Japanese, Korean and Thai, whose words a tokenizer cannot tell by spaces alone.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e01}'..='\u{e5b}' | '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}')
        || matches!(c, '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3134f}')
}

/// Runs of letters and digits. A run is all of unspaced characters or holds none.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_letter =
        |c: char| c.is_alphanumeric() || unicode_normalization::char::is_combining_mark(c);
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
