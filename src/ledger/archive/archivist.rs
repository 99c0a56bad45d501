//! Decides what of a message may be kept, and puts that in the archive.

use std::cell::OnceCell;

use crate::card::{Author, Kind};
use crate::error::Result;
use crate::harvest::Finding;
use crate::host::Message;
use crate::ledger::ContextLedger;
use crate::ledger::conversation::harvested_text::{HarvestedText, text_hash};
use crate::ledger::conversation::keys;
use crate::project::forgotten::{self, Forgotten, Item};
use crate::store::conversation_state::ArchiveState;
use crate::store::{ArchivedMessage, CardKey, Conversation, MessageId, Scope};
use crate::time::Time;

/// This many replies from Stop payloads can wait for their record.
const MAX_EARLY: usize = 32;

/// Where a message stands in its conversation.
#[derive(Clone, Copy)]
pub struct Place {
    pub position: u64,
    pub exchange: u32,
    pub time: Time,
}

pub struct Archivist<'a> {
    ledger: &'a ContextLedger,
    pub forgotten: Forgotten,
    /// The message may be new words of the person's, which bring a forgotten card back.
    is_present: bool,
    kickoffs: OnceCell<Vec<i64>>,
}

impl<'a> Archivist<'a> {
    /// The caller holds the write lock, so nothing is forgotten while this lives.
    pub fn new(ledger: &'a ContextLedger, is_present: bool) -> Result<Self> {
        Ok(Self {
            ledger,
            forgotten: ledger.forgotten()?,
            is_present,
            kickoffs: OnceCell::new(),
        })
    }

    /// Whether a message was said while the ledger was off.
    pub fn is_unheard(
        &self,
        conversation: &Conversation,
        message: &Message<HarvestedText>,
    ) -> bool {
        conversation.state.is_off || self.was_unheard(conversation, message)
    }

    /// The same for one that is read again.
    pub fn was_unheard(
        &self,
        conversation: &Conversation,
        message: &Message<HarvestedText>,
    ) -> bool {
        !self.forgotten.is_empty()
            && (self.mark_of_unheard(conversation, message).is_none()
                || message
                    .time
                    .is_some_and(|time| self.forgotten.is_in_pause(time)))
    }

    /// What keeps a message out of every later reading and copy, unless the list has it.
    pub fn mark_of_unheard(
        &self,
        conversation: &Conversation,
        message: &Message<HarvestedText>,
    ) -> Option<Item> {
        let mark = Item::Unheard(keys::of_message(conversation, message, 0));
        (!self.forgotten.holds(mark)).then_some(mark)
    }

    /// Takes out of a message what the person has had forgotten.
    pub fn screen(
        &self,
        conversation: &Conversation,
        state: &mut ArchiveState,
        message: &mut Message<HarvestedText>,
        place: Place,
    ) -> Result<()> {
        if message.opens_exchange() {
            state.withholds_replies = false;
        }
        if self.forgotten.is_empty() {
            return Ok(());
        }
        let keys = [
            keys::of_message(conversation, message, place.exchange),
            keys::of_early_reply(conversation, message.text.hash),
        ];
        let is_listed = keys
            .into_iter()
            .any(|key| self.forgotten.holds(Item::Message(key)));
        let text = &mut message.text;
        let until = self
            .forgotten
            .when(Item::conversation(&conversation.session));
        if until.is_some_and(|until| place.time <= until) {
            text.withhold();
            text.harvest
                .findings
                .retain(|finding| matches!(finding, Finding::Closing(..)));
            return Ok(());
        }
        let is_said_anew = self.is_present && text.author == Author::User && !is_listed;
        let mut is_withheld = is_listed || state.withholds_replies && text.author != Author::User;
        for finding in std::mem::take(&mut text.harvest.findings) {
            match &finding {
                Finding::Card(draft) if draft.text == forgotten::MARK => {}
                Finding::Card(draft)
                    if !is_said_anew
                        && self.is_forgotten(conversation, draft.kind, &draft.text)? =>
                {
                    if draft.kind == Kind::Request {
                        state.withholds_replies = true;
                        is_withheld = true;
                    }
                    text.cut(&draft.text);
                }
                _ => text.harvest.findings.push(finding),
            }
        }
        if is_withheld {
            text.withhold();
        }
        Ok(())
    }

    fn is_forgotten(&self, conversation: &Conversation, kind: Kind, text: &str) -> Result<bool> {
        let scope = Scope::of(kind, &conversation.worktree, Some(conversation.id));
        let key = CardKey::new(kind, &scope, text);
        let lasting_key = CardKey::new(kind, &Scope::of_session(&conversation.session), text);
        let is_listed =
            self.forgotten.holds(key.into()) || self.forgotten.holds(lasting_key.into());
        Ok(is_listed && self.ledger.store.card_by_key(key)?.is_none())
    }

    /// Stores a message of the transcript, and returns whether it is new to the archive.
    pub fn keep(
        &self,
        conversation: &Conversation,
        state: &mut ArchiveState,
        message: &mut Message<HarvestedText>,
        place: Place,
    ) -> Result<bool> {
        let hash = message.text.hash;
        let key = keys::of_message(conversation, message, place.exchange);
        let Some(row) = self.row(conversation, state, message, key, place)? else {
            return Ok(false);
        };
        if row.author == Author::Assistant
            && let Some(early) = state.early.iter().position(|&early| early == hash)
        {
            state.early.remove(early);
            self.ledger
                .store
                .settle_message(keys::of_early_reply(conversation, hash), &row)?;
        }
        self.ledger.store.insert_message(&row)
    }

    /// Stores a reply from a Stop payload. Its record may come later, or never.
    pub fn keep_early(
        &self,
        conversation: &Conversation,
        state: &mut ArchiveState,
        reply: &mut Message<HarvestedText>,
        place: Place,
    ) -> Result<()> {
        let key = keys::of_early_reply(conversation, reply.text.hash);
        if let Some(row) = self.row(conversation, state, reply, key, place)?
            && self.ledger.store.insert_message(&row)?
        {
            state.early.push(reply.text.hash);
            state
                .early
                .drain(..state.early.len().saturating_sub(MAX_EARLY));
        }
        Ok(())
    }

    /// `None` if the archive does not take the message. Otherwise its text moves into the row.
    fn row(
        &self,
        conversation: &Conversation,
        state: &mut ArchiveState,
        message: &mut Message<HarvestedText>,
        key: i64,
        place: Place,
    ) -> Result<Option<ArchivedMessage>> {
        if !self.ledger.workspace.settings.archive.enabled {
            state.has_gap = true;
            return Ok(None);
        }
        let is_expired = self
            .ledger
            .oldest_kept()
            .is_some_and(|oldest| place.time < oldest);
        if is_expired || message.text.own_words.is_empty() || self.is_kickoff(&message.text)? {
            return Ok(None);
        }
        Ok(Some(ArchivedMessage {
            id: MessageId::default(),
            key,
            conversation: conversation.id,
            position: place.position,
            exchange: place.exchange,
            author: message.text.author,
            is_plan: message.is_plan,
            is_rewound: false,
            time: place.time,
            message: message.id.clone(),
            branch: message
                .branch
                .clone()
                .or_else(|| conversation.branch.clone()),
            text: std::mem::take(&mut message.text.own_words),
        }))
    }

    /// Notes where a prompt that is new to the archive stands. If another followed the same record
    /// before, the messages since were taken back.
    pub fn mark_prompt(
        &self,
        conversation: &Conversation,
        point: keys::Point,
        position: u64,
    ) -> Result<()> {
        let store = &self.ledger.store;
        if let Some(first) = store.mark_position(point.key, position)?
            && point.shows_rewind
        {
            store.set_rewound(conversation.id, first..position, true)?;
        }
        Ok(())
    }

    /// Takes back the messages from the one with the host's id `message` up to `position`.
    pub fn rewind(&self, conversation: &Conversation, message: &str, position: u64) -> Result<()> {
        let store = &self.ledger.store;
        if let Some(first) = store.position_at(keys::before(conversation, message))? {
            store.set_rewound(conversation.id, first..position + 1, true)?;
        }
        Ok(())
    }

    /// Whether the person sent one of our kickoffs as it stands, without its marks.
    pub fn is_kickoff(&self, text: &HarvestedText) -> Result<bool> {
        if text.author != Author::User {
            return Ok(false);
        }
        if self.kickoffs.get().is_none() {
            let kickoffs = self.ledger.store.recent_kickoffs()?;
            self.kickoffs
                .get_or_init(|| kickoffs.iter().map(|kickoff| text_hash(kickoff)).collect());
        }
        Ok(self
            .kickoffs
            .get()
            .is_some_and(|hashes| hashes.contains(&text.hash)))
    }
}

impl ContextLedger {
    /// The list beside the database, and the cards that only the database lists.
    pub(in crate::ledger) fn forgotten(&self) -> Result<Forgotten> {
        let mut forgotten = Forgotten::load(&self.workspace.project)?;
        for key in self.store.forgotten_cards()? {
            if !forgotten.holds(key.into()) {
                forgotten.insert(key.into(), Time::default());
            }
        }
        Ok(forgotten)
    }
}
