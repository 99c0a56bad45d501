//! Finds the cards that the work at hand needs: those that match a prompt, and those that are tied
//! to a file.

use super::CardFinder;
use crate::card::{Card, CardId, Kind, Scope, State};
use crate::error::{Error, Result};
use crate::rank::kinship::Bar;
use crate::rank::question::Question;
use crate::store::Conversation;

/// The most cards that a file brings. Once half of the budget is spent it is fewer, so that the rest
/// lasts for the files to come.
const FILE_CARDS: usize = 5;
const LATE_FILE_CARDS: usize = 3;
/// They are looked for among so many of its newest ties.
const TIES_READ: usize = 32;
/// Of one tool call.
const MAX_FILES: usize = 16;
/// A turn that changed many files says little about each. A card that is tied to twice as many has
/// to be so many of the person's turns newer to rank as high.
const TURNS_A_HALVING: f64 = 50.0;

impl CardFinder<'_> {
    /// The best `most` cards for a prompt that the conversation's window lacks.
    pub fn for_prompt(
        &self,
        prompt: &Question,
        bar: Bar,
        most: usize,
        conversation: &Conversation,
    ) -> Result<Vec<Card>> {
        let mut cards = self.like(prompt, bar, most)?;
        cards.retain(|card| !conversation.has_in_window(card));
        cards.sort_by_key(precedence);
        cards.truncate(most);
        Ok(cards)
    }

    /// The newest and closest cards that are tied to each of a tool call's files, less those that the
    /// conversation's window has.
    pub fn for_files(&self, files: &[String], conversation: &Conversation) -> Result<Vec<Card>> {
        let project = &self.ledger.workspace.project;
        let is_half_spent =
            conversation.state.window.spent * 2 > self.ledger.workspace.settings.budget;
        let most = if is_half_spent {
            LATE_FILE_CARDS
        } else {
            FILE_CARDS
        };
        let mut cards = Vec::new();
        for file in files.iter().take(MAX_FILES) {
            let Some(path) = project.path_inside(file) else {
                continue;
            };
            for card in self.tied_to(&path)?.into_iter().take(most) {
                if !conversation.has_in_window(&card) && !cards.contains(&card) {
                    cards.push(card);
                }
            }
        }
        cards.sort_by_key(precedence);
        Ok(cards)
    }

    /// Best first.
    fn tied_to(&self, path: &str) -> Result<Vec<Card>> {
        let store = &self.ledger.store;
        let mut ties = store.tied_to(path, TIES_READ)?;
        for (slash, _) in path.match_indices('/') {
            let named = store.tied_to(&path[slash + 1..], TIES_READ)?;
            ties.extend(named.into_iter().filter(|&(_, breadth)| breadth == 0));
        }
        ties.sort();
        ties.dedup_by_key(|(card, _)| *card);
        let mut cards = Vec::new();
        for (id, breadth) in ties {
            if let Some(card) = self.if_in_force(id)? {
                let merit = card.turn as f64 / TURNS_A_HALVING - (1.0 + breadth as f64).log2();
                cards.push((merit, card));
            }
        }
        cards.reverse();
        cards.sort_by(|a, b| (precedence(&a.1).cmp(&precedence(&b.1))).then(b.0.total_cmp(&a.0)));
        Ok(cards.into_iter().map(|(_, card)| card).collect())
    }

    /// Whether a card is marked and live, and holds in this worktree.
    pub fn is_in_force(&self, card: &Card) -> bool {
        let here = Scope::of(card.kind, &self.ledger.workspace.project.worktree, None);
        card.is_marked && card.state == State::Live && card.scope == here
    }

    pub fn if_in_force(&self, id: CardId) -> Result<Option<Card>> {
        match self.ledger.store.card(id) {
            Ok(card) => Ok(Some(card).filter(|card| self.is_in_force(card))),
            Err(Error::NoCard(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Pins, the person's own cards and constraints come first.
fn precedence(card: &Card) -> u8 {
    match card {
        _ if card.pinned => 0,
        _ if card.is_persons() => 1,
        _ if card.kind == Kind::Constraint && card.trusted => 2,
        _ => 3,
    }
}

impl Conversation {
    /// Whether a hook has given it the card since its last compaction, or it has said that itself.
    pub fn has_in_window(&self, card: &Card) -> bool {
        let window = &self.state.window;
        let is_own = card.source.conversation.as_ref() == Some(&self.session);
        window.shown.contains(&card.id)
            || is_own && (!window.follows_compaction || card.exchange > window.after_exchange)
    }
}
