//! Keeps the archive complete, within its age and indexed. A hook does a slice of that, and a
//! command all.

use crate::error::{Error, Result};
use crate::ledger::ContextLedger;
use crate::time::{DAY, Time};

/// How much of each job is done under one lock.
#[derive(Clone, Copy)]
pub struct Slice {
    /// Bytes of transcripts.
    backlog: u64,
    /// Messages.
    expired: usize,
    /// Bytes of messages.
    unindexed: usize,
    /// Cards.
    bare_refs: i64,
}

impl Slice {
    /// At the start and the end of a conversation, and at a compaction.
    pub const PAUSE: Self = Self {
        backlog: 1 << 20,
        expired: 100,
        unindexed: 256 << 10,
        bare_refs: 200,
    };
    const COMMAND: Self = Self {
        backlog: 16 << 20,
        expired: 2000,
        unindexed: 2 << 20,
        bare_refs: 5000,
    };
}

/// After this many slices the index is in so many pieces that merging them pays.
const SLICES_BEFORE_COMPACTING: u32 = 4;

impl ContextLedger {
    /// The time before which `archive.keep_days` keeps no message.
    pub(in crate::ledger) fn oldest_kept(&self) -> Option<Time> {
        let days = self.workspace.settings.archive.keep_days?;
        Some(Time(self.now().0 - days as i64 * DAY))
    }

    /// Does one slice under the caller's lock, and returns whether that was all.
    pub(crate) fn tend_archive(&self, slice: Slice) -> Result<bool> {
        let is_complete = self.read_backlog(slice.backlog)?;
        let mut expired = 0;
        if let Some(oldest) = self.oldest_kept() {
            while expired < slice.expired
                && let Some(message) = self.store.messages_before(oldest, 1)?.pop()
            {
                self.store.delete_message(&message)?;
                expired += 1;
            }
        }
        // The index drops a deleted message's words when it merges, which a large one does bit by
        // bit.
        if expired > 0 && self.store.archive_size(None)?.bytes <= 8 * slice.unindexed as u64 {
            self.store.compact_message_index()?;
        }
        let is_indexed = self.store.index_messages(slice.unindexed)?;
        let has_sentences = self.store.index_bare_refs(slice.bare_refs)?;
        Ok(is_complete && has_sentences && expired < slice.expired && is_indexed)
    }

    /// Does all of it, and lets hooks in between the slices.
    pub(crate) fn complete_archive(&self) -> Result<()> {
        let mut slices = 0;
        while self.needs_tending()? {
            let transaction = self.store.begin()?;
            let is_done = self.tend_archive(Slice::COMMAND)?;
            slices += 1;
            if is_done && slices > SLICES_BEFORE_COMPACTING {
                self.store.compact_message_index()?;
            }
            transaction.commit()?;
            if is_done {
                break;
            }
            self.store.let_others_in();
        }
        Ok(())
    }

    fn needs_tending(&self) -> Result<bool> {
        let _view = self.store.begin_reading()?;
        let has_expired = match self.oldest_kept() {
            Some(oldest) => !self.store.messages_before(oldest, 1)?.is_empty(),
            None => false,
        };
        Ok(has_expired
            || self.store.has_bare_refs()?
            || self.store.indexed_until()? < self.store.newest_message_id()?
            || self.workspace.settings.archive.enabled && self.store.next_backlog()?.is_some())
    }

    /// The same, but only if a search could not read past the index's lag. The agent's tools seldom
    /// write.
    pub(crate) fn freshen_archive_if_behind(&self) -> Result<()> {
        let lag = self.store.newest_message_id()?.0 - self.store.indexed_until()?.0;
        if lag > super::search::UNINDEXED_READ || self.store.next_backlog()?.is_some() {
            self.freshen_archive()?;
        }
        Ok(())
    }

    /// Brings the archive up to date before a command reads it. A ledger that cannot be written is
    /// read as it is.
    pub(crate) fn freshen_archive(&self) -> Result<()> {
        match self.complete_archive() {
            Err(Error::ReadOnly | Error::Busy) => Ok(()),
            outcome => outcome,
        }
    }
}
