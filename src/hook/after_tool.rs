//! Inside a turn: a tier's warning, the cards that are tied to a file, and a digest that is owed.
//!
//! It runs after every tool call. So it first looks without a lock, and with nothing to say it
//! writes nothing at all.

use super::Call;
use super::context::Context;
use crate::error::Result;
use crate::host::Reply;
use crate::ledger::{ContextLedger, Conversation, Cue, LockedConversation, Patience};
use crate::window::messages;
use crate::window::meter::Reading;
use crate::window::policy::{self, Tier};

impl Call<'_> {
    /// Whether [`Self::after_tool`] may have something to say. A ledger that cannot be read at a
    /// glance waits for the next call.
    pub(super) fn has_news(&self, files: &[String]) -> bool {
        let look = || -> Result<bool> {
            let Some(ledger) = self.workspace.existing_ledger(Patience::Glance)? else {
                return Ok(false);
            };
            ledger
                .conversations()
                .glance_at(self.host, &self.session.id, |conversation| {
                    let is_awaited = conversation.state.commands.is_awaited;
                    if is_awaited || self.is_off(&conversation.state) {
                        return Ok(is_awaited);
                    }
                    Ok(self.may_owe_digest(conversation)
                        || self.tier_to_tell(conversation).is_some()
                        || !self.cards_about(&ledger, conversation, files)?.is_empty())
                })
        };
        look().unwrap_or(false)
    }

    fn may_owe_digest(&self, conversation: &Conversation) -> bool {
        self.workspace.is_digest_owed(&self.session.id)
            || !self.host.profile().injects_at_start
                && (!conversation.state.window.has_digest
                    || conversation.may_have_compacted(&self.session))
    }

    fn tier_to_tell(&self, conversation: &Conversation) -> Option<(Tier, Reading)> {
        let state = &conversation.state;
        if state.notices.muted {
            return None;
        }
        let reading = *self
            .workspace
            .measure(
                self.host,
                &conversation.correct(&self.session),
                state,
                false,
            )
            .exact()?;
        Some((
            policy::newly_crossed(&reading, &self.workspace.settings, state.window.told_model)?,
            reading,
        ))
    }

    fn cards_about(
        &self,
        ledger: &ContextLedger,
        conversation: &Conversation,
        files: &[String],
    ) -> Result<Vec<crate::card::Card>> {
        if self.workspace.settings.recall && !conversation.state.window.is_spent {
            ledger.card_finder().for_files(files, conversation)
        } else {
            Ok(Vec::new())
        }
    }

    pub(super) fn after_tool(&self, files: &[String]) -> Result<Reply> {
        self.with_ledger(|ledger| {
            let mut locked = ledger.conversations().lock(self.host, &self.session)?;
            let conversation = &locked.conversation;
            if conversation.cursor.offset == 0
                || self.follows_order
                || conversation.state.commands.is_awaited
                || self.is_off(&conversation.state)
                || self.may_owe_digest(conversation)
                || self.tier_to_tell(conversation).is_some()
            {
                drop(locked);
                return self
                    .with_conversation_in(ledger, None, |locked| self.tell_in_turn(locked, files));
            }
            // Cards alone need nothing of the transcript, so that waits for the end of the turn.
            let reply = self.tell_in_turn(&mut locked, files)?;
            super::commit_with(locked, reply)
        })
    }

    fn tell_in_turn(&self, locked: &mut LockedConversation, files: &[String]) -> Result<Reply> {
        let mut reply = Reply::default();
        let mut context = Context::new(self.workspace, self.host, locked);
        self.add_owed_digest(locked, &mut context, &mut reply)?;
        if let Some((tier, reading)) = self.tier_to_tell(&locked.conversation) {
            // One that the budget cannot hold is not tried again after every call.
            locked.conversation.state.window.told_model = tier;
            context.add(messages::in_mid_turn(tier, &reading));
        }
        let cards = self.cards_about(locked.ledger, &locked.conversation, files)?;
        context.give(locked, Cue::File, cards)?;
        Ok(Reply {
            context: context.finish(locked),
            ..reply
        })
    }
}
