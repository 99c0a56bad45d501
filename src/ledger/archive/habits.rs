//! The instructions that the person gives in one conversation after another.

use std::collections::{BTreeMap, HashSet};

use super::Archive;
use crate::card::{Author, CardId, Kind, State};
use crate::digest::reminders::{Habit, Quotation};
use crate::error::Result;
use crate::harvest;
use crate::ledger::LockedConversation;
use crate::rank::instructions::{self, MAX_MESSAGE_BYTES, MIN_CONVERSATIONS, Phrase};
use crate::store::{ArchivedMessage, ConversationId, MessageId, Side};
use crate::text;

/// Of the messages or cards that hold a phrase's words, so many are read.
const HOLDERS: usize = 8;
/// Of a prompt.
const MAX_PHRASES: usize = 6;
/// A review reads so many of the newest messages.
const REVIEWED: i64 = 50_000;
const PAGE: usize = 64;

/// The phrases of a short message of the person's, each with its clause.
fn phrases_of(message: &ArchivedMessage) -> Vec<(Phrase, &str)> {
    let is_typed = message.author == Author::User && !message.is_plan && !message.is_rewound();
    if !is_typed || message.text.len() > MAX_MESSAGE_BYTES {
        return Vec::new();
    }
    let sentences = harvest::quotable(message.author, &message.text);
    sentences
        .into_iter()
        .flat_map(instructions::phrases)
        .collect()
}

impl LockedConversation<'_> {
    /// What the prompt asks for that the person asked for in two earlier conversations, unless a card
    /// has it or the window was told.
    pub fn habit(&self, prompt: &str) -> Result<Option<Habit>> {
        if prompt.len() > MAX_MESSAGE_BYTES || self.conversation.state.headless {
            return Ok(None);
        }
        let archive = self.ledger.archive();
        let quoted = &self.conversation.state.window.quoted;
        let phrases = instructions::phrases(prompt);
        for (phrase, _) in phrases.into_iter().take(MAX_PHRASES) {
            let key = text::fingerprint(&[phrase.0.join(" ").as_bytes()]);
            let sayings = archive.sayings_of(&phrase, self.conversation.id)?;
            let habit = Habit { key, sayings };
            if habit.sayings.len() >= MIN_CONVERSATIONS - 1 && !archive.is_a_card(&phrase)? {
                let is_told = habit.fingerprints().iter().any(|it| quoted.contains(it));
                return Ok(Some(habit).filter(|_| !is_told));
            }
        }
        Ok(None)
    }
}

impl Archive<'_> {
    /// The newest two, from different conversations other than `but`.
    fn sayings_of(&self, phrase: &Phrase, but: ConversationId) -> Result<Vec<Quotation>> {
        let store = &self.ledger.store;
        let mut passed = vec![but];
        let mut sayings = Vec::new();
        for id in store.holders_of_all(&phrase.0, Side::Asked, HOLDERS)? {
            if let Some(message) = self.offerable(MessageId(id))?
                && !passed.contains(&message.conversation)
                && let Some(saying) = self.saying_in(&message, phrase)?
            {
                passed.push(message.conversation);
                sayings.push(saying);
            }
            if sayings.len() == MIN_CONVERSATIONS - 1 {
                break;
            }
        }
        Ok(sayings)
    }

    /// How a message puts a phrase, if it holds it, a person sat at its conversation, and they have
    /// not withdrawn it.
    fn saying_in(&self, message: &ArchivedMessage, phrase: &Phrase) -> Result<Option<Quotation>> {
        let mut said = phrases_of(message).into_iter();
        let Some((_, clause)) = said.find(|(said, _)| said == phrase) else {
            return Ok(None);
        };
        let conversation = self.ledger.store.conversation(message.conversation)?;
        let conversation = conversation.unwrap_or_default();
        let prose = harvest::prose(message.author, &message.text);
        let request = self.request_of(&prose, &conversation)?;
        if conversation.state.headless || request.is_some_and(|it| it.life.state == State::Retired)
        {
            return Ok(None);
        }
        Ok(Some(Quotation {
            id: message.id.to_string(),
            time: message.time,
            text: clause.to_owned(),
        }))
    }

    /// Whether a constraint says it. One that was retired counts, since that settled the matter too.
    fn is_a_card(&self, phrase: &Phrase) -> Result<bool> {
        let store = &self.ledger.store;
        let mut cards = self.ledger.card_finder().unindexed()?;
        for id in store.holders_of_all(&phrase.0, Side::MarkedCards, HOLDERS)? {
            cards.push(store.card(CardId(id))?);
        }
        cards.retain(|card| card.kind == Kind::Constraint && card.state != State::Superseded);
        Ok(cards.iter().any(|card| phrase.is_in(&card.text)))
    }

    /// For each, one saying from each conversation, the newest first. The most repeated come first.
    pub fn habits(&self, limit: usize) -> Result<Vec<Vec<Quotation>>> {
        let store = &self.ledger.store;
        let mut counted: BTreeMap<Phrase, BTreeMap<ConversationId, MessageId>> = BTreeMap::new();
        let mut last = MessageId((store.newest_message_id()?.0 - REVIEWED).max(0));
        while let page = store.messages_after(last, PAGE)?
            && !page.is_empty()
        {
            for message in &page {
                last = message.id;
                for (phrase, _) in phrases_of(message) {
                    let said_in = counted.entry(phrase).or_default();
                    said_in.insert(message.conversation, message.id);
                }
            }
        }
        let mut counted = Vec::from_iter(counted);
        counted.retain(|(_, said_in)| said_in.len() >= MIN_CONVERSATIONS);
        counted.sort_by_key(|(_, said_in)| std::cmp::Reverse(said_in.len()));
        let mut taken = HashSet::new();
        let mut habits = Vec::new();
        for (phrase, said_in) in counted {
            if habits.len() == limit {
                break;
            }
            let mut sayings = Vec::new();
            for &id in said_in.values().rev() {
                if let Some(message) = self.offerable(id)? {
                    sayings.extend(self.saying_in(&message, &phrase)?);
                }
            }
            // One instruction has several phrases.
            sayings.retain(|saying| !taken.contains(&saying.fingerprint()));
            if sayings.len() >= MIN_CONVERSATIONS {
                taken.extend(sayings.iter().map(Quotation::fingerprint));
                if !self.is_a_card(&phrase)? {
                    habits.push(sayings);
                }
            }
        }
        Ok(habits)
    }
}
