//! Every setting, once: its name, its meaning, and the values that it takes.

use std::ops::RangeInclusive;
use std::path::{Component, Path};

use serde_json::{Value, json};

use super::Settings;
use crate::error::{Error, Result};

pub const VARIABLE_PREFIX: &str = "CONTEXT_LEDGER_";
const PERCENT: RangeInclusive<u64> = 1..=100;
const MAX_WEIGHT: f64 = 1000.0;

/// A parser's refusal: what the value should have been.
type Parsed<T> = Result<T, String>;

pub struct Key {
    pub name: &'static str,
    pub about: &'static str,
    read: fn(&Settings) -> Value,
    write: fn(&mut Settings, &str) -> Parsed<()>,
}

macro_rules! keys {
    ($($name:literal, $($field:ident).+, $parse:expr, $about:literal;)+) => {
        &[$(Key {
            name: $name,
            about: $about,
            read: |settings| json!(settings.$($field).+),
            write: |settings, text| {
                let parse: fn(&str) -> Parsed<_> = $parse;
                settings.$($field).+ = parse(text)?;
                Ok(())
            },
        }),+]
    };
}

pub const KEYS: &[Key] = keys! {
    "enabled", enabled, switch, "Off, nothing is stored or injected. `ledger off --project` sets it";
    "feedback", feedback, switch, "Show one line when a digest is loaded, and when a turn saved, pinned or closed cards";
    "budget", budget, |text| whole(text, 1..=1_000_000),
        "The most estimated tokens of cards and quotations that a conversation gets between two compactions";
    "window", window, |text| whole(text, 1_000..=100_000_000).map(Some),
        "The context window in tokens. Unset, the host or the model table gives it";
    "digest.file", digest_file, switch, "Keep the marked cards of the latest digest in `.context/digest.md`";
    "gate.threshold", gate_threshold, |text| whole(text, PERCENT),
        "Above this percent the gate denies the listed skills";
    "gate.skills", gate_skills, list, "The skills that the gate denies";
    "gate.files", gate_files, list, "The files in which a denied agent is told to save its state";
    "handoff.threshold", handoff_threshold, |text| whole(text, 5..=95),
        "A turn that ends above this percent starts a handoff";
    "handoff.mode", handoff_mode,
        |text| text.parse().map(Some).map_err(|_| "auto, ask or off".into()),
        "`auto`, `ask` or `off`. Unset, it is `auto` with the plugin and `ask` with plain hooks";
    "handoff.path", handoff_path, inner_path, "The handoff file, relative to the worktree";
    "tier.notice", tiers.notice, |text| whole(text, PERCENT),
        "Above this percent the person gets a notice";
    "tier.warning", tiers.warning, |text| whole(text, PERCENT),
        "Above this percent the person gets a warning";
    "tier.emergency", tiers.emergency, |text| whole(text, PERCENT),
        "Above this percent Stop is blocked once";
    "report.every", report_every, |text| whole(text, 0..=10_000),
        "Exchanges between two budget lines for the person; 0 for none";
    "recall.enabled", recall, switch, "Give the cards and quotations that match a prompt or a file";
    "archive.enabled", archive.enabled, switch,
        "Keep every message of yours and the main assistant's, for `recall` and `show`";
    "archive.keep_days", archive.keep_days, |text| whole(text, 1..=100_000).map(Some),
        "Delete archived messages that are older. Unset, they stay for good";
    "score.recency", weights.recency, weight, "Weight of how lately a card was said";
    "score.repeats", weights.repeats, weight, "Weight of the person's repeats";
    "score.kind", weights.kind, weight, "Weight of the card's kind";
    "score.author", weights.author, weight, "Weight of the person being the author";
    "score.size", weights.size, weight, "Weight of being short";
};

pub fn key(name: &str) -> Result<&'static Key> {
    KEYS.iter()
        .find(|key| key.name.eq_ignore_ascii_case(name.trim()))
        .ok_or_else(|| {
            Error::invalid(
                format!("{name:?} is not a setting"),
                "Run `ledger config get` to see the settings.",
            )
        })
}

impl Key {
    /// The value in force; `null` where it is unset.
    pub fn get(&self, settings: &Settings) -> Value {
        (self.read)(settings)
    }

    pub fn set(&self, settings: &mut Settings, text: &str) -> Result<()> {
        (self.write)(settings, text.trim()).map_err(|wanted| {
            let shown = crate::text::secrets::redacted(&crate::text::cut_chars(text, 80));
            Error::invalid(
                format!("{} takes {wanted}, not {shown:?}", self.name),
                "Choose another value.",
            )
        })
    }

    /// The environment variable that overrides it.
    pub fn variable(&self) -> String {
        format!(
            "{VARIABLE_PREFIX}{}",
            self.name.to_ascii_uppercase().replace('.', "_")
        )
    }
}

/// Takes `4000`, `4,000`, `4_000` and `30%`.
fn whole(text: &str, range: RangeInclusive<u64>) -> Parsed<u64> {
    let digits = match text.strip_suffix('%') {
        Some(percent) if range.end() <= PERCENT.end() => percent.trim_end(),
        _ => text,
    };
    let is_grouped = digits
        .split([',', '_'])
        .skip(1)
        .all(|group| group.len() == 3);
    let number = digits
        .replace([',', '_'], "")
        .parse()
        .ok()
        .filter(|number| is_grouped && range.contains(number));
    number.ok_or_else(|| format!("a whole number from {} to {}", range.start(), range.end()))
}

fn weight(text: &str) -> Parsed<f64> {
    let weight = text
        .parse()
        .ok()
        .filter(|weight| (0.0..=MAX_WEIGHT).contains(weight));
    weight.ok_or_else(|| format!("a number from 0 to {MAX_WEIGHT}"))
}

fn switch(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "on" | "yes" | "1" => Ok(true),
        "false" | "off" | "no" | "0" => Ok(false),
        _ => Err("true or false".into()),
    }
}

/// Takes `a, b` and `["a", "b"]`.
fn list(text: &str) -> Parsed<Vec<String>> {
    let inner = text
        .strip_prefix('[')
        .and_then(|text| text.strip_suffix(']'))
        .unwrap_or(text);
    let items = inner
        .split(',')
        .map(|item| item.trim().trim_matches(['"', '\'']));
    Ok(items
        .filter(|item| !item.is_empty())
        .map(str::to_owned)
        .collect())
}

fn inner_path(text: &str) -> Parsed<String> {
    let stays_inside = Path::new(text)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    (stays_inside && !text.is_empty())
        .then(|| text.to_owned())
        .ok_or_else(|| "a relative path inside the project".into())
}
