//! The archive's full-text index, which lags behind the messages until a reader brings it up to
//! date.

use std::collections::HashSet;

use rusqlite::params;

use super::{ArchivedMessage, ConversationId, MessageId, Store};
use crate::card::Author;
use crate::error::Result;
use crate::text::stems;
use crate::time::Time;

/// The entry of `meta` with the newest id that is indexed.
const INDEXED: &str = "indexed_message";
/// Messages are read this many at a time, which bounds the memory that the longest can take.
const PAGE: usize = 16;

/// Each side has its own stems, so that one can be searched without reading the other's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// What the person said, and the plans that they approved.
    Asked,
    Replied,
}

impl Side {
    fn of(message: &ArchivedMessage) -> Self {
        if message.author == Author::User || message.is_plan {
            Self::Asked
        } else {
            Self::Replied
        }
    }

    fn mark(self) -> &'static str {
        match self {
            Self::Asked => "a",
            Self::Replied => "r",
        }
    }
}

/// Which messages a search takes. An unset field takes all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MessageFilter {
    pub conversation: Option<ConversationId>,
    pub branch: Option<String>,
    pub author: Option<Author>,
    pub since: Option<Time>,
    pub until: Option<Time>,
}

impl MessageFilter {
    pub fn takes(&self, message: &ArchivedMessage) -> bool {
        !message.is_rewound
            && self
                .conversation
                .is_none_or(|conversation| conversation == message.conversation)
            && (self.branch.is_none() || self.branch == message.branch)
            && self.author.is_none_or(|author| author == message.author)
            && self.since.is_none_or(|since| message.time >= since)
            && self.until.is_none_or(|until| message.time < until)
    }
}

fn indexed_stems(message: &ArchivedMessage) -> String {
    let mark = Side::of(message).mark();
    let mut known = HashSet::new();
    let mut spelt = String::new();
    stems::each_word(&message.text, |place| {
        let word = &message.text[place];
        if known.insert(word) {
            spelt.extend([mark, &stems::stem(&stems::fold(word)), " "]);
        }
    });
    spelt
}

impl Store {
    pub fn indexed_until(&self) -> Result<MessageId> {
        Ok(MessageId(
            self.meta(INDEXED)?
                .and_then(|id| id.parse().ok())
                .unwrap_or(0),
        ))
    }

    /// The conversation of each of the oldest `limit` messages that the index lacks.
    pub fn unindexed_conversations(&self, limit: usize) -> Result<Vec<ConversationId>> {
        self.rows(
            "SELECT conversation FROM messages WHERE id > ? ORDER BY id LIMIT ?",
            params![self.indexed_until()?, limit],
            |row| row.get(0),
        )
    }

    /// Indexes the oldest messages that the index lacks, about `bytes` of them. Returns whether
    /// that was all.
    pub fn index_messages(&self, bytes: usize) -> Result<bool> {
        let mut rows = Vec::new();
        let mut last = self.indexed_until()?;
        let mut read = 0;
        let is_done = loop {
            let page = self.messages_after(last, PAGE)?;
            for message in &page {
                rows.push((message.id, indexed_stems(message)));
                read += message.text.len();
                last = message.id;
            }
            if page.len() < PAGE || read >= bytes {
                break page.len() < PAGE;
            }
        };
        // FTS5 writes a segment each time that a row id is lower than the one before.
        for (id, stems) in rows.iter().rev() {
            self.index_stems(*id, stems)?;
        }
        if !rows.is_empty() {
            self.set_meta(INDEXED, &last.0.to_string())?;
        }
        Ok(is_done)
    }

    fn index_stems(&self, id: MessageId, stems: &str) -> Result<()> {
        self.run(
            "INSERT INTO message_index (rowid, stems) VALUES (?, ?)",
            params![-id.0, stems],
        )
    }

    pub(super) fn unindex_message(&self, id: MessageId) -> Result<()> {
        self.run("DELETE FROM message_index WHERE rowid = ?", [-id.0])
    }

    pub(super) fn reindex_message(&self, message: &ArchivedMessage) -> Result<()> {
        if message.id > self.indexed_until()? {
            return Ok(());
        }
        self.unindex_message(message.id)?;
        self.index_stems(message.id, &indexed_stems(message))
    }

    /// Merges the index into one piece, which is quickest to read and keeps no deleted word.
    pub fn compact_message_index(&self) -> Result<()> {
        self.run(
            "INSERT INTO message_index (message_index) VALUES ('optimize')",
            [],
        )
    }

    /// The ids of the newest `limit` messages of one side that hold `stem`, newest first.
    pub fn holders_of(&self, stem: &str, side: Side, limit: usize) -> Result<Vec<i64>> {
        let sql =
            "SELECT -rowid FROM message_index WHERE message_index MATCH ? ORDER BY rowid LIMIT ?";
        // A stem holds only letters and digits, so it cannot become syntax.
        self.rows(
            sql,
            params![format!("\"{}{stem}\"", side.mark()), limit],
            |row| row.get(0),
        )
    }

    /// The ids of the messages that a filter takes, in order.
    pub fn messages_taken(&self, filter: &MessageFilter) -> Result<Vec<i64>> {
        let MessageFilter {
            conversation,
            branch,
            author,
            since,
            until,
        } = filter;
        let from = match (conversation, since.or(*until)) {
            (Some(_), _) => "conversation = ?1",
            (None, Some(_)) => "at >= ?4 AND at < ?5",
            (None, None) => "true",
        };
        let sql = format!(
            "SELECT id FROM messages WHERE {from} AND (?2 IS NULL OR branch = ?2) AND (?3 IS NULL \
             OR author = ?3) AND +at >= ?4 AND +at < ?5"
        );
        let mut ids = self.rows(
            &sql,
            params![
                conversation,
                branch,
                author,
                since.unwrap_or(Time(i64::MIN)),
                until.unwrap_or(Time(i64::MAX))
            ],
            |row| row.get(0),
        )?;
        ids.sort_unstable();
        Ok(ids)
    }
}
