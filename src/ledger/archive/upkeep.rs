//! Keeps the archive complete, within its age and indexed. A hook does a slice of that, and a
//! command all.

use crate::error::{Error, Result};
use crate::ledger::ContextLedger;
use crate::ledger::find::UNINDEXED_READ;

/// How much of each job is done under one lock.
#[derive(Clone, Copy)]
pub struct Slice {
    /// Messages, and as many cards.
    expired: usize,
    /// Bytes of messages, and as many of cards.
    unindexed: usize,
}

impl Slice {
    /// At the start and the end of a conversation, and at a compaction.
    pub const PAUSE: Self = Self {
        expired: 100,
        unindexed: 256 << 10,
    };
    const COMMAND: Self = Self {
        expired: 2000,
        unindexed: 2 << 20,
    };
}

/// After this many slices the index is in so many pieces that merging them pays.
const SLICES_BEFORE_COMPACTING: u32 = 4;

pub struct Keeper<'a> {
    pub(in crate::ledger) ledger: &'a ContextLedger,
}

impl Keeper<'_> {
    /// Does one slice under the caller's lock.
    pub fn tend(&self, slice: Slice) -> Result<()> {
        let store = &self.ledger.store;
        let expired = self.ledger.eraser().expire(slice.expired)?;
        // The index drops a deleted message's words when it merges, which a large one does bit by
        // bit.
        if expired > 0 && store.archive_size(None)?.bytes <= 8 * slice.unindexed as u64 {
            store.compact_index()?;
        }
        store.index_words(slice.unindexed)
    }

    /// How many messages the index lacks.
    pub fn lag(&self) -> Result<u64> {
        let store = &self.ledger.store;
        Ok((store.newest_message_id()?.0 - store.indexed_message()?.0).max(0) as u64)
    }

    /// Does all of it, and lets hooks in between the slices. `progress` hears of the lag.
    pub fn complete(&self, progress: impl Fn(u64)) -> Result<()> {
        let store = &self.ledger.store;
        self.ledger.harvester().read_backlog(u64::MAX)?;
        self.ledger.eraser().finish()?;
        let mut slices = 0;
        while self.needs_tending()? {
            progress(self.lag()?);
            let transaction = store.begin()?;
            self.tend(Slice::COMMAND)?;
            slices += 1;
            let is_done = !self.needs_tending()?;
            if is_done && slices > SLICES_BEFORE_COMPACTING {
                store.compact_index()?;
            }
            transaction.commit()?;
            if is_done {
                break;
            }
            store.let_others_in();
        }
        Ok(())
    }

    fn needs_tending(&self) -> Result<bool> {
        let store = &self.ledger.store;
        let _view = store.begin_reading()?;
        Ok(self.lag()? > 0
            || !store.card_ids_after(store.indexed_card()?, 1)?.is_empty()
            || self.ledger.eraser().is_expiry_due()?)
    }

    /// Brings the archive up to date before a command reads it. A ledger that cannot be written is
    /// read as it is.
    pub fn freshen(&self, progress: impl Fn(u64)) -> Result<()> {
        match self.complete(progress) {
            Err(Error::ReadOnly | Error::Busy) => Ok(()),
            outcome => outcome,
        }
    }

    /// Reads the transcripts whose files an earlier release did not note, if it can write.
    pub fn complete_files(&self) -> Result<()> {
        match self.ledger.harvester().read_backlog(u64::MAX) {
            Err(Error::ReadOnly | Error::Busy) => Ok(()),
            outcome => outcome,
        }
    }

    /// The same, but only if a search could not read past the index's lag. The agent's tools seldom
    /// write.
    pub fn freshen_if_behind(&self) -> Result<()> {
        if self.lag()? > UNINDEXED_READ as u64 || !self.ledger.store.backlog(true, 1)?.is_empty() {
            self.freshen(|_| {})?;
        }
        Ok(())
    }

    /// The same for the cards alone, if the index lacks more than `lag` of them.
    pub fn freshen_cards(&self, lag: i64) -> Result<()> {
        let store = &self.ledger.store;
        if store.newest_card_id()?.0 - store.indexed_card()?.0 <= lag {
            return Ok(());
        }
        let index = || {
            let transaction = store.begin()?;
            while store.index_cards(Slice::COMMAND.unindexed)? {
                store.yield_if_due()?;
            }
            transaction.commit()
        };
        match index() {
            Err(Error::ReadOnly | Error::Busy) => Ok(()),
            outcome => outcome,
        }
    }
}
