//! A whole ledger in one file: a copy of the database that also holds the files beside it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::{Patience, Workspace};
use crate::error::{Error, IoContext, Result};
use crate::files::{self, Draft};
use crate::project::{Project, forgotten};
use crate::store::Store;

const MAX_FILE_BYTES: u64 = 256 << 20;

/// Each with its entry in `meta`.
fn carried_files(project: &Project) -> [(&'static str, PathBuf); 2] {
    [
        ("backup forgotten", forgotten::path(project)),
        ("backup config", project.config_path()),
    ]
}

impl Workspace {
    /// It shows the ledger at one moment, whatever hooks do meanwhile.
    pub fn back_up(&self, target: &Path) -> Result<()> {
        if !self.project.has_ledger() {
            return Err(Error::invalid(
                "this project has no ledger",
                "There is nothing to back up.",
            ));
        }
        if target.exists() {
            return Err(Error::invalid(
                format!("{} exists", target.display()),
                "Choose another name, or remove it.",
            ));
        }
        let draft = Draft::beside(target).context("write", target)?;
        Store::copy(&self.project.database(), draft.path())?;
        let copy = Store::open(draft.path(), Patience::Command)?;
        for (name, path) in carried_files(&self.project) {
            copy.set_meta(
                name,
                &files::read_text(&path, MAX_FILE_BYTES)?.unwrap_or_default(),
            )?;
        }
        drop(copy);
        draft.sync().context("write", target)?;
        draft.replace(target).context("write", target)
    }

    /// Adopts a backup. It works on a copy, and checks that first.
    pub fn restore(self: &Arc<Self>, backup: &Path) -> Result<()> {
        let folder = &self.project.state_dir;
        files::create_private_dir(folder)?;
        let scratch =
            TempDir::with_prefix_in("restore-", folder).context("create a folder in", folder)?;
        let unpacked = self.project.with_state_dir(scratch.path().to_owned());
        let mut copy = files::private()
            .write(true)
            .open(unpacked.database())
            .context("write", folder)?;
        let mut original = files::open_regular(backup).context("read", backup)?;
        std::io::copy(&mut original, &mut copy).context("copy", backup)?;
        drop(copy);
        match unpack(&unpacked) {
            Err(Error::Damaged(cause)) => Err(Error::invalid(
                format!("{} is no whole backup: {cause}", backup.display()),
                "Give a file that `ledger backup` wrote. An export goes to `ledger import`.",
            )),
            Err(error) => Err(error),
            Ok(()) => self.adopt(scratch.path()),
        }
    }
}

fn unpack(project: &Project) -> Result<()> {
    let store = Store::open(&project.database(), Patience::Command)?;
    store.check_integrity()?;
    for (name, path) in carried_files(project) {
        let content = store
            .meta(name)?
            .ok_or_else(|| Error::Damaged("it lacks a backup's parts".into()))?;
        if !content.is_empty() {
            fs::write(&path, content).context("write", &path)?;
        }
        store.set_meta(name, "")?;
    }
    Ok(())
}
