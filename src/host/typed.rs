//! A prompt that is a command to the ledger, such as `/ledger pin 3`.

use crate::time::Time;

/// The words after `/ledger` that the hooks carry out. The model answers all others.
pub const VERBS: [&str; 13] = [
    "add", "edit", "pin", "unpin", "done", "retire", "restore", "trust", "forget", "off", "on",
    "curate", CONTINUE,
];
const CONTINUE: &str = "continue";
/// The flags that may stand at either end of a card's words.
const FLAGS: [&str; 6] = [
    "--pin",
    "--global",
    "--untrusted",
    "--yes",
    "-y",
    "--dry-run",
];
/// Stands before the name of a skill that came with our plugin.
const PLUGIN: &str = "context-ledger:";
/// No card is longer, and a command line has its limits.
const MAX_BYTES: usize = 16 * 1024;

/// It is as it was typed, with its secrets, and is never stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// In lower case.
    pub verb: String,
    rest: String,
    /// What follows the skill's name.
    pub words: String,
    /// The record shows that the person typed it, and nothing but it.
    pub is_typed: bool,
    pub id: Option<String>,
    pub time: Option<Time>,
}

impl Command {
    /// `signs` are what the host takes before a skill's name.
    pub fn of_prompt(prompt: &str, signs: &[char]) -> Option<Self> {
        let (skill, words) = first_word(prompt.trim_start().strip_prefix(signs)?);
        Self::of_skill(skill, words)
    }

    pub fn of_skill(skill: &str, words: &str) -> Option<Self> {
        let words = words.trim();
        let (first, after) = first_word(words);
        let first = crate::text::head(first, 16).to_lowercase();
        let skill = skill.to_lowercase();
        let (verb, rest) = match skill.trim_start_matches(PLUGIN) {
            "ledger" if VERBS.contains(&&*first) && !is_question(&first, after) => (first, after),
            "handoff" if is_setting(&first) && after.is_empty() => ("handoff".into(), words),
            _ => return None,
        };
        Some(Self {
            verb,
            rest: crate::text::head(rest, MAX_BYTES).to_owned(),
            words: words.to_owned(),
            is_typed: false,
            id: None,
            time: None,
        })
    }

    /// The command that a prompt which a hook is shown may turn out to be.
    pub fn likely_in(prompt: &str, skills: &[String]) -> Option<Self> {
        Self::of_prompt(prompt, &['/', '$', '@'])
            .or_else(|| skills.iter().find_map(|it| Self::of_skill(it, prompt)))
    }

    /// It alone is followed by work, and needs no proof that the person typed it.
    pub fn continues(&self) -> bool {
        self.verb == CONTINUE
    }

    /// The conversation that `continue` names.
    pub fn named(&self) -> Option<&str> {
        let (first, _) = first_word(&self.rest);
        Some(unquoted(first)).filter(|id| id.contains(|c: char| c.is_ascii_digit()))
    }

    pub fn recorded(self, is_typed: bool, id: Option<String>, time: Option<Time>) -> Self {
        Self {
            is_typed,
            id,
            time,
            ..self
        }
    }

    /// Whether more lines follow it, which makes it no whole prompt.
    pub fn has_more_lines(&self) -> bool {
        self.words.contains(['\n', '\r'])
    }

    /// The arguments of `ledger` that say the same. Nobody quotes a card's words in a prompt, so
    /// they are all that is left between the flags.
    pub fn arguments(&self) -> Vec<String> {
        let mut arguments = vec![self.verb.clone()];
        let mut rest = self.rest.as_str();
        match &*self.verb {
            "add" | "edit" => {
                let (name, text) = first_word(without_flags(rest, &mut arguments));
                let text = unquoted(without_flags(text, &mut arguments));
                arguments.extend(["--", name.trim_end_matches(':'), text].map(str::to_owned));
                rest = "";
            }
            "forget" => {
                rest = without_flags(rest, &mut arguments);
                if let Some(text) = rest.strip_prefix("--text") {
                    let text = text.strip_prefix('=').unwrap_or(text).trim_start();
                    arguments.push(format!("--text={}", unquoted(text)));
                    rest = "";
                }
            }
            "off" | "on" if rest.eq_ignore_ascii_case("project") => rest = "--project",
            _ => {}
        }
        let words = rest.split(|c: char| c.is_whitespace() || c == ',');
        arguments.extend(
            words
                .filter(|it| !it.is_empty())
                .map(|it| unquoted(it).into()),
        );
        arguments
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (first, rest.trim_start())
}

/// As in `/ledger on which branch did we do that`.
fn is_question(verb: &str, rest: &str) -> bool {
    match verb {
        "on" => !["", "project", "--project"].contains(&&*first_word(rest).0.to_lowercase()),
        "add" | "edit" | "forget" | "off" => false,
        _ => rest.ends_with('?'),
    }
}

/// The other words of `/handoff` are steps, which the agent takes.
fn is_setting(word: &str) -> bool {
    matches!(word, "on" | "off") || word.starts_with(|c: char| c.is_ascii_digit())
}

/// Moves the flags at both ends of a text into `flags`.
fn without_flags<'a>(mut text: &'a str, flags: &mut Vec<String>) -> &'a str {
    loop {
        let (first, after) = first_word(text);
        let (before, last) = text.rsplit_once(char::is_whitespace).unwrap_or(("", text));
        let (flag, rest) = match FLAGS.contains(&first) {
            true => (first, after),
            false if FLAGS.contains(&last) => (last, before.trim_end()),
            false => return text,
        };
        flags.push(flag.to_owned());
        text = rest;
    }
}

fn unquoted(text: &str) -> &str {
    let inside = |(open, close): (char, char)| {
        let inside = text.strip_prefix(open)?.strip_suffix(close)?;
        (!inside.contains(close)).then_some(inside)
    };
    let pairs = [('"', '"'), ('\'', '\''), ('“', '”')];
    pairs.into_iter().find_map(inside).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_becomes_the_arguments_that_a_shell_would_give() {
        for (prompt, arguments) in [
            ("/ledger pin 3", "pin|3"),
            ("/ledger  Unpin '#3', 4 ", "unpin|#3|4"),
            ("/context-ledger:ledger off project", "off|--project"),
            ("/ledger add note don't use -f", "add|--|note|don't use -f"),
            (
                "/ledger add --global Constraint: \"no tabs\" --pin",
                "add|--global|--pin|--|Constraint|no tabs",
            ),
            ("/ledger edit 3 \"a\" or \"b\"", "edit|--|3|\"a\" or \"b\""),
            ("/ledger forget --text a b --yes", "forget|--yes|--text=a b"),
            ("/handoff 60%", "handoff|60%"),
        ] {
            let command = Command::of_prompt(prompt, &['/']).unwrap();
            assert_eq!(command.arguments().join("|"), arguments);
        }
    }

    #[test]
    fn questions_and_steps_are_the_models() {
        for prompt in [
            "/ledger",
            "/ledger why did we pin that",
            "/ledger on which branch was it",
            "/ledger restore procedure that we chose?",
            "/ledgers pin 3",
            "please run /ledger pin 3",
            "$ledger pin 3",
            "/handoff now",
            "/handoff on the billing work",
        ] {
            assert_eq!(Command::of_prompt(prompt, &['/']), None, "{prompt}");
        }
    }
}
