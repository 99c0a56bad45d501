//! Records the files that a turn uses, and ties the turn's cards to those that it changed.

use super::harvested_text::HarvestedText;
use super::intake::Intake;
use crate::card::{CardId, Kind};
use crate::error::Result;
use crate::harvest::Finding;
use crate::store::conversation_state::remember;
use crate::store::{Conversation, FileUse, Tie};

/// A turn that changes more files than this ties none.
const MAX_FILES: usize = 200;
/// A turn that changes no file ties so many of those that its conversation changed last.
const EARLIER_FILES: usize = 12;
const MAX_RESOLVED: usize = 4096;

/// What a tool call is known to have done with a path.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Changed,
    /// A shell command looks as if it wrote there.
    MayHaveChanged,
}

/// A tool's path in the project.
#[derive(Clone)]
pub struct Resolved {
    path: String,
    is_file: bool,
}

impl Intake<'_> {
    /// A conversation uses the same files again and again, and each look at the disk is several calls.
    fn resolve(&mut self, path: &str) -> Option<Resolved> {
        let project = self.reading.project?;
        if let Some(known) = self.resolved.get(path) {
            return known.clone();
        }
        let inside = project.path_inside(path);
        let resolved = inside.map(|path| Resolved {
            is_file: project.root.join(&path).is_file(),
            path,
        });
        if self.resolved.len() < MAX_RESOLVED {
            self.resolved.insert(path.to_owned(), resolved.clone());
        }
        resolved
    }

    /// Only a file that is there shows that a word was a path, except to a tool that changes files.
    pub(super) fn take_file(
        &mut self,
        conversation: &Conversation,
        path: &str,
        used: Use,
    ) -> Result<()> {
        let Some(Resolved { path, is_file }) = self.resolve(path) else {
            return Ok(());
        };
        let time = self.time(conversation);
        if used != Use::Changed && !is_file
            || conversation.state.intake.is_elsewhere
            || conversation.state.intake.is_copied_turn
            || conversation.state.intake.withholds_replies
            || !self.admission.screen.keeps_path(&path)
            || self
                .admission
                .screen
                .was_ended(&conversation.session, time)?
        {
            return Ok(());
        }
        let file = FileUse {
            exchange: conversation.state.activity.recorded,
            path,
            is_changed: used != Use::Read,
        };
        self.ties_are_due |= file.is_changed;
        self.store().put_file_use(conversation.id, &file)
    }

    pub(super) fn note_marked(&mut self, conversation: &mut Conversation, cards: &[CardId]) {
        let marked = &mut conversation.state.intake.turn_cards;
        remember(marked, cards.iter().copied());
        self.ties_are_due |= !cards.is_empty();
    }

    /// For a message that is read again, and gave its cards the first time.
    pub(super) fn find_marked(
        &mut self,
        conversation: &mut Conversation,
        text: &HarvestedText,
    ) -> Result<()> {
        let mut cards = Vec::new();
        for finding in &text.harvest.findings {
            let Finding::Card(draft) = finding else {
                continue;
            };
            if draft.kind == Kind::Request || draft.is_unmarked {
                continue;
            }
            for words in draft.texts() {
                let key = conversation.wording(draft.kind, words).key();
                let known = self.store().card_row_by_key(key)?;
                let own = Some(&conversation.session);
                let first = known.filter(|card| card.life.source.conversation.as_ref() == own);
                cards.extend(first.map(|card| card.id));
            }
        }
        self.note_marked(conversation, &cards);
        Ok(())
    }

    /// A card can be marked before its turn changes a file, so a later call corrects an earlier one.
    pub(super) fn tie_cards(&mut self, conversation: &Conversation) -> Result<()> {
        let cards = &conversation.state.intake.turn_cards;
        if !std::mem::take(&mut self.ties_are_due) || cards.is_empty() {
            return Ok(());
        }
        let store = self.store();
        let exchange = conversation.state.activity.recorded;
        let changed = store.changed_in(conversation.id, exchange, MAX_FILES + 1)?;
        let earlier = store.changed_before(conversation.id, exchange, EARLIER_FILES)?;
        let paths = match changed.len() {
            0 => &earlier[..],
            1..=MAX_FILES => &changed[..],
            _ => &[],
        };
        for &card in cards.iter().filter(|&&card| store.card_row(card).is_ok()) {
            for Tie { path, breadth, .. } in store.ties_of(card)? {
                if breadth > 0 && (earlier.contains(&path) || changed.contains(&path)) {
                    store.delete_tie(card, &path)?;
                }
            }
            for path in paths {
                let tie = Tie {
                    path: path.clone(),
                    breadth: paths.len(),
                    is_borrowed: changed.is_empty(),
                };
                store.put_tie(card, &tie)?;
            }
        }
        Ok(())
    }
}
