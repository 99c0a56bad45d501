//! What this machine keeps about syncing, and what it tells the others of itself.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::envelope::Key;
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::files;
use crate::project::Project;
use crate::project::ancestry::Ancestry;
use crate::time::Time;

/// It lies in the data folder, with the key.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub folder: PathBuf,
    pub key: Key,
    pub id: String,
    pub name: String,
    /// Each with its ledger's folder.
    pub chosen: Vec<(PathBuf, Channel)>,
    /// The ledgers that the person was asked about, and keeps here.
    pub declined: Vec<PathBuf>,
    /// The name of the file that describes it in the folder, and what that says.
    pub told: Option<(String, About)>,
}

/// A machine as the others know it. Sync files hold it as JSON, so a name here never changes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct About {
    pub serial: u32,
    pub name: String,
    pub time: Time,
    pub has_left: bool,
    pub channels: Vec<Channel>,
}

/// One ledger of one machine.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Channel {
    pub id: String,
    pub subject: Subject,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    EveryProject,
    Project {
        /// Of its folder.
        name: String,
        /// `None` outside git.
        ancestry: Option<Ancestry>,
    },
}

impl Subject {
    pub fn of(project: &Project) -> Self {
        let root = project.main_root();
        let name = root
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into();
        Self::Project {
            name,
            ancestry: project.ancestry(),
        }
    }

    /// Where neither has an origin, the name of the folder stands in.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let (
            Self::Project { name, ancestry },
            Self::Project {
                name: their_name,
                ancestry: theirs,
            },
        ) = (self, other)
        else {
            return self == other;
        };
        let [own, theirs] = [ancestry, theirs].map(|it| it.clone().unwrap_or_default());
        match (&own.origin, &theirs.origin) {
            (None, None) => name == their_name && own.may_have_begun_as(&theirs),
            _ => own.is_clone_of(&theirs),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::EveryProject => "your cards for every project",
            Self::Project { name, .. } => name,
        }
    }
}

impl Machine {
    pub fn file(env: &Environment) -> Option<PathBuf> {
        Some(env.data_dir.as_ref()?.join("sync.json"))
    }

    /// `None` if it does not sync.
    pub fn load(env: &Environment) -> Result<Option<Self>> {
        let Some(path) = Self::file(env).filter(|path| path.exists()) else {
            return Ok(None);
        };
        let damaged = || {
            Error::invalid(
                format!("{} cannot be read", path.display()),
                "Set this machine up again with `ledger sync join`.",
            )
        };
        files::read_json(&path).map(Some).ok_or_else(damaged)
    }

    pub fn channel_of(&self, state_dir: &Path) -> Option<&Channel> {
        let own = self.chosen.iter().find(|(folder, _)| folder == state_dir);
        own.map(|(_, channel)| channel)
    }
}
