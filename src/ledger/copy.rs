//! A throwaway copy of a ledger: for a dry run, or to read one that cannot be migrated where it lies.

use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use super::{ContextLedger, Workspace};

use crate::error::{IoContext, Result};
use crate::project::forgotten;
use crate::project::log::Log;
use crate::store::{Patience, Store};

impl Workspace {
    /// A dry run does the real work on it.
    pub fn rehearsal(&self) -> Result<ContextLedger> {
        // Beside the database if there is one, so that its text stays on the same disk.
        let parent = if self.project.has_ledger() {
            self.project.state_dir.clone()
        } else {
            std::env::temp_dir()
        };
        let ledger = self.copy_in(&parent)?;
        ledger.upkeep().apply_weights()?;
        Ok(ledger)
    }

    /// For a ledger of an older schema that is read-only. The copy refuses to be written too.
    pub(super) fn copy_to_read(&self) -> Result<ContextLedger> {
        let ledger = self.copy_in(&std::env::temp_dir())?;
        ledger.upkeep().apply_weights()?;
        ledger.archive_keeper().complete(|_| {})?;
        ledger.store.refuse_writes()?;
        Ok(ledger)
    }

    fn copy_in(&self, parent: &Path) -> Result<ContextLedger> {
        let folder =
            TempDir::with_prefix_in("dry-run-", parent).context("create a folder in", parent)?;
        let project = self.project.with_state_dir(folder.path().join("ledger"));
        crate::files::create_private_dir(&project.state_dir)?;
        if self.project.has_ledger() {
            Store::copy(&self.project.database(), &project.database())?;
            let [from, to] = [&self.project, &project].map(|it| forgotten::path(&it.state_dir));
            if from.exists() {
                let content = crate::files::read(&from, u64::MAX).context("read", &from)?;
                std::fs::write(&to, content).context("write", &to)?;
            }
        }
        let store = Store::open(&project.database(), Patience::Command)?;
        let workspace = Arc::new(Self {
            env: self.env.clone(),
            log: Log::nowhere(),
            project,
            settings: self.settings.clone(),
            problems: Vec::new(),
            met_global_damage: false.into(),
        });
        Ok(ContextLedger {
            _folder: Some(folder),
            ..ContextLedger::over(store, &workspace)
        })
    }
}
