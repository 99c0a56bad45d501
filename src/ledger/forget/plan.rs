//! Works out what goes when something is forgotten, and what only holds the same words and stays.

use crate::card::{Author, Card, CardId, Kind};
use crate::error::{Error, Result};
use crate::ledger::{ContextLedger, Subject};
use crate::project::forgotten::{Item, MARK, TextMark};
use crate::store::{
    ArchivedMessage, CardKey, Change, Conversation, Filter, MessageId, Scope, StoredHandoff,
};
use crate::{harvest, text};

/// A shorter text would be cut out of the middle of everything.
const SHORTEST_TEXT_CHARS: usize = 3;
/// A shorter card is a common word, and is cut only out of the messages that marked it.
const SHORTEST_ECHO_BYTES: usize = 8;

pub enum Forgettable {
    Subject(Subject),
    Cards(Vec<CardId>),
    /// Wherever it stands.
    Text(String),
}

#[derive(Default)]
pub struct Plan {
    /// These go whole.
    pub cards: Vec<Card>,
    pub messages: Vec<ArchivedMessage>,
    pub conversation: Option<Conversation>,
    /// These stay, each with its new text.
    pub cut_cards: Vec<(Card, String)>,
    pub cut_messages: Vec<(ArchivedMessage, String)>,
    pub cut_handoffs: Vec<StoredHandoff>,
    /// These hold the same words, and stay as they are.
    pub spared_cards: Vec<CardId>,
    pub spared_messages: Vec<MessageId>,
    /// The card's text, or the text that was given.
    pub(super) words: Option<String>,
    /// The text, if it goes wherever it stands.
    pub(super) text: Option<String>,
    /// The host's id of a conversation, and the exchange of it that goes.
    pub(super) exchange: Option<(String, u32)>,
    pub(super) items: Vec<Item>,
}

impl ContextLedger {
    pub(super) fn plan(&self, target: &Forgettable) -> Result<Plan> {
        let mut plan = match target {
            Forgettable::Subject(Subject::Card(id)) => self.plan_card(self.store.card(*id)?)?,
            Forgettable::Subject(Subject::Message(id)) => self.plan_message(self.message(*id)?)?,
            Forgettable::Subject(Subject::Conversation(name)) => {
                self.plan_conversation(self.conversation_called(name)?)?
            }
            Forgettable::Cards(ids) => {
                let mut all = Plan::default();
                for &id in ids {
                    all.absorb(self.plan(&Forgettable::Subject(Subject::Card(id)))?);
                }
                return Ok(all);
            }
            Forgettable::Text(words) => self.plan_text(words.trim())?,
        };
        plan.items.extend(
            plan.messages
                .iter()
                .map(|message| Item::Message(message.key)),
        );
        if plan.conversation.is_none() {
            for card in &plan.cards {
                plan.items.push(
                    CardKey::new(card.kind, &self.store.scope_of(card.id)?, &card.text).into(),
                );
                if let (Kind::Request, Some(session)) = (card.kind, &card.source.conversation) {
                    plan.items.push(
                        CardKey::new(card.kind, &Scope::of_session(session), &card.text).into(),
                    );
                }
            }
        }
        Ok(plan)
    }

    /// A request takes its exchange with it, since replies repeat what was asked. Any other card is
    /// cut out of the exchanges in which it was said.
    fn plan_card(&self, card: Card) -> Result<Plan> {
        let mut plan = Plan {
            words: Some(card.text.clone()),
            ..Plan::default()
        };
        let mut others = self.store.cards_holding(&card.text)?;
        others.retain(|other| {
            other.id != card.id && !text::places_of_words(&other.text, &card.text).is_empty()
        });
        let mut holders = Vec::new();
        for id in self
            .store
            .messages_holding(card.text.lines().next().unwrap_or_default())?
        {
            holders.push(self.message(id)?);
        }
        let sayings = self.sayings(&card, &holders)?;

        for saying in &sayings {
            for message in self
                .store
                .messages_of_exchange(saying.conversation, saying.exchange)?
            {
                let is_saying = sayings.iter().any(|saying| saying.id == message.id);
                let is_reply = message.author != Author::User && message.position > saying.position;
                if plan.touches(message.id) {
                    continue;
                }
                if card.kind == Kind::Request {
                    if is_saying || is_reply {
                        plan.messages.push(message);
                    }
                } else if is_saying || card.text.len() >= SHORTEST_ECHO_BYTES {
                    match without(&message.text, &card.text, &others) {
                        Some(text) => {
                            plan.items.push(Item::Message(message.key));
                            plan.cut_messages.push((message, text));
                        }
                        // Its marker was written in a way that the card does not repeat, as with
                        // bold type.
                        None if is_saying => plan.messages.push(message),
                        None => {}
                    }
                }
            }
        }
        if card.kind == Kind::Request {
            plan.exchange = card.source.conversation.clone().zip(Some(card.exchange));
        }
        if card.text.len() >= SHORTEST_ECHO_BYTES {
            plan.cut_handoffs = self.cut_handoffs(|text| without(text, &card.text, &others))?;
        }
        holders.retain(|message| {
            !plan.touches(message.id)
                && !text::places_of_words(&message.text, &card.text).is_empty()
        });
        plan.spared_messages = holders.iter().map(|message| message.id).collect();
        plan.spared_cards = others.iter().map(|other| other.id).collect();
        plan.cards.push(card);
        Ok(plan)
    }

    /// The messages that gave a card, or would have if it had been new.
    fn sayings(&self, card: &Card, holders: &[ArchivedMessage]) -> Result<Vec<ArchivedMessage>> {
        let mut sayings = Vec::from_iter(self.source_of(card)?);
        let scope = self.store.scope_of(card.id)?;
        for message in holders {
            let conversation = self
                .store
                .conversation(message.conversation)?
                .unwrap_or_default();
            if Scope::of(card.kind, &conversation.worktree, Some(conversation.id)) == scope
                && gives(message, card)
            {
                sayings.push(message.clone());
            }
        }
        Ok(sayings)
    }

    /// The cards that it gave go with it, unless the person said them again.
    fn plan_message(&self, message: ArchivedMessage) -> Result<Plan> {
        let mut plan = Plan {
            words: Some(message.text.clone()),
            ..Plan::default()
        };
        for card in self.store.cards_of(message.conversation)? {
            let is_source = card.source.message == message.message
                && self
                    .source_of(&card)?
                    .is_some_and(|source| source.id == message.id);
            if is_source && card.repeats == 0 {
                plan.cards.push(card);
            } else if is_source || message.text.contains(&card.text) && gives(&message, &card) {
                plan.spared_cards.push(card.id);
            }
        }
        plan.messages.push(message);
        Ok(plan)
    }

    /// The cards that it gave go with it, unless the person said them again elsewhere.
    fn plan_conversation(&self, conversation: Conversation) -> Result<Plan> {
        let mut plan = Plan {
            items: vec![Item::conversation(&conversation.session)],
            ..Plan::default()
        };
        for card in self.store.cards_of(conversation.id)? {
            let history = self.store.history_of(card.id)?;
            if history.iter().any(|entry| {
                entry.change == Change::Repeated && entry.conversation != Some(conversation.id)
            }) {
                plan.spared_cards.push(card.id);
            } else {
                plan.cards.push(card);
            }
        }
        for id in self.store.message_ids(conversation.id)? {
            plan.messages.push(self.message(id)?);
        }
        plan.conversation = Some(conversation);
        Ok(plan)
    }

    fn plan_text(&self, words: &str) -> Result<Plan> {
        if words.chars().count() < SHORTEST_TEXT_CHARS || MARK.contains(words) {
            let cause = format!(
                "a text to forget needs {SHORTEST_TEXT_CHARS} characters, and cannot be a part of \
                 {MARK}"
            );
            return Err(Error::invalid(cause, "Give more of it."));
        }
        let mut plan = Plan {
            words: Some(words.to_owned()),
            text: Some(words.to_owned()),
            items: vec![Item::Text(TextMark::of(words))],
            ..Plan::default()
        };
        // A text that was cut for its length can end in the start of these words.
        let cut = |text: &str| {
            let mut new = text.replace(words, MARK);
            if let Some(kept) = new.strip_suffix(text::CUT_MARK)
                && let Some(start) = (SHORTEST_ECHO_BYTES..words.len())
                    .rev()
                    .find_map(|length| kept.strip_suffix(words.get(..length)?))
            {
                new = format!("{start}{MARK}{}", text::CUT_MARK);
            }
            (new != text).then_some(new)
        };
        for card in self.store.cards(&Filter::default())? {
            match cut(&card.text) {
                Some(text) if text == MARK => plan.cards.push(card),
                Some(text) => plan.cut_cards.push((card, text)),
                None => {}
            }
        }
        for id in self
            .store
            .messages_holding(text::head(words, SHORTEST_ECHO_BYTES))?
        {
            let message = self.message(id)?;
            if let Some(text) = cut(&message.text) {
                plan.cut_messages.push((message, text));
            }
        }
        plan.cut_handoffs = self.cut_handoffs(cut)?;
        Ok(plan)
    }

    /// The stored handoffs that `cut` changes, as it leaves them.
    fn cut_handoffs(&self, cut: impl Fn(&str) -> Option<String>) -> Result<Vec<StoredHandoff>> {
        let mut changed = Vec::new();
        for old in self.store.handoffs()? {
            let mut new = old.clone();
            for text in [&mut new.instructions, &mut new.kickoff, &mut new.text] {
                if let Some(shorter) = cut(text) {
                    *text = shorter;
                }
            }
            if new != old {
                changed.push(new);
            }
        }
        Ok(changed)
    }
}

impl Plan {
    /// Adds what another plan lists, for the person to read. The sum is not to be carried out.
    pub(super) fn absorb(&mut self, mut other: Self) {
        other.messages.retain(|message| !self.touches(message.id));
        other
            .cut_messages
            .retain(|(message, _)| !self.touches(message.id));
        self.cards.extend(other.cards);
        self.messages.extend(other.messages);
        self.cut_messages.extend(other.cut_messages);
        self.cut_handoffs.extend(other.cut_handoffs);
    }
    fn touches(&self, id: MessageId) -> bool {
        self.messages.iter().any(|message| message.id == id)
            || self
                .cut_messages
                .iter()
                .any(|(message, _)| message.id == id)
    }
}

fn gives(message: &ArchivedMessage, card: &Card) -> bool {
    harvest::gives(message.author, &message.text, card.kind, &card.text)
}

/// `whole` with `words` cut out, except where they are a part of another card. `None` if nothing is
/// cut.
fn without(whole: &str, words: &str, others: &[Card]) -> Option<String> {
    let longer = others
        .iter()
        .filter(|other| other.kind != Kind::Request && other.text != words);
    let spared: Vec<_> = longer
        .flat_map(|other| text::places_of_words(whole, &other.text))
        .collect();
    let mut places = text::places_of_words(whole, words);
    places.retain(|place| {
        !spared
            .iter()
            .any(|spared| spared.start <= place.start && place.end <= spared.end)
    });
    let mut cut = whole.to_owned();
    text::replace_ranges(&mut cut, &places, MARK);
    (!places.is_empty()).then_some(cut)
}
