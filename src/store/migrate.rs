//! Brings a database to the newest schema.
//!
//! The usual crate, rusqlite_migration, does not resolve with our rusqlite.

use super::Store;
use crate::error::{Error, Result};

/// A released migration is never edited. A change is a new file at the end.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/0001_ledger.sql")];

impl Store {
    pub(super) fn migrate(&self) -> Result<()> {
        if self.missing_migrations()?.is_empty() {
            return Ok(());
        }
        let transaction = self.begin()?;
        // Another process may have done it while we waited for the lock.
        for migration in self.missing_migrations()? {
            self.connection.execute_batch(migration)?;
        }
        self.connection.pragma_update(None, "user_version", MIGRATIONS.len())?;
        transaction.commit()
    }

    fn missing_migrations(&self) -> Result<&'static [&'static str]> {
        let found: u32 = self.connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        MIGRATIONS.get(found as usize..).ok_or(Error::NewerSchema { found, known: MIGRATIONS.len() as u32 })
    }
}
