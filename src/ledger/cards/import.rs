//! Brings in a file of cards.

use serde::Serialize;

use crate::card::{Anchor, Author, Card, CardId, Kind, State};
use crate::error::Result;
use crate::harvest::Draft;
use crate::ledger::ContextLedger;
use crate::ledger::cards::life_cycle::{Attribution, Era};
use crate::ledger::portable::Portable;
use crate::store::ConversationId;
use crate::text;
use crate::text::secrets;
use crate::time::Time;

const BRANCH_BYTES: usize = 255;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Imported {
    pub new_cards: u64,
    /// Earlier imports that the file now calls done, retired or superseded.
    pub closed: u64,
    pub unchanged: u64,
    /// Those of the unchanged that the file calls closed, and that the person has made their own.
    pub conflicts: Vec<CardId>,
}

impl ContextLedger {
    /// The cards with their paths relative to the project, which is elsewhere on a teammate's
    /// machine.
    pub(crate) fn for_export(&self, cards: Vec<Card>, only_marked: bool) -> Result<Vec<Card>> {
        let project = &self.workspace.project;
        let mut roots = project.worktree_roots();
        roots.extend(crate::project::registry::worktree_roots(
            project,
            &self.workspace.env,
        ));
        // A worktree can lie inside another.
        roots.sort_by_key(|root| std::cmp::Reverse(root.as_os_str().len()));
        let starts: Vec<_> = roots.iter().flat_map(|root| spellings(root)).collect();
        let mut kept = Vec::new();
        for mut card in cards {
            let is_unmarked = card.kind == Kind::Request
                || card.kind == Kind::FileRef && !self.store.is_marked_ref(card.id)?;
            if only_marked && is_unmarked {
                continue;
            }
            for start in &starts {
                let places = card
                    .text
                    .match_indices(start)
                    .map(|(at, _)| at..at + start.len());
                let is_whole = |place: &std::ops::Range<usize>| {
                    !card.text[..place.start]
                        .ends_with(|c: char| c.is_alphanumeric() || "./-_".contains(c))
                };
                let places: Vec<_> = places.filter(is_whole).collect();
                text::replace_ranges(&mut card.text, &places, "");
            }
            if !card.text.trim().is_empty() {
                kept.push(card);
            }
        }
        Ok(kept)
    }

    /// Stores cards unpinned and untrusted. Those without a time get `undated`.
    pub(crate) fn import(&self, cards: &[Portable], undated: Time) -> Result<Imported> {
        let mut imported = Imported::default();
        let transaction = self.store.begin()?;
        for card in cards {
            let before = self.store.marks()?.card;
            match self.import_one(card, undated, before)? {
                Some((card, _)) if card.id.0 > before => imported.new_cards += 1,
                Some((_, true)) => imported.closed += 1,
                Some((stored, false))
                    if stored.state == State::Live && card.state != State::Live =>
                {
                    imported.unchanged += 1;
                    imported.conflicts.push(stored.id);
                }
                _ => imported.unchanged += 1,
            }
            self.store.yield_if_due()?;
        }
        transaction.commit()?;
        Ok(imported)
    }

    /// Returns the stored card, and whether the file closed it.
    fn import_one(
        &self,
        card: &Portable,
        undated: Time,
        newest_before: i64,
    ) -> Result<Option<(Card, bool)>> {
        let time = card.time.unwrap_or(undated).min(self.now());
        let attribution = Attribution {
            author: Author::Import,
            time,
            turn: self.writer().turn_at(time, false)?,
            // Somebody else's request is in no conversation of ours, so no digest carries it.
            conversation: (card.kind == Kind::Request).then(ConversationId::default),
            branch: card
                .branch
                .as_deref()
                .map(|branch| text::head(branch, BRANCH_BYTES).to_owned()),
            era: Era::Past,
            ..self.person()
        };
        let text = Draft::new(card.kind, &secrets::redacted(&card.text)).text;
        let Some(stored) =
            self.writer()
                .insert_or_repeat(card.kind, &text, Anchor::default(), &attribution)?
        else {
            return Ok(None);
        };
        // A file never overrules what the person has said, trusted, pinned or restored.
        let is_untouched = stored.id.0 > newest_before
            || (!stored.trusted && self.store.history_of(stored.id)?.is_empty());
        if stored.kind == Kind::FileRef && stored.text.contains(' ') {
            self.store.mark_ref(stored.id)?;
        }
        let closes = card.state != State::Live && stored.state == State::Live && is_untouched;
        if closes {
            self.writer().set_state(
                stored.clone(),
                card.state,
                None,
                &Attribution {
                    time: self.now(),
                    ..attribution
                },
            )?;
        }
        Ok(Some((stored, closes)))
    }
}

/// How a path inside `root` can start. On Windows people and agents write either separator.
fn spellings(root: &std::path::Path) -> Vec<String> {
    let root = root.to_string_lossy();
    if cfg!(windows) {
        vec![
            format!("{root}\\"),
            format!("{root}/"),
            format!("{}/", root.replace('\\', "/")),
        ]
    } else {
        vec![format!("{root}/")]
    }
}
