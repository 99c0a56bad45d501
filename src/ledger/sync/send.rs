//! Writes one ledger's files: what has changed, or after an erasing all of them anew.

use super::envelope::{self, add_line};
use super::exchange::Exchange;
use super::folder::Listed;
use super::progress::{Depth, Erased, Header};
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::ledger::merge::records::{Gatherer, LISTED, Record};
use crate::time::DAY;
use crate::tombstone::Item;

/// A file ends after about so much, which bounds the memory and the lock that reading it takes.
const FILE_BYTES: usize = 1 << 20;
const PAGE: usize = 64;
/// Each turn writes a file. So many small ones are joined.
const SMALL_FILES: usize = 32;
const SMALL_BYTES: u64 = 128 << 10;
/// Where messages expire, the files are written anew this often.
const RENEWAL: i64 = 7 * DAY;

impl Exchange<'_> {
    pub fn must_rewrite(&mut self, ledger: &ContextLedger) -> Result<bool> {
        let Some((sum, time)) = self.progress.published else {
            return Ok(true);
        };
        let has_expired = self.workspace.settings.archive.keep_days.is_some()
            && self.link.env.now.0 - time.0 > RENEWAL;
        let is_on = self.depth > Depth::Forgetting;
        Ok(sum != self.progress.erased(ledger)?.sum
            || is_on && (self.progress.is_partial || has_expired))
    }

    /// `listed` are the files that were in its place at the start.
    pub fn send(&mut self, ledger: &ContextLedger, mut listed: Vec<Listed>) -> Result<()> {
        loop {
            if self.must_rewrite(ledger)? {
                self.begin_anew(ledger)?;
                listed.clear();
            }
            if self.depth == Depth::Forgetting || !self.send_next_file(ledger)? {
                break;
            }
        }
        // A carrier can bring back an old file of ours, or a copy of one.
        for file in listed {
            let is_read = file
                .id()
                .is_none_or(|id| self.progress.read.contains_key(id));
            if is_read && !self.progress.own.contains_key(&file.name) {
                self.link.folder.remove(&self.place, &file.name)?;
            }
        }
        self.join_small_files(ledger)
    }

    /// The old files go first. The ledger holds all that they should, and a full folder needs the room.
    pub fn begin_anew(&mut self, ledger: &ContextLedger) -> Result<()> {
        let store = &ledger.store;
        self.link.folder.check_there()?;
        ledger.archive_keeper().freshen(|_| {})?;
        let erased = self.progress.erased(ledger)?;
        self.progress.published = None;
        self.progress.own.clear();
        self.save()?;
        for old in self.link.folder.list(&self.place)? {
            self.link.folder.remove(&self.place, &old.name)?;
        }
        let mut tombstones = store.tombstones()?;
        // That one machine was off says nothing about another.
        tombstones.retain(|it| !matches!(it.item, Item::Pause(_)));
        for of_file in tombstones.chunks(100 * LISTED) {
            let mut lines = Vec::new();
            for some in of_file.chunks(LISTED) {
                add_line(&mut lines, &Record::Forgotten(some.to_vec()));
            }
            self.write(&lines, erased.clone())?;
        }
        self.progress.is_partial = self.depth == Depth::Forgetting;
        if !self.progress.is_partial {
            let transaction = store.begin()?;
            self.progress.sent_until = store.last_change()?;
            store.list_all_as_changed()?;
            transaction.commit()?;
        }
        self.progress.published = Some((erased.sum, self.link.env.now));
        self.save()
    }

    /// Returns whether there was anything to send.
    fn send_next_file(&mut self, ledger: &ContextLedger) -> Result<bool> {
        let store = &ledger.store;
        let erased = self.progress.erased(ledger)?;
        let view = store.begin_reading()?;
        let mut gatherer = Gatherer::new(store, &self.link.machine.name);
        let (mut lines, mut counted) = (Vec::new(), 0);
        let mut until = self.progress.sent_until;
        while lines.len() < FILE_BYTES
            && let page = store.changes_after(until, PAGE)?
            && !page.is_empty()
        {
            for (serial, changed) in page {
                if lines.len() >= FILE_BYTES {
                    break;
                }
                gatherer.add(changed)?;
                until = serial;
                for record in gatherer.records.drain(..) {
                    counted +=
                        u64::from(matches!(record, Record::Card { .. } | Record::Message(_)));
                    add_line(&mut lines, &record);
                }
            }
        }
        if until == self.progress.sent_until {
            return Ok(false);
        }
        let last = store.last_change()?;
        drop(view);
        (self.link.on_progress)("Sending", until as u64, last as u64);
        if !lines.is_empty() {
            self.write(&lines, erased)?;
        }
        self.link.tally.sent += counted;
        self.progress.sent_until = until;
        self.save()?;
        if lines.len() >= FILE_BYTES {
            self.drop_what_is_sent(ledger)?;
        }
        Ok(true)
    }

    fn drop_what_is_sent(&self, ledger: &ContextLedger) -> Result<()> {
        let transaction = ledger.store.begin()?;
        ledger.store.drop_changes_before(self.progress.sent_until)?;
        transaction.commit()
    }

    fn write(&mut self, records: &[u8], erased: Erased) -> Result<()> {
        let mut lines = Vec::new();
        add_line(
            &mut lines,
            &Header {
                time: self.link.env.now,
                erased,
            },
        );
        lines.extend(records);
        self.progress.serial += 1;
        let (name, bytes) = self
            .link
            .folder
            .write(&self.place, self.progress.serial, &lines)?;
        self.progress.read.insert(name.clone(), Depth::All);
        self.progress.own.insert(name, bytes);
        Ok(())
    }

    fn join_small_files(&mut self, ledger: &ContextLedger) -> Result<()> {
        let small = self
            .progress
            .own
            .iter()
            .filter(|(_, bytes)| **bytes < SMALL_BYTES);
        let small: Vec<_> = small
            .map(|(name, _)| name.clone())
            .take(SMALL_FILES)
            .collect();
        if small.len() < SMALL_FILES {
            return Ok(());
        }
        let mut records = Vec::new();
        let mut erased = Erased::default();
        for name in &small {
            let lines = self
                .link
                .folder
                .read(&self.place, name)?
                .and_then(Result::ok)
                .unwrap_or_default();
            let (first, rest) = lines.split_at(memchr::memchr(b'\n', &lines).unwrap_or(0));
            let Ok((header, _)) = envelope::parse::<Header, ()>(first) else {
                self.progress.published = None;
                return Ok(());
            };
            erased = header.erased;
            records.extend(&rest[1..]);
        }
        self.write(&records, erased)?;
        self.progress.own.retain(|name, _| !small.contains(name));
        self.save()?;
        for name in &small {
            self.link.folder.remove(&self.place, name)?;
        }
        self.drop_what_is_sent(ledger)
    }
}
