//! The words of a card that may be the names of files.

const MAX_NAMES: usize = 16;
const MAX_NAME_BYTES: usize = 256;

/// Each with as many of its folders as the text gives. A word that names no file does no harm,
/// since no tool call will have it for a path.
pub fn file_names(text: &str) -> Vec<String> {
    let is_of_path = |c: char| c.is_alphanumeric() || "._-/\\@[]+".contains(c);
    let words = text
        .split(|c| !is_of_path(c))
        .filter(|word| !word.is_empty());
    let names = words.filter_map(file_name);
    names.take(MAX_NAMES).collect()
}

fn file_name(word: &str) -> Option<String> {
    let word = word.trim_end_matches(['.', ']', '-']);
    let word = word.trim_start_matches(['[', '@']);
    let name = word.rsplit(['/', '\\']).next()?;
    let has_ending = name
        .rsplit_once('.')
        .is_some_and(|(_, ending)| ending.starts_with(char::is_alphabetic));
    let is_like_makefile = name.starts_with(char::is_uppercase) && name.ends_with("file");
    let has_folder = name.len() < word.len() && !name.is_empty();
    (word.len() <= MAX_NAME_BYTES && (has_ending || is_like_makefile || has_folder))
        .then(|| word.replace('\\', "/").trim_start_matches("./").to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_has_an_ending_or_a_folder() {
        let text = "See `./src/a.rs:12`, [b.md](docs\\b.md), @.env and the Makefile in bin/run. \
            Version 1.2 is fine.";
        assert_eq!(
            super::file_names(text),
            [
                "src/a.rs",
                "b.md",
                "docs/b.md",
                ".env",
                "Makefile",
                "bin/run"
            ]
        );
    }
}
