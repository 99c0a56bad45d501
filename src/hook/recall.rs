//! What comes back with a prompt because it matches: cold cards, earlier conversations, and the
//! person's own words.

use super::Call;
use super::context::Context;
use crate::card::Card;
use crate::digest::{self, reminders};
use crate::error::Result;
use crate::ledger::LockedConversation;
use crate::rank::kinship::Bar;
use crate::rank::question::Question;

/// The most cards that come back at once, and the most tokens of each kind of reminder.
pub const RECALL_CARDS: usize = 3;
pub const RECALL_TOKENS: u64 = 300;
const PRECEDENTS: usize = 3;
const PRECEDENT_TOKENS: u64 = 450;
/// A conversation can open with a greeting. The first of this many prompts that has a subject looks
/// back.
const OPENING_PROMPTS: u32 = 3;

impl Call<'_> {
    pub(super) fn recall(
        &self,
        locked: &mut LockedConversation,
        prompt: &str,
        context: &mut Context,
    ) -> Result<()> {
        let question = Question::of_topics(prompt);
        if question.terms.is_empty() {
            return Ok(());
        }
        locked.freshen_index()?;
        let mut cards = locked.ledger.card_finder().like(&question, Bar::CARD)?;
        cards.retain(|card| !locked.conversation.has_in_window(card));
        add_cards(locked, digest::wording::RECALL_HEADER, &cards, context);
        if self.workspace.settings.archive.enabled {
            recall_messages(locked, prompt, &question, context)?;
        }
        Ok(())
    }
}

/// Adds as many as fit, and notes that the window has them.
pub fn add_cards(
    locked: &mut LockedConversation,
    header: &str,
    cards: &[Card],
    context: &mut Context,
) {
    let branch = locked.conversation.branch.as_deref();
    let room = context.room.at_most(RECALL_TOKENS);
    if let Some(recalled) = digest::recalled(header, cards, RECALL_CARDS, branch, room)
        && context.add(recalled.text)
    {
        locked
            .conversation
            .state
            .window
            .show(recalled.hot.iter().map(|card| card.id));
    }
}

fn recall_messages(
    locked: &mut LockedConversation,
    prompt: &str,
    question: &Question,
    context: &mut Context,
) -> Result<()> {
    let state = &locked.conversation.state;
    let is_first = !state.given.has_looked_back
        && state.activity.current() <= OPENING_PROMPTS
        && !state.window.follows_compaction;
    if crate::harvest::is_bare_assent(prompt) {
        return Ok(());
    }
    let ranking = locked.look_up(question, is_first)?;
    if is_first {
        // The digest has named one already.
        let limit = PRECEDENTS - usize::from(state.window.earlier.is_some());
        let found = locked.precedents(&ranking, limit)?;
        let branch = locked.conversation.branch.as_deref();
        if let Some(text) =
            reminders::precedents(&found, branch, context.room.at_most(PRECEDENT_TOKENS))
        {
            context.add(text);
        }
        locked.conversation.state.given.has_looked_back = true;
    }
    if let Some(quotation) = locked.own_words(&ranking, prompt)? {
        let is_given = context.holds(&quotation.text)
            || reminders::own_words(&quotation, context.room.at_most(RECALL_TOKENS))
                .is_some_and(|text| context.add(text));
        if is_given {
            locked
                .conversation
                .state
                .window
                .quoted
                .push(quotation.fingerprint());
        }
    }
    Ok(())
}
