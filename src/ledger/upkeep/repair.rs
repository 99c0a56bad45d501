//! What happens to a damaged database: it is set aside, the person is told once, and a repair merges
//! what can still be read of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::json;

use super::Upkeep;
use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::ledger::admit::Origin;
use crate::ledger::merge::{Source, merge};
use crate::ledger::{ContextLedger, Workspace};
use crate::project::{forgotten, known_transcripts};
use crate::store::{Losses, Patience, Store};
use crate::text::count;
use crate::time::Time;

const SET_ASIDE: &str = "ledger.db.damaged-";
const SALVAGED: &str = ".salvaged";
/// Ends the name of a file that a repair could not read. Each later repair tries it again.
const UNREAD: &str = ".unread";
const UNTOLD: &str = "damage-untold";
/// How long to wait for another process that is setting the database aside.
const TURN: Duration = Duration::from_secs(5);

impl Workspace {
    /// Sets the database aside if it really is damaged, and starts a new one.
    pub fn set_aside_if_damaged(&self) -> Result<()> {
        let folder = &self.project.state_dir;
        let database = self.project.database();
        // Several hooks can meet the damage at once, and the later ones must not set aside the new
        // database.
        let lock_path = folder.join("repair.lock");
        let lock = files::private()
            .write(true)
            .open(&lock_path)
            .context("create", &lock_path)?;
        files::lock_within(&lock, TURN).context("lock", &lock_path)?;
        let Err(Error::Damaged(cause)) =
            Store::open(&database, Patience::Hook).and_then(|store| store.check_integrity())
        else {
            return Ok(());
        };
        let aside = folder.join(format!(
            "{SET_ASIDE}{}-{}",
            self.env.now.0,
            std::process::id()
        ));
        Store::start_afresh(&database, &aside)?;
        self.log.record(
            "set_aside",
            json!({ "cause": cause, "file": aside.to_string_lossy() }),
        );
        let untold = folder.join(UNTOLD);
        files::private()
            .append(true)
            .open(&untold)
            .context("create", &untold)?;
        Ok(())
    }

    /// Oldest first.
    pub fn set_aside(&self) -> Vec<SetAside> {
        let entries = fs::read_dir(&self.project.state_dir)
            .into_iter()
            .flatten()
            .flatten();
        let mut found: Vec<_> = entries
            .map(|entry| SetAside { path: entry.path() })
            .collect();
        found.retain(|file| file.name().starts_with(SET_ASIDE));
        found.sort_by(|a, b| a.path.cmp(&b.path));
        found
    }

    fn take_damage_notice(&self) -> bool {
        fs::remove_file(self.project.state_dir.join(UNTOLD)).is_ok()
    }

    /// The news of a damaged database, for exactly one caller.
    pub fn take_damage_notices(&self) -> Vec<String> {
        let mut damaged = Vec::new();
        if self.take_damage_notice() {
            damaged.push("The ledger's database");
        }
        if self.met_global_damage.load(Ordering::Relaxed)
            && let Ok(global) = self.global()
        {
            if let Err(error) = global.set_aside_if_damaged() {
                self.log.failure("error", error);
            }
            if global.take_damage_notice() {
                damaged.push("The database of your cards for every project");
            }
        }
        let notice = |database| {
            format!(
                "{database} was damaged. It is set aside, and a new one has begun. \
                 Run `ledger doctor --repair` in a terminal to get the cards back."
            )
        };
        damaged.into_iter().map(notice).collect()
    }
}

/// A damaged database. Its name says when it was set aside, and how its salvage ended.
pub struct SetAside {
    pub path: PathBuf,
}

impl SetAside {
    fn name(&self) -> String {
        self.path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into()
    }

    pub fn is_salvaged(&self) -> bool {
        self.name().ends_with(SALVAGED)
    }

    pub fn is_unread(&self) -> bool {
        self.name().ends_with(UNREAD)
    }

    fn time(&self) -> Time {
        let time = self
            .name()
            .split('-')
            .nth(1)
            .and_then(|time| time.parse().ok());
        Time(time.unwrap_or(0))
    }

    fn mark(&self, ending: &str) -> Result<PathBuf> {
        let marked = self
            .path
            .with_file_name(format!("{}{ending}", self.name().trim_end_matches(UNREAD)));
        fs::rename(&self.path, &marked).context("move", &self.path)?;
        Ok(marked)
    }
}

/// What `doctor --repair` got back.
#[derive(Clone, Debug, Default)]
pub struct Repair {
    pub salvaged: u64,
    pub harvested: u64,
    /// Those that no transcript holds any more.
    pub messages: u64,
    /// What could not be read, a sentence each.
    pub losses: Vec<String>,
}

impl Workspace {
    pub fn repair(self: &Arc<Self>) -> Result<Repair> {
        if self.project.has_ledger() {
            self.set_aside_if_damaged()?;
        }
        self.take_damage_notice();
        let ledger = ContextLedger::open_in(self, Patience::Command)?;
        // A transcript knows its messages' places best, so it comes before the salvage.
        let mut harvested = 0;
        let known = known_transcripts::newest(&self.project, usize::MAX);
        for known in known.iter().rev().filter(|_| self.settings.enabled) {
            harvested += ledger.harvester().harvest_known(known, Origin::Past)?;
        }
        let repair = ledger.upkeep().salvage_set_aside()?;
        ledger.archive_keeper().complete(|_| {})?;
        Ok(Repair {
            harvested,
            ..repair
        })
    }
}

impl Upkeep<'_> {
    pub(in crate::ledger) fn salvage_set_aside(&self) -> Result<Repair> {
        let mut repair = Repair::default();
        for damaged in self.ledger.workspace.set_aside() {
            if !damaged.is_salvaged() {
                self.salvage(&damaged, &mut repair)?;
            }
        }
        Ok(repair)
    }

    fn salvage(&self, damaged: &SetAside, repair: &mut Repair) -> Result<()> {
        if damaged.path.metadata().is_ok_and(|file| file.len() == 0) {
            repair.losses.push(
                "The database was empty or gone. Only what a transcript still holds is back; \
                 `ledger backup --restore` brings in a backup."
                    .into(),
            );
            return files::remove(&damaged.path);
        }
        let workspace = &self.ledger.workspace;
        let scratch = workspace.scratch()?;
        let database = workspace
            .project
            .with_state_dir(scratch.path().into())
            .database();
        let mut known_then = forgotten::read(&workspace.project.state_dir, 0)?;
        known_then.retain(|tombstone| tombstone.time < damaged.time());
        forgotten::append(scratch.path(), &known_then)?;
        let read = || {
            let losses = Store::salvage(&damaged.path, &database)?;
            Ok((Store::open(&database, Patience::Command)?, losses))
        };
        let (store, losses) = match read() {
            Ok(read) => read,
            Err(error @ (Error::Io { .. } | Error::Database(_))) => return Err(error),
            Err(error) => {
                repair.losses.push(format!(
                    "No card of {} could be read: {error}. It is kept, and each repair tries it \
                     again.",
                    damaged.mark(UNREAD)?.display()
                ));
                return Ok(());
            }
        };
        let merged = merge(
            self.ledger,
            Source {
                store: &store,
                worktree: "",
            },
        )?;
        repair.salvaged += merged.cards;
        repair.messages += merged.new_messages;
        let has_no_card = merged.cards == 0 && losses.cards > 0;
        let path = damaged.mark(if has_no_card { UNREAD } else { SALVAGED })?;
        if merged.is_behind && !has_no_card {
            files::remove(&path)?;
        }
        repair.losses.extend(describe(&losses, &path));
        Ok(())
    }
}

fn describe(losses: &Losses, path: &Path) -> Vec<String> {
    let path = path.display();
    let mut lines = Vec::new();
    if losses.cards > 0 {
        lines.push(format!(
            "Up to {} of {path} could not be read.",
            count(losses.cards, "card")
        ));
    }
    if losses.messages > 0 {
        lines.push(format!(
            "Up to {} could not be read. Those that a transcript still holds are back.",
            count(losses.messages, "archived message")
        ));
    }
    if !losses.columns.is_empty() {
        let columns = losses.columns.join(", ");
        lines.push(format!(
            "{path} has lost {columns}, so its cards may come back without that."
        ));
    }
    lines
}
