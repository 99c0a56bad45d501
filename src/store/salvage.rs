//! Copies what can still be read of a damaged database into a whole one of the same schema. From
//! there on it is a ledger like any other, which is migrated and merged.

use std::fs;
use std::io::Write;
use std::path::Path;

use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, Row, params, params_from_iter};

use super::{Patience, Store};
use crate::card::{Author, CardId, Kind, State};
use crate::error::{Error, IoContext, Result};
use crate::event::{Change, What};

/// With the highest number unknown, the search ends after this many in a row give nothing.
const MAX_GAP: i64 = 5000;
/// An id beyond this is itself a product of the damage.
const MAX_ID: i64 = 1 << 32;

/// The tables that are salvaged, each with the column by which its rows are asked for and the table
/// that gives out those numbers. Asking by number makes a broken page cost only its own rows.
const TABLES: [(&str, &str, &str); 9] = [
    ("conversations", "id", "conversations"),
    ("cards", "id", "cards"),
    ("history", "id", "history"),
    ("events", "card", "cards"),
    ("ties", "card", "cards"),
    ("files", "conversation", "conversations"),
    ("branches", "conversation", "conversations"),
    ("messages", "id", "messages"),
    ("handoffs", "id", "handoffs"),
];
/// A salvaged conversation is read again from its start, for what could not be salvaged.
const LEFT_OUT: [&str; 4] = [
    "conversations.cursor_offset",
    "conversations.cursor_hash",
    "conversations.reader",
    "conversations.state",
];
/// What a card gets in place of a lost column that has no default. Its other such columns are 0.
const STAND_INS: [(&str, &str); 5] = [
    ("key", "randomblob(16)"),
    ("kind", "'note'"),
    ("scope", "''"),
    ("state", "'live'"),
    ("author", "'import'"),
];

/// What a salvage could not read.
#[derive(Default)]
pub struct Losses {
    /// At most so many.
    pub cards: u64,
    pub messages: u64,
    pub columns: Vec<String>,
}

pub(super) struct Column {
    pub table: String,
    pub name: String,
    /// It has to be given a value.
    is_required: bool,
}

impl Column {
    /// As `table.column`.
    pub fn label(&self) -> String {
        format!("{}.{}", self.table, self.name)
    }

    /// Whether we could have written the value. SQLite keeps no checksums.
    fn takes(&self, value: &Value) -> bool {
        let Value::Text(text) = value else {
            return true;
        };
        match self.name.as_str() {
            "kind" => text.parse::<Kind>().is_ok(),
            "state" => text.parse::<State>().is_ok(),
            "author" | "stated_by" => text.parse::<Author>().is_ok(),
            "change" => text.parse::<Change>().is_ok(),
            "what" => serde_json::from_str::<What>(text).is_ok(),
            _ => true,
        }
    }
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
    pub(super) fn open_damaged(path: &Path) -> Result<Self> {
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

    /// The columns of the ordinary tables.
    pub(super) fn columns(&self) -> Result<Vec<Column>> {
        let sql = "SELECT t.name, c.name, c.pk OR c.\"notnull\" AND c.dflt_value IS NULL \
            FROM sqlite_schema t, pragma_table_info(t.name) c \
            WHERE t.type = 'table' AND t.rootpage > 0";
        self.rows(sql, [], |row| {
            Ok(Column {
                table: row.get(0)?,
                name: row.get(1)?,
                is_required: row.get(2)?,
            })
        })
    }

    /// The highest id that a row of the table has had, if that can be read.
    pub(super) fn highest_id(&self, table: &str) -> Option<i64> {
        let given = format!("SELECT seq FROM sqlite_sequence WHERE name = '{table}'");
        let held = format!("SELECT ifnull(max(id), 0) FROM {table}");
        self.number(&given).max(self.number(&held))
    }

    fn number(&self, sql: &str) -> Option<i64> {
        self.row(sql, [], |row| row.get(0))
            .ok()
            .flatten()
            .filter(|id| (0..MAX_ID).contains(id))
    }

    /// Writes a new database at `target`. It fails if the file has no cards to ask for.
    pub fn salvage(path: &Path, target: &Path) -> Result<Losses> {
        let damaged = Self::open_damaged(path)?;
        let present = damaged.columns()?;
        let has = |label: &str| present.iter().any(|column| column.label() == label);
        if let Some(needed) = ["cards.id", "cards.text"].into_iter().find(|it| !has(it)) {
            return Err(Error::Damaged(format!("it has no column {needed}")));
        }
        // A lost header has lost the version, which the tables show too.
        let version = match damaged.version()? {
            0 => 1 + usize::from(has("seen.position")) + usize::from(has("events.id")),
            stated => stated,
        };
        let whole = Self::create(target, Patience::Command)?;
        whole.migrate_to(version)?;
        let transaction = whole.begin()?;
        let mut losses = Losses::default();
        let promised = whole.columns()?;
        for (table, key, numbering) in TABLES {
            let is_wanted = |it: &&Column| it.table == table && !LEFT_OUT.contains(&&*it.label());
            let mut columns = Vec::new();
            for column in promised.iter().filter(is_wanted) {
                if has(&column.label()) {
                    columns.push((column, column.name.as_str()));
                } else if table == "cards" {
                    losses.columns.push(column.label());
                    let listed = STAND_INS.iter().find(|(name, _)| *name == column.name);
                    let stand_in = listed.map_or("0", |(_, value)| value);
                    columns.extend(column.is_required.then_some((column, stand_in)));
                }
            }
            let unreadable = whole.copy_rows(&damaged, &columns, key, numbering)?;
            match table {
                "cards" => losses.cards = unreadable,
                "messages" => losses.messages = unreadable,
                _ => {}
            }
        }
        whole.name_lost_conversations(path, version)?;
        if version < 3 {
            let sql = "SELECT key FROM forgotten";
            for key in damaged
                .rows(sql, [], |row| row.get::<_, Value>(0))
                .unwrap_or_default()
            {
                whole.run("INSERT OR IGNORE INTO forgotten (key) VALUES (?)", [key])?;
            }
        } else {
            whole.explain_cards_without_events()?;
            // It had been erased by the tombstones that it lists as swept, if they can be read.
            if let Some(folder) = target.parent() {
                whole.index_tombstones(folder)?;
                let mut swept = whole.unswept_tombstones()?;
                swept.retain(|it| damaged.is_swept_by(it).unwrap_or(false));
                whole.mark_swept(&swept)?;
            }
        }
        transaction.commit()?;
        Ok(losses)
    }

    /// Each column comes with what is selected for it. Returns how many numbers could not be read.
    fn copy_rows(
        &self,
        damaged: &Self,
        columns: &[(&Column, &str)],
        key: &str,
        numbering: &str,
    ) -> Result<u64> {
        let Some((Column { table, .. }, _)) = columns.first() else {
            return Ok(0);
        };
        let list = |part: fn(&(&Column, &str)) -> String| {
            Vec::from_iter(columns.iter().map(part)).join(", ")
        };
        let select = format!(
            "SELECT {} FROM {table} WHERE {key} = ?",
            list(|(_, value)| value.to_string())
        );
        let insert = format!(
            "INSERT OR IGNORE INTO {table} ({}) VALUES ({})",
            list(|(column, _)| column.name.clone()),
            list(|_| "?".into())
        );
        let values = |row: &Row| {
            (0..row.as_ref().column_count())
                .map(|at| row.get(at))
                .collect()
        };
        let is_whole = |row: &Vec<Value>| {
            row.iter()
                .zip(columns)
                .all(|(value, (it, _))| it.takes(value))
        };

        let highest = damaged.highest_id(numbering);
        let lowest = damaged.number(&format!("SELECT min(id) FROM {numbering}"));
        let mut number = lowest.unwrap_or(1);
        let mut last_found = number;
        let mut unreadable = 0;
        while number
            <= highest
                .unwrap_or(last_found + MAX_GAP)
                .min(last_found + 1000 * MAX_GAP)
        {
            match damaged.rows(&select, [number], values) {
                Ok(rows) if rows.iter().all(is_whole) => {
                    for row in rows {
                        self.run(&insert, params_from_iter(row))?;
                        last_found = number;
                    }
                }
                _ => unreadable += 1,
            }
            number += 1;
        }
        Ok(unreadable)
    }

    /// Gives the cards and messages of a conversation that could not be read one to belong to.
    fn name_lost_conversations(&self, damaged: &Path, version: usize) -> Result<()> {
        let file = crate::text::fingerprint(&[damaged.as_os_str().as_encoded_bytes()]);
        for table in ["cards", "messages", "events"].into_iter().take(version) {
            let sql = format!(
                "INSERT OR IGNORE INTO conversations (id, host, session, worktree, folder, \
                 active_at) SELECT DISTINCT conversation, ?, ? || conversation, '', '', 0 \
                 FROM {table} WHERE conversation"
            );
            let host = crate::host::DEFAULT.profile().name;
            self.run(
                &sql,
                params![host, format!("salvaged-{:08x}-", file as u32)],
            )?;
        }
        Ok(())
    }

    /// Where a card's events are lost, its row says how it stood.
    fn explain_cards_without_events(&self) -> Result<()> {
        self.connection
            .execute_batch("CREATE TEMP TABLE places (conversation, at, position)")?;
        let sql = "SELECT id FROM cards WHERE id NOT IN (SELECT card FROM events)";
        for id in self.rows(sql, [], |row| row.get::<_, CardId>(0))? {
            self.explain_card(self.card_row(id)?, Vec::new())?;
        }
        Ok(())
    }
}
