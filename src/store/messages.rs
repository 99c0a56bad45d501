//! The archive's messages.

use std::fmt;
use std::str::FromStr;

use rusqlite::{Row, params};
use serde::{Serialize, Serializer};

use super::{ConversationId, Store};
use crate::card::Author;
use crate::error::{Error, Result};
use crate::time::Time;

/// A message's number in the archive, written `m12` so that it cannot be taken for a card's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MessageId(pub i64);

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "m{}", self.0)
    }
}

impl FromStr for MessageId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        super::values::number_after('m', text)
            .map(Self)
            .ok_or_else(|| {
                Error::invalid(format!("{text:?} is not a message id"), "Write it as m12.")
            })
    }
}

impl Serialize for MessageId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
pub struct ArchivedMessage {
    #[serde(skip)]
    pub id: MessageId,
    pub key: i64,
    pub conversation: ConversationId,
    pub position: u64,
    pub exchange: u32,
    pub author: Author,
    pub is_plan: bool,
    /// How often it was taken back or brought back.
    pub rewinds: u32,
    pub time: Time,
    /// The host's id.
    pub message: Option<String>,
    pub branch: Option<String>,
    pub text: String,
}

impl ArchivedMessage {
    pub fn is_rewound(&self) -> bool {
        self.rewinds % 2 == 1
    }

    /// Who said it, or that it is a plan.
    pub fn speaker(&self) -> &'static str {
        if self.is_plan {
            "plan"
        } else {
            self.author.name()
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct ArchiveSize {
    pub messages: u64,
    /// Of their text.
    pub bytes: u64,
}

/// Of `SELECT *`. A search reads hundreds, and finding a column by its name is slow.
fn message(row: &Row) -> rusqlite::Result<ArchivedMessage> {
    Ok(ArchivedMessage {
        id: row.get(0)?,
        key: row.get(1)?,
        conversation: row.get(2)?,
        position: row.get(3)?,
        exchange: row.get(4)?,
        author: row.get(5)?,
        is_plan: row.get(6)?,
        rewinds: row.get(7)?,
        time: row.get(8)?,
        message: row.get(9)?,
        branch: row.get(10)?,
        text: row.get(11)?,
    })
}

impl Store {
    /// Stores a message unless its key is known, and returns whether it did. Its `id` is not used.
    pub fn insert_message(&self, new: &ArchivedMessage) -> Result<bool> {
        let added = self.count_changed(
            "INSERT OR IGNORE INTO messages (key, conversation, position, exchange, author, \
             is_plan, rewinds, at, message, branch, text) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, \
             ?, ?)",
            params![
                new.key,
                new.conversation,
                new.position,
                new.exchange,
                new.author,
                new.is_plan,
                new.rewinds,
                new.time,
                new.message,
                new.branch,
                new.text
            ],
        )?;
        if added > 0 {
            self.resize_archive(new.author, 1, new.text.len() as i64)?;
        }
        Ok(added > 0)
    }

    /// Gives the message with `key` the identity and the place of `recorded`, which has the same
    /// text.
    pub fn settle_message(&self, key: i64, recorded: &ArchivedMessage) -> Result<()> {
        self.run(
            "UPDATE OR IGNORE messages SET key = ?, position = ?, exchange = ?, at = ?, message = \
             ? WHERE key = ?",
            params![
                recorded.key,
                recorded.position,
                recorded.exchange,
                recorded.time,
                recorded.message,
                key
            ],
        )
    }

    pub fn delete_message(&self, old: &ArchivedMessage) -> Result<()> {
        if self.count_changed("DELETE FROM messages WHERE id = ?", [old.id])? > 0 {
            self.resize_archive(old.author, -1, -(old.text.len() as i64))?;
            self.unindex_message(old.id)?;
        }
        Ok(())
    }

    pub fn rewrite_message(&self, old: &ArchivedMessage, text: &str) -> Result<()> {
        self.run(
            "UPDATE messages SET text = ? WHERE id = ?",
            params![text, old.id],
        )?;
        self.resize_archive(old.author, 0, text.len() as i64 - old.text.len() as i64)?;
        self.reindex_message(&ArchivedMessage {
            text: text.to_owned(),
            ..old.clone()
        })
    }

    fn resize_archive(&self, author: Author, messages: i64, bytes: i64) -> Result<()> {
        let sql =
            "UPDATE archive_size SET messages = messages + ?, bytes = bytes + ? WHERE author = ?";
        self.run(sql, params![messages, bytes, author])
    }

    pub fn archive_size(&self, author: Option<Author>) -> Result<ArchiveSize> {
        let sql = "SELECT ifnull(sum(messages), 0), ifnull(sum(bytes), 0) FROM archive_size WHERE \
            ?1 IS NULL OR author = ?1";
        let size = self.row(sql, [author], |row| {
            Ok(ArchiveSize {
                messages: row.get(0)?,
                bytes: row.get(1)?,
            })
        })?;
        Ok(size.unwrap_or_default())
    }

    /// Takes the higher count of rewinds for the message with this one's key. Returns whether there
    /// is one.
    pub fn join_message(&self, theirs: &ArchivedMessage) -> Result<bool> {
        let sql = "UPDATE messages SET rewinds = max(rewinds, ?) WHERE key = ?";
        Ok(self.count_changed(sql, params![theirs.rewinds, theirs.key])? > 0)
    }

    /// The key of the same reply as it came with a Stop payload, if this is its record, or the
    /// other way round.
    pub fn twin_of(&self, reply: &ArchivedMessage) -> Result<Option<i64>> {
        let sql = "SELECT key FROM messages WHERE conversation = ?1 AND position BETWEEN ?2 - 8 \
            AND ?2 + 8 AND author = 'assistant' AND (message IS NULL) <> ?3 AND text = ?4";
        let is_early = reply.message.is_none();
        let values = params![reply.conversation, reply.position, is_early, reply.text];
        self.row(sql, values, |row| row.get(0))
    }

    /// What stands within `chars` characters of the cut, in every text that was cut for its length.
    pub fn surroundings_of_cuts(&self, chars: usize) -> Result<Vec<String>> {
        let sql = "SELECT substr(text, max(1, instr(text, ?2) - ?1), 2 * ?1) || substr(text, -?1) \
                   FROM (SELECT text FROM cards UNION ALL SELECT text FROM messages \
                   UNION ALL SELECT text FROM handoffs) WHERE instr(text, ?2)";
        self.rows(sql, params![chars, crate::text::CUT_MARK], |row| row.get(0))
    }

    /// The conversation of each of the oldest `limit` messages with ids above `after`.
    pub fn conversations_of_messages(
        &self,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<ConversationId>> {
        let sql = "SELECT conversation FROM messages WHERE id > ? ORDER BY id LIMIT ?";
        self.rows(sql, params![after, limit], |row| row.get(0))
    }

    pub fn message(&self, id: MessageId) -> Result<Option<ArchivedMessage>> {
        self.row("SELECT * FROM messages WHERE id = ?", [id], message)
    }

    /// The ids of a conversation's messages in order, the rewound ones too.
    pub fn message_ids(&self, conversation: ConversationId) -> Result<Vec<MessageId>> {
        self.rows(
            "SELECT id FROM messages WHERE conversation = ? ORDER BY position, id",
            [conversation],
            |row| row.get(0),
        )
    }

    /// The ids of up to `reach` messages on each side of `position`, and of those at it, in order.
    pub fn message_ids_around(
        &self,
        conversation: ConversationId,
        position: u64,
        reach: u64,
    ) -> Result<Vec<MessageId>> {
        let sql = "SELECT id FROM messages WHERE conversation = ? AND position BETWEEN ? AND ? \
            ORDER BY position, id";
        self.rows(
            sql,
            params![
                conversation,
                position.saturating_sub(reach),
                position + reach
            ],
            |row| row.get(0),
        )
    }

    /// In order.
    pub fn messages_of_exchange(
        &self,
        conversation: ConversationId,
        exchange: u32,
    ) -> Result<Vec<ArchivedMessage>> {
        let sql =
            "SELECT * FROM messages WHERE conversation = ? AND exchange = ? ORDER BY position, id";
        self.rows(sql, params![conversation, exchange], message)
    }

    /// The last message of the exchange that a prompt opens, among the next hundreds.
    pub fn last_of_exchange(&self, prompt: &ArchivedMessage) -> Result<Option<MessageId>> {
        let mut next = self.connection.prepare_cached(
            "SELECT id, exchange FROM messages WHERE conversation = ? AND position > ? \
         ORDER BY position, id LIMIT 200",
        )?;
        let mut rows = next.query(params![prompt.conversation, prompt.position])?;
        let mut last = None;
        while let Some(row) = rows.next()?
            && row.get::<_, u32>(1)? == prompt.exchange
        {
            last = Some(row.get(0)?);
        }
        Ok(last)
    }

    /// The last ones of an author before `position` that were not rewound, newest first.
    pub fn last_messages(
        &self,
        conversation: ConversationId,
        author: Author,
        position: u64,
        limit: usize,
    ) -> Result<Vec<ArchivedMessage>> {
        let sql = "SELECT * FROM messages WHERE conversation = ? AND position < ? AND author = ? \
            AND rewinds % 2 = 0 ORDER BY position DESC, id DESC LIMIT ?";
        self.rows(sql, params![conversation, position, author, limit], message)
    }

    /// The newest plan that was not rewound, among a conversation's first and last `reach` messages.
    pub fn last_plan(
        &self,
        conversation: ConversationId,
        reach: u64,
    ) -> Result<Option<ArchivedMessage>> {
        let end = |order: &str| {
            format!(
                "SELECT id FROM (SELECT id FROM messages WHERE conversation = ?1 \
                 ORDER BY position {order} LIMIT ?2)"
            )
        };
        let sql = format!(
            "SELECT * FROM messages WHERE id IN ({} UNION {}) AND is_plan AND rewinds % 2 = 0 \
             ORDER BY position DESC, id DESC LIMIT 1",
            end("ASC"),
            end("DESC")
        );
        self.row(&sql, params![conversation, reach], message)
    }

    /// Those of a conversation with the host's id `name`, or without one.
    pub fn messages_named(
        &self,
        conversation: ConversationId,
        name: Option<&str>,
    ) -> Result<Vec<ArchivedMessage>> {
        self.rows(
            "SELECT * FROM messages WHERE conversation = ? AND message IS ? ORDER BY position, id",
            params![conversation, name],
            message,
        )
    }

    /// Up to `limit` messages with ids above `after`, oldest first.
    pub fn messages_after(&self, after: MessageId, limit: usize) -> Result<Vec<ArchivedMessage>> {
        self.rows(
            "SELECT * FROM messages WHERE id > ? ORDER BY id LIMIT ?",
            params![after, limit],
            message,
        )
    }

    pub fn messages_before(&self, time: Time, limit: usize) -> Result<Vec<ArchivedMessage>> {
        self.rows(
            "SELECT * FROM messages WHERE at < ? ORDER BY at LIMIT ?",
            params![time, limit],
            message,
        )
    }

    pub fn newest_message_id(&self) -> Result<MessageId> {
        Ok(self
            .row("SELECT ifnull(max(id), 0) FROM messages", [], |row| {
                row.get(0)
            })?
            .unwrap_or_default())
    }

    pub fn set_rewound(
        &self,
        conversation: ConversationId,
        positions: std::ops::Range<u64>,
        is_rewound: bool,
    ) -> Result<()> {
        let sql = "UPDATE messages SET rewinds = rewinds + 1 WHERE rewinds % 2 <> ? \
            AND conversation = ? AND position >= ? AND position < ?";
        self.run(
            sql,
            params![is_rewound, conversation, positions.start, positions.end],
        )
    }
}
