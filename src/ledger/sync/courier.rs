//! A hook never touches the sync folder, since a call there can hang in a way that nothing ends. It
//! starts a courier: a process that syncs once and exits, and that the hook stops waiting for.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::machine::Machine;
use super::progress::Progress;
use super::{Errand, Link};
use crate::environment::Environment;
use crate::error::Result;
use crate::ledger::Workspace;
use crate::project::Project;

/// The word after `ledger hook`.
pub const VERB: &str = "courier";
/// The most that a hook waits for the folder, in all.
const FOR_THE_FOLDER: Duration = Duration::from_millis(150);
/// The same for the work on the ledger. The rest of a large merge is done in the background.
const FOR_THE_WORK: Duration = Duration::from_millis(1500);
/// The courier prints these as a wait for the folder begins and ends.
const WAITING: u8 = b'(';
const WORKING: u8 = b')';

pub struct Courier(Child);

impl Courier {
    /// It gets ready while the caller works, and goes once that calls [`Self::finish`]. `None` if
    /// there is nothing to sync.
    pub fn start(workspace: &Workspace, errand: Errand) -> Option<Self> {
        let project = &workspace.project;
        let is_send = errand == Errand::Send;
        if !Machine::file(&workspace.env)?.exists()
            || is_send && !Progress::file(&project.state_dir).exists()
        {
            return None;
        }
        let start = || {
            let mut command = Command::new(std::env::current_exe()?);
            command
                .args(["hook", VERB, if is_send { "send" } else { "exchange" }])
                .arg(&project.folder);
            // A host may end its hook's whole group.
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
        };
        match start() {
            Ok(child) => Some(Self(child)),
            Err(error) => {
                workspace.log.failure("sync_failed", error);
                None
            }
        }
    }

    /// Lets it go, and waits for as long as the caller can.
    pub fn finish(mut self) {
        drop(self.0.stdin.take());
        let Some(mut output) = self.0.stdout.take() else {
            return;
        };
        let (sender, signals) = mpsc::channel();
        let listen = move || {
            let mut bytes = [0; 256];
            while let Ok(length @ 1..) = output.read(&mut bytes)
                && sender.send(bytes[length - 1]).is_ok()
            {}
        };
        if std::thread::Builder::new().spawn(listen).is_err() {
            return;
        }
        let mut left = [FOR_THE_WORK, FOR_THE_FOLDER];
        let mut is_waiting = false;
        loop {
            let (began, left) = (Instant::now(), &mut left[usize::from(is_waiting)]);
            let Ok(signal) = signals.recv_timeout(*left) else {
                return;
            };
            *left = left.saturating_sub(began.elapsed());
            if left.is_zero() {
                return;
            }
            is_waiting = signal == WAITING;
        }
    }
}

/// Starts a courier and waits for it.
pub fn exchange(workspace: &Workspace) {
    if let Some(courier) = Courier::start(workspace, Errand::Exchange) {
        courier.finish();
    }
}

fn signal(is_waiting: bool) {
    let mut hook = io::stdout().lock();
    // The hook may have stopped listening.
    let _ = hook.write_all(&[if is_waiting { WAITING } else { WORKING }]);
    let _ = hook.flush();
}

/// The courier's own process. The failure of a ledger's run stands in its progress too.
pub fn run(errand: Errand, folder: &Path, env: &Environment) -> Result<()> {
    let workspace = Workspace::new(
        env.clone(),
        Project::of_conversation(Some(folder), "", env)?,
    );
    let wait_for_hook = || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
    };
    let carry = || {
        let mut link = Link::open_watched(env, signal)?;
        // Until the others know of a ledger, its files are no use to them.
        let told = link.tell_others(false);
        let mut outcome = link.sync(&workspace, errand, wait_for_hook);
        if errand != Errand::Send {
            outcome = outcome.and(link.sync(&workspace.global()?, errand, || {}));
        }
        if link.stored.as_ref() != Some(&link.machine) {
            outcome = outcome.and(link.tell_others(false));
        }
        outcome.and(told)
    };
    if let Err(error) = carry() {
        workspace.log.failure("sync_failed", error);
    }
    Ok(())
}
