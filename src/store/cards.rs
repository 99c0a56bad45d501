//! Reads cards from the rows that cache their state.

use rusqlite::{Row, ToSql, params};
use serde::Serialize;

use super::Store;
use super::values::Json;
use crate::card::{Anchor, Author, Card, CardId, Kind, Scope, Source, State};
use crate::error::{Error, Result};
use crate::time::Time;

macro_rules! columns {
    () => {
        "c.id, kind, text, author, c.state, pinned, trusted, host, session, message, first_said, \
         c.branch, last_said, repeats, turn, exchange, c.rank, anchor, is_marked, scope, is_piped"
    };
}

/// Of the cards `c` and their conversations.
pub(super) const COLUMNS: &str = columns!();

/// A query for whole cards, from `c`, with `rest` after the join.
macro_rules! select_cards {
    ($($rest:literal),+) => {
        concat!(
            "SELECT ", columns!(), " FROM cards c LEFT JOIN conversations v ON v.id = conversation ",
            $($rest),+
        )
    };
}

fn card(row: &Row) -> rusqlite::Result<Card> {
    let anchor: Option<Json<Anchor>> = row.get(17)?;
    Ok(Card {
        id: row.get(0)?,
        kind: row.get(1)?,
        text: row.get(2)?,
        author: row.get(3)?,
        state: row.get(4)?,
        pinned: row.get(5)?,
        trusted: row.get(6)?,
        source: Source {
            host: row.get(7)?,
            conversation: row.get(8)?,
            message: row.get(9)?,
            time: row.get(10)?,
            branch: row.get(11)?,
        },
        last_said: row.get(12)?,
        repeats: row.get(13)?,
        turn: row.get(14)?,
        exchange: row.get(15)?,
        rank: row.get(16)?,
        anchor: anchor.map(|json| json.0).unwrap_or_default(),
        is_marked: row.get(18)?,
        is_piped: row.get(20)?,
        scope: Scope(row.get(19)?),
    })
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tally {
    pub kind: Kind,
    pub live: u64,
    pub pinned: u64,
}

/// Which cards a listing or a search takes. An unset field takes all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filter {
    pub kind: Option<Kind>,
    pub author: Option<Author>,
    pub state: Option<State>,
    pub since: Option<Time>,
    pub until: Option<Time>,
}

impl Filter {
    pub const LIVE: Self = Self {
        kind: None,
        author: None,
        state: Some(State::Live),
        since: None,
        until: None,
    };

    /// The condition on `c`, over the parameters `?1` to `?5`.
    pub(super) const SQL: &str = "(?1 IS NULL OR c.kind = ?1) AND (?2 IS NULL OR c.author = ?2) \
        AND (?3 IS NULL OR c.state = ?3) AND (?4 IS NULL OR c.last_said >= ?4) AND (?5 IS NULL \
        OR c.last_said < ?5)";
}

impl Store {
    pub fn card(&self, id: CardId) -> Result<Card> {
        self.row(select_cards!("WHERE c.id = ?"), [id], card)?
            .ok_or(Error::NoCard(id))
    }

    /// Up to `limit` cards with ids above `after`, oldest first. Long listings go page by page, so
    /// that a slow reader holds no lock.
    pub fn cards_after(&self, filter: &Filter, after: CardId, limit: usize) -> Result<Vec<Card>> {
        let select = select_cards!("WHERE c.id > ?6 AND");
        let sql = format!("{select} {} ORDER BY c.id LIMIT ?7", Filter::SQL);
        self.filtered_cards(&sql, filter, &after, limit)
    }

    /// The newest `limit` marked cards with ids above `after`.
    pub fn marked_after(&self, after: CardId, limit: usize) -> Result<Vec<Card>> {
        let sql = select_cards!("WHERE c.id > ? AND is_marked ORDER BY c.id DESC LIMIT ?");
        self.rows(sql, params![after, limit], card)
    }

    /// `sql` takes the filter, then `argument` and `limit`.
    pub(super) fn filtered_cards(
        &self,
        sql: &str,
        filter: &Filter,
        argument: &dyn ToSql,
        limit: usize,
    ) -> Result<Vec<Card>> {
        let Filter {
            kind,
            author,
            state,
            since,
            until,
        } = filter;
        self.rows(
            sql,
            params![kind, author, state, since, until, argument, limit],
            card,
        )
    }

    pub fn cards(&self, filter: &Filter) -> Result<Vec<Card>> {
        const PAGE: usize = 10_000;
        let mut cards = Vec::new();
        loop {
            let last = cards.last().map_or(CardId(0), |card: &Card| card.id);
            let page = self.cards_after(filter, last, PAGE)?;
            let is_last = page.len() < PAGE;
            cards.extend(page);
            if is_last {
                return Ok(cards);
            }
        }
    }

    /// Live pins, best first, from the `skip`th on.
    pub fn pins(&self, skip: usize, limit: usize) -> Result<Vec<Card>> {
        let sql = select_cards!(
            "WHERE c.state = 'live' AND c.pinned ORDER BY c.rank DESC, c.id DESC LIMIT ? OFFSET ?"
        );
        self.rows(sql, [limit, skip], card)
    }

    /// The marked ones come before requests and bare refs.
    pub fn newest_unpinned(&self, limit: usize) -> Result<Vec<Card>> {
        let mut cards = Vec::new();
        for sql in [
            select_cards!(
                "WHERE c.state = 'live' AND NOT c.pinned AND is_marked ORDER BY c.id DESC LIMIT ?"
            ),
            select_cards!(
                "WHERE c.state = 'live' AND NOT c.pinned AND NOT is_marked ORDER BY c.id DESC LIMIT ?"
            ),
        ] {
            cards.extend(self.rows(sql, [limit - cards.len()], card)?);
        }
        Ok(cards)
    }

    /// Live, unpinned cards of a kind other than requests, best first, that come after `last`.
    pub fn ranked(
        &self,
        scope: &Scope,
        kind: Kind,
        last: Option<(f64, CardId)>,
        limit: usize,
    ) -> Result<Vec<Card>> {
        let sql = select_cards!(
            "WHERE c.state = 'live' AND NOT c.pinned AND c.kind <> 'task_state' AND c.scope = ?1 \
             AND c.kind = ?2 ",
            "AND c.rank <= ?3 AND (c.rank < ?3 OR c.id < ?4) ORDER BY c.rank DESC, c.id DESC \
             LIMIT ?5"
        );
        let (rank, id) = last.unwrap_or((f64::MAX, CardId(0)));
        self.rows(sql, params![scope.0, kind, rank, id, limit], card)
    }

    /// The open, unpinned tasks of a worktree that were said on a branch, best first.
    pub fn tasks_of_branch(&self, scope: &Scope, branch: &str, limit: usize) -> Result<Vec<Card>> {
        /// They are looked for among so many of the best.
        const TASKS_READ: usize = 200;
        let sql = select_cards!(
            "WHERE c.id IN (SELECT id FROM cards WHERE state = 'live' AND NOT pinned ",
            "AND kind <> 'task_state' AND scope = ? AND kind = 'task' ORDER BY rank DESC LIMIT ?) ",
            "AND c.branch = ? ORDER BY c.rank DESC LIMIT ?"
        );
        self.rows(sql, params![scope.0, TASKS_READ, branch, limit], card)
    }

    /// The live, unpinned notes whose turn changed no file, best first.
    pub fn general_notes(&self, limit: usize) -> Result<Vec<Card>> {
        /// They are looked for among so many of the best.
        const NOTES_READ: usize = 64;
        let sql = select_cards!(
            "WHERE c.id IN (SELECT id FROM cards WHERE state = 'live' AND NOT pinned ",
            "AND kind <> 'task_state' AND scope = '' AND kind = 'note' ORDER BY rank DESC LIMIT ?) ",
            "AND NOT EXISTS (SELECT 1 FROM ties WHERE card = c.id AND breadth AND NOT is_borrowed) ",
            "ORDER BY c.rank DESC, c.id DESC LIMIT ?"
        );
        self.rows(sql, [NOTES_READ, limit], card)
    }

    /// The person's live, unpinned cards of the project and of the scope `here`, other than
    /// requests, best first, from the `skip`th on.
    pub fn persons_cards(&self, here: &Scope, skip: usize, limit: usize) -> Result<Vec<Card>> {
        let sql = select_cards!(
            "WHERE c.author = 'user' AND c.state = 'live' AND NOT c.pinned ",
            "AND NOT is_piped AND c.kind <> 'task_state' AND +c.scope IN ('', ?) ",
            "ORDER BY c.rank DESC, c.id DESC LIMIT ? OFFSET ?"
        );
        self.rows(sql, params![here.0, limit, skip], card)
    }

    /// Live, unpinned refs that somebody marked or added, best first, from the `skip`th on.
    pub fn marked_refs(&self, scope: &Scope, skip: usize, limit: usize) -> Result<Vec<Card>> {
        let sql = select_cards!(
            "WHERE kind = 'file_ref' AND is_marked AND c.state = 'live' AND NOT c.pinned ",
            "AND c.scope = ? ORDER BY c.rank DESC, c.id DESC LIMIT ? OFFSET ?"
        );
        self.rows(sql, params![scope.0, limit, skip], card)
    }

    /// The live requests of a scope up to `until`: the `oldest` first and the `newest` last ones.
    pub fn requests(
        &self,
        scope: &Scope,
        until: Time,
        oldest: usize,
        newest: usize,
    ) -> Result<Vec<Card>> {
        macro_rules! ordered {
            ($order:literal) => {
                select_cards!(
                    "WHERE c.state = 'live' AND c.kind = 'task_state' AND c.scope = ? AND \
                     c.last_said <= ? ",
                    $order
                )
            };
        }
        let sql = ordered!("ORDER BY c.last_said DESC, c.id DESC LIMIT ?");
        let mut requests = self.rows(sql, params![scope.0, until, newest], card)?;
        if requests.len() == newest && oldest > 0 {
            let sql = ordered!("ORDER BY c.last_said, c.id LIMIT ?");
            requests.extend(self.rows(sql, params![scope.0, until, oldest], card)?);
        }
        requests.sort_by_key(|request| (request.last_said, request.exchange, request.id));
        requests.dedup_by_key(|request| request.id);
        Ok(requests)
    }

    pub fn first_request(&self, session: &str) -> Result<Option<Card>> {
        let sql = select_cards!(
            "WHERE c.state = 'live' AND c.kind = 'task_state' AND c.scope = ? ",
            "ORDER BY c.last_said, c.id LIMIT 1"
        );
        self.row(sql, [Scope::of_session(session).0], card)
    }

    /// The highest id that was given out. That of `cards` falls when one is forgotten.
    pub fn newest_card_id(&self) -> Result<CardId> {
        let sql = "SELECT seq FROM sqlite_sequence WHERE name = 'cards'";
        Ok(self.row(sql, [], |row| row.get(0))?.unwrap_or(CardId(0)))
    }

    /// Has the next card get this id, unless one as high was given out.
    pub fn skip_ids_below(&self, id: i64) -> Result<()> {
        if self.newest_card_id()?.0 < id - 1 {
            self.run("DELETE FROM sqlite_sequence WHERE name = 'cards'", [])?;
            self.run("INSERT INTO sqlite_sequence VALUES ('cards', ?)", [id - 1])?;
        }
        Ok(())
    }

    pub fn kinds_after(&self, card: CardId) -> Result<Vec<(Kind, u64)>> {
        self.rows(
            "SELECT kind, count(*) FROM cards WHERE id > ? GROUP BY kind",
            [card],
            |row| row.try_into(),
        )
    }

    pub fn tallies(&self) -> Result<Vec<Tally>> {
        let tally = |row: &Row| {
            Ok(Tally {
                kind: row.get(0)?,
                live: row.get(1)?,
                pinned: row.get(2)?,
            })
        };
        let mut tallies = self.rows("SELECT kind, live, pinned FROM tallies", [], tally)?;
        tallies.sort_by_key(|tally| tally.kind);
        Ok(tallies)
    }

    pub fn set_rank(&self, id: CardId, rank: f64) -> Result<()> {
        self.run("UPDATE cards SET rank = ? WHERE id = ?", params![rank, id])
    }
}
