//! The client's own list of what was typed, `logs.json`.
//!
//! With `experimental.contextManagement` a chat records a custom command only as it was expanded,
//! and nothing in the record tells that from typing.

use std::path::Path;

use memchr::memmem;
use serde::Deserialize;

use crate::files;
use crate::time::Time;

const MAX_BYTES: u64 = 4 << 20;
const LOADS: [&str; 4] = [
    "/chat resume",
    "/chat load",
    "/resume resume",
    "/resume load",
];
/// Nobody sends a prompt so soon after such a command.
const REPLAY_MILLISECONDS: i64 = 1500;

#[derive(Deserialize)]
struct Line {
    message: String,
    timestamp: Time,
}

/// What was typed in one conversation, oldest first.
#[derive(Default)]
pub struct Logbook {
    lines: Vec<Line>,
    /// When a saved chat was loaded, in any conversation: the list keeps the old id after `/clear`.
    replays: Vec<Time>,
}

impl Logbook {
    pub fn beside(chat: &Path, session: &str) -> Self {
        let file = chat.ancestors().nth(2).unwrap_or(chat).join("logs.json");
        let bytes = files::read(&file, MAX_BYTES).unwrap_or_default();
        // No brace stands before the id or the opening of the message, except the entry's own.
        let entry_at = |place: usize| {
            let start = memchr::memrchr(b'{', &bytes[..place])?;
            Line::deserialize(&mut serde_json::Deserializer::from_slice(&bytes[start..])).ok()
        };
        let entries_with =
            |words: &str| Vec::from_iter(memmem::find_iter(&bytes, words).filter_map(entry_at));
        let loads = LOADS
            .iter()
            .flat_map(|command| entries_with(&format!("\"{command} ")));
        Self {
            lines: entries_with(&format!("\"{session}\"")),
            replays: loads.map(|line| line.timestamp).collect(),
        }
    }

    /// Whether a record of this time repeats a prompt of a saved chat. It has a new id.
    pub fn replays_at(&self, time: Time) -> bool {
        let mut starts = self.replays.iter();
        starts.any(|start| (start.0..start.0 + REPLAY_MILLISECONDS).contains(&time.0))
    }

    /// The command that a prompt was expanded from, if it was.
    pub fn command_behind(&self, prompt: &str, time: Time) -> Option<&str> {
        let was_typed = |line: &Line| {
            !line.message.trim().is_empty() && prompt.trim_start().starts_with(line.message.trim())
        };
        if self.lines.iter().any(was_typed) {
            return None;
        }
        let last = self.lines.iter().rfind(|line| line.timestamp <= time)?;
        last.message.starts_with('/').then_some(&last.message)
    }
}
