//! Erases a card's text from every place in the database that can hold it.

use rusqlite::params;

use super::search::row_id;
use super::{CardKey, Store};
use crate::card::{Card, CardId, Kind};
use crate::error::Result;

const ERASED: &str = "[forgotten]";
/// A shorter text is a common word, and scrubbing it would garble unrelated cards.
const SHORTEST_SCRUBBED: usize = 8;

impl Store {
    pub fn is_forgotten(&self, key: CardKey) -> Result<bool> {
        Ok(self
            .row("SELECT 1 FROM forgotten WHERE key = ?", [key.0], |_| Ok(()))?
            .is_some())
    }

    /// Deletes the card, and replaces its text wherever another row quotes it. Returns the other
    /// cards that did. The caller commits and then calls [`Self::vacuum`].
    pub fn erase(&self, card: &Card) -> Result<Vec<CardId>> {
        self.run(
            "INSERT OR IGNORE INTO forgotten (key) SELECT key FROM cards WHERE id = ?",
            [card.id],
        )?;
        self.run("DELETE FROM cards WHERE id = ?", [card.id])?;
        self.run("DELETE FROM history WHERE card = ?", [card.id])?;
        self.run(
            "DELETE FROM search WHERE rowid = ?",
            [row_id(card.id, card.kind)],
        )?;
        let quoting = if card.text.len() < SHORTEST_SCRUBBED {
            Vec::new()
        } else {
            self.scrub(&card.text)?
        };
        // A deleted row stays in the index's segments until they are merged.
        self.run("INSERT INTO search (search) VALUES ('optimize')", [])?;
        Ok(quoting)
    }

    fn scrub(&self, text: &str) -> Result<Vec<CardId>> {
        let sql = "UPDATE cards SET text = replace(text, ?1, ?2) WHERE instr(text, ?1) RETURNING \
            id, kind, text";
        let quoting: Vec<(CardId, Kind, String)> =
            self.rows(sql, [text, ERASED], |row| row.try_into())?;
        for (id, kind, text) in &quoting {
            self.run("DELETE FROM search WHERE rowid = ?", [row_id(*id, *kind)])?;
            self.index(*id, *kind, text)?;
        }
        self.run(
            "UPDATE handoffs SET instructions = replace(instructions, ?1, ?2), kickoff = \
             replace(kickoff, ?1, ?2), text = replace(text, ?1, ?2)",
            [text, ERASED],
        )?;
        // These two hold only the start of a message, which may be a part of the text.
        let start = crate::text::head(text, 64);
        self.run(
            "UPDATE conversations SET last_reply = '' WHERE instr(last_reply, ?)",
            [start],
        )?;
        let in_json = |text: &str| serde_json::Value::from(text).to_string().split_off(1);
        let start = in_json(start);
        let start = start.strip_suffix('"').unwrap_or(&start);
        self.run(
            "UPDATE conversations SET reader = '' WHERE instr(reader, ?)",
            [start],
        )?;
        self.run(
            "UPDATE cards SET anchor = json_remove(anchor, '$.cited_in') WHERE instr(anchor, ?)",
            params![start],
        )?;
        Ok(quoting.into_iter().map(|(id, ..)| id).collect())
    }

    /// Rebuilds the file, so that no free page keeps erased text.
    pub fn vacuum(&self) -> Result<()> {
        Ok(self.connection.execute_batch("VACUUM")?)
    }
}
