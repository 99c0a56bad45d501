//! Reads what can still be read of a damaged database.

use std::fs;
use std::io::Write;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::{CardKey, MessageId, Scope, Store};
use crate::card::{Card, CardId};
use crate::error::{Error, IoContext, Result};

/// With the highest id unknown, the search ends after this many ids in a row give nothing.
const MAX_GAP: i64 = 5000;

/// No archive is searched for more ids than this.
const MAX_MESSAGES: i64 = 20_000_000;
/// An id beyond this is itself a product of the damage.
const MAX_ID: i64 = 1 << 32;

/// What could be read of a damaged database.
#[derive(Default)]
pub struct Salvage {
    /// Each with its scope there.
    pub cards: Vec<(Card, Scope)>,
    /// How many ids lie on broken pages or hold broken values.
    pub unreadable: u64,
    pub lost_columns: Vec<String>,
}

/// The first bytes of a database with our settings. See <https://sqlite.org/fileformat.html>.
fn standard_header() -> [u8; 100] {
    const SCHEMA_FORMAT: usize = 47;
    const ENCODING: usize = 59;
    let mut header = [0; 100];
    // The magic, pages of 4 KiB, the rollback journal, and three constants.
    header[..24].copy_from_slice(b"SQLite format 3\0\x10\0\x01\x01\0\x40\x20\x20");
    header[SCHEMA_FORMAT] = 4;
    header[ENCODING] = 1;
    header
}

impl Store {
    /// Opens a damaged database so that it cannot be changed.
    pub fn open_damaged(path: &Path) -> Result<Self> {
        Self::open_to_read(path).or_else(|_| {
            // The header holds nothing of the person's, so a copy with a standard one is as good.
            let mend = || -> std::io::Result<_> {
                let mut copy = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
                fs::copy(path, copy.path())?;
                copy.write_all(&standard_header())?;
                Ok(copy)
            };
            Self::open_to_read(mend().context("copy", path)?.path())
        })
    }

    fn open_to_read(path: &Path) -> Result<Self> {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        // This makes SQLite put up with a file that is shorter than its header says.
        connection.execute_batch(
            "PRAGMA writable_schema = ON; PRAGMA temp_store = MEMORY; SELECT \
                count(*) FROM sqlite_schema",
        )?;
        Ok(Self::over(connection))
    }

    /// The highest id that a card has had, if that can be read.
    pub(super) fn highest_id(&self) -> Option<i64> {
        let sql = "SELECT ifnull(max(seq), 0) FROM sqlite_sequence WHERE name = 'cards'";
        self.number(sql)
            .max(self.number("SELECT max(id) FROM cards"))
    }

    fn number(&self, sql: &str) -> Option<i64> {
        self.row(sql, [], |row| row.get(0))
            .ok()
            .flatten()
            .filter(|id| (0..MAX_ID).contains(id))
    }

    /// Asks for each card by its id, so that a broken page costs only the cards on it.
    ///
    /// It reads every released schema, and fails if it can read no card although there may be some.
    pub fn salvage(&self) -> Result<Salvage> {
        let mut salvage = Salvage {
            lost_columns: self.present_as_newest()?,
            ..Salvage::default()
        };
        let mut failure = None;
        let highest = self.highest_id();
        let mut id = self.number("SELECT min(id) FROM cards").unwrap_or(1);

        let mut last_found = id;
        while id
            <= highest
                .unwrap_or(last_found + MAX_GAP)
                .min(last_found + 1000 * MAX_GAP)
        {
            let card = self
                .card(CardId(id))
                .or_else(|_| self.card_without_source(CardId(id)));
            match card.and_then(|card| Ok((card, self.scope_of(CardId(id))?))) {
                Ok(found) => {
                    salvage.cards.push(found);
                    last_found = id;
                }
                Err(Error::NoCard(_)) => {}
                Err(error) => {
                    salvage.unreadable += 1;
                    failure = Some(error);
                }
            }
            id += 1;
        }
        match failure {
            Some(error) if salvage.cards.is_empty() => Err(error),
            _ => Ok(salvage),
        }
    }

    /// The ids that messages may have. A database from before the archive has none.
    pub fn salvageable_message_ids(&self) -> Result<impl Iterator<Item = MessageId>> {
        // The cards may be past reading while the messages are not.
        if let Err(error @ Error::NewerSchema { .. }) = self.present_as_newest() {
            return Err(error);
        }
        let sequence = self.number("SELECT max(seq) FROM sqlite_sequence WHERE name = 'messages'");
        let highest = sequence
            .max(self.number("SELECT max(id) FROM messages"))
            .unwrap_or(0);
        let lowest = self.number("SELECT min(id) FROM messages").unwrap_or(1);
        Ok((lowest..=highest.min(lowest + MAX_MESSAGES)).map(MessageId))
    }

    /// Carries over the keys of forgotten cards, so that a new harvest does not bring them back.
    pub fn inherit_forgotten(&self, damaged: &Self) -> Result<Vec<CardKey>> {
        let keys = damaged
            .rows("SELECT key FROM forgotten", [], |row| {
                row.get(0).map(CardKey)
            })
            .unwrap_or_default();
        for key in &keys {
            self.add_forgotten(*key)?;
        }
        Ok(keys)
    }
}
