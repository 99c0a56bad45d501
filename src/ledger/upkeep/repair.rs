//! What happens to a damaged database: it is set aside, never deleted, and the person is told once.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use crate::card::{Author, Card, Kind};
use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::ledger::cards::life_cycle::Era;
use crate::ledger::{ContextLedger, Workspace};
use crate::project::forgotten::{Forgotten, Item};
use crate::project::known_transcripts;
use crate::store::{ArchivedMessage, CardKey, Change, Conversation, Patience, Scope, Store};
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

    /// The databases that were set aside, oldest first.
    pub fn set_aside(&self) -> Vec<PathBuf> {
        let paths = fs::read_dir(&self.project.state_dir)
            .into_iter()
            .flatten()
            .flatten();
        let is_database = |name: &str| name.starts_with(SET_ASIDE);
        let mut paths: Vec<_> = paths
            .filter(|entry| entry.file_name().to_str().is_some_and(is_database))
            .map(|entry| entry.path())
            .collect();
        paths.sort();
        paths
    }

    /// The news of a damaged database, for exactly one caller.
    pub fn take_damage_notice(&self) -> Option<&'static str> {
        fs::remove_file(self.project.state_dir.join(UNTOLD)).ok()?;
        Some(
            "The ledger's database was damaged. It is set aside, and a new one has begun. \
             Run `ledger doctor --repair` to get the cards back.",
        )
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
    /// The databases that were set aside and that no repair has tried yet.
    pub fn unsalvaged(&self) -> Vec<PathBuf> {
        let mut paths = self.set_aside();
        paths.retain(|path| !ends_with(path, SALVAGED) && !ends_with(path, UNREAD));
        paths
    }

    pub fn repair(self: &Arc<Self>) -> Result<Repair> {
        if self.project.has_ledger() {
            self.set_aside_if_damaged()?;
        }
        self.take_damage_notice();
        let ledger = ContextLedger::open_in(self, Patience::Command)?;
        let mut repair = Repair::default();
        let mut files = Vec::new();
        for path in self.set_aside() {
            if !ends_with(&path, SALVAGED) {
                files.push((ledger.salvage_cards(&path, &mut repair)?, path));
            }
        }
        for known in known_transcripts::newest(&self.project, usize::MAX)
            .iter()
            .rev()
        {
            repair.harvested += ledger.harvest_known(known, Era::Replayed)?;
        }
        // A transcript knows its messages' places best, so the salvage adds only those that none
        // has.
        for (ending, path) in files {
            ledger.salvage_messages(&path, &mut repair)?;
            mark(&path, ending)?;
        }
        ledger.complete_archive()?;
        Ok(repair)
    }
}

fn ends_with(path: &Path, ending: &str) -> bool {
    path.to_string_lossy().ends_with(ending)
}

/// Renames a file that was set aside, to say how its salvage ended.
fn mark(path: &Path, ending: &str) -> Result<()> {
    fs::rename(path, marked(path, ending)).context("move", path)
}

fn marked(path: &Path, ending: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!("{}{ending}", name.trim_end_matches(UNREAD)))
}

/// A card of a damaged database, without what was forgotten after that was set aside.
fn remembered(
    old: &Card,
    scope: &Scope,
    forgotten: &Forgotten,
    set_aside_at: Time,
) -> Option<Card> {
    let session = old.source.conversation.as_deref().unwrap_or_default();
    let keys = [scope, &Scope::of_session(session)]
        .map(|scope| CardKey::new(old.kind, scope, &old.text).into());
    if keys
        .into_iter()
        .chain([Item::conversation(session)])
        .any(|item| forgotten.when(item) >= Some(set_aside_at))
    {
        return None;
    }
    let mut card = Card {
        text: forgotten.cut_from(&old.text),
        ..old.clone()
    };
    // Which message a sentence came from is not known, so after any later forgetting none is kept.
    if forgotten.newest() >= Some(set_aside_at) {
        card.anchor.cited_in = None;
    }
    Some(card)
}

/// The time in the name of a database that was set aside.
fn set_aside_at(path: &Path) -> Time {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Time(
        name.split('-')
            .nth(1)
            .and_then(|time| time.parse().ok())
            .unwrap_or(0),
    )
}

impl ContextLedger {
    /// Returns the ending that the file's name is to get.
    fn salvage_cards(&self, path: &Path, repair: &mut Repair) -> Result<&'static str> {
        let read = || {
            let damaged = Store::open_damaged(path)?;
            Ok((damaged.salvage()?, damaged))
        };
        let (salvage, damaged) = match read() {
            Ok(read) => read,
            Err(error @ Error::Io { .. }) => return Err(error),
            Err(error) => {
                let path = marked(path, UNREAD);
                repair.losses.push(format!(
                    "No card of {} could be read: {error}. It is kept, and \
                    each repair tries it again.",
                    path.display()
                ));
                return Ok(UNREAD);
            }
        };
        self.adopt_all(&salvage.cards, &damaged, set_aside_at(path))?;
        repair.salvaged += salvage.cards.len() as u64;
        let path = marked(path, SALVAGED);
        if salvage.unreadable > 0 {
            repair.losses.push(format!(
                "Up to {} of {} could not be read.",
                count(salvage.unreadable, "card"),
                path.display()
            ));
        }
        if !salvage.lost_columns.is_empty() {
            repair.losses.push(format!(
                "{} has lost {}, so its cards come back without that.",
                path.display(),
                salvage.lost_columns.join(", ")
            ));
        }
        Ok(SALVAGED)
    }

    fn salvage_messages(&self, path: &Path, repair: &mut Repair) -> Result<()> {
        // That the file cannot be read at all has been said with its cards.
        let Ok(damaged) = Store::open_damaged(path) else {
            return Ok(());
        };
        let Ok(ids) = damaged.salvageable_message_ids() else {
            return Ok(());
        };
        let transaction = self.store.begin()?;
        let forgotten = self.forgotten()?;
        let mut unreadable = 0;
        for id in ids {
            match damaged.message(id) {
                Ok(Some(message)) => {
                    repair.messages += u64::from(self.adopt_message(
                        message,
                        &damaged,
                        set_aside_at(path),
                        &forgotten,
                    )?);
                }
                Ok(None) => {}
                Err(_) => unreadable += 1,
            }
            self.store.yield_if_due()?;
        }
        if unreadable > 0 {
            repair.losses.push(format!(
                "Up to {} could not be read. Those that a transcript still holds are back.",
                count(unreadable, "archived message")
            ));
        }
        transaction.commit()
    }

    /// Returns whether the archive lacked it.
    fn adopt_message(
        &self,
        old: ArchivedMessage,
        damaged: &Store,
        set_aside_at: Time,
        forgotten: &Forgotten,
    ) -> Result<bool> {
        let lost = || Conversation {
            host: crate::host::DEFAULT.profile().name.into(),
            session: format!("salvaged-{}-{}", set_aside_at.0, old.conversation),
            ..Conversation::default()
        };
        let former = damaged
            .conversation(old.conversation)
            .ok()
            .flatten()
            .unwrap_or_else(lost);
        // What was forgotten before the damage is out of that database already.
        let items = [Item::Message(old.key), Item::conversation(&former.session)];
        if items
            .into_iter()
            .any(|item| forgotten.when(item) >= Some(set_aside_at))
            || self.store.has_message(old.key)?
        {
            return Ok(false);
        }
        let mut conversation =
            self.conversation_or_new(&self.workspace.project, former.host, former.session)?;
        if conversation.active_at < old.time {
            conversation.active_at = old.time;
            conversation.branch = old.branch.clone().or(conversation.branch);
            self.store.update_conversation(&conversation)?;
        }
        self.store.insert_message(&ArchivedMessage {
            conversation: conversation.id,
            text: forgotten.cut_from(&old.text),
            ..old
        })
    }

    /// Takes over the cards of a damaged database.
    fn adopt_all(
        &self,
        cards: &[(Card, Scope)],
        damaged: &Store,
        set_aside_at: Time,
    ) -> Result<()> {
        let transaction = self.store.begin()?;
        for key in self.store.inherit_forgotten(damaged)? {
            // Reading a transcript again has brought it back. One that the person said anew stays.
            let back = self
                .store
                .card_by_key(key)?
                .filter(|card| card.last_said < set_aside_at);
            if let Some(card) = back
                && !matches!(damaged.card_by_key(key), Ok(Some(_)))
            {
                self.store.delete_card(&card)?;
                self.store.compact_indexes()?;
            }
        }
        let forgotten = self.forgotten()?;
        for (card, scope) in cards {
            if let Some(card) = remembered(card, scope, &forgotten, set_aside_at) {
                self.adopt(&card, scope, damaged)?;
            }
            self.store.yield_if_due()?;
        }
        transaction.commit()
    }

    fn adopt(&self, old: &Card, scope: &Scope, damaged: &Store) -> Result<()> {
        let conversation = match old.source.host.clone().zip(old.source.conversation.clone()) {
            Some((host, session)) => Some(
                self.conversation_or_new(&self.workspace.project, host, session)?
                    .id,
            ),
            None => None,
        };
        // A request's scope holds its conversation's number in the old database.
        let scope = match old.kind {
            Kind::Request if conversation.is_none() && old.source.message.is_some() => {
                return Ok(());
            }
            Kind::Request if conversation.is_some() => Scope::of(old.kind, "", conversation),
            _ => scope.clone(),
        };
        let key = CardKey::new(old.kind, &scope, &old.text);
        let mut card = Card {
            turn: self
                .writer()
                .turn_at(old.last_said, old.author == Author::User)?,
            ..old.clone()
        };
        card.rank = self.writer().rank(&card);
        let id = match self.store.card_by_key(key)? {
            // It was forgotten since. One that the old database holds and also lists was said anew.
            None if self.store.is_forgotten(key)?
                && !damaged.is_forgotten(key).unwrap_or(false) =>
            {
                return Ok(());
            }
            None => self.store.insert_card(key, &scope, conversation, &card)?,
            // Hooks have harvested it again since. What the person did to it in between stands.
            Some(new) if new.last_said > old.last_said && new.author == Author::User => {
                return Ok(());
            }
            Some(new)
                if self
                    .store
                    .history_of(new.id)?
                    .iter()
                    .any(|entry| entry.time > old.last_said) =>
            {
                return Ok(());
            }
            Some(new) => {
                self.store.update_card(&Card { id: new.id, ..card })?;
                new.id
            }
        };
        if damaged.is_marked_ref(old.id).unwrap_or(false) {
            self.store.mark_ref(id)?;
        }
        self.writer()
            .record_change(id, Change::Salvaged, &self.person(), None)
    }
}
