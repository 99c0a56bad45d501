//! Merges another database of this machine's, which also brings its cursors and timelines.

use super::records::{Head, story_of};
use super::{Merge, Merged};
use crate::card::CardId;
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::store::{Conversation, ConversationId, MessageId, Store};

const PAGE: usize = 16;

/// Another ledger, whose tombstones are indexed.
pub struct Source<'a> {
    pub store: &'a Store,
    /// The worktree here that its main checkout has become.
    pub worktree: &'a str,
}

pub fn merge(ledger: &ContextLedger, source: Source) -> Result<Merged> {
    let (store, other) = (&ledger.store, source.store);
    let _view = other.begin_reading()?;
    let erased = ledger.eraser().erase_by(&other.tombstones()?)?;
    let transaction = store.begin()?;
    let mut unknown_there = Vec::new();
    for tombstone in store.tombstones()? {
        if tombstone.item.erases() && !other.is_swept_by(&tombstone)? {
            unknown_there.push(tombstone);
        }
    }
    let mut merge = Merge::new(ledger, &unknown_there, source.worktree);
    let later_there = merge.take_conversations(other)?;
    let keeps_ids = merge.take_cards(other)?;
    for id in later_there.into_iter().filter(|_| !keeps_ids) {
        let mut own = store.conversation(id)?.unwrap_or_default();
        own.state.window.has_foreign_ids = true;
        store.update_conversation(&own)?;
    }
    let mut last = MessageId::default();
    while let page = other.messages_after(last, PAGE)?
        && !page.is_empty()
    {
        for message in page {
            last = message.id;
            merge.take_message(message)?;
        }
        store.yield_if_due()?;
    }
    let mut last = 0;
    while let Some(handoff) = other.handoff_after(last)? {
        last = handoff.id;
        merge.take_handoff(handoff)?;
    }
    store.adopt_seen(other, |id| merge.ours(id))?;
    transaction.commit()?;
    Ok(Merged {
        erased,
        ..merge.merged
    })
}

impl Merge<'_> {
    /// Returns those that went on there after they last did here, and so know the cards by its ids.
    fn take_conversations(&mut self, other: &Store) -> Result<Vec<ConversationId>> {
        let mut parents = Vec::new();
        let mut later_there = Vec::new();
        let mut last = ConversationId::default();
        while let Some(theirs) = other.conversation_after(last)? {
            last = theirs.id;
            let mut own = self.take_head(&Head::of(&theirs, other)?)?;
            parents.extend(theirs.parent.map(|parent| (own.id, parent)));
            if own.active_at < theirs.active_at {
                later_there.push(own.id);
                self.follow(&mut own, theirs, other)?;
                self.store.update_conversation(&own)?;
            }
            self.take_work(last, &other.file_uses(last)?)?;
            self.store.yield_if_due()?;
        }
        for (id, parent) in parents {
            self.take_parent(id, parent)?;
        }
        for mut entry in other.backlog(true, u32::MAX)? {
            entry.conversation = self.ours(entry.conversation);
            self.store.add_to_backlog(entry)?;
        }
        Ok(later_there)
    }

    /// Takes the later word on a conversation. Where no hook here has read it, it goes on from where
    /// the other ledger's stopped.
    fn follow(&self, own: &mut Conversation, theirs: Conversation, other: &Store) -> Result<()> {
        for point in other.timeline(theirs.id)? {
            self.store.plot(own.id, point)?;
        }
        own.active_at = theirs.active_at;
        own.branch = self.admission.screen.branch(theirs.branch);
        own.worktree = self.worktree(&theirs.worktree);
        if own.cursor.offset == 0 {
            own.transcript = theirs.transcript.or(own.transcript.take());
            own.cursor = theirs.cursor;
            own.reader = theirs.reader;
            own.state = theirs.state;
            own.state.drop_ids();
            crate::ledger::erase::drop_quotations(own, &self.admission.screen)?;
        }
        Ok(())
    }

    /// Returns whether each has kept its id.
    fn take_cards(&mut self, other: &Store) -> Result<bool> {
        let mut keeps_ids = true;
        let mut replaced = Vec::new();
        let mut last = CardId(0);
        while let Some(id) = other.card_ids_after(last, 1)?.pop() {
            last = id;
            let story = story_of(id, other)?;
            replaced.extend(
                story
                    .events
                    .iter()
                    .any(|event| event.other.is_some())
                    .then_some(id),
            );
            if let Some(own) = self.take_card(id, story, &other.ties_of(id)?)? {
                keeps_ids &= own == id;
                self.merged.cards += 1;
            }
            self.store.yield_if_due()?;
        }
        // A card comes before the one that replaced it, which its event could not name then.
        for id in replaced {
            self.take_card(id, story_of(id, other)?, &[])?;
            self.store.yield_if_due()?;
        }
        Ok(keeps_ids)
    }
}
