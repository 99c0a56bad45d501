//! How syncing stands, without changing anything.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde::Serialize;

use super::exchange::Exchange;
use super::machine::Machine;
use super::progress::Progress;
use super::{Link, sentence};
use crate::error::{Error, Result};
use crate::ledger::{ContextLedger, Workspace};
use crate::time::Time;

/// A folder that takes longer is taken to hang.
const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Serialize)]
pub struct Status {
    pub folder: PathBuf,
    /// Whether the present project is synced.
    pub chosen: bool,
    pub machines: Vec<MachineStatus>,
    /// Why nothing can be sent.
    pub failures: Vec<String>,
    /// A sentence for each file that cannot be read.
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct MachineStatus {
    pub name: String,
    pub id: String,
    pub this: bool,
    pub left: bool,
    pub last_heard: Option<Time>,
    /// Whether it syncs the present project.
    pub has_project: bool,
}

impl Status {
    /// `None` if this machine does not sync.
    pub fn of(here: &Arc<Workspace>) -> Result<Option<Self>> {
        let Some(machine) = Machine::load(&here.env)? else {
            return Ok(None);
        };
        let (sender, answer) = mpsc::channel();
        let workspace = here.clone();
        std::thread::spawn(move || {
            let look = || Link::open(&workspace.env)?.status(&workspace, true);
            sender.send(look())
        });
        let hangs = || {
            Error::invalid(
                format!(
                    "the sync folder {} does not answer",
                    machine.folder.display()
                ),
                "Nothing is lost meanwhile.",
            )
        };
        let failure = match answer.recv_timeout(PATIENCE) {
            Ok(Ok(status)) => return Ok(Some(status)),
            Ok(Err(error)) => error,
            Err(_) => hangs(),
        };
        let state_dir = &here.project.state_dir;
        Ok(Some(Self {
            chosen: machine.channel_of(state_dir).is_some(),
            folder: machine.folder,
            machines: Vec::new(),
            failures: vec![sentence(&failure)],
            problems: Vec::new(),
        }))
    }
}

impl Link {
    /// With `examines`, it tries the folder and every file that waits.
    pub fn status(&mut self, here: &Arc<Workspace>, examines: bool) -> Result<Status> {
        self.folder.check_there()?;
        let mut failures = Vec::new();
        let mut peers = Vec::new();
        for workspace in self.chosen_workspaces(here)? {
            let state_dir = &workspace.project.state_dir;
            let Some(channel) = self.machine.channel_of(state_dir).cloned() else {
                continue;
            };
            let mut exchange = Exchange::new(self, &workspace, channel);
            for file in exchange.unread(&[])?.iter().filter(|_| examines) {
                exchange.open(file);
            }
            if examines {
                let tried = exchange.link.folder.check_writable(&exchange.place);
                failures.extend(tried.err().as_ref().map(sentence));
                let last = exchange
                    .progress
                    .failure
                    .take()
                    .filter(|_| failures.is_empty());
                failures.extend(
                    last.map(|it| {
                        format!("The last try failed, and `ledger sync` tries again. {it}")
                    }),
                );
            }
            let is_here = *state_dir == here.project.state_dir;
            peers.extend(exchange.progress.peers.into_iter().map(|it| (it, is_here)));
        }
        failures.dedup();
        let chosen = self.is_chosen(&here.project) == Some(true);
        let mut machines = vec![MachineStatus {
            name: self.machine.name.clone(),
            id: self.machine.id.clone(),
            this: true,
            left: false,
            last_heard: Some(self.env.now),
            has_project: chosen,
        }];
        for other in self.others()? {
            let its = || {
                peers
                    .iter()
                    .filter(|((place, _), _)| place.starts_with(&other.id))
            };
            let last_file = its()
                .filter_map(|((_, peer), _)| Some(peer.newest.as_ref()?.1.time))
                .max();
            machines.push(MachineStatus {
                name: other.about.as_ref().map_or("unknown", |it| &it.name).into(),
                this: false,
                left: other.about.as_ref().is_some_and(|it| it.has_left),
                last_heard: last_file.max(other.about.as_ref().map(|it| it.time)),
                has_project: its().any(|(_, is_here)| *is_here),
                id: other.id.clone(),
            });
        }
        Ok(Status {
            folder: self.folder.path.clone(),
            chosen,
            machines,
            failures,
            problems: self.tally.problems.clone(),
        })
    }
}

impl ContextLedger {
    /// The machines whose ledgers or files may still hold what was forgotten here. It does not look
    /// at the folder.
    pub(crate) fn machines_behind(&self) -> Result<Vec<String>> {
        let state_dir = &self.workspace.project.state_dir;
        let machine = Machine::load(&self.workspace.env).ok().flatten();
        let Some((machine, channel)) = machine
            .as_ref()
            .and_then(|it| Some((it, it.channel_of(state_dir)?)))
        else {
            return Ok(Vec::new());
        };
        let mut progress = Progress::load(state_dir, &channel.id);
        let sum = progress.erased(self)?.sum;
        let is_behind = progress
            .published
            .is_none_or(|(published, _)| published != sum);
        let mut names = Vec::from_iter(
            is_behind.then(|| format!("{} (this machine's files in the folder)", machine.name)),
        );
        for peer in progress.peers.into_values() {
            if !peer.has_left
                && peer
                    .newest
                    .is_none_or(|(_, header)| header.erased.sum != sum)
            {
                names.push(peer.name);
            }
        }
        Ok(names)
    }
}
