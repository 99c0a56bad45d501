//! Where Codex reads hooks, skills and MCP servers.
//!
//! Codex ties the person's approval to a hook's content and position. Any change to
//! `hooks/codex/hooks.json` or to the written command makes everyone approve again.

use crate::environment::Environment;
use crate::host::setup::{PORTABLE_SKILLS, Places, Roots, Scope, Servers, Setup, Shell};

/// Codex starts a server with almost no environment. These say where the ledger and its settings
/// are.
const PASSED_ON: &[&str] = &["XDG_CONFIG_HOME", "XDG_DATA_HOME"];

pub const SETUP: Setup = Setup {
    client: "codex",
    home_variable: "CODEX_HOME",
    places,
    hooks: include_str!("../../../hooks/codex/hooks.json"),
    comments: false,
    windows_shell: Shell::PowerShell,
    files: PORTABLE_SKILLS,
    plugin: None,
    off_switch: None,
    status_line: None,
    notes: &[
        (
            &[Scope::Project],
            "Codex reads these files only in a project that you trust.",
        ),
        (
            Scope::ALL,
            "Start `codex` and approve the hooks when it asks, or type /hooks. Until then it \
             skips them.",
        ),
    ],
    parting_note: Some("If other hooks stood after ours, Codex asks you to approve them again."),
    samples: include_str!("../../../hooks/demo/codex.json"),
};

fn places(scope: Scope, roots: &Roots, env: &Environment) -> Option<Places> {
    let folder = match scope {
        Scope::Project => roots.worktree.join(".codex"),
        Scope::Local => return None,
        Scope::User => super::config_dir(env)?,
    };
    Some(Places {
        settings: folder.join("hooks.json"),
        servers: Servers::Toml {
            file: folder.join("config.toml"),
            table: "mcp_servers",
            lists: &[("env_vars", PASSED_ON)],
        },
        skills: folder.join("skills"),
    })
}
