//! Values that follow a name which says that they are secret.

use std::ops::Range;

use super::{Found, randomness};
use crate::text;

/// How surely a name is that of a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    /// As `OPENROUTER_KEY`. Only a long, generated value counts.
    Possible,
    /// As `token`, which a parser has too. A word does not count.
    Likely,
    /// As `password`, which people make of words.
    Certain,
}

#[rustfmt::skip]
const CERTAIN: [&str; 34] = [
    "password", "passwd", "passphrase", "secret", "apikey", "accesskey", "secretkey", "privatekey",
    "accountkey", "passwort", "kennwort", "motdepasse", "contraseña", "contrasena", "senha", "hasło",
    "wachtwoord", "lösenord", "salasana", "parola", "şifre", "пароль", "密码", "密碼", "口令", "密钥", "密鑰",
    "秘钥", "パスワード", "暗証番号", "비밀번호", "암호", "mậtkhẩu", "apiキー",
];
const LIKELY: [&str; 7] = [
    "token",
    "токен",
    "令牌",
    "トークン",
    "토큰",
    "credential",
    "credentials",
];
/// These count only as a whole last word: `bypass` and `monkey` are no secrets.
const SHORT_CERTAIN: [&str; 4] = ["pass", "pwd", "pw", "psk"];
const POSSIBLE: [&str; 11] = [
    "key",
    "auth",
    "pat",
    "sig",
    "cookie",
    "salt",
    "clave",
    "clé",
    "chave",
    "ключ",
    "schlüssel",
];
/// A name with one of these words is about a secret, or of a key that is none.
#[rustfmt::skip]
const HARMLESS: [&str; 22] = [
    "id", "url", "uri", "path", "file", "name", "type", "hash", "arn", "ref", "public", "pub", "publishable",
    "cache", "primary", "foreign", "sort", "partition", "idempotency", "object", "page", "fingerprint",
];
#[rustfmt::skip]
const ALGORITHMS: [&str; 14] = [
    "argon2", "bcrypt", "scrypt", "pbkdf2", "sha", "md5", "base64", "utf", "oauth", "ed25519", "hs256", "rs256",
    "aes", "varchar",
];
#[cfg(test)]
pub fn all_names() -> impl Iterator<Item = &'static str> {
    [&CERTAIN[..], &LIKELY, &SHORT_CERTAIN, &POSSIBLE]
        .concat()
        .into_iter()
}
/// Words that stand between a name and its value in a sentence.
const COPULAS: [&str; 12] = [
    "is", "was", "to", "ist", "est", "es", "é", "это", "是", "为", "は", "는",
];
const MAX_NAME_BYTES: usize = 80;
const MAX_VALUE_BYTES: usize = 4096;
const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '「', '」'];

/// As much of a text's end as a name can take.
fn last_bytes(text: &str) -> &str {
    &text[text::head(text, text.len().saturating_sub(MAX_NAME_BYTES)).len()..]
}

/// What kind of name `before` ends in.
fn name_at_end(before: &str) -> Option<Name> {
    let before = before.trim_end_matches([' ', '"', '\'', '*', '`', '\\', ']']);
    let tail = last_bytes(before);
    let is_of_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let name = &tail[tail.trim_end_matches(is_of_name).len()..];
    if name.len() < 2 || !may_be_secret(name) {
        return None;
    }
    let words = words_of(name);
    let last = words.last()?.as_str();
    // `api key` and `mot de passe` are written apart too.
    let joined: String = tail
        .chars()
        .rev()
        .filter(|c| !matches!(c, ' ' | '_' | '-'))
        .take(12)
        .collect();
    let joined = String::from_iter(joined.chars().rev()).to_lowercase();
    let ends_with = |list: &[&str]| list.iter().any(|ending| joined.ends_with(ending));
    let is_secret = |word: &String| {
        [&CERTAIN[..], &LIKELY, &POSSIBLE]
            .iter()
            .any(|list| list.contains(&word.as_str()))
    };
    if ends_with(&CERTAIN) || SHORT_CERTAIN.contains(&last) && words.len() > 1 {
        Some(Name::Certain)
    } else if words.iter().any(|word| HARMLESS.contains(&word.as_str())) {
        None
    } else if ends_with(&LIKELY) || SHORT_CERTAIN.contains(&last) {
        Some(Name::Likely)
    } else {
        words.iter().any(is_secret).then_some(Name::Possible)
    }
}

/// Spares nearly all names the rest of the work. Each ASCII name in the lists holds one of these.
fn may_be_secret(name: &str) -> bool {
    #[rustfmt::skip]
    const STEMS: [&[u8; 2]; 9] = [b"ss", b"pw", b"sk", b"ke", b"cr", b"au", b"sa", b"ig", b"ki"];
    const RARE: [&str; 7] = [
        "pat",
        "woord",
        "contrasena",
        "senha",
        "parola",
        "clave",
        "chave",
    ];
    let holds_stem = |pair: &[u8]| {
        STEMS.contains(&&[pair[0].to_ascii_lowercase(), pair[1].to_ascii_lowercase()])
    };
    let is_rare = |word: &&str| {
        name.len()
            .checked_sub(word.len())
            .is_some_and(|start| name[start..].eq_ignore_ascii_case(word))
    };
    !name.is_ascii() || name.as_bytes().windows(2).any(holds_stem) || RARE.iter().any(is_rare)
}

/// In lower case.
fn words_of(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut was_lower = false;
    for c in name.chars() {
        if !c.is_alphabetic() || was_lower && c.is_uppercase() {
            words.push(String::new());
        }
        was_lower = c.is_lowercase();
        if c.is_alphabetic()
            && let Some(word) = words.last_mut()
        {
            word.extend(c.to_lowercase());
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

struct Value<'a> {
    text: &'a str,
    place: Range<usize>,
    is_quoted: bool,
}

impl<'a> Value<'a> {
    fn after(text: &'a str, sign_end: usize) -> Self {
        let rest = text[sign_end..].trim_start_matches([' ', '\t', '*']);
        let unescaped = rest.trim_start_matches('\\');
        let quote = unescaped.chars().next().filter(|c| QUOTES.contains(c));
        let inside = quote.map_or(rest, |quote| &unescaped[quote.len_utf8()..]);
        let start = text.len() - inside.len();
        let inside = text::head(inside, MAX_VALUE_BYTES);
        let ends = |c: char| match quote {
            Some(quote) if quote.is_ascii() => c == quote || c == '\n',
            Some(_) => QUOTES.contains(&c) || c == '\n',
            None => {
                c.is_whitespace()
                    || QUOTES.contains(&c)
                    || matches!(c, ',' | ';' | '\\')
                    || !c.is_ascii() && !c.is_alphabetic()
                    || text::terms::is_unspaced(c)
            }
        };
        let mut value = inside[..inside.find(ends).unwrap_or(inside.len())].trim_end_matches('\\');
        if quote.is_none() {
            // The next parameter of a URL is no part of it.
            let is_parameter = |at: &usize| {
                value[at + 1..].split_once('=').is_some_and(|(name, _)| {
                    name.chars().all(|c| c.is_ascii_lowercase() || c == '_')
                })
            };
            value = &value[..value.find('&').filter(is_parameter).unwrap_or(value.len())];
            value = value.trim_end_matches(['.', ')', '}', ']']);
        }
        Self {
            text: value,
            place: start..start + value.len(),
            is_quoted: quote.is_some_and(|quote| quote != '`'),
        }
    }

    /// `is_exact` is set for `NAME=value`, with no space.
    fn is_secret(&self, name: Name, is_exact: bool) -> bool {
        let value = self.text;
        // A space shows that the quote closed the name, and opens no value.
        if value.len() < 6
            || value.starts_with(' ')
            || randomness::is_stand_in(value)
            || self.is_reference()
        {
            return false;
        }
        let is_generated = !value.contains(' ') && randomness::is_generated(value);
        let has_digit = value.contains(|c: char| c.is_ascii_digit());
        let is_short_number = value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_digit());
        let is_odd_word = has_digit && !is_short_number && !value.contains([' ', '_'])
            || !self.is_quoted
                && value
                    .trim_end_matches(['!', '?', '*', ':'])
                    .contains(['!', '@', '#', '$', '%', '^']);
        match name {
            Name::Possible => is_generated && value.len() >= 16,
            Name::Likely if !is_exact && self.is_of_design() => false,
            Name::Likely => is_generated || is_odd_word,
            Name::Certain => {
                let names_a_secret = name_at_end(value).is_some() && !has_digit;
                let is_literal = self.is_quoted || is_exact && !value.contains('_');
                is_generated || is_odd_word || is_literal && !names_a_secret && !is_short_number
            }
        }
    }

    /// Whether it is a colour, or words and a number such as `--color-primary-500`.
    fn is_of_design(&self) -> bool {
        let is_colour = |digits: &str| {
            matches!(digits.len(), 6 | 8) && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let is_word = |part: &str| part.bytes().all(|byte| byte.is_ascii_lowercase());
        let is_step =
            |part: &str| part.len() <= 3 && part.starts_with(|c: char| c.is_ascii_digit());
        let is_scale = |(words, step): (&str, &str)| {
            words.split(['-', '.', '/']).all(is_word) && is_step(step)
        };
        self.text.strip_prefix('#').is_some_and(is_colour)
            || self.text.rsplit_once(['-', '.', '/']).is_some_and(is_scale)
    }

    /// Whether it is code, a place or an algorithm.
    fn is_reference(&self) -> bool {
        let value = self.text;
        let is_name = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && part
                    .trim_end_matches(['?', '!'])
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !randomness::is_generated(part)
        };
        let (callee, is_call) = match value.find(['(', '[', '<', '{']) {
            Some(end) => (&value[..end], true),
            None => (value, false),
        };
        let parts = || {
            callee
                .trim_start_matches(['&', '$', '@'])
                .split(['.', ':', '>', '-'])
                .filter(|part| !part.is_empty())
        };
        let is_qualified = callee.contains('.') || callee.contains("::") || callee.contains("->");
        let is_code = !self.is_quoted && (is_call || is_qualified) && parts().all(is_name);
        let is_path = ["/", "./", "../", "~/"]
            .iter()
            .any(|start| value.starts_with(start))
            && !value.split('/').any(randomness::is_generated);
        let lower = value.to_ascii_lowercase();
        let is_algorithm = |name: &&str| {
            lower
                .strip_prefix(name)
                .is_some_and(|rest| rest.len() <= 4 || rest.starts_with(['-', '_', '(']))
        };
        is_code
            || is_path
            || value.contains("://")
            || value.starts_with("arn:")
            || ALGORITHMS.iter().any(is_algorithm)
    }
}

/// Values after `=`, `:`, `:=`, `=>` and their full-width forms.
pub fn find(text: &str, found: &mut Found) {
    let mut examined = 0;
    for sign in memchr::memchr3_iter(b':', b'=', "：".as_bytes()[0], text.as_bytes()) {
        let Some(length) = [":=", "=>", "：", "＝", ":", "="]
            .iter()
            .find(|it| text[sign..].starts_with(**it))
            .map(|it| it.len())
        else {
            continue;
        };
        let rest = &text[sign + length..];
        if sign < examined
            || rest.starts_with([':', '=', '\n', '/']) && !text[sign..].starts_with("=/")
            || text[..sign].ends_with([':', '=', '!'])
        {
            continue;
        }
        let before = &text[..sign];
        let is_quoted = rest.trim_start_matches(' ').starts_with(['"', '\'']);
        let typed = || {
            if is_quoted {
                name_at_end(before_type(before)?)
            } else {
                None
            }
        };
        let Some(name) = name_at_end(before).or_else(typed) else {
            continue;
        };
        let value = Value::after(text, sign + length);
        examined = value.place.end;
        if value.is_secret(
            name,
            text[sign..].starts_with('=') && !rest.starts_with(' '),
        ) {
            found.add(value.place);
        }
    }
}

/// What stands before a type, as in `api_key: str` and `var token string`.
fn before_type(before: &str) -> Option<&str> {
    let line = last_bytes(before).rsplit('\n').next()?;
    match line.rsplit_once(": ") {
        Some((name, annotation)) if !annotation.contains([',', '"', '(', '=']) => Some(name),
        _ => line.trim_end().strip_suffix(" string"),
    }
}

/// A generated value that no sign joins to its name: `--token X`, `the password is X`,
/// `<password>X`, `setPassword("X")`.
pub fn find_after_words(text: &str, run: &Range<usize>, found: &mut Found) {
    let value = &text[run.clone()];
    if !value.contains(|c: char| c.is_ascii_digit()) && !randomness::is_generated(value) {
        return;
    }
    let opened = text[..run.start].trim_end_matches(QUOTES);
    let mut before = opened.trim_end_matches([' ', '(', '>', ',']);
    let is_flag = last_bytes(before)
        .rsplit([' ', '\n'])
        .next()
        .is_some_and(|word| word.starts_with("--"));
    let copula = COPULAS.iter().find_map(|word| {
        before
            .strip_suffix(word)
            .filter(|rest| !word.is_ascii() || rest.ends_with(' '))
    });
    before = copula.unwrap_or(before);
    let Some(name) = name_at_end(before) else {
        return;
    };
    let mut value = Value::after(text, opened.len());
    if let Some((inside, _)) = value.text.split_once("</") {
        value = Value {
            text: inside,
            place: value.place.start..value.place.start + inside.len(),
            ..value
        };
    }
    let is_evident = value.is_quoted || randomness::is_generated(value.text);
    let is_stated = is_flag && name > Name::Possible
        || name == Name::Certain
            && (copula.is_some() || opened.ends_with(['>', '(']) || is_evident);
    // Else only a long, generated value is more than the next word of a sentence.
    let is_named = name > Name::Possible || is_flag || copula.is_some() || before.ends_with("KEY");
    if is_named
        && value.is_secret(
            if is_stated {
                Name::Likely
            } else {
                Name::Possible
            },
            false,
        )
    {
        found.add(value.place);
    }
}

/// Whatever stands in quotes after a password's name in a sentence: `my password is "tulips"`, and
/// `the password for the admin account is "hunter2"`.
pub fn find_quoted_passwords(text: &str, found: &mut Found) {
    const OWNER_WORDS: usize = 5;
    const BEFORE_QUOTE_BYTES: usize = 64;
    /// What a form or a test says of a password.
    const STATES: &str = "required optional invalid incorrect missing hidden expired undefined";
    // Without their first letter, which may be a capital.
    for noun in ["assword", "assphrase", "asscode", "asswort"] {
        for at in memchr::memmem::find_iter(text.as_bytes(), noun) {
            let end = at + noun.len();
            if !text[end..].starts_with(' ') {
                continue;
            }
            let rest = text::head(&text[end..], BEFORE_QUOTE_BYTES);
            let Some((between, _)) = rest.split_once(['"', '\'', '“', '「']) else {
                continue;
            };
            let is_stated = match Vec::from_iter(between.split(' '))[..] {
                ["", ""] => true,
                ["", copula, ""] => COPULAS.contains(&copula),
                ["", "for" | "of" | "to" | "on", ref owner @ .., copula, ""] => {
                    owner.len() <= OWNER_WORDS && COPULAS.contains(&copula)
                }
                _ => false,
            };
            if !is_stated {
                continue;
            }
            let value = Value::after(text, end + between.len());
            let is_closed = text[value.place.end..].starts_with(QUOTES);
            let is_state = STATES
                .split(' ')
                .any(|it| value.text.eq_ignore_ascii_case(it));
            if is_closed && !is_state && value.is_secret(Name::Certain, true) {
                found.add(value.place);
            }
        }
    }
}
