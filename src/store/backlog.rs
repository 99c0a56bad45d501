//! The transcripts that were harvested while there was no archive.

use rusqlite::params;

use super::{ConversationId, Store};
use crate::error::Result;

pub struct Backlog {
    pub conversation: ConversationId,
    /// The offset up to which the archive lacks its messages.
    pub until: u64,
    /// What the second reading has saved.
    pub progress: String,
}

impl Store {
    /// That of the newest conversation.
    pub fn next_backlog(&self) -> Result<Option<Backlog>> {
        let sql =
            "SELECT conversation, until, progress FROM backlog ORDER BY conversation DESC LIMIT 1";
        self.row(sql, [], |row| {
            Ok(Backlog {
                conversation: row.get(0)?,
                until: row.get(1)?,
                progress: row.get(2)?,
            })
        })
    }

    pub fn backlog_until(&self, conversation: ConversationId) -> Result<Option<u64>> {
        self.row(
            "SELECT until FROM backlog WHERE conversation = ?",
            [conversation],
            |row| row.get(0),
        )
    }

    pub fn save_backlog(&self, backlog: &Backlog) -> Result<()> {
        let sql = "REPLACE INTO backlog (conversation, until, progress) VALUES (?, ?, ?)";
        self.run(
            sql,
            params![backlog.conversation, backlog.until, backlog.progress],
        )
    }

    pub fn clear_backlog(&self, conversation: ConversationId) -> Result<()> {
        self.run("DELETE FROM backlog WHERE conversation = ?", [conversation])
    }
}
