//! Takes a card's text out of the database, and remembers that it was forgotten.

use rusqlite::params;

use super::search::row_id;
use super::{CardKey, Store};
use crate::card::{Card, CardId};
use crate::error::Result;
use crate::project::forgotten::Item;

impl From<CardKey> for Item {
    fn from(key: CardKey) -> Self {
        Self::Card(key.0)
    }
}

impl Store {
    pub fn is_forgotten(&self, key: CardKey) -> Result<bool> {
        Ok(self
            .row("SELECT 1 FROM forgotten WHERE key = ?", [key.0], |_| Ok(()))?
            .is_some())
    }

    pub fn forgotten_cards(&self) -> Result<Vec<CardKey>> {
        self.rows("SELECT key FROM forgotten", [], |row| {
            row.get(0).map(CardKey)
        })
    }

    /// Keeps an echo from bringing the card back once it is deleted.
    pub fn mark_forgotten(&self, id: CardId) -> Result<()> {
        self.run(
            "INSERT OR IGNORE INTO forgotten (key) SELECT key FROM cards WHERE id = ?",
            [id],
        )
    }

    /// Its words stay in the file until [`Self::compact_indexes`] and [`Self::vacuum`].
    pub fn delete_card(&self, card: &Card) -> Result<()> {
        self.run("DELETE FROM cards WHERE id = ?", [card.id])?;
        self.run("DELETE FROM history WHERE card = ?", [card.id])?;
        self.run(
            "DELETE FROM search WHERE rowid = ?",
            [row_id(card.id, card.kind)],
        )
    }

    /// Gives a card another text. It takes that text's key too, unless another card has it.
    pub fn rewrite_card(&self, card: &Card, text: &str) -> Result<()> {
        let key = CardKey::new(card.kind, &self.scope_of(card.id)?, text);
        self.run(
            "UPDATE cards SET text = ? WHERE id = ?",
            params![text, card.id],
        )?;
        self.run(
            "UPDATE OR IGNORE cards SET key = ? WHERE id = ?",
            params![key.0, card.id],
        )?;
        self.reindex_card(&Card {
            text: text.to_owned(),
            ..card.clone()
        })
    }

    /// A deleted row stays in an index's segments until they are merged.
    pub fn compact_indexes(&self) -> Result<()> {
        self.run("INSERT INTO search (search) VALUES ('optimize')", [])?;
        self.compact_message_index()
    }

    /// Rebuilds the file, so that no free page keeps erased text.
    pub fn vacuum(&self) -> Result<()> {
        Ok(self.connection.execute_batch("VACUUM")?)
    }
}
