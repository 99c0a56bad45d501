//! The conversations whose transcripts are to be read again: for the messages that the archive
//! lacks, or only for the files that their turns used.

use super::{ConversationId, Store};
use crate::error::Result;

#[derive(Clone, Copy)]
pub struct Rereading {
    pub conversation: ConversationId,
    pub is_for_archive: bool,
}

impl Store {
    /// The newest first. Those that are for the archive wait while there is none.
    pub fn backlog(&self, has_archive: bool, limit: u32) -> Result<Vec<Rereading>> {
        let sql = "SELECT conversation, is_for_archive FROM backlog WHERE is_for_archive <= ? \
            ORDER BY 1 DESC LIMIT ?";
        self.rows(sql, (has_archive, limit), |row| {
            Ok(Rereading {
                conversation: row.get(0)?,
                is_for_archive: row.get(1)?,
            })
        })
    }

    pub fn add_to_backlog(&self, entry: Rereading) -> Result<()> {
        let sql = "INSERT INTO backlog VALUES (?1, ?2) ON CONFLICT DO UPDATE \
            SET is_for_archive = is_for_archive OR ?2";
        self.run(sql, (entry.conversation, entry.is_for_archive))
    }

    pub fn clear_backlog(&self, conversation: ConversationId) -> Result<()> {
        self.run("DELETE FROM backlog WHERE conversation = ?", [conversation])
    }
}
