//! Finds cards and messages by their words: one index, one way to weigh a question's terms, and one
//! ranker.

mod alike;
mod cards;
mod gather;
mod messages;
mod needed;

pub use self::alike::in_time_order;
pub use self::cards::CardFinder;
pub use self::messages::{Ranking, rank_messages};
use crate::card::Card;
use crate::error::{Error, Result};
use crate::rank::holders::MAX_TERMS;
use crate::rank::kinship::Kinship;
use crate::rank::passages;
use crate::rank::question::{Question, Term};
use crate::rank::typos;
use crate::rank::weights::RARE_WEIGHT;
use crate::store::{Side, Store};

/// Where the index could not be brought up to date, this many of the newest cards or messages are
/// read in its place.
pub const UNINDEXED_READ: i64 = 2000;
/// A hook judges rarity as if there were this many more texts, or a young ledger would have no rare
/// word.
const PRIOR_TEXTS: u64 = 50;
/// So many words of a question that were never said are tried one edit away.
const MAX_CORRECTIONS: usize = 2;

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

/// One term of a question, as the index knows it.
struct LookUp {
    term: usize,
    rarity: f64,
    ids: Vec<i64>,
}

/// The rarest terms that some text holds, and then those that none does.
struct Terms {
    kinship: Kinship,
    look_ups: Vec<LookUp>,
}

/// The stem that some text holds and that is one edit from a word, if there is one.
fn meant_by(word: &str, store: &Store, effort: Effort) -> Result<Option<String>> {
    let all = Vec::from_iter(typos::one_edit_from(word));
    for &side in effort.sides.iter().rev() {
        let mut near = &all[..];
        let is_held = |stems| Ok::<_, Error>(!store.holders_of_any(stems, side, 1)?.is_empty());
        if !is_held(near)? {
            continue;
        }
        while near.len() > 1 {
            let (first, second) = near.split_at(near.len() / 2);
            near = if is_held(first)? { first } else { second };
        }
        return Ok(near.first().cloned());
    }
    Ok(None)
}

impl Terms {
    /// On each side, the newest first.
    fn holders(store: &Store, term: &Term, effort: Effort) -> Result<Vec<Vec<i64>>> {
        let on_side = |&side| match term.start().filter(|start| term.stem.starts_with(start)) {
            Some(start) => store.holders_of_start(start, side, effort.holders),
            None => store.holders_of(&term.stem, side, effort.holders),
        };
        effort.sides.iter().map(on_side).collect()
    }

    /// Among so many `texts`. The `unindexed` cards count as if the index had them.
    fn look_up(
        store: &Store,
        question: &Question,
        texts: u64,
        effort: Effort,
        unindexed: &[Card],
    ) -> Result<Self> {
        let texts = (texts + if effort.is_asked { 0 } else { PRIOR_TEXTS }) as f64;
        let counts = |card: &Card| question.count(&card.with_sentence()).0;
        let unindexed: Vec<_> = unindexed
            .iter()
            .map(|card| (card.id.0, counts(card)))
            .collect();
        let mut look_ups = Vec::new();
        let mut terms = question.terms.clone();
        let mut corrections = if effort.is_asked { MAX_CORRECTIONS } else { 0 };
        for (term, word) in terms.iter_mut().enumerate().take(effort.words) {
            let is_in_unindexed = unindexed.iter().any(|(_, counts)| counts[term].stem > 0.0);
            let mut found = Self::holders(store, word, effort)?;
            if corrections > 0
                && word.weight >= RARE_WEIGHT
                && !is_in_unindexed
                && found.iter().all(Vec::is_empty)
            {
                corrections -= 1;
                if let Some(stem) = meant_by(&word.word, store, effort)? {
                    *word = word.corrected(stem);
                    found = Self::holders(store, word, effort)?;
                }
            }
            let holding = unindexed
                .iter()
                .filter(|(_, counts)| counts[term].stem > 0.0);
            let mut ids: Vec<_> = holding.map(|(id, _)| *id).collect();
            let mut holders = ids.len() as f64;
            for own in found {
                holders += match (own.first(), own.last()) {
                    // The rest are taken to be as dense as these.
                    (Some(&newest), Some(&oldest)) if own.len() == effort.holders => {
                        own.len() as f64 * newest as f64 / (newest - oldest + 1) as f64
                    }
                    _ => own.len() as f64,
                };
                ids.extend(own.into_iter().rev());
            }
            look_ups.push(LookUp {
                term,
                rarity: passages::rarity(holders, texts),
                ids,
            });
            look_ups.sort_by(|a, b| {
                a.ids
                    .is_empty()
                    .cmp(&b.ids.is_empty())
                    .then(b.rarity.total_cmp(&a.rarity))
            });
            look_ups.truncate(MAX_TERMS);
        }
        let terms = look_ups.iter().map(|found| terms[found.term].clone());
        let kinship = Kinship {
            question: Question {
                terms: terms.collect(),
                literals: question.literals.clone(),
            },
            rarities: look_ups.iter().map(|found| found.rarity).collect(),
            texts,
        };
        Ok(Self { kinship, look_ups })
    }
}
