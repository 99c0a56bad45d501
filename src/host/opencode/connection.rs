//! One view of OpenCode's database, which is never written to.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::{Connection, OpenFlags};

/// The client's write-ahead log blocks a reader only while it is being recovered.
const PATIENCE: Duration = Duration::from_millis(500);
/// After this the file may have been replaced.
const REUSED_WITHIN: Duration = Duration::from_secs(1);

/// A new connection parses the client's whole schema, so a hook uses one for all conversations.
static IDLE: Mutex<Option<Opened>> = Mutex::new(None);

struct Opened {
    connection: Connection,
    path: PathBuf,
    time: Instant,
}

/// It holds its connection until it is dropped.
pub struct View(Option<Opened>);

impl View {
    pub fn of(path: &Path) -> rusqlite::Result<Self> {
        let idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner).take();
        let opened = match idle {
            Some(idle) if idle.path == path && idle.time.elapsed() < REUSED_WITHIN => idle,
            _ => Opened::new(path)?,
        };
        // One view for all queries spares each its own lock.
        opened.connection.execute_batch("BEGIN")?;
        Ok(Self(Some(opened)))
    }
}

impl Opened {
    fn new(path: &Path) -> rusqlite::Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(PATIENCE)?;
        // Each page is read about once, so a cache would only take memory.
        connection.execute_batch("PRAGMA cache_size = 48")?;
        // Or SQLite compiles a statement again for each new range of keys.
        connection.set_db_config(
            rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG,
            true,
        )?;
        Ok(Self {
            connection,
            path: path.to_owned(),
            time: Instant::now(),
        })
    }
}

impl Deref for View {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.0.as_ref().expect("only `drop` takes it").connection
    }
}

impl Drop for View {
    fn drop(&mut self) {
        if self.execute_batch("COMMIT").is_ok() {
            *IDLE.lock().unwrap_or_else(PoisonError::into_inner) = self.0.take();
        }
    }
}
