//! What the commands, the hooks and the report may read of the database.

use std::collections::BTreeMap;
use std::path::Path;

use super::ContextLedger;
use crate::card::{Card, CardId, Kind};
use crate::digest::Digest;
use crate::error::Result;
use crate::host::Host;
use crate::ledger::Stats;
use crate::store::{Conversation, Filter, HistoryEntry, Point, StoredHandoff, Tally};

/// The whole ledger at one moment.
pub struct Snapshot {
    pub stats: Stats,
    /// In every state, oldest first.
    pub cards: Vec<Card>,
    pub history: Vec<HistoryEntry>,
    /// Each conversation with its timeline, newest first.
    pub timelines: Vec<(Vec<Point>, Conversation)>,
}

#[derive(Clone, Copy)]
pub struct Extent {
    pub newest_card: CardId,
    pub messages: u64,
}

impl ContextLedger {
    pub(crate) fn card(&self, id: CardId) -> Result<Card> {
        self.store.card(id)
    }

    /// Oldest first.
    pub(crate) fn list(&self, filter: &Filter) -> Result<Vec<Card>> {
        self.store.cards(filter)
    }

    /// Where the ledger stands, to tell later what was added.
    pub(crate) fn extent(&self) -> Result<Extent> {
        Ok(Extent {
            newest_card: CardId(self.store.marks()?.card),
            messages: self.store.archive_size(None)?.messages,
        })
    }

    /// How many cards of each kind came after this one.
    pub(crate) fn kinds_after(&self, card: CardId) -> Result<BTreeMap<Kind, u64>> {
        Ok(self.store.kinds_after(card)?.into_iter().collect())
    }

    pub(crate) fn tallies(&self) -> Result<Vec<Tally>> {
        self.store.tallies()
    }

    pub(crate) fn newest_conversation(&self) -> Result<Option<Conversation>> {
        self.store
            .newest_conversation(&self.workspace.project.worktree)
    }

    /// Looks at a conversation in one view of the database, without the write lock. One that is not
    /// known looks new.
    pub(crate) fn glance_at<T>(
        &self,
        host: &dyn Host,
        session: &str,
        look: impl FnOnce(&Conversation) -> Result<T>,
    ) -> Result<T> {
        let _view = self.store.begin_reading()?;
        look(
            &self
                .store
                .conversation_named(Some(host.profile().name), session)?
                .unwrap_or_default(),
        )
    }

    pub(crate) fn conversation_with_transcript(&self, path: &Path) -> Result<Option<Conversation>> {
        self.store.conversation_with_transcript(path)
    }

    pub(crate) fn handoff(&self, id: Option<i64>) -> Result<Option<StoredHandoff>> {
        match id {
            Some(id) => self.store.handoff(id),
            None => Ok(None),
        }
    }

    /// The handoff whose kickoff waits for the next conversation in this worktree.
    pub(crate) fn saved_handoff(&self) -> Result<Option<StoredHandoff>> {
        self.store
            .last_handoff(&self.workspace.project.worktree, true)
    }

    /// The newest handoff of this worktree, waiting or not.
    pub(crate) fn last_handoff(&self) -> Result<Option<StoredHandoff>> {
        self.store
            .last_handoff(&self.workspace.project.worktree, false)
    }

    /// Hooks cannot write while this reads, so it reads nothing but the database.
    pub(crate) fn snapshot(&self, digest: &Digest) -> Result<Snapshot> {
        let _view = self.store.begin_reading()?;
        let mut timelines = Vec::new();
        for conversation in self.store.recent_conversations(u32::MAX)? {
            timelines.push((self.store.timeline(conversation.id)?, conversation));
        }
        Ok(Snapshot {
            stats: self.stats(digest, None)?,
            cards: self.store.cards(&Filter::default())?,
            history: self.store.history_after(0)?,
            timelines,
        })
    }
}
