//! The events of the cards, and the rows that cache what they add up to.

use std::ops::Range;

use rusqlite::{Row, params};
use serde::Serialize;

use super::values::Json;
use super::{ConversationId, Store};
use crate::card::{Anchor, Author, CardId, Kind, Scope, Source};
use crate::error::{Error, Result};
use crate::event::{self, CardKey, Change, Event, Life, Place, Wording};
use crate::time::Time;

/// A card as the engine changes it.
#[derive(Clone, Debug, PartialEq)]
pub struct CardRow {
    pub id: CardId,
    pub wording: Wording,
    pub life: Life,
    /// When it was last said, on this ledger's clock of human turns.
    pub turn: i64,
}

/// One line of what happened to a card after it was first said.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct HistoryEntry {
    #[serde(skip)]
    pub card: CardId,
    pub time: Time,
    pub change: Change,
    pub by: Author,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<CardId>,
}

macro_rules! select_rows {
    ($rest:literal) => {
        concat!(
            "SELECT c.id, kind, scope, text, c.state, pinned, trusted, author, is_marked, host, \
             session, message, first_said, c.branch, last_said, repeats, exchange, anchor, \
             stated_by, is_rewound, last_order, vouched, turn, is_piped \
             FROM cards c LEFT JOIN conversations v ON v.id = conversation ",
            $rest
        )
    };
}

fn card_row(row: &Row) -> rusqlite::Result<CardRow> {
    let anchor: Option<Json<Anchor>> = row.get(17)?;
    Ok(CardRow {
        id: row.get(0)?,
        wording: Wording {
            kind: row.get(1)?,
            scope: Scope(row.get(2)?),
            text: row.get(3)?,
        },
        life: Life {
            state: row.get(4)?,
            pinned: row.get(5)?,
            trusted: row.get(6)?,
            author: row.get(7)?,
            is_marked: row.get(8)?,
            is_piped: row.get(23)?,
            source: Source {
                host: row.get(9)?,
                conversation: row.get(10)?,
                message: row.get(11)?,
                time: row.get(12)?,
                branch: row.get(13)?,
            },
            last_said: row.get(14)?,
            repeats: row.get(15)?,
            exchange: row.get(16)?,
            anchor: anchor.map(|json| json.0).unwrap_or_default(),
            stated_by: row.get(18)?,
            is_rewound: row.get(19)?,
            order: row.get(20)?,
            vouched: row.get(21)?,
        },
        turn: row.get(22)?,
    })
}

/// The event, and our number for its other card.
fn stored_event(row: &Row) -> rusqlite::Result<(Event, Option<CardId>)> {
    let time: Time = row.get(0)?;
    let place = match row.get(4)? {
        Some(host) => Some(Place {
            host,
            session: row.get(5)?,
            message: row.get(6)?,
            position: row.get(7)?,
            exchange: row.get(8)?,
        }),
        None => None,
    };
    let event = Event {
        time,
        order: Time(time.0.saturating_add(row.get(1)?)),
        vouched: row.get(2)?,
        by: row.get(3)?,
        place,
        what: row.get::<_, Json<_>>(9)?.0,
        other: row.get::<_, Option<_>>(10)?.map(CardKey),
    };
    Ok((event, row.get(11)?))
}

impl Store {
    pub fn card_row(&self, id: CardId) -> Result<CardRow> {
        self.row(select_rows!("WHERE c.id = ?"), [id], card_row)?
            .ok_or(Error::NoCard(id))
    }

    pub fn card_row_by_key(&self, key: CardKey) -> Result<Option<CardRow>> {
        self.row(select_rows!("WHERE key = ?"), [key.0], card_row)
    }

    /// Up to `limit` ids above `after`, in order.
    pub fn card_ids_after(&self, after: CardId, limit: usize) -> Result<Vec<CardId>> {
        let sql = "SELECT id FROM cards WHERE id > ? ORDER BY id LIMIT ?";
        self.rows(sql, params![after, limit], |row| row.get(0))
    }

    /// Stores a card's state, and returns its id. One with the id 0 is new, and has its words stored.
    pub fn put_card(&self, card: &CardRow, rank: f64) -> Result<CardId> {
        macro_rules! state {
            () => {
                "state, pinned, trusted, author, is_marked, message, first_said, branch, \
                 last_said, repeats, exchange, anchor, stated_by, is_rewound, last_order, vouched, \
                 turn, rank, conversation, is_piped"
            };
        }
        macro_rules! slots {
            () => {
                "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"
            };
        }
        let CardRow {
            id,
            wording,
            life,
            turn,
        } = card;
        let source = &life.source;
        let conversation = match source.host.as_ref().zip(source.conversation.as_ref()) {
            Some((host, session)) => self.conversation_id(host, session)?,
            None => None,
        };
        let anchor = (life.anchor != Anchor::default()).then_some(Json(&life.anchor));
        let state = params![
            life.state,
            life.pinned,
            life.trusted,
            life.author,
            life.is_marked,
            source.message,
            source.time,
            source.branch,
            life.last_said,
            life.repeats,
            life.exchange,
            anchor,
            life.stated_by,
            life.is_rewound,
            life.order,
            life.vouched,
            turn,
            rank,
            conversation,
            life.is_piped,
        ];
        if *id != CardId(0) {
            let sql = concat!(
                "UPDATE cards SET (",
                state!(),
                ") = (",
                slots!(),
                ") WHERE id = ?"
            );
            self.run(sql, &*[state, params![id]].concat())?;
            return Ok(*id);
        }
        let sql = concat!(
            "INSERT INTO cards (",
            state!(),
            ", key, kind, scope, text) VALUES (",
            slots!(),
            ", ?, ?, ?, ?)"
        );
        let words = params![wording.key().0, wording.kind, wording.scope.0, wording.text];
        self.run(sql, &*[state, words].concat())?;
        let id = CardId(self.connection.last_insert_rowid());
        if life.is_marked {
            self.tie_to_names(id, &wording.text)?;
        }
        Ok(id)
    }

    /// Gives a card other words. It takes their key too, unless another card has it.
    pub fn reword_card(&self, id: CardId, wording: &Wording) -> Result<()> {
        let sql = "UPDATE cards SET scope = ?, text = ? WHERE id = ?";
        self.run(sql, params![wording.scope.0, wording.text, id])?;
        let sql = "UPDATE OR IGNORE cards SET key = ? WHERE id = ?";
        self.run(sql, params![wording.key().0, id])
    }

    /// Its words stay in the file until [`Self::scrub`].
    pub fn delete_card(&self, id: CardId) -> Result<()> {
        self.run("DELETE FROM cards WHERE id = ?", [id])?;
        self.delete_events(id)?;
        self.delete_ties(id)?;
        self.unindex_card(id)
    }

    pub fn delete_events(&self, card: CardId) -> Result<()> {
        self.run("DELETE FROM events WHERE card = ?", [card])
    }

    /// Stores an event, in place of one with its id.
    pub fn put_event(&self, card: CardId, event: &Event) -> Result<()> {
        let other = match event.other {
            Some(key) => self.card_row_by_key(key)?.map(|other| other.id),
            None => None,
        };
        self.put_event_with(card, event, other)
    }

    pub(super) fn put_event_with(
        &self,
        card: CardId,
        event: &Event,
        other: Option<CardId>,
    ) -> Result<()> {
        let place = event.place.as_ref();
        let conversation = match place {
            Some(place) => self.conversation_id(&place.host, &place.session)?,
            None => None,
        };
        self.run(
            "REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                card,
                event.id(),
                event.time,
                event.order.0 - event.time.0,
                event.vouched,
                event.by,
                conversation,
                place.map_or(0, |place| place.position),
                place.map_or(0, |place| place.exchange),
                place.and_then(|place| place.message.as_ref()),
                other,
                Json(&event.what),
            ],
        )
    }

    pub fn has_event(&self, card: CardId, event: &Event) -> Result<bool> {
        let sql = "SELECT 1 FROM events WHERE card = ? AND id = ?";
        Ok(self
            .row(sql, params![card, event.id()], |_| Ok(()))?
            .is_some())
    }

    fn events_with_others(&self, card: CardId) -> Result<(Vec<Event>, Vec<Option<CardId>>)> {
        let sql = "SELECT at, delay, e.vouched, e.author, host, session, e.message, position, \
            e.exchange, what, key, other FROM events e \
            LEFT JOIN conversations v ON v.id = e.conversation \
            LEFT JOIN cards c ON c.id = other WHERE card = ?";
        let mut events = self.rows(sql, [card], stored_event)?;
        events.sort_by_cached_key(|(event, _)| event.sequence());
        Ok(events.into_iter().unzip())
    }

    /// In the order in which the fold reads them.
    pub fn events(&self, card: CardId) -> Result<Vec<Event>> {
        Ok(self.events_with_others(card)?.0)
    }

    /// Oldest first.
    pub fn history_of(&self, card: CardId, kind: Kind) -> Result<Vec<HistoryEntry>> {
        let (events, others) = self.events_with_others(card)?;
        let entry = |(index, change): (usize, Change)| HistoryEntry {
            card,
            time: events[index].time,
            change,
            by: events[index].by,
            replaced_by: others[index].filter(|_| change != Change::Edited),
        };
        let history = event::fold(kind, &events).map(|folded| folded.history);
        let mut entries: Vec<_> = history.into_iter().flatten().map(entry).collect();
        // A rewind that an earlier release recorded is found again when its transcript is read anew.
        entries.dedup_by(|a, b| [a.change, b.change] == [Change::Rewound; 2] && a.time == b.time);
        Ok(entries)
    }

    /// Of every card.
    pub fn histories(&self) -> Result<Vec<HistoryEntry>> {
        let sql = "SELECT id, kind FROM cards \
            WHERE id IN (SELECT card FROM events GROUP BY card HAVING count(*) > 1)";
        let mut entries = Vec::new();
        for (card, kind) in self.rows(sql, [], |row| row.try_into())? {
            entries.extend(self.history_of(card, kind)?);
        }
        Ok(entries)
    }

    /// The cards to which a conversation did anything at these positions.
    pub fn cards_at(
        &self,
        conversation: ConversationId,
        positions: Range<u64>,
    ) -> Result<Vec<CardId>> {
        let sql = "SELECT DISTINCT card FROM events WHERE conversation = ? AND position >= ? \
            AND position < ? ORDER BY card";
        let end = positions.end.min(i64::MAX as u64);
        self.rows(sql, params![conversation, positions.start, end], |row| {
            row.get(0)
        })
    }

    /// The refs among a conversation's last `limit` events, the newest last.
    pub fn refs_cited_in(&self, conversation: ConversationId, limit: usize) -> Result<Vec<CardId>> {
        let sql = "SELECT card FROM (SELECT card, position FROM events WHERE conversation = ? \
            ORDER BY position DESC LIMIT ?) CROSS JOIN cards ON id = card \
            WHERE kind = 'file_ref' ORDER BY position, card";
        self.rows(sql, params![conversation, limit], |row| row.get(0))
    }

    /// The cards that may hold words which a message said before `time` and nobody marked.
    pub fn unmarked_before(&self, time: Time) -> Result<Vec<CardId>> {
        let sql = "SELECT id FROM cards WHERE first_said < ? AND conversation IS NOT NULL \
            AND (NOT is_marked OR anchor LIKE '%\"cited_in\":\"%')";
        self.rows(sql, [time], |row| row.get(0))
    }
}
