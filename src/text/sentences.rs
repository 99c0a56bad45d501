//! The sentences of a text, and which of them can be quoted by themselves.

/// A longer run without a full stop is pasted, or no single thought.
const MAX_BYTES: usize = 300;
const MIN_WORDS: usize = 3;
/// A permission was for its own task. Quoted to another, it reads as given again.
const PERMISSIONS: [&str; 12] = [
    "i allow",
    "i authorize",
    "i authorise",
    "i permit",
    "my permission",
    "you permission",
    "have permission",
    "you may ",
    "are allowed to",
    "re allowed to",
    "feel free to",
    "this once",
];

pub fn of(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let ends = |&(at, c): &(usize, char)| {
            let is_short_form = || rest[..at].ends_with("e.g") || rest[..at].ends_with("i.e");
            matches!(c, '\n' | '。' | '？' | '！')
                || matches!(c, '.' | '?' | '!')
                    && rest[at + 1..].starts_with(' ')
                    && !is_short_form()
        };
        let end = rest
            .char_indices()
            .find(ends)
            .map_or(rest.len(), |(at, c)| at + c.len_utf8());
        let (sentence, after) = rest.split_at(end);
        rest = after;
        (!sentence.is_empty()).then(|| sentence.trim())
    })
}

/// Those of a line of prose that mean something alone. A heading or a row of a table has none.
pub fn quotable(line: &str) -> impl Iterator<Item = &str> {
    let line = line.trim();
    let is_scrap = line.starts_with(['#', '|', '│']) || line.contains(" | ");
    let prose = if is_scrap { "" } else { line };
    of(prose).filter(|sentence| is_whole(sentence))
}

pub fn grants(sentence: &str) -> bool {
    let lower = sentence.to_lowercase();
    PERMISSIONS.iter().any(|words| lower.contains(words))
}

fn is_whole(sentence: &str) -> bool {
    let is_letter = |c: &char| c.is_alphabetic() || *c == ' ';
    let letters = sentence.chars().filter(is_letter).count();
    let has_words = sentence.split_whitespace().count() >= MIN_WORDS
        || sentence.contains(super::terms::is_unspaced);
    sentence.len() <= MAX_BYTES
        && has_words
        && letters * 4 >= sentence.chars().count() * 3
        && !sentence.ends_with([':', '：'])
        && !["**", "](", "://"]
            .iter()
            .any(|markup| sentence.contains(markup))
        && !grants(sentence)
}

#[cfg(test)]
mod tests {
    use super::quotable;

    #[test]
    fn only_a_whole_sentence_of_prose_is_quoted() {
        let line = "We use tabs, e.g. in Go. Done. I allow you to push. It goes like this:";
        assert_eq!(Vec::from_iter(quotable(line)), ["We use tabs, e.g. in Go."]);
        for scrap in [
            "| the cache | is kept for a day |",
            "the cache | is kept for a day",
            "## The cache is kept",
            "x = f(a[0], 12) + g(34);",
        ] {
            assert_eq!(quotable(scrap).count(), 0, "{scrap}");
        }
    }
}
