//! Lists what was said in a real Claude Code transcript. It shares no code with the harvester, so
//! that a fault there cannot hide itself here.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::support::text;

/// How the texts open that the client writes in the person's name.
const UNTYPED: [&str; 10] = [
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "<ci-monitor-event>",
    "<command-",
    "Caveat:",
    "[Request interrupted",
    "Implement the following plan:",
    "Operation stopped by hook",
    "This session is being continued",
];

/// One record for each line; `null` for a line that is not JSON.
pub fn records(transcript: &str) -> Vec<Value> {
    transcript
        .lines()
        .map(|line| serde_json::from_str(line).unwrap_or_default())
        .collect()
}

/// The text blocks of a record's message.
pub fn said(record: &Value) -> String {
    joined(&record["message"]["content"])
}

fn joined(content: &Value) -> String {
    match content.as_array() {
        Some(blocks) => blocks
            .iter()
            .filter_map(|block| block["text"].as_str())
            .collect::<Vec<_>>()
            .join("\n"),
        None => text(content).to_owned(),
    }
}

pub fn is_main(record: &Value) -> bool {
    ["isSidechain", "isMeta", "isCompactSummary"]
        .iter()
        .all(|flag| record[flag] != true)
}

/// The person's prompts and mid-turn messages, each with the number of its record.
pub fn prompts(records: &[Value]) -> Vec<(usize, String)> {
    let (mut prompts, mut queue) = (Vec::new(), VecDeque::new());
    for (number, record) in records
        .iter()
        .enumerate()
        .filter(|(_, record)| is_main(record))
    {
        let raw = match (text(&record["type"]), text(&record["operation"])) {
            ("user", _) if record["toolUseResult"].is_null() => Some(said(record)),
            ("attachment", _) if record["attachment"]["type"] == "queued_command" => {
                Some(joined(&record["attachment"]["prompt"]))
            }
            ("queue-operation", "enqueue") => {
                queue.push_back(joined(&record["content"]));
                None
            }
            // A message that is removed went into the running turn. One that is dequeued gets a
            // record.
            ("queue-operation", operation) => queue.pop_front().filter(|_| operation == "remove"),
            _ => None,
        };
        prompts.extend(
            raw.as_deref()
                .and_then(typed)
                .map(|prompt| (number, prompt)),
        );
    }
    prompts
}

fn typed(raw: &str) -> Option<String> {
    static ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)\A<command-.*<command-args>(.*)</command-args>").unwrap()
    });
    static INSERTED: LazyLock<Regex> = LazyLock::new(|| {
        let blocks = ["ide_opened_file", "ide_selection", "system-reminder"]
            .map(|tag| format!("<{tag}>.*?</{tag}>"));
        Regex::new(&format!("(?s){}", blocks.join("|"))).unwrap()
    });
    let own = INSERTED.replace_all(raw, "");
    let own = ARGUMENTS
        .captures(own.trim())
        .map_or(&*own, |found| found.get(1).unwrap().as_str())
        .trim();
    (!own.is_empty() && !UNTYPED.iter().any(|opening| own.starts_with(opening)))
        .then(|| own.to_owned())
}

/// So many of so many.
#[derive(Default)]
pub struct Share {
    hits: u32,
    total: u32,
}

impl Share {
    pub fn count(&mut self, is_hit: bool) {
        self.hits += u32::from(is_hit);
        self.total += 1;
    }

    /// Of nothing it is NaN, which meets no target.
    pub fn percent(&self) -> f64 {
        100.0 * f64::from(self.hits) / f64::from(self.total)
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "{} of {} ({:.1}%)",
            self.hits,
            self.total,
            self.percent()
        )
    }
}
