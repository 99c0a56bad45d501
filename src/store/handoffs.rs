//! Handoffs, each with its own copy of the text, so that parallel conversations keep their own.

use rusqlite::{Row, params};
use serde::Serialize;

use super::{ConversationId, Store};
use crate::error::Result;
use crate::time::Time;

#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
pub struct StoredHandoff {
    #[serde(skip)]
    pub id: i64,
    #[serde(skip)]
    pub conversation: ConversationId,
    #[serde(skip)]
    pub worktree: String,
    pub time: Time,
    /// Its kickoff waits for the next conversation in the worktree.
    pub waiting: bool,
    /// Relative to the worktree.
    pub path: String,
    pub instructions: String,
    pub kickoff: String,
    pub text: String,
}

fn handoff(row: &Row) -> rusqlite::Result<StoredHandoff> {
    Ok(StoredHandoff {
        id: row.get("id")?,
        conversation: row.get("conversation")?,
        worktree: row.get("worktree")?,
        time: row.get("at")?,
        waiting: row.get("waiting")?,
        path: row.get("path")?,
        instructions: row.get("instructions")?,
        kickoff: row.get("kickoff")?,
        text: row.get("text")?,
    })
}

impl Store {
    /// Stores a handoff and returns its id. Only the newest of a conversation can wait.
    pub fn insert_handoff(&self, new: &StoredHandoff) -> Result<i64> {
        let StoredHandoff {
            conversation,
            worktree,
            time,
            waiting,
            path,
            instructions,
            kickoff,
            text,
            ..
        } = new;
        self.run(
            "UPDATE handoffs SET waiting = 0 WHERE conversation = ? AND at <= ? AND waiting",
            params![conversation, time],
        )?;
        self.run(
            "INSERT INTO handoffs (conversation, worktree, at, waiting, path, instructions, \
             kickoff, text) VALUES (?1, ?2, ?3, ?4 AND NOT EXISTS \
             (SELECT 1 FROM handoffs WHERE conversation = ?1 AND at > ?3), ?5, ?6, ?7, ?8)",
            params![
                conversation,
                worktree,
                time,
                waiting,
                path,
                instructions,
                kickoff,
                text
            ],
        )?;
        Ok(self.connection.last_insert_rowid())
    }

    pub fn handoff(&self, id: i64) -> Result<Option<StoredHandoff>> {
        self.row("SELECT * FROM handoffs WHERE id = ?", [id], handoff)
    }

    /// The newest handoff of a worktree, or the newest that still waits.
    pub fn last_handoff(
        &self,
        worktree: &str,
        only_waiting: bool,
    ) -> Result<Option<StoredHandoff>> {
        let sql = "SELECT * FROM handoffs WHERE worktree = ? AND waiting >= ? \
            ORDER BY at DESC, id DESC LIMIT 1";
        self.row(sql, params![worktree, only_waiting], handoff)
    }

    /// The one with the lowest id above `after`.
    pub fn handoff_after(&self, after: i64) -> Result<Option<StoredHandoff>> {
        self.row(
            "SELECT * FROM handoffs WHERE id > ? ORDER BY id LIMIT 1",
            [after],
            handoff,
        )
    }

    pub fn handoff_at(
        &self,
        conversation: ConversationId,
        time: Time,
    ) -> Result<Option<StoredHandoff>> {
        let sql = "SELECT * FROM handoffs WHERE conversation = ? AND at = ?";
        self.row(sql, params![conversation, time], handoff)
    }

    pub fn rewrite_handoff(&self, changed: &StoredHandoff) -> Result<()> {
        self.run(
            "UPDATE handoffs SET instructions = ?, kickoff = ?, text = ? WHERE id = ?",
            params![
                changed.instructions,
                changed.kickoff,
                changed.text,
                changed.id
            ],
        )
    }

    pub fn delete_handoff(&self, id: i64) -> Result<()> {
        self.run("DELETE FROM handoffs WHERE id = ?", [id])
    }

    pub fn set_waiting(&self, id: i64, waiting: bool) -> Result<()> {
        self.run(
            "UPDATE handoffs SET waiting = ? WHERE id = ?",
            params![waiting, id],
        )
    }

    pub fn recent_kickoffs(&self) -> Result<Vec<String>> {
        self.rows(
            "SELECT kickoff FROM handoffs ORDER BY id DESC LIMIT 32",
            [],
            |row| row.get(0),
        )
    }
}
