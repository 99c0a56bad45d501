//! When the conversations worked, on which branches and on which files.

use rusqlite::params;

use super::{Conversation, ConversationId, MessageId, Store};
use crate::card::{Author, CardId};
use crate::error::Result;
use crate::time::Time;

/// A message without its words.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub id: MessageId,
    pub exchange: u32,
    pub author: Author,
    pub time: Time,
    pub is_rewound: bool,
}

/// Which conversations a list takes. An unset field takes all.
#[derive(Clone, Debug, Default)]
pub struct ConversationFilter {
    pub branch: Option<String>,
    /// Something was said in this period.
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// One of these files was changed, or a file in one of these folders.
    pub paths: Vec<String>,
}

impl Store {
    /// Those that have a message or a request, the most recently active first.
    pub fn conversations_with_words(
        &self,
        filter: &ConversationFilter,
        limit: usize,
    ) -> Result<Vec<Conversation>> {
        let sql = "SELECT * FROM conversations v WHERE active_at >= ?2 \
            AND (?1 IS NULL OR branch = ?1 \
                OR EXISTS (SELECT 1 FROM branches WHERE conversation = v.id AND name = ?1)) \
            AND (?4 = '[]' OR EXISTS (SELECT 1 FROM files, json_each(?4) p WHERE conversation = v.id \
                AND is_changed AND instr(files.path || '/', p.value || '/') = 1)) \
            AND (EXISTS (SELECT 1 FROM messages WHERE conversation = v.id AND +at >= ?2 AND +at < ?3) \
                OR EXISTS (SELECT 1 FROM cards WHERE state = 'live' AND kind = 'task_state' \
                AND scope = 's:' || v.session AND last_said >= ?2 AND last_said < ?3)) \
            ORDER BY active_at DESC, id DESC LIMIT ?5";
        let values = params![
            filter.branch,
            filter.since.unwrap_or(Time(i64::MIN)),
            filter.until.unwrap_or(Time(i64::MAX)),
            super::values::Json(&filter.paths),
            limit
        ];
        self.rows(sql, values, super::conversations::conversation)
    }

    /// How many were active later, up to `limit`.
    pub fn conversations_after(&self, time: Time, limit: u32) -> Result<u32> {
        let sql = "SELECT count(*) FROM (SELECT 1 FROM conversations WHERE active_at > ? LIMIT ?)";
        Ok(self
            .row(sql, params![time, limit], |row| row.get(0))?
            .unwrap_or(0))
    }

    pub fn put_branch(&self, conversation: ConversationId, name: &str) -> Result<()> {
        self.run(
            "INSERT OR IGNORE INTO branches VALUES (?, ?)",
            params![conversation, name],
        )
    }

    /// From its messages too.
    pub fn drop_branch(&self, conversation: ConversationId, name: &str) -> Result<()> {
        for sql in [
            "DELETE FROM branches WHERE conversation = ? AND name = ?",
            "UPDATE messages SET branch = NULL WHERE conversation = ? AND branch = ?",
        ] {
            self.run(sql, params![conversation, name])?;
        }
        Ok(())
    }

    pub fn branches_of(&self, conversation: ConversationId) -> Result<Vec<String>> {
        let sql = "SELECT name FROM branches WHERE conversation = ?";
        self.rows(sql, [conversation], |row| row.get(0))
    }

    /// In order.
    pub fn moments_of(&self, conversation: ConversationId) -> Result<Vec<Moment>> {
        let sql = "SELECT id, exchange, author, at, rewinds % 2 FROM messages WHERE conversation = ? \
            ORDER BY position, id";
        self.rows(sql, [conversation], |row| {
            Ok(Moment {
                id: row.get(0)?,
                exchange: row.get(1)?,
                author: row.get(2)?,
                time: row.get(3)?,
                is_rewound: row.get(4)?,
            })
        })
    }

    /// Up to `limit` of those in which anything was said in a period, from its end.
    pub fn conversations_between(
        &self,
        from: Time,
        until: Time,
        limit: u32,
    ) -> Result<Vec<ConversationId>> {
        let sql = "SELECT DISTINCT conversation FROM messages WHERE at BETWEEN ? AND ? ORDER BY at DESC LIMIT ?";
        self.rows(sql, params![from, until, limit], |row| row.get(0))
    }

    /// Those that changed a file and were active since `time`.
    pub fn changers_of(&self, path: &str, time: Time) -> Result<Vec<ConversationId>> {
        let sql = "SELECT DISTINCT conversation FROM files CROSS JOIN conversations ON id = conversation \
            WHERE path = ? AND is_changed AND active_at >= ?";
        self.rows(sql, params![path, time], |row| row.get(0))
    }

    /// The marked cards that a conversation said in one exchange, or in any. The oldest come first.
    pub fn marked_in(
        &self,
        conversation: ConversationId,
        exchange: Option<u32>,
    ) -> Result<Vec<CardId>> {
        let sql = "SELECT card FROM events e CROSS JOIN cards c ON c.id = card \
            WHERE e.conversation = ?1 AND (?2 IS NULL OR e.exchange = ?2) AND c.is_marked \
            AND what GLOB '{\"said\"*' GROUP BY card ORDER BY min(position), card";
        self.rows(sql, params![conversation, exchange], |row| row.get(0))
    }

    /// The same for one message.
    pub fn marked_at(&self, conversation: ConversationId, position: u64) -> Result<Vec<CardId>> {
        let sql = "SELECT DISTINCT card FROM events e CROSS JOIN cards c ON c.id = card \
            WHERE e.conversation = ? AND position = ? AND c.is_marked AND what GLOB '{\"said\"*'";
        self.rows(sql, params![conversation, position], |row| row.get(0))
    }
}
