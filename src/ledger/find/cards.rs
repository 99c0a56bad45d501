//! Finds the cards that hold some words, or that are like a text.

use super::{Effort, Terms, UNINDEXED_READ};
use crate::card::{Card, CardId};
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::rank::holders::Holders;
use crate::rank::kinship::{Bar, Kinship};
use crate::rank::passages::Ranker;
use crate::rank::question::Question;
use crate::rank::wanted::{Match, Wanted};
use crate::store::{Filter, Side};

/// A search ranks this many matches at most, which keeps a common word as quick as a rare one.
const RANKED_MATCHES: usize = 400;
/// A hook reads this many of the marked cards that the index lacks.
const UNINDEXED_MARKED: usize = 200;

const PROMPT: Effort = Effort {
    words: 24,
    sides: &[Side::MarkedCards],
    holders: 40,
    candidates: 8,
    reach: 0,
    thread_reach: 0,
    is_asked: false,
};
const SEARCH: Effort = Effort {
    sides: &[Side::MarkedCards, Side::OtherCards],
    is_asked: true,
    ..PROMPT
};

pub struct CardFinder<'a> {
    pub(in crate::ledger) ledger: &'a ContextLedger,
}

impl CardFinder<'_> {
    /// The cards that hold the words of `query`, best first.
    pub fn search(
        &self,
        query: &str,
        matching: Match,
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<Card>> {
        let store = &self.ledger.store;
        let wanted = Wanted::new(query, matching);
        if wanted.words.is_empty() {
            return Ok(Vec::new());
        }
        self.ledger.archive_keeper().freshen_cards(UNINDEXED_READ)?;
        let _view = store.begin_reading()?;
        let mut unindexed = store.cards_after(filter, store.indexed_card()?, i32::MAX as usize)?;
        unindexed.retain(|card| wanted.is_in(&card.with_sentence()));
        let mut cards: Vec<_> = unindexed.iter().rev().cloned().collect();
        for &side in SEARCH.sides {
            let room = limit.max(RANKED_MATCHES).saturating_sub(cards.len());
            cards.extend(store.cards_matching(&wanted, side, filter, room)?);
        }
        let all = store.newest_card_id()?.0 as u64;
        let terms = Terms::look_up(store, &Question::new(query), all, SEARCH, &unindexed)?;
        let mut cards = ranked(cards, &terms.kinship);
        cards.truncate(limit);
        Ok(cards)
    }

    /// The cards in force that are enough like a prompt, best first, and the newer among equals.
    /// The more are `wanted`, the more are read.
    pub(super) fn like(&self, prompt: &Question, bar: Bar, wanted: usize) -> Result<Vec<Card>> {
        let (found, kinship) = self.likenesses(prompt, bar, wanted)?;
        let mut cards: Vec<_> = found.into_iter().map(|(_, card)| card).collect();
        cards.sort_by_key(|card| std::cmp::Reverse((card.last_said, card.id)));
        Ok(ranked(cards, &kinship))
    }

    /// The same in no order, each with how like it is.
    pub(super) fn likenesses(
        &self,
        prompt: &Question,
        bar: Bar,
        wanted: usize,
    ) -> Result<(Vec<(f64, Card)>, Kinship)> {
        let store = &self.ledger.store;
        let tallies = store.tallies()?;
        let marked = tallies.iter().filter(|tally| tally.kind.is_always_marked());
        let marked: u64 = marked.map(|tally| tally.live).sum();
        if marked == 0 || prompt.terms.is_empty() {
            return Ok(Default::default());
        }
        let Terms { kinship, look_ups } =
            Terms::look_up(store, prompt, marked, PROMPT, &self.unindexed()?)?;
        let mut holders = Holders::default();
        for (term, found) in look_ups.iter().enumerate() {
            // A word that so many cards hold tells nothing about any one of them.
            if found.ids.len() < PROMPT.holders {
                holders.add(term, &found.ids);
            }
        }
        holders.retain(&kinship.rarities, |rarity| {
            kinship.is_beyond_chance(rarity, bar)
        });
        let mut found = Vec::new();
        for id in holders.best(&kinship.rarities, PROMPT.candidates + 2 * wanted) {
            if let Some(card) = self.if_in_force(CardId(id))?
                && let Some(likeness) = kinship.likeness(&card.text, bar)
            {
                found.push((likeness, card));
            }
        }
        Ok((found, kinship))
    }

    /// The marked cards that the index lacks, newest first.
    pub(in crate::ledger) fn unindexed(&self) -> Result<Vec<Card>> {
        let store = &self.ledger.store;
        store.marked_after(store.indexed_card()?, UNINDEXED_MARKED)
    }
}

/// Best first. Equals keep their order.
fn ranked(cards: Vec<Card>, kinship: &Kinship) -> Vec<Card> {
    let ranker = Ranker::of_cards(kinship.rarities.clone());
    let score = |card: Card| {
        let text = card.with_sentence();
        (
            ranker.score_text(&kinship.question.count(&text).0, text.len()),
            card,
        )
    };
    let mut scored: Vec<_> = cards.into_iter().map(score).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, card)| card).collect()
}
