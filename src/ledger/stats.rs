//! Figures about the ledger, and the account of one card.

use std::path::PathBuf;

use serde::Serialize;

use super::ContextLedger;
use crate::card::{Card, CardId, Kind, Scope, State};
use crate::digest::Digest;
use crate::error::Result;
use crate::project::ref_resolver::{RefResolver, Standing};
use crate::rank::score::{Features, Terms};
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

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub card: Card,
    /// With recency counted back from the present turn.
    pub score: f64,
    pub score_terms: Terms,
    pub hot: bool,
    pub reason: &'static str,
    pub history: Vec<HistoryEntry>,
}

/// The whole ledger at one moment.
pub struct Snapshot {
    pub stats: Stats,
    /// In every state, oldest first.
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
            cards: self.ledger.store.cards(&Filter::default())?,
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

    /// The account of a card, against the digest of `conversation`, or of a new one in its agent.
    /// `home` is the ledger that holds the card.
    pub fn explain(
        &self,
        home: &ContextLedger,
        id: CardId,
        conversation: Option<&Conversation>,
        is_new: bool,
    ) -> Result<Explanation> {
        let card = home.store.card(id)?;
        let project = &self.ledger.workspace.project;
        let weights = &self.ledger.workspace.settings.weights;
        let budget = self.ledger.workspace.settings.budget;
        let digest = if is_new {
            self.ledger
                .composer()
                .opening_digest(conversation, budget)?
        } else {
            self.ledger.composer().digest_of(conversation, budget)?
        };
        let hot = digest.holds(id);
        let conversation = if is_new { None } else { conversation };
        let is_cited = match conversation {
            Some(own) => self.ledger.composer().refs_of(own)?.contains(&id),
            None => false,
        };
        let turn = home.clock().turn_at(self.ledger.now())?;
        let session = conversation.map(|own| own.session.as_str());
        let is_here =
            id.is_global() || card.scope == Scope::of(card.kind, &project.worktree, session);
        let reason = match card.state {
            State::Done | State::Retired | State::Superseded => "only live cards reach a digest",
            _ if hot && card.pinned => "it is pinned, and pins claim the budget first",
            _ if hot && card.kind == Kind::Request => {
                "it is a request of the conversation that the digest carries"
            }
            _ if hot => "its score earns it a place in the budget",
            _ if card.pinned => {
                "it is pinned, but the budget has no room for it (pins_over_budget)"
            }
            _ if !is_here && card.kind == Kind::Request => {
                "it is a request of another conversation"
            }
            _ if !is_here => "it belongs to another worktree",
            _ if RefResolver::new(project).standing(&card.text, &card.anchor) == Standing::Gone => {
                "its file is gone"
            }
            _ if card.kind == Kind::FileRef && !is_cited && !card.is_marked => {
                "it is a ref that another conversation cited"
            }
            _ if super::compose::has_faded(&card, turn) => {
                "the assistant said it long ago, so it has faded"
            }
            _ => "other cards fill the budget before it",
        };
        let features = Features {
            turn: card.turn - turn,
            ..Features::of(&card)
        };
        let score = features.score(weights);
        let score_terms = features.terms(weights);
        Ok(Explanation {
            history: home.store.history_of(id, card.kind)?,
            card,
            score,
            score_terms,
            hot,
            reason,
        })
    }
}

impl Explanation {
    /// The account in words, without the card's text.
    pub fn lines(&self) -> Vec<String> {
        let Card {
            author,
            state,
            pinned,
            trusted,
            source,
            ..
        } = &self.card;
        let place = match source.host.as_ref().zip(source.conversation.as_ref()) {
            Some((host, id)) => format!("in {host} conversation {id}"),
            None => "outside any conversation".into(),
        };
        let branch = source
            .branch
            .as_ref()
            .map(|branch| format!(", on branch {branch}"))
            .unwrap_or_default();
        let Terms {
            recency,
            repeats,
            kind,
            author: by,
            size,
        } = self.score_terms;
        let mut lines = vec![
            format!("Said by {author} at {}, {place}{branch}.", source.time),
            format!(
                "It is {state}{}{}.",
                if *pinned { ", pinned" } else { "" },
                if *trusted { "" } else { ", untrusted" }
            ),
            format!(
                "{}: {}.",
                if self.hot { "Hot" } else { "Cold" },
                self.reason
            ),
            format!(
                "Score {:.2}: recency {recency:.2}, repeats {repeats:.2}, kind {kind:.2}, author \
                 {by:.2}, size {size:.2}.",
                self.score
            ),
        ];
        lines.extend(
            self.card
                .anchor
                .cited_in
                .iter()
                .map(|sentence| format!("Cited in: {sentence}")),
        );
        lines.extend(self.history.iter().map(|entry| {
            let by_card = entry
                .replaced_by
                .map(|id| format!(", with {id}"))
                .unwrap_or_default();
            format!(
                "{} {} ({}{by_card})",
                entry.time,
                entry.change.name().replace('_', " "),
                entry.by
            )
        }));
        lines
    }
}
