//! A whole ledger in one file: a copy of the database that also holds the files beside it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::adopt::{Adopted, Kin};
use super::{ContextLedger, Patience, Workspace};
use crate::card::FIRST_GLOBAL_ID;
use crate::error::{Error, IoContext, Result};
use crate::files::{self, Draft};
use crate::project::{Project, forgotten};
use crate::store::Store;

const MAX_FILE_BYTES: u64 = 256 << 20;

/// Each with its entry in `meta`.
fn carried_files(project: &Project) -> [(&'static str, PathBuf); 2] {
    [
        ("backup forgotten", forgotten::path(&project.state_dir)),
        ("backup config", project.config_path()),
    ]
}

impl Workspace {
    /// It shows the ledger at one moment, whatever hooks do meanwhile.
    pub fn back_up(self: &Arc<Self>, target: &Path) -> Result<()> {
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
        // Opening migrates it, which needs the files that lie beside it here.
        let ledger = ContextLedger::open_without_rescoring(self, Patience::Command)?;
        ledger.eraser().finish()?;
        let draft = Draft::beside(target).context("write", target)?;
        let migrated = &ledger.workspace.project;
        Store::copy(&migrated.database(), draft.path())?;
        let copy = Store::open(draft.path(), Patience::Command)?;
        let [list, _] = carried_files(migrated);
        let [_, config] = carried_files(&self.project);
        for (name, path) in [list, config] {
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
    pub fn restore(self: &Arc<Self>, backup: &Path) -> Result<Adopted> {
        let folder = &self.project.state_dir;
        let scratch = self.scratch()?;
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
            Ok(is_global) if is_global == self.is_global() => self.adopt(scratch.path(), Kin::Same),
            Ok(true) => Err(Error::invalid(
                format!("{} holds your cards for every project", backup.display()),
                "Restore it with `ledger backup --restore --global`.",
            )),
            Ok(false) => Err(Error::invalid(
                format!("{} holds one project's ledger", backup.display()),
                "Restore it in that project with `ledger backup --restore`, without --global.",
            )),
        }
    }
}

/// Returns whether it is of the person's own ledger.
fn unpack(project: &Project) -> Result<bool> {
    for (name, path) in carried_files(project) {
        let content = Store::meta_of(&project.database(), name)?
            .ok_or_else(|| Error::Damaged("it lacks a backup's parts".into()))?;
        if !content.is_empty() {
            fs::write(&path, content).context("write", &path)?;
        }
    }
    let store = Store::open(&project.database(), Patience::Command)?;
    store.check_integrity()?;
    for (name, _) in carried_files(project) {
        store.set_meta(name, "")?;
    }
    Ok(store.newest_card_id()?.0 >= FIRST_GLOBAL_ID - 1
        && store.recent_conversations(1)?.is_empty())
}
