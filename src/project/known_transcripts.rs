//! A list of the transcripts that hooks have named, kept beside the database.
//!
//! It is what is left to go by when the database was locked, full or damaged.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{IoContext, Result};
use crate::files;
use crate::project::Project;

const FILE: &str = "transcripts.jsonl";
/// Past this the older half goes. Hosts delete their transcripts long before.
const MAX_BYTES: usize = 512 * 1024;
/// Room for two paths and an id. One far longer line would make the whole list unreadable.
const MAX_LINE_BYTES: usize = 16 * 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Known {
    pub host: String,
    pub session: String,
    pub transcript: PathBuf,
    pub folder: PathBuf,
}

/// The list as it is written.
pub fn content(state_dir: &Path) -> Vec<u8> {
    files::read(&state_dir.join(FILE), 16 * MAX_BYTES as u64).unwrap_or_default()
}

/// The `limit` newest, newest first.
pub fn newest(project: &Project, limit: usize) -> Vec<Known> {
    newest_in(&project.state_dir, limit)
}

/// The folder of the last conversation of the ledger in `state_dir`.
pub fn last_folder(state_dir: &Path) -> Option<PathBuf> {
    Some(newest_in(state_dir, 1).pop()?.folder)
}

pub(super) fn newest_in(state_dir: &Path, limit: usize) -> Vec<Known> {
    let content = content(state_dir);
    content
        .rsplit(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .take(limit)
        .collect()
}

pub fn add(project: &Project, known: &Known) -> Result<()> {
    let Some(line) = serde_json::to_string(known)
        .ok()
        .filter(|line| line.len() <= MAX_LINE_BYTES)
    else {
        return Ok(());
    };
    let path = project.state_dir.join(FILE);
    let content = content(&project.state_dir);
    // The break comes first, so that a line cut short by a full disk spoils no other.
    let line = format!("\n{line}");
    if content.ends_with(line.as_bytes()) {
        return Ok(());
    }
    if content.len() > MAX_BYTES {
        return files::replace(
            &path,
            &[&content[MAX_BYTES / 2..], line.as_bytes()].concat(),
        );
    }
    files::create_private_dir(&project.state_dir)?;
    files::private()
        .append(true)
        .open(&path)
        .and_then(|mut file| file.write_all(line.as_bytes()))
        .context("write", &path)
}
