//! Finds transcripts where the hosts keep them, for conversations that no hook has named.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, Result};
use crate::host::{self, Host, TranscriptFolder};
use crate::ledger::Workspace;
use crate::project::{Project, git};
use crate::time::Time;
use crate::transcript::{Transcript, is_compressed};

/// No host nests its transcripts deeper.
const MAX_DEPTH: usize = 6;

/// A past conversation of this project.
pub struct Found {
    pub host: &'static dyn Host,
    pub session: Option<String>,
    pub path: PathBuf,
    /// The worktree that it ran in.
    pub project: Project,
    pub bytes: u64,
    pub modified: Time,
}

impl Found {
    /// The time of its last message. A copied file has a later date of its own, and never an
    /// earlier one.
    pub fn ended(&self) -> Time {
        let last =
            Transcript::open(&self.path).and_then(|transcript| transcript.last_time(self.host));
        last.ok().flatten().unwrap_or(self.modified)
    }
}

/// A file that may be a conversation of this project, and was not read.
#[derive(serde::Serialize)]
pub struct Skip {
    pub path: PathBuf,
    pub cause: String,
}

enum Verdict {
    Ours(Box<Found>),
    /// With what the person is told.
    Unsure(String),
    /// It is empty, a subagent's, or another project's.
    Passed,
}

pub struct Past {
    pub found: Vec<Found>,
    pub skipped: Vec<Skip>,
}

impl Workspace {
    /// The transcript of a conversation, whichever folder it started in.
    pub fn find_transcript(&self, host: &dyn Host, session: &str) -> Option<PathBuf> {
        if let Some(path) = host.transcript_of(session, &self.env) {
            return Some(path);
        }
        let folders = host.transcript_folders(&self.project.root, &self.env);
        let anywhere = folders.iter().map(|folder| TranscriptFolder {
            prefix: String::new(),
            ..folder.clone()
        });
        let is_it = |path: &PathBuf| {
            path.file_stem()
                .is_some_and(|stem| stem.to_string_lossy().ends_with(session))
        };
        folders
            .iter()
            .cloned()
            .chain(anywhere)
            .find_map(|folder| files_in(&folder).into_iter().find(is_it))
    }

    /// The conversations of every host in every worktree of this project, oldest first.
    pub fn past_conversations(&self) -> Past {
        let mut found = Vec::new();
        let mut skipped = Vec::new();
        let roots = self.project.worktree_roots(&self.env);
        let branches = OnceCell::new();
        for &host in host::ALL {
            let mut folders: Vec<_> = roots
                .iter()
                .flat_map(|root| host.transcript_folders(root, &self.env))
                .collect();
            // A conversation can have moved on, or been had in a worktree that is gone.
            if host.profile().records_folder {
                folders.extend(host.transcript_folders(Path::new(""), &self.env));
            }
            folders.sort();
            folders.dedup();
            let mut paths: Vec<_> = folders.iter().flat_map(files_in).collect();
            match host.conversations_in_database(&self.env) {
                Ok(stored) => paths.extend(stored),
                Err(Error::Io { path, source, .. }) => skipped.push(Skip {
                    path,
                    cause: source.to_string(),
                }),
                Err(error) => self.log.failure("error", error),
            }
            paths.sort();
            paths.dedup();
            for path in paths {
                match self.conversation_at(host, &path, &roots, &branches) {
                    Ok(Verdict::Ours(conversation)) => found.push(*conversation),
                    Ok(Verdict::Unsure(cause)) => skipped.push(Skip { path, cause }),
                    Ok(Verdict::Passed) => {}
                    Err(_)
                        if !roots.iter().any(|root| {
                            lies_in(&path, &host.transcript_folders(root, &self.env))
                        }) => {}
                    Err(error) => skipped.push(Skip {
                        path,
                        cause: error.to_string(),
                    }),
                }
            }
        }
        found.sort_by_key(|conversation| conversation.modified);
        Past { found, skipped }
    }

    fn conversation_at(
        &self,
        host: &'static dyn Host,
        path: &Path,
        roots: &[PathBuf],
        branches: &OnceCell<Vec<String>>,
    ) -> Result<Verdict> {
        let transcript = Transcript::open_start(path)?;
        let origin = match transcript.recognise()? {
            Some((found, origin)) if found.profile().name == host.profile().name => origin,
            // Hosts keep their notes on a conversation in JSON files beside it.
            _ if transcript.length == 0
                || path
                    .extension()
                    .is_some_and(|extension| extension == "json") =>
            {
                return Ok(Verdict::Passed);
            }
            _ => {
                return Err(Error::invalid(
                    format!("it holds no conversation of {}", host.profile().title),
                    "",
                ));
            }
        };
        let project = match &origin.folder {
            Some(folder) if self.was_worktree(folder, origin.branch.as_deref(), branches) => {
                Project {
                    worktree: format!("{}~gone", folder.file_name().unwrap_or_default().display()),
                    folder: folder.clone(),
                    ..self.project.clone()
                }
            }
            // A subfolder that is gone since was still part of the project.
            Some(folder) if !folder.exists() && folder.starts_with(&self.project.root) => {
                self.project_at(folder).unwrap_or(self.project.clone())
            }
            Some(folder) => match self.project_at(folder) {
                Some(project) => project,
                None => match self.claimant(host, path, folder, &transcript, roots)? {
                    Some(project) => project,
                    None if self.may_have_been_worktree(folder) => {
                        let cause = format!(
                            "it was had in {}, which is gone. If that was a worktree of this \
                             project, run `ledger harvest` on it",
                            folder.display()
                        );
                        return Ok(Verdict::Unsure(cause));
                    }
                    None => return Ok(Verdict::Passed),
                },
            },
            None => self.project.clone(),
        };

        Ok(Verdict::Ours(Box::new(Found {
            host,
            session: origin.session,
            path: path.to_owned(),
            project,
            bytes: transcript.length,
            modified: transcript.modified,
        })))
    }

    /// The worktree of ours that has a conversation which began in some other folder: it moved
    /// there, or the person has moved its transcript after a rename.
    fn claimant(
        &self,
        host: &dyn Host,
        path: &Path,
        began_in: &Path,
        transcript: &Transcript,
        roots: &[PathBuf],
    ) -> Result<Option<Project>> {
        if began_in.as_os_str().is_empty() {
            return Ok(None);
        }
        if transcript.may_have_moved_to(roots)? {
            let moves = Transcript::open(path)?.moves(host)?;
            if let Some(project) = moves.iter().rev().find_map(|to| self.project_at(to)) {
                return Ok(Some(project));
            }
        }
        let is_filed_under = |root: &&PathBuf| {
            let folders = host.transcript_folders(root, &self.env);
            folders
                .iter()
                .any(|it| path.parent() == Some(&it.parent.join(&it.prefix)))
        };
        let root = roots
            .iter()
            .find(is_filed_under)
            .filter(|_| !began_in.exists());
        Ok(root.and_then(|root| self.project_at(root)))
    }

    /// Whether a folder that is gone stood near this one or had its name, on a branch that this
    /// repository has.
    fn was_worktree(
        &self,
        folder: &Path,
        branch: Option<&str>,
        branches: &OnceCell<Vec<String>>,
    ) -> bool {
        let root = &self.project.root;
        let name = root.file_name().unwrap_or_default();
        let is_near = root
            .parent()
            .is_some_and(|parent| folder.starts_with(parent));
        let is_ours = |branch: &str| {
            let own = branches.get_or_init(|| git::local_branches(root));
            Project::is_side_branch(branch) && own.iter().any(|own| own == branch)
        };
        (is_near && !folder.starts_with(root) || folder.ends_with(name))
            && !folder.exists()
            && Project::once_at(folder, &self.env).is_none()
            && branch.is_some_and(is_ours)
    }

    /// Whether a folder that is gone was named as this one's worktrees usually are.
    fn may_have_been_worktree(&self, folder: &Path) -> bool {
        let root = self.project.root.to_string_lossy();
        let folder_name = folder.to_string_lossy();
        let ending = folder_name.strip_prefix(&*root);
        ending.is_some_and(|ending| ending.starts_with(['-', '_', '.']))
            && !folder.exists()
            && Project::once_at(folder, &self.env).is_none()
    }

    fn any_project_at(&self, folder: &Path) -> Option<Project> {
        if folder == self.project.folder {
            Some(self.project.clone())
        } else if folder.exists() {
            Project::locate(folder, &self.env).ok()
        } else {
            Project::once_at(folder, &self.env)
        }
    }

    /// The project that is or was at `folder`, if it shares this ledger.
    pub fn project_at(&self, folder: &Path) -> Option<Project> {
        self.any_project_at(folder)
            .filter(|found| found.ledger_home == self.project.ledger_home)
    }

    pub fn is_anothers(&self, folder: &Path) -> bool {
        self.any_project_at(folder)
            .is_some_and(|found| found.ledger_home != self.project.ledger_home)
    }
}

fn lies_in(path: &Path, folders: &[TranscriptFolder]) -> bool {
    folders.iter().any(|folder| {
        path.strip_prefix(&folder.parent)
            .is_ok_and(|below| below.to_string_lossy().starts_with(&folder.prefix))
    })
}

fn files_in(folder: &TranscriptFolder) -> Vec<PathBuf> {
    let is_wanted = |entry: &DirEntry| {
        entry.depth() != 1
            || entry
                .file_name()
                .to_string_lossy()
                .starts_with(&folder.prefix)
    };
    let walk = WalkDir::new(&folder.parent)
        .min_depth(1)
        .max_depth(MAX_DEPTH)
        .follow_links(true);
    let paths = walk
        .into_iter()
        .filter_entry(is_wanted)
        .flatten()
        .filter(|entry| {
            folder
                .file_name
                .is_none_or(|name| entry.file_name() == name)
        })
        .map(DirEntry::into_path);
    paths
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "jsonl" || extension == "json")
                || is_compressed(path)
        })
        .collect()
}
