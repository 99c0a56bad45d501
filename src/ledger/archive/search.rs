//! Finds the messages that answer a question. `recall`, the MCP tool and the hooks all come here.

use std::collections::HashMap;

use crate::card::Author;
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::rank::dates::Period;
use crate::rank::kinship::Kinship;
use crate::rank::passages::{self, Holders, MAX_TERMS, Passage, Ranker, Scored, Thread};
use crate::rank::question::Question;
use crate::store::{ArchivedMessage, ConversationId, MessageFilter, MessageId, Side};

/// Where the index could not be brought up to date, this many of the newest messages are read in
/// its place.
pub const UNINDEXED_READ: i64 = 2000;
/// A hook judges rarity as if the archive held this many more messages, or a young one would have
/// no rare word.
const PRIOR_MESSAGES: u64 = 50;

/// How much a search may read.
#[derive(Clone, Copy)]
pub struct Effort {
    /// Words that are looked up.
    pub words: usize,
    pub sides: &'static [Side],
    /// The newest holders of a word that are read, on each side.
    pub holders: usize,
    pub candidates: usize,
    /// The messages on each side of a candidate that lend it their words.
    pub reach: usize,
    /// A longer conversation counts as a whole only this far on each side of a candidate.
    pub thread_reach: u64,
    /// Somebody asked, so it also reads what the index lacks.
    pub is_asked: bool,
}

impl Effort {
    /// For somebody who waits for `limit` results.
    pub fn thorough(limit: usize) -> Self {
        Self {
            words: usize::MAX,
            sides: &[Side::Asked, Side::Replied],
            holders: i32::MAX as usize,
            candidates: limit.saturating_mul(2).max(120),
            reach: 2,
            thread_reach: 200,
            is_asked: true,
        }
    }
}

/// What a search has found.
pub struct Ranking {
    /// The question, cut to the terms that were scored.
    pub question: Question,
    /// Best first.
    pub hits: Vec<Scored>,
    /// Of each term, among this many messages.
    rarities: Vec<f64>,
    messages: u64,
}

impl Ranking {
    pub fn kinship(&self) -> Kinship<'_> {
        Kinship {
            question: &self.question,
            rarities: &self.rarities,
            messages: self.messages as f64,
        }
    }
}

/// One term of a question, as the index knows it.
struct LookUp {
    term: usize,
    rarity: f64,
    ids: Vec<i64>,
}

impl ContextLedger {
    pub(in crate::ledger) fn rank_messages(
        &self,
        question: &Question,
        period: Option<Period>,
        filter: &MessageFilter,
        effort: Effort,
    ) -> Result<Ranking> {
        let _view = self.store.begin_reading()?;
        let prompts = self.store.archive_size(Some(Author::User))?;
        let replies = self.store.archive_size(Some(Author::Assistant))?;
        let searched = prompts.messages
            + if effort.sides.contains(&Side::Replied) {
                replies.messages
            } else {
                0
            };
        let searched = searched + if effort.is_asked { 0 } else { PRIOR_MESSAGES };
        let look_ups = self.look_up(question, searched, effort)?;
        let question = Question {
            terms: look_ups
                .iter()
                .map(|found| question.terms[found.term].clone())
                .collect(),
        };
        let ranker = Ranker {
            rarities: look_ups.iter().map(|found| found.rarity).collect(),
            prompt_bytes: prompts.bytes as f64 / prompts.messages.max(1) as f64,
            reply_bytes: replies.bytes as f64 / replies.messages.max(1) as f64,
            period,
        };

        let taken = if *filter == MessageFilter::default() {
            None
        } else {
            Some(self.store.messages_taken(filter)?)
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
            let newest = self.store.newest_message_id()?.0;
            candidates
                .extend(self.store.indexed_until()?.0.max(newest - UNINDEXED_READ) + 1..=newest);
        }
        let mut gatherer = Gatherer {
            ledger: self,
            question: &question,
            filter,
            holders: &holders,
            threads: Vec::new(),
            places: HashMap::new(),
        };
        for id in candidates {
            gatherer.add(MessageId(id), effort)?;
        }
        let hits = ranker.rank(&gatherer.threads);
        Ok(Ranking {
            question,
            hits,
            rarities: ranker.rarities,
            messages: searched,
        })
    }

    /// The rarest terms that some message holds, and then those that none does.
    fn look_up(&self, question: &Question, messages: u64, effort: Effort) -> Result<Vec<LookUp>> {
        let mut found = Vec::new();
        for (term, word) in question.terms.iter().enumerate().take(effort.words) {
            let mut ids = Vec::new();
            let mut holders = 0.0;
            for &side in effort.sides {
                let own = self.store.holders_of(&word.stem, side, effort.holders)?;
                holders += match (own.first(), own.last()) {
                    // The rest are taken to be as dense as these.
                    (Some(&newest), Some(&oldest)) if own.len() == effort.holders => {
                        own.len() as f64 * newest as f64 / (newest - oldest + 1) as f64
                    }
                    _ => own.len() as f64,
                };
                ids.extend(own.into_iter().rev());
            }
            found.push(LookUp {
                term,
                rarity: passages::rarity(holders, messages as f64),
                ids,
            });
            found.sort_by(|a, b| {
                a.ids
                    .is_empty()
                    .cmp(&b.ids.is_empty())
                    .then(b.rarity.total_cmp(&a.rarity))
            });
            found.truncate(MAX_TERMS);
        }
        Ok(found)
    }
}

/// Reads candidates and their neighbours, and keeps only their counts.
struct Gatherer<'a> {
    ledger: &'a ContextLedger,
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
        let store = &self.ledger.store;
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
                && !message.is_rewound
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
