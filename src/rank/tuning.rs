//! Fits the score's weights to a history of digests and of the cards that were wanted after them.

use std::collections::HashMap;

use serde::Serialize;

use crate::card::{Author, Card};
use crate::config::{Settings, Weights};
use crate::digest::{self, Pile, Shelf, Situation};
use crate::error::{Error, Result};
use crate::rank::score::Features;
use crate::text::tokens::Room;

/// The search tries each weight at these values, one weight at a time, for at most so many passes.
const GRID: [f64; 7] = [0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 16.0];
const MAX_PASSES: usize = 3;
const TRAINING_PERCENT: usize = 70;
const MIN_CASES: usize = 6;
/// Wanted cards in each of the two parts.
const MIN_WANTED: usize = 10;
/// A gain has to be this many standard deviations of a sign test, so that luck passes about one
/// time in fifty.
const SIGNIFICANCE: f64 = 2.0;
const RECENCY_ONLY: Weights = Weights {
    recency: 1.0,
    repeats: 0.0,
    kind: 0.0,
    author: 0.0,
    size: 0.0,
};

/// A card as it stood at some past moment.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub card: &'a Card,
    pub features: Features,
    pub pinned: bool,
}

/// One past digest, and the unpinned cards that the person turned to before the next.
pub struct Case<'a> {
    pub candidates: Vec<Candidate<'a>>,
    pub wanted: Vec<Candidate<'a>>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Fit {
    pub weights: Weights,
    pub training_digests: usize,
    pub test_digests: usize,
    /// Cards wanted in the later part, and how many of them each choice of weights held.
    pub wanted: usize,
    pub held_tuned: usize,
    pub held_defaults: usize,
    pub held_recency: usize,
    /// The tuned weights beat the defaults on the later part by more than luck would.
    pub gain: bool,
}

/// `cases` are in time order.
pub fn fit(cases: &[Case], room: Room) -> Result<Fit> {
    let (training, test) = cases.split_at(cases.len() * TRAINING_PERCENT / 100);
    let wanted = |cases: &[Case]| cases.iter().map(|case| case.wanted.len()).sum::<usize>();
    if cases.len() < MIN_CASES || wanted(training).min(wanted(test)) < MIN_WANTED {
        let cause = format!(
            "there is too little data: {} past digests were followed by {} repeats, pins or \
             look-ups. Tuning needs {MIN_CASES} such digests, and {MIN_WANTED} of those events \
             in both the earlier and the later part",
            cases.len(),
            wanted(cases),
        );
        return Err(Error::invalid(
            cause,
            "Keep working, or run `ledger backfill`. Nothing was changed.",
        ));
    }
    let defaults = Settings::default().weights;
    let weights = search(defaults, |weights| {
        held(training, weights, room).iter().sum()
    });
    let [tuned, usual, recency] =
        [weights, defaults, RECENCY_ONLY].map(|weights| held(test, &weights, room));
    let total = |held: &[u64]| held.iter().filter(|&&tokens| tokens > 0).count();
    let leads = || {
        tuned
            .iter()
            .zip(&usual)
            .map(|(&tuned, &usual)| tuned as f64 - usual as f64)
    };
    let is_beyond_luck =
        leads().sum::<f64>() > SIGNIFICANCE * leads().map(|lead| lead * lead).sum::<f64>().sqrt();
    Ok(Fit {
        weights,
        training_digests: training.len(),
        test_digests: test.len(),
        wanted: wanted(test),
        held_tuned: total(&tuned),
        held_defaults: total(&usual),
        held_recency: total(&recency),
        gain: is_beyond_luck && total(&tuned) > total(&usual),
    })
}

/// Coordinate ascent. Only a strict gain moves a weight, so one that does not matter keeps its
/// default.
fn search(start: Weights, merit: impl Fn(&Weights) -> u64) -> Weights {
    let fields: [fn(&mut Weights) -> &mut f64; 5] = [
        |w| &mut w.recency,
        |w| &mut w.repeats,
        |w| &mut w.kind,
        |w| &mut w.author,
        |w| &mut w.size,
    ];
    let mut best = (merit(&start), start);
    for _ in 0..MAX_PASSES {
        let before = best.0;
        for (field, value) in fields
            .iter()
            .flat_map(|field| GRID.map(|value| (field, value)))
        {
            let mut trial = best.1;
            *field(&mut trial) = value;
            let trial_merit = merit(&trial);
            if trial_merit > best.0 {
                best = (trial_merit, trial);
            }
        }
        if best.0 == before {
            break;
        }
    }
    best.1
}

/// For each wanted card in turn, the tokens that the real digest would have spent on it under these
/// weights, or 0. Counting cards instead would reward short ones even if wishes were random.
fn held(cases: &[Case], weights: &Weights, room: Room) -> Vec<u64> {
    let of_case = |case: &Case| {
        let pins = case
            .candidates
            .iter()
            .filter(|candidate| candidate.pinned)
            .count() as u64;
        let situation = Situation {
            guide: digest::guide(None),
            live: case.candidates.len() as u64,
            pins,
            ..Situation::default()
        };
        let digest = digest::build(&situation, &mut Replay::new(case, weights), room);
        let placed =
            |wanted: &Candidate| digest.hot.iter().find(|placed| placed.id == wanted.card.id);
        case.wanted
            .iter()
            .map(|wanted| placed(wanted).map_or(0, |placed| placed.cost.tokens()))
            .collect::<Vec<_>>()
    };
    cases.iter().flat_map(of_case).collect()
}

/// Each pile with its best card last.
struct Replay<'a>(HashMap<Pile, Vec<(f64, &'a Card)>>);

impl<'a> Replay<'a> {
    fn new(case: &Case<'a>, weights: &Weights) -> Self {
        let mut piles = HashMap::<_, Vec<_>>::new();
        for Candidate {
            card,
            features,
            pinned,
        } in &case.candidates
        {
            let own = if *pinned {
                Pile::Pins
            } else {
                Pile::Of(card.kind)
            };
            let is_persons = !pinned && features.author == Author::User;
            for pile in [own].into_iter().chain(is_persons.then_some(Pile::Persons)) {
                piles
                    .entry(pile)
                    .or_default()
                    .push((features.score(weights), *card));
            }
        }
        for pile in piles.values_mut() {
            pile.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        Self(piles)
    }
}

impl Shelf for Replay<'_> {
    fn next(&mut self, pile: Pile) -> Option<Card> {
        let (rank, card) = self.0.get_mut(&pile)?.pop()?;
        Some(Card {
            rank,
            pinned: pile == Pile::Pins,
            ..card.clone()
        })
    }
}
