//! Each conversation's fill over its exchanges, and the events between.

use rusqlite::{Row, params};
use serde::Serialize;

use super::{ConversationId, Store};
use crate::error::Result;
use crate::named::named;
use crate::time::Time;

named! {
    PointKind, "a kind of point" {
        /// The fill at the end of an exchange.
        Fill = "fill",
        Compaction = "compaction",
        Denial = "denial",
        Handoff = "handoff",
        Digest = "digest",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Point {
    pub exchange: u32,
    pub kind: PointKind,
    pub time: Time,
    pub tokens: Option<u64>,
}

fn injected_on(time: Time) -> String {
    format!("injected {}", time.date())
}

impl Store {
    /// An exchange keeps only its last fill and its last digest.
    pub fn plot(&self, conversation: ConversationId, point: Point) -> Result<()> {
        let Point {
            exchange,
            kind,
            time,
            tokens,
        } = point;
        let tokens = tokens.map(|tokens| tokens.min(i64::MAX as u64));
        let serial = if matches!(kind, PointKind::Fill | PointKind::Digest) {
            Time(0)
        } else {
            time
        };
        self.run(
            "REPLACE INTO timeline (conversation, exchange, kind, serial, at, tokens) \
             VALUES (?, ?, ?, ?, ?, ?)",
            params![conversation, exchange, kind, serial, time, tokens],
        )
    }

    /// Adds to the tokens that hooks have injected on a day. `meta` has an entry for each.
    pub fn add_injected(&self, time: Time, tokens: u64) -> Result<()> {
        let sql = "INSERT INTO meta (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET \
            value = value + excluded.value";
        self.run(sql, params![injected_on(time), tokens])
    }

    /// The tokens injected from the day of `first` to that of `last`.
    pub fn injected_between(&self, first: Time, last: Time) -> Result<u64> {
        let sql = "SELECT ifnull(sum(value), 0) FROM meta WHERE name BETWEEN ? AND ?";
        Ok(self
            .row(sql, [first, last].map(injected_on), |row| row.get(0))?
            .unwrap_or(0))
    }

    /// When digests were given, or would have been had the hooks run: at each compaction and at
    /// the start of each conversation.
    pub fn digest_moments(&self) -> Result<Vec<Time>> {
        let sql = "SELECT at FROM timeline WHERE kind IN ('digest', 'compaction') \
            UNION SELECT min(at) FROM timeline GROUP BY conversation ORDER BY 1";
        self.rows(sql, [], |row| row.get(0))
    }

    pub fn timeline(&self, conversation: ConversationId) -> Result<Vec<Point>> {
        let point = |row: &Row| {
            Ok(Point {
                exchange: row.get(0)?,
                kind: row.get(1)?,
                time: row.get(2)?,
                tokens: row.get(3)?,
            })
        };
        self.rows(
            "SELECT exchange, kind, at, tokens FROM timeline WHERE conversation = ? ORDER BY \
             exchange, at, kind",
            [conversation],
            point,
        )
    }
}
