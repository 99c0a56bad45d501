//! What the meter says to the person and to the model.

use std::path::Path;

use super::policy::{Tier, Verdict};
use crate::card::{Card, CardId};
use crate::config::Settings;
use crate::digest::{Digest, safe_line};
use crate::host::Profile;
use crate::text::tags;
use crate::text::{count, rounded};
use crate::window::activity::{Activity, FileRead};
use crate::window::meter::{Basis, Reading};

const LISTED_FILES: usize = 12;

/// The gate's words, which `check` prints too.
pub fn gate(verdict: Verdict, reading: Option<&Reading>, settings: &Settings) -> String {
    let threshold = settings.gate_threshold;
    match (
        verdict,
        reading
            .filter(|reading| !reading.is_estimate)
            .map(Reading::percent),
    ) {
        (Verdict::Clear, Some(percent)) => format!("Context gate: {percent}% — CLEAR to proceed."),
        (Verdict::Over, Some(percent)) => {
            format!(
                "Context gate DENIED — {percent}% used (threshold: {threshold}%). {}",
                when_over(settings)
            )
        }
        (_, Some(percent)) => format!(
            "Context gate warning: could not measure, because this model's window is a guess. By \
             that guess {percent}% is used (threshold: {threshold}%). `context-ledger config set \
             window TOKENS` settles it."
        ),
        (_, None) => "Context gate warning: could not measure the context, because no response is \
            on record since the start or the last compaction."
            .to_owned(),
    }
}

pub fn when_over(settings: &Settings) -> String {
    format!(
        "Do not start this work here. {} Then ask the person for a fresh conversation.",
        save_state(settings)
    )
}

fn save_state(settings: &Settings) -> String {
    let files: String = settings
        .gate_files
        .iter()
        .map(|file| format!(", {file}"))
        .collect();
    format!(
        "Save your state now: write DECISION:, CONSTRAINT: and TODO: markers in your reply, and \
         update the handoff file {}{files}.",
        settings.handoff_path
    )
}

/// For a gated skill that the person typed, which no hook can deny.
pub fn typed_skill(skill: &str, reading: &Reading, settings: &Settings) -> String {
    format!(
        "Context gate warning: {}% used (threshold: {}%). {} goes ahead because the person typed \
         it, but long work does better in a fresh conversation.",
        reading.percent(),
        settings.gate_threshold,
        safe_line(skill, 100),
    )
}

/// `[Context: ~45K tokens, ~35% used, 8 files read]`. The model's line leaves out the files.
pub fn line(reading: &Reading, files_read: Option<u64>) -> String {
    let files = files_read
        .map(|files| format!(", {} read", count(files, "file")))
        .unwrap_or_default();
    format!(
        "[Context: ~{} tokens, ~{}% used{files}{}]",
        rounded(reading.tokens),
        reading.percent(),
        caveat(reading)
    )
}

pub fn caveat(reading: &Reading) -> &'static str {
    match reading {
        Reading {
            is_estimate: true, ..
        } => ", estimated from the transcript's size",
        _ if reading.limits.window_basis == Basis::Guess => ", of a window that is a guess",
        _ => "",
    }
}

fn fill(reading: &Reading) -> String {
    let left = rounded(reading.until_compaction());
    format!(
        "{}% used{}, ~{left} tokens before {}",
        reading.percent(),
        caveat(reading),
        end_of(reading)
    )
}

pub fn end_of(reading: &Reading) -> &'static str {
    if reading.limits.compacts {
        "the host compacts"
    } else {
        "the window is full"
    }
}

/// All that a tier's report draws on.
pub struct Report<'a> {
    pub reading: &'a Reading,
    pub activity: &'a Activity,
    /// What the ledger holds, in words.
    pub holdings: &'a str,
    pub root: &'a Path,
    pub host: &'a Profile,
}

impl Report<'_> {
    pub fn for_person(&self, tier: Tier) -> String {
        let Profile {
            compact_command,
            handoff_command,
            ..
        } = self.host;
        let opening = format!("Context {}: {}.", tier.name(), fill(self.reading));
        match tier {
            Tier::Ok | Tier::Notice => {
                [
                    opening,
                    format!("{} read.", count(self.activity.files_read(), "file")),
                ]
                .join(" ")
                    + &file_lines(self.activity, self.root)
                        .iter()
                        .map(|line| format!("\n  {line}"))
                        .collect::<String>()
            }
            Tier::Warning => format!(
                "{opening}\nThe ledger holds {}.\nOnly the conversation holds the content of {} \
                 read, {}, tool output and all reasoning that has no marker. Use \
                 {handoff_command} to write it down.",
                self.holdings,
                count(self.activity.files_read(), "file"),
                count(self.activity.large_blocks, "large code block"),
            ),
            Tier::Emergency => {
                format!("{opening} Use {handoff_command}, or run {compact_command} now.")
            }
        }
    }
}

pub const EMERGENCY_ADVICE: &str = "The context is nearly full. Read no more files than you need, \
    and write down what matters as markers.";

/// The most recently touched files, one a line.
pub fn file_lines(activity: &Activity, root: &Path) -> Vec<String> {
    let line = |file: &FileRead| {
        let path = Path::new(&file.path)
            .strip_prefix(root)
            .map_or(file.path.as_str().into(), Path::to_string_lossy);
        let lines = file
            .lines
            .map(|lines| format!("{}, ", count(lines, "line")))
            .unwrap_or_default();
        let stale = if activity.is_stale(file) {
            ", not touched for long"
        } else {
            ""
        };
        format!(
            "{} ({lines}exchange {}{stale})",
            safe_line(&path, 120),
            file.exchange
        )
    };
    let mut lines: Vec<_> = activity
        .files()
        .iter()
        .rev()
        .take(LISTED_FILES)
        .map(line)
        .collect();
    let more = activity.files_read() - lines.len() as u64;
    if more > 0 {
        let stale = activity
            .files()
            .iter()
            .rev()
            .skip(LISTED_FILES)
            .filter(|file| activity.is_stale(file))
            .count();
        lines.push(format!(
            "and {more} more, {stale} of them not touched for long"
        ));
    }
    lines
}

/// The stop gate's reason for the model, and its line for the person.
pub fn stop_gate(reading: &Reading, settings: &Settings, host: &Profile) -> (String, String) {
    let fill = fill(reading);
    let compact = host.compact_command;
    let reason = format!(
        "Context emergency: {fill}. {} Then stop, and tell the person to run {compact}.",
        save_state(settings)
    );
    (
        tags::prompt(&reason),
        format!("Context emergency: {fill}. The agent is saving its state. Then run {compact}."),
    )
}

pub fn pins_over_budget(spilled: u64) -> String {
    format!(
        "pins_over_budget: {} did not fit in the digest. Unpin or retire some, or raise the \
         budget; `ledger stats` lists them.",
        count(spilled, "pinned card")
    )
}

pub fn displaced(names: &[&str]) -> String {
    format!(
        "The pins left no room in the digest for {}. Unpin or retire some, or raise the budget.",
        names.join(" or ")
    )
}

/// A tier's warning for the model, between two tool calls.
pub fn in_mid_turn(tier: Tier, reading: &Reading) -> String {
    let advice = if tier == Tier::Emergency {
        " Read no more files than you need."
    } else {
        ""
    };
    tags::prompt(&format!(
        "Context {}: {}. In your next message, mark what is settled so far with DECISION:, \
         CONSTRAINT: or TODO: lines, then go on.{advice}",
        tier.name(),
        fill(reading)
    ))
}

pub fn loaded(digest: &Digest) -> String {
    let pins = digest.hot.iter().filter(|card| card.pinned).count();
    format!(
        "Ledger: loaded {} ({pins} pinned), about {} tokens.",
        count(digest.hot.len() as u64, "card"),
        digest.tokens()
    )
}

/// `Ledger: saved #3, #4; closed #1.`
pub fn news(saved: &[CardId], pinned: &[CardId], closed: &[CardId]) -> Option<String> {
    const LISTED: usize = 8;
    let mut parts = Vec::new();
    for (verb, ids) in [("saved", saved), ("pinned", pinned), ("closed", closed)] {
        let listed: Vec<_> = ids.iter().take(LISTED).map(CardId::to_string).collect();
        if !ids.is_empty() {
            parts.push(format!(
                "{verb} {}{}",
                listed.join(", "),
                if ids.len() > LISTED { " and more" } else { "" }
            ));
        }
    }
    (!parts.is_empty()).then(|| format!("Ledger: {}.", parts.join("; ")))
}

pub fn orphan(root: &Path) -> String {
    let root = crate::text::one_line(&root.to_string_lossy()).into_owned();
    format!(
        "No folder leads to the ledger of {root} any more. If that was this project, run \
         `ledger adopt {}`.",
        shlex::try_quote(&root).unwrap_or_default()
    )
}

pub fn rewound_pin(card: &Card) -> String {
    format!(
        "The conversation was taken back to before pin {}, so that is retired: \"{}\". To keep it, \
         run `ledger restore {}`.",
        card.id,
        safe_line(&card.text, 120),
        card.id.0
    )
}

pub fn refused_closing(card: &Card) -> String {
    let id = card.id;
    let noun = card.kind.noun();
    let text = safe_line(&card.text, 120);
    format!(
        "The assistant tried to retire or replace {noun} {id}, which is not its own: \"{text}\". \
         It stays. If you agree, write RETIRE: {id}."
    )
}
