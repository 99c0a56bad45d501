//! Finds transcripts where the hosts keep them, for conversations that no hook has named.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, IoContext, Result};
use crate::host::{self, Host, TranscriptFolder};
use crate::ledger::Workspace;
use crate::project::Project;
use crate::time::Time;
use crate::transcript::Transcript;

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
    pub modified: SystemTime,
}

impl Found {
    /// The time of its last message. A copied file has a later date of its own, and never an
    /// earlier one.
    pub fn ended(&self) -> Time {
        let last =
            Transcript::open(&self.path).and_then(|transcript| transcript.last_time(self.host));
        last.ok().flatten().unwrap_or(Time::of(self.modified))
    }
}

/// A file that may be a conversation of this project, and was not read.
#[derive(serde::Serialize)]
pub struct Skip {
    pub path: PathBuf,
    pub cause: String,
}

pub struct Past {
    pub found: Vec<Found>,
    pub skipped: Vec<Skip>,
}

impl Workspace {
    /// The transcript of a conversation, whichever folder it started in.
    pub fn find_transcript(&self, host: &dyn Host, session: &str) -> Option<PathBuf> {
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
        for &host in host::ALL {
            let roots = self.project.worktree_roots();
            let folders = roots
                .iter()
                .flat_map(|root| host.transcript_folders(root, &self.env));
            let mut paths: Vec<_> = folders.flat_map(|folder| files_in(&folder)).collect();
            paths.sort();
            paths.dedup();
            for path in paths {
                match self.conversation_at(host, &path) {
                    Ok(conversation) => found.extend(conversation),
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

    /// `None` for a file that is rightly passed over: empty, a subagent's, or another project's.
    fn conversation_at(&self, host: &'static dyn Host, path: &Path) -> Result<Option<Found>> {
        let transcript = Transcript::open(path)?;
        let origin = match transcript.recognise()? {
            Some((found, origin)) if found.profile().name == host.profile().name => origin,
            // Hosts keep their notes on a conversation in JSON files beside it.
            _ if transcript.length == 0
                || path
                    .extension()
                    .is_some_and(|extension| extension == "json") =>
            {
                return Ok(None);
            }
            _ => {
                return Err(Error::invalid(
                    format!("it holds no conversation of {}", host.profile().title),
                    "",
                ));
            }
        };
        let project = match &origin.folder {
            // A subfolder that is gone since was still part of the project.
            Some(folder) if !folder.exists() && folder.starts_with(&self.project.root) => {
                self.project.clone()
            }
            Some(folder) => match self.project_at(folder) {
                Some(project) => project,
                None => return Ok(None),
            },
            None => self.project.clone(),
        };
        let modified = path
            .metadata()
            .and_then(|file| file.modified())
            .context("read", path)?;
        Ok(Some(Found {
            host,
            session: origin.session,
            path: path.to_owned(),
            project,
            bytes: transcript.length,
            modified,
        }))
    }

    /// The project at `folder`, if it still exists and shares this ledger.
    pub fn project_at(&self, folder: &Path) -> Option<Project> {
        let own = &self.project;
        let found = if folder == own.folder {
            own.clone()
        } else {
            Project::locate(folder, &self.env).ok()?
        };
        (found.state_dir == own.state_dir).then_some(found)
    }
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
        .map(DirEntry::into_path);
    paths
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "jsonl" || extension == "json")
        })
        .collect()
}
