//! Tells a damaged database from one that only failed, and starts it afresh.

use std::io;
use std::path::Path;

use rusqlite::ErrorCode;
use rusqlite::config::DbConfig;

use super::salvage::Column;
use super::{Patience, Store};
use crate::card::CardId;
use crate::error::{Error, IoContext, Result};
use crate::files::{self, Draft};

/// How SQLite says that the tables are not those which the version promises. It has no code for it.
const WRONG_SCHEMA: [&str; 6] = [
    "no such table",
    "no such column",
    "no column named",
    "already exists",
    "file format",
    "vtable constructor",
];
/// No card takes less of the file than this.
const SMALLEST_CARD_BYTES: u64 = 64;

/// The cause, if `error` is a sign of damage. It never quotes a stored value.
pub(super) fn shown_by(error: &rusqlite::Error) -> Option<String> {
    use rusqlite::Error::*;
    match error {
        FromSqlConversionFailure(..)
        | IntegralValueOutOfRange(..)
        | InvalidColumnType(..)
        | Utf8Error(..) => Some("it holds a value that we never write".into()),
        SqliteFailure(code, _)
            if matches!(
                code.code,
                ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase
            ) =>
        {
            Some(error.to_string())
        }
        SqliteFailure(_, Some(msg)) | SqlInputError { msg, .. } => WRONG_SCHEMA
            .iter()
            .any(|sign| msg.contains(sign))
            .then(|| msg.clone()),
        InvalidColumnName(name) => Some(format!("no such column: {name}")),
        _ => None,
    }
}

impl Store {
    /// Reads the whole database, and fails with [`Error::Damaged`] if anything is amiss.
    pub fn check_integrity(&self) -> Result<()> {
        let present: Vec<_> = self.columns()?.iter().map(Column::label).collect();
        let wanted = Self::in_memory()?.columns()?;
        if let Some(missing) = wanted
            .iter()
            .map(Column::label)
            .find(|label| !present.contains(label))
        {
            return Err(Error::Damaged(format!("it has no column {missing}")));
        }
        // An index is a virtual table, which shows that it is missing only when it is used.
        self.holders_of("a", super::Side::Asked, 1)?;
        // `quick_check` would miss an index that disagrees with its table, which fails later
        // writes.
        let finding = self.row("PRAGMA integrity_check(1)", [], |row| {
            row.get::<_, String>(0)
        })?;
        if let Some(finding) = finding.filter(|finding| finding != "ok") {
            return Err(Error::Damaged(crate::text::one_line(&finding).into()));
        }
        // SQLite keeps no checksums, so a changed byte in a value shows only when that is read.
        let mut last = CardId(0);
        while let Some(id) = self.card_ids_after(last, 1)?.pop() {
            self.card_row(id)?;
            self.events(id)?;
            last = id;
        }
        let mut last = super::MessageId::default();
        while let Some(message) = self.messages_after(last, 200)?.pop() {
            last = message.id;
        }
        self.recent_conversations(u32::MAX)?;
        self.tallies()?;
        self.tombstones()?;
        Ok(())
    }

    /// Copies the damaged database at `path` to `aside`, and then makes it an empty ledger.
    ///
    /// It is not renamed: a process that still had it open would take the new database's journal
    /// for its own, and roll it back into the file that we mean to keep.
    pub fn start_afresh(path: &Path, aside: &Path) -> Result<()> {
        // Closing any handle of a file drops the process's locks on it, so this one outlives the
        // store.
        let opened = files::private().read(true).write(true).open(path);
        let mut original = opened.context("read", path)?;
        let store = Self::connect(path, Patience::Hook)?;
        // What is too damaged to lock is too damaged for anyone to write.
        let locked = store
            .connection
            .execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT");
        if let Err(Error::Busy) = locked.map_err(Error::from) {
            return Err(Error::Busy);
        }
        let mut copy = || -> io::Result<u64> {
            let mut draft = Draft::prefixed(aside, ".tmp")?;
            let length = io::copy(&mut original, draft.file())?;
            draft.sync()?;
            draft.replace(aside)?;
            Ok(length)
        };
        let length = copy().context("write", aside)?;

        store
            .connection
            .set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, true)?;
        store.connection.execute_batch("VACUUM")?;
        store
            .connection
            .set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, false)?;
        store.migrate()?;

        // Conversations still name the old ids, as in `DONE: #12`, so no new card may get one.
        let damaged = Self::open_damaged(aside).ok();
        let highest = damaged
            .and_then(|damaged| damaged.highest_id("cards"))
            .unwrap_or((length / SMALLEST_CARD_BYTES) as i64);
        let transaction = store.begin()?;
        store.skip_ids_below(highest.max(crate::project::last_id::read(path)) + 1)?;
        transaction.commit()
    }
}
