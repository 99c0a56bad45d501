//! The index of `forgotten.jsonl`.

use std::path::Path;

use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::Store;
use super::values::Json;
use crate::error::Result;
use crate::project::forgotten;
use crate::time::Time;
use crate::tombstone::{HashKey, Item, Tombstone};

const INDEXED: &str = "tombstones";

/// What an entry of `meta` says of the table.
#[derive(Default, Serialize, Deserialize)]
struct Indexed {
    /// Of the file.
    bytes: u64,
    keys: Vec<HashKey>,
    has_unswept: bool,
}

fn tombstone(row: &Row) -> rusqlite::Result<Tombstone> {
    Ok(Tombstone {
        item: row.get::<_, Json<_>>("item")?.0,
        time: row.get("at")?,
        key: HashKey(row.get::<_, Option<i64>>("key")?.map(i64::cast_unsigned)),
    })
}

impl Store {
    fn indexed_tombstones(&self) -> Result<Indexed> {
        let json = self.meta(INDEXED)?.unwrap_or_default();
        Ok(serde_json::from_str(&json).unwrap_or_default())
    }

    fn set_indexed_tombstones(&self, indexed: &Indexed) -> Result<()> {
        self.set_meta(INDEXED, &serde_json::json!(indexed).to_string())
    }

    /// Takes the write lock for [`Self::index_tombstones`], if there is anything to index.
    pub fn catch_up_on_tombstones(&self, state_dir: &Path) -> Result<()> {
        if forgotten::length(state_dir)? != self.indexed_tombstones()?.bytes {
            let transaction = self.begin()?;
            self.index_tombstones(state_dir)?;
            transaction.commit()?;
        }
        Ok(())
    }

    /// Takes in what the file in `state_dir` has gained. Returns the keys that tombstones have.
    pub fn index_tombstones(&self, state_dir: &Path) -> Result<Vec<HashKey>> {
        let mut indexed = self.indexed_tombstones()?;
        let mut length = forgotten::length(state_dir)?;
        if length == indexed.bytes {
            return Ok(indexed.keys);
        }
        let mut offset = indexed.bytes;
        if length < offset {
            // The file is the one that has to outlive the table, so it gets back what it has lost.
            forgotten::append(state_dir, &self.tombstones()?)?;
            length = forgotten::length(state_dir)?;
            offset = 0;
        }
        for Tombstone { item, time, key } in forgotten::read(state_dir, offset)? {
            let is_news = self.count_changed(
                "INSERT INTO tombstones VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE \
                 SET at = excluded.at, is_swept = excluded.is_swept WHERE at < excluded.at",
                params![
                    item.is_scanned(),
                    Json(item),
                    key.0.map(u64::cast_signed),
                    time,
                    !item.erases()
                ],
            )? > 0;
            indexed.has_unswept |= is_news && item.erases();
            if !indexed.keys.contains(&key) {
                indexed.keys.push(key);
            }
        }
        indexed.bytes = length;
        self.set_indexed_tombstones(&indexed)?;
        Ok(indexed.keys)
    }

    pub fn tombstone_keys(&self) -> Result<Vec<HashKey>> {
        Ok(self.indexed_tombstones()?.keys)
    }

    /// From SQLite's generator, which is ChaCha20 seeded by the system.
    pub fn random(&self) -> Result<u64> {
        let number: i64 = self
            .connection
            .query_row("SELECT random()", [], |row| row.get(0))?;
        Ok(number.cast_unsigned())
    }

    /// When an item was last forgotten. It has its key already.
    pub fn forgotten_at(&self, item: Item) -> Result<Option<Time>> {
        let sql = "SELECT at FROM tombstones WHERE is_scanned = ? AND item = ?";
        self.row(sql, params![item.is_scanned(), Json(item)], |row| {
            row.get(0)
        })
    }

    pub fn tombstones(&self) -> Result<Vec<Tombstone>> {
        self.rows("SELECT * FROM tombstones", [], tombstone)
    }

    pub fn scanned_tombstones(&self) -> Result<Vec<Tombstone>> {
        self.rows(
            "SELECT * FROM tombstones WHERE is_scanned = 1",
            [],
            tombstone,
        )
    }

    /// Those by which the ledger has yet to be erased.
    pub fn unswept_tombstones(&self) -> Result<Vec<Tombstone>> {
        if !self.indexed_tombstones()?.has_unswept {
            return Ok(Vec::new());
        }
        self.rows("SELECT * FROM tombstones WHERE NOT is_swept", [], tombstone)
    }

    /// Whether the ledger has been erased by this tombstone, or by a later one for its item.
    pub fn is_swept_by(&self, Tombstone { item, time, .. }: &Tombstone) -> Result<bool> {
        let sql = "SELECT 1 FROM tombstones WHERE is_scanned = ? AND item = ? AND at >= ? \
            AND is_swept";
        let values = params![item.is_scanned(), Json(item), time];
        Ok(self.row(sql, values, |_| Ok(()))?.is_some())
    }

    pub fn mark_swept(&self, tombstones: &[Tombstone]) -> Result<()> {
        for Tombstone { item, time, .. } in tombstones {
            self.run(
                "UPDATE tombstones SET is_swept = 1 WHERE is_scanned = ? AND item = ? AND at = ?",
                params![item.is_scanned(), Json(item), time],
            )?;
        }
        self.set_indexed_tombstones(&Indexed {
            has_unswept: !self.unswept_tombstones()?.is_empty(),
            ..self.indexed_tombstones()?
        })
    }
}
