//! The conversations that were harvested while there was no archive.

use super::{ConversationId, Store};
use crate::error::Result;

impl Store {
    /// The newest first.
    pub fn backlog(&self, limit: u32) -> Result<Vec<ConversationId>> {
        let sql = "SELECT conversation FROM backlog ORDER BY 1 DESC LIMIT ?";
        self.rows(sql, [limit], |row| row.get(0))
    }

    pub fn add_to_backlog(&self, conversation: ConversationId) -> Result<()> {
        self.run("INSERT OR IGNORE INTO backlog VALUES (?)", [conversation])
    }

    pub fn clear_backlog(&self, conversation: ConversationId) -> Result<()> {
        self.run("DELETE FROM backlog WHERE conversation = ?", [conversation])
    }
}
