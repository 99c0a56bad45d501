//! The labels that hosts give their conversations.

use rusqlite::params;

use super::{ConversationId, Store};
use crate::error::Result;
use crate::host::Title;

impl Store {
    /// The person's last title wins over any of a model's.
    pub fn put_title(&self, conversation: ConversationId, title: &Title) -> Result<()> {
        let sql = "INSERT INTO titles VALUES (?1, ?2, ?3, 0) ON CONFLICT DO UPDATE \
                   SET text = ?2, is_chosen = ?3 \
                   WHERE text IS NOT ?2 AND (?3 OR NOT is_chosen AND NOT is_withheld)";
        self.run(sql, params![conversation, title.text, title.is_chosen])
    }

    /// Drops a model's title, now and later.
    pub fn withhold_title(&self, conversation: ConversationId) -> Result<()> {
        let sql = "INSERT INTO titles VALUES (?, NULL, 0, 1) ON CONFLICT DO UPDATE \
                   SET text = iif(is_chosen, text, NULL), is_withheld = 1 WHERE NOT is_withheld";
        self.run(sql, [conversation])
    }

    /// The same, and the person's goes too.
    pub fn drop_title(&self, conversation: ConversationId) -> Result<()> {
        self.run("REPLACE INTO titles VALUES (?, NULL, 0, 1)", [conversation])
    }

    pub fn title(&self, conversation: ConversationId) -> Result<Option<Title>> {
        let sql = "SELECT text, is_chosen FROM titles WHERE conversation = ? AND text NOT NULL";
        self.row(sql, [conversation], |row| {
            Ok(Title {
                text: row.get(0)?,
                is_chosen: row.get(1)?,
            })
        })
    }

    pub fn is_title_withheld(&self, conversation: ConversationId) -> Result<bool> {
        let sql = "SELECT 1 FROM titles WHERE conversation = ? AND is_withheld";
        Ok(self.row(sql, [conversation], |_| Ok(()))?.is_some())
    }
}
