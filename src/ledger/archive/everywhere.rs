//! Asks all of the person's projects one question. Only their own command does that.

use std::sync::Arc;

use crate::environment::Environment;
use crate::error::Result;
use crate::ledger::Workspace;
use crate::project::{Project, registry};

impl Workspace {
    /// This project and every other that has a ledger, and a sentence for each that is no longer
    /// where it was.
    pub fn all_projects(self: &Arc<Self>) -> (Vec<Arc<Self>>, Vec<String>) {
        let mut found = vec![self.clone()];
        let mut missing = Vec::new();
        for known in registry::all(&self.env) {
            if found
                .iter()
                .any(|other| other.project.state_dir == known.state_dir)
            {
                continue;
            }
            match locate(&known, &self.env) {
                Ok(Some(project)) => found.push(Self::new(self.env.clone(), project)),
                _ => missing.push(format!(
                    "{} has moved or is gone, and was not asked.",
                    known.root.display()
                )),
            }
        }
        (found, missing)
    }
}

fn locate(known: &registry::Registered, env: &Environment) -> Result<Option<Project>> {
    let project = Project::locate(&known.root, env)?;
    Ok((project.state_dir == known.state_dir && project.has_ledger()).then_some(project))
}
