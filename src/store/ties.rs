//! The files that each turn read and changed, the cards that are tied to a file, and the cards that
//! are much alike.

use rusqlite::params;

use super::{ConversationId, Store};
use crate::card::CardId;
use crate::error::Result;
use crate::harvest;

/// The files that a conversation has changed are looked for among so many of its last uses.
const LAST_USES: usize = 500;

/// A file of the project that a turn read or changed.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct FileUse {
    pub exchange: u32,
    /// Relative to the worktree.
    pub path: String,
    pub is_changed: bool,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Tie {
    pub path: String,
    /// How many files the card was tied to at once. It is 0 if the card names the file, and then
    /// the path may lack its first folders.
    pub breadth: usize,
    /// The card's own turn changed no file, and an earlier one changed this.
    pub is_borrowed: bool,
}

fn file_use(row: &rusqlite::Row) -> rusqlite::Result<FileUse> {
    Ok(FileUse {
        exchange: row.get(0)?,
        path: row.get(1)?,
        is_changed: row.get(2)?,
    })
}

impl Store {
    pub fn put_file_use(&self, conversation: ConversationId, file: &FileUse) -> Result<()> {
        let sql = "INSERT INTO files VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE \
            SET is_changed = 1 WHERE excluded.is_changed AND NOT is_changed";
        self.run(
            sql,
            params![conversation, file.exchange, file.path, file.is_changed],
        )
    }

    pub fn file_uses(&self, conversation: ConversationId) -> Result<Vec<FileUse>> {
        let sql = "SELECT exchange, path, is_changed FROM files WHERE conversation = ?";
        self.rows(sql, [conversation], file_use)
    }

    pub fn file_uses_in(
        &self,
        conversation: ConversationId,
        exchange: u32,
    ) -> Result<Vec<FileUse>> {
        let sql =
            "SELECT exchange, path, is_changed FROM files WHERE conversation = ? AND exchange = ?";
        self.rows(sql, params![conversation, exchange], file_use)
    }

    pub fn delete_file_use(&self, conversation: ConversationId, file: &FileUse) -> Result<()> {
        let sql = "DELETE FROM files WHERE conversation = ? AND exchange = ? AND path = ?";
        self.run(sql, params![conversation, file.exchange, file.path])
    }

    /// Up to `limit` of the files that one turn changed.
    pub fn changed_in(
        &self,
        conversation: ConversationId,
        exchange: u32,
        limit: usize,
    ) -> Result<Vec<String>> {
        let sql = "SELECT path FROM files WHERE conversation = ? AND exchange = ? AND is_changed \
            LIMIT ?";
        self.rows(sql, params![conversation, exchange, limit], |row| {
            row.get(0)
        })
    }

    /// The last `limit` files that a conversation changed before a turn.
    pub fn changed_before(
        &self,
        conversation: ConversationId,
        exchange: u32,
        limit: usize,
    ) -> Result<Vec<String>> {
        let sql = "SELECT path FROM (SELECT * FROM files WHERE conversation = ? AND exchange < ? \
            ORDER BY exchange DESC LIMIT ?) WHERE is_changed \
            GROUP BY path ORDER BY max(exchange) DESC LIMIT ?";
        let values = params![conversation, exchange, LAST_USES, limit];
        self.rows(sql, values, |row| row.get(0))
    }

    /// Of two ties to one file, the closer stands.
    pub fn put_tie(&self, card: CardId, tie: &Tie) -> Result<()> {
        let sql = "INSERT INTO ties VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE \
            SET breadth = min(breadth, excluded.breadth), \
            is_borrowed = is_borrowed AND excluded.is_borrowed";
        self.run(sql, params![tie.path, card, tie.breadth, tie.is_borrowed])
    }

    pub(super) fn tie_to_names(&self, card: CardId, text: &str) -> Result<()> {
        for path in harvest::file_names(text) {
            self.put_tie(
                card,
                &Tie {
                    path,
                    breadth: 0,
                    is_borrowed: false,
                },
            )?;
        }
        Ok(())
    }

    /// The closest first.
    pub fn ties_of(&self, card: CardId) -> Result<Vec<Tie>> {
        let sql =
            "SELECT path, breadth, is_borrowed FROM ties WHERE card = ? ORDER BY breadth, path";
        self.rows(sql, [card], |row| {
            Ok(Tie {
                path: row.get(0)?,
                breadth: row.get(1)?,
                is_borrowed: row.get(2)?,
            })
        })
    }

    pub fn delete_tie(&self, card: CardId, path: &str) -> Result<()> {
        let sql = "DELETE FROM ties WHERE path = ? AND card = ?";
        self.run(sql, params![path, card])
    }

    pub(super) fn delete_ties(&self, card: CardId) -> Result<()> {
        self.run("DELETE FROM ties WHERE card = ?", [card])
    }

    /// The newest `limit` cards that have a tie with this very path, each with the tie's breadth.
    pub fn tied_to(&self, path: &str, limit: usize) -> Result<Vec<(CardId, usize)>> {
        let sql = "SELECT card, breadth FROM ties WHERE path = ? ORDER BY card DESC LIMIT ?";
        self.rows(sql, params![path, limit], |row| row.try_into())
    }

    pub fn has_ties(&self) -> Result<bool> {
        Ok(self.row("SELECT 1 FROM ties", [], |_| Ok(()))?.is_some())
    }

    /// The old path keeps its ties, since another branch may still have the file there.
    pub fn follow_rename(&self, old: &str, new: &str) -> Result<()> {
        let name = old.rsplit('/').next().unwrap_or(old);
        let sql = "INSERT OR IGNORE INTO ties SELECT ?3, card, max(breadth, 1), is_borrowed FROM ties \
            WHERE path = ?1 OR path = ?2 AND breadth = 0";
        self.run(sql, [old, name, new])
    }

    pub fn put_like(&self, older: CardId, newer: CardId) -> Result<()> {
        self.run("INSERT OR IGNORE INTO likes VALUES (?, ?)", [older, newer])
    }

    /// Up to `limit` live cards that are newer than this one and much like it, the newest first.
    pub fn newer_likes(&self, card: CardId, limit: usize) -> Result<Vec<CardId>> {
        let sql = "SELECT newer FROM likes CROSS JOIN cards ON id = newer \
            WHERE older = ? AND state = 'live' ORDER BY newer DESC LIMIT ?";
        self.rows(sql, params![card, limit], |row| row.get(0))
    }

    /// The cards that are older than this one and much like it.
    pub fn older_likes(&self, card: CardId) -> Result<Vec<CardId>> {
        let sql = "SELECT older FROM likes WHERE newer = ? ORDER BY older DESC";
        self.rows(sql, [card], |row| row.get(0))
    }

    /// A card that takes another's place is about the same files.
    pub fn pass_on_ties(&self, old: CardId, new: CardId) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO ties SELECT path, ?2, breadth, is_borrowed FROM ties \
            WHERE card = ?1 AND breadth > 0";
        self.run(sql, [old, new])
    }
}
