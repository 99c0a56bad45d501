//! Where Copilot CLI reads hooks, skills and MCP servers.

use std::path::Path;

use crate::environment::{APP, Environment};
use crate::host::setup::{
    Form, Obstacle, PORTABLE_SKILLS, Places, Roots, Scope, Servers, Setup, Site, Windows,
    lenient_json,
};

pub const SETUP: Setup = Setup {
    client: "copilot",
    home_variable: "COPILOT_HOME",
    places,
    hooks: include_str!("../../../hooks/copilot/hooks.json"),
    form: Form::Flat,
    comments: true,
    windows: Windows::PowerShell,
    files: PORTABLE_SKILLS,
    screen: None,
    plugin: None,
    off_switch: None,
    approvals: None,
    notes: &[
        (Scope::ALL, "Start `copilot` again to load it."),
        (
            &[Scope::Project],
            "Copilot CLI reads these files only in a folder that you trust.",
        ),
    ],
    parting_note: None,
    root_only: &[],
    obstacles,
    samples: include_str!("../../../hooks/demo/copilot.json"),
};

fn obstacles(site: &Site) -> Vec<Obstacle> {
    let own = super::config_dir(site.env).unwrap_or_default();
    let settings = [
        site.roots
            .worktree
            .join(".github/copilot/settings.local.json"),
        site.roots.worktree.join(".github/copilot/settings.json"),
        own.join("settings.json"),
        own.join("config.json"),
    ]
    .map(|file| lenient_json(&(site.read)(&file)));
    let mut found = Vec::new();
    if settings
        .iter()
        .find_map(|file| file["disableAllHooks"].as_bool())
        == Some(true)
    {
        found.push(Obstacle::Refused(
            "Copilot CLI has disableAllHooks set, so it runs no hook.",
        ));
    }
    let trusted = settings[2..]
        .iter()
        .filter_map(|file| file["trustedFolders"].as_array())
        .flatten();
    let mut trusted = trusted.filter_map(|folder| folder.as_str()).map(Path::new);
    if site.scope == Scope::Project
        && !trusted.any(|folder| site.roots.worktree.starts_with(folder))
    {
        found.push(Obstacle::Waiting(
            "Copilot CLI runs no hook of a project until you trust its folder. Start \
             `copilot` here.",
        ));
    }
    found
}

fn places(scope: Scope, roots: &Roots, env: &Environment) -> Option<Places> {
    let (folder, servers) = match scope {
        Scope::Project => (roots.worktree.join(".github"), "mcp.json"),
        Scope::Local => return None,
        Scope::User => (super::config_dir(env)?, "mcp-config.json"),
    };
    Some(Places {
        settings: folder.join("hooks").join(format!("{APP}.json")),
        servers: Servers::Json {
            file: folder.join(servers),
            keys: vec!["mcpServers".to_owned()],
        },
        status_line: (scope == Scope::User).then(|| folder.join("settings.json")),
        skills: folder.join("skills"),
    })
}
