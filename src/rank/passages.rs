//! Ranks cards and messages for a question, by BM25. A message also scores for what its
//! surroundings lend it.

use std::collections::HashMap;

use super::dates::Period;
use super::question::{Count, Question, Term};
use super::weights::RARE_WEIGHT;
use crate::card::Author;
use crate::time::Time;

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
/// A message scores at least so many times what its best marker would alone, since a long report
/// hides the one line that was written to be found.
const LIVE_MARK: f64 = 1.3;
/// It loses this much of the score of a marker that no longer holds.
const DEAD_MARK: f64 = 0.3;
/// An answer without the question's words follows the message that has them.
const JUST_BELOW: f64 = 0.99;
/// Each further reply of one exchange counts this much of the one before, since `show` gives all.
/// So does each further message of one conversation, a little.
const SAME_EXCHANGE: f64 = 0.85;
const SAME_CONVERSATION: f64 = 0.98;
/// Added to a message's own score, of which the best is 1.
const CONVERSATION_WEIGHT: f64 = 0.5;
const PERIOD_WEIGHT: f64 = 1.0;
const SUBSTANCE_WEIGHT: f64 = 0.2;
/// Of the messages that score at least `RIVAL_SHARE` of the best, the latest gets all of this.
const LATENESS_WEIGHT: f64 = 0.08;
const RIVAL_SHARE: f64 = 0.6;
const LITERAL_WEIGHT: f64 = 0.3;
/// A message of this many words has all of the weight for substance.
const SUBSTANTIAL_WORDS: f64 = 30.0;

/// It outweighs all else, even where a text holds the string only inside a longer one.
const DEMANDED_WEIGHT: f64 = 20.0;
/// A term that more than a third of the texts hold tells nothing.
const TELLING_RARITY: f64 = 1.0;
/// The length of a usual card.
const CARD_BYTES: f64 = 150.0;

/// How telling a term is that `holders` of `messages` hold.
pub fn rarity(holders: f64, messages: f64) -> f64 {
    (1.0 + ((messages - holders).max(0.0) + 0.5) / (holders + 0.5)).ln()
}

/// What a literal adds to a score whose best is 1 for the words alone.
pub fn literal_weight(is_demanded: bool, holders: f64, messages: f64) -> f64 {
    match is_demanded {
        true => DEMANDED_WEIGHT,
        false => LITERAL_WEIGHT * rarity(holders, messages) / rarity(0.0, messages),
    }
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
    /// What the literals that it holds are worth together.
    pub exactness: f64,
    pub marks: Vec<Mark>,
    /// Of its text.
    pub hash: i64,
    /// It may be a result, and is not there only to lend its words.
    pub is_candidate: bool,
}

/// A card that a message marked.
pub struct Mark {
    pub counts: Vec<Count>,
    pub bytes: usize,
    /// It was neither retired nor replaced.
    pub holds: bool,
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

    /// It is, if another reply follows it.
    pub fn may_be_narration(&self) -> bool {
        self.is_reply() && self.words < NARRATION_WORDS
    }

    /// Even an answer without any of the question's words.
    pub fn makes_its_answer_a_result(&self) -> bool {
        self.counts.iter().filter(|count| count.stem > 0.0).count() >= 2
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scored {
    pub id: i64,
    pub score: f64,
    /// How many of the messages that were read have this very text. One stands for them all.
    pub copies: u32,
    /// It has few of the question's words, and none that tells.
    pub is_weak: bool,
}

pub struct Ranker {
    pub rarities: Vec<f64>,
    /// The mean bytes of the person's messages, and of the assistant's.
    pub prompt_bytes: f64,
    pub reply_bytes: f64,
    pub period: Option<Period>,
    /// Somebody asked, and wants the answer that holds today.
    pub is_asked: bool,
}

impl Ranker {
    pub fn of_cards(rarities: Vec<f64>) -> Self {
        Self {
            rarities,
            prompt_bytes: CARD_BYTES,
            reply_bytes: CARD_BYTES,
            period: None,
            is_asked: false,
        }
    }

    /// Best first.
    pub fn rank(&self, threads: &[Thread], question: &Question) -> Vec<Scored> {
        let mean_length = threads
            .iter()
            .map(|thread| thread.length as f64)
            .sum::<f64>()
            / threads.len() as f64;
        let mut parts = Vec::new();
        for (number, thread) in threads.iter().enumerate() {
            let whole = self.score_thread(thread, mean_length);
            for (&place, passage) in thread.passages.iter().filter(|(_, it)| it.is_candidate) {
                if let Some(holder) = holder_of_words(thread, place) {
                    parts.push(Part {
                        passage,
                        holder,
                        thread: number,
                        score: self.score_passage(thread, place),
                        whole,
                    });
                }
            }
        }
        let best_own = parts
            .iter()
            .map(|part| part.score)
            .fold(f64::EPSILON, f64::max);
        let best_whole = parts
            .iter()
            .map(|part| part.whole)
            .fold(f64::EPSILON, f64::max);
        let lateness = Lateness::among(&parts, best_own);
        for part in &mut parts {
            let passage = part.passage;
            let near = self
                .period
                .map_or(0.0, |period| period.nearness(passage.time));
            let substance = (f64::from(passage.words) / SUBSTANTIAL_WORDS).min(1.0);
            let own = part.score / best_own;
            let late = if self.is_asked && self.period.is_none() {
                own * lateness.of(passage.time)
            } else {
                0.0
            };
            let relative = own
                + passage.exactness
                + CONVERSATION_WEIGHT * part.whole / best_whole
                + PERIOD_WEIGHT * near
                + SUBSTANCE_WEIGHT * substance
                + LATENESS_WEIGHT * late;
            // On BM25's own scale, so that the scores of two archives can be compared.
            part.score = relative * best_own;
        }
        let scores: HashMap<_, _> = parts.iter().map(|it| (it.passage.id, it.score)).collect();
        for part in &mut parts {
            if let Some(most) = scores
                .get(&part.holder.id)
                .filter(|_| part.holder.id != part.passage.id)
            {
                part.score = part.score.min(most * JUST_BELOW);
            }
        }
        spread(parts, |passage| self.is_weak(passage, question))
    }

    fn is_weak(&self, passage: &Passage, question: &Question) -> bool {
        let terms = question
            .terms
            .iter()
            .zip(&self.rarities)
            .zip(&passage.counts);
        let held: Vec<_> = terms
            .filter(|(_, count)| count.stem > 0.0)
            .map(|(term, _)| term)
            .collect();
        let tells = |(term, rarity): &(&Term, &f64)| {
            term.weight >= RARE_WEIGHT && **rarity >= TELLING_RARITY
        };
        passage.exactness == 0.0 && 2 * held.len() < question.terms.len() && !held.iter().any(tells)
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
        if own.may_be_narration() && next.is_some_and(Passage::is_reply) {
            score *= NARRATION;
        }
        let best_mark = |holds: bool| {
            let marks = own.marks.iter().filter(|mark| mark.holds == holds);
            marks
                .map(|mark| self.score_text(&mark.counts, mark.bytes))
                .fold(0.0, f64::max)
        };
        let (live, dead) = (best_mark(true), best_mark(false));
        let score = score.max(LIVE_MARK * live);
        (score - DEAD_MARK * (dead - live).max(0.0)).max(score / 2.0)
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

/// A message on its way to a place among the results.
struct Part<'a> {
    passage: &'a Passage,
    /// Itself, or the message with the question's words that it answers.
    holder: &'a Passage,
    thread: usize,
    score: f64,
    /// The score of its conversation.
    whole: f64,
}

/// The times of the messages that match about as well as the best, in order.
struct Lateness(Vec<Time>);

impl Lateness {
    fn among(parts: &[Part], best: f64) -> Self {
        let rivals = parts.iter().filter(|part| part.score >= RIVAL_SHARE * best);
        let mut times: Vec<_> = rivals.map(|part| part.passage.time).collect();
        times.sort();
        Self(times)
    }

    /// The share of them that came before a time.
    fn of(&self, time: Time) -> f64 {
        self.0.partition_point(|&rival| rival < time) as f64 / self.0.len().max(1) as f64
    }
}

/// A message without any of the words is a result only as the answer to one that holds two.
fn holder_of_words(thread: &Thread, place: usize) -> Option<&Passage> {
    let own = &thread.passages[&place];
    if own.exactness > 0.0 || own.counts.iter().any(|count| count.prefix > 0.0) {
        return Some(own);
    }
    let before = place
        .checked_sub(1)
        .and_then(|before| thread.passages.get(&before));
    let prompt = thread
        .answers
        .get(&place)
        .map(|prompt| &thread.passages[prompt]);
    let mut lenders = before
        .filter(|before| before.author != own.author)
        .into_iter()
        .chain(prompt);
    lenders.find(|it| it.makes_its_answer_a_result())
}

/// Sorts best first, so that one text, one exchange or one conversation does not fill the top.
fn spread(mut parts: Vec<Part>, is_weak: impl Fn(&Passage) -> bool) -> Vec<Scored> {
    let order = |part: &Part| std::cmp::Reverse((part.passage.time, part.passage.id));
    parts.sort_by(|a, b| b.score.total_cmp(&a.score).then(order(a).cmp(&order(b))));
    let mut factors = HashMap::new();
    let mut places = HashMap::new();
    let mut spread: Vec<Scored> = Vec::new();
    for Part {
        passage,
        holder,
        thread,
        mut score,
        ..
    } in parts
    {
        // Of the answers to one text that have none of the words, the best is enough.
        let is_borrowed = holder.id != passage.id;
        let place = *places
            .entry((holder.hash, is_borrowed))
            .or_insert(spread.len());
        if let Some(first) = spread.get_mut(place) {
            first.copies += u32::from(!is_borrowed);
            continue;
        }
        let of_exchange = passage
            .is_reply()
            .then_some((Some(passage.exchange), SAME_EXCHANGE));
        for (group, step) in of_exchange.into_iter().chain([(None, SAME_CONVERSATION)]) {
            let factor = factors.entry((thread, group)).or_insert(1.0);
            score *= *factor;
            *factor *= step;
        }
        spread.push(Scored {
            id: passage.id,
            score,
            copies: 1,
            is_weak: is_weak(holder),
        });
    }
    spread.sort_by(|a, b| b.score.total_cmp(&a.score));
    spread
}

/// BM25's term for a count in a text of `length` times the mean.
fn saturated(count: f32, length: f64, (k, b): (f64, f64)) -> f64 {
    let count = f64::from(count);
    count * (k + 1.0) / (count + k * (1.0 - b + b * length))
}
