//! All of the person's ledgers, and which of them have lost their project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use crate::error::{Error, Result};
use crate::ledger::Workspace;
use crate::project::{Project, registry};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Whereabouts {
    /// The project of the current folder.
    Here,
    Elsewhere,
    /// Its ledger is there, and no folder leads to it.
    Orphan,
    /// It lay inside a repository that has moved or is deleted.
    Gone,
}

pub struct KnownProject {
    pub root: PathBuf,
    pub whereabouts: Whereabouts,
    /// Its ledger. For an orphan, nothing else of it is true.
    pub project: Project,
}

impl Workspace {
    /// By root. This project is among them if it has a ledger.
    pub fn known_projects(&self) -> Vec<KnownProject> {
        let own = &self.project;
        let mut all = Vec::new();
        if own.has_ledger() {
            let root = own.main_checkout().unwrap_or(own.root.clone());
            all.push(KnownProject {
                root,
                whereabouts: Whereabouts::Here,
                project: own.clone(),
            });
        }
        for known in registry::all(&self.env) {
            let stored = own.with_state_dir(known.state_dir.clone());
            let (whereabouts, project) = match Project::locate(&known.root, &self.env) {
                _ if known.state_dir == own.state_dir => continue,
                _ if !stored.has_ledger() => (Whereabouts::Gone, stored),
                Ok(found) if found.state_dir == known.state_dir => (Whereabouts::Elsewhere, found),
                _ => (Whereabouts::Orphan, stored),
            };
            all.push(KnownProject {
                root: known.root,
                whereabouts,
                project,
            });
        }
        all.sort_by(|a, b| a.root.cmp(&b.root));
        all
    }

    /// The folders that orphans belonged to.
    pub fn orphans(&self) -> Vec<PathBuf> {
        let all = self.known_projects().into_iter();
        all.filter(|known| known.whereabouts == Whereabouts::Orphan)
            .map(|known| known.root)
            .collect()
    }

    /// The orphans that this folder may be, after a rename or a move.
    pub fn likely_orphans(&self) -> Vec<PathBuf> {
        let own = &self.project.root;
        let mut orphans = self.orphans();
        orphans.retain(|root| root.parent() == own.parent() || root.file_name() == own.file_name());
        orphans
    }

    /// This project and every other that has a ledger, and a sentence for each that is no longer
    /// where it was.
    pub fn all_projects(self: &Arc<Self>) -> (Vec<Arc<Self>>, Vec<String>) {
        let mut found = vec![self.clone()];
        let mut missing = Vec::new();
        for known in self.known_projects() {
            match known.whereabouts {
                Whereabouts::Here => {}
                Whereabouts::Elsewhere => found.push(Self::new(self.env.clone(), known.project)),
                Whereabouts::Orphan | Whereabouts::Gone => missing.push(format!(
                    "{} has moved or is gone, and was not asked.",
                    known.root.display()
                )),
            }
        }
        (found, missing)
    }

    /// The other ledger that `folder` has or had, or that lies in it.
    pub fn ledger_of(&self, folder: &Path) -> Result<KnownProject> {
        let folder = resolved(&self.env.current_dir.join(folder));
        let is_it =
            |known: &KnownProject| known.root == folder || known.project.state_dir == folder;
        let mut named: Vec<_> = self.known_projects().into_iter().filter(is_it).collect();
        named.retain(|known| {
            matches!(
                known.whereabouts,
                Whereabouts::Orphan | Whereabouts::Elsewhere
            )
        });
        named.sort_by_key(|known| known.whereabouts == Whereabouts::Orphan);
        if let Some(known) = named.pop() {
            return Ok(known);
        }
        let (whereabouts, project) = match Project::locate(&folder, &self.env) {
            Ok(project) => (Whereabouts::Elsewhere, project),
            Err(_) => (
                Whereabouts::Orphan,
                Project::outside_git(folder.clone(), &self.env)?,
            ),
        };
        let cause = if !project.has_ledger() {
            "has no ledger"
        } else if project.state_dir == self.project.state_dir {
            "has this project's own ledger"
        } else {
            return Ok(KnownProject {
                root: folder,
                whereabouts,
                project,
            });
        };
        Err(Error::invalid(
            format!("{} {cause}", folder.display()),
            "`ledger projects` lists the ledgers.",
        ))
    }
}

/// The real path, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    match (
        dunce::canonicalize(path),
        path.parent().zip(path.file_name()),
    ) {
        (Ok(real), _) => real,
        (Err(_), Some((parent, name))) => resolved(parent).join(name),
        (Err(_), None) => path.to_owned(),
    }
}
