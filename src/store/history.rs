//! What happened to each card after it was first said.

use rusqlite::{Row, params};
use serde::Serialize;

use super::{ConversationId, Store};
use crate::card::{Author, CardId};
use crate::error::Result;
use crate::named::named;
use crate::time::Time;

named! {
    Change, "a change" {
        Repeated = "repeated",
        /// The person said a card of somebody else's, which makes it theirs.
        Adopted = "adopted",
        Pinned = "pinned",
        Unpinned = "unpinned",
        Done = "done",
        Retired = "retired",
        Superseded = "superseded",
        /// The person gave it its text, in the place of another card's.
Edited = "edited",
/// Retired because the conversation was taken back to before it.
        Rewound = "rewound",
        Restored = "restored",
        Trusted = "trusted",
        /// The assistant tried to close a card that it may not close.
        Refused = "refused",
        LookedUp = "looked_up",
        /// Taken over from a damaged database.
        Salvaged = "salvaged",
    }
}

impl Change {
    pub fn closes(self) -> bool {
        matches!(
            self,
            Self::Done | Self::Retired | Self::Superseded | Self::Rewound
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct HistoryEntry {
    #[serde(skip)]
    pub card: CardId,
    pub time: Time,
    pub change: Change,
    pub by: Author,
    #[serde(skip)]
    pub conversation: Option<ConversationId>,
    /// The card that replaced it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<CardId>,
}

fn entry(row: &Row) -> rusqlite::Result<HistoryEntry> {
    Ok(HistoryEntry {
        card: row.get("card")?,
        time: row.get("at")?,
        change: row.get("change")?,
        by: row.get("author")?,
        conversation: row.get("conversation")?,
        replaced_by: row.get("other")?,
    })
}

impl Store {
    pub fn record(&self, entry: &HistoryEntry) -> Result<()> {
        let HistoryEntry {
            card,
            time,
            change,
            by,
            conversation,
            replaced_by,
        } = entry;
        self.run(
            "INSERT INTO history (card, at, change, author, conversation, other) \
             VALUES (?, ?, ?, ?, ?, ?)",
            params![card, time, change, by, conversation, replaced_by],
        )
    }

    /// Oldest first.
    pub fn history_of(&self, card: CardId) -> Result<Vec<HistoryEntry>> {
        self.rows(
            "SELECT * FROM history WHERE card = ? ORDER BY id",
            [card],
            entry,
        )
    }

    /// The entries that were made between two marks, oldest first.
    pub fn history_between(&self, marks: std::ops::Range<i64>) -> Result<Vec<HistoryEntry>> {
        self.rows(
            "SELECT * FROM history WHERE id > ? AND id <= ? ORDER BY id",
            [marks.start, marks.end],
            entry,
        )
    }

    /// The entries of all cards after the one with the id `mark`, oldest first.
    pub fn history_after(&self, mark: i64) -> Result<Vec<HistoryEntry>> {
        self.rows(
            "SELECT * FROM history WHERE id > ? ORDER BY id",
            [mark],
            entry,
        )
    }
}
