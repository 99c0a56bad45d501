//! Lets the statements of this release read a database of an older schema, or one that has lost
//! columns.
//!
//! A table that lacks columns is hidden behind a temporary view which has them all. The file is not
//! changed.

use rusqlite::Connection;

use super::Store;
use crate::error::{Error, Result};

/// What a card gets in place of a lost column. Without its id or its text there is no card.
const STAND_INS: [(&str, &str); 14] = [
    ("cards.key", "x''"),
    ("cards.kind", "'note'"),
    ("cards.scope", "''"),
    ("cards.state", "'live'"),
    ("cards.pinned", "0"),
    ("cards.trusted", "0"),
    ("cards.author", "'import'"),
    ("cards.rank", "0.0"),
    ("cards.turn", "0"),
    ("cards.repeats", "0"),
    ("cards.first_said", "0"),
    ("cards.last_said", "0"),
    ("cards.exchange", "0"),
    ("cards.anchor", "NULL"),
];
const NEEDED: [&str; 2] = ["cards.id", "cards.text"];

#[derive(Clone, PartialEq)]
pub(super) struct Column {
    table: String,
    name: String,
    default: Option<String>,
}

impl Column {
    /// As `table.column`.
    pub fn label(&self) -> String {
        format!("{}.{}", self.table, self.name)
    }

    fn stand_in(&self) -> &str {
        let listed = STAND_INS.iter().find(|(label, _)| *label == self.label());
        listed
            .map(|(_, value)| *value)
            .or(self.default.as_deref())
            .unwrap_or("NULL")
    }
}

impl Store {
    /// An empty database of a schema version, in memory.
    pub(super) fn model(version: usize) -> Result<Self> {
        let model = Self::over(Connection::open_in_memory()?);
        model.migrate_to(version)?;
        Ok(model)
    }

    /// The columns of the ordinary tables.
    pub(super) fn columns(&self) -> Result<Vec<Column>> {
        let sql = "SELECT t.name, c.name, c.dflt_value FROM main.sqlite_schema t, \
            pragma_table_info(t.name, 'main') c WHERE t.type = 'table' AND t.rootpage > 0";
        self.rows(sql, [], |row| {
            Ok(Column {
                table: row.get(0)?,
                name: row.get(1)?,
                default: row.get(2)?,
            })
        })
    }

    /// Makes the tables look like those of the newest schema. Returns the columns of cards that its
    /// own version has and the file has lost.
    pub(super) fn present_as_newest(&self) -> Result<Vec<String>> {
        let version = self.version()?.max(1);
        let present: Vec<_> = self.columns()?.iter().map(Column::label).collect();
        if let Some(needed) = NEEDED
            .iter()
            .find(|needed| !present.iter().any(|label| label == *needed))
        {
            return Err(Error::Damaged(format!("it has no column {needed}")));
        }
        let newest = Self::model(super::migrate::NEWEST)?.columns()?;
        for columns in newest.chunk_by(|a, b| a.table == b.table) {
            let is_there = |column: &Column| present.contains(&column.label());
            if columns.iter().all(is_there) || !columns.iter().any(is_there) {
                continue;
            }
            let selected = |column: &Column| {
                let value = if is_there(column) {
                    &column.name
                } else {
                    column.stand_in()
                };
                format!("{value} AS {}", column.name)
            };
            let list = columns.iter().map(selected).collect::<Vec<_>>().join(", ");
            let table = &columns[0].table;
            self.connection.execute_batch(&format!(
                "CREATE TEMP VIEW {table} AS SELECT {list} FROM main.{table}"
            ))?;
        }
        let promised = Self::model(version)?.columns()?;
        let of_cards = promised.iter().filter(|column| column.table == "cards");
        Ok(of_cards
            .map(Column::label)
            .filter(|label| !present.contains(label))
            .collect())
    }
}
