//! All that one hook gives the model, within the hook's room and what is left of the window's budget.

use crate::card::Card;
use crate::digest::{self, Digest, wording};
use crate::error::Result;
use crate::host::Host;
use crate::ledger::{Cue, LockedConversation, Workspace};
use crate::text;
use crate::text::tokens::{self, Room};

pub struct Context {
    room: Room,
    /// The tokens that cards and quotations may still take before the next compaction.
    left: u64,
    parts: Vec<String>,
    /// Something that the work needs found too few of those left.
    is_short: bool,
}

impl Context {
    pub fn new(workspace: &Workspace, host: &dyn Host, locked: &LockedConversation) -> Self {
        let window = &locked.conversation.state.window;
        Self {
            room: workspace.room(host),
            left: workspace.settings.budget.saturating_sub(window.spent),
            parts: Vec::new(),
            is_short: false,
        }
    }

    /// For cards and quotations.
    pub fn room(&self) -> Room {
        self.room.at_most(self.left)
    }

    /// Takes a meter's line or a warning whole, or refuses it.
    pub fn add(&mut self, text: String) -> bool {
        let fits = self.room.take_line(&text);
        if fits {
            self.parts.push(text);
        }
        fits
    }

    /// The same for cards and quotations, which the window pays for.
    pub fn quote(&mut self, locked: &mut LockedConversation, text: String) -> bool {
        let cost = tokens::estimate(&text);
        let fits = cost <= self.left && self.add(text);
        if fits {
            self.left -= cost;
            locked.conversation.state.window.spent += cost;
        }
        fits
    }

    /// Gives as many of the cards as fit, each after the newer ones that are much like it.
    pub fn give(
        &mut self,
        locked: &mut LockedConversation,
        cue: Cue,
        cards: Vec<Card>,
    ) -> Result<()> {
        let mut groups = Vec::new();
        for card in &cards {
            let mut group = locked.ledger.card_finder().newer_than(card)?;
            group.retain(|newer| !locked.conversation.has_in_window(newer));
            group.push(card.clone());
            groups.push(group);
        }
        let header = match cue {
            Cue::File => wording::FILE_HEADER,
            _ => wording::RECALL_HEADER,
        };
        let branch = locked.conversation.branch.as_deref();
        let block = digest::recalled(header, &groups, branch, self.room());
        let is_whole = |block: &Digest| cards.iter().all(|card| block.holds(card.id));
        self.is_short |=
            !is_whole(&block) && is_whole(&digest::recalled(header, &groups, branch, self.room));
        if !block.hot.is_empty() && self.quote(locked, block.text) {
            for placed in block.hot {
                let is_asked = cards.iter().any(|card| card.id == placed.id);
                let cue = if is_asked { cue } else { Cue::OlderCard };
                locked.conversation.state.give(placed.id, cue);
            }
        }
        Ok(())
    }

    pub fn holds(&self, words: &str) -> bool {
        self.parts.iter().any(|part| part.contains(words))
    }

    pub fn finish(mut self, locked: &mut LockedConversation) -> Option<String> {
        let window = &mut locked.conversation.state.window;
        if self.is_short && !window.is_spent {
            window.is_spent = true;
            self.add(wording::SPENT.into());
        }
        text::non_empty(self.parts.join("\n"))
    }
}
