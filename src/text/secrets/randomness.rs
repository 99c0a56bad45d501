//! Tells a generated value from words and from the names in code.

/// Words that stand in for a secret in examples.
const STAND_INS: [&str; 10] = [
    "example",
    "your",
    "xxxx",
    "****",
    "placeholder",
    "redacted",
    "changeme",
    "dummy",
    "...",
    "…",
];

/// Whether it changes between letters, capitals and digits more often than a name does.
pub fn is_generated(value: &str) -> bool {
    let class = |byte: &u8| match byte {
        b'a'..=b'z' => Some('a'),
        b'A'..=b'Z' => Some('A'),
        b'0'..=b'9' => Some('0'),
        _ => None,
    };
    let mut digit_edges = 0;
    let mut humps = 0;
    let mut longest_part = 0;
    for part in value.as_bytes().split(|byte| class(byte).is_none()) {
        longest_part = part.len().max(longest_part);
        for pair in part.windows(2) {
            match (class(&pair[0]), class(&pair[1])) {
                (Some('a'), Some('A')) => humps += 1,
                (first, second) if first != second && [first, second].contains(&Some('0')) => {
                    digit_edges += 1;
                }
                _ => {}
            }
        }
    }
    let letters = value.bytes().filter(u8::is_ascii_alphabetic).count();
    let vowels = value
        .bytes()
        .filter(|byte| b"aeiouAEIOU".contains(byte))
        .count();
    let is_unspeakable =
        letters >= 12 && 100 * vowels < 27 * letters && (longest_part >= 16 || humps >= 3);
    let is_long_number = letters == 0 && longest_part >= 12;
    let changes = digit_edges + humps;
    digit_edges >= 3
        || changes >= 5 && 4 * changes >= value.len()
        || changes >= 3 && 5 * changes >= value.len() && 3 * vowels < letters
        || is_unspeakable
        || is_long_number
}

pub fn is_stand_in(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    // A generated value can start or go on so by chance.
    let looks_so = value.starts_with(['$', '<', '{', '[', '%'])
        || STAND_INS.iter().any(|word| lower.contains(word));
    looks_so && !is_generated(value)
        || ["${", "$(", "{{"]
            .iter()
            .any(|opening| value.starts_with(opening))
}
