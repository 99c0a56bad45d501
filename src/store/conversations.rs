//! Conversations, the messages that they have shown, and the clock of human turns.

use std::path::{Path, PathBuf};

use rusqlite::{Row, params};

use super::Store;
use crate::error::Result;
use crate::host::{self, Host};
use crate::store::conversation_state::ConversationState;
use crate::time::Time;
use crate::transcript::Cursor;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct ConversationId(pub(super) i64);

impl std::fmt::Display for ConversationId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "c{}", self.0)
    }
}

impl std::str::FromStr for ConversationId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        super::values::number_after('c', text).map(Self).ok_or(())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    pub id: ConversationId,
    pub host: String,
    /// The host's id.
    pub session: String,
    pub worktree: String,
    pub branch: Option<String>,
    /// Where it started.
    pub folder: PathBuf,
    pub transcript: Option<PathBuf>,
    pub active_at: Time,
    /// The conversation whose history this one copied, and the time of the last copied message.
    pub parent: Option<(ConversationId, Time)>,
    pub cursor: Cursor,
    /// What the host's reader saved.
    pub reader: String,
    pub state: ConversationState,
}

impl Conversation {
    /// A conversation that a later release stored for a host of its own gets the default's limits.
    pub fn host(&self) -> &'static dyn Host {
        host::named(&self.host).unwrap_or(host::DEFAULT)
    }
}

pub(super) fn conversation(row: &Row) -> rusqlite::Result<Conversation> {
    Ok(Conversation {
        id: row.get("id")?,
        host: row.get("host")?,
        session: row.get("session")?,
        worktree: row.get("worktree")?,
        branch: row.get("branch")?,
        folder: row.get::<_, String>("folder")?.into(),
        transcript: row.get::<_, Option<String>>("transcript")?.map(Into::into),
        active_at: row.get("active_at")?,
        parent: row
            .get::<_, Option<_>>("parent")?
            .zip(Some(row.get("copied_until")?)),
        cursor: Cursor {
            offset: row.get("cursor_offset")?,
            hash: row.get("cursor_hash")?,
        },
        reader: row.get("reader")?,
        state: serde_json::from_str(row.get_ref("state")?.as_str()?).unwrap_or_default(),
    })
}

impl Store {
    pub fn conversation(&self, id: ConversationId) -> Result<Option<Conversation>> {
        self.row(
            "SELECT * FROM conversations WHERE id = ?",
            [id],
            conversation,
        )
    }

    /// The conversation with the host's id `session`, of any host if `host` is `None`.
    pub fn conversation_named(
        &self,
        host: Option<&str>,
        session: &str,
    ) -> Result<Option<Conversation>> {
        let sql = "SELECT * FROM conversations WHERE session = ?1 AND (?2 IS NULL OR host = ?2)";
        self.row(sql, params![session, host], conversation)
    }

    pub(super) fn conversation_id(
        &self,
        host: &str,
        session: &str,
    ) -> Result<Option<ConversationId>> {
        let sql = "SELECT id FROM conversations WHERE session = ? AND host = ?";
        self.row(sql, [session, host], |row| row.get(0))
    }

    /// The one with the lowest id above `after`.
    pub fn conversation_after(&self, after: ConversationId) -> Result<Option<Conversation>> {
        let sql = "SELECT * FROM conversations WHERE id > ? ORDER BY id LIMIT 1";
        self.row(sql, [after], conversation)
    }

    pub fn conversation_with_transcript(&self, path: &Path) -> Result<Option<Conversation>> {
        let sql =
            "SELECT * FROM conversations WHERE transcript = ? ORDER BY active_at DESC LIMIT 1";
        self.row(sql, [path.to_string_lossy()], conversation)
    }

    /// Up to `limit` of those whose host's id starts with `start`.
    pub fn conversations_starting(&self, start: &str, limit: u32) -> Result<Vec<Conversation>> {
        self.rows(
            "SELECT * FROM conversations WHERE instr(session, ?) = 1 LIMIT ?",
            params![start, limit],
            conversation,
        )
    }

    /// Most recently active first.
    pub fn recent_conversations(&self, limit: u32) -> Result<Vec<Conversation>> {
        self.rows(
            "SELECT * FROM conversations ORDER BY active_at DESC, id DESC LIMIT ?",
            [limit],
            conversation,
        )
    }

    /// Those that hooks have followed since `time` and seen no end of, after the `skip` newest of all.
    pub fn unended_since(&self, time: Time, skip: u32) -> Result<Vec<Conversation>> {
        let sql = "SELECT * FROM (SELECT * FROM conversations WHERE active_at >= ? \
            ORDER BY active_at DESC, id DESC LIMIT -1 OFFSET ?) \
            WHERE instr(state, '\"is_followed\":true') AND NOT instr(state, '\"has_ended\":true')";
        self.rows(sql, params![time, skip], conversation)
    }

    /// The newest conversation of a worktree at which somebody sat, or else its newest.
    pub fn newest_conversation(&self, worktree: &str) -> Result<Option<Conversation>> {
        let sql = "SELECT * FROM conversations WHERE worktree = ?1 AND NOT instr(state, '\"machine\":') \
            AND (?2 OR instr(state, '\"headless\":true') = 0) \
            ORDER BY active_at DESC, id DESC LIMIT 1";
        match self.row(sql, params![worktree, false], conversation)? {
            None => self.row(sql, params![worktree, true], conversation),
            found => Ok(found),
        }
    }

    /// Puts the conversations that a wrong clock dated after `now` just before it, in their order.
    pub fn date_conversations_before(&self, now: Time) -> Result<()> {
        let sql = "SELECT id FROM conversations WHERE active_at > ? \
                   AND NOT instr(state, '\"machine\":') ORDER BY active_at DESC";
        let later: Vec<ConversationId> = self.rows(sql, [now], |row| row.get(0))?;
        for (id, step) in later.into_iter().zip(1..) {
            self.run(
                "UPDATE conversations SET active_at = ? WHERE id = ?",
                params![Time(now.0 - step), id],
            )?;
        }
        Ok(())
    }

    /// The last conversation on a branch, other than `but`, in which a person asked for something.
    pub fn last_conversation(
        &self,
        branch: &str,
        but: Option<ConversationId>,
    ) -> Result<Option<Conversation>> {
        let sql = "SELECT * FROM conversations v WHERE branch = ? AND id IS NOT ? \
            AND json_extract(state, '$.headless') IS NOT 1 \
            AND EXISTS (SELECT 1 FROM cards \
                WHERE state = 'live' AND kind = 'task_state' AND scope = 's:' || v.session) \
            ORDER BY active_at DESC, id DESC LIMIT 1";
        self.row(sql, params![branch, but], conversation)
    }

    pub fn newest_conversation_id(&self) -> Result<ConversationId> {
        Ok(self
            .row("SELECT ifnull(max(id), 0) FROM conversations", [], |row| {
                row.get(0)
            })?
            .unwrap_or_default())
    }

    /// Stores a new conversation and gives it its id.
    pub fn insert_conversation(&self, new: &mut Conversation) -> Result<()> {
        let sql = "INSERT INTO conversations (host, session, worktree, folder, active_at) VALUES \
            (?, ?, ?, ?, ?)";
        self.run(
            sql,
            params![
                new.host,
                new.session,
                new.worktree,
                new.folder.to_string_lossy(),
                new.active_at
            ],
        )?;
        new.id = ConversationId(self.connection.last_insert_rowid());
        Ok(())
    }

    pub fn update_conversation(&self, changed: &Conversation) -> Result<()> {
        let Conversation {
            id,
            worktree,
            branch,
            folder,
            transcript,
            active_at,
            parent,
            cursor,
            reader,
            ..
        } = changed;
        self.run(
            "UPDATE conversations SET worktree = ?, branch = ?, folder = ?, transcript = ?, \
             active_at = ?, parent = ?, copied_until = ?, cursor_offset = ?, cursor_hash = ?, \
             reader = ?, state = ? WHERE id = ?",
            params![
                worktree,
                branch,
                folder.to_string_lossy(),
                transcript.as_ref().map(|path| path.to_string_lossy()),
                active_at,
                parent.map(|(parent, _)| parent),
                parent.map_or(Time(0), |(_, until)| until),
                cursor.offset,
                cursor.hash,
                reader,
                changed.state.to_json(),
                id,
            ],
        )
    }

    /// Notes `key` unless it was seen before. Then it returns the conversation that showed it.
    pub fn mark_seen(
        &self,
        key: i64,
        conversation: ConversationId,
    ) -> Result<Option<ConversationId>> {
        let sql = "INSERT OR IGNORE INTO seen (key, conversation) VALUES (?, ?)";
        if self.count_changed(sql, params![key, conversation])? > 0 {
            return Ok(None);
        }
        self.shower_of(key)
    }

    /// Notes the position of the first message after a point to which a rewind can return, unless
    /// one was noted before. Then it returns that.
    pub fn mark_point(
        &self,
        point: i64,
        conversation: ConversationId,
        position: u64,
    ) -> Result<Option<u64>> {
        let sql = "INSERT INTO seen VALUES (?, ?, ?) ON CONFLICT DO UPDATE \
            SET position = excluded.position WHERE position IS NULL";
        if self.count_changed(sql, params![point, conversation, position])? > 0 {
            return Ok(None);
        }
        self.position_at(point)
    }

    pub fn position_at(&self, point: i64) -> Result<Option<u64>> {
        let sql = "SELECT position FROM seen WHERE key = ?";
        Ok(self.row(sql, [point], |row| row.get(0))?.flatten())
    }

    /// The same as [`Self::mark_point`], in place of what was noted before.
    pub fn move_point(
        &self,
        point: i64,
        conversation: ConversationId,
        position: u64,
    ) -> Result<()> {
        self.run(
            "REPLACE INTO seen VALUES (?, ?, ?)",
            params![point, conversation, position],
        )
    }

    /// Each with its position. No index serves this.
    pub fn points_of(&self, conversation: ConversationId) -> Result<Vec<(i64, u64)>> {
        let sql = "SELECT key, position FROM seen WHERE conversation = ? AND position NOT NULL";
        self.rows(sql, [conversation], |row| row.try_into())
    }

    /// The conversation that has shown `key`.
    pub fn shower_of(&self, key: i64) -> Result<Option<ConversationId>> {
        self.row(
            "SELECT conversation FROM seen WHERE key = ?",
            [key],
            |row| row.get(0),
        )
    }

    /// Takes over what `other` has seen, so that no copy of a history is harvested twice.
    pub fn adopt_seen(
        &self,
        other: &Self,
        renumbered: impl Fn(ConversationId) -> ConversationId,
    ) -> Result<()> {
        let mut select = other.connection.prepare("SELECT * FROM seen")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let (key, conversation, position): (i64, _, Option<i64>) = row.try_into()?;
            let sql = "INSERT OR IGNORE INTO seen VALUES (?, ?, ?)";
            self.run(sql, params![key, renumbered(conversation), position])?;
            self.yield_if_due()?;
        }
        Ok(())
    }

    /// The last tick of the clock at or before `time`.
    pub fn tick_before(&self, time: Time) -> Result<Option<(Time, i64)>> {
        self.row(
            "SELECT at, turn FROM turns WHERE at <= ? ORDER BY at DESC LIMIT 1",
            [time],
            |row| row.try_into(),
        )
    }

    pub fn first_tick(&self) -> Result<Option<(Time, i64)>> {
        self.row(
            "SELECT at, turn FROM turns ORDER BY at LIMIT 1",
            [],
            |row| row.try_into(),
        )
    }

    pub fn drop_ticks_after(&self, time: Time) -> Result<()> {
        self.run("DELETE FROM turns WHERE at > ?", [time])
    }

    pub fn tick(&self, time: Time, turn: i64) -> Result<()> {
        self.run(
            "REPLACE INTO turns (at, turn) VALUES (?, ?)",
            params![time, turn],
        )
    }
}
