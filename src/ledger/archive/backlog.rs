//! Reads transcripts a second time, for the messages that were harvested while there was no
//! archive.
//!
//! It writes no card and leaves the conversation's own cursor alone.

use serde::{Deserialize, Serialize};

use super::archivist::{Archivist, Place};
use crate::error::{Error, Result};
use crate::host::{Entry, Message};
use crate::ledger::ContextLedger;
use crate::ledger::conversation::batches::Batches;
use crate::ledger::conversation::harvested_text::HarvestedText;
use crate::ledger::conversation::keys;
use crate::store::conversation_state::ArchiveState;
use crate::store::{Backlog, Conversation};
use crate::time::Time;
use crate::transcript::Transcript;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    offset: u64,
    reader: String,
    position: u64,
    exchange: u32,
    time: Option<Time>,
    archive: ArchiveState,
}

impl ContextLedger {
    /// Reads about `bytes` of the transcripts in the backlog, newest first, under the caller's
    /// lock. Returns whether that was all.
    pub(super) fn read_backlog(&self, bytes: u64) -> Result<bool> {
        /// Opening a transcript costs about as much as reading this many bytes.
        const OPENING: u64 = 16 * 1024;
        let mut left = bytes;
        while self.workspace.settings.archive.enabled
            && let Some(backlog) = self.store.next_backlog()?
        {
            if left == 0 {
                return Ok(false);
            }
            let conversation = backlog.conversation;
            let read = match self.read_again(backlog, left) {
                Err(error @ Error::Io { .. }) => {
                    self.workspace.log.failure("error", error);
                    self.store.clear_backlog(conversation)?;
                    0
                }
                read => read?,
            };
            left = left.saturating_sub(read + OPENING);
        }
        Ok(true)
    }

    /// Returns how many bytes it read.
    fn read_again(&self, backlog: Backlog, bytes: u64) -> Result<u64> {
        let conversation = self
            .store
            .conversation(backlog.conversation)?
            .unwrap_or_default();
        let path = conversation.transcript.as_deref();
        let Some(transcript) = path.map(Transcript::open_if_present).transpose()?.flatten() else {
            self.store.clear_backlog(backlog.conversation)?;
            return Ok(0);
        };
        let mut progress: Progress = serde_json::from_str(&backlog.progress).unwrap_or_default();
        let start = progress.offset.min(transcript.length);
        let archivist = Archivist::new(self, false)?;
        let batches = Batches::new(
            &transcript,
            conversation.host(),
            start,
            &progress.reader,
            &archivist.forgotten,
        )?;
        let mut has_more = false;
        // Bytes past `until` are the hooks' to read, with their cards.
        for batch in batches.until(backlog.until) {
            let batch = batch?;
            for entry in batch.entries {
                match entry {
                    Entry::Message(message) if archivist.was_unheard(&conversation, &message) => {}
                    Entry::Message(message) => progress.take(&archivist, &conversation, message)?,
                    Entry::Rewind { message } => {
                        archivist.rewind(&conversation, &message, progress.position)?;
                    }
                    _ => {}
                }
            }
            progress.offset = batch.cursor.offset;
            progress.reader = batch.reader;
            if progress.offset - start >= bytes {
                has_more = progress.offset < backlog.until;
                break;
            }
        }
        if has_more {
            let saved = serde_json::to_string(&progress).unwrap_or_default();
            self.store.save_backlog(&Backlog {
                progress: saved,
                ..backlog
            })?;
        } else {
            self.store.clear_backlog(backlog.conversation)?;
        }
        Ok(progress.offset.saturating_sub(start))
    }
}

impl Progress {
    /// Counts as the first reading did, so that the messages fall into their places.
    fn take(
        &mut self,
        archivist: &Archivist,
        conversation: &Conversation,
        mut message: Message<HarvestedText>,
    ) -> Result<()> {
        self.position += u64::from(!message.is_plan);
        self.exchange += u32::from(message.opens_exchange());
        self.time = message.time.or(self.time);
        let place = Place {
            position: self.position,
            exchange: self.exchange,
            time: self.time.unwrap_or(conversation.active_at),
        };
        archivist.screen(conversation, &mut self.archive, &mut message, place)?;
        if archivist.keep(conversation, &mut self.archive, &mut message, place)?
            && let Some(point) = keys::point_of(conversation, &message)
        {
            archivist.mark_prompt(conversation, point, place.position)?;
        }
        Ok(())
    }
}
