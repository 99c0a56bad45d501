//! A throwaway copy of a ledger, on which a dry run does the real work.

use std::sync::Arc;

use tempfile::TempDir;

use super::{ContextLedger, Patience, Workspace};
use crate::environment::Environment;
use crate::error::{IoContext, Result};
use crate::project::forgotten;
use crate::project::log::Log;
use crate::store::Store;

pub struct Rehearsal {
    pub ledger: ContextLedger,
    /// It goes after the ledger, which writes its log there as it closes.
    _folder: TempDir,
}

impl Workspace {
    pub fn rehearsal(self: &Arc<Self>) -> Result<Rehearsal> {
        // Beside the database if there is one, so that its text stays on the same disk.
        let parent = if self.project.has_ledger() {
            self.project.state_dir.clone()
        } else {
            std::env::temp_dir()
        };
        let folder =
            TempDir::with_prefix_in("dry-run-", &parent).context("create a folder in", &parent)?;
        let mut project = self.project.clone();
        project.state_dir = folder.path().join("ledger");
        crate::files::create_private_dir(&project.state_dir)?;
        if self.project.has_ledger() {
            Store::copy(&self.project.database(), &project.database())?;
            let listed = forgotten::path(&self.project.state_dir);
            if listed.exists() {
                std::fs::copy(&listed, forgotten::path(&project.state_dir))
                    .context("copy", &listed)?;
            }
        }
        let workspace = Arc::new(Self {
            // Without a data folder it is put on no list of projects.
            env: Environment {
                data_dir: None,
                ..self.env.clone()
            },
            log: Log::new(&project.state_dir, self.env.now),
            project,
            settings: self.settings.clone(),
            problems: Vec::new(),
        });
        Ok(Rehearsal {
            ledger: ContextLedger::open_in(&workspace, Patience::Command)?,
            _folder: folder,
        })
    }
}
