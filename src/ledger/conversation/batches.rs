//! Reads and harvests a transcript in bounded batches. It needs no database, so on a long
//! transcript it runs on a second thread, ahead of the writing.

use std::sync::mpsc;
use std::thread;

use super::harvested_text::HarvestedText;
use crate::error::Result;
use crate::host::{Entry, Host};
use crate::store::Conversation;
use crate::text::echoes::Echoes;
use crate::tombstone::Marks;
use crate::transcript::{Cursor, Forward, Skipped, Transcript};

/// A batch ends at either limit, which bounds both its memory and the time that storing it takes.
const BATCH_BYTES: u64 = 1 << 20;
const BATCH_ITEMS: usize = 400;

pub struct Batch {
    pub entries: Vec<Entry<HarvestedText>>,
    /// Where the next batch starts, and the reader's state there.
    pub cursor: Cursor,
    pub reader: String,
    pub echoes: Echoes,
    pub skipped: Option<Skipped>,
    /// A typed command ends its batch. This is where its record starts.
    pub command_at: Option<u64>,
}

pub struct Batches<'a> {
    transcript: &'a Transcript,
    forward: Forward<'a>,
    forgotten: &'a Marks,
    echoes: Echoes,
    /// No record that starts here or later is read.
    end: u64,
    is_finished: bool,
}

impl<'a> Batches<'a> {
    /// Goes on from the conversation's cursor.
    pub fn new(
        transcript: &'a Transcript,
        host: &dyn Host,
        conversation: &Conversation,
        forgotten: &'a Marks,
    ) -> Result<Self> {
        let offset = conversation.cursor.offset;
        Ok(Self {
            transcript,
            forgotten,
            echoes: conversation.state.intake.echoes.clone(),
            end: u64::MAX,
            forward: Forward::new(transcript, host, offset, &conversation.reader)?,
            is_finished: false,
        })
    }

    pub fn until(self, end: u64) -> Self {
        Self { end, ..self }
    }

    /// Gives the batches to `consume`, which may stop early.
    pub fn feed<T>(
        mut self,
        mut consume: impl FnMut(&mut dyn Iterator<Item = Result<Batch>>) -> T,
    ) -> T {
        if !self.transcript.is_long_from(self.forward.offset) {
            return consume(&mut self);
        }
        let (sender, receiver) = mpsc::sync_channel(2);
        let read_ahead = thread::scope(|scope| {
            let batches = &mut self;
            let read = move || {
                for batch in batches {
                    if sender.send(batch).is_err() {
                        break;
                    }
                }
            };
            thread::Builder::new().spawn_scoped(scope, read).ok()?;
            Some(consume(&mut receiver.into_iter()))
        });
        match read_ahead {
            Some(outcome) => outcome,
            // At its limit of threads, a process still harvests.
            None => consume(&mut self),
        }
    }

    fn read(&mut self) -> Result<Batch> {
        let full_at = self.forward.bytes_read + BATCH_BYTES;
        let mut items = 0;
        let mut of_record = Vec::new();
        let mut entries = Vec::new();
        let mut command_at = None;
        while !self.is_finished
            && command_at.is_none()
            && self.forward.bytes_read < full_at
            && items < BATCH_ITEMS
        {
            let start = self.forward.offset;
            self.is_finished = start >= self.end || !self.forward.read(&mut of_record)?;
            for entry in of_record.drain(..) {
                let entry = entry.map_text(|text, is_plan| {
                    HarvestedText::new(text, is_plan, self.forgotten, &mut self.echoes)
                });
                items += 1;
                match &entry {
                    Entry::Message(message) => items += message.text.harvest.findings.len(),
                    Entry::Command(_) => command_at = Some(start),
                    _ => {}
                }
                entries.push(entry);
            }
        }
        let cursor = self.transcript.cursor_at(self.forward.offset)?;
        Ok(Batch {
            entries,
            cursor,
            reader: self.forward.save_reader(),
            echoes: self.echoes.clone(),
            skipped: self.forward.skipped.take(),
            command_at,
        })
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        if self.is_finished {
            return None;
        }
        let batch = self.read();
        self.is_finished |= batch.is_err();
        Some(batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_rows_of_a_database_end_a_batch_as_long_lines_do() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("opencode.db");
        let five_prompts = format!(
            "CREATE TABLE session_v2 AS
                 SELECT 'ses_1' id, NULL parent_id, '/' directory, 1 time_created;
             CREATE TABLE session_message AS
                 SELECT 'msg_' || value id, 'ses_1' session_id, value seq, 'user' type,
                     1 time_created, json_object('text', printf('%.*c', {}, 'a')) data
                 FROM json_each('[1, 2, 3, 4, 5]')",
            BATCH_BYTES / 2
        );
        let database = rusqlite::Connection::open(&path).unwrap();
        database.execute_batch(&five_prompts).unwrap();
        let transcript = Transcript::open(&path.join("ses_1")).unwrap();
        let forgotten = Marks::default();
        let host = crate::host::named("opencode").unwrap();
        let batches =
            Batches::new(&transcript, host, &Conversation::default(), &forgotten).unwrap();
        let sizes: Vec<_> = batches.map(|batch| batch.unwrap().entries.len()).collect();
        assert_eq!(sizes, [4, 4, 2]);
    }
}
