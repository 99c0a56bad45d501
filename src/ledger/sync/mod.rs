//! Keeps ledgers the same on several machines, through a folder that something else carries.
//!
//! Each machine writes only its own files, and reading another's is the engine's merge.

pub mod courier;
pub(crate) mod envelope;
mod exchange;
mod folder;
mod machine;
mod membership;
pub(crate) mod progress;
mod receive;
mod send;
mod status;

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

pub use self::envelope::Key;
use self::envelope::Refusal;
use self::exchange::Exchange;
use self::folder::{Folder, Watcher};
use self::machine::{About, Channel, Machine, Subject};
use self::progress::Progress;
pub use self::status::{MachineStatus, Status};
use super::Workspace;
use crate::environment::Environment;
use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::project::Project;
use crate::time::DAY;

/// How long to wait for another process that syncs.
const TURN: Duration = Duration::from_secs(5);

/// This machine's hold on the folder. One process has it at a time.
pub struct Link {
    env: Environment,
    machine: Machine,
    stored: Option<Machine>,
    folder: Folder,
    /// The other machines, once they have been looked for.
    others: Option<Vec<Other>>,
    pub tally: Tally,
    /// Is told what is under way, how much of it is done, and how much there is.
    pub on_progress: Box<dyn Fn(&'static str, u64, u64)>,
    _lock: File,
}

#[derive(Clone)]
struct Other {
    id: String,
    /// `None` if none of its files can be read.
    about: Option<About>,
    refusal: Option<Refusal>,
}

#[derive(Default, Serialize)]
pub struct Tally {
    /// Cards and messages.
    pub sent: u64,
    pub received: u64,
    /// The cards and messages here that lost words which were forgotten elsewhere.
    pub erased: u64,
    /// A sentence for each file that was not read.
    pub problems: Vec<String>,
}

/// What a run does for a ledger.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Errand {
    Send,
    Exchange,
    /// The same, and it reads its own files back to see that they are whole.
    Thorough,
}

fn sentence(error: &Error) -> String {
    format!(
        "{}. {}",
        crate::text::capitalised(&error.to_string()),
        error.hint()
    )
}

impl Tally {
    fn note(&mut self, error: &Error) {
        let sentence = sentence(error);
        if !self.problems.contains(&sentence) {
            self.problems.push(sentence);
        }
    }
}

impl Link {
    fn lock(env: &Environment, watcher: Watcher) -> Result<File> {
        let no_home =
            || Error::invalid("there is no home directory to keep the key in", "Set HOME.");
        let path = Machine::file(env)
            .ok_or_else(no_home)?
            .with_extension("lock");
        let lock = files::open_in_private_dir(files::private().write(true), &path)
            .context("create", &path)?;
        // Its holder may be stuck in the folder.
        watcher(true);
        let locked = files::lock_within(&lock, TURN);
        watcher(false);
        locked.map_err(|_| {
            Error::invalid(
                "another process is syncing, or waits for the sync folder",
                "Try again when it has ended.",
            )
        })?;
        Ok(lock)
    }

    pub fn open(env: &Environment) -> Result<Self> {
        Self::open_watched(env, |_| {})
    }

    fn open_watched(env: &Environment, watcher: Watcher) -> Result<Self> {
        let not_set_up = || {
            Error::invalid(
                "sync is not set up on this machine",
                "Run `ledger sync init FOLDER`, or `ledger sync join FOLDER` with the key.",
            )
        };
        Machine::file(env)
            .filter(|it| it.exists())
            .ok_or_else(not_set_up)?;
        let lock = Self::lock(env, watcher)?;
        let machine = Machine::load(env)?.ok_or_else(not_set_up)?;
        let mut link = Self::over(machine, env, lock, watcher);
        link.stored = Some(link.machine.clone());
        link.drop_erased_ledgers();
        Ok(link)
    }

    fn over(machine: Machine, env: &Environment, lock: File, watcher: Watcher) -> Self {
        Self {
            env: env.clone(),
            folder: Folder {
                path: machine.folder.clone(),
                key: machine.key.clone(),
                watcher,
            },
            machine,
            stored: None,
            others: None,
            tally: Tally::default(),
            on_progress: Box::new(|_, _, _| {}),
            _lock: lock,
        }
    }

    /// A ledger in a git folder may only be out of this container's sight, and sends all again.
    fn drop_erased_ledgers(&mut self) {
        let chosen = &mut self.machine.chosen;
        chosen.retain(|(state_dir, _)| Progress::file(state_dir).exists());
    }

    fn save(&mut self) -> Result<()> {
        if self.stored.as_ref() != Some(&self.machine)
            && let Some(path) = Machine::file(&self.env)
        {
            files::write_json(&path, &self.machine)?;
            self.stored = Some(self.machine.clone());
        }
        Ok(())
    }

    pub fn key(env: &Environment) -> Result<Key> {
        match Machine::load(env)? {
            Some(machine) => Ok(machine.key),
            None => Ok(Self::open(env)?.machine.key),
        }
    }

    /// `None` if the person has yet to be asked.
    pub fn is_chosen(&self, project: &Project) -> Option<bool> {
        match self.machine.channel_of(&project.state_dir) {
            Some(_) => Some(true),
            None => self
                .machine
                .declined
                .contains(&project.state_dir)
                .then_some(false),
        }
    }

    pub fn decline(&mut self, project: &Project) -> Result<()> {
        self.machine.declined.push(project.state_dir.clone());
        self.save()
    }

    pub fn choose(&mut self, workspace: &Arc<Workspace>) -> Result<()> {
        super::ContextLedger::open_without_rescoring(workspace, super::Patience::Command)?;
        workspace.register();
        let project = &workspace.project;
        self.add_channel(project.state_dir.clone(), Subject::of(project))
    }

    fn add_channel(&mut self, state_dir: PathBuf, subject: Subject) -> Result<()> {
        if self.machine.channel_of(&state_dir).is_none() {
            files::touch(&Progress::file(&state_dir))?;
            self.machine
                .declined
                .retain(|declined| *declined != state_dir);
            let id = folder::new_id()?;
            self.machine
                .chosen
                .push((state_dir, Channel { id, subject }));
        }
        self.save()
    }

    /// Those of all chosen projects, and the person's own.
    fn chosen_workspaces(&self, here: &Arc<Workspace>) -> Result<Vec<Arc<Workspace>>> {
        let mut all = vec![here.global()?];
        for known in here.known_projects() {
            if self.is_chosen(&known.project) == Some(true) {
                // A variable of this shell says nothing about another project.
                let env = match known.project.state_dir == here.project.state_dir {
                    true => self.env.clone(),
                    false => Environment {
                        vars: Default::default(),
                        ..self.env.clone()
                    },
                };
                all.push(Workspace::new(env, known.project));
            }
        }
        Ok(all)
    }

    /// One ledger that fails does not hold up the others.
    pub fn sync_all(&mut self, here: &Arc<Workspace>) -> Result<()> {
        self.folder.check_there()?;
        let mut outcome = Ok(());
        for workspace in self.chosen_workspaces(here)? {
            outcome = outcome.and(self.sync(&workspace, Errand::Thorough, || {}));
        }
        outcome.and(self.tell_others(false))
    }

    /// `ready` is called once all is open, and before anything is read of the ledger.
    fn sync(
        &mut self,
        workspace: &Arc<Workspace>,
        errand: Errand,
        ready: impl FnOnce(),
    ) -> Result<()> {
        let project = &workspace.project;
        if workspace.is_global() {
            self.add_channel(project.state_dir.clone(), Subject::EveryProject)?;
        }
        let mut chosen = self.machine.chosen.iter_mut();
        let Some((_, channel)) = chosen.find(|(folder, _)| *folder == project.state_dir) else {
            return Ok(());
        };
        if project
            .entry
            .as_ref()
            .is_some_and(|(entry, _)| entry.has(&project.state_dir))
        {
            channel.subject = Subject::of(project);
        }
        let channel = channel.clone();
        Exchange::run(self, workspace, channel, errand, ready)
    }

    fn others(&mut self) -> Result<Vec<Other>> {
        if self.others.is_none() {
            let mut others = Vec::new();
            for listed in self.folder.list("")? {
                if listed.is_folder
                    && listed.id() == Some(&listed.name)
                    && listed.name != self.machine.id
                {
                    others.push(self.other(listed.name)?);
                }
            }
            if others.is_empty() {
                self.folder.check_there()?;
            }
            self.others = Some(others);
        }
        Ok(self.others.clone().unwrap_or_default())
    }

    fn other(&mut self, id: String) -> Result<Other> {
        let mut refused = None;
        for file in self.folder.list(&id)?.iter().rev() {
            if file.is_folder || file.id().is_none() {
                continue;
            }
            let parse = |lines: Vec<u8>| envelope::parse::<About, ()>(&lines);
            match self.folder.read(&id, &file.name) {
                Ok(Some(opened)) => match opened.and_then(parse) {
                    Ok((about, _)) => {
                        return Ok(Other {
                            id,
                            about: Some(about),
                            refusal: None,
                        });
                    }
                    Err(refusal) => refused = Some((self.folder.path_of(&id, &file.name), refusal)),
                },
                Ok(None) => {}
                Err(error) => self.tally.note(&error),
            }
        }
        if let Some((path, refusal)) = &refused {
            self.tally.note(&folder::refused(path, *refusal));
        }
        Ok(Other {
            id,
            about: None,
            refusal: refused.map(|(_, refusal)| refusal),
        })
    }

    /// Describes this machine anew if it has changed, and else once a day. It removes the files of
    /// ledgers that are no longer chosen.
    fn tell_others(&mut self, has_left: bool) -> Result<()> {
        let Machine {
            id,
            name,
            chosen,
            told,
            ..
        } = &self.machine;
        let now = self.env.now;
        let channels: Vec<_> = chosen.iter().map(|(_, channel)| channel.clone()).collect();
        let listed = self.folder.list(id)?;
        let still_holds = |(file, about): &(String, About)| {
            let is_whole = || matches!(self.folder.read(id, file), Ok(Some(Ok(_))));
            about.channels == channels
                && about.time.0.abs_diff(now.0) < DAY as u64
                && !has_left
                && is_whole()
        };
        if !told.as_ref().is_some_and(still_holds) {
            let serial = told.as_ref().map_or(0, |(_, about)| about.serial + 1);
            let about = About {
                serial,
                name: name.clone(),
                time: now,
                has_left,
                channels: channels.clone(),
            };
            let mut lines = Vec::new();
            envelope::add_line(&mut lines, &about);
            self.machine.told = Some((self.folder.write(id, serial, &lines)?.0, about));
        }
        let current = self.machine.told.as_ref().map(|(file, _)| file);
        for old in listed {
            if Some(&old.name) != current && channels.iter().all(|it| it.id != old.name) {
                self.folder.remove(&self.machine.id, &old.name)?;
            }
        }
        self.save()
    }
}
