//! What a conversation has done to fill its window, for budget reports.

use serde::{Deserialize, Serialize};

/// The list is stored with every turn, so only the most recently touched files stay on it.
const MAX_FILES: usize = 100;
/// A file that was not touched for this many exchanges is called stale.
const STALE_AFTER: u32 = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileRead {
    pub path: String,
    pub lines: Option<u64>,
    /// The exchange in which it was last read.
    pub exchange: u32,
    /// The exchange in which it was last read or changed.
    pub touched: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    /// Prompts of the person that the transcript holds.
    pub recorded: u32,
    /// Prompts that the hook has seen. The newest is not on disk yet.
    announced: u32,
    /// The exchange at which the person restarted the counters.
    reset_at: u32,
    /// Files read since the last compaction, least recently touched first.
    files: Vec<FileRead>,
    /// Files that fell off that list.
    unlisted: u64,
    pub large_blocks: u64,
}

impl Activity {
    /// The number of the running exchange in the whole conversation.
    pub fn current(&self) -> u32 {
        self.recorded.max(self.announced)
    }

    /// Exchanges since the counters were restarted.
    pub fn exchanges(&self) -> u32 {
        self.current().saturating_sub(self.reset_at)
    }

    pub fn announce_prompt(&mut self, is_recorded: bool) {
        self.announced = (self.announced + 1).max(self.recorded + u32::from(!is_recorded));
    }

    pub fn read_file(&mut self, path: String, lines: Option<u64>) {
        let earlier = self.take(&path).and_then(|file| file.lines);
        if self.files.len() == MAX_FILES {
            self.files.remove(0);
            self.unlisted += 1;
        }
        self.files.push(FileRead {
            path,
            lines: lines.or(earlier),
            exchange: self.recorded,
            touched: self.recorded,
        });
    }

    pub fn edit_file(&mut self, path: &str) {
        if let Some(file) = self.take(path) {
            self.files.push(FileRead {
                touched: self.recorded,
                ..file
            });
        }
    }

    fn take(&mut self, path: &str) -> Option<FileRead> {
        self.files
            .iter()
            .rposition(|file| file.path == path)
            .map(|place| self.files.remove(place))
    }

    pub fn files(&self) -> &[FileRead] {
        &self.files
    }

    pub fn files_read(&self) -> u64 {
        self.files.len() as u64 + self.unlisted
    }

    pub fn is_stale(&self, file: &FileRead) -> bool {
        self.current().saturating_sub(file.touched) >= STALE_AFTER
    }

    /// A compaction takes files and code out of the window.
    pub fn empty_window(&mut self) {
        self.files = Vec::new();
        self.unlisted = 0;
        self.large_blocks = 0;
    }

    pub fn reset(&mut self) {
        self.empty_window();
        self.reset_at = self.current();
    }
}
