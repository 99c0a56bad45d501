//! How far one ledger has sent and received. It lies beside the database and not in it, so that a
//! turn's end needs no second commit. If it is lost, all is read and sent again.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::Settings;
use crate::error::{IoContext, Result};
use crate::files;
use crate::ledger::ContextLedger;
use crate::project::forgotten;
use crate::text;
use crate::time::Time;
use crate::tombstone::{Item, Tombstone};

/// A file names so many of the newest tombstones that its machine knew.
const NAMED_TOMBSTONES: usize = 256;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub channel: String,
    /// Of the database's list of changes, and the last of those that was sent.
    pub epoch: String,
    pub sent_until: i64,
    /// The number of the last file written.
    pub serial: u32,
    /// The files that it has in the folder, each with its size.
    pub own: BTreeMap<String, u64>,
    /// What those had forgotten, and when they were begun. `None` has them written anew.
    pub published: Option<(i64, Time)>,
    /// They hold only forgetting, since the project was off.
    pub is_partial: bool,
    pub read: BTreeMap<String, Depth>,
    /// By their places in the folder.
    pub peers: BTreeMap<String, Peer>,
    /// With the length of `forgotten.jsonl` for which it holds.
    erased: Option<(u64, Erased)>,
    /// Of the last try, with its hint.
    pub failure: Option<String>,
}

/// How much of a file is taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Depth {
    Forgetting,
    Cards,
    All,
}

/// The same project's ledger on another machine.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Peer {
    pub name: String,
    pub has_left: bool,
    /// The name and the first line of its newest file.
    pub newest: Option<(String, Header)>,
}

/// The first line of a file of records. It is stored as JSON, so a name here never changes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub time: Time,
    pub erased: Erased,
}

/// The tombstones by which a ledger has been erased.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Erased {
    /// Of them all.
    pub sum: i64,
    /// Of those in spite of which words can come back.
    pub newest: Vec<i64>,
}

pub fn fingerprint(tombstone: &Tombstone) -> i64 {
    text::fingerprint(&[serde_json::json!(tombstone).to_string().as_bytes()])
}

/// The same in any order.
pub fn sum_of(tombstones: &[Tombstone]) -> i64 {
    tombstones
        .iter()
        .map(fingerprint)
        .fold(0, i64::wrapping_add)
}

impl Depth {
    pub fn allowed_by(settings: &Settings) -> Self {
        match (settings.enabled, settings.archive.enabled) {
            (false, _) => Self::Forgetting,
            (true, false) => Self::Cards,
            (true, true) => Self::All,
        }
    }
}

impl Progress {
    /// While it is there, the ledger is the one that the person chose.
    pub fn file(state_dir: &Path) -> PathBuf {
        state_dir.join("synced.json")
    }

    pub fn load(state_dir: &Path, channel: &str) -> Self {
        let stored = files::read_json::<Self>(&Self::file(state_dir));
        stored.filter(|it| it.channel == channel).unwrap_or(Self {
            channel: channel.into(),
            ..Self::default()
        })
    }

    /// It overwrites in place, which spares the disk a flush.
    pub fn save(&self, state_dir: &Path) -> Result<()> {
        let path = Self::file(state_dir);
        let write = || {
            let mut json = serde_json::to_vec(self)?;
            let mut file = files::private().create(false).write(true).open(&path)?;
            json.resize(json.len().max(file.metadata()?.len() as usize), b' ');
            file.write_all(&json)
        };
        write().context("write", &path)
    }

    /// It first completes any erasing that is under way.
    pub fn erased(&mut self, ledger: &ContextLedger) -> Result<Erased> {
        let length = forgotten::length(&ledger.workspace.project.state_dir)?;
        if let Some((_, erased)) = self.erased.as_ref().filter(|(known, _)| *known == length) {
            return Ok(erased.clone());
        }
        let (mut tombstones, unswept) = {
            ledger.eraser().finish()?;
            let _view = ledger.store.begin_reading()?;
            (
                ledger.store.tombstones()?,
                ledger.store.unswept_tombstones()?,
            )
        };
        tombstones.retain(|it| it.item.erases() && !unswept.contains(it));
        tombstones.sort_by_key(|it| std::cmp::Reverse(it.time));
        let can_return =
            |it: &&Tombstone| matches!(it.item, Item::Card(_) | Item::Text(_) | Item::Echo(_));
        let erased = Erased {
            sum: sum_of(&tombstones),
            newest: tombstones
                .iter()
                .filter(can_return)
                .take(NAMED_TOMBSTONES)
                .map(fingerprint)
                .collect(),
        };
        self.erased = Some((length, erased.clone()));
        Ok(erased)
    }
}
