//! Reads OpenCode's own database, and never writes to it.
//!
//! Its errors are I/O errors, so that none is ever taken for damage to the ledger.

use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rusqlite::{Connection, OptionalExtension, params};

use super::connection::View;
use super::outputs;
use crate::host::{Row, Rows, json};
use crate::time::Time;

/// The tables of one version of the client. Version 2 keeps those of 1 beside its own.
struct Layout {
    sessions: &'static str,
    messages: &'static str,
    /// It orders a conversation's messages.
    key: &'static str,
    /// The fields of the record of the message `m`, before its `data`.
    opening: &'static str,
    /// The table of its parts, if the client has that, and a query for them.
    parts: (&'static str, &'static str),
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
        opening: r#"'{"table":"session_message","type":' || json_quote(type)"#,
        parts: (
            "session_part",
            "SELECT data, type FROM session_part WHERE message_id = ? ORDER BY ordinal",
        ),
        is_reply: "type IN ('assistant', 'compaction')",
        // The client's screen chooses an agent as it begins. An editor does not, either.
        run_field: ("'may_be_run', agent IS NULL", "agent"),
    },
    Layout {
        sessions: "session",
        messages: "message",
        key: "rowid",
        opening: r#"'{"table":"message"'"#,
        parts: (
            "part",
            "SELECT data, NULL FROM part WHERE message_id = ? ORDER BY id",
        ),
        is_reply: "data ->> 'role' = 'assistant'",
        // With nobody to ask, it forbids questions.
        run_field: (
            r#"'is_run', instr(permission, '"question","pattern":"*","action":"deny"') > 0"#,
            "permission",
        ),
    },
];

struct Conversation {
    view: Mutex<View>,
    layout: &'static Layout,
    has_parts: bool,
    session: String,
    end: u64,
    modified: Time,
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
        let connection = View::of(path)?;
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

/// Old clients have no such column.
pub fn title(path: &Path, session: &str) -> Option<String> {
    let view = View::of(path).ok()?;
    LAYOUTS.iter().find_map(|Layout { sessions, .. }| {
        let sql = format!("SELECT title FROM {sessions} WHERE id = ?");
        view.query_row(&sql, [session], |row| row.get(0)).ok()
    })
}

impl Conversation {
    fn find(path: &Path, session: &str) -> rusqlite::Result<Option<Self>> {
        let view = View::of(path)?;
        for layout in layouts(&view)? {
            let sql = format!("SELECT time_created FROM {} WHERE id = ?", layout.sessions);
            let created = view
                .prepare_cached(&sql)?
                .query_row([session], |row| row.get(0));
            if let Some(created) = created.optional()? {
                let (last, modified) =
                    last_finished(&view, layout, session)?.unwrap_or((-1, created));
                return Ok(Some(Self {
                    has_parts: view.table_exists(None, layout.parts.0)?,
                    view: Mutex::new(view),
                    layout,
                    session: session.to_owned(),
                    end: key_of(last) + 1,
                    modified: Time(modified),
                }));
            }
        }
        Ok(None)
    }

    fn query<T>(&self, query: impl FnOnce(&View) -> rusqlite::Result<T>) -> io::Result<T> {
        query(&self.view.lock().unwrap_or_else(PoisonError::into_inner)).map_err(io::Error::other)
    }

    /// An expression over the conversation `s` for the folder in which it began, if it has moved.
    fn first_folder(&self) -> &'static str {
        match self.layout.messages {
            "session_message" => {
                "(SELECT data ->> '$.previous.location.directory' FROM session_message \
                 WHERE session_id = s.id AND type = 'location-switched' ORDER BY +seq LIMIT 1)"
            }
            _ => "NULL",
        }
    }

    /// A fork's copies keep their times. Version 1 has no link to the original, so that is the
    /// oldest conversation with a message of the same time as the last copy.
    fn header(&self, view: &View) -> rusqlite::Result<String> {
        let Layout {
            sessions,
            messages,
            key,
            run_field: (field, column),
            ..
        } = self.layout;
        let has = |column: &str| view.column_exists(None, *sessions, column);
        let run_field = if has(column)? { field } else { "'is_run', 0" };
        let link = if has("fork_session_id")? {
            "fork_session_id"
        } else {
            "NULL"
        };
        let first_folder = self.first_folder();
        let time = "ifnull(data ->> '$.time.created', time_created)";
        let has_copies = format!(
            "(SELECT {time} FROM {messages} WHERE session_id = s.id ORDER BY {key} LIMIT 1) \
             < s.time_created"
        );
        let original = format!(
            "(SELECT o.id FROM {sessions} o CROSS JOIN {messages} m ON m.session_id = o.id \
             WHERE o.time_created < s.time_created AND m.time_created = (SELECT max(time_created) \
             FROM {messages} WHERE session_id = s.id AND time_created < s.time_created) \
             ORDER BY o.time_created LIMIT 1)"
        );
        let sql = format!(
            "SELECT json_object('table', 'session', 'id', id, 'parent_id', parent_id, \
             'directory', ifnull({first_folder}, directory), 'time_created', time_created, \
             'is_fork', {link} NOT NULL OR {has_copies}, \
             'original', ifnull({link}, iif({has_copies}, {original}, NULL)), {run_field}) \
             FROM {sessions} s WHERE id = ?"
        );
        view.prepare_cached(&sql)?
            .query_row([&self.session], |row| row.get(0))
    }

    /// The columns `what` of the first message in `order` whose key lies in `keys`, after its key.
    fn select<T>(
        &self,
        what: &str,
        keys: std::ops::Range<u64>,
        order: &str,
        read: impl FnOnce(&View, &rusqlite::Row) -> rusqlite::Result<T>,
    ) -> io::Result<Option<T>> {
        let Layout { messages, key, .. } = self.layout;
        let sql = format!(
            "SELECT {key}, {what} FROM {messages} m \
             WHERE session_id = ? AND {key} >= ? AND {key} < ? ORDER BY {key} {order} LIMIT 1"
        );
        let [from, until] = [keys.start, keys.end.min(self.end)].map(|key| key as i64 - 1);
        self.query(|view| {
            let mut query = view.prepare_cached(&sql)?;
            let values = params![self.session, from, until];
            query.query_row(values, |row| read(view, row)).optional()
        })
    }

    fn row(&self, keys: std::ops::Range<u64>, order: &str) -> io::Result<Option<Row>> {
        let what = format!(
            r#"id, {} || ',"id":' || json_quote(id) || ',"data":', data"#,
            self.layout.opening
        );
        self.select(&what, keys, order, |view, row| {
            let mut record = bytes(row, 2)?.to_vec();
            outputs::append_without(&mut record, bytes(row, 3)?);
            record.extend(br#","parts":["#);
            if self.has_parts {
                self.append_parts(view, row.get_ref(1)?.as_str()?, &mut record)?;
            }
            record.extend(b"]}");
            Ok(Row {
                key: key_of(row.get(0)?),
                record: json::into_lossy(record.into()).into_owned(),
            })
        })
    }

    fn append_parts(
        &self,
        view: &View,
        message: &str,
        record: &mut Vec<u8>,
    ) -> rusqlite::Result<()> {
        let mut query = view.prepare_cached(self.layout.parts.1)?;
        let mut parts = query.query([message])?;
        while let Some(part) = parts.next()? {
            if !record.ends_with(b"[") {
                record.push(b',');
            }
            outputs::append_without(record, bytes(part, 0)?.trim_ascii());
            // Its type may stand only in its column. Of two equal keys the first counts.
            if let Some(name) = part.get::<_, Option<String>>(1)?
                && !record.ends_with(b"{}")
                && record.pop_if(|last| *last == b'}').is_some()
            {
                record.extend(format!(r#","type":{}}}"#, serde_json::json!(name)).as_bytes());
            }
        }
        Ok(())
    }
}

fn bytes<'r>(row: &'r rusqlite::Row, column: usize) -> rusqlite::Result<&'r [u8]> {
    Ok(row.get_ref(column)?.as_bytes_or_null()?.unwrap_or(b"null"))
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
    let mut query = connection.prepare_cached(&format!(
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

    fn has_moved(&self) -> io::Result<bool> {
        let (folder, sessions) = (self.first_folder(), self.layout.sessions);
        let sql = format!("SELECT {folder} NOT NULL FROM {sessions} s WHERE id = ?");
        self.query(|view| view.query_row(&sql, [&self.session], |row| row.get(0)))
    }

    fn first_from(&self, key: u64) -> io::Result<Option<Row>> {
        if key == 0 {
            let record = self.query(|view| self.header(view))?;
            return Ok(Some(Row { key, record }));
        }
        self.row(key..self.end, "ASC")
    }

    fn last_before(&self, key: u64) -> io::Result<Option<Row>> {
        self.row(1..key, "DESC")
    }

    fn id_before(&self, key: u64) -> io::Result<String> {
        let id = self.select("id", 1..key, "DESC", |_, row| row.get(1))?;
        Ok(id.unwrap_or_default())
    }
}
