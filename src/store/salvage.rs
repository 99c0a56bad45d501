//! Reads what can still be read of a damaged database.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::{Patience, Scope, Store};
use crate::card::{Card, CardId};
use crate::error::{Error, Result};

/// With the highest id unknown, the search ends after this many ids in a row give nothing.
const MAX_GAP: i64 = 5000;

/// A card of the damaged database, and its scope there.
pub type Salvaged = (Card, Scope);

impl Store {
    /// Opens a damaged database so that it cannot be changed.
    pub fn open_damaged(path: &Path) -> Result<Self> {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        // This makes SQLite put up with a file that is shorter than its header says.
        connection.execute_batch("PRAGMA writable_schema = ON")?;
        Ok(Self::over(connection, path, Patience::Command))
    }

    /// Asks for each card by its id, so that a broken page costs only the cards on it.
    pub fn salvage(&self) -> Vec<Salvaged> {
        let highest =
            self.row("SELECT seq FROM sqlite_sequence WHERE name = 'cards'", [], |row| row.get(0)).ok().flatten();
        let (mut cards, mut id, mut last_found) = (Vec::new(), 1, 0);
        while id <= highest.unwrap_or(last_found + MAX_GAP).min(last_found + 1000 * MAX_GAP) {
            let card = self.card(CardId(id)).or_else(|_| self.card_without_source(CardId(id)));
            if let Ok(found) = card.and_then(|card| Ok::<_, Error>((card, self.scope_of(CardId(id))?))) {
                cards.push(found);
                last_found = id;
            }
            id += 1;
        }
        cards
    }

    /// Carries over the keys of forgotten cards, so that a new harvest does not bring them back.
    pub fn inherit_forgotten(&self, damaged: &Self) -> Result<()> {
        let keys = damaged.rows("SELECT key FROM forgotten", [], |row| row.get::<_, Vec<u8>>(0)).unwrap_or_default();
        keys.iter().try_for_each(|key| self.run("INSERT OR IGNORE INTO forgotten VALUES (?)", [key]).map(drop))
    }
}
