//! What an install or an uninstall did, or would do.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use super::Request;
use crate::host::setup::Scope;

#[derive(Debug, Serialize)]
pub struct Report {
    pub host: &'static str,
    pub scope: Scope,
    pub plugin: bool,
    pub dry_run: bool,
    /// A folder of ours counts as one.
    pub files: Vec<FileChange>,
    /// The parts of the self-check. All passed, or there would be no report.
    pub checks: Vec<&'static str>,
    /// What the person has to know or do.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct FileChange {
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub action: Action,
    #[serde(serialize_with = "maybe_lossy")]
    pub backup: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Created,
    Changed,
    Removed,
}

impl Report {
    pub(super) fn new(host: &'static str, scope: Scope, request: &Request) -> Self {
        let Request {
            plugin, dry_run, ..
        } = *request;
        Self {
            host,
            scope,
            plugin,
            dry_run,
            files: Vec::new(),
            checks: Vec::new(),
            notes: Vec::new(),
        }
    }
}

/// serde refuses a path that is not UTF-8, which would fail a finished install.
pub(super) fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    path.to_string_lossy().serialize(serializer)
}

fn maybe_lossy<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref()
        .map(Path::to_string_lossy)
        .serialize(serializer)
}
