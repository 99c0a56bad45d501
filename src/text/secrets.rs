//! Finds secrets in text and replaces them, before anything is hashed, stored or logged.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

const REDACTED: &str = "[REDACTED]";
/// No secret with a known shape, nor the URL around one, is shorter than this.
const SHORTEST_SHAPE: usize = 12;
/// Pasted JSON, URLs, Markdown and coloured logs glue a secret to a letter, a digit or `_`.
const WORD_START: &str = r"(?:\b|_|\\[nrt]|%[0-9A-Fa-f]{2}|\[[0-9;]*m)";

/// A secret that its own shape gives away.
struct Shape {
    /// The pattern compiles only when the text holds one of these.
    hints: &'static [&'static str],
    /// Group 1 is the secret, or else the whole match. A leading `\b` stands for [`WORD_START`].
    pattern: &'static str,
    /// The example in three parts (before, secret's start, secret's end), split so that no
    /// scanner takes this file for a leak.
    #[cfg_attr(not(test), expect(dead_code))]
    example: [&'static str; 3],
}

impl Shape {
    fn compile(&self) -> Regex {
        let widened = self
            .pattern
            .strip_prefix(r"\b")
            .map(|secret| format!("{WORD_START}({secret})"));
        // Unicode classes would make each pattern cost milliseconds to compile.
        let built = RegexBuilder::new(widened.as_deref().unwrap_or(self.pattern))
            .unicode(false)
            .build();
        built.expect("a test compiles every pattern")
    }
}

const SHAPES: &[Shape] = &[
    Shape {
        hints: &["sk-"],
        pattern: r"\bsk-(?:[a-z]{2,8}-[\w-]{16,}|[A-Za-z0-9_]{20}[\w-]*)",
        example: ["", "sk-", "ant-api03-0a1B2c3D4e5F6g7H8i9J"],
    },
    Shape {
        hints: &["k_live_", "k_test_", "whsec_"],
        pattern: r"\b(?:[sr]k_(?:live|test)|whsec)_\w{16,}",
        example: ["", "sk_live_", "0a1B2c3D4e5F6g7H8i9J"],
    },
    Shape {
        hints: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        pattern: r"\b(?:gh[pousr]|github_pat)_\w{20,}",
        example: ["", "ghp_", "0a1B2c3D4e5F6g7H8i9J0a1B2c3D4e5F6g7H"],
    },
    Shape {
        hints: &["glpat-", "pypi-", "npm_", "hf_"],
        pattern: r"\b(?:glpat-[\w-]{20,}|pypi-[\w-]{40,}|(?:npm|hf)_[A-Za-z0-9]{30,})",
        example: ["", "glpat-", "0a1B2c3D4e5F6g7H8i9J"],
    },
    Shape {
        hints: &["AKIA", "ASIA"],
        pattern: r"\bA[KS]IA[A-Z0-9]{16}\b",
        example: ["", "AKIA", "0A1B2C3D4E5F6G7H"],
    },
    Shape {
        hints: &["AIza", "ya29."],
        pattern: r"\b(?:AIza|ya29\.)[\w-]{30,}",
        example: ["", "AIza", "0a1B2c3D4e5F6g7H8i9J0a1B2c3D4e5F6g7"],
    },
    Shape {
        hints: &["xox", "xapp-"],
        pattern: r"\b(?:xox[a-z]|xapp)-[\w-]{10,}",
        example: ["", "xoxb-", "0123456789-0a1B2c3D4e5F"],
    },
    Shape {
        hints: &["hooks.slack.com"],
        pattern: r"hooks\.slack\.com/services/([\w/]{20,})",
        example: [
            "https://hooks.slack.com/services/",
            "T0123/",
            "B0123/0a1B2c3D4e5F",
        ],
    },
    Shape {
        hints: &["eyJ"],
        pattern: r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        example: ["", "eyJ", "hbGciOiJIUzI1NiJ9.0a1B2c3D4e5F.6g7H8i9J"],
    },
    Shape {
        hints: &["Bearer ", "bearer ", "Basic "],
        pattern: r"(?:[Bb]earer|: Basic) +([\w.~+/-]{16,}=*)",
        example: ["Authorization: Bearer ", "0a1B2c3D", "4e5F6g7H8i9J"],
    },
    Shape {
        hints: &["@"],
        pattern: r"://[^\s:/@]*:([^\s/]+)@",
        example: ["postgres://app:", "hunter", "2x"],
    },
    Shape {
        hints: &["PRIVATE KEY"],
        pattern: r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\z)",
        example: [
            "",
            "-----BEGIN RSA PRIVATE",
            " KEY-----\nMIIB0a1B\n-----END RSA PRIVATE KEY-----",
        ],
    },
];

/// A value that follows a name with one of these endings is a secret.
const SECRET_NAMES: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "api_key",
    "api-key",
    "api key",
    "access_key",
    "secret_key",
    "private_key",
    "accesskey",
    "secretkey",
    "accountkey",
];

/// Replaces each secret in `text`, and takes out its private spans. It works in place, because a
/// message can be megabytes long.
pub fn redact(text: &mut String) {
    super::private::remove(text);
    let mut found = Found::default();
    find_assigned(text, &mut found);
    find_shaped(text, &mut found);
    if !found.0.is_empty() {
        let bytes = found.replaced_in(std::mem::take(text).into_bytes());
        *text = String::from_utf8(bytes)
            .unwrap_or_else(|split| String::from_utf8_lossy(split.as_bytes()).into_owned());
    }
}

/// A bit for each byte of a text that is secret. A list of ranges could be larger than the text.
#[derive(Default)]
struct Found(Vec<u8>);

impl Found {
    fn add(&mut self, range: Range<usize>) {
        self.0.resize(self.0.len().max(range.end.div_ceil(8)), 0);
        for at in range {
            self.0[at / 8] |= 1 << (at % 8);
        }
    }

    /// Each run of secret bytes shrinks to one byte that UTF-8 never has, and then grows to
    /// [`REDACTED`].
    fn replaced_in(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        const STAND_IN: u8 = 0xff;
        let mut at = 0;
        let mut runs = 0;
        let mut in_run = false;
        bytes.retain_mut(|byte| {
            let is_secret = self
                .0
                .get(at / 8)
                .is_some_and(|bits| bits & (1 << (at % 8)) != 0);
            let goes_on = std::mem::replace(&mut in_run, is_secret) && is_secret;
            if is_secret && !goes_on {
                *byte = STAND_IN;
                runs += 1;
            }
            at += 1;
            !goes_on
        });
        let mut unmoved = bytes.len();
        let mut growth = runs * (REDACTED.len() - 1);
        bytes.reserve_exact(growth);
        bytes.resize(unmoved + growth, 0);
        while let Some(run) = memchr::memrchr(STAND_IN, &bytes[..unmoved]) {
            let after = run + 1 + growth;
            bytes.copy_within(run + 1..unmoved, after);
            bytes[after - REDACTED.len()..after].copy_from_slice(REDACTED.as_bytes());
            unmoved = run;
            growth -= REDACTED.len() - 1;
        }
        bytes
    }
}

/// [`redact`] for a borrowed text.
pub fn redacted(text: &str) -> String {
    let mut text = text.to_owned();
    redact(&mut text);
    text
}

fn find_shaped(text: &str, found: &mut Found) {
    static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    let has_long_word = text
        .as_bytes()
        .split(|&byte| byte == b' ')
        .any(|word| word.len() >= SHORTEST_SHAPE);
    if !has_long_word && !text.contains("-----BEGIN") {
        return;
    }
    let hinted = SHAPES
        .iter()
        .zip(&COMPILED)
        .filter(|(shape, _)| shape.hints.iter().any(|hint| text.contains(hint)));
    for (shape, compiled) in hinted {
        let regex = compiled.get_or_init(|| shape.compile());
        let secrets = regex
            .captures_iter(text.as_bytes())
            .filter_map(|hit| hit.get(1).or(hit.get(0)));
        for secret in secrets {
            found.add(secret.range());
        }
    }
}

/// Values in `NAME=value` and `name: value` where the name says that it is a secret.
fn find_assigned(text: &str, found: &mut Found) {
    let mut examined = 0;
    for sign in memchr::memchr2_iter(b':', b'=', text.as_bytes()) {
        let name = text[..sign]
            .trim_end_matches([' ', '"', '\'', '*', '`'])
            .as_bytes();
        let ends_with = |ending: &&str| {
            name.len() >= ending.len()
                && name[name.len() - ending.len()..].eq_ignore_ascii_case(ending.as_bytes())
        };
        if sign < examined || !SECRET_NAMES.iter().any(ends_with) {
            continue;
        }
        let rest = text[sign + 1..].trim_start_matches([' ', '*']);
        let quote = rest
            .chars()
            .next()
            .filter(|c| matches!(c, '"' | '\'' | '`'));
        let start = text.len() - rest.len() + usize::from(quote.is_some());
        let ends = |c: char| match quote {
            Some(quote) => c == quote || c == '\n',
            None => c.is_whitespace() || matches!(c, '"' | '\'' | '`' | ',' | ';'),
        };
        let value = text[start..].split(ends).next().unwrap_or_default();
        examined = start + value.len();
        let is_exact = text.as_bytes()[sign] == b'=' && (quote.is_some() || start == sign + 1);
        if looks_secret(value, is_exact || quote.is_some_and(|quote| quote != '`')) {
            found.add(start..examined);
        }
    }
}

/// Prose such as `token: optional` and code such as `token = env.TOKEN` hold no secret.
fn looks_secret(value: &str, is_literal: bool) -> bool {
    let is_placeholder = value.starts_with(['$', '<', '{', '[', ':', '=']) || value.ends_with("()");
    let is_number = value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_digit());
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let is_long_word = value.len() >= 20 && !value.contains(['.', '(', '<', '_']);
    value.len() >= 6 && !is_placeholder && !is_number && (is_literal || has_digit || is_long_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_redacts_its_own_example_alone_in_prose_and_after_an_escape() {
        for shape in SHAPES {
            let [before, start, end] = shape.example;
            let after = if before.starts_with("postgres") {
                "@db/app"
            } else {
                ""
            };
            let example = format!("{before}{start}{end}{after}");
            let clean = format!("{before}{REDACTED}{after}");
            assert_eq!(redacted(&example), clean);
            assert_eq!(
                redacted(&format!("用 {example} now")),
                format!("用 {clean} now")
            );
            assert_eq!(redacted(&clean), clean);
            for glued in [r"one\n", r"one\t", "key%3D", "MY_", "\u{1b}[1;32m"] {
                assert_eq!(
                    redacted(&format!("{glued}{example}")),
                    format!("{glued}{clean}")
                );
            }
        }
    }

    #[test]
    fn values_of_secret_names_are_redacted() {
        for (text, clean) in [
            ("DB_PASSWORD=swordfish next", "DB_PASSWORD=[REDACTED] next"),
            (
                r#"{"api_key": "two words"}"#,
                r#"{"api_key": "[REDACTED]"}"#,
            ),
            (
                "token=abcde1 é token=a-far-longer-value-1 token=abcde2",
                "token=[REDACTED] é token=[REDACTED] token=[REDACTED]",
            ),
            ("the Password: hunter22, ok", "the Password: [REDACTED], ok"),
            (
                "aws_secret_access_key = wJa1rXUtn/K7MD",
                "aws_secret_access_key = [REDACTED]",
            ),
        ] {
            assert_eq!(redacted(text), clean);
        }
    }

    #[test]
    fn prose_and_code_about_secrets_stay_verbatim() {
        for text in [
            "the token: optional for now",
            "let token = env.access_token;",
            "PASSWORD=$DB_PASSWORD",
            "max token: 200000",
            "use task-queue-with-a-long-name and sk-learn-compatible",
            "Token::Ident2 and git@example.com:team/app.git",
            "commit 0a1b2c3d4e5f60718293a4b5c6d7e8f901234567",
        ] {
            assert_eq!(redacted(text), text);
        }
    }
}
