//! OpenCode's database, filled from a generated transcript and held open as the client holds it.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use rusqlite::Connection;

use crate::inputs::Transcript;

/// The client's own schema has about this many further tables, and every reader parses it whole.
const OTHER_TABLES: usize = 30;

pub struct Database {
    connection: Connection,
    session: String,
    /// The last row of the history.
    last: i64,
}

impl Database {
    pub fn open(home: &Path, history: &Transcript) -> Self {
        let folder = home.join(".local/share/opencode");
        std::fs::create_dir_all(&folder).unwrap();
        let connection = Connection::open(folder.join("opencode.db")).unwrap();
        let is_new = !connection.table_exists(None, "session_v2").unwrap();
        let mut database = Self {
            connection,
            session: history.session.clone(),
            last: 0,
        };
        if is_new {
            database.create(&home.join("project"));
            database.append(
                std::fs::File::open(&history.path)
                    .unwrap()
                    .take(history.length()),
            );
            database
                .connection
                .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
                .unwrap();
        }
        let rows = BufReader::new(
            std::fs::File::open(&history.path)
                .unwrap()
                .take(history.length()),
        );
        database.last = rows.lines().count() as i64;
        database
    }

    fn create(&self, project: &Path) {
        let mut schema = "PRAGMA journal_mode = WAL;
            CREATE TABLE session_v2 (id TEXT PRIMARY KEY, parent_id, directory, agent, time_created);
            CREATE TABLE session_message (id TEXT PRIMARY KEY, session_id, type, seq, time_created, data);
            CREATE UNIQUE INDEX in_order ON session_message (session_id, seq);
            CREATE INDEX by_type ON session_message (session_id, type, seq);
            CREATE TABLE session_part (message_id, ordinal, type, data, PRIMARY KEY (message_id, ordinal));"
            .to_owned();
        for number in 0..OTHER_TABLES {
            schema += &format!(
                "CREATE TABLE other{number} (id TEXT PRIMARY KEY, owner TEXT NOT NULL, time_created INTEGER NOT NULL, \
                 time_updated INTEGER NOT NULL, data TEXT); CREATE INDEX of_other{number} ON other{number} (owner);"
            );
        }
        self.connection.execute_batch(&schema).unwrap();
        let header = "INSERT INTO session_v2 VALUES (?, NULL, ?, 'build', 0)";
        self.connection
            .execute(header, [&self.session, project.to_str().unwrap()])
            .unwrap();
    }

    pub fn append(&self, rows: impl Read) {
        let transaction = self.connection.unchecked_transaction().unwrap();
        let sql = "INSERT INTO session_message SELECT ?2 ->> 'id', ?1, ?2 ->> 'type', \
            (SELECT ifnull(max(seq), 0) + 1 FROM session_message WHERE session_id = ?1), \
            ?2 ->> 'time_created', ?2 ->> 'data'";
        for line in BufReader::new(rows).lines() {
            transaction
                .prepare_cached(sql)
                .unwrap()
                .execute([&self.session, &line.unwrap()])
                .unwrap();
        }
        transaction.commit().unwrap();
    }

    /// Leaves the history.
    pub fn clear(&self) {
        let sql = "DELETE FROM session_message WHERE session_id = ? AND seq > ?";
        self.connection
            .execute(sql, rusqlite::params![self.session, self.last])
            .unwrap();
    }
}
