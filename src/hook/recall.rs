//! What goes with a prompt from the ledger: the ids of the cards that were just marked, cards that
//! match, earlier conversations, and the person's own words.

use super::Call;
use super::context::Context;
use crate::digest::reminders::{self, Marked};
use crate::error::Result;
use crate::ledger::{Cue, LockedConversation};
use crate::rank::kinship::Bar;
use crate::rank::question::Question;

/// The most cards that go with a conversation's first prompt, and with a later one.
const FIRST_CARDS: usize = 8;
const LATER_CARDS: usize = 2;
const PRECEDENTS: usize = 2;
/// The most tokens of each kind of reminder.
const PRECEDENT_TOKENS: u64 = 450;
const QUOTATION_TOKENS: u64 = 300;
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
        let settings = &self.workspace.settings;
        locked.freshen_index()?;
        self.tell_of_marked(locked, context)?;
        if !settings.recall || locked.conversation.state.window.is_spent {
            return Ok(());
        }
        let question = Question::of_topics(prompt);
        if question.terms.is_empty() || crate::harvest::is_bare_assent(prompt) {
            return Ok(());
        }
        let state = &mut locked.conversation.state;
        // A loop sends one prompt again and again, and has had its answer.
        let hash = crate::text::fingerprint(&[prompt.as_bytes()]);
        if state.window.prompts.contains(&hash) {
            return Ok(());
        }
        crate::ledger::remember(&mut state.window.prompts, [hash]);
        let is_first = !state.given.has_looked_back
            && state.activity.current() <= OPENING_PROMPTS
            && !state.window.follows_compaction;
        state.given.has_looked_back = true;
        let (bar, most) = if is_first {
            (Bar::CARD, FIRST_CARDS)
        } else {
            (Bar::LATER_CARD, LATER_CARDS)
        };
        let finder = locked.ledger.card_finder();
        let cards = finder.for_prompt(&question, bar, most, &locked.conversation)?;
        // Cards on the subject say more than the conversations that marked them.
        let precedents = PRECEDENTS.saturating_sub(cards.len()).max(1);
        context.give(locked, Cue::Prompt, cards)?;
        if settings.archive.enabled {
            let precedents = if is_first { precedents } else { 0 };
            recall_messages(locked, prompt, &question, precedents, context)?;
        }
        Ok(())
    }

    /// The model can close only a card whose id it knows.
    fn tell_of_marked(&self, locked: &mut LockedConversation, context: &mut Context) -> Result<()> {
        let finder = locked.ledger.card_finder();
        finder.compare_new()?;
        let mut marked = Vec::new();
        for id in std::mem::take(&mut locked.conversation.state.given.untold) {
            if let Some(card) = finder.if_in_force(id)? {
                let mut older = finder.older_than(&card)?;
                older.retain(|old| self.workspace.settings.recall && old.trusted);
                // A digest has given its id since.
                if !older.is_empty() || !locked.conversation.state.window.shown.contains(&id) {
                    marked.push(Marked { card, older });
                }
            }
        }
        if marked.is_empty() {
            return Ok(());
        }
        let text = reminders::marked(&marked, |card| locked.conversation.has_in_window(card));
        // The cards that the work needs matter more than the first words of known ones.
        let half = context.room().share(50);
        if half.fits(half.cost(&text)) && context.quote(locked, text) {
            for old in marked.iter().flat_map(|new| &new.older) {
                locked.conversation.state.give(old.id, Cue::NewerCard);
            }
        } else {
            context.add(reminders::bare_ids(&marked));
        }
        Ok(())
    }
}

fn recall_messages(
    locked: &mut LockedConversation,
    prompt: &str,
    question: &Question,
    precedents: usize,
    context: &mut Context,
) -> Result<()> {
    let ranking = locked.look_up(question, precedents > 0)?;
    if precedents > 0 {
        let found = locked.precedents(&ranking, precedents)?;
        let branch = locked.conversation.branch.as_deref();
        let room = context.room().at_most(PRECEDENT_TOKENS);
        if let Some(text) = reminders::precedents(&found, branch, room) {
            context.quote(locked, text);
        }
    }
    let room = context.room().at_most(QUOTATION_TOKENS);
    let (fingerprints, text) = if let Some(habit) = locked.habit(prompt)? {
        // What has come as the subject of earlier work is no habit.
        let is_new = !habit.sayings.iter().all(|it| context.holds(&it.text));
        (
            habit.fingerprints(),
            reminders::habit(&habit, room).filter(|_| is_new),
        )
    } else if let Some(quotation) = locked.own_words(&ranking, prompt)? {
        let text = reminders::own_words(&quotation, room);
        let text = text.filter(|_| !context.holds(&quotation.text));
        (vec![quotation.fingerprint()], text)
    } else {
        return Ok(());
    };
    if let Some(text) = text {
        context.quote(locked, text);
    }
    locked.conversation.state.window.quoted.extend(fingerprints);
    Ok(())
}
