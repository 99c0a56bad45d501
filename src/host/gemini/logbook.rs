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

#[derive(Deserialize)]
struct Line {
    message: String,
    timestamp: Time,
}

/// What was typed in one conversation, oldest first.
#[derive(Default)]
pub struct Logbook(Vec<Line>);

impl Logbook {
    pub fn beside(chat: &Path, session: &str) -> Self {
        let file = chat.ancestors().nth(2).unwrap_or(chat).join("logs.json");
        let bytes = files::read(&file, MAX_BYTES).unwrap_or_default();
        // The id is an entry's first value, so the entry opens at the brace before it.
        let entry_at = |id: usize| {
            let start = memchr::memrchr(b'{', &bytes[..id])?;
            Line::deserialize(&mut serde_json::Deserializer::from_slice(&bytes[start..])).ok()
        };
        Self(
            memmem::find_iter(&bytes, &format!("\"{session}\""))
                .filter_map(entry_at)
                .collect(),
        )
    }

    /// The command that a prompt was expanded from, if it was.
    pub fn command_behind(&self, prompt: &str, time: Time) -> Option<&str> {
        let was_typed = |line: &Line| {
            !line.message.trim().is_empty() && prompt.trim_start().starts_with(line.message.trim())
        };
        if self.0.iter().any(was_typed) {
            return None;
        }
        let last = self.0.iter().rfind(|line| line.timestamp <= time)?;
        last.message.starts_with('/').then_some(&last.message)
    }
}
