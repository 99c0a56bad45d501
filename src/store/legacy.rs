//! What opens the data of schemas 1 and 2: the part of the migration to schema 3 that SQL cannot do.

use std::collections::HashSet;
use std::path::Path;

use rusqlite::params;
use serde_json::Value;

use super::conversation_state::ConversationState;
use super::{CardRow, ConversationId, Store};
use crate::card::{Author, CardId, Kind, Scope};
use crate::error::Result;
use crate::event::{self, CardKey, Change, Event, Place, Saying, Standing, What};
use crate::project::forgotten;
use crate::time::Time;
use crate::tombstone::{HashKey, Item, Tombstone};

/// Where the fields of a conversation's state stood, and where they stand now.
const MOVED_FIELDS: [(&str, [&str; 2]); 18] = [
    ("/handoff_id", ["handoffs", "own"]),
    ("/offered_handoff", ["handoffs", "offered"]),
    ("/compacting_for_handoff", ["handoffs", "is_compacting"]),
    ("/announced_call", ["handoffs", "announced_call"]),
    ("/has_module", ["handoffs", "has_module"]),
    ("/muted", ["notices", "muted"]),
    ("/news", ["notices", "news"]),
    ("/reported_at", ["notices", "reported_at"]),
    ("/spill_told", ["notices", "spill_told"]),
    ("/displacement_told", ["notices", "displacement_told"]),
    ("/injected", ["given", "tokens"]),
    ("/digest_hash", ["given", "digest_hash"]),
    ("/has_looked_back", ["given", "has_looked_back"]),
    ("/is_switched_off", ["switch", "is_turned_off"]),
    ("/is_off", ["switch", "is_off"]),
    ("/archive/early", ["intake", "early_replies"]),
    (
        "/archive/withholds_replies",
        ["intake", "withholds_replies"],
    ),
    ("/archive/has_gap", ["intake", "has_gap"]),
];

impl Store {
    pub(super) fn fill_schema_3(&self) -> Result<()> {
        self.move_state_fields()?;
        self.connection.execute_batch(
            "CREATE TEMP TABLE places (conversation, at, position, PRIMARY KEY (conversation, at));
             INSERT INTO places SELECT conversation, at, min(position) FROM messages GROUP BY 1, 2",
        )?;
        let mut last = CardId(0);
        while let Some(id) = self.card_ids_after(last, 1)?.pop() {
            let mut card = self.card_row(id)?;
            self.key_by_session(&mut card)?;
            if card.life.is_marked {
                self.tie_to_names(id, &card.wording.text)?;
            }
            self.explain_card(card, self.recorded_changes(id)?)?;
            last = id;
        }
        self.list_forgotten_cards()?;
        let drop = "DROP TABLE places; DROP TABLE history; DROP TABLE forgotten";
        Ok(self.connection.execute_batch(drop)?)
    }

    fn move_state_fields(&self) -> Result<()> {
        let all: Vec<(ConversationId, String)> =
            self.rows("SELECT id, state FROM conversations", [], |row| {
                row.try_into()
            })?;
        for (id, json) in all {
            let Ok(mut state @ Value::Object(_)) = serde_json::from_str(&json) else {
                continue;
            };
            for (from, [part, name]) in MOVED_FIELDS {
                if let Some(value) = state.pointer(from).cloned()
                    && let Some(Value::Object(_)) | None = state.get(part)
                {
                    state[part][name] = value;
                }
            }
            let state: ConversationState = serde_json::from_value(state).unwrap_or_default();
            let sql = "UPDATE conversations SET state = ? WHERE id = ?";
            self.run(sql, params![state.to_json(), id])?;
        }
        Ok(())
    }

    /// A request's scope held our own number for its conversation.
    fn key_by_session(&self, card: &mut CardRow) -> Result<()> {
        if card.wording.scope.0.starts_with("c:") {
            let session = card.life.source.conversation.as_deref();
            card.wording.scope = Scope::of_session(session.unwrap_or_default());
            self.reword_card(card.id, &card.wording)?;
        }
        Ok(())
    }

    /// The key that a request had, under which it may have been forgotten.
    pub fn former_key(&self, session: &str, text: &str) -> Result<CardKey> {
        let known = self.conversation_named(None, session)?.unwrap_or_default();
        let scope = Scope(format!("c:{}", known.id.0));
        Ok(CardKey::new(Kind::Request, &scope, text))
    }

    /// A card's old history, each change with the other card that it names.
    fn recorded_changes(&self, card: CardId) -> Result<Vec<(Event, Option<CardId>)>> {
        let sql = "SELECT at, change, author, host, session, other FROM history h \
            LEFT JOIN conversations v ON v.id = conversation WHERE card = ? ORDER BY h.id";
        let mut changes = self.rows(sql, [card], |row| {
            let mut event = Event::new(row.get(0)?, row.get(2)?, What::Recorded(row.get(1)?));
            if let Some(host) = row.get(3)? {
                event.place = Some(Place {
                    host,
                    session: row.get(4)?,
                    ..Place::default()
                });
            }
            Ok((event, row.get(5)?))
        })?;
        for (event, other) in &mut changes {
            if event.change() == Some(Change::Edited) {
                let sql = "SELECT card FROM history WHERE at = ? AND change = 'superseded' \
                    AND author = 'user' AND other IS NOT NULL AND conversation IS NULL";
                *other = self.row(sql, [event.time], |row| row.get(0))?;
            }
        }
        Ok(changes)
    }

    /// Writes events whose fold is exactly the card's row. They depend only on what had happened by
    /// then, so an old backup gives the same ones as the ledger that it was made of.
    pub(super) fn explain_card(
        &self,
        mut card: CardRow,
        changes: Vec<(Event, Option<CardId>)>,
    ) -> Result<()> {
        let (mut events, mut others): (Vec<_>, Vec<_>) = changes.into_iter().unzip();
        events.insert(0, first_saying(&card, &events));
        others.insert(0, None);
        let (mut order, mut vouched) = (Time(i64::MIN), Time::default());
        for event in &mut events {
            order = event.time.max(Time(order.0 + 1));
            vouched = if event.vouches() { order } else { vouched };
            (event.order, event.vouched) = (order, vouched);
            if let Some(place) = &mut event.place {
                place.position = self.position_of(place, event.time)?;
            }
        }
        let kind = card.wording.kind;
        let folded = |events: &[Event]| event::fold(kind, events).map(|folded| folded.life);
        let stood = standing(&card.life);
        if folded(&events).is_some_and(|life| standing(&life) != stood) {
            let after = Event::new(Time(order.0 + 1), Author::User, What::Stood(stood));
            events.push(Event { vouched, ..after });
            others.push(None);
        }
        card.life = folded(&events).unwrap_or(card.life);
        self.put_card(&card, self.card(card.id)?.rank)?;
        for (event, other) in events.iter().zip(others) {
            self.put_event_with(card.id, event, other)?;
        }
        Ok(())
    }

    /// That of the archived message which was said at `time`, or else 0.
    fn position_of(&self, place: &Place, time: Time) -> Result<u64> {
        let sql = "SELECT position FROM places WHERE conversation = ? AND at = ?";
        let conversation = self.conversation_id(&place.host, &place.session)?;
        let found = self.row(sql, params![conversation, time], |row| row.get(0))?;
        Ok(found.unwrap_or(0))
    }

    /// Schema 1 listed forgotten cards only in the database, and without a time.
    fn list_forgotten_cards(&self) -> Result<()> {
        let path = self.connection.path().filter(|path| !path.is_empty());
        let Some(folder) = path.and_then(|path| Path::new(path).parent()) else {
            return Ok(());
        };
        let listed: HashSet<_> = forgotten::read(folder, 0)?
            .iter()
            .map(|it| it.item)
            .collect();
        let last_activity = "SELECT ifnull(max(active_at), 0) FROM conversations";
        let time = self
            .row(last_activity, [], |row| row.get(0))?
            .unwrap_or_default();
        let items = self.rows("SELECT key FROM forgotten", [], |row| {
            row.get(0).map(Item::Card)
        })?;
        let unlisted = items.into_iter().filter(|item| !listed.contains(item));
        let tombstone = |item| Tombstone::new(item, time, HashKey::default());
        forgotten::append(folder, &Vec::from_iter(unlisted.map(tombstone)))?;
        self.index_tombstones(folder)?;
        self.mark_swept(&self.unswept_tombstones()?)
    }
}

fn standing(life: &event::Life) -> Standing {
    Standing {
        state: life.state,
        pinned: life.pinned,
        trusted: life.trusted,
        author: life.author,
        repeats: life.repeats,
        last_said: life.last_said,
    }
}

/// The old history has no entry for it, but what came later shows how the card began.
fn first_saying(CardRow { life, .. }: &CardRow, later: &[Event]) -> Event {
    let changes = || later.iter().filter_map(Event::change);
    let source = &life.source;
    let by = match &source.conversation {
        _ if !changes().any(|change| change == Change::Adopted) => life.author,
        Some(_) => Author::Assistant,
        None => Author::Import,
    };
    let first_pinning = changes().find(|it| matches!(it, Change::Pinned | Change::Unpinned));
    let saying = Saying {
        is_marked: life.is_marked,
        pins: first_pinning.map_or(life.pinned, |change| change == Change::Unpinned),
        is_piped: false,
        uncut: None,
        branch: source.branch.clone(),
        anchor: life.anchor.clone(),
    };
    let place = |(host, session)| Place {
        host,
        session,
        message: source.message.clone(),
        position: 0,
        exchange: life.exchange,
    };
    Event {
        place: source
            .host
            .clone()
            .zip(source.conversation.clone())
            .map(place),
        ..Event::new(source.time, by, What::Said(saying))
    }
}
