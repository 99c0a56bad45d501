//! `ledger demo`: an embedded conversation through the real hooks, in a temporary folder.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Context;
use super::output::{HEADING, STRONG};
use crate::error::Result;
use crate::host;
use crate::install::{Role, Stage};

#[derive(Deserialize)]
struct Script {
    /// The files that the conversation refers to, each with its number of lines.
    files: BTreeMap<String, usize>,
    turns: Vec<(Role, String)>,
    /// What to notice in the digest.
    moral: String,
}

pub fn run(context: &Context) -> Result<()> {
    let script: Script = serde_json::from_str(include_str!("../../hooks/demo/conversation.json"))
        .expect("a test plays the demo");
    let mut stage = Stage::new(host::DEFAULT, &context.env)?;
    for (name, &lines) in &script.files {
        stage.write_file(name, &"//\n".repeat(lines))?;
    }
    for (role, text) in &script.turns {
        if *role == Role::Compaction {
            stage.compact()?;
        } else {
            stage.say(*role, text)?;
        }
    }
    let digest = stage.compact()?;
    if context.json {
        let stats: Value =
            serde_json::from_str(&stage.run(&["stats", "--json"])?).unwrap_or_default();
        return super::output::json(&json!({ "digest": digest, "stats": stats }));
    }
    // The database is about to go, with its folder.
    let stats = stage.run(&["stats"])?;
    let folder = stage.project();
    let folder_name = folder
        .parent()
        .and_then(|folder| folder.file_name())
        .unwrap_or_default()
        .to_string_lossy();
    let stats =
        Vec::from_iter(stats.lines().filter(|line| !line.contains(&*folder_name))).join("\n");
    let sections = [
        (
            "1. A conversation goes through the real hooks",
            script.turns.iter().map(turn).collect(),
        ),
        (
            "2. The window is compacted again, and the agent gets this",
            format!("{digest}\n\n{}\n", script.moral),
        ),
        ("3. ledger stats", stats),
    ];
    let sections =
        sections.map(|(heading, body)| format!("{HEADING}{heading}{HEADING:#}\n\n{body}\n"));
    let ending = "That ran in a temporary folder, which is gone. To use it with your agent, run \
                  `ledger setup`.";
    super::output::styled(&(sections.concat() + ending))
}

fn turn((role, text): &(Role, String)) -> String {
    let (speaker, text) = match role {
        Role::Person => ("you", text.as_str()),
        Role::Assistant => ("agent", text.as_str()),
        Role::Tool => ("tool", text.as_str()),
        Role::Opening | Role::Compaction => ("", "(the window fills and is compacted)"),
    };
    format!(
        "{STRONG}{speaker:>5}{STRONG:#}  {}\n",
        text.replace('\n', "\n       ")
    )
}
