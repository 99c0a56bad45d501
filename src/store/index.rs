//! The index of words: which cards and messages hold a stem. It lags behind both, so that a turn's
//! end does not write it, and readers look through what it lacks.

use std::collections::HashSet;

use rusqlite::params;

use super::{ArchivedMessage, Filter, MessageId, Store};
use crate::card::{Author, Card, CardId};
use crate::error::Result;
use crate::rank::wanted::Wanted;
use crate::text::stems;

/// The entries of `meta` with the newest ids that are indexed.
const INDEXED_MESSAGE: &str = "indexed_message";
const INDEXED_CARD: &str = "indexed_card";
/// Above every message's id. It sets the cards' row ids apart.
const CARDS: i64 = 1 << 40;
/// Texts are read this many at a time, which bounds the memory that the longest can take.
const PAGE: usize = 16;

/// Each side has its own stems, so that one can be searched without reading the others'.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// What the person said, and the plans that they approved.
    Asked,
    Replied,
    MarkedCards,
    OtherCards,
}

impl Side {
    fn mark(self) -> &'static str {
        match self {
            Self::Asked => "a",
            Self::Replied => "r",
            Self::MarkedCards => "k",
            Self::OtherCards => "c",
        }
    }

    /// FTS5 is quick only in the order of row ids, so the newest has the lowest.
    fn row_id(self, id: i64) -> i64 {
        match self {
            Self::Asked | Self::Replied => -id,
            Self::MarkedCards | Self::OtherCards => -id - CARDS,
        }
    }

    /// A stem holds only letters and digits, so it cannot become syntax.
    fn term(self, stem: &str) -> String {
        format!("\"{}{stem}\"", self.mark())
    }
}

struct Entry {
    row_id: i64,
    stems: String,
    /// Of its text.
    bytes: usize,
}

impl Entry {
    fn new(side: Side, id: i64, text: &str) -> Self {
        let text = &*stems::composed(text);
        let mut known = HashSet::new();
        let mut spelt = String::new();
        stems::each_word(text, |place| {
            let word = &text[place];
            if known.insert(word) {
                spelt.extend([side.mark(), &stems::stem(&stems::fold(word)), " "]);
            }
        });
        if matches!(side, Side::Asked | Side::Replied) {
            stems::each_pair(text, |pair| spelt.extend([side.mark(), &pair, " "]));
        }
        Self {
            row_id: side.row_id(id),
            stems: spelt,
            bytes: text.len(),
        }
    }

    fn of_message(message: &ArchivedMessage) -> Self {
        let is_asked = message.author == Author::User || message.is_plan;
        let side = if is_asked { Side::Asked } else { Side::Replied };
        Self::new(side, message.id.0, &message.text)
    }

    fn of_card(card: &Card) -> Self {
        let side = if card.is_marked {
            Side::MarkedCards
        } else {
            Side::OtherCards
        };
        Self::new(side, card.id.0, &card.with_sentence())
    }
}

impl Store {
    fn indexed(&self, name: &str) -> Result<i64> {
        Ok(self.meta(name)?.and_then(|id| id.parse().ok()).unwrap_or(0))
    }

    pub fn indexed_message(&self) -> Result<MessageId> {
        self.indexed(INDEXED_MESSAGE).map(MessageId)
    }

    pub fn indexed_card(&self) -> Result<CardId> {
        self.indexed(INDEXED_CARD).map(CardId)
    }

    /// Indexes the oldest cards and messages that the index lacks, about `bytes` of each.
    pub fn index_words(&self, bytes: usize) -> Result<()> {
        self.index_pages(INDEXED_MESSAGE, bytes, |last| {
            let page = self.messages_after(MessageId(last), PAGE)?;
            Ok(page.iter().map(Entry::of_message).collect())
        })?;
        self.index_cards(bytes)?;
        Ok(())
    }

    /// Returns whether there was any to index.
    pub fn index_cards(&self, bytes: usize) -> Result<bool> {
        self.index_pages(INDEXED_CARD, bytes, |last| {
            let page = self.cards_after(&Filter::default(), CardId(last), PAGE)?;
            Ok(page.iter().map(Entry::of_card).collect())
        })
    }

    /// `page_after` gives the next entries after an id.
    fn index_pages(
        &self,
        name: &str,
        bytes: usize,
        page_after: impl Fn(i64) -> Result<Vec<Entry>>,
    ) -> Result<bool> {
        let mut last = self.indexed(name)?;
        let mut entries = Vec::new();
        let mut read = 0;
        while read < bytes
            && let page = page_after(last)?
            && !page.is_empty()
        {
            for entry in page {
                read += entry.bytes;
                last = -entry.row_id % CARDS;
                entries.push(entry);
            }
        }
        // FTS5 writes a segment each time that a row id is lower than the one before.
        for entry in entries.iter().rev() {
            self.add_entry(entry)?;
        }
        if !entries.is_empty() {
            self.set_meta(name, &last.to_string())?;
        }
        Ok(!entries.is_empty())
    }

    fn add_entry(&self, entry: &Entry) -> Result<()> {
        let sql = "REPLACE INTO word_index (rowid, stems) VALUES (?, ?)";
        self.run(sql, params![entry.row_id, entry.stems])
    }

    pub(super) fn unindex_message(&self, id: MessageId) -> Result<()> {
        self.run(
            "DELETE FROM word_index WHERE rowid = ?",
            [Side::Asked.row_id(id.0)],
        )
    }

    pub(super) fn unindex_card(&self, id: CardId) -> Result<()> {
        self.run(
            "DELETE FROM word_index WHERE rowid = ?",
            [Side::OtherCards.row_id(id.0)],
        )
    }

    pub(super) fn reindex_message(&self, message: &ArchivedMessage) -> Result<()> {
        if message.id <= self.indexed_message()? {
            self.add_entry(&Entry::of_message(message))?;
        }
        Ok(())
    }

    /// After its text, its sentence or its side has changed.
    pub fn reindex_card(&self, id: CardId) -> Result<()> {
        if id <= self.indexed_card()? {
            self.add_entry(&Entry::of_card(&self.card(id)?))?;
        }
        Ok(())
    }

    /// Merges the index into one piece, which is quickest to read and keeps no deleted word.
    pub fn compact_index(&self) -> Result<()> {
        // The first may only finish a merge that was under way, whose output has deleted rows.
        for _ in 0..2 {
            self.run(
                "INSERT INTO word_index (word_index) VALUES ('optimize')",
                [],
            )?;
        }
        Ok(())
    }

    /// The ids of the newest `limit` cards or messages of one side that hold `stem`, newest first.
    pub fn holders_of(&self, stem: &str, side: Side, limit: usize) -> Result<Vec<i64>> {
        self.matching(&side.term(stem), limit)
    }

    /// The same for several stems together.
    pub fn holders_of_all(&self, stems: &[String], side: Side, limit: usize) -> Result<Vec<i64>> {
        self.joined(stems, " AND ", side, limit)
    }

    pub fn holders_of_any(&self, stems: &[String], side: Side, limit: usize) -> Result<Vec<i64>> {
        self.joined(stems, " OR ", side, limit)
    }

    /// The same for any stem that begins so.
    pub fn holders_of_start(&self, start: &str, side: Side, limit: usize) -> Result<Vec<i64>> {
        self.matching(&(side.term(start) + " *"), limit)
    }

    fn joined(&self, stems: &[String], link: &str, side: Side, limit: usize) -> Result<Vec<i64>> {
        if stems.is_empty() {
            return Ok(Vec::new());
        }
        let terms: Vec<_> = stems.iter().map(|stem| side.term(stem)).collect();
        self.matching(&terms.join(link), limit)
    }

    fn matching(&self, expression: &str, limit: usize) -> Result<Vec<i64>> {
        let sql = "SELECT rowid FROM word_index WHERE word_index MATCH ? ORDER BY rowid LIMIT ?";
        self.rows(sql, params![expression, limit], |row| {
            Ok(-row.get::<_, i64>(0)? % CARDS)
        })
    }

    /// The newest `limit` cards of one side that hold what is wanted and that the filter takes.
    pub fn cards_matching(
        &self,
        wanted: &Wanted,
        side: Side,
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<Card>> {
        let sql = format!(
            "SELECT {} FROM word_index w CROSS JOIN cards c ON c.id = -w.rowid - {CARDS} \
             LEFT JOIN conversations v ON v.id = c.conversation \
             WHERE {} AND word_index MATCH ?6 ORDER BY w.rowid LIMIT ?7",
            super::cards::COLUMNS,
            Filter::SQL
        );
        self.filtered_cards(&sql, filter, &expression(wanted, side), limit)
    }
}

fn expression(wanted: &Wanted, side: Side) -> String {
    let words = wanted.words.iter().map(|word| {
        let all_of = |stems: &Vec<String>| {
            let terms: Vec<_> = stems.iter().map(|stem| side.term(stem)).collect();
            format!("({})", terms.join(" AND "))
        };
        let begun = word.begun.iter().map(|start| side.term(start) + " *");
        let ways: Vec<_> = word.spellings.iter().map(all_of).chain(begun).collect();
        format!("({})", ways.join(" OR "))
    });
    let link = if wanted.takes_any { " OR " } else { " AND " };
    words.collect::<Vec<_>>().join(link)
}
