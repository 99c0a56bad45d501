//! The clock, the folders and the variables of this process, read once at the entry point.

use std::collections::HashMap;
use std::path::PathBuf;

use etcetera::BaseStrategy;

use crate::time::Time;

/// The name of our folder wherever we keep one.
pub const APP: &str = "context-ledger";

#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub now: Time,
    pub current_dir: PathBuf,
    pub home: Option<PathBuf>,
    /// Our folder in the user's data directory.
    pub data_dir: Option<PathBuf>,
    /// Our folder in the user's configuration directory.
    pub config_dir: Option<PathBuf>,
    pub vars: HashMap<String, String>,
}

impl Environment {
    pub fn from_process() -> Self {
        let folders = etcetera::choose_base_strategy().ok();
        let vars = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self {
            now: Time::now(),
            current_dir: std::env::current_dir().unwrap_or_default(),
            home: folders
                .as_ref()
                .map(|folders| folders.home_dir().to_owned()),
            data_dir: folders.as_ref().map(|folders| folders.data_dir().join(APP)),
            config_dir: folders
                .as_ref()
                .map(|folders| folders.config_dir().join(APP)),
            vars: vars.collect(),
        }
    }

    /// A variable's value. An empty one counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.vars
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.var(name).is_some())
    }

    /// The folder that `variable` names, or else `default` in the home directory.
    pub fn folder(&self, variable: &str, default: &str) -> Option<PathBuf> {
        self.var(variable)
            .map(PathBuf::from)
            .or_else(|| Some(self.home.as_ref()?.join(default)))
    }
}
