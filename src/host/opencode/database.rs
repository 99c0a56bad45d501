//! Reads OpenCode's own database, and never writes to it.
//!
//! Its errors are I/O errors, so that none is ever taken for damage to the ledger.

use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension, params};

use crate::host::{Row, Rows, json};
use crate::time::Time;

/// The client's write-ahead log blocks a reader only while it is being recovered.
const PATIENCE: Duration = Duration::from_millis(500);

/// The tables of one version of the client. Version 2 keeps those of 1 beside its own.
struct Layout {
    sessions: &'static str,
    messages: &'static str,
    /// It orders a conversation's messages.
    key: &'static str,
    /// The record of the message `m`, in pieces. SQLite would copy a long one for each `||`.
    record: &'static str,
    /// Whether `m` is a reply.
    is_reply: &'static str,
    /// A field of the header that tells of `opencode run`, and the column that it needs.
    run_field: (&'static str, &'static str),
}

const LAYOUTS: [Layout; 2] = [
    Layout {
        sessions: "session_v2",
        messages: "session_message",
        key: "seq",
        record: r#"'{"table":"session_message","type":', json_quote(type), ',"id":', json_quote(id),
            ',"data":', data, '}'"#,
        is_reply: "type IN ('assistant', 'compaction')",
        // The client's screen chooses an agent as it begins. An editor does not, either.
        run_field: ("'may_be_run', agent IS NULL", "agent"),
    },
    Layout {
        sessions: "session",
        messages: "message",
        key: "rowid",
        record: r#"'{"table":"message","id":', json_quote(id), ',"data":', data, ',"parts":[',
            (SELECT group_concat(data, ',' ORDER BY id) FROM part WHERE message_id = m.id), ']}'"#,
        is_reply: "data ->> 'role' = 'assistant'",
        // With nobody to ask, it forbids questions.
        run_field: (
            r#"'is_run', instr(permission, '"question","pattern":"*","action":"deny"') > 0"#,
            "permission",
        ),
    },
];

struct Conversation {
    connection: Mutex<Connection>,
    layout: &'static Layout,
    session: String,
    header: String,
    end: u64,
    modified: Time,
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

fn layouts(connection: &Connection) -> rusqlite::Result<Vec<&'static Layout>> {
    let mut present = Vec::new();
    for layout in &LAYOUTS {
        if connection.table_exists(None, layout.sessions)? {
            present.push(layout);
        }
    }
    Ok(present)
}

/// The ids of the conversations that are no subagent's.
pub fn main_sessions(path: &Path) -> io::Result<Vec<String>> {
    let list = || {
        let connection = connect(path)?;
        let mut ids = Vec::new();
        for Layout { sessions, .. } in layouts(&connection)? {
            let mut query = connection.prepare(&format!(
                "SELECT id FROM {sessions} WHERE parent_id IS NULL"
            ))?;
            for id in query.query_map([], |row| row.get(0))? {
                ids.push(id?);
            }
        }
        Ok(ids)
    };
    list().map_err(io::Error::other::<rusqlite::Error>)
}

pub fn open(path: &Path, session: &str) -> io::Result<Box<dyn Rows>> {
    match Conversation::find(path, session).map_err(io::Error::other)? {
        Some(conversation) => Ok(Box::new(conversation)),
        None => Err(io::ErrorKind::NotFound.into()),
    }
}

impl Conversation {
    fn find(path: &Path, session: &str) -> rusqlite::Result<Option<Self>> {
        let connection = connect(path)?;
        // Each page is read about once, so a cache would only take memory. One view for all
        // queries also spares each its own lock.
        connection.execute_batch("PRAGMA cache_size = 48; BEGIN")?;
        for layout in layouts(&connection)? {
            let Layout {
                sessions,
                run_field: (field, column),
                ..
            } = layout;
            let run_field = if connection.column_exists(None, *sessions, *column)? {
                field
            } else {
                "'is_run', 0"
            };
            let sql = format!(
                "SELECT json_object('table', 'session', 'id', id, 'directory', directory, \
                 'parent_id', parent_id, {run_field}), time_created FROM {sessions} WHERE id = ?"
            );
            let found = connection
                .query_row(&sql, [session], |row| <(String, i64)>::try_from(row))
                .optional()?;
            if let Some((header, created)) = found {
                let (last, modified) =
                    last_finished(&connection, layout, session)?.unwrap_or((-1, created));
                return Ok(Some(Self {
                    connection: Mutex::new(connection),
                    layout,
                    session: session.to_owned(),
                    header,
                    end: key_of(last) + 1,
                    modified: Time(modified),
                }));
            }
        }
        Ok(None)
    }

    /// The columns `what`, joined, of the first message in `order` whose key lies in `keys`.
    fn select(
        &self,
        what: &str,
        keys: std::ops::Range<u64>,
        order: &str,
    ) -> io::Result<Option<(u64, String)>> {
        let Layout { messages, key, .. } = self.layout;
        let sql = format!(
            "SELECT {key}, {what} FROM {messages} m \
             WHERE session_id = ? AND {key} >= ? AND {key} < ? ORDER BY {key} {order} LIMIT 1"
        );
        let [from, until] = [keys.start, keys.end.min(self.end)].map(|key| key as i64 - 1);
        let connection = self
            .connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let query = || {
            connection
                .prepare_cached(&sql)?
                .query_row(params![self.session, from, until], |row| {
                    Ok((key_of(row.get(0)?), text_after_key(row)?))
                })
                .optional()
        };
        query().map_err(io::Error::other)
    }
}

fn text_after_key(row: &rusqlite::Row) -> rusqlite::Result<String> {
    let mut pieces = Vec::new();
    for column in 1..row.as_ref().column_count() {
        pieces.extend(row.get_ref(column)?.as_bytes_or_null()?);
    }
    Ok(json::into_lossy(pieces.concat().into()).into_owned())
}

/// One more than the table's, which leaves 0 to the header.
fn key_of(stored: i64) -> u64 {
    u64::try_from(stored.saturating_add(1)).unwrap_or(0)
}

/// The table's key and the time of the last message before any reply that is still being written.
/// A reply that never ended counts as finished once another has begun.
fn last_finished(
    connection: &Connection,
    layout: &Layout,
    session: &str,
) -> rusqlite::Result<Option<(i64, i64)>> {
    let Layout {
        messages,
        key,
        is_reply,
        ..
    } = layout;
    let mut query = connection.prepare(&format!(
        "SELECT {key}, time_created, ifnull({is_reply}, 0), \
         coalesce(data ->> '$.status' <> 'running', data ->> '$.time.completed' NOT NULL) \
         FROM {messages} WHERE session_id = ? AND json_valid(data) ORDER BY {key} DESC"
    ))?;
    let mut rows = query.query([session])?;
    let mut last = None;
    while let Some(row) = rows.next()? {
        let (key, time, is_reply, is_finished) = <(i64, i64, bool, bool)>::try_from(row)?;
        if is_reply && !is_finished {
            return rows
                .next()?
                .map(|before| Ok((before.get(0)?, before.get(1)?)))
                .transpose();
        }
        last = last.or(Some((key, time)));
        if is_reply {
            break;
        }
    }
    Ok(last)
}

impl Rows for Conversation {
    fn end(&self) -> u64 {
        self.end
    }

    fn modified(&self) -> Time {
        self.modified
    }

    fn first_from(&self, key: u64) -> io::Result<Option<Row>> {
        if key == 0 {
            return Ok(Some(Row {
                key,
                record: self.header.clone(),
            }));
        }
        let found = self.select(self.layout.record, key..self.end, "ASC")?;
        Ok(found.map(|(key, record)| Row { key, record }))
    }

    fn last_before(&self, key: u64) -> io::Result<Option<Row>> {
        let found = self.select(self.layout.record, 1..key, "DESC")?;
        Ok(found.map(|(key, record)| Row { key, record }))
    }

    fn id_before(&self, key: u64) -> io::Result<String> {
        Ok(self
            .select("id", 1..key, "DESC")?
            .map(|(_, id)| id)
            .unwrap_or_default())
    }
}
