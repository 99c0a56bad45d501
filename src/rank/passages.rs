//! Ranks cards and messages for a question, by BM25. A message also scores for what its
//! surroundings lend it.
//!
//! The index only says which messages hold a stem. [`Holders`] proposes candidates from that, and
//! [`Ranker`] scores them from their text.

use std::collections::HashMap;

use super::dates::Period;
use super::question::Count;
use crate::card::Author;
use crate::time::Time;

/// A question is scored by this many terms at most, the rarest.
pub const MAX_TERMS: usize = u32::BITS as usize;

/// BM25's k and b, for a message and for a conversation.
const MESSAGE: (f64, f64) = (0.8, 0.6);
const CONVERSATION: (f64, f64) = (0.8, 0.75);
/// The part of a term's weight that goes to any word with its first letters.
const PREFIX_SHARE: f64 = 0.3;
/// What the messages around one lend it of their words, by their distance.
const LOANS: [(isize, f64); 4] = [(-1, 0.5), (1, 0.2), (-2, 0.2), (2, 0.2)];
/// A longer message lends less, since little of it is about its neighbour.
const FULL_LENDER_WORDS: f64 = 25.0;
/// Where replies are much longer than prompts, they hold many words by chance.
const WORDY_REPLY: f64 = 0.8;
/// The last reply of a long exchange is its answer, and borrows this much from the prompt.
const ANSWER_LOAN: f64 = 0.5;
/// A short reply before more of the same turn says what the assistant is about to do.
const NARRATION: f64 = 0.7;
const NARRATION_WORDS: u32 = 60;
/// Each further reply of one exchange counts this much of the one before, since `show` gives all.
/// So does each further message of one conversation, a little.
const SAME_EXCHANGE: f64 = 0.85;
const SAME_CONVERSATION: f64 = 0.98;
/// Added to a message's own score, of which the best is 1.
const CONVERSATION_WEIGHT: f64 = 0.5;
const PERIOD_WEIGHT: f64 = 1.0;
const SUBSTANCE_WEIGHT: f64 = 0.2;
/// A message of this many words has all of the weight for substance.
const SUBSTANTIAL_WORDS: f64 = 30.0;

/// The length of a usual card.
const CARD_BYTES: f64 = 150.0;

/// How telling a term is that `holders` of `messages` hold.
pub fn rarity(holders: f64, messages: f64) -> f64 {
    (1.0 + ((messages - holders).max(0.0) + 0.5) / (holders + 0.5)).ln()
}

/// The messages that hold any term, by id, each with a bit for each term that it holds.
#[derive(Default)]
pub struct Holders(Vec<(i64, u32)>);

impl Holders {
    pub fn add(&mut self, term: usize, ids: &[i64]) {
        self.0.extend(ids.iter().map(|&id| (id, 1 << term)));
        // This sort finds the runs that are in order already.
        self.0.sort_by_key(|&(id, _)| id);
        self.0.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            if is_same {
                kept.1 |= next.1;
            }
            is_same
        });
    }

    fn terms_of(&self, id: i64) -> u32 {
        self.0
            .binary_search_by_key(&id, |&(id, _)| id)
            .map_or(0, |at| self.0[at].1)
    }

    /// Keeps those whose terms' rarities, added up, pass a test.
    pub fn retain(&mut self, rarities: &[f64], passes: impl Fn(f64) -> bool) {
        self.0
            .retain(|&(_, terms)| passes(bits(terms).map(|term| rarities[term]).sum()));
    }

    /// The `limit` most promising, the newer first among equals. Ids mostly follow the order of a
    /// conversation, so the terms of the ids beside one count too.
    pub fn best(&self, rarities: &[f64], limit: usize) -> Vec<i64> {
        let worth = |terms: u32| bits(terms).map(|term| rarities[term]).sum::<f64>();
        let promise = |at: usize| {
            let (id, own) = self.0[at];
            let around = self.0[at.saturating_sub(1)..].iter().take(3);
            let near = around
                .filter(|(other, _)| other.abs_diff(id) == 1)
                .fold(0, |all, (_, terms)| all | terms);
            ((worth(own) + worth(near & !own) / 2.0) as f32, id)
        };
        let mut all: Vec<_> = (0..self.0.len()).map(promise).collect();
        let better = |a: &(f32, i64), b: &(f32, i64)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
        if all.len() > limit {
            all.select_nth_unstable_by(limit, better);
            all.truncate(limit);
        }
        all.sort_by(better);
        all.into_iter().map(|(_, id)| id).collect()
    }

    /// For each of `terms`, how many of these messages hold it.
    pub fn among(&self, ids: &[i64], terms: usize) -> Vec<f32> {
        let mut counts = vec![0.0; terms];
        for &id in ids {
            for term in bits(self.terms_of(id)) {
                counts[term] += 1.0;
            }
        }
        counts
    }
}

fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// What the ranker knows of a message.
pub struct Passage {
    pub id: i64,
    pub author: Author,
    pub is_plan: bool,
    pub exchange: u32,
    pub time: Time,
    pub bytes: usize,
    pub words: u32,
    pub counts: Vec<Count>,
    /// It may be a result, and is not there only to lend its words.
    pub is_candidate: bool,
}

/// Some messages of one conversation, and the conversation as a whole.
#[derive(Default)]
pub struct Thread {
    /// By their place in the conversation.
    pub passages: HashMap<usize, Passage>,
    pub length: usize,
    /// For each term, how many of all its messages hold it.
    pub holders: Vec<f32>,
    /// For the last reply of a long exchange, the place of its prompt.
    pub answers: HashMap<usize, usize>,
}

impl Passage {
    fn is_reply(&self) -> bool {
        self.author == Author::Assistant && !self.is_plan
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scored {
    pub id: i64,
    pub score: f64,
}

pub struct Ranker {
    pub rarities: Vec<f64>,
    /// The mean bytes of the person's messages, and of the assistant's.
    pub prompt_bytes: f64,
    pub reply_bytes: f64,
    pub period: Option<Period>,
}

impl Ranker {
    pub fn of_cards(rarities: Vec<f64>) -> Self {
        Self {
            rarities,
            prompt_bytes: CARD_BYTES,
            reply_bytes: CARD_BYTES,
            period: None,
        }
    }

    /// Best first.
    pub fn rank(&self, threads: &[Thread]) -> Vec<Scored> {
        let mean_length = threads
            .iter()
            .map(|thread| thread.length as f64)
            .sum::<f64>()
            / threads.len() as f64;
        let mut parts = Vec::new();
        for (number, thread) in threads.iter().enumerate() {
            let whole = self.score_thread(thread, mean_length);
            for (&place, passage) in &thread.passages {
                if passage.is_candidate && self.is_result(thread, place) {
                    parts.push((passage, self.score_passage(thread, place), whole, number));
                }
            }
        }
        let best_own = parts.iter().map(|part| part.1).fold(f64::EPSILON, f64::max);
        let best_whole = parts.iter().map(|part| part.2).fold(f64::EPSILON, f64::max);
        let mut scored = Vec::new();
        for (passage, own, whole, thread) in parts {
            let near = self
                .period
                .map_or(0.0, |period| period.nearness(passage.time));
            let substance = (f64::from(passage.words) / SUBSTANTIAL_WORDS).min(1.0);
            let relative = own / best_own
                + CONVERSATION_WEIGHT * whole / best_whole
                + PERIOD_WEIGHT * near
                + SUBSTANCE_WEIGHT * substance;

            // On BM25's own scale, so that the scores of two archives can be compared.
            let score = relative * best_own;
            let hit = Scored {
                id: passage.id,
                score,
            };
            scored.push((hit, thread, passage.is_reply().then_some(passage.exchange)));
        }
        spread(scored)
    }

    /// A message without any of the words is a result only as the answer to one that holds two.
    fn is_result(&self, thread: &Thread, place: usize) -> bool {
        let own = &thread.passages[&place];
        let before = place
            .checked_sub(1)
            .and_then(|before| thread.passages.get(&before));
        let held = |passage: &Passage| {
            passage
                .counts
                .iter()
                .filter(|count| count.stem > 0.0)
                .count()
        };
        own.counts.iter().any(|count| count.prefix > 0.0)
            || before.is_some_and(|before| before.author != own.author && held(before) >= 2)
            || thread
                .answers
                .get(&place)
                .is_some_and(|prompt| held(&thread.passages[prompt]) >= 2)
    }

    fn score_passage(&self, thread: &Thread, place: usize) -> f64 {
        let own = &thread.passages[&place];
        let mut counts = own.counts.clone();
        let neighbours = LOANS.map(|(offset, share)| (place.checked_add_signed(offset), share));
        let prompt = (thread.answers.get(&place).copied(), ANSWER_LOAN);
        for (at, share) in neighbours.into_iter().chain([prompt]) {
            let Some(lender) = at.and_then(|at| thread.passages.get(&at)) else {
                continue;
            };
            let share =
                (share * (FULL_LENDER_WORDS / f64::from(lender.words.max(1))).min(1.0)) as f32;
            for (count, lent) in counts.iter_mut().zip(&lender.counts) {
                count.stem += share * lent.stem;
                count.prefix += share * lent.prefix;
            }
        }
        let mut score = self.score_text(&counts, own.bytes);
        if own.author != Author::User && self.reply_bytes > 2.0 * self.prompt_bytes {
            score *= WORDY_REPLY;
        }
        let next = thread.passages.get(&(place + 1));
        if own.is_reply() && own.words < NARRATION_WORDS && next.is_some_and(Passage::is_reply) {
            score *= NARRATION;
        }
        score
    }

    /// Of a text by itself.
    pub fn score_text(&self, counts: &[Count], bytes: usize) -> f64 {
        let length = bytes as f64 / ((self.prompt_bytes + self.reply_bytes) / 2.0).max(1.0);
        let of_term = |(count, rarity): (&Count, &f64)| {
            rarity
                * ((1.0 - PREFIX_SHARE) * saturated(count.stem, length, MESSAGE)
                    + PREFIX_SHARE * saturated(count.prefix, length, MESSAGE))
        };
        counts.iter().zip(&self.rarities).map(of_term).sum()
    }

    fn score_thread(&self, thread: &Thread, mean_length: f64) -> f64 {
        let length = thread.length as f64 / mean_length;
        thread
            .holders
            .iter()
            .zip(&self.rarities)
            .map(|(&holders, rarity)| rarity * saturated(holders, length, CONVERSATION))
            .sum()
    }
}

/// Sorts best first, so that one exchange or conversation does not fill the top. Each hit comes
/// with its thread and, if it is a reply, its exchange.
fn spread(mut scored: Vec<(Scored, usize, Option<u32>)>) -> Vec<Scored> {
    let better = |a: &Scored, b: &Scored| b.score.total_cmp(&a.score).then(b.id.cmp(&a.id));
    scored.sort_by(|a, b| better(&a.0, &b.0));
    let mut factors = HashMap::new();
    let mut spread = Vec::new();
    for (mut hit, thread, exchange) in scored {
        let of_exchange = exchange.map(|exchange| (Some(exchange), SAME_EXCHANGE));
        for (group, step) in of_exchange.into_iter().chain([(None, SAME_CONVERSATION)]) {
            let factor = factors.entry((thread, group)).or_insert(1.0);
            hit.score *= *factor;
            *factor *= step;
        }
        spread.push(hit);
    }
    spread.sort_by(better);
    spread
}

/// BM25's term for a count in a text of `length` times the mean.
fn saturated(count: f32, length: f64, (k, b): (f64, f64)) -> f64 {
    let count = f64::from(count);
    count * (k + 1.0) / (count + k * (1.0 - b + b * length))
}
