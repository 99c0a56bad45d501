//! Puts our hooks, skills and MCP server where a host reads them, and takes them out again.
//!
//! Everything is read and edited in memory first, so a file that cannot be edited stops the
//! command before it has written anything.

mod backups;
mod command;
mod edit;
mod folders;
mod job;
mod kept_copy;
mod own_file;
mod plan;
mod program;
mod report;
mod self_check;
mod shell;
mod stage;
mod survey;
mod target;

use std::path::Path;

use job::Job;
pub use kept_copy::{keep as keep_copy, refresh as refresh_kept_copy};
pub use program::Program;
pub use report::{Action, Report};
pub use stage::{Role, Stage};
pub use survey::{Installed, hosts_here, installed, other_hosts};
use target::Target;

use crate::environment::Environment;
use crate::error::Result;
use crate::host::Host;
use crate::host::setup::Scope;

/// The settings editor, for its fuzz target.
#[cfg(feature = "fuzzing")]
pub mod for_fuzzing {
    pub use super::command::Launch;
    pub use super::edit::{Editor, Entry as Setting, Holder, Hook, TomlServer, hooks_in};
}

pub struct Request<'a> {
    pub host: &'static dyn Host,
    pub scope: Scope,
    /// The root of the worktree.
    pub root: &'a Path,
    /// Install the plugin instead of plain hooks, or remove nothing but the plugin.
    pub plugin: bool,
    pub status_line: bool,
    /// Spare the tools that only read the host's permission dialog.
    pub approves: bool,
    pub dry_run: bool,
}

impl Request<'_> {
    /// The same for another host, without the plugin or the status line if it has none.
    pub fn for_host(&self, host: &'static dyn Host, env: &Environment) -> Self {
        let target = Target::new(host, self.scope, self.root, env);
        Self {
            host,
            plugin: self.plugin && host.setup().plugin.is_some(),
            status_line: self.status_line && target.is_some_and(|target| target.has_status_line()),
            ..*self
        }
    }

    /// Whether a host has this scope, and the plugin if that is asked for.
    pub fn suits(&self, host: &'static dyn Host, env: &Environment) -> bool {
        Target::new(host, self.scope, self.root, env).is_some()
            && (!self.plugin || host.setup().plugin.is_some())
    }
}

/// Installs or upgrades, then checks the result. If the check fails, nothing stays changed.
pub fn install(request: &Request, env: &Environment) -> Result<Report> {
    Job::new(request, env)?.install()
}

pub fn uninstall(request: &Request, env: &Environment) -> Result<Report> {
    Job::new(request, env)?.uninstall()
}
