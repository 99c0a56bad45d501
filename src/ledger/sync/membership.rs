//! A machine begins a folder, joins one, leaves it, or is retired from it.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::envelope::{Key, Refusal};
use super::exchange::Exchange;
use super::machine::Machine;
use super::progress::{Depth, Progress};
use super::{Errand, Link, folder};
use crate::environment::Environment;
use crate::error::{Error, IoContext, Result};
use crate::ledger::{Patience, Workspace};
use crate::{files, text};

const NAME_CHARS: usize = 40;

/// Whether what the person typed is a machine's name, or the start of its id.
fn is_called(typed: &str, name: Option<&str>, id: &str) -> bool {
    name.is_some_and(|name| name.eq_ignore_ascii_case(typed))
        || typed.len() >= 4 && id.starts_with(typed)
}

impl Link {
    /// With a key it joins the machines that are in the folder, and without one it is the first.
    /// The projects that were chosen for another folder stay chosen.
    pub fn set_up(
        path: &Path,
        key: Option<Key>,
        name: Option<&str>,
        env: &Environment,
    ) -> Result<Self> {
        let lock = Self::lock(env, |_| {})?;
        let is_first = key.is_none();
        // Its parent may be a drive that is not mounted.
        if is_first && !path.exists() {
            fs::create_dir(path).context("create the sync folder", path)?;
        }
        let path = dunce::canonicalize(path).unwrap_or(env.current_dir.join(path));
        let old = Machine::load(env).ok().flatten();
        if let Some(old) = old
            .clone()
            .filter(|old| old.folder == path && key.as_ref() == Some(&old.key))
        {
            let mut link = Self::over(old, env, lock, |_| {});
            link.drop_erased_ledgers();
            return Ok(link);
        }
        let machine = Machine {
            folder: path,
            key: key.map_or_else(|| files::random().map(Key), Ok)?,
            id: folder::new_id()?,
            name: String::new(),
            chosen: Vec::new(),
            declined: old
                .as_ref()
                .map(|old| old.declined.clone())
                .unwrap_or_default(),
            told: None,
        };
        let mut link = Self::over(machine, env, lock, |_| {});
        link.check_entry(is_first)?;
        link.folder.check_writable("")?;
        link.machine.name = link.free_name(name, old.as_ref())?;
        if let Some(old) = old {
            // Nothing could erase from them any more.
            let _ = fs::remove_dir_all(old.folder.join(&old.id));
            link.others = None;
            for (state_dir, channel) in old.chosen {
                if Progress::file(&state_dir).exists() {
                    link.add_channel(state_dir, channel.subject)?;
                }
            }
        }
        link.save()?;
        Ok(link)
    }

    fn check_entry(&mut self, is_first: bool) -> Result<()> {
        let others = self.others()?;
        let path = self.folder.path.display();
        let has = |refusal| others.iter().any(|it| it.refusal == Some(refusal));
        let (cause, hint) = match (is_first, others.iter().any(|it| it.about.is_some())) {
            (true, _) if !others.is_empty() => (
                format!("{path} is a sync folder already"),
                "Join it with `ledger sync join` and its key, which `ledger sync key` shows, or choose an empty one.",
            ),
            (false, false) if has(Refusal::OtherKey) => (
                format!("that is the wrong key for {path}"),
                "`ledger sync key` shows it on the other machine.",
            ),
            (false, false) if has(Refusal::Newer) => (
                format!("{path} has a newer format than this release reads"),
                "Upgrade context-ledger on this machine.",
            ),
            (false, false) => (
                format!("{path} holds no whole file of another machine"),
                "Wait until its files have arrived, or begin with `ledger sync init`.",
            ),
            _ => return Ok(()),
        };
        Err(Error::invalid(cause, hint))
    }

    fn free_name(&mut self, wanted: Option<&str>, old: Option<&Machine>) -> Result<String> {
        let host = gethostname::gethostname().to_string_lossy().into_owned();
        let known = wanted
            .or(old.map(|old| old.name.as_str()))
            .filter(|it| !it.trim().is_empty());
        let base = text::one_line(known.or(host.split('.').next()).unwrap_or_default());
        let base = text::cut_chars(&base, NAME_CHARS);
        let mut others = self.others()?;
        others.retain(|other| old.is_none_or(|old| old.id != other.id));
        let taken: Vec<_> = others
            .into_iter()
            .filter_map(|it| Some(it.about?.name))
            .collect();
        let mut name = base.to_string();
        let mut number = 1;
        while taken.contains(&name) {
            number += 1;
            name = format!("{base}-{number}");
        }
        Ok(name)
    }

    /// This machine keeps its ledgers, and leaves in the folder only what it has forgotten. Returns
    /// why it could not, if the folder is out of reach.
    pub fn leave(mut self, here: &Arc<Workspace>) -> Result<Option<Error>> {
        let workspaces = self.chosen_workspaces(here)?;
        let failure = self.withdraw(&workspaces).err();
        for workspace in &workspaces {
            files::remove(&Progress::file(&workspace.project.state_dir))?;
            if let Ok(Some(ledger)) = workspace.existing_ledger(Patience::Command) {
                let transaction = ledger.store.begin()?;
                ledger.store.stop_listing_changes()?;
                transaction.commit()?;
            }
        }
        if let Some(file) = Machine::file(&self.env) {
            files::remove(&file)?;
        }
        Ok(failure)
    }

    fn withdraw(&mut self, workspaces: &[Arc<Workspace>]) -> Result<()> {
        self.folder.check_there()?;
        for workspace in workspaces {
            self.sync(workspace, Errand::Exchange, || {})?;
            let channel = self
                .machine
                .channel_of(&workspace.project.state_dir)
                .cloned();
            if let Some((channel, ledger)) =
                channel.zip(workspace.existing_ledger(Patience::Command)?)
            {
                let mut exchange = Exchange::new(self, workspace, channel);
                exchange.depth = Depth::Forgetting;
                exchange.begin_anew(&ledger)?;
            }
        }
        self.tell_others(true)
    }

    /// Publishes again what came from another machine, and deletes its files. Unless `is_sure`, it
    /// refuses if they hold what this machine has not read. Returns its name.
    pub fn retire(&mut self, name: &str, is_sure: bool, here: &Arc<Workspace>) -> Result<String> {
        let mut named = self.others()?;
        named.retain(|other| {
            let own = other.about.as_ref().map(|about| about.name.as_str());
            is_called(name, own, &other.id)
        });
        let [lost] = &named[..] else {
            let how_many = if named.is_empty() {
                "no other machine is"
            } else {
                "several machines are"
            };
            return Err(Error::invalid(
                format!("{how_many} called {name:?}"),
                "`ledger sync status` gives each one's name and id.",
            ));
        };
        self.sync_all(here)?;
        let mut kept = Vec::new();
        let workspaces = self.chosen_workspaces(here)?;
        for workspace in &workspaces {
            let state_dir = &workspace.project.state_dir;
            let Some(channel) = self.machine.channel_of(state_dir) else {
                continue;
            };
            let mut progress = Progress::load(state_dir, &channel.id);
            for place in progress.peers.keys() {
                let is_read = |file: &folder::Listed| {
                    file.id()
                        .is_none_or(|id| progress.read.get(id) == Some(&Depth::All))
                };
                if self.folder.list(place)?.iter().all(is_read) {
                    kept.push(place.clone());
                }
            }
            progress.published = None;
            progress.save(state_dir)?;
        }
        let mut unread = Vec::new();
        for listed in self.folder.list(&lost.id)? {
            if listed.is_folder && !kept.contains(&format!("{}/{}", lost.id, listed.name)) {
                let mut channels = lost.about.iter().flat_map(|about| &about.channels);
                let channel = channels.find(|channel| channel.id == listed.name);
                unread.push(channel.map_or("an unknown project", |it| it.subject.name()));
            }
        }
        if !unread.is_empty() && !is_sure {
            return Err(Error::invalid(
                format!(
                    "its files hold what this machine has not read, of {}",
                    text::one_line(&unread.join(", "))
                ),
                "Run `ledger sync` in those projects first, or add --yes to delete the files anyway.",
            ));
        }
        self.sync_all(here)?;
        self.folder.remove("", &lost.id)?;
        self.others = None;
        Ok(lost
            .about
            .as_ref()
            .map_or(lost.id.clone(), |about| about.name.clone()))
    }

    pub fn is_this(&self, name: &str) -> bool {
        is_called(name, Some(&self.machine.name), &self.machine.id)
    }
}
