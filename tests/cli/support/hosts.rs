//! What the tests of Codex and Gemini share.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{World, merged, text};

/// A conversation whose transcript the test writes line by line.
pub struct Talk<'a> {
    pub world: &'a World,
    pub host: &'static str,
    pub id: String,
    pub transcript: PathBuf,
}

impl Talk<'_> {
    pub fn append(&self, line: impl AsRef<str>) -> &Self {
        fs::create_dir_all(self.transcript.parent().unwrap()).unwrap();
        let mut file = OpenOptions::new()
            .create(true)
            .append(true)
            .open(&self.transcript)
            .unwrap();
        writeln!(file, "{}", line.as_ref()).unwrap();
        self
    }

    /// An id that no other record has.
    pub fn next_id(&self) -> String {
        format!(
            "{}-{}",
            self.id,
            self.transcript.metadata().map_or(0, |file| file.len())
        )
    }

    #[track_caller]
    pub fn hook(&self, event: &str, fields: Value) -> Value {
        let common = json!({ "session_id": self.id, "transcript_path": self.transcript, "cwd": self.world.project });
        self.world
            .hook(&[event, "--host", self.host], &merged(common, fields))
    }

    pub fn stop(&self) -> Value {
        self.hook("stop", json!({ "stop_hook_active": false }))
    }

    pub fn prompt(&self, prompt: &str) -> Value {
        self.hook("prompt", json!({ "prompt": prompt }))
    }

    pub fn report(&self, verb: &str) -> Value {
        self.world.json(&[verb, "--session", &self.id])
    }
}

/// The paths of all fields in a reply.
pub fn fields(reply: &Value) -> Vec<String> {
    let inner = |(name, value): (&String, &Value)| match value {
        Value::Object(_) => fields(value)
            .iter()
            .map(|field| format!("{name}.{field}"))
            .collect(),
        _ => vec![name.clone()],
    };
    reply
        .as_object()
        .into_iter()
        .flatten()
        .flat_map(inner)
        .collect()
}

/// The texts of all cards, in any state, that harvesting one file gives.
pub fn harvested(file: &Path, kind: Option<&str>) -> Vec<String> {
    let world = World::new();
    world.ok(&["harvest", file.to_str().unwrap()]);
    assert_eq!(
        world.logged("parse_error"),
        [] as [Value; 0],
        "{}",
        file.display()
    );
    let cards = world.json(&["list", "--all"]);
    let cards = cards
        .as_array()
        .unwrap()
        .iter()
        .filter(|card| kind.is_none_or(|kind| card["kind"] == kind));
    cards.map(|card| text(&card["text"]).to_owned()).collect()
}

/// The words such as `TRUSTED-1` in any card from a recorded sample, each once.
pub fn planted(file: &Path) -> Vec<String> {
    let texts = harvested(file, None);
    let words = texts
        .iter()
        .flat_map(|text| text.split_whitespace())
        .filter(|word| word.contains("TRUSTED-"));
    std::collections::BTreeSet::from_iter(words.map(str::to_owned))
        .into_iter()
        .collect()
}
