//! Figures about the ledger.

use std::path::PathBuf;

use serde::Serialize;

use super::ContextLedger;
use crate::card::{Card, CardId, Kind};
use crate::digest::Digest;
use crate::error::Result;
use crate::store::{ArchiveSize, Conversation, Filter, HistoryEntry, Point};
use crate::text::tokens::Cost;
use crate::time::{DAY, Time};

/// `stats` names this many spilled pins at most.
const LISTED_PINS: usize = 1000;

#[derive(Clone, Debug, Serialize)]
pub struct Stats {
    /// Live cards.
    pub cards: u64,
    pub hot: u64,
    pub cold: u64,
    /// The tokens of the hot cards' lines, and of the whole digest.
    pub hot_tokens: u64,
    pub digest_tokens: u64,
    pub budget: u64,
    pub pins: u64,
    pub pins_over_budget: u64,
    pub spilled_pins: Vec<CardId>,
    /// Live cards of each kind.
    pub by_kind: std::collections::BTreeMap<Kind, u64>,
    pub kinds: Vec<KindStats>,
    pub archive: ArchiveSize,
    pub injected: Injected,
    /// What the pins left no room for.
    pub displaced: Vec<&'static str>,
    pub database: PathBuf,
}

/// The estimated tokens that hooks have given the model.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Injected {
    pub conversation: u64,
    /// In all conversations, today and on the six days before.
    pub week: u64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct KindStats {
    pub kind: Kind,
    pub cards: u64,
    pub hot: u64,
    pub hot_tokens: u64,
}

/// The whole ledger at one moment.
pub struct Snapshot {
    pub stats: Stats,
    /// The live ones for every project, and the project's own in every state.
    pub cards: Vec<Card>,
    pub history: Vec<HistoryEntry>,
    /// Each conversation with its timeline, newest first.
    pub timelines: Vec<(Vec<Point>, Conversation)>,
}

pub struct Accounts<'a> {
    pub(super) ledger: &'a ContextLedger,
}

impl Accounts<'_> {
    /// Hooks cannot write while this reads, so it reads nothing but the database.
    pub fn snapshot(&self, digest: &Digest) -> Result<Snapshot> {
        let _view = self.ledger.store.begin_reading()?;
        let mut timelines = Vec::new();
        for conversation in self.ledger.store.recent_conversations(u32::MAX)? {
            timelines.push((self.ledger.store.timeline(conversation.id)?, conversation));
        }
        Ok(Snapshot {
            stats: self.stats(digest, None)?,
            cards: [
                self.ledger.workspace.global_cards(),
                self.ledger.store.cards(&Filter::default())?,
            ]
            .concat(),
            history: self.ledger.store.histories()?,
            timelines,
        })
    }

    pub fn stats(&self, digest: &Digest, conversation: Option<&Conversation>) -> Result<Stats> {
        let mut global = self.ledger.workspace.global_cards();
        let tallies = self.ledger.catalog().tallies_with(&global)?;
        global.retain(|card| card.pinned);
        let hot = |kind: Option<Kind>| {
            digest
                .hot
                .iter()
                .filter(move |card| kind.is_none_or(|kind| kind == card.kind))
        };
        let tokens = |kind| {
            hot(kind)
                .fold(Cost::default(), |sum, card| sum + card.cost)
                .tokens()
        };
        let cards: u64 = tallies.iter().map(|tally| tally.live).sum();
        let pins = if digest.pins_over_budget > 0 {
            [
                global,
                self.ledger.store.pins(0, digest.hot.len() + LISTED_PINS)?,
            ]
            .concat()
        } else {
            Vec::new()
        };
        let of_kind = |kind, cards| KindStats {
            kind,
            cards,
            hot: hot(Some(kind)).count() as u64,
            hot_tokens: tokens(Some(kind)),
        };
        Ok(Stats {
            cards,
            hot: digest.hot.len() as u64,
            cold: cards.saturating_sub(digest.hot.len() as u64),
            hot_tokens: tokens(None),
            digest_tokens: digest.tokens(),
            budget: self.ledger.workspace.settings.budget,
            pins: tallies.iter().map(|tally| tally.pinned).sum(),
            pins_over_budget: digest.pins_over_budget,
            spilled_pins: pins
                .iter()
                .map(|pin| pin.id)
                .filter(|&id| !digest.holds(id))
                .collect(),
            by_kind: tallies
                .iter()
                .map(|tally| (tally.kind, tally.live))
                .collect(),
            kinds: tallies
                .iter()
                .map(|tally| of_kind(tally.kind, tally.live))
                .collect(),
            archive: self.ledger.store.archive_size(None)?,
            injected: Injected {
                conversation: conversation.map_or(0, |own| own.state.given.tokens),
                week: self
                    .ledger
                    .store
                    .injected_between(Time(self.ledger.now().0 - 6 * DAY), self.ledger.now())?,
            },
            displaced: digest.displaced.clone(),
            database: self.ledger.workspace.project.database(),
        })
    }
}
