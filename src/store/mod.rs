//! The database. All SQL stands in this module.

mod backlog;
mod cards;
mod changes;
pub mod conversation_state;
mod conversations;
mod damage;
mod events;
mod handoffs;
mod index;
mod legacy;
mod message_filter;
mod messages;
mod migrate;
mod salvage;
mod ties;
mod timeline;
mod titles;
mod tombstones;
mod values;
mod work;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row};

pub use backlog::Rereading;
pub use cards::{Filter, Tally};
pub use changes::Changed;
pub use conversations::{Conversation, ConversationId};
pub use events::{CardRow, HistoryEntry};
pub use handoffs::StoredHandoff;
pub use index::Side;
pub use message_filter::MessageFilter;
pub use messages::{ArchiveSize, ArchivedMessage, MessageId};
pub use salvage::Losses;
pub use ties::{FileUse, Tie};
pub use timeline::{Point, PointKind};
pub use work::{ConversationFilter, Moment};

use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::project::last_id;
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
    /// Of a database that is in use as a ledger.
    path: Option<PathBuf>,
}

/// Rolls back unless it is committed.
#[must_use]
pub struct Transaction<'a>(&'a Store);

impl Store {
    /// Opens the database at `path`, and creates or migrates it if need be.
    pub fn open(path: &Path, patience: Patience) -> Result<Self> {
        // Read first, so that a ledger which another process begins meanwhile looks like no loss.
        let has_held_cards = last_id::path(path).exists();
        let lost = || Error::Damaged("it is empty or gone, though it has held cards".into());
        let is_new = !path.exists();
        if is_new && has_held_cards {
            return Err(lost());
        }
        let mut store = if is_new {
            Self::create(path, patience)?
        } else {
            Self::connect(path, patience)?
        };
        store.path = Some(path.to_owned());
        match store.version()? {
            0 if has_held_cards => return Err(lost()),
            migrate::NEWEST => {}
            _ => store.migrate()?,
        }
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

    fn create(path: &Path, patience: Patience) -> Result<Self> {
        // SQLite would create it readable by all. Its journal takes the mode from this file.
        files::open_in_private_dir(files::private().append(true), path).context("create", path)?;
        Self::connect(path, patience)
    }

    /// An entry of `meta` in a database of any schema, which is left as it is.
    pub fn meta_of(path: &Path, name: &str) -> Result<Option<String>> {
        Self::connect(path, Patience::Command)?.meta(name)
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
            path: None,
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
        // `secure_delete` leaves no stale copies of text for `forget` to miss. Without `fullfsync`,
        // macOS leaves a commit in the drive's cache, where a power cut can damage the file.
        self.connection.execute_batch(
            "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA fullfsync = ON",
        )?;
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

    pub fn is_locked(&self) -> bool {
        let state = self.connection.transaction_state(None::<&str>);
        state.is_ok_and(|state| state == rusqlite::TransactionState::Write)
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
        self.widen_cache()?;
        self.unlocked(|| self.let_others_in())
    }

    /// Commits, waits for something without the lock, and takes that again.
    pub fn unlocked<T>(&self, wait: impl FnOnce() -> T) -> Result<T> {
        self.commit()?;
        let outcome = wait();
        self.lock()?;
        Ok(outcome)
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
        let newest = self.newest_card_id()?;
        self.connection.execute_batch("COMMIT")?;
        if let Some(path) = &self.path {
            last_id::raise(path, newest.0);
        }
        Ok(())
    }

    pub fn refuse_writes(&self) -> Result<()> {
        Ok(self.connection.execute_batch("PRAGMA query_only = ON")?)
    }

    /// Rebuilds the index and the file, so that neither keeps erased words.
    pub fn scrub(&self) -> Result<()> {
        let transaction = self.begin()?;
        self.compact_index()?;
        transaction.commit()?;
        self.let_others_in();
        // The copy that this builds is as large as the database, and no longer holds those words.
        Ok(self
            .connection
            .execute_batch("PRAGMA temp_store = FILE; VACUUM")?)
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
