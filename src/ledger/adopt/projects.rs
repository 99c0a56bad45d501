//! All of the person's ledgers, and which of them have lost their project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use crate::error::{Error, Result};
use crate::ledger::Workspace;
use crate::project::registry::{self, Registered};
use crate::project::{Project, clones, in_git};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Whereabouts {
    /// The project of the current folder.
    Here,
    Elsewhere,
    /// Its ledger is there, and no folder leads to it.
    Orphan,
    /// It lay in the git folder of a repository that has moved or is deleted.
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
            let root = own.main_root();
            all.push(KnownProject {
                root,
                whereabouts: Whereabouts::Here,
                project: own.clone(),
            });
        }
        let waiting = own.waiting_ledger(&self.env).map(|state_dir| Registered {
            root: own.root.clone(),
            state_dir,
            worktree: String::new(),
        });
        let clones = clones::all(&self.env);
        for known in registry::all(&self.env).into_iter().chain(waiting) {
            if known.state_dir == own.state_dir {
                continue;
            }
            let stored = own.with_state_dir(known.state_dir.clone());
            let of_clones = clones
                .iter()
                .filter(|it| it.has(&known.state_dir))
                .map(|it| &it.root);
            let roots = [&known.root].into_iter().chain(of_clones);
            let mut located = roots.filter_map(|root| Project::locate(root, &self.env).ok());
            let found = located.find(|it| it.state_dir == known.state_dir);
            let (whereabouts, root, project) = match found {
                _ if !stored.has_ledger() => (Whereabouts::Gone, known.root.clone(), stored),
                Some(found) => (Whereabouts::Elsewhere, found.root.clone(), found),
                None => (Whereabouts::Orphan, known.root.clone(), stored),
            };
            all.push(KnownProject {
                root,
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

    /// The ledger that `folder` has or had, or that lies in it. One that no folder leads to comes first.
    pub fn ledger_of(&self, folder: &Path) -> Result<KnownProject> {
        let folder = resolved(&self.env.current_dir.join(folder));
        let is_it =
            |known: &KnownProject| known.root == folder || known.project.state_dir == folder;
        let mut named: Vec<_> = self.known_projects().into_iter().filter(is_it).collect();
        named.retain(|known| known.whereabouts != Whereabouts::Gone);
        named.sort_by_key(|known| known.whereabouts == Whereabouts::Orphan);
        if let Some(known) = named.pop() {
            return Ok(known);
        }
        let (whereabouts, project) = match Project::locate(&folder, &self.env) {
            // The folder of a ledger from another home.
            Ok(_) if in_git::holds_ledger(&folder) => (
                Whereabouts::Elsewhere,
                self.project.with_state_dir(folder.clone()),
            ),
            Ok(project) => match project.waiting_ledger(&self.env) {
                Some(waiting) => (Whereabouts::Elsewhere, project.with_state_dir(waiting)),
                None => (Whereabouts::Elsewhere, project),
            },
            Err(_) => (
                Whereabouts::Orphan,
                Project::outside_git(folder.clone(), &self.env)?,
            ),
        };
        if project.has_ledger() {
            return Ok(KnownProject {
                root: folder,
                whereabouts,
                project,
            });
        }
        Err(Error::invalid(
            format!("{} has no ledger", folder.display()),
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
