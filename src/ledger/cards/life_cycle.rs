//! The life cycle of a card: who may create, repeat, close and revive it.

use crate::card::{Anchor, Author, Card, CardId, Kind, Source, State};
use crate::error::{Error, Result};
use crate::harvest::Target;
use crate::ledger::ContextLedger;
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
pub struct Voice {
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

impl Voice {
    fn key(&self, kind: Kind, text: &str) -> (CardKey, Scope) {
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

impl ContextLedger {
    /// The turn at `time`. A human turn that is newer than all others moves the clock on; anything
    /// older takes the turn of its day, so that it does not outrank what was said since.
    pub(in crate::ledger) fn turn_at(&self, time: Time, is_human_turn: bool) -> Result<i64> {
        // One wrong date in the future must not stop the clock for good.
        let time = time.min(Time(self.now().0 + NOMINAL_TURN));
        let last = self.store.tick_before(Time(i64::MAX))?;
        if last.is_none_or(|(at, _)| at <= time) {
            let turn = last.map_or(0, |(_, turn)| turn) + i64::from(is_human_turn);
            return if is_human_turn { self.store.tick(time, turn).map(|()| turn) } else { Ok(turn) };
        }
        Ok(match self.store.tick_before(time)? {
            Some((_, turn)) => turn,
            None => self.store.first_tick()?.map_or(0, |(at, turn)| turn - 1 - (at.0 - time.0) / NOMINAL_TURN),
        })
    }

    /// Stores a card, or notes that it was said again. `None` is an echo of a forgotten card.
    pub(in crate::ledger) fn keep(
        &self,
        kind: Kind,
        text: &str,
        anchor: Anchor,
        voice: &Voice,
    ) -> Result<Option<Card>> {
        let (key, scope) = voice.key(kind, text);
        if let Some(card) = self.store.card_by_key(key)? {
            return self.hear_again(card, anchor, voice).map(Some);
        }
        if (voice.author != Author::User || voice.is_past()) && self.store.is_forgotten(key)? {
            return Ok(None);
        }
        let mut card = Card {
            id: CardId(0),
            kind,
            text: text.to_owned(),
            author: voice.author,
            state: State::Live,
            pinned: voice.pins(kind),
            trusted: voice.author != Author::Import,
            source: Source {
                message: voice.message.clone(),
                time: voice.time,
                branch: voice.branch.clone(),
                ..Source::default()
            },
            last_said: voice.time,
            repeats: 0,
            turn: voice.turn,
            exchange: voice.exchange,
            rank: 0.0,
            anchor,
        };
        card.rank = self.rank(&card);
        card.id = self.store.insert_card(key, &scope, voice.conversation, &card)?;
        Ok(Some(card))
    }

    fn hear_again(&self, old: Card, anchor: Anchor, voice: &Voice) -> Result<Card> {
        let mut card = old.clone();
        let history = || self.store.history_of(old.id);
        if voice.era == Era::Replayed && voice.time <= old.last_said {
            return Ok(old);
        }
        if voice.author == Author::User {
            let is_latest = !voice.is_past()
                || (voice.time >= old.last_said && history()?.iter().all(|entry| entry.time <= voice.time));
            (card.author, card.trusted, card.repeats) = (Author::User, true, old.repeats + 1);
            if is_latest {
                card.pinned |= voice.pins(card.kind);
                (card.state, card.exchange) = (State::Live, voice.exchange);
                (card.last_said, card.turn) = (old.last_said.max(voice.time), old.turn.max(voice.turn));
            }
            self.note(card.id, Change::Repeated, voice, None)?;
        } else if voice.author == old.author && old.state == State::Retired {
            // After a rewind the assistant has not seen its old words, so this is no echo.
            if history()?.last().is_some_and(|entry| entry.change == Change::Rewound) {
                card.state = State::Live;
            }
        }
        let changes = [
            (card.author != old.author, Change::Adopted),
            (card.pinned != old.pinned, Change::Pinned),
            (card.state != old.state, Change::Restored),
        ];
        for (_, change) in changes.into_iter().filter(|(happened, _)| *happened) {
            self.note(card.id, change, voice, None)?;
        }
        if anchor != Anchor::default() && !voice.is_past() {
            card.anchor = Anchor { cited_in: anchor.cited_in.or(card.anchor.cited_in), ..anchor };
        }
        // A reply that came with a Stop payload gets its source once its record is on disk.
        if old.source.message.is_none()
            && voice.message.is_some()
            && (old.author, voice.author) == (Author::Assistant, Author::Assistant)
        {
            card.source.message.clone_from(&voice.message);
            (card.source.time, card.last_said) = (voice.time, voice.time);
        }
        if card != old {
            card.rank = self.rank(&card);
            self.store.update_card(&card)?;
        }
        Ok(card)
    }

    /// The cards that a closing names, in any state.
    pub(in crate::ledger) fn targets(&self, target: &Target, voice: &Voice) -> Result<Vec<Card>> {
        let found = match target {
            Target::Id(_) if voice.era == Era::Replayed => Vec::new(),
            Target::Id(id) => match self.store.card(*id) {
                Err(Error::NoCard(_)) => Vec::new(),
                card => vec![card?],
            },
            Target::Text(text) => {
                let mut spellings = vec![text.as_str(), text.trim_matches(['"', '`', '“', '”'])];
                spellings.dedup();
                let keys = spellings.iter().flat_map(|text| Kind::ALL.iter().map(|&kind| voice.key(kind, text).0));
                keys.filter_map(|key| self.store.card_by_key(key).transpose()).collect::<Result<_>>()?
            }
        };
        Ok(found.into_iter().filter(|card| !voice.is_past() || card.last_said <= voice.time).collect())
    }

    /// Closes a live card if `voice` may, and returns whether it may.
    pub(in crate::ledger) fn close(
        &self,
        card: Card,
        state: State,
        by_card: Option<CardId>,
        voice: &Voice,
    ) -> Result<bool> {
        // Pinning a card makes it the person's.
        let is_own = card.author == Author::Assistant && !card.pinned;
        if voice.author != Author::User && !card.kind.is_closable() && !is_own {
            return self.note(card.id, Change::Refused, voice, by_card).map(|()| false);
        }
        let state = if state == State::Done && !card.kind.is_closable() { State::Retired } else { state };
        self.set_state(card, state, by_card, voice).map(|()| true)
    }

    pub(in crate::ledger) fn set_state(
        &self,
        card: Card,
        state: State,
        by_card: Option<CardId>,
        voice: &Voice,
    ) -> Result<()> {
        let change = match state {
            State::Live => Change::Restored,
            State::Done => Change::Done,
            State::Retired => Change::Retired,
            State::Superseded => Change::Superseded,
        };
        self.note(card.id, change, voice, by_card)?;
        self.store.update_card(&Card { state, ..card })
    }

    /// Takes back what a conversation did after `marks`.
    pub(in crate::ledger) fn rewind(&self, conversation: ConversationId, marks: Marks, voice: &Voice) -> Result<()> {
        let since = self.store.history_after(marks.history)?;
        let is_ours = |entry: &&HistoryEntry| entry.conversation == Some(conversation);
        for entry in
            since.iter().filter(is_ours).filter(|entry| entry.change.closes() && entry.change != Change::Rewound)
        {
            let is_last_word = since.iter().rfind(|later| later.card == entry.card) == Some(entry);
            if is_last_word {
                self.set_state(self.store.card(entry.card)?, State::Live, None, voice)?;
            }
        }
        for card in self.store.said_after(conversation, marks.card)? {
            // What the person confirmed elsewhere stands.
            let confirms =
                |entry: &HistoryEntry| matches!(entry.change, Change::Repeated | Change::Pinned | Change::Restored);
            if !since.iter().any(|entry| entry.card == card.id && !is_ours(&entry) && confirms(entry)) {
                self.note(card.id, Change::Rewound, voice, None)?;
                self.store.update_card(&Card { state: State::Retired, ..card })?;
            }
        }
        Ok(())
    }

    pub(in crate::ledger) fn note(
        &self,
        card: CardId,
        change: Change,
        voice: &Voice,
        replaced_by: Option<CardId>,
    ) -> Result<()> {
        let (time, by, conversation) = (voice.time, voice.author, voice.conversation);
        self.store.record(&HistoryEntry { card, time, change, by, conversation, replaced_by })
    }
}
