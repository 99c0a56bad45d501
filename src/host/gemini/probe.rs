//! What Gemini puts in no payload and no transcript.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::environment::Environment;
use crate::text;

/// The names of the folders in which the client keeps the chats started in or below `project`.
///
/// A name cannot be worked out: of two projects called `app`, the second gets `app-1`.
pub fn folder_names(config_dir: &Path, project: &Path) -> Vec<String> {
    #[derive(Default, Deserialize)]
    struct Registry {
        projects: BTreeMap<PathBuf, String>,
    }
    let registry = std::fs::read_to_string(config_dir.join("projects.json")).unwrap_or_default();
    let Registry { projects } =
        serde_json::from_str(text::without_bom(&registry)).unwrap_or_default();
    let is_plain = |name: &str| {
        !name.is_empty()
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    // On Windows the client lists its projects in lower case.
    let as_listed = |path: &Path| {
        if cfg!(windows) {
            PathBuf::from(path.to_string_lossy().to_lowercase())
        } else {
            path.to_owned()
        }
    };
    let named = projects
        .into_iter()
        .filter(|(root, name)| as_listed(root).starts_with(as_listed(project)) && is_plain(name));
    // Older clients named the folder by a hash of the path.
    let hashed = Sha256::digest(project.as_os_str().as_encoded_bytes())
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    named.map(|(_, name)| name).chain([hashed]).collect()
}

/// By the client's own rule. On Windows it can tell only a CI run.
pub fn is_headless(env: &Environment) -> Option<bool> {
    let is_ci = ["CI", "GITHUB_ACTIONS"]
        .iter()
        .any(|name| env.var(name) == Some("true"));
    if is_ci {
        Some(true)
    } else {
        super::PROFILE.client.is_headless()
    }
}
