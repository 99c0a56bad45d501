//! The database. All SQL stands in this module.

mod backlog;
mod cards;
pub mod conversation_state;
mod conversations;
mod damage;
mod erase;
mod handoffs;
mod history;
mod legacy;
mod merge;
mod message_index;
mod messages;
mod migrate;
mod salvage;
mod search;
mod timeline;
mod values;

use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row};

pub use backlog::Backlog;
pub use cards::{CardKey, Filter, Scope, Tally};
pub use conversations::{Conversation, ConversationId, Marks};
pub use handoffs::StoredHandoff;
pub use history::{Change, HistoryEntry};
pub use message_index::{MessageFilter, Side};
pub use messages::{ArchiveSize, ArchivedMessage, MessageId};
pub use search::Match;
pub use timeline::{Point, PointKind};

use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::time::Time;

const BORN: &str = "born";
const LOCK_POLL: Duration = Duration::from_millis(1);
/// The longest wait for a lock while other writers keep finishing their work.
const LONGEST_QUEUE: Duration = Duration::from_secs(8);
/// A long job commits this often, and pauses so that a waiting hook gets the lock.
const SLICE: Duration = Duration::from_millis(250);
const PAUSE: Duration = Duration::from_millis(4);
/// A turn reads most pages once, and reading one again costs less than fresh memory for each.
/// Changed pages stay, up to SQLite's usual amount.
const CACHE_FOR_A_TURN: &str = "PRAGMA cache_size = 48; PRAGMA cache_spill = 500";
const USUAL_CACHE: &str = "PRAGMA cache_size = -2000";

/// How long to wait for a lock whose holder makes no progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    /// For work that has a good answer without the database.
    Glance,
    Hook,
    Command,
}

pub struct Store {
    connection: Connection,
    began: Cell<Instant>,
    /// The oldest card that the running transaction added and the search index still lacks.
    unindexed_from: Cell<Option<i64>>,
}

/// Rolls back unless it is committed.
#[must_use]
pub struct Transaction<'a>(&'a Store);

impl Store {
    /// Opens the database at `path`, and creates or migrates it if need be.
    pub fn open(path: &Path, patience: Patience) -> Result<Self> {
        let is_new = !path.exists();
        if is_new {
            if let Some(folder) = path.parent() {
                files::create_private_dir(folder)?;
            }
            // SQLite would create it readable by all. Its journal takes the mode from this file.
            files::private()
                .append(true)
                .open(path)
                .context("create", path)?;
        }
        let store = Self::connect(path, patience)?;
        store.migrate()?;
        if patience == Patience::Hook {
            store.connection.execute_batch(CACHE_FOR_A_TURN)?;
        }
        if is_new {
            store.run(
                "INSERT OR IGNORE INTO meta (name, value) VALUES (?, ?)",
                [BORN, &Time::now().0.to_string()],
            )?;
        }
        Ok(store)
    }

    /// When it began to give out ids. A database of schema 1 does not say.
    pub fn born(&self) -> Result<Option<Time>> {
        Ok(self
            .meta(BORN)?
            .and_then(|time| time.parse().ok())
            .map(Time))
    }

    /// Writes a copy of the database at `path`, as it is at one moment, to a new file.
    pub fn copy(path: &Path, target: &Path) -> Result<()> {
        files::private()
            .append(true)
            .open(target)
            .context("create", target)?;
        Self::connect(path, Patience::Command)?.run("VACUUM INTO ?", [target.to_string_lossy()])
    }

    fn connect(path: &Path, patience: Patience) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(path, flags)?;
        // SQLite's own handler backs off to long sleeps, in which a long job would retake the lock.
        let path = path.to_owned();
        let mut started = Instant::now();
        let mut progress = (Instant::now(), None);
        connection.busy_handler(Some(move |tried| {
            let modified = || path.metadata().and_then(|file| file.modified()).ok();
            if tried == 0 {
                started = Instant::now();
                progress = (Instant::now(), modified());
            }
            std::thread::sleep(LOCK_POLL);
            if progress.0.elapsed() < patience.duration() {
                return true;
            }
            // A file that has changed means a queue that moves, not a holder that is stuck.
            let (_, before) = std::mem::replace(&mut progress, (Instant::now(), modified()));
            patience != Patience::Glance
                && progress.1 != before
                && started.elapsed() < LONGEST_QUEUE
        }))?;
        // Or SQLite compiles a statement again whenever a bound value, such as a LIMIT, could
        // change its plan.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        Ok(Self::over(connection))
    }

    fn over(connection: Connection) -> Self {
        connection.set_prepared_statement_cache_capacity(80);
        Self {
            connection,
            began: Instant::now().into(),
            unindexed_from: None.into(),
        }
    }

    /// Fails as a write would, and changes nothing.
    pub fn check_writable(&self) -> Result<()> {
        let _rolled_back = self.begin()?;
        self.set_meta("writable", "")
    }

    /// Takes the write lock.
    pub fn begin(&self) -> Result<Transaction<'_>> {
        // The journal mode and `synchronous` keep SQLite's defaults, DELETE and FULL.
        // `secure_delete` leaves no stale copies of text for `forget` to miss.
        self.connection
            .execute_batch("PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")?;
        self.lock()?;
        Ok(Transaction(self))
    }

    /// Holds one view of the database for several reads, which also spares each its own lock.
    /// Inside a transaction it does nothing.
    pub fn begin_reading(&self) -> Result<Option<Transaction<'_>>> {
        if !self.connection.is_autocommit() {
            return Ok(None);
        }
        self.connection.execute_batch("BEGIN")?;
        Ok(Some(Transaction(self)))
    }

    fn lock(&self) -> Result<()> {
        self.connection.execute_batch("BEGIN IMMEDIATE")?;
        self.began.set(Instant::now());
        Ok(())
    }

    /// Before a hook does more than a turn's work.
    pub fn widen_cache(&self) -> Result<()> {
        Ok(self.connection.execute_batch(USUAL_CACHE)?)
    }

    /// Whether the running transaction has held the lock long enough to let others in.
    pub fn should_yield(&self) -> bool {
        self.began.get().elapsed() > SLICE
    }

    /// Commits, lets waiting writers in, and takes the lock again.
    pub fn yield_lock(&self) -> Result<()> {
        self.commit()?;
        self.widen_cache()?;
        self.let_others_in();
        self.lock()
    }

    pub fn yield_if_due(&self) -> Result<()> {
        if self.should_yield() {
            self.yield_lock()
        } else {
            Ok(())
        }
    }

    /// Pauses between two transactions of a long job.
    pub fn let_others_in(&self) {
        std::thread::sleep(PAUSE);
    }

    fn commit(&self) -> Result<()> {
        self.index_new_cards()?;
        Ok(self.connection.execute_batch("COMMIT")?)
    }

    pub fn meta(&self, name: &str) -> Result<Option<String>> {
        self.row("SELECT value FROM meta WHERE name = ?", [name], |row| {
            row.get(0)
        })
    }

    pub fn set_meta(&self, name: &str, value: &str) -> Result<()> {
        self.run(
            "REPLACE INTO meta (name, value) VALUES (?, ?)",
            [name, value],
        )
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<()> {
        self.count_changed(sql, params)?;
        Ok(())
    }

    fn count_changed(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_row(params, read)
            .optional()?)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_map(params, read)?
            .collect::<Result<_, _>>()?)
    }
}

impl Patience {
    fn duration(self) -> Duration {
        Duration::from_millis(match self {
            Self::Glance => 150,
            Self::Hook => 1000,
            Self::Command => 5000,
        })
    }
}

impl Transaction<'_> {
    pub fn commit(self) -> Result<()> {
        self.0.commit()
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if !self.0.connection.is_autocommit() {
            self.0.unindexed_from.set(None);
            // If this fails too, SQLite rolls back from the journal at the next opening.
            let _ = self.0.connection.execute_batch("ROLLBACK");
        }
    }
}

#[doc(hidden)]
impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match (error.sqlite_error_code(), damage::shown_by(&error)) {
            (Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked), _) => Self::Busy,
            (Some(ErrorCode::ReadOnly), _) => Self::ReadOnly,
            (_, Some(cause)) => Self::Damaged(cause),
            (_, None) => Self::Database(error.to_string()),
        }
    }
}
