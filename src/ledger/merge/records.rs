//! A ledger as records that mean the same on every machine: no cursor, no setting, and no path but
//! those inside the project. Sync files hold them as JSON, so a name here never changes.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::card::CardId;
use crate::error::{Error, Result};
use crate::host::Title;
use crate::ledger::screen::Story;
use crate::store::{
    ArchivedMessage, Changed, Conversation, ConversationId, FileUse, Store, StoredHandoff, Tie,
};
use crate::time::Time;
use crate::tombstone::Tombstone;

/// A longer list goes on in the next record, which keeps each far below the limit of a sync file.
pub const LISTED: usize = 100;

/// A conversation's number is the sender's, and holds within one file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Forgotten(Vec<Tombstone>),
    Turn(Time),
    Conversation(Head),
    Work {
        conversation: ConversationId,
        files: Vec<FileUse>,
    },
    Card {
        id: u32,
        story: Story,
        ties: Vec<Tie>,
    },
    Message(ArchivedMessage),
    Handoff {
        conversation: ConversationId,
        worktree: String,
        handoff: StoredHandoff,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Head {
    pub id: ConversationId,
    pub host: String,
    pub session: String,
    pub worktree: String,
    pub branch: Option<String>,
    #[serde(default)]
    pub branches: Vec<String>,
    pub ending: Option<crate::host::Ending>,
    pub active_at: Time,
    pub parent: Option<(ConversationId, Time)>,
    pub title: Option<Title>,
    pub is_title_withheld: bool,
    pub is_headless: bool,
    pub machine: Option<String>,
}

impl Head {
    pub fn of(conversation: &Conversation, store: &Store) -> Result<Self> {
        Ok(Self {
            id: conversation.id,
            host: conversation.host.clone(),
            session: conversation.session.clone(),
            worktree: conversation.worktree.clone(),
            branch: conversation.branch.clone(),
            branches: store.branches_of(conversation.id)?,
            ending: conversation.state.intake.ending,
            active_at: conversation.active_at,
            parent: conversation.parent,
            title: store.title(conversation.id)?,
            is_title_withheld: store.is_title_withheld(conversation.id)?,
            is_headless: conversation.state.headless,
            machine: conversation.state.machine.clone(),
        })
    }
}

pub fn tombstones_in(records: &[Record]) -> Vec<Tombstone> {
    let mut tombstones = Vec::new();
    for record in records {
        if let Record::Forgotten(more) = record {
            tombstones.extend(more);
        }
    }
    tombstones
}

pub fn story_of(id: CardId, store: &Store) -> Result<Story> {
    Ok(Story {
        wording: store.card_row(id)?.wording,
        events: store.events(id)?,
    })
}

/// Gathers the records of one file. Each comes after those that it names, so a file needs no other.
pub struct Gatherer<'a> {
    store: &'a Store,
    /// This machine's name.
    here: &'a str,
    taken: HashSet<Changed>,
    sessions: HashSet<String>,
    pub records: Vec<Record>,
}

impl<'a> Gatherer<'a> {
    pub fn new(store: &'a Store, here: &'a str) -> Self {
        Self {
            store,
            here,
            taken: HashSet::new(),
            sessions: HashSet::new(),
            records: Vec::new(),
        }
    }

    /// What is gone by now gives nothing.
    pub fn add(&mut self, changed: Changed) -> Result<()> {
        if !self.taken.insert(changed) {
            return Ok(());
        }
        match changed {
            Changed::Turn(time) => self.records.push(Record::Turn(Time(time))),
            Changed::Conversation(id) => self.add_head(id)?,
            Changed::Card(id) => self.add_card(id, true)?,
            Changed::Work(conversation, exchange) => {
                self.add(Changed::Conversation(conversation))?;
                for files in self
                    .store
                    .file_uses_in(conversation, exchange)?
                    .chunks(LISTED)
                {
                    self.records.push(Record::Work {
                        conversation,
                        files: files.to_vec(),
                    });
                }
            }
            Changed::Message(id) => {
                if let Some(message) = self.store.message(id)? {
                    self.add(Changed::Conversation(message.conversation))?;
                    self.records.push(Record::Message(message));
                }
            }
            Changed::Handoff(id) => {
                if let Some(handoff) = self.store.handoff(id)? {
                    self.add(Changed::Conversation(handoff.conversation))?;
                    self.records.push(Record::Handoff {
                        conversation: handoff.conversation,
                        worktree: handoff.worktree.clone(),
                        handoff,
                    });
                }
            }
        }
        Ok(())
    }

    fn add_head(&mut self, id: ConversationId) -> Result<()> {
        let Some(conversation) = self.store.conversation(id)? else {
            return Ok(());
        };
        if let Some((parent, _)) = conversation.parent {
            self.add(Changed::Conversation(parent))?;
        }
        let mut head = Head::of(&conversation, self.store)?;
        head.machine.get_or_insert_with(|| self.here.to_owned());
        self.records.push(Record::Conversation(head));
        Ok(())
    }

    fn add_card(&mut self, id: CardId, with_others: bool) -> Result<()> {
        let Story { wording, events } = match story_of(id, self.store) {
            Err(Error::NoCard(_)) => return Ok(()),
            story => story?,
        };
        for event in &events {
            if let Some(place) = &event.place
                && self.sessions.insert(place.session.clone())
                && let Some(said_in) = self
                    .store
                    .conversation_named(Some(&place.host), &place.session)?
            {
                self.add(Changed::Conversation(said_in.id))?;
            }
            if let Some(key) = event.other.filter(|_| with_others)
                && let Some(other) = self.store.card_row_by_key(key)?
            {
                self.add_card(other.id, false)?;
            }
        }
        let mut ties = self.store.ties_of(id)?;
        // A piece without the first saying would be no card.
        let first = events.iter().find(|event| event.saying().is_some());
        for piece in events.chunks(LISTED) {
            let mut events = piece.to_vec();
            events.extend(first.filter(|first| !piece.contains(first)).cloned());
            events.sort_by_cached_key(crate::event::Event::sequence);
            self.records.push(Record::Card {
                id: id.0.try_into().unwrap_or_default(),
                story: Story {
                    wording: wording.clone(),
                    events,
                },
                ties: std::mem::take(&mut ties),
            });
        }
        Ok(())
    }
}
