//! Reads the files that the other machines have for one ledger.

use std::collections::HashSet;

use super::envelope;
use super::exchange::Exchange;
use super::folder::{self, Listed};
use super::progress::{Depth, Header, fingerprint, sum_of};
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::ledger::merge::merge_records;
use crate::ledger::merge::records::{Record, tombstones_in};

pub struct Unread {
    place: String,
    /// The name that it was given, and those under which it is there.
    id: String,
    names: Vec<String>,
    bytes: u64,
}

impl Exchange<'_> {
    /// A channel that has matched once goes on, whatever becomes of an origin.
    fn find_peers(&mut self) -> Result<()> {
        let others = self.link.others()?;
        let peers = &mut self.progress.peers;
        let before = peers.values().filter(|it| !it.has_left).count();
        peers.retain(|place, _| {
            let Some((machine, channel)) = place.split_once('/') else {
                return false;
            };
            let mut named = others.iter().filter(|other| other.id == machine);
            named.any(|it| {
                it.about
                    .as_ref()
                    .is_none_or(|about| about.channels.iter().any(|it| it.id == channel))
            })
        });
        let mut is_any_gone = peers.values().filter(|it| !it.has_left).count() < before;
        for other in &others {
            let Some(about) = &other.about else { continue };
            for channel in &about.channels {
                let place = format!("{}/{}", other.id, channel.id);
                let is_plain = channel.id.bytes().all(|it| it.is_ascii_hexdigit());
                if peers.contains_key(&place)
                    || is_plain && channel.subject.is_same_as(&self.channel.subject)
                {
                    let peer = peers.entry(place).or_default();
                    is_any_gone |= about.has_left && !peer.has_left;
                    peer.name.clone_from(&about.name);
                    peer.has_left = about.has_left;
                }
            }
        }
        // What came from there has to reach a later machine too.
        if is_any_gone {
            self.progress.published = None;
        }
        Ok(())
    }

    /// `own` are the files in its own place, of which it may have lost the memory.
    pub fn unread(&mut self, own: &[Listed]) -> Result<Vec<Unread>> {
        self.find_peers()?;
        let mut listings = Vec::new();
        for place in self.progress.peers.keys() {
            listings.push((place, self.link.folder.list(place)?));
        }
        let of_peers = listings.iter().map(|(place, files)| (*place, &files[..]));
        let mut unread: Vec<Unread> = Vec::new();
        let mut present = HashSet::new();
        for (place, files) in of_peers.chain([(&self.place, own)]) {
            for file in files.iter().filter(|file| !file.is_folder) {
                let Some(id) = file.id() else { continue };
                present.insert(id);
                match unread.last_mut() {
                    _ if self.progress.read.get(id) >= Some(&self.depth) => {}
                    Some(last) if last.id == id => last.names.push(file.name.clone()),
                    _ => unread.push(Unread {
                        place: place.clone(),
                        id: id.into(),
                        names: vec![file.name.clone()],
                        bytes: file.bytes,
                    }),
                }
            }
        }
        self.progress
            .read
            .retain(|id, _| present.contains(id.as_str()));
        Ok(unread)
    }

    /// The first copy that is whole. Where none is, the tally says why.
    pub fn open(&mut self, file: &Unread) -> Option<(Header, Vec<Record>)> {
        let folder = &self.link.folder;
        let mut failure = None;
        for name in &file.names {
            let error = match folder.read(&file.place, name) {
                Ok(None) => continue,
                Ok(Some(opened)) => match opened.and_then(|lines| envelope::parse(&lines)) {
                    Ok(content) => return Some(content),
                    Err(refusal) => folder::refused(&folder.path_of(&file.place, name), refusal),
                },
                Err(error) => error,
            };
            failure.get_or_insert(error);
        }
        if let Some(error) = failure.filter(|_| file.place != self.place) {
            self.link.tally.note(&error);
        }
        None
    }

    pub fn receive(&mut self, ledger: &ContextLedger, own: &[Listed]) -> Result<()> {
        let unread = self.unread(own)?;
        let all = unread.iter().map(|file| file.bytes).sum();
        let mut done = 0;
        for file in &unread {
            (self.link.on_progress)("Receiving", done, all);
            done += file.bytes;
            let Some((header, records)) = self.open(file) else {
                continue;
            };
            self.take(ledger, &header, records)?;
            self.progress.read.insert(file.id.clone(), self.depth);
            if let Some(peer) = self.progress.peers.get_mut(&file.place)
                && peer.newest.as_ref().is_none_or(|(id, _)| *id < file.id)
            {
                let mut header = header;
                header.erased.newest.clear();
                peer.newest = Some((file.id.clone(), header));
            }
            self.save()?;
        }
        Ok(())
    }

    fn take(
        &mut self,
        ledger: &ContextLedger,
        header: &Header,
        records: Vec<Record>,
    ) -> Result<()> {
        let store = &ledger.store;
        let tombstones = tombstones_in(&records);
        if !tombstones.is_empty() {
            let gone = ledger.eraser().erase_by(&tombstones)?;
            let cards = gone.cards.len() + gone.cut_cards.len();
            self.link.tally.erased +=
                (cards + gone.messages.len() + gone.cut_messages.len()) as u64;
            self.link.tally.problems.extend(gone.out_of_reach);
        }
        if self.depth == Depth::Forgetting {
            return Ok(());
        }
        let transaction = store.begin()?;
        ledger.index_tombstones()?;
        let mut unknown_there = store.tombstones()?;
        unknown_there.retain(|it| it.item.erases());
        if sum_of(&unknown_there) == header.erased.sum {
            unknown_there.clear();
        }
        unknown_there.retain(|it| !header.erased.newest.contains(&fingerprint(it)));
        let before = store.last_change()?;
        let merged = merge_records(ledger, records, &unknown_there, &self.link.machine.name)?;
        store.drop_changes_after(before)?;
        transaction.commit()?;
        store.let_others_in();
        self.link.tally.received += merged.changed_cards + merged.new_messages;
        Ok(())
    }
}
