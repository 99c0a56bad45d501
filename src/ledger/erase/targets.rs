//! Turns what the person wants forgotten into tombstones.

use std::collections::HashSet;

use super::Plan;
use crate::card::{Author, CardId, Kind};
use crate::error::{Error, Result};
use crate::event::{Change, Event};
use crate::harvest;
use crate::ledger::{ContextLedger, Subject};
use crate::rank::question::Question;
use crate::rank::weights::RARE_WEIGHT;
use crate::store::{ArchivedMessage, CardRow, Conversation, Store};
use crate::text::{self, CUT_MARK};
use crate::time::Time;
use crate::tombstone::{HashKey, Item, MARK, TextMark, Tombstone};

/// A shorter text would be cut out of the middle of everything.
const SHORTEST_TEXT_CHARS: usize = 3;
/// A shorter card is a common word, and is cut only out of the messages that marked it.
const SHORTEST_ECHO_BYTES: usize = 8;
/// So is a request as routine as "run the tests": one with fewer telling words, and no rare one.
const TELLING_WORDS: usize = 5;

pub enum Forgettable {
    Subject(Subject),
    Cards(Vec<CardId>),
    /// Wherever it stands.
    Text(String),
}

pub struct Aim {
    pub tombstones: Vec<Tombstone>,
    /// What is known before the sweep.
    pub plan: Plan,
    /// The conversations whose running exchange goes, with the replies that are still to come.
    pub running: Vec<Conversation>,
}

struct Aiming<'a> {
    store: &'a Store,
    key: HashKey,
    items: HashSet<Item>,
    /// The tombstones have to follow all that they name, whatever the clock says.
    time: Time,
    plan: Plan,
    running: Vec<Conversation>,
}

pub fn aim(ledger: &ContextLedger, target: &Forgettable, key: HashKey) -> Result<Aim> {
    let store = &ledger.store;
    let _view = store.begin_reading()?;
    let mut aiming = Aiming {
        store,
        key,
        items: HashSet::new(),
        time: ledger.now(),
        plan: Plan::default(),
        running: Vec::new(),
    };
    match target {
        Forgettable::Subject(Subject::Card(id)) => {
            aiming.plan.words = Some(store.card(*id)?.text);
            aiming.card_in_all_wordings(*id)?;
        }
        Forgettable::Cards(ids) => {
            for &id in ids {
                aiming.card_in_all_wordings(id)?;
            }
        }
        Forgettable::Subject(Subject::Message(id)) => {
            aiming.message_with_cards(&ledger.archive().message(*id)?)?;
        }
        Forgettable::Subject(Subject::Conversation(name)) => {
            aiming.conversation(&ledger.conversations().called(name)?)?;
        }
        Forgettable::Text(words) => aiming.text(words.trim())?,
    }
    let Aiming {
        items,
        time,
        plan,
        running,
        ..
    } = aiming;
    let mut tombstones = Vec::new();
    for item in items {
        // Only a tombstone that is later than the last one for its item is swept.
        let last = store.forgotten_at(item.keyed(key))?;
        tombstones.push(Tombstone::new(
            item,
            last.map_or(time, |last| time.max(Time(last.0 + 1))),
            key,
        ));
    }
    Ok(Aim {
        tombstones,
        plan,
        running,
    })
}

impl Aiming<'_> {
    fn card_in_all_wordings(&mut self, id: CardId) -> Result<()> {
        let card = self.store.card_row(id)?;
        self.card(&card)?;
        // An edit takes over the events of the card before, and so names every earlier wording.
        let edits = self
            .store
            .events(id)?
            .into_iter()
            .filter(|it| it.change() == Some(Change::Edited));
        for key in edits.filter_map(|edit| edit.other) {
            if let Some(earlier) = self.store.card_row_by_key(key)? {
                self.card(&earlier)?;
            }
        }
        Ok(())
    }

    /// A request takes its exchange with it, since replies repeat what was asked.
    fn card(&mut self, card: &CardRow) -> Result<()> {
        let wording = &card.wording;
        let sayings = self.card_alone(card)?;
        let terms = Question::of_topics(&wording.text).terms;
        let is_telling =
            terms.len() >= TELLING_WORDS || terms.iter().any(|term| term.weight >= RARE_WEIGHT);
        if wording.text.len() >= SHORTEST_ECHO_BYTES
            && (card.life.is_marked || is_telling || wording.kind == Kind::FileRef)
        {
            self.items
                .insert(Item::Echo(TextMark::of_card(&wording.text, self.key)));
        }
        if wording.kind == Kind::Request {
            for place in sayings.iter().filter_map(|saying| saying.place.as_ref()) {
                let conversation = self
                    .store
                    .conversation_named(Some(&place.host), &place.session)?;
                self.exchange(
                    conversation.unwrap_or_default(),
                    place.exchange,
                    place.position,
                )?;
            }
        }
        Ok(())
    }

    /// Returns its sayings.
    fn card_alone(&mut self, card: &CardRow) -> Result<Vec<Event>> {
        self.time = self.time.max(card.life.order);
        self.items.insert(Item::card(card.wording.key()));
        for event in self.store.events(card.id)? {
            self.items
                .extend(event.saying().and_then(|it| it.uncut).map(Item::card));
        }
        self.sayings(card, |_| true)
    }

    fn sayings(&mut self, card: &CardRow, takes: impl Fn(&Event) -> bool) -> Result<Vec<Event>> {
        let mut sayings = self.store.events(card.id)?;
        sayings.retain(|event| event.says() && event.place.is_some() && takes(event));
        let item =
            |saying: &Event| Item::saying(card.wording.kind, &card.wording.text, saying.time);
        self.items.extend(sayings.iter().map(item));
        Ok(sayings)
    }

    /// The prompt at `position`, the replies to it, and the sentences in which they cited refs.
    fn exchange(&mut self, conversation: Conversation, exchange: u32, position: u64) -> Result<()> {
        for message in self.store.messages_of_exchange(conversation.id, exchange)? {
            if message.position == position
                || message.author != Author::User && message.position > position
            {
                self.message(&message, &conversation)?;
            }
        }
        // The archive may lack the replies.
        for id in self.store.cards_at(conversation.id, position..u64::MAX)? {
            let card = self.store.card_row(id)?;
            if card.life.anchor.cited_in.is_some() {
                let is_in_it = |saying: &Event| {
                    let place = saying.place.as_ref();
                    place.is_some_and(|place| {
                        place.session == conversation.session && place.exchange == exchange
                    })
                };
                self.sayings(&card, is_in_it)?;
            }
        }
        if conversation.state.activity.recorded == exchange {
            self.running.push(conversation);
        }
        Ok(())
    }

    /// Returns the cards that it gave.
    fn message(
        &mut self,
        message: &ArchivedMessage,
        conversation: &Conversation,
    ) -> Result<Vec<CardRow>> {
        self.time = self.time.max(message.time);
        self.items.insert(Item::Message(message.key));
        if message.author != Author::User && self.plan.conversation.is_none() {
            self.items.insert(conversation.reply(message));
        }
        let mut ids = self
            .store
            .cards_at(conversation.id, message.position..message.position + 1)?;
        for draft in harvest::drafts(message.author, &message.text) {
            for text in draft.texts() {
                let key = conversation.wording(draft.kind, text).key();
                ids.extend(self.store.card_row_by_key(key)?.map(|card| card.id));
            }
        }
        ids.sort();
        ids.dedup();
        let mut cards = Vec::new();
        for id in ids {
            let card = self.store.card_row(id)?;
            self.sayings(&card, |saying| {
                let sentence = saying.saying().and_then(|it| it.anchor.cited_in.as_ref());
                sentence.is_some_and(|it| message.text.contains(it.trim_end_matches(CUT_MARK)))
            })?;
            if message
                .text
                .contains(card.wording.text.lines().next().unwrap_or_default())
                || card.life.source.time == message.time
            {
                cards.push(card);
            }
        }
        Ok(cards)
    }

    /// The cards that it gave go with it, unless the person said them again.
    fn message_with_cards(&mut self, message: &ArchivedMessage) -> Result<()> {
        let conversation = self
            .store
            .conversation(message.conversation)?
            .unwrap_or_default();
        for card in self.message(message, &conversation)? {
            let source = &card.life.source;
            let is_source = source.message == message.message
                && source.conversation.as_ref() == Some(&conversation.session);
            if is_source && card.life.repeats == 0 {
                self.card_alone(&card)?;
            } else {
                self.plan.spared_cards.push(card.id);
            }
        }
        Ok(())
    }

    /// Its messages and sayings are listed one by one too, since a fork's copy of them belongs to
    /// another conversation.
    fn conversation(&mut self, conversation: &Conversation) -> Result<()> {
        self.plan.conversation = Some(conversation.id);
        self.time = self.time.max(conversation.active_at);
        self.items.insert(Item::conversation(&conversation.session));
        for id in self.store.message_ids(conversation.id)? {
            if let Some(message) = self.store.message(id)? {
                self.message(&message, conversation)?;
            }
        }
        let is_its = |event: &Event| event.session() == Some(&conversation.session);
        for id in self.store.cards_at(conversation.id, 0..u64::MAX)? {
            let card = self.store.card_row(id)?;
            self.sayings(&card, is_its)?;
            let is_said_elsewhere =
                |it: &Event| it.vouches() && !is_its(it) && it.change() != Some(Change::Edited);
            if card.life.source.conversation.as_ref() == Some(&conversation.session)
                && self.store.events(id)?.iter().any(is_said_elsewhere)
            {
                self.plan.spared_cards.push(id);
            }
        }
        Ok(())
    }

    fn text(&mut self, words: &str) -> Result<()> {
        if words.chars().count() < SHORTEST_TEXT_CHARS || MARK.contains(words) {
            let cause = format!(
                "a text to forget needs {SHORTEST_TEXT_CHARS} characters, and cannot be a part of \
                 {MARK}"
            );
            return Err(Error::invalid(cause, "Give more of it."));
        }
        self.items
            .insert(Item::Text(TextMark::of_secret(words, self.key)));
        // A cut for its length can have left a text with the start or the end of these words.
        for around in self
            .store
            .surroundings_of_cuts(words.len() + CUT_MARK.len() + 1)?
        {
            for (at, _) in around.match_indices(CUT_MARK) {
                let lengths = (SHORTEST_ECHO_BYTES..words.len()).rev();
                let starts = lengths.clone().map(|length| text::head(words, length));
                let ends = lengths.map(|length| text::tail(words, length));
                let start = starts
                    .map(|start| format!("{start}{CUT_MARK}"))
                    .find(|piece| around[..at + CUT_MARK.len()].ends_with(piece));
                let end = ends
                    .map(|end| format!("{} {end}", CUT_MARK.trim_start()))
                    .find(|piece| around[at + 1..].starts_with(piece));
                for piece in start.iter().chain(&end) {
                    self.items
                        .insert(Item::Text(TextMark::of_secret(piece, self.key)));
                }
            }
        }
        Ok(())
    }
}
