//! Rebuilds what the ledger held at each past digest, for `tune`.

use std::collections::HashMap;

use super::Upkeep;
use crate::card::{Author, Card, CardId, Kind};
use crate::error::Result;
use crate::event::Change;
use crate::host;
use crate::rank::score::Features;
use crate::rank::tuning::{self, Candidate, Case, Fit};
use crate::store::{Filter, HistoryEntry};
use crate::time::Time;

/// The search replays every case a hundred times, so only the newest digests and cards take part.
const MAX_CASES: usize = 120;
const MAX_CARDS: usize = 5000;

impl Upkeep<'_> {
    pub fn tune(&self) -> Result<Fit> {
        // Requests are admitted by length and order, not by score.
        let mut cards: Vec<_> = self
            .ledger
            .store
            .cards(&Filter::default())?
            .into_iter()
            .filter(|card| card.kind != Kind::Request)
            .collect();
        cards.drain(..cards.len().saturating_sub(MAX_CARDS));
        let mut histories = HashMap::<CardId, Vec<_>>::new();
        for entry in self.ledger.store.histories()? {
            histories.entry(entry.card).or_default().push(entry);
        }
        let history = |card: &Card| histories.get(&card.id).map_or(&[][..], Vec::as_slice);

        let view = self.ledger.store.begin_reading()?;
        let moments = self.ledger.store.digest_moments()?;
        let mut turns = HashMap::new();
        for card in &cards {
            for time in history(card)
                .iter()
                .map(|entry| entry.time)
                .chain([card.source.time])
            {
                turns.insert(time.0, self.ledger.clock().turn_at(time)?);
            }
        }
        drop(view);

        let case = |(&moment, next): (&Time, Time)| {
            let is_wish = |entry: &HistoryEntry| {
                matches!(
                    entry.change,
                    Change::Repeated | Change::Pinned | Change::LookedUp
                ) && (moment..next).contains(&entry.time)
            };
            let then = |card| as_it_stood(card, history(card), moment, &turns);
            let wished = cards
                .iter()
                .filter(|card| history(card).iter().any(is_wish))
                .filter_map(then);
            let wanted: Vec<_> = wished.filter(|then| !then.pinned).collect();
            (!wanted.is_empty()).then(|| Case {
                candidates: cards.iter().filter_map(then).collect(),
                wanted,
            })
        };
        let spans: Vec<_> = moments
            .iter()
            .zip(moments.iter().copied().skip(1).chain([Time(i64::MAX)]))
            .collect();
        let mut cases: Vec<_> = spans
            .into_iter()
            .rev()
            .filter_map(case)
            .take(MAX_CASES)
            .collect();
        cases.reverse();
        tuning::fit(&cases, self.ledger.workspace.room(host::DEFAULT))
    }
}

/// The card just before `moment`, if it was live then. Nothing that happened later may show in it,
/// or the search would be reading the answers.
fn as_it_stood<'a>(
    card: &'a Card,
    history: &[HistoryEntry],
    moment: Time,
    turns: &HashMap<i64, i64>,
) -> Option<Candidate<'a>> {
    let before = || history.iter().filter(|entry| entry.time < moment);
    let after = || {
        history
            .iter()
            .filter(|entry| entry.time >= moment)
            .map(|entry| entry.change)
    };
    let last_turn_of_life =
        before().rfind(|entry| entry.change.closes() || entry.change == Change::Restored);
    if card.source.time >= moment || last_turn_of_life.is_some_and(|entry| entry.change.closes()) {
        return None;
    }
    let repeats = || before().filter(|entry| entry.change == Change::Repeated);
    let last_said = repeats()
        .map(|entry| entry.time)
        .fold(card.source.time, Time::max);
    let author = if after().any(|change| change == Change::Adopted) {
        Author::Assistant
    } else {
        card.author
    };
    let next_pinning = after().find(|change| matches!(change, Change::Pinned | Change::Unpinned));
    Some(Candidate {
        card,
        features: Features {
            turn: *turns.get(&last_said.0)?,
            repeats: repeats().count() as u32,
            author,
            ..Features::of(card)
        },
        pinned: next_pinning.map_or(card.pinned, |change| change == Change::Unpinned),
    })
}
