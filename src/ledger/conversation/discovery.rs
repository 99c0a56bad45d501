//! Finds transcripts where the hosts keep them, for conversations that no hook has named.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

use crate::host::{self, Host, TranscriptFolder};
use crate::ledger::Workspace;
use crate::project::Project;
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
    pub fn past_conversations(&self) -> Vec<Found> {
        let mut found = Vec::new();
        for &host in host::ALL {
            let roots = self.project.worktree_roots();
            let folders = roots
                .iter()
                .flat_map(|root| host.transcript_folders(root, &self.env));
            let mut paths: Vec<_> = folders.flat_map(|folder| files_in(&folder)).collect();
            paths.sort();
            paths.dedup();
            found.extend(
                paths
                    .into_iter()
                    .filter_map(|path| self.conversation_at(host, path)),
            );
        }
        found.sort_by_key(|conversation| conversation.modified);
        found
    }

    fn conversation_at(&self, host: &'static dyn Host, path: PathBuf) -> Option<Found> {
        let transcript = Transcript::open(&path).ok()?;
        let (_, origin) = transcript
            .recognise()
            .ok()?
            .filter(|(found, _)| found.profile().name == host.profile().name)?;
        let project = match &origin.folder {
            // A subfolder that is gone since was still part of the project.
            Some(folder) if !folder.exists() && folder.starts_with(&self.project.root) => {
                self.project.clone()
            }
            Some(folder) => self.project_at(folder)?,
            None => self.project.clone(),
        };
        let modified = path.metadata().and_then(|file| file.modified()).ok()?;
        Some(Found {
            host,
            session: origin.session,
            path,
            project,
            bytes: transcript.length,
            modified,
        })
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
