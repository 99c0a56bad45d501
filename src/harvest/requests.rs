//! Tells a request from bare assent.

/// A message of only these words asks for nothing of its own.
const ASSENT: &[&str] = &[
    "y",
    "n",
    "yes",
    "yeah",
    "yep",
    "yup",
    "no",
    "nope",
    "ok",
    "okay",
    "k",
    "sure",
    "please",
    "thanks",
    "thank",
    "you",
    "thx",
    "go",
    "on",
    "ahead",
    "do",
    "it",
    "that",
    "continue",
    "proceed",
    "good",
    "great",
    "perfect",
    "nice",
    "fine",
    "cool",
    "lgtm",
    "looks",
    "sounds",
    "done",
    "agreed",
    "approved",
    "correct",
    "right",
    "keep",
    "going",
    "hi",
    "hello",
    "ja",
    "oui",
    "si",
    "sí",
    "да",
    "好",
    "好的",
    "是",
    "是的",
    "继续",
    "可以",
    "谢谢",
    "はい",
    "続けて",
    "ありがとう",
];
/// Routine steps, which are assent too in a message of at most [`ROUTINE_WORDS`] words.
const ROUTINE: &[&str] = &[
    "push", "commit", "off", "and", "again", "try", "retry", "next", "now",
];
const ROUTINE_WORDS: usize = 3;

pub fn is_substantive(prose: &str) -> bool {
    let words = || {
        prose
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
    };
    let is_short = words().nth(ROUTINE_WORDS).is_none();
    words().any(|word| {
        let word = word.to_lowercase();
        // A lone letter or digit picks one of the assistant's options.
        let is_routine = ROUTINE.contains(&word.as_str()) || word.len() == 1;
        !(ASSENT.contains(&word.as_str()) || is_short && is_routine)
    })
}
