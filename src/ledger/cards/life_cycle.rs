//! The life cycle of a card: who may create, repeat, close and revive it.

use std::ops::Range;

use crate::card::{Anchor, Author, Card, CardId, Kind, Source, State};
use crate::config::Weights;
use crate::error::{Error, Result};
use crate::harvest::Target;
use crate::rank::score::Features;
use crate::store::Store;
use crate::store::{CardKey, Change, ConversationId, HistoryEntry, Marks, Scope};
use crate::time::{MINUTE, Time};

/// Before the clock's first tick, time stands in for turns at this rate.
const NOMINAL_TURN: i64 = 10 * MINUTE;

/// How a message stands to what the ledger holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    Present,
    /// From an old conversation, so it cannot overrule what happened since.
    Past,
    /// Past, and read again after a repair, when the ids that it names are no longer those cards'.
    Replayed,
}

/// Who says something, when and where.
#[derive(Clone, Debug)]
pub struct Attribution {
    pub author: Author,
    pub time: Time,
    pub turn: i64,
    pub worktree: String,
    pub conversation: Option<ConversationId>,
    pub exchange: u32,
    pub message: Option<String>,
    pub branch: Option<String>,
    pub era: Era,
    /// The card was typed as a marker, which pins a constraint of the person's.
    pub is_marker: bool,
}

impl Attribution {
    pub fn key(&self, kind: Kind, text: &str) -> (CardKey, Scope) {
        let scope = Scope::of(kind, &self.worktree, self.conversation);
        (CardKey::new(kind, &scope, text), scope)
    }

    pub fn is_past(&self) -> bool {
        self.era != Era::Present
    }

    fn pins(&self, kind: Kind) -> bool {
        self.is_marker && self.author == Author::User && kind == Kind::Constraint
    }
}

/// Writes cards by the rules of their life cycle. It needs no project, so it can serve any
/// database.
#[derive(Clone, Copy)]
pub struct CardWriter<'a> {
    pub store: &'a Store,
    pub weights: &'a Weights,
    pub now: Time,
}

impl CardWriter<'_> {
    pub fn rank(&self, card: &Card) -> f64 {
        Features::of(card).score(self.weights)
    }
    /// The turn at `time`. A human turn that is newer than all others moves the clock on; anything
    /// older takes the turn of its day, so that it does not outrank what was said since.
    pub fn turn_at(&self, time: Time, is_human_turn: bool) -> Result<i64> {
        // One wrong date in the future must not stop the clock for good.
        let time = time.min(Time(self.now.0 + NOMINAL_TURN));
        let mut last = self.store.tick_before(Time(i64::MAX))?;
        if let Some((at, turn)) = last
            && is_human_turn
            && at.0 > self.now.0 + NOMINAL_TURN
        {
            // The system's clock has stepped back.
            let at = time.max(Time(self.now.0 - NOMINAL_TURN));
            self.store.drop_ticks_after(at)?;
            self.store.tick(at, turn)?;
            last = Some((at, turn));
        }
        if last.is_none_or(|(at, _)| at <= time) {
            let turn = last.map_or(0, |(_, turn)| turn) + i64::from(is_human_turn);
            if is_human_turn {
                self.store.tick(time, turn)?;
            }
            return Ok(turn);
        }
        Ok(match self.store.tick_before(time)? {
            Some((_, turn)) => turn,
            None => self
                .store
                .first_tick()?
                .map_or(0, |(at, turn)| turn - 1 - (at.0 - time.0) / NOMINAL_TURN),
        })
    }

    /// Stores a card, or notes that it was said again. `None` is an echo of a forgotten card.
    pub fn insert_or_repeat(
        &self,
        kind: Kind,
        text: &str,
        anchor: Anchor,
        attribution: &Attribution,
    ) -> Result<Option<Card>> {
        let (key, scope) = attribution.key(kind, text);
        if let Some(card) = self.store.card_by_key(key)? {
            return self.repeat(card, anchor, attribution).map(Some);
        }
        if (attribution.author != Author::User || attribution.is_past())
            && self.store.is_forgotten(key)?
        {
            return Ok(None);
        }
        let mut card = Card {
            id: CardId(0),
            kind,
            text: text.to_owned(),
            author: attribution.author,
            state: State::Live,
            pinned: attribution.pins(kind),
            trusted: attribution.author != Author::Import,
            source: Source {
                message: attribution.message.clone(),
                time: attribution.time,
                branch: attribution.branch.clone(),
                ..Source::default()
            },
            last_said: attribution.time,
            repeats: 0,
            turn: attribution.turn,
            exchange: attribution.exchange,
            rank: 0.0,
            anchor,
        };
        card.rank = self.rank(&card);
        card.id = self
            .store
            .insert_card(key, &scope, attribution.conversation, &card)?;
        Ok(Some(card))
    }

    fn repeat(&self, old: Card, anchor: Anchor, attribution: &Attribution) -> Result<Card> {
        let mut card = old.clone();
        let history = || self.store.history_of(old.id);
        if attribution.era == Era::Replayed && attribution.time <= old.last_said {
            return Ok(old);
        }
        if attribution.author == Author::User {
            let is_latest = !attribution.is_past()
                || (attribution.time >= old.last_said
                    && history()?
                        .iter()
                        .all(|entry| entry.time <= attribution.time));
            card.author = Author::User;
            card.trusted = true;
            card.repeats += 1;
            if is_latest {
                card.pinned |= attribution.pins(card.kind);
                card.state = State::Live;
                card.exchange = attribution.exchange;
                card.last_said = old.last_said.max(attribution.time);
                card.turn = old.turn.max(attribution.turn);
            }
            self.record_change(card.id, Change::Repeated, attribution, None)?;
        } else if attribution.author == old.author && old.state == State::Retired {
            // After a rewind the assistant has not seen its old words, so this is no echo.
            if history()?
                .last()
                .is_some_and(|entry| entry.change == Change::Rewound)
            {
                card.state = State::Live;
            }
        }
        let changes = [
            (card.author != old.author, Change::Adopted),
            (card.pinned != old.pinned, Change::Pinned),
            (card.state != old.state, Change::Restored),
        ];
        for (happened, change) in changes {
            if happened {
                self.record_change(card.id, change, attribution, None)?;
            }
        }
        if anchor != Anchor::default() && !attribution.is_past() {
            card.anchor = Anchor {
                cited_in: anchor.cited_in.or(card.anchor.cited_in),
                ..anchor
            };
        }
        // A reply that came with a Stop payload gets its source once its record is on disk.
        if old.source.message.is_none()
            && attribution.message.is_some()
            && (old.author, attribution.author) == (Author::Assistant, Author::Assistant)
        {
            card.source.message.clone_from(&attribution.message);
            card.source.time = attribution.time;
            card.last_said = attribution.time;
        }
        if card != old {
            card.rank = self.rank(&card);
            self.store.update_card(&card)?;
        }
        if card.anchor.cited_in != old.anchor.cited_in {
            self.store.reindex_card(&card)?;
        }
        Ok(card)
    }

    /// The cards that a closing names, in any state.
    pub fn targets(&self, target: &Target, attribution: &Attribution) -> Result<Vec<Card>> {
        let found = match target {
            Target::Id(id) => match self.store.card(*id) {
                Err(Error::NoCard(_)) => Vec::new(),
                card => vec![card?],
            },
            Target::Text(text) => {
                let mut spellings = vec![text.as_str(), text.trim_matches(['"', '`', '“', '”'])];
                spellings.dedup();
                let keys = spellings
                    .iter()
                    .flat_map(|text| Kind::ALL.iter().map(|&kind| attribution.key(kind, text).0));
                keys.filter_map(|key| self.store.card_by_key(key).transpose())
                    .collect::<Result<_>>()?
            }
        };
        Ok(found
            .into_iter()
            .filter(|card| !attribution.is_past() || card.last_said <= attribution.time)
            .collect())
    }

    /// Closes a live card if `attribution` may, and returns whether it may.
    pub fn close(
        &self,
        card: Card,
        state: State,
        by_card: Option<CardId>,
        attribution: &Attribution,
    ) -> Result<bool> {
        // Pinning a card makes it the person's.
        let is_own = card.author == Author::Assistant && !card.pinned;
        if attribution.author != Author::User && !card.kind.is_closable() && !is_own {
            self.record_change(card.id, Change::Refused, attribution, by_card)?;
            return Ok(false);
        }

        self.set_state(card, state, by_card, attribution)?;
        Ok(true)
    }

    pub fn set_state(
        &self,
        card: Card,
        state: State,
        by_card: Option<CardId>,
        attribution: &Attribution,
    ) -> Result<()> {
        let change = match state {
            State::Live => Change::Restored,
            State::Done => Change::Done,
            State::Retired => Change::Retired,
            State::Superseded => Change::Superseded,
        };
        self.record_change(card.id, change, attribution, by_card)?;
        self.store.update_card(&Card { state, ..card })
    }

    /// Takes back what a conversation did after `marks`, and returns the pins that this retired.
    pub fn rewind(
        &self,
        conversation: ConversationId,
        marks: Marks,
        attribution: &Attribution,
    ) -> Result<Vec<CardId>> {
        let mut pins = Vec::new();
        let since = self.store.history_after(marks.history)?;
        let is_ours = |entry: &&HistoryEntry| entry.conversation == Some(conversation);
        for entry in since
            .iter()
            .filter(is_ours)
            .filter(|entry| entry.change.closes() && entry.change != Change::Rewound)
        {
            let is_last_word = since.iter().rfind(|later| later.card == entry.card) == Some(entry);
            if is_last_word {
                self.set_state(self.store.card(entry.card)?, State::Live, None, attribution)?;
            }
        }
        for card in self.store.said_after(conversation, marks.card)? {
            // What the person confirmed elsewhere stands.
            let confirms = |entry: &HistoryEntry| {
                matches!(
                    entry.change,
                    Change::Repeated | Change::Pinned | Change::Restored
                )
            };
            if !since
                .iter()
                .any(|entry| entry.card == card.id && !is_ours(&entry) && confirms(entry))
            {
                self.record_change(card.id, Change::Rewound, attribution, None)?;
                if card.pinned {
                    pins.push(card.id);
                }

                self.store.update_card(&Card {
                    state: State::Retired,
                    ..card
                })?;
            }
        }
        Ok(pins)
    }

    /// Undoes the rewind between two marks of the history, for the cards that nothing has changed
    /// since.
    pub fn undo_rewind(&self, marks: Range<i64>, attribution: &Attribution) -> Result<()> {
        for entry in self.store.history_between(marks)? {
            let mut history = self.store.history_of(entry.card)?;
            history.retain(|other| other.change != Change::LookedUp);
            if history.pop() != Some(entry) {
                continue;
            }
            let before = history.pop();
            let state = match (entry.change, before.map(|before| before.change)) {
                (Change::Rewound, _) => State::Live,
                (_, Some(Change::Done)) => State::Done,
                (_, Some(Change::Retired)) => State::Retired,
                (_, Some(Change::Superseded)) => State::Superseded,
                _ => continue,
            };
            let by_card = before
                .filter(|before| before.change.closes())
                .and_then(|before| before.replaced_by);
            self.set_state(self.store.card(entry.card)?, state, by_card, attribution)?;
        }
        Ok(())
    }

    pub fn record_change(
        &self,
        card: CardId,
        change: Change,
        attribution: &Attribution,
        replaced_by: Option<CardId>,
    ) -> Result<()> {
        let Attribution {
            time,
            author: by,
            conversation,
            ..
        } = *attribution;
        self.store.record(&HistoryEntry {
            card,
            time,
            change,
            by,
            conversation,
            replaced_by,
        })
    }
}
