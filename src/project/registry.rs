//! The person's list of projects that have a ledger, for the commands that look at all of them.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Project;
use crate::environment::Environment;
use crate::error::Result;
use crate::{files, text};

const FOLDER: &str = "known";
const MAX_ENTRY_BYTES: u64 = 64 * 1024;

/// One file each, so that no lock is needed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Registered {
    pub root: PathBuf,
    pub state_dir: PathBuf,
}

pub fn register(project: &Project, env: &Environment) -> Result<()> {
    let Some(folder) = env.data_dir.as_ref().map(|data| data.join(FOLDER)) else {
        return Ok(());
    };
    let name = text::fingerprint(&[project.state_dir.as_os_str().as_encoded_bytes()]);
    let path = folder.join(format!("{name:016x}.json"));
    let entry = Registered {
        root: project.main_checkout().unwrap_or(project.root.clone()),
        state_dir: project.state_dir.clone(),
    };
    // A path that is not Unicode cannot be listed.
    let Ok(content) = serde_json::to_vec(&entry) else {
        return Ok(());
    };
    if files::read(&path, MAX_ENTRY_BYTES).is_ok_and(|old| old == content) {
        return Ok(());
    }
    files::create_private_dir(&folder)?;
    files::replace(&path, &content)
}

/// By root. A project may have moved or gone since.
pub fn all(env: &Environment) -> Vec<Registered> {
    let folder = env
        .data_dir
        .as_ref()
        .and_then(|data| fs::read_dir(data.join(FOLDER)).ok());
    let contents = folder
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| files::read(&entry.path(), MAX_ENTRY_BYTES).ok());
    let mut all: Vec<Registered> = contents
        .filter_map(|content| serde_json::from_slice(&content).ok())
        .collect();
    all.sort_by(|a, b| a.root.cmp(&b.root));
    all
}
