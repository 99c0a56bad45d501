//! Cards: their identity, and reading and writing them.

use rusqlite::{Row, params};
use serde::Serialize;

use super::{ConversationId, Store};
use crate::card::{Anchor, Author, Card, CardId, Kind, Source, State};
use crate::error::{Error, Result};
use crate::text;
use crate::time::Time;

/// A query for whole cards, from `c`, with `rest` after the join.
macro_rules! select_cards {
    ($($rest:literal),+) => {
        concat!(
            "SELECT c.id, c.kind, c.text, c.author, c.state, c.pinned, c.trusted, v.host, \
             v.session, c.message, c.first_said, c.branch, c.last_said, c.repeats, c.turn, \
             c.exchange, c.rank, c.anchor FROM cards c LEFT JOIN conversations v ON v.id = \
             c.conversation ",
            $($rest),+
        )
    };
}

fn card(row: &Row) -> rusqlite::Result<Card> {
    let anchor = row
        .get_ref(17)?
        .as_str()
        .ok()
        .and_then(|json| serde_json::from_str(json).ok());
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
        anchor: anchor.unwrap_or_default(),
    })
}

fn anchor_json(anchor: &Anchor) -> Option<String> {
    if *anchor == Anchor::default() {
        return None;
    }
    serde_json::to_string(anchor).ok()
}

/// To whom a card belongs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope(pub(super) String);

impl Scope {
    /// A request that belongs to no conversation was added by hand, and belongs to the worktree.
    pub fn of(kind: Kind, worktree: &str, conversation: Option<ConversationId>) -> Self {
        Self(match conversation {
            _ if kind.is_lasting() => String::new(),
            Some(conversation) if kind == Kind::Request => format!("c:{}", conversation.0),
            _ => format!("w:{worktree}"),
        })
    }
}

impl Scope {
    /// Names a request's conversation as its host does. Our own number for it changes in a repair.
    pub fn of_session(session: &str) -> Self {
        Self(format!("s:{session}"))
    }
}

/// A card's identity: the same text of the same kind in the same scope is the same card.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CardKey(pub(super) [u8; 16]);

impl CardKey {
    pub fn new(kind: Kind, scope: &Scope, text: &str) -> Self {
        Self(text::hash(&[
            kind.name().as_bytes(),
            scope.0.as_bytes(),
            text::one_line(text).as_bytes(),
        ]))
    }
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

    /// For a damaged database, whose conversations may be unreadable.
    pub(super) fn card_without_source(&self, id: CardId) -> Result<Card> {
        let sql = select_cards!("WHERE c.id = ?").replace(
            "conversations v",
            "(SELECT NULL id, NULL host, NULL session) v",
        );
        self.row(&sql, [id], card)?.ok_or(Error::NoCard(id))
    }

    pub fn card_by_key(&self, key: CardKey) -> Result<Option<Card>> {
        self.row(select_cards!("WHERE c.key = ?"), [key.0], card)
    }

    pub fn scope_of(&self, id: CardId) -> Result<Scope> {
        self.row("SELECT scope FROM cards WHERE id = ?", [id], |row| {
            row.get(0).map(Scope)
        })?
        .ok_or(Error::NoCard(id))
    }

    /// Up to `limit` cards with ids above `after`, oldest first. Long listings go page by page, so
    /// that a slow reader holds no lock.
    pub fn cards_after(
        &self,
        filter: &Filter,
        after: Option<CardId>,
        limit: usize,
    ) -> Result<Vec<Card>> {
        let sql = format!(
            "{} {} ORDER BY c.id LIMIT ?7",
            select_cards!("WHERE c.id > ?6 AND"),
            Filter::SQL
        );
        let Filter {
            kind,
            author,
            state,
            since,
            until,
        } = filter;
        self.rows(
            &sql,
            params![
                kind,
                author,
                state,
                since,
                until,
                after.unwrap_or(CardId(0)),
                limit
            ],
            card,
        )
    }

    pub fn cards(&self, filter: &Filter) -> Result<Vec<Card>> {
        const PAGE: usize = 10_000;
        let mut cards = Vec::new();
        loop {
            let page = self.cards_after(filter, cards.last().map(|card: &Card| card.id), PAGE)?;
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

    pub fn newest_unpinned(&self, limit: usize) -> Result<Vec<Card>> {
        self.rows(
            select_cards!("WHERE c.state = 'live' AND NOT c.pinned ORDER BY c.id DESC LIMIT ?"),
            [limit],
            card,
        )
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

    /// The person's live, unpinned cards of the project and of the scope `here`, other than
    /// requests, best first, from the `skip`th on.
    pub fn persons_cards(&self, here: &Scope, skip: usize, limit: usize) -> Result<Vec<Card>> {
        let sql = select_cards!(
            "WHERE c.author = 'user' AND c.state = 'live' AND NOT c.pinned ",
            "AND c.kind <> 'task_state' AND +c.scope IN ('', ?) ",
            "ORDER BY c.rank DESC, c.id DESC LIMIT ? OFFSET ?"
        );
        self.rows(sql, params![here.0, limit, skip], card)
    }

    /// Live, unpinned refs that somebody marked or added, best first, from the `skip`th on.
    pub fn marked_refs(&self, scope: &Scope, skip: usize, limit: usize) -> Result<Vec<Card>> {
        let sql = select_cards!(
            "WHERE c.is_marked_ref AND c.state = 'live' AND NOT c.pinned AND c.scope = ? ",
            "ORDER BY c.rank DESC, c.id DESC LIMIT ? OFFSET ?"
        );
        self.rows(sql, params![scope.0, limit, skip], card)
    }

    pub fn mark_ref(&self, id: CardId) -> Result<()> {
        self.run(
            "UPDATE cards SET is_marked_ref = 1 WHERE id = ? AND NOT is_marked_ref",
            [id],
        )
    }

    pub fn is_marked_ref(&self, id: CardId) -> Result<bool> {
        Ok(self.row(
            "SELECT is_marked_ref FROM cards WHERE id = ?",
            [id],
            |row| row.get(0),
        )? == Some(true))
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

    /// Live cards that a conversation said first after the card `mark`.
    pub fn said_after(&self, conversation: ConversationId, mark: i64) -> Result<Vec<Card>> {
        self.rows(
            select_cards!("WHERE c.id > ? AND c.conversation = ? AND c.state = 'live'"),
            params![mark, conversation],
            card,
        )
    }

    /// The cards that a conversation said first, in any state. It reads all cards.
    pub fn cards_of(&self, conversation: ConversationId) -> Result<Vec<Card>> {
        self.rows(
            select_cards!("WHERE c.conversation = ?"),
            [conversation],
            card,
        )
    }

    /// The cards that hold `text` exactly, in any state. It reads all cards.
    pub fn cards_holding(&self, text: &str) -> Result<Vec<Card>> {
        self.rows(select_cards!("WHERE instr(c.text, ?)"), [text], card)
    }

    pub fn first_request(&self, conversation: ConversationId) -> Result<Option<Card>> {
        let sql = select_cards!(
            "WHERE c.state = 'live' AND c.kind = 'task_state' AND c.scope = ? ",
            "ORDER BY c.last_said, c.id LIMIT 1"
        );
        self.row(
            sql,
            [Scope::of(Kind::Request, "", Some(conversation)).0],
            card,
        )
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

    /// Stores a new card and returns its id. The card's own `id`, host and conversation are not
    /// used.
    pub fn insert_card(
        &self,
        key: CardKey,
        scope: &Scope,
        conversation: Option<ConversationId>,
        card: &Card,
    ) -> Result<CardId> {
        let Card {
            kind,
            text,
            author,
            state,
            pinned,
            trusted,
            source,
            last_said,
            repeats,
            turn,
            exchange,
            rank,
            ..
        } = card;
        self.run(
            "INSERT INTO cards (key, kind, scope, state, pinned, trusted, author, rank, turn, \
             repeats, first_said, last_said, conversation, exchange, message, branch, anchor, \
             text) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                key.0,
                kind,
                scope.0,
                state,
                pinned,
                trusted,
                author,
                rank,
                turn,
                repeats,
                source.time,
                last_said,
                conversation,
                exchange,
                source.message,
                source.branch,
                anchor_json(&card.anchor),
                text,
            ],
        )?;
        let id = self.connection.last_insert_rowid();
        self.unindexed_from
            .set(self.unindexed_from.get().or(Some(id)));
        Ok(CardId(id))
    }

    /// Writes back everything about a card that can change.
    pub fn update_card(&self, card: &Card) -> Result<()> {
        let Card {
            id,
            author,
            state,
            pinned,
            trusted,
            source,
            last_said,
            repeats,
            turn,
            exchange,
            rank,
            ..
        } = card;
        self.run(
            "UPDATE cards SET author = ?, state = ?, pinned = ?, trusted = ?, rank = ?, turn = ?, \
             repeats = ?, first_said = ?, last_said = ?, exchange = ?, message = ?, anchor = ? \
             WHERE id = ?",
            params![
                author,
                state,
                pinned,
                trusted,
                rank,
                turn,
                repeats,
                source.time,
                last_said,
                exchange,
                source.message,
                anchor_json(&card.anchor),
                id,
            ],
        )
    }

    pub fn set_rank(&self, id: CardId, rank: f64) -> Result<()> {
        self.run("UPDATE cards SET rank = ? WHERE id = ?", params![rank, id])
    }
}
