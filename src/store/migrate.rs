//! Brings a database to the newest schema.
//!
//! The usual crate, rusqlite_migration, does not resolve with our rusqlite.

use super::Store;
use crate::error::{Error, Result};

/// A released migration is never edited. A change is a new file at the end.
const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/0001_ledger.sql"),
    include_str!("../../migrations/0002_archive.sql"),
    include_str!("../../migrations/0003_events.sql"),
];

pub const NEWEST: usize = MIGRATIONS.len();

impl Store {
    pub(super) fn migrate(&self) -> Result<()> {
        self.migrate_to(NEWEST)
    }

    pub(super) fn migrate_to(&self, version: usize) -> Result<()> {
        if self.version()? >= version {
            return Ok(());
        }
        let transaction = self.begin()?;
        // Another process may have done it while we waited for the lock.
        for (number, migration) in (1..=version).zip(MIGRATIONS).skip(self.version()?) {
            self.connection.execute_batch(migration)?;
            if number == 3 {
                self.fill_schema_3()?;
            }
        }
        self.connection
            .pragma_update(None, "user_version", version)?;
        transaction.commit()
    }

    /// The schema's version. A later release's is an error.
    pub(super) fn version(&self) -> Result<usize> {
        let found: u32 = self
            .connection
            .query_row("PRAGMA user_version", [], |row| row.get(0))?;
        if found as usize > NEWEST {
            return Err(Error::NewerSchema {
                found,
                known: NEWEST as u32,
            });
        }
        Ok(found as usize)
    }

    /// An empty database that is on no disk.
    pub fn in_memory() -> Result<Self> {
        let store = Self::over(rusqlite::Connection::open_in_memory()?);
        store.migrate()?;
        Ok(store)
    }

    pub fn is_in_memory(&self) -> bool {
        self.connection.path().is_some_and(str::is_empty)
    }
}
