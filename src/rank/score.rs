//! The score that decides which cards are hot.
//!
//! Recency is linear in the turn at which a card was last said. The present turn would subtract
//! the same amount from every card, so it drops out, and a stored score never goes stale.

use serde::Serialize;

use crate::card::{Author, Card, Kind};
use crate::config::Weights;
use crate::event::{Life, Wording};
use crate::text::tokens;

/// Human turns that are worth one point.
const TURNS_A_POINT: f64 = 50.0;
/// Points lost each time that a card's length doubles.
const POINTS_A_DOUBLING: f64 = 0.25;

/// What the score knows about a card.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    pub turn: i64,
    pub repeats: u32,
    pub kind: Kind,
    pub author: Author,
    pub tokens: u64,
}

/// The weighted terms of a score.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Terms {
    pub recency: f64,
    pub repeats: f64,
    pub kind: f64,
    pub author: f64,
    pub size: f64,
}

impl Features {
    pub fn of(card: &Card) -> Self {
        let Card {
            turn,
            repeats,
            kind,
            author,
            ..
        } = *card;
        Self {
            turn,
            repeats,
            kind,
            author,
            tokens: tokens::estimate(&card.text),
        }
    }

    pub fn of_life(wording: &Wording, life: &Life, turn: i64) -> Self {
        Self {
            turn,
            repeats: life.repeats,
            kind: wording.kind,
            author: life.author,
            tokens: tokens::estimate(&wording.text),
        }
    }

    pub fn terms(self, weights: &Weights) -> Terms {
        let prior = match self.kind {
            Kind::Constraint => 3.0,
            Kind::Decision => 2.5,
            Kind::Task => 2.0,
            Kind::OpenQuestion => 1.5,
            Kind::Note | Kind::Request => 1.0,
            Kind::FileRef => 0.0,
        };
        Terms {
            recency: weights.recency * self.turn as f64 / TURNS_A_POINT,
            repeats: weights.repeats * (1.0 + f64::from(self.repeats)).log2(),
            kind: weights.kind * prior,
            author: weights.author * f64::from(self.author == Author::User),
            size: -weights.size * POINTS_A_DOUBLING * (self.tokens.max(1) as f64).log2(),
        }
    }

    pub fn score(self, weights: &Weights) -> f64 {
        let Terms {
            recency,
            repeats,
            kind,
            author,
            size,
        } = self.terms(weights);
        recency + repeats + kind + author + size
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;

    #[test]
    fn each_feature_moves_the_score_its_way_unless_its_weight_is_zero() {
        let base = Features {
            turn: 10,
            repeats: 0,
            kind: Kind::Note,
            author: Author::Assistant,
            tokens: 20,
        };
        let usual = Settings::default().weights;
        for (better, without) in [
            (
                Features { turn: 11, ..base },
                Weights {
                    recency: 0.0,
                    ..usual
                },
            ),
            (
                Features { repeats: 1, ..base },
                Weights {
                    repeats: 0.0,
                    ..usual
                },
            ),
            (
                Features {
                    kind: Kind::Decision,
                    ..base
                },
                Weights { kind: 0.0, ..usual },
            ),
            (
                Features {
                    author: Author::User,
                    ..base
                },
                Weights {
                    author: 0.0,
                    ..usual
                },
            ),
            (
                Features { tokens: 10, ..base },
                Weights { size: 0.0, ..usual },
            ),
        ] {
            assert!(better.score(&usual) > base.score(&usual));
            assert_eq!(better.score(&without), base.score(&without));
        }
    }
}
