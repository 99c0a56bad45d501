//! Applies what one message holds to the cards.

use super::life_cycle::CardWriter;
use crate::card::{Anchor, Card, CardId, Kind, State};
use crate::error::Result;
use crate::harvest::{Draft, Finding, Harvest, Target};
use crate::ledger::cards::life_cycle::Attribution;
use crate::project::ref_resolver::RefResolver;
use crate::text;

/// The cards that a message closed, and those that it was not allowed to.
#[derive(Default)]
pub struct Closings {
    pub closed: Vec<CardId>,
    pub refused: Vec<CardId>,
    /// The live refs that it cited.
    pub cited: Vec<CardId>,
    /// The marked cards that it made or brought back, and those that it pinned.
    pub saved: Vec<CardId>,
    pub pinned: Vec<CardId>,
}

/// Makes the ids in a message name no card. No card has the id 0.
pub fn void_ids(found: &mut Harvest) {
    for finding in &mut found.findings {
        if let Finding::Closing(_, Target::Id(id))
        | Finding::Card(Draft {
            replaces: Some((Target::Id(id), _)),
            ..
        }) = finding
        {
            *id = CardId(0);
        }
    }
}

impl CardWriter<'_> {
    /// Cards in `settled` are not closed: an earlier copy of the message has had its say on them,
    /// and the person may have restored them since. `resolver` is `None` if the worktree is gone.
    pub fn apply(
        &self,
        found: Harvest,
        attribution: &Attribution,
        resolver: Option<&RefResolver>,
        settled: &[CardId],
    ) -> Result<Closings> {
        let mut closings = Closings::default();
        for finding in found.findings {
            let (state, targets, by_card) = match finding {
                Finding::Closing(state, target) => {
                    let mut targets = self.targets(&target, attribution)?;
                    // `DONE: #2` is as likely to be about an issue as about a card.
                    targets.retain(|card| state != State::Done || card.kind.is_closable());
                    (state, targets, None)
                }
                Finding::Card(draft) => {
                    let is_ref = draft.kind == Kind::FileRef;
                    let is_marked = draft.kind != Kind::Request && !draft.is_unmarked;
                    let before = if is_marked {
                        self.store
                            .card_by_key(attribution.key(draft.kind, &draft.text).0)?
                    } else {
                        None
                    };
                    let newest = if is_marked {
                        self.store.marks()?.card
                    } else {
                        i64::MAX
                    };
                    let Some((card, replaced)) = self.keep_draft(draft, attribution, resolver)?
                    else {
                        continue;
                    };
                    let id = card.id;
                    let was_closed = before.as_ref().is_some_and(|old| old.state != State::Live);
                    let is_new = id.0 > newest || was_closed;
                    if card.pinned && (is_new || before.is_some_and(|old| !old.pinned)) {
                        closings.pinned.push(id);
                    } else if is_new {
                        closings.saved.push(id);
                    }
                    if is_ref {
                        closings.cited.push(id);
                    }
                    (State::Superseded, replaced, Some(id))
                }
            };
            let is_open = |card: &Card| {
                card.state == State::Live && Some(card.id) != by_card && !settled.contains(&card.id)
            };
            for card in targets.into_iter().filter(is_open) {
                let id = card.id;
                if self.close(card, state, by_card, attribution)? {
                    closings.closed.push(id);
                } else {
                    closings.refused.push(id);
                }
            }
        }
        Ok(closings)
    }

    /// Returns the card and the cards that it replaces, unless it is only an echo of a closed
    /// one.
    fn keep_draft(
        &self,
        draft: Draft,
        attribution: &Attribution,
        resolver: Option<&RefResolver>,
    ) -> Result<Option<(Card, Vec<Card>)>> {
        let Draft {
            kind,
            mut text,
            replaces,
            cited_in,
            is_unmarked,
        } = draft;
        let mut replaced = Vec::new();
        if let Some((target, length)) = replaces {
            replaced = self.targets(&target, attribution)?;
            // Words that name no card, as in "(replaces the old job)", are part of the text.
            if matches!(target, Target::Id(_)) || !replaced.is_empty() {
                text.truncate(text::head(&text, length).len());
            }
        }
        // Today's line says nothing about what an old conversation cited.
        let anchor = match resolver {
            Some(resolver) if kind == Kind::FileRef => {
                resolver.anchor(&text, !attribution.is_past())
            }
            _ => Anchor::default(),
        };
        let card =
            self.insert_or_repeat(kind, &text, Anchor { cited_in, ..anchor }, attribution)?;
        if let Some(card) = &card
            && kind == Kind::FileRef
            && !is_unmarked
        {
            self.store.mark_ref(card.id)?;
        }
        Ok(card
            .filter(|card| card.state == State::Live)
            .map(|card| (card, replaced)))
    }
}
