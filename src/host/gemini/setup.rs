//! Where Gemini CLI reads hooks, skills and MCP servers.
//!
//! Our `PreCompress` hook matches `manual` only: `auto` fires before every request, compression or
//! not.

use std::path::Path;

use crate::environment::Environment;
use crate::host::setup::{
    Approvals, Embedded, Form, Obstacle, PORTABLE_SKILLS, Places, Roots, Scope, Servers, Setup,
    Site, Windows, lenient_json,
};

pub const SETUP: Setup = Setup {
    client: "gemini",
    home_variable: "GEMINI_CLI_HOME",
    places,
    hooks: include_str!("../../../hooks/gemini/hooks.json"),
    form: Form::Grouped,
    comments: true,
    windows: Windows::PowerShell,
    files: PORTABLE_SKILLS,
    screen: None,
    plugin: None,
    off_switch: Some((&["hooksConfig", "enabled"], false)),
    // The client warns at each start of a list in its settings.
    approvals: Some(Approvals::File(Embedded {
        path: "policies/context-ledger.toml",
        text: include_str!("../../../hooks/gemini/policy.toml"),
    })),
    notes: &[
        (
            Scope::ALL,
            "Start `gemini` again to load it. It runs hooks only in a folder that you trust.",
        ),
        (
            &[Scope::Project],
            "Gemini CLI warns once about the project's new hooks.",
        ),
    ],
    parting_note: None,
    root_only: &[Scope::Project],
    obstacles,
    samples: include_str!("../../../hooks/demo/gemini.json"),
};

/// The longest path in the client's list that holds the folder decides. `None` if it has yet to
/// ask.
pub fn trusts(folder: &Path, env: &Environment, read: &dyn Fn(&Path) -> String) -> Option<bool> {
    let json = |name| {
        lenient_json(&read(
            &super::config_dir(env).unwrap_or_default().join(name),
        ))
    };
    if json("settings.json")["security"]["folderTrust"]["enabled"] == false {
        return Some(true);
    }
    let covers = |(path, level): &(&String, &serde_json::Value)| {
        let path = Path::new(path);
        let top = if **level == "TRUST_PARENT" {
            path.parent().unwrap_or(path)
        } else {
            path
        };
        folder.starts_with(top)
    };
    let list = json("trustedFolders.json");
    let (_, level) = list
        .as_object()?
        .iter()
        .filter(covers)
        .max_by_key(|(path, _)| path.len())?;
    Some(level != "DO_NOT_TRUST")
}

fn obstacles(site: &Site) -> Vec<Obstacle> {
    match trusts(site.roots.worktree, site.env, site.read) {
        Some(false) => vec![Obstacle::Refused(
            "Gemini CLI does not trust this folder, so it runs no hook here. Type \
             /permissions in it.",
        )],
        Some(true) => Vec::new(),
        None => vec![Obstacle::Waiting(
            "Gemini CLI runs no hook until you trust this folder. Start `gemini` here.",
        )],
    }
}

fn places(scope: Scope, roots: &Roots, env: &Environment) -> Option<Places> {
    let folder = match scope {
        Scope::Project => roots.worktree.join(".gemini"),
        Scope::Local => return None,
        Scope::User => super::config_dir(env)?,
    };
    let settings = folder.join("settings.json");
    let servers = Servers::Json {
        file: settings.clone(),
        keys: vec!["mcpServers".to_owned()],
    };
    Some(Places {
        settings,
        servers,
        status_line: None,
        skills: folder.join("skills"),
    })
}
