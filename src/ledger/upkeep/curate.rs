//! One round of `curate`: catch up, check refs, reselect, rewrite the digest.

use serde::Serialize;

use crate::card::{CardId, Kind};
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::project::digest_file::DigestFile;
use crate::project::ref_resolver::{RefResolver, Standing};
use crate::store::{Filter, Scope};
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

impl ContextLedger {
    pub(crate) fn curate_once(&self) -> Result<Round> {
        let project = &self.workspace.project;
        let mut round = Round {
            new_cards: self.catch_up_on_recent(None)?,
            ..Round::default()
        };
        let worktree = RefResolver::new(project);
        let here = Scope::of(Kind::FileRef, &project.worktree, None);
        for card in self.store.cards(&Filter {
            kind: Some(Kind::FileRef),
            ..Filter::LIVE
        })? {
            if card.anchor.path.is_some() && self.store.scope_of(card.id)? == here {
                match worktree.standing(&card.text, &card.anchor) {
                    Standing::AsSaid => {}
                    Standing::Moved { .. } => round.refs_moved += 1,
                    Standing::Changed => round.refs_changed += 1,
                    Standing::Gone => round.refs_gone += 1,
                }
            }
        }
        let digest = self.plain_digest_of(self.newest_conversation()?.as_ref())?;
        if self.workspace.settings.digest_file {
            let copy = DigestFile::of(project);
            let before = copy.ours();
            copy.write(&digest.text)?;
            round.digest_rewritten = copy.ours() != before;
        }
        let stats = self.stats(&digest, None)?;
        let state = text::fingerprint(&[
            digest.text.as_bytes(),
            &self.store.marks()?.card.to_le_bytes(),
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
