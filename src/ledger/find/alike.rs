//! Finds the cards that are much alike, of which the newer may have replaced the older. Likeness
//! never closes a card.

use super::CardFinder;
use crate::card::{Card, CardId, Kind};
use crate::error::Result;
use crate::rank::kinship::Bar;
use crate::rank::question::Question;

/// The entry of `meta` with the newest id that was compared.
const COMPARED: &str = "compared_card";
/// Of more new cards than this, as an import brings, only the newest are compared.
const MAX_COMPARED: usize = 200;
/// A card is much like so many others at most.
const MAX_LIKES: usize = 2;
/// An older card takes so many newer ones with it at most.
const MAX_NEWER: usize = 6;

impl CardFinder<'_> {
    /// The cards in force that are much like this one, each with how much, best first.
    pub fn alike(&self, card: &Card) -> Result<Vec<(f64, Card)>> {
        // The lines of one reply, or of one turn, do not reverse each other.
        let is_apart = |other: &Card| {
            card.source.conversation.is_none()
                || (&other.source.conversation, other.exchange)
                    != (&card.source.conversation, card.exchange)
        };
        let words = Question::of_topics(&card.text);
        let mut found = self.likenesses(&words, Bar::ALIKE, MAX_LIKES)?.0;
        found.retain(|(_, other)| {
            other.id != card.id && other.kind != Kind::FileRef && is_apart(other)
        });
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.truncate(MAX_LIKES);
        Ok(found)
    }

    /// Under the caller's lock, compares the cards that were marked since the last time with all
    /// others. A digest could not afford that for each card that it gives.
    pub fn compare_new(&self) -> Result<()> {
        let store = &self.ledger.store;
        let compared = store.meta(COMPARED)?.and_then(|id| id.parse().ok());
        let new = store.marked_after(CardId(compared.unwrap_or(0)), MAX_COMPARED)?;
        for card in new.iter().filter(|card| card.kind != Kind::FileRef) {
            for (_, other) in self.alike(card)? {
                let (older, newer) = in_time_order(card, &other);
                store.put_like(older.id, newer.id)?;
            }
        }
        match new.first() {
            Some(newest) => store.set_meta(COMPARED, &newest.id.0.to_string()),
            None => Ok(()),
        }
    }

    /// The cards in force that this one may replace.
    pub fn older_than(&self, card: &Card) -> Result<Vec<Card>> {
        let mut older = Vec::new();
        for id in self.ledger.store.older_likes(card.id)? {
            older.extend(self.if_in_force(id)?);
        }
        Ok(older)
    }

    /// The cards without which this one does not go out, the newest first.
    pub fn newer_than(&self, card: &Card) -> Result<Vec<Card>> {
        let mut newer: Vec<Card> = Vec::new();
        let mut followed = 0;
        let mut next = Some(card.id);
        while let Some(older) = next.filter(|_| newer.len() < MAX_NEWER) {
            for id in self.ledger.store.newer_likes(older, MAX_LIKES)? {
                if id != card.id && newer.iter().all(|known| known.id != id) {
                    newer.extend(self.if_in_force(id)?);
                }
            }
            next = newer.get(followed).map(|card| card.id);
            followed += 1;
        }
        newer.sort_by_key(|card| std::cmp::Reverse((card.last_said, card.id)));
        Ok(newer)
    }
}

pub fn in_time_order<'c>(a: &'c Card, b: &'c Card) -> (&'c Card, &'c Card) {
    if (a.last_said, a.id) < (b.last_said, b.id) {
        (a, b)
    } else {
        (b, a)
    }
}
