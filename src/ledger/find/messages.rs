//! Finds the messages that answer a question. `recall`, the MCP tool and the hooks all come here.

use std::collections::HashMap;

use super::{Effort, LookUp, Terms, UNINDEXED_READ};
use crate::card::{Author, State};
use crate::error::Result;
use crate::rank::dates::Period;
use crate::rank::holders::Holders;
use crate::rank::kinship::Kinship;
use crate::rank::literal::Literal;
use crate::rank::passages::{self, Mark, Passage, Ranker, Scored, Thread};
use crate::rank::question::Question;
use crate::store::{ArchivedMessage, ConversationId, MessageFilter, MessageId, Side, Store};
use crate::text;

/// Of the messages that have the words of a literal, the newest so many are read on each side.
const LITERAL_HOLDERS: usize = 1000;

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
        is_asked: effort.is_asked,
    };

    let taken = filter
        .narrows()
        .then(|| store.messages_taken(filter))
        .transpose()?;
    let mut holders = Holders::default();
    for (term, LookUp { mut ids, .. }) in look_ups.into_iter().enumerate() {
        if let Some(taken) = &taken {
            ids.retain(|id| taken.binary_search(id).is_ok());
        }
        holders.add(term, &ids);
    }
    let mut candidates = holders.best(&ranker.rarities, effort.candidates);
    let mut weights = Vec::new();
    for literal in &kinship.question.literals {
        let mut holders = 0;
        for &side in effort.sides {
            let mut ids = store.holders_of_all(&literal.stems(), side, LITERAL_HOLDERS)?;
            holders += ids.len();
            ids.retain(|id| {
                taken
                    .as_ref()
                    .is_none_or(|taken| taken.binary_search(id).is_ok())
            });
            if literal.is_demanded || ids.len() < LITERAL_HOLDERS {
                candidates.extend(holding(literal, &ids, effort.candidates / 2, store)?);
            }
        }
        weights.push(passages::literal_weight(
            literal.is_demanded,
            holders as f64,
            searched as f64,
        ));
    }
    if effort.is_asked {
        let newest = store.newest_message_id()?.0;
        candidates.extend(store.indexed_message()?.0.max(newest - UNINDEXED_READ) + 1..=newest);
    }
    let mut gatherer = Gatherer {
        store,
        question: &kinship.question,
        filter,
        holders: &holders,
        weights,
        threads: Vec::new(),
        places: HashMap::new(),
    };
    for id in candidates {
        gatherer.add(MessageId(id), effort)?;
    }
    let hits = ranker.rank(&gatherer.threads, &kinship.question);
    Ok(Ranking { kinship, hits })
}

/// Up to `limit` of these messages that hold a literal, those that hold it best first.
fn holding(literal: &Literal, ids: &[i64], limit: usize, store: &Store) -> Result<Vec<i64>> {
    let (mut exact, mut others) = (Vec::new(), Vec::new());
    for &id in ids {
        let text = store
            .message(MessageId(id))?
            .map(|it| it.text)
            .unwrap_or_default();
        match literal.find_in(&text::stems::composed(&text)) {
            Some((1.0, _)) => exact.push(id),
            Some(_) => others.push(id),
            None => {}
        }
        if exact.len() == limit {
            break;
        }
    }
    Ok(exact.into_iter().chain(others).take(limit).collect())
}

/// Reads candidates and their neighbours, and keeps only their counts.
struct Gatherer<'a> {
    store: &'a Store,
    question: &'a Question,
    filter: &'a MessageFilter,
    holders: &'a Holders,
    /// Of each of the question's literals.
    weights: Vec<f64>,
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
                let passage = self.passage(&message, effort)?;
                self.threads[thread].passages.insert(place, passage);
            }
        }
        Ok(())
    }

    fn passage(&self, message: &ArchivedMessage, effort: Effort) -> Result<Passage> {
        let text = text::stems::composed(&message.text);
        let (counts, words) = self.question.count(&text);
        let literals = self.question.literals.iter().zip(&self.weights);
        let mut marks = Vec::new();
        if effort.is_asked && counts.iter().any(|count| count.prefix > 0.0) {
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
