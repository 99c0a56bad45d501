//! Where Gemini CLI reads hooks, skills and MCP servers.
//!
//! Our `PreCompress` hook matches `manual` only: `auto` fires before every request, compression or
//! not.

use crate::environment::Environment;
use crate::host::setup::{PORTABLE_SKILLS, Places, Roots, Scope, Servers, Setup, Shell};

pub const SETUP: Setup = Setup {
    client: "gemini",
    home_variable: "GEMINI_CLI_HOME",
    places,
    hooks: include_str!("../../../hooks/gemini/hooks.json"),
    comments: true,
    windows_shell: Shell::PowerShell,
    files: PORTABLE_SKILLS,
    plugin: None,
    off_switch: Some((&["hooksConfig", "enabled"], false)),
    status_line: None,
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
    samples: include_str!("../../../hooks/demo/gemini.json"),
};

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
        skills: folder.join("skills"),
    })
}
