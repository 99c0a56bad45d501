//! Small operations on text that every layer shares: cutting, cleaning, hashing and figures.

pub mod echoes;
pub mod markdown;
pub mod private;
pub mod secrets;
pub mod sentences;
pub mod stems;
pub mod tags;
pub mod terms;
pub mod tokens;

use std::borrow::Cow;
use std::ops::Range;

/// Ends a text that was cut.
pub const CUT_MARK: &str = " […cut]";

/// Cuts to at most `limit` bytes, mark included, on a character boundary.
pub fn cut_bytes(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    format!(
        "{}{CUT_MARK}",
        head(text, limit.saturating_sub(CUT_MARK.len()))
    )
    .into()
}

/// The same, but the cut is in the middle, since a request often follows a long paste.
pub fn cut_middle(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let kept = limit.saturating_sub(CUT_MARK.len() + 1);
    let (start, end) = (head(text, kept - kept / 4), tail(text, kept / 4));
    format!("{start}{CUT_MARK} {end}").into()
}

/// The longest end of `text` within `limit` bytes.
pub fn tail(text: &str, limit: usize) -> &str {
    let mut starts = text.len().saturating_sub(limit)..text.len();
    starts
        .find(|&at| text.is_char_boundary(at))
        .map_or("", |at| &text[at..])
}

/// A text that is put together piece by piece, of which only [`cut_middle`] is wanted.
pub struct Ends {
    text: String,
    limit: usize,
}

impl Ends {
    pub fn within(limit: usize) -> Self {
        Self {
            text: String::new(),
            limit,
        }
    }

    /// White space at the start of the whole is left out.
    pub fn push(&mut self, piece: &str) {
        let piece = if self.text.is_empty() {
            piece.trim_start()
        } else {
            piece
        };
        if piece.len() > 2 * self.limit {
            self.text
                .extend([head(piece, self.limit), tail(piece, self.limit)]);
        } else {
            self.text.push_str(piece);
        }
        if self.text.len() > 4 * self.limit {
            self.text = [head(&self.text, self.limit), tail(&self.text, self.limit)].concat();
        }
    }

    pub fn finish(self) -> String {
        cut_middle(self.text.trim_end(), self.limit).into_owned()
    }
}

/// Cuts to at most `limit` characters, mark included.
pub fn cut_chars(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit || text.chars().nth(limit).is_none() {
        return text.into();
    }
    let kept = text
        .chars()
        .take(limit.saturating_sub(CUT_MARK.chars().count()));
    kept.chain(CUT_MARK.chars()).collect::<String>().into()
}

/// The last `limit` characters, after an ellipsis if there were more.
pub fn tail_chars(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth_back(limit) {
        Some((at, c)) => format!("…{}", &text[at + c.len_utf8()..]).into(),
        None => text.into(),
    }
}

/// The longest start of `text` within `limit` bytes.
pub fn head(text: &str, limit: usize) -> &str {
    let end = (0..=limit.min(text.len()))
        .rev()
        .find(|&at| text.is_char_boundary(at));
    &text[..end.unwrap_or(0)]
}

/// Replaces each of `ranges`, which are sorted and apart, in linear time and without a second copy.
pub fn replace_ranges(text: &mut String, ranges: &[Range<usize>], with: &str) {
    if ranges.is_empty() {
        return;
    }
    let mut bytes = std::mem::take(text).into_bytes();
    let length = bytes.len();
    // Move the text right by the most it can grow, so that writing never overtakes reading.
    let shift: usize = ranges
        .iter()
        .map(|range| with.len().saturating_sub(range.len()))
        .sum();
    bytes.reserve_exact(shift);
    bytes.resize(length + shift, 0);
    bytes.copy_within(..length, shift);
    let mut read = 0;
    let mut written = 0;
    for range in ranges {
        bytes.copy_within(read + shift..range.start + shift, written);
        written += range.start - read;
        bytes[written..written + with.len()].copy_from_slice(with.as_bytes());
        written += with.len();
        read = range.end;
    }
    bytes.copy_within(read + shift.., written);
    bytes.truncate(written + length - read);
    *text = String::from_utf8(bytes)
        .unwrap_or_else(|split| String::from_utf8_lossy(split.as_bytes()).into_owned());
}

/// The places in order, with those that overlap made one.
pub fn joined(mut places: Vec<Range<usize>>) -> Vec<Range<usize>> {
    places.sort_by_key(|place| place.start);
    let mut apart: Vec<Range<usize>> = Vec::new();
    for place in places {
        match apart.last_mut() {
            Some(last) if place.start < last.end => last.end = last.end.max(place.end),
            _ => apart.push(place),
        }
    }
    apart
}

/// Whether a place of `text` is no part of a longer word or number.
pub fn stands_alone(text: &str, place: &Range<usize>) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() && !terms::is_unspaced(c);
    let splits_a_word =
        |at: usize| text[..at].ends_with(is_letter) && text[at..].starts_with(is_letter);
    !place.is_empty() && !splits_a_word(place.start) && !splits_a_word(place.end)
}

/// Where `words` stand alone in `text`.
pub fn places_of_words(text: &str, words: &str) -> Vec<Range<usize>> {
    text.match_indices(words)
        .map(|(start, _)| start..start + words.len())
        .filter(|place| stands_alone(text, place))
        .collect()
}

pub fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Whether a character can steer a terminal, reorder text or hide in it.
/// The two joiners stay, because emoji and Persian need them.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}'
        )
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
}

/// One line that is safe to show: each run of white space is one space, and hidden characters go.
pub fn one_line(text: &str) -> Cow<'_, str> {
    let printable = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if printable && !text.contains("  ") {
        return text.trim().into();
    }
    let mut line = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !line.is_empty() && !line.ends_with(' ') {
            line.push(' ');
        }
        line.extend(word.chars().filter(|&c| !is_hidden(c)));
    }
    line.truncate(line.trim_end().len());
    line.into()
}

/// Text that is safe to show, with its line breaks and tabs.
pub fn visible(text: &str) -> String {
    text.chars()
        .filter(|&c| matches!(c, '\n' | '\t') || !is_hidden(c))
        .collect()
}

/// JSON text with its hidden characters written as escapes, so that it reads the same and shows
/// safely.
pub fn escape_hidden_in_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\n' => safe.push(c),
            _ if is_hidden(c) => safe.extend(
                c.encode_utf16(&mut [0; 2])
                    .iter()
                    .map(|unit| format!("\\u{unit:04x}")),
            ),
            _ => safe.push(c),
        }
    }
    safe
}

pub fn capitalised(word: &str) -> String {
    word.chars()
        .take(1)
        .flat_map(char::to_uppercase)
        .chain(word.chars().skip(1))
        .collect()
}

/// A blake3 hash of several parts, each kept apart from the next.
pub fn hash(parts: &[&[u8]]) -> [u8; 16] {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher
            .update(&(part.len() as u64).to_le_bytes())
            .update(part);
    }
    let mut short = [0; 16];
    short.copy_from_slice(&hasher.finalize().as_bytes()[..16]);
    short
}

/// [`hash`] cut to a number that SQLite and JSON both hold.
pub fn fingerprint(parts: &[&[u8]]) -> i64 {
    u128::from_le_bytes(hash(parts)) as i64
}

/// `1 card`, `2 cards`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b, and 3 more`, on one line.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a String>, most: usize) -> String {
    let mut names = names.into_iter();
    let first: Vec<_> = names
        .by_ref()
        .take(most)
        .map(|name| one_line(name))
        .collect();
    match names.count() {
        0 => first.join(", "),
        more => format!("{}, and {more} more", first.join(", ")),
    }
}

/// A token figure for people: `850`, `45K`, `1.2M`.
pub fn rounded(tokens: u64) -> String {
    match tokens {
        0..1_000 => tokens.to_string(),
        1_000..999_500 => format!("{}K", (tokens + 500) / 1_000),
        _ => format!("{}M", (tokens as f64 / 100_000.0).round() / 10.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_counts_its_own_mark_and_keeps_characters_whole() {
        assert_eq!(cut_bytes("ééééééé", 14), "ééééééé");
        assert_eq!(cut_bytes("éééééééé", 14), "éé […cut]");
        assert_eq!(cut_chars("éééééééééé", 10), "éééééééééé");
        assert_eq!(cut_chars("ééééééééééé", 10), "ééé […cut]");
    }

    #[test]
    fn one_line_drops_what_steers_a_terminal_or_reorders_text() {
        assert_eq!(
            one_line(" a\r\n\tb \u{202e} c\u{1b}[31m\0\u{2028}d "),
            "a b c[31m d"
        );
        assert_eq!(one_line("👩\u{200d}💻"), "👩\u{200d}💻");
    }

    #[test]
    fn ranges_are_replaced_whether_the_text_grows_or_shrinks() {
        let mut text = "a-bé-------c-".to_owned();
        replace_ranges(&mut text, &[1..2, 5..12, 13..14], "+++");
        assert_eq!(text, "a+++bé+++c+++");
    }

    #[test]
    fn figures_are_rounded() {
        let shown = [850, 44_600, 999_499, 999_500, 1_240_000].map(rounded);
        assert_eq!(shown, ["850", "45K", "999K", "1M", "1.2M"]);
    }
}
