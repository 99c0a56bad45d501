//! What is installed, and which hosts are on this machine.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::edit::Found;
use super::folders::Folder;
use super::program;
use super::target::Target;
use crate::environment::Environment;
use crate::host::setup::{Form, Obstacle, Scope};
use crate::host::{self, HookPoint, Host};

/// A file that holds hooks of ours, or that names us and cannot be read.
#[derive(Debug, Serialize)]
pub struct Installed {
    pub host: &'static str,
    pub scope: Scope,
    pub plugin: bool,
    #[serde(serialize_with = "super::report::lossy")]
    pub file: PathBuf,
    /// The hooks that are absent, or that have another matcher than this release writes.
    pub missing: Vec<HookPoint>,
    /// Whether each hook finds a program to run.
    pub program_exists: bool,
    /// Our MCP server is not listed, as after a local install's project has moved.
    pub lacks_server: bool,
    /// Why none of them runs: the file cannot be read, or a setting stops all hooks.
    pub fault: Option<String>,
    #[serde(skip)]
    pub obstacles: Vec<Obstacle>,
    /// The client reads it only if it is started in the folder that holds it.
    #[serde(skip)]
    pub is_root_only: bool,
    #[serde(skip)]
    pub wider_flags: &'static str,
}

impl Installed {
    /// The flags of `install` and `uninstall` that name this install, each after a space.
    pub fn flags(&self) -> String {
        let host =
            (self.host != host::DEFAULT.profile().name).then(|| format!(" --host {}", self.host));
        let scope = match self.scope {
            Scope::Project => "",
            Scope::Local => " --local",
            Scope::User => " --global",
        };
        format!(
            "{}{scope}{}",
            host.unwrap_or_default(),
            if self.plugin { " --plugin" } else { "" }
        )
    }
}

/// Every install that reaches the worktree at `root`.
pub fn installed(env: &Environment, root: &Path) -> Vec<Installed> {
    let mut found = Vec::new();
    for target in host::ALL
        .iter()
        .flat_map(|&host| Target::all(host, root, env))
    {
        found.extend(examine(&target, target.places.settings.clone(), false));
        if let Some(plugin) = &target.host.setup().plugin
            && Folder::installed_plugin(&target).is_some()
        {
            found.extend(examine(
                &target,
                target.plugin_folder().join(plugin.hooks),
                true,
            ));
        }
    }
    found
}

fn examine(target: &Target, file: PathBuf, plugin: bool) -> Option<Installed> {
    let (hooks, fault) = match target.hooks_in(&file) {
        Ok(hooks) if hooks.is_empty() && !plugin => return None,
        Ok(hooks) => (hooks, target.switched_off()),
        Err(error) => {
            let bytes = super::plan::read(&file).ok()??;
            memchr::memmem::find(&bytes, b"ledger")?;
            (Vec::new(), Some(error.to_string()))
        }
    };
    let is_present = |wanted: &Found| {
        let key = |hook: &Found| (hook.call.point, hook.event.clone(), hook.matcher.clone());
        hooks.iter().any(|hook| key(hook) == key(wanted))
    };
    let runs = |hook: &Found| {
        hook.call
            .programs
            .iter()
            .any(|program| program::exists(program, target.env))
    };
    Some(Installed {
        host: target.host.profile().name,
        scope: target.scope,
        plugin,
        obstacles: target.obstacles(&file, plugin),
        wider_flags: target.wider_flags(),
        is_root_only: target.host.setup().root_only.contains(&target.scope),
        file,
        missing: target
            .template()
            .iter()
            .filter(|wanted| !is_present(wanted))
            .map(|hook| hook.call.point)
            .collect(),
        program_exists: hooks.iter().all(runs),
        lacks_server: !plugin
            && program::Program::find(target.env).is_ok_and(|ours| target.lacks_server(&ours)),
        fault,
    })
}

/// The hosts whose client is on the `PATH`, or has a folder of its own.
pub fn hosts_here(env: &Environment, root: &Path) -> Vec<&'static dyn Host> {
    let has_folder = |target: Target| {
        let inside = match (target.scope, target.host.setup().form) {
            (Scope::User, _) | (_, Form::Grouped | Form::Module) => target.places.skills,
            // Such a project folder is shared with other tools.
            (_, Form::Flat) => target.places.settings,
        };
        inside.parent().is_some_and(Path::is_dir)
    };
    let is_there = |host: &&'static dyn Host| {
        program::on_path(host.setup().client, env).is_some()
            || Target::all(*host, root, env).any(has_folder)
    };
    host::ALL.iter().copied().filter(is_there).collect()
}

/// Those of them that have no hooks of ours here.
pub fn other_hosts(env: &Environment, root: &Path) -> Vec<&'static dyn Host> {
    let installed = installed(env, root);
    let mut hosts = hosts_here(env, root);
    hosts.retain(|host| {
        installed
            .iter()
            .all(|install| install.host != host.profile().name)
    });
    hosts
}
