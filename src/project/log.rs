//! The log: JSON lines beside the database, bounded in size. It holds no payload and no card text.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use crate::files;
use crate::text;
use crate::text::secrets;
use crate::time::Time;

/// Past this the file becomes the previous one, so the log is at most twice as large.
const MAX_BYTES: u64 = 256 * 1024;
const MAX_CAUSE_CHARS: usize = 500;
const FILES: [&str; 2] = ["log.1.jsonl", "log.jsonl"];

/// Collects the records of one run, and writes them in one call when it is dropped.
pub struct Log {
    folder: Option<PathBuf>,
    now: Time,
    lines: Mutex<String>,
}

impl Log {
    pub fn new(folder: &Path, now: Time) -> Self {
        Self {
            folder: Some(folder.to_owned()),
            now,
            lines: Mutex::default(),
        }
    }

    pub fn nowhere() -> Self {
        Self {
            folder: None,
            now: Time::default(),
            lines: Mutex::default(),
        }
    }

    fn lines(&self) -> MutexGuard<'_, String> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `fields` is a JSON object.
    pub fn record(&self, event: &str, mut fields: Value) {
        fields["time"] = json!(self.now);
        fields["event"] = json!(event);
        self.lines().extend([&fields.to_string(), "\n"]);
    }

    pub fn failure(&self, event: &str, cause: impl ToString) {
        self.record(
            event,
            json!({
                "cause": text::cut_chars(&secrets::redacted(&cause.to_string()), MAX_CAUSE_CHARS),
            }),
        );
    }

    fn flush(&self) {
        let lines = std::mem::take(&mut *self.lines());
        let Some(folder) = &self.folder else { return };
        let [previous, current] = FILES.map(|name| folder.join(name));

        // There is nowhere left to report a log that cannot be written.
        if !lines.is_empty()
            && let Ok(mut file) =
                files::open_in_private_dir(files::private().append(true), &current)
            && file.write_all(lines.as_bytes()).is_ok()
            && file.metadata().is_ok_and(|file| file.len() > MAX_BYTES)
        {
            let _ = fs::rename(&current, previous);
        }
    }

    /// Drops the records of this run.
    pub fn discard(&self) {
        self.lines().clear();
    }

    /// Every record, oldest first.
    pub fn read(folder: &Path) -> Vec<Value> {
        let contents =
            FILES.map(|name| files::read(&folder.join(name), 64 * MAX_BYTES).unwrap_or_default());
        contents
            .iter()
            .flat_map(|bytes| bytes.split(|&byte| byte == b'\n'))
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect()
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.flush();
    }
}
