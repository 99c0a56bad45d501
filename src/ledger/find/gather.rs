//! Reads a search's candidates and their neighbours, and keeps only their counts.

use std::collections::HashMap;

use super::Effort;
use crate::card::{Author, State};
use crate::error::Result;
use crate::rank::holders::Holders;
use crate::rank::passages::{Mark, Passage, Thread};
use crate::rank::question::Question;
use crate::store::{ArchivedMessage, ConversationId, MessageFilter, MessageId, Store};
use crate::text;

pub struct Gatherer<'a> {
    pub store: &'a Store,
    pub question: &'a Question,
    pub filter: &'a MessageFilter,
    pub effort: Effort,
    pub holders: &'a Holders,
    /// Of a message with a higher id, `holders` does not tell whether it has any of the terms.
    pub known_until: MessageId,
    /// Of each of the question's literals.
    pub weights: Vec<f64>,
}

/// A part of one conversation.
struct Stretch {
    /// In order.
    ids: Vec<MessageId>,
    thread: Thread,
}

impl Gatherer<'_> {
    pub fn gather(&self, candidates: impl IntoIterator<Item = MessageId>) -> Result<Vec<Thread>> {
        let mut stretches: Vec<Stretch> = Vec::new();
        let mut numbers: HashMap<ConversationId, Vec<usize>> = HashMap::new();
        for id in candidates {
            let message = self.store.message(id)?;
            let Some(message) = message.filter(|message| self.filter.takes(message)) else {
                continue;
            };
            let numbers = numbers.entry(message.conversation).or_default();
            let known = numbers.iter().find(|&&it| stretches[it].ids.contains(&id));
            let number = known.copied().unwrap_or(stretches.len());
            if number == stretches.len() {
                stretches.push(self.stretch_around(&message)?);
                numbers.push(number);
            }
            self.add(&message, &mut stretches[number])?;
        }
        Ok(stretches.into_iter().map(|it| it.thread).collect())
    }

    fn stretch_around(&self, message: &ArchivedMessage) -> Result<Stretch> {
        let reach = self.effort.thread_reach;
        let ids = self
            .store
            .message_ids_around(message.conversation, message.position, reach)?;
        let numbers: Vec<_> = ids.iter().map(|id| id.0).collect();
        let thread = Thread {
            length: ids.len(),
            holders: self.holders.among(&numbers, self.question.terms.len()),
            ..Thread::default()
        };
        Ok(Stretch { ids, thread })
    }

    /// Most neighbours have no word to lend, and the index tells which, so those are not read.
    fn add(&self, message: &ArchivedMessage, Stretch { ids, thread }: &mut Stretch) -> Result<()> {
        let place_of = |id: MessageId| ids.iter().position(|&other| other == id);
        let Some(place) = place_of(message.id) else {
            return Ok(());
        };
        let own = match thread.passages.remove(&place) {
            Some(own) => own,
            None => self.passage(message)?,
        };
        let may_hold = |at: usize| ids[at] > self.known_until || self.holders.has(ids[at].0);
        let needs_next = own.makes_its_answer_a_result() || own.may_be_narration();
        let reach = self.effort.reach;
        let mut wanted: Vec<_> = (place.saturating_sub(reach)..ids.len().min(place + reach + 1))
            .filter(|&at| may_hold(at) || at == place + 1 && needs_next)
            .collect();
        if self.effort.is_asked
            && message.author == Author::User
            && let Some(answer) = self.store.last_of_exchange(message)?.and_then(place_of)
            && answer > place + 1
            && (may_hold(answer) || own.makes_its_answer_a_result())
        {
            wanted.push(answer);
            thread.answers.insert(answer, place);
        }
        thread.passages.insert(place, own);
        for at in wanted {
            if !thread.passages.contains_key(&at)
                && let Some(neighbour) = self.store.message(ids[at])?
                && !neighbour.is_rewound()
            {
                thread.passages.insert(at, self.passage(&neighbour)?);
            }
        }
        Ok(())
    }

    fn passage(&self, message: &ArchivedMessage) -> Result<Passage> {
        let text = text::stems::composed(&message.text);
        let (counts, words) = self.question.count(&text);
        let literals = self.question.literals.iter().zip(&self.weights);
        let mut marks = Vec::new();
        if self.effort.is_asked && counts.iter().any(|count| count.prefix > 0.0) {
            for id in self
                .store
                .marked_at(message.conversation, message.position)?
            {
                let card = self.store.card(id)?;
                marks.push(Mark {
                    counts: self.question.count(&card.text).0,
                    bytes: card.text.len(),
                    holds: matches!(card.state, State::Live | State::Done),
                });
            }
        }
        Ok(Passage {
            marks,
            id: message.id.0,
            author: message.author,
            is_plan: message.is_plan,
            exchange: message.exchange,
            time: message.time,
            bytes: message.text.len(),
            words,
            counts,
            exactness: literals
                .filter_map(|(it, weight)| Some(it.find_in(&text)?.0 * weight))
                .sum(),
            hash: text::fingerprint(&[message.text.as_bytes()]),
            is_candidate: self.filter.takes(message),
        })
    }
}
