//! Merges another ledger into this one. Doing it again changes nothing, so it can be cut short.

use std::collections::HashMap;

use crate::card::{Card, CardId, State};
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::project::forgotten::{Forgotten, Item};
use crate::store::{
    ArchivedMessage, Backlog, CardKey, Change, Conversation, ConversationId, Filter, HistoryEntry,
    MessageId, Store, StoredHandoff,
};
use crate::time::Time;

const PAGE: usize = 200;

struct Merge<'a> {
    ledger: &'a ContextLedger,
    other: &'a Store,
    /// What was forgotten here stays out.
    forgotten: Forgotten,
    /// From their ids to ours.
    conversations: HashMap<ConversationId, ConversationId>,
    cards: HashMap<CardId, CardId>,
}

impl ContextLedger {
    pub(in crate::ledger) fn merge(&self, other: &Store) -> Result<()> {
        let _view = other.begin_reading()?;
        let transaction = self.store.begin()?;
        let mut merge = Merge {
            ledger: self,
            other,
            forgotten: self.forgotten()?,
            conversations: HashMap::new(),
            cards: HashMap::new(),
        };
        merge.take_conversations()?;
        merge.take_cards()?;
        merge.take_history()?;
        merge.take_messages()?;
        merge.take_handoffs()?;
        self.store.adopt_seen(other, |id| merge.ours(id))?;
        for key in other.forgotten_cards()? {
            self.store.add_forgotten(key)?;
        }
        transaction.commit()
    }
}

impl Merge<'_> {
    fn ours(&self, theirs: ConversationId) -> ConversationId {
        self.conversations.get(&theirs).copied().unwrap_or_default()
    }

    fn worktree(&self, theirs: &str) -> String {
        let own = &self.ledger.workspace.project.worktree;
        if theirs.is_empty() {
            own.clone()
        } else {
            theirs.to_owned()
        }
    }

    fn is_forgotten(&self, session: &str) -> bool {
        self.forgotten.holds(Item::conversation(session))
    }

    fn take_conversations(&mut self) -> Result<()> {
        let store = &self.ledger.store;
        let project = &self.ledger.workspace.project;
        let mut all = self.other.recent_conversations(u32::MAX)?;
        // A parent is older than its copies.
        all.reverse();
        for theirs in all {
            let mut own = self.ledger.conversation_or_new(
                project,
                theirs.host.clone(),
                theirs.session.clone(),
            )?;
            self.conversations.insert(theirs.id, own.id);
            if own.cursor.offset == 0 && own.active_at <= theirs.active_at {
                for point in self.other.timeline(theirs.id)? {
                    store.plot(own.id, point)?;
                }
                if let Some(until) = self.other.backlog_until(theirs.id)? {
                    store.save_backlog(&Backlog {
                        conversation: own.id,
                        until,
                        progress: String::new(),
                    })?;
                }
                own = Conversation {
                    id: own.id,
                    folder: own.folder,
                    worktree: self.worktree(&theirs.worktree),
                    parent: theirs.parent.map(|(id, until)| (self.ours(id), until)),
                    last_reply: self.forgotten.cut_from(&theirs.last_reply),
                    ..theirs
                };
                own.state.drop_ids();
            }
            own.state.window.has_foreign_ids = true;
            store.update_conversation(&own)?;
            store.yield_if_due()?;
        }
        Ok(())
    }

    fn take_cards(&mut self) -> Result<()> {
        let mut last = None;
        while let page = self.other.cards_after(&Filter::default(), last, PAGE)?
            && !page.is_empty()
        {
            for card in page {
                last = Some(card.id);
                self.take_card(card)?;
            }
            self.ledger.store.yield_if_due()?;
        }
        Ok(())
    }

    fn take_card(&mut self, theirs: Card) -> Result<()> {
        let store = &self.ledger.store;
        let writer = self.ledger.writer();
        let scope = self
            .other
            .scope_of(theirs.id)?
            .adopted(&self.worktree(""), |id| self.ours(id));
        let text = self.forgotten.cut_from(&theirs.text);
        let key = CardKey::new(theirs.kind, &scope, &text);
        let conversation = match &theirs.source.conversation {
            Some(session) if self.is_forgotten(session) => return Ok(()),
            Some(session) => store.conversation_named(theirs.source.host.as_deref(), session)?,
            None => None,
        };
        let id = match store.card_by_key(key)? {
            Some(own) => self.reconcile(own, &theirs)?,
            None if self.forgotten.holds(key.into()) => return Ok(()),
            None => {
                let mut card = Card {
                    text,
                    turn: writer.turn_at(theirs.last_said, false)?,
                    ..theirs.clone()
                };
                card.anchor.cited_in = card
                    .anchor
                    .cited_in
                    .map(|sentence| self.forgotten.cut_from(&sentence));
                card.rank = writer.rank(&card);
                store.skip_ids_below(theirs.id.0)?;
                store.insert_card(key, &scope, conversation.map(|it| it.id), &card)?
            }
        };
        if self.other.is_marked_ref(theirs.id)? {
            store.mark_ref(id)?;
        }
        self.cards.insert(theirs.id, id);
        Ok(())
    }

    /// Of a card that both hold, the later word on its state wins, and a pin stays a pin.
    fn reconcile(&self, mut own: Card, theirs: &Card) -> Result<CardId> {
        let store = &self.ledger.store;
        let is_live_pin = |card: &Card| card.pinned && card.state == State::Live;
        let is_theirs_later = last_word(self.other, theirs)? > last_word(store, &own)?;
        if is_live_pin(theirs) || is_theirs_later && !is_live_pin(&own) {
            own.state = theirs.state;
        }
        own.pinned |= theirs.pinned;
        own.trusted |= theirs.trusted;
        own.author = own.author.min(theirs.author);
        own.repeats = own.repeats.max(theirs.repeats);
        own.last_said = own.last_said.max(theirs.last_said);
        own.rank = self.ledger.writer().rank(&own);
        store.update_card(&own)?;
        Ok(own.id)
    }

    fn take_history(&self) -> Result<()> {
        let store = &self.ledger.store;
        for theirs in self.other.history_after(0)? {
            let Some(&card) = self.cards.get(&theirs.card) else {
                continue;
            };
            let entry = HistoryEntry {
                card,
                conversation: theirs.conversation.map(|id| self.ours(id)),
                replaced_by: theirs
                    .replaced_by
                    .and_then(|id| self.cards.get(&id).copied()),
                ..theirs
            };
            if !store.history_of(card)?.contains(&entry) {
                store.record(&entry)?;
            }
            store.yield_if_due()?;
        }
        Ok(())
    }

    fn take_messages(&self) -> Result<()> {
        let store = &self.ledger.store;
        let mut last = MessageId::default();
        while let page = self.other.messages_after(last, PAGE)?
            && !page.is_empty()
        {
            for theirs in page {
                last = theirs.id;
                let conversation = self.ours(theirs.conversation);
                let session = store
                    .conversation(conversation)?
                    .unwrap_or_default()
                    .session;
                if !self.forgotten.holds(Item::Message(theirs.key)) && !self.is_forgotten(&session)
                {
                    let text = self.forgotten.cut_from(&theirs.text);
                    store.insert_message(&ArchivedMessage {
                        conversation,
                        text,
                        ..theirs
                    })?;
                }
            }
            store.yield_if_due()?;
        }
        Ok(())
    }

    fn take_handoffs(&self) -> Result<()> {
        let store = &self.ledger.store;
        let own = store.handoffs()?;
        for theirs in self.other.handoffs()? {
            let handoff = StoredHandoff {
                conversation: self.ours(theirs.conversation),
                worktree: self.worktree(&theirs.worktree),
                instructions: self.forgotten.cut_from(&theirs.instructions),
                kickoff: self.forgotten.cut_from(&theirs.kickoff),
                text: self.forgotten.cut_from(&theirs.text),
                ..theirs
            };
            if own
                .iter()
                .all(|it| (it.conversation, it.time) != (handoff.conversation, handoff.time))
            {
                store.insert_handoff(&handoff)?;
            }
        }
        Ok(())
    }
}

/// When a card was last said or changed.
fn last_word(store: &Store, card: &Card) -> Result<Time> {
    let history = store.history_of(card.id)?;
    let changes = history
        .iter()
        .filter(|entry| entry.change != Change::LookedUp);
    Ok(changes
        .map(|entry| entry.time)
        .fold(card.last_said, Time::max))
}
