//! Finds the messages that answer a question. `recall`, the MCP tool and the hooks all come here.

use std::collections::HashMap;

use super::{Effort, LookUp, Terms, UNINDEXED_READ};
use crate::card::Author;
use crate::error::Result;
use crate::rank::dates::Period;
use crate::rank::kinship::Kinship;
use crate::rank::passages::{Holders, Passage, Ranker, Scored, Thread};
use crate::rank::question::Question;
use crate::store::{ArchivedMessage, ConversationId, MessageFilter, MessageId, Side, Store};

/// What a search has found.
pub struct Ranking {
    /// Of the question, cut to the terms that were scored.
    pub kinship: Kinship,
    /// Best first.
    pub hits: Vec<Scored>,
}

pub fn rank_messages(
    store: &Store,
    question: &Question,
    period: Option<Period>,
    filter: &MessageFilter,
    effort: Effort,
) -> Result<Ranking> {
    let _view = store.begin_reading()?;
    let prompts = store.archive_size(Some(Author::User))?;
    let replies = store.archive_size(Some(Author::Assistant))?;
    let with_replies = effort.sides.contains(&Side::Replied);
    let searched = prompts.messages + if with_replies { replies.messages } else { 0 };
    let Terms { kinship, look_ups } = Terms::look_up(store, question, searched, effort, &[])?;
    let ranker = Ranker {
        rarities: kinship.rarities.clone(),
        prompt_bytes: prompts.bytes as f64 / prompts.messages.max(1) as f64,
        reply_bytes: replies.bytes as f64 / replies.messages.max(1) as f64,
        period,
    };

    let taken = if *filter == MessageFilter::default() {
        None
    } else {
        Some(store.messages_taken(filter)?)
    };
    let mut holders = Holders::default();
    for (term, LookUp { mut ids, .. }) in look_ups.into_iter().enumerate() {
        if let Some(taken) = &taken {
            ids.retain(|id| taken.binary_search(id).is_ok());
        }
        holders.add(term, &ids);
    }
    let mut candidates = holders.best(&ranker.rarities, effort.candidates);
    if effort.is_asked {
        let newest = store.newest_message_id()?.0;
        candidates.extend(store.indexed_message()?.0.max(newest - UNINDEXED_READ) + 1..=newest);
    }
    let mut gatherer = Gatherer {
        store,
        question: &kinship.question,
        filter,
        holders: &holders,
        threads: Vec::new(),
        places: HashMap::new(),
    };
    for id in candidates {
        gatherer.add(MessageId(id), effort)?;
    }
    let hits = ranker.rank(&gatherer.threads);
    Ok(Ranking { kinship, hits })
}

/// Reads candidates and their neighbours, and keeps only their counts.
struct Gatherer<'a> {
    store: &'a Store,
    question: &'a Question,
    filter: &'a MessageFilter,
    holders: &'a Holders,
    threads: Vec<Thread>,
    /// For each conversation, the stretches that have a thread: its number, and their ids in order.
    places: HashMap<ConversationId, Vec<(usize, Vec<MessageId>)>>,
}

impl Gatherer<'_> {
    fn add(&mut self, id: MessageId, effort: Effort) -> Result<()> {
        let Effort {
            reach,
            thread_reach,
            ..
        } = effort;
        let store = self.store;
        let Some(message) = store
            .message(id)?
            .filter(|message| self.filter.takes(message))
        else {
            return Ok(());
        };
        let stretches = self.places.entry(message.conversation).or_default();
        if !stretches.iter().any(|(_, ids)| ids.contains(&id)) {
            let ids =
                store.message_ids_around(message.conversation, message.position, thread_reach)?;
            let numbers: Vec<_> = ids.iter().map(|id| id.0).collect();
            stretches.push((self.threads.len(), ids));
            self.threads.push(Thread {
                length: numbers.len(),
                holders: self.holders.among(&numbers, self.question.terms.len()),
                ..Thread::default()
            });
        }
        let locate = |(thread, ids): &(usize, Vec<MessageId>)| {
            let place = ids.iter().position(|&other| other == id)?;
            let places = place.saturating_sub(reach)..ids.len().min(place + reach + 1);
            Some((
                *thread,
                place,
                places.map(|at| (at, ids[at])).collect::<Vec<_>>(),
            ))
        };
        let Some((thread, own_place, mut around)) = stretches.iter().find_map(locate) else {
            return Ok(());
        };
        if effort.is_asked
            && message.author == Author::User
            && let Some(answer) = store.last_of_exchange(&message)?
            && let Some((_, ids)) = stretches.iter().find(|(own, _)| *own == thread)
            && let Some(place) = ids.iter().position(|&other| other == answer)
            && place > own_place + 1
        {
            around.push((place, answer));
            self.threads[thread].answers.insert(place, own_place);
        }
        let mut own = Some(message);
        for (place, id) in around {
            if self.threads[thread].passages.contains_key(&place) {
                continue;
            }
            let message = if place == own_place {
                own.take()
            } else {
                store.message(id)?
            };
            if let Some(message) = message
                && !message.is_rewound()
            {
                let passage = self.passage(&message);
                self.threads[thread].passages.insert(place, passage);
            }
        }
        Ok(())
    }

    fn passage(&self, message: &ArchivedMessage) -> Passage {
        let (counts, words) = self.question.count(&message.text);
        Passage {
            id: message.id.0,
            author: message.author,
            is_plan: message.is_plan,
            exchange: message.exchange,
            time: message.time,
            bytes: message.text.len(),
            words,
            counts,
            is_candidate: self.filter.takes(message),
        }
    }
}
