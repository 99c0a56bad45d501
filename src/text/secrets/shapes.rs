//! Secrets that a pattern gives away.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{Found, randomness};

/// Pasted JSON, URLs, Markdown and coloured logs glue a secret to a letter, a digit or `_`.
const WORD_START: &str = r"(?:\b|_|\\[nrt]|%[0-9A-Fa-f]{2}|\[[0-9;]*m)";

pub struct Shape {
    /// Whether a run of characters, with the text before it, may be part of one. The pattern is
    /// compiled only then.
    hint: fn(before: &str, run: &str) -> bool,
    /// Group 1 is the secret, or else the whole match. A leading `\b` stands for [`WORD_START`].
    pattern: &'static str,
    /// What stands before the secret, the secret, and what follows. A `|` splits the secret, so
    /// that no scanner takes this file for a leak.
    #[cfg_attr(not(test), expect(dead_code))]
    pub example: [&'static str; 3],
    #[cfg_attr(not(test), expect(dead_code))]
    pub counter_example: &'static str,
}

pub const SHAPES: &[Shape] = &[
    Shape {
        hint: |_, run| {
            run.len() >= 20
                && ["AKIA", "ASIA", "ABIA", "ACCA"]
                    .iter()
                    .any(|start| run.contains(start))
        },
        pattern: r"\bA(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}\b",
        example: ["", "AKIA|0A1B2C3D4E5F6G7H", ""],
        counter_example: "ASIAN_MARKETS_OPENING_HOURS",
    },
    Shape {
        hint: |_, run| run.len() >= 20 && run.contains("eyJ"),
        pattern: r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
        example: ["", "eyJ|hbGciOiJIUzI1NiJ9.0a1B2c3D4e5F.6g7H8i9J", ""],
        counter_example: "a header such as eyJhbGciOiJIUzI1NiJ9 alone",
    },
    Shape {
        hint: |_, run| run.contains("/services/T") || run.contains("webhook") && run.len() > 40,
        pattern: r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|webhook\.office\.com/webhookb2)/([\w/@-]{20,})",
        example: [
            "https://hooks.slack.com/services/",
            "T0123/|B0123/0a1B2c3D4e5F",
            "",
        ],
        counter_example: "https://hooks.slack.com/services/TEAM/...",
    },
    Shape {
        hint: |before, run| run.len() >= 35 && run.starts_with('A') && before.ends_with(':'),
        pattern: r"(\d{5,16}:A[\w-]{34})",
        example: [
            "https://api.telegram.org/bot",
            "1234567|:AA0a1B2c3D4e5F6g7H8i9J0a1B2c3D4e5F6",
            "/getMe",
        ],
        counter_example: "12:AVeryLongNameOfAClassInSomeProgram99",
    },
    Shape {
        hint: |_, run| {
            run.len() >= 34 && (run.contains("SK") || run.contains("-us") || run.contains("_mmk"))
        },
        pattern: r"\b(?:SK[0-9a-fA-F]{32}|[0-9a-f]{32}-us\d{1,2}|[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk)\b",
        example: ["", "SK|0a1b2c3d4e5f60718293a4b5c6d7e8f9", ""],
        counter_example: "TASK0a1b2c3d4e5f60718293a4b5c6d7e8f9",
    },
    Shape {
        hint: |_, run| run.len() >= 37 && (run.contains("Q~") || run.contains(".atlasv1.")),
        pattern: r"\b(?:[\w.~]{3}\dQ~[\w.~-]{31,34}|[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,})",
        example: ["", "abc8Q~|0a1B2c3D4e5F6g7H8i9J0a1B2c3D4e5F6g", ""],
        counter_example: "docs/the-long-list-of-questions/FAQ~draft",
    },
    Shape {
        hint: |before, run| {
            let schemes = ["earer ", "Basic ", "basic ", "oken "];
            run.len() >= 12
                && schemes.iter().any(|scheme| before.ends_with(scheme))
                && !run
                    .bytes()
                    .all(|byte| byte.is_ascii_lowercase() || byte == b'-')
        },
        pattern: r#"(?:[Bb]earer|[:=] *['"]?(?:[Bb]asic|[Tt]oken)) +([\w.~+/-]*(?:\d|[a-z][A-Z]{2})[\w.~+/-]{6,}=*|[\w.~+/-]{10,}\d[\w.~+/-]*=*)"#,
        example: ["Authorization: Bearer ", "0a1B2c3D|4e5F6g7H8i9J", ""],
        counter_example: "Authorization: Bearer ACCESS_TOKEN_OF_THE_USER",
    },
];

/// These have no long run of characters to go by. Each comes with bytes that its text must hold.
pub const MARKED_SHAPES: &[(&str, Shape)] = &[
    (
        "://",
        Shape {
            hint: |_, rest| {
                rest.split(char::is_whitespace).next().is_some_and(|url| {
                    url.split_once('@')
                        .is_some_and(|(user, _)| user.contains(':'))
                })
            },
            pattern: r"://[^\s:/@]*:([^\s/]+)@",
            example: ["postgres://app:", "hunter|2x", "@db/app"],
            counter_example: "postgres://app:${DB_PASSWORD}@db/app and https://user:password@host",
        },
    ),
    (
        "://",
        Shape {
            hint: |_, rest| {
                let user = rest["://".len()..].split(['@', ':', '/', ' ', '.']).next();
                rest.contains('@') && user.is_some_and(randomness::is_generated)
            },
            pattern: r"://([\w-]{10,})(?::|:x-oauth-basic)?@",
            example: ["https://", "0a1B2c3D|4e5F6g7H8i9J", "@git.test/a.git"],
            counter_example: "https://release-robot@git.test/a.git",
        },
    ),
    (
        "PRIVATE KEY",
        Shape {
            hint: |_, _| true,
            pattern: concat!(
                r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----",
                r#"(?:(?:[\s"',+>#]|\\+[nr])*(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*|[A-Za-z0-9+/=]{16,}))+"#,
                r#"(?:(?:[\s"',+>#]|\\+[nr]|[A-Za-z0-9/=]){0,64}-----END [A-Z ]*-----)?"#,
                r"|-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\+[nr])+[A-Za-z0-9+/=]+(?:\s|\\+[nr])+-----END [A-Z ]*-----",
            ),
            example: [
                "",
                "-----BEGIN RSA PRIVATE| KEY-----\nMIIB0a1B2c3D4e5F6g7H8i9J\n0a==\n-----END RSA PRIVATE KEY-----",
                "",
            ],
            counter_example: "It starts with -----BEGIN PRIVATE KEY----- and is no certificate.\nNOTE: check",
        },
    ),
    (
        "curl ",
        Shape {
            hint: |_, rest| rest.contains(" -u ") || rest.contains(" --user "),
            pattern: r#"curl [^\n]*?(?:-u|--user) +['"]?[^\s:'"]+:([^\s'"]{4,})"#,
            example: ["curl -s -u admin:", "hunter|2x", " https://host"],
            counter_example: "curl -u admin:$PASSWORD https://host",
        },
    ),
    (
        "mysql ",
        Shape {
            hint: |_, rest| rest.contains(" -p"),
            pattern: r#"mysql [^\n]*? -p['"]?([^\s'"]{6,})"#,
            example: ["mysql -u root -p", "hunter|2x", " shop"],
            counter_example: "mysql -u root -p shop_database",
        },
    ),
    (
        "sshpass ",
        Shape {
            hint: |_, rest| rest.contains("-p"),
            pattern: r#"sshpass -p *['"]?([^\s'"]{6,})"#,
            example: ["sshpass -p ", "hunter|2x", " ssh host"],
            counter_example: "sshpass -p $PASSWORD ssh host",
        },
    ),
    (
        "docker login ",
        Shape {
            hint: |_, rest| rest.contains("-p "),
            pattern: r#"docker login (?:[^\n]*? )?-p +['"]?([^\s'"]{6,})"#,
            example: ["docker login -u ci -p ", "hunter|2x", " registry.test"],
            counter_example: "docker login -u ci -p $PASSWORD registry.test",
        },
    ),
];

/// A hint looks at this much of a text.
const HINT_BYTES: usize = 512;
/// What people write in a password's place in a URL.
const PASSWORD_WORDS: [&str; 9] = [
    "pass", "password", "passwd", "pwd", "secret", "token", "cred", "pw", "key",
];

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

    fn find(&self, compiled: &OnceLock<Regex>, text: &str, found: &mut Found) {
        for hit in compiled
            .get_or_init(|| self.compile())
            .captures_iter(text.as_bytes())
        {
            let Some(secret) = hit.get(1).or(hit.get(0)) else {
                continue;
            };
            let words = String::from_utf8_lossy(secret.as_bytes());
            let is_word = PASSWORD_WORDS
                .iter()
                .any(|word| words.eq_ignore_ascii_case(word));
            let is_password = hit.get(1).is_some() && !self.pattern.starts_with(r"\b");
            // As in `http://localhost:3000?email=a@b.com`.
            let is_port = words
                .split_once(['?', '#'])
                .is_some_and(|(port, query)| port.parse::<u16>().is_ok() && query.contains('='));
            if !(is_password && (is_word || is_port || randomness::is_stand_in(&words))) {
                found.add(secret.range());
            }
        }
    }
}

/// Which of the shapes a text may hold.
#[derive(Default)]
pub struct Hints([bool; SHAPES.len()]);

impl Hints {
    pub fn see(&mut self, text: &str, run: &Range<usize>) {
        if run.len() < 12 {
            return;
        }
        for (is_hinted, shape) in self.0.iter_mut().zip(SHAPES) {
            *is_hinted = *is_hinted || (shape.hint)(&text[..run.start], &text[run.clone()]);
        }
    }

    pub fn find(self, text: &str, found: &mut Found) {
        static COMPILED: [OnceLock<Regex>; SHAPES.len() + MARKED_SHAPES.len()] =
            [const { OnceLock::new() }; SHAPES.len() + MARKED_SHAPES.len()];
        let marked = MARKED_SHAPES.iter().map(|(mark, shape)| {
            let hints = |at| (shape.hint)("", crate::text::head(&text[at..], HINT_BYTES));
            (
                shape,
                memchr::memmem::find_iter(text.as_bytes(), mark).any(hints),
            )
        });
        for ((shape, is_hinted), compiled) in SHAPES.iter().zip(self.0).chain(marked).zip(&COMPILED)
        {
            if is_hinted {
                shape.find(compiled, text, found);
            }
        }
    }
}
