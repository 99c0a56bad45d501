//! One round of `curate`: catch up, check refs, reselect, rewrite the digest.

use serde::Serialize;

use super::Upkeep;
use crate::card::{CardId, Kind, Scope};
use crate::error::Result;
use crate::project::digest_file::DigestFile;
use crate::project::ref_resolver::{RefResolver, Standing};
use crate::store::Filter;
use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Round {
    pub new_cards: u64,
    pub refs_moved: u64,
    pub refs_changed: u64,
    pub refs_gone: u64,
    pub hot: u64,
    pub cold: u64,
    pub pins_over_budget: u64,
    pub spilled_pins: Vec<CardId>,
    pub digest_rewritten: bool,
    /// A hash of the digest and of the newest card's id.
    #[serde(skip)]
    pub state: i64,
}

impl Upkeep<'_> {
    pub fn curate_once(&self) -> Result<Round> {
        let project = &self.ledger.workspace.project;
        let mut round = Round {
            new_cards: self.ledger.harvester().catch_up_on_recent(None)?,
            ..Round::default()
        };
        let worktree = RefResolver::new(project);
        let here = Scope::of(Kind::FileRef, &project.worktree, None);
        for card in self.ledger.store.cards(&Filter {
            kind: Some(Kind::FileRef),
            ..Filter::LIVE
        })? {
            if card.anchor.path.is_some() && card.scope == here {
                match worktree.standing(&card.text, &card.anchor) {
                    Standing::AsSaid => {}
                    Standing::Moved { .. } => round.refs_moved += 1,
                    Standing::Changed => round.refs_changed += 1,
                    Standing::Gone => round.refs_gone += 1,
                }
            }
        }
        let digest = self
            .ledger
            .composer()
            .plain_digest_of(self.ledger.conversations().newest()?.as_ref())?;
        if self.ledger.workspace.settings.digest_file {
            let copy = DigestFile::of(project);
            let before = copy.ours();
            copy.write(&digest.marked_only)?;
            round.digest_rewritten = copy.ours() != before;
        }
        let stats = self.ledger.accounts().stats(&digest, None)?;
        let state = text::fingerprint(&[
            digest.text.as_bytes(),
            &self.ledger.store.newest_card_id()?.0.to_le_bytes(),
        ]);
        Ok(Round {
            hot: stats.hot,
            cold: stats.cold,
            pins_over_budget: stats.pins_over_budget,
            spilled_pins: stats.spilled_pins,
            state,
            ..round
        })
    }
}
