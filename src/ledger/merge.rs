//! The one merge, behind restoring, adopting and repairing.
//!
//! It erases by the other ledger's tombstones and then admits its records. The result is the same in
//! any order, and doing it again changes nothing, so it can be cut short.

use std::collections::HashMap;

use super::ContextLedger;
use super::admit::{Admission, Admitted, Archived, Origin};
use super::erase::Plan;
use super::screen::{Screen, Story};
use crate::card::{CardId, Kind, Scope};
use crate::error::Result;
use crate::store::{
    ArchivedMessage, Conversation, ConversationId, MessageId, Store, StoredHandoff,
};

const PAGE: usize = 16;

/// Another ledger, whose tombstones are indexed.
pub struct Source<'a> {
    pub store: &'a Store,
    /// The worktree here that its main checkout has become.
    pub worktree: &'a str,
}

/// What came in.
#[derive(Default)]
pub struct Merged {
    pub cards: u64,
    pub new_messages: u64,
    /// What went because it was forgotten there.
    pub erased: Plan,
    /// It holds words that are forgotten here, or may.
    pub is_behind: bool,
}

struct Merge<'a> {
    admission: Admission<'a>,
    store: &'a Store,
    source: Source<'a>,
    /// From their numbers to ours.
    conversations: HashMap<ConversationId, ConversationId>,
    /// Those that went on there after they last did here, and so know the cards by its ids.
    later_there: Vec<ConversationId>,
    merged: Merged,
}

pub fn merge(ledger: &ContextLedger, source: Source) -> Result<Merged> {
    let store = &ledger.store;
    let _view = source.store.begin_reading()?;
    let erased = ledger.eraser().erase_by(&source.store.tombstones()?)?;

    let transaction = store.begin()?;
    // What a ledger holds in spite of a tombstone that it knows was said anew, or is what a cut left.
    let mut unknown_there = Vec::new();
    for tombstone in store.tombstones()? {
        if tombstone.item.erases() && !source.store.is_swept_by(&tombstone)? {
            unknown_there.push(tombstone);
        }
    }
    let mut merge = Merge {
        admission: Admission::through(ledger, Screen::of(store, &unknown_there), Origin::Merged),
        store,
        source,
        conversations: HashMap::new(),
        later_there: Vec::new(),
        merged: Merged {
            erased,
            is_behind: !unknown_there.is_empty(),
            ..Merged::default()
        },
    };
    merge.take_conversations()?;
    merge.take_cards()?;
    merge.take_messages()?;
    merge.take_handoffs()?;
    store.adopt_seen(merge.source.store, |id| merge.ours(id))?;
    transaction.commit()?;
    Ok(merge.merged)
}

impl Merge<'_> {
    fn ours(&self, theirs: ConversationId) -> ConversationId {
        self.conversations.get(&theirs).copied().unwrap_or_default()
    }

    fn worktree(&self, theirs: &str) -> String {
        if theirs.is_empty() {
            self.source.worktree
        } else {
            theirs
        }
        .to_owned()
    }

    fn take_conversations(&mut self) -> Result<()> {
        let ledger = self.admission.ledger;
        let mut parents = Vec::new();
        let mut last = ConversationId::default();
        while let Some(theirs) = self.source.store.conversation_after(last)? {
            last = theirs.id;
            let project = &ledger.workspace.project;
            let mut own =
                ledger
                    .conversations()
                    .known_or_new(project, &theirs.host, &theirs.session)?;
            self.conversations.insert(theirs.id, own.id);
            parents.extend(theirs.parent.map(|parent| (own.id, parent)));
            for file in self.source.store.file_uses(theirs.id)? {
                if self.admission.screen.keeps_use(&own.session, &file)? {
                    self.store.put_file_use(own.id, &file)?;
                }
            }
            if own.active_at < theirs.active_at {
                self.later_there.push(own.id);
                self.follow(&mut own, theirs)?;
                self.store.update_conversation(&own)?;
            }
            self.store.yield_if_due()?;
        }
        for (id, (parent, until)) in parents {
            let mut own = self.store.conversation(id)?.unwrap_or_default();
            if own.parent.is_none() {
                own.parent = Some((self.ours(parent), until));
                self.store.update_conversation(&own)?;
            }
        }
        for mut entry in self.source.store.backlog(true, u32::MAX)? {
            entry.conversation = self.ours(entry.conversation);
            self.store.add_to_backlog(entry)?;
        }
        Ok(())
    }

    /// Takes the later word on a conversation. Where no hook here has read it, it goes on from where
    /// the other ledger's stopped.
    fn follow(&self, own: &mut Conversation, theirs: Conversation) -> Result<()> {
        for point in self.source.store.timeline(theirs.id)? {
            self.store.plot(own.id, point)?;
        }
        own.active_at = theirs.active_at;
        own.branch = theirs.branch;
        own.worktree = self.worktree(&theirs.worktree);
        if own.cursor.offset == 0 {
            own.transcript = theirs.transcript.or(own.transcript.take());
            own.cursor = theirs.cursor;
            own.reader = theirs.reader;
            own.state = theirs.state;
            own.state.drop_ids();
            super::erase::drop_quotations(own, &self.admission.screen)?;
        }
        Ok(())
    }

    fn take_cards(&mut self) -> Result<()> {
        let mut keeps_ids = true;
        let mut replaced = Vec::new();
        let mut last = CardId(0);
        while let Some(id) = self.source.store.card_ids_after(last, 1)?.pop() {
            last = id;
            let story = self.story(id)?;
            replaced.extend(
                story
                    .events
                    .iter()
                    .any(|event| event.other.is_some())
                    .then_some(id),
            );
            if let Some(own) = self.take_card(id, story)? {
                keeps_ids &= own == id;
                self.merged.cards += 1;
            }
            self.store.yield_if_due()?;
        }
        // A card comes before the one that replaced it, which its event could not name then.
        for id in replaced {
            self.take_card(id, self.story(id)?)?;
            self.store.yield_if_due()?;
        }
        for &id in self.later_there.iter().filter(|_| !keeps_ids) {
            let mut own = self.store.conversation(id)?.unwrap_or_default();
            own.state.window.has_foreign_ids = true;
            self.store.update_conversation(&own)?;
        }
        Ok(())
    }

    fn story(&self, id: CardId) -> Result<Story> {
        Ok(Story {
            wording: self.source.store.card_row(id)?.wording,
            events: self.source.store.events(id)?,
        })
    }

    /// A new card keeps its id if this ledger has given out none as high.
    fn take_card(&self, id: CardId, story: Story) -> Result<Option<CardId>> {
        let Some(mut story) = self.admission.screen.card(story)? else {
            return Ok(None);
        };
        if story.wording.scope == Scope::of(Kind::Task, "", None) {
            story.wording.scope = Scope::of(Kind::Task, self.source.worktree, None);
        }
        if self.store.card_row_by_key(story.wording.key())?.is_none() {
            self.store.skip_ids_below(id.0)?;
        }
        let Some(Admitted { card, .. }) = self.admission.unite(story)? else {
            return Ok(None);
        };
        for tie in self.source.store.ties_of(id)? {
            if tie.breadth > 0 && self.admission.screen.keeps_path(&tie.path) {
                self.store.put_tie(card.id, &tie)?;
            }
        }
        Ok(Some(card.id))
    }

    fn take_messages(&mut self) -> Result<()> {
        let mut conversation = Conversation::default();
        let mut last = MessageId::default();
        while let page = self.source.store.messages_after(last, PAGE)?
            && !page.is_empty()
        {
            for theirs in page {
                last = theirs.id;
                let id = self.ours(theirs.conversation);
                if conversation.id != id {
                    conversation = self.store.conversation(id)?.unwrap_or_default();
                }
                let message = ArchivedMessage {
                    conversation: id,
                    ..theirs
                };
                let archived = self.admission.message(message, &conversation, None)?;
                self.merged.new_messages += u64::from(archived == Archived::New);
            }
            self.store.yield_if_due()?;
        }
        Ok(())
    }

    fn take_handoffs(&self) -> Result<()> {
        let mut last = 0;
        while let Some(theirs) = self.source.store.handoff_after(last)? {
            last = theirs.id;
            let own = self
                .store
                .conversation(self.ours(theirs.conversation))?
                .unwrap_or_default();
            let handoff = StoredHandoff {
                conversation: own.id,
                worktree: self.worktree(&theirs.worktree),
                ..theirs
            };
            self.admission.handoff(handoff, &own.session)?;
        }
        Ok(())
    }
}
