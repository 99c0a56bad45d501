//! What one database takes over from another that no other writer does.

use rusqlite::params;

use super::{CardKey, ConversationId, Marks, Scope, Store};
use crate::error::Result;

impl Scope {
    /// The scope that this one has in the ledger of `worktree`, where its conversation has the id
    /// that `renumbered` gives.
    pub fn adopted(
        &self,
        worktree: &str,
        renumbered: impl Fn(ConversationId) -> ConversationId,
    ) -> Self {
        match self.0.split_once(':') {
            Some(("w", "")) => Self(format!("w:{worktree}")),
            Some(("c", id)) => Self(format!(
                "c:{}",
                renumbered(ConversationId(id.parse().unwrap_or(0))).0
            )),
            _ => self.clone(),
        }
    }
}

impl Store {
    /// Takes over which messages `other` has seen, so that no transcript is harvested twice. A
    /// rewind to one of them takes back no card, since the cards' ids have changed.
    pub fn adopt_seen(
        &self,
        other: &Self,
        renumbered: impl Fn(ConversationId) -> ConversationId,
    ) -> Result<()> {
        let Marks { card, history } = self.marks()?;
        let mut select = other
            .connection
            .prepare("SELECT key, conversation, position FROM seen")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let (key, conversation, position): (i64, _, Option<i64>) = row.try_into()?;
            self.run(
                "INSERT OR IGNORE INTO seen (key, conversation, card_mark, history_mark, position) \
                 VALUES (?, ?, ?, ?, ?)",
                params![key, renumbered(conversation), card, history, position],
            )?;
            self.yield_if_due()?;
        }
        Ok(())
    }

    /// Has the next card get this id, unless one as high was given out.
    pub fn skip_ids_below(&self, id: i64) -> Result<()> {
        self.run(
            "INSERT INTO sqlite_sequence (name, seq) SELECT 'cards', 0 \
         WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'cards')",
            [],
        )?;
        self.run(
            "UPDATE sqlite_sequence SET seq = ?1 WHERE name = 'cards' AND seq < ?1",
            [id - 1],
        )
    }

    pub fn add_forgotten(&self, key: CardKey) -> Result<()> {
        self.run("INSERT OR IGNORE INTO forgotten (key) VALUES (?)", [key.0])
    }
}
