//! The full-text index.
//!
//! FTS5 is quick only when it can stop early in row-id order, so row ids are arranged in the
//! order in which matches are wanted: decisions, constraints and notes before all other cards,
//! and within each group the newest first.

use rusqlite::params;

use super::{Filter, Store};
use crate::card::{Card, CardId, Kind};
use crate::error::Result;
use crate::text::terms;

/// Above every card id. It separates the two groups of row ids.
const LASTING: i64 = 1 << 40;
/// A search ranks this many matches at most, which keeps a common word as quick as a rare one.
const RANKED_MATCHES: usize = 400;
const MAX_QUERY_WORDS: usize = 32;
/// A shorter start would match most of the index.
const SHORTEST_PREFIX: usize = 3;
/// The entry of `meta` with the highest card that schema 1 indexed and no later reader has.
const BARE_REFS: &str = "bare_refs";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    AllWords,
    AnyWord,
    /// All, but the last may be only begun.
    AsTyped,
}

pub(super) fn row_id(id: CardId, kind: Kind) -> i64 {
    -id.0 - if kind.is_lasting() { LASTING } else { 0 }
}

impl Store {
    /// Indexes the cards of the running transaction together, since FTS5 writes a segment each
    /// time that a row id is lower than the one before.
    pub(super) fn index_new_cards(&self) -> Result<()> {
        let Some(first) = self.unindexed_from.take() else {
            return Ok(());
        };
        let mut select = self.connection.prepare_cached(
            "SELECT id, kind, text, json_extract(anchor, '$.cited_in') FROM cards \
                WHERE id >= ? ORDER BY id DESC",
        )?;
        for lasting in [true, false] {
            let mut rows = select.query([first])?;
            while let Some(row) = rows.next()? {
                let kind: Kind = row.get(1)?;
                if kind.is_lasting() == lasting {
                    let sentence: Option<String> = row.get(3)?;
                    self.index(
                        row.get(0)?,
                        kind,
                        &row.get::<_, String>(2)?,
                        sentence.as_deref(),
                    )?;
                }
            }
        }
        Ok(())
    }

    /// After a card's text or a ref's sentence has changed.
    pub fn reindex_card(&self, card: &Card) -> Result<()> {
        if self
            .unindexed_from
            .get()
            .is_some_and(|first| card.id.0 >= first)
        {
            return Ok(());
        }
        self.run(
            "DELETE FROM search WHERE rowid = ?",
            [row_id(card.id, card.kind)],
        )?;
        self.index(
            card.id,
            card.kind,
            &card.text,
            card.anchor.cited_in.as_deref(),
        )
    }

    /// Whether refs of schema 1 are still indexed without their sentences.
    pub fn has_bare_refs(&self) -> Result<bool> {
        Ok(self.meta(BARE_REFS)?.is_some())
    }

    /// Indexes the sentences of such refs, among the newest `limit` cards that are left. Returns
    /// whether that was all.
    pub fn index_bare_refs(&self, limit: i64) -> Result<bool> {
        let Some(last) = self.meta(BARE_REFS)? else {
            return Ok(true);
        };
        let last = last.parse().unwrap_or(0);
        let sql =
            "SELECT id FROM cards WHERE id <= ? AND id > ? AND anchor IS NOT NULL ORDER BY id DESC";
        for id in self.rows(sql, [last, last - limit], |row| row.get(0))? {
            self.reindex_card(&self.card(id)?)?;
        }
        if last > limit {
            self.set_meta(BARE_REFS, &(last - limit).to_string())?;
        } else {
            self.run("DELETE FROM meta WHERE name = ?", [BARE_REFS])?;
        }
        Ok(last <= limit)
    }

    fn index(&self, id: CardId, kind: Kind, text: &str, sentence: Option<&str>) -> Result<()> {
        let words = match sentence {
            Some(sentence) if sentence.contains(text) => sentence,
            Some(sentence) => &format!("{text} {sentence}"),
            None => text,
        };
        self.run(
            "INSERT INTO search (rowid, terms) VALUES (?, ?)",
            params![row_id(id, kind), terms::indexed(words)],
        )
    }

    /// The cards that match the words of `query`, best first.
    pub fn search(
        &self,
        query: &str,
        matching: Match,
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<CardId>> {
        let mut words: Vec<_> = terms::words(query)
            .take(MAX_QUERY_WORDS)
            .map(terms::expression)
            .collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let begun = terms::words(query)
            .last()
            .filter(|last| last.len() >= SHORTEST_PREFIX);
        if let (Match::AsTyped, Some(begun), Some(last)) = (matching, begun, words.last_mut()) {
            *last = format!("({last} OR \"{begun}\" *)");
        }
        let expression = words.join(if matching == Match::AnyWord {
            " OR "
        } else {
            " AND "
        });
        let sql = format!(
            "SELECT c.id, bm25(search) FROM search CROSS JOIN cards c ON c.id = -search.rowid % \
             {LASTING} WHERE search MATCH ?6 AND {} ORDER BY search.rowid LIMIT ?7",
            Filter::SQL
        );
        let Filter {
            kind,
            author,
            state,
            since,
            until,
        } = filter;
        let values = params![
            kind,
            author,
            state,
            since,
            until,
            expression,
            limit.max(RANKED_MATCHES)
        ];
        let mut found: Vec<(CardId, f64)> = self.rows(&sql, values, |row| row.try_into())?;
        found.sort_by(|a, b| a.1.total_cmp(&b.1));
        Ok(found.into_iter().take(limit).map(|(id, _)| id).collect())
    }

    /// The ids of the newest cards that hold the words of a file's name in a row: decisions,
    /// constraints and notes first.
    pub fn cards_with_name(&self, name: &str, limit: usize) -> Result<Vec<CardId>> {
        let sql = "SELECT -rowid FROM search WHERE search MATCH ? ORDER BY rowid LIMIT ?";
        let phrase = format!("\"{}\"", terms::indexed(name).replace('"', " "));
        self.rows(sql, params![phrase, limit], |row| {
            Ok(CardId(row.get::<_, i64>(0)? % LASTING))
        })
    }

    /// The newest decisions, constraints and notes that hold `word`, in any state.
    pub fn lasting_cards_with(&self, word: &str, limit: usize) -> Result<Vec<CardId>> {
        let sql =
            "SELECT rowid FROM search WHERE search MATCH ? AND rowid < ? ORDER BY rowid LIMIT ?";
        self.rows(
            sql,
            params![terms::expression(word), -LASTING, limit],
            |row| Ok(CardId(-row.get::<_, i64>(0)? - LASTING)),
        )
    }
}
