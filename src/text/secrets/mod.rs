//! Finds secrets in text and replaces them, before anything is hashed, stored or logged.

mod assigned;
mod randomness;
mod shapes;
mod vendors;

use std::ops::Range;

const REDACTED: &str = "[REDACTED]";
/// No secret that is known by its own look is shorter than this.
const SHORTEST_RUN: usize = 8;

/// Replaces each secret in `text`, and takes out its private spans. It works in place, because a
/// message can be megabytes long.
pub fn redact(text: &mut String) {
    super::private::remove(text);
    let mut found = Found::default();
    assigned::find(text, &mut found);
    assigned::find_quoted_passwords(text, &mut found);
    let mut hints = shapes::Hints::default();
    for run in long_runs(text) {
        hints.see(text, &run);
        // Words are most of the runs, and no key is all lower case.
        if !text[run.clone()]
            .bytes()
            .all(|byte| byte.is_ascii_lowercase())
        {
            vendors::find(text, &run, &mut found);
            assigned::find_after_words(text, &run, &mut found);
        }
    }
    hints.find(text, &mut found);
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

/// A character of the alphabets in which keys are written.
fn is_of_key(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < 128 {
            table[byte as usize] = u8::is_ascii_alphanumeric(&byte)
                || matches!(byte, b'_' | b'-' | b'.' | b'+' | b'/' | b'~');
            byte += 1;
        }
        table
    };
    TABLE[byte as usize]
}

/// The runs of such characters that are long enough. Most of a text is stepped over.
fn long_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut start = 0;
    std::iter::from_fn(move || {
        while let Some(gap) = bytes
            .get(start..start + SHORTEST_RUN)?
            .iter()
            .rposition(|&byte| !is_of_key(byte))
        {
            start += gap + 1;
        }
        let run = start
            ..start
                + bytes[start..]
                    .iter()
                    .take_while(|&&byte| is_of_key(byte))
                    .count();
        start = run.end;
        Some(run)
    })
}

#[cfg(test)]
mod tests;
