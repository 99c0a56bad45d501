//! Where Claude Code reads hooks, skills and MCP servers. The plugin is the one source of all
//! three.

use std::path::{Path, PathBuf};

use crate::environment::{APP, Environment};
use crate::host::setup::{
    Approvals, Form, Obstacle, Places, Plugin, Roots, Scope, Servers, Setup, Site, Windows, embed,
    lenient_json,
};

pub const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

pub const SETUP: Setup = Setup {
    client: "claude",
    home_variable: HOME_VARIABLE,
    places,
    hooks: include_str!("../../../hooks/claude/hooks/hooks.json"),
    form: Form::Grouped,
    comments: false,
    windows: Windows::GitBashOrExec,
    files: embed!("claude":
        ".claude-plugin/plugin.json",
        ".mcp.json",
        "hooks/hooks.json",
        "hooks/register.ts",
        "skills/context-budget/SKILL.md",
        "skills/context-check/SKILL.md",
        "skills/handoff/SKILL.md",
        "skills/ledger/SKILL.md",
        "skills/wrap-up/SKILL.md",
    ),
    screen: None,
    plugin: Some(Plugin {
        manifest: ".claude-plugin/plugin.json",
        hooks: "hooks/hooks.json",
        module: "hooks/register.ts",
        servers: ".mcp.json",
        server_keys: &["mcpServers", "ledger"],
    }),
    off_switch: Some((&["disableAllHooks"], true)),
    approvals: Some(Approvals::Listed(
        &["permissions", "allow"],
        &[
            "mcp__context-ledger__search",
            "mcp__context-ledger__show",
            "mcp__context-ledger__why",
            "mcp__context-ledger__blame",
            "mcp__context-ledger__conversations",
            "mcp__plugin_context-ledger_ledger__search",
            "mcp__plugin_context-ledger_ledger__show",
            "mcp__plugin_context-ledger_ledger__why",
            "mcp__plugin_context-ledger_ledger__blame",
            "mcp__plugin_context-ledger_ledger__conversations",
            "Bash(context-ledger recall:*)",
            "PowerShell(context-ledger recall:*)",
        ],
    )),
    notes: &[
        (
            Scope::ALL,
            "Start a new Claude Code conversation to load it.",
        ),
        (
            &[Scope::Project],
            "Claude Code asks once whether to use the project's MCP server. The handoff needs it.",
        ),
    ],
    parting_note: None,
    root_only: &[Scope::Project],
    obstacles,
    samples: include_str!("../../../hooks/demo/claude.json"),
};

/// The file in which the client keeps its own state, and the person's answers.
fn state_file(env: &Environment) -> Option<PathBuf> {
    let folder = env
        .var(HOME_VARIABLE)
        .map(PathBuf::from)
        .or(env.home.clone())?;
    Some(folder.join(".claude.json"))
}

/// Strongest first.
pub fn settings_files(folder: &Path, roots: &Roots, env: &Environment) -> Vec<PathBuf> {
    let managed = if cfg!(target_os = "macos") {
        "/Library/Application Support/ClaudeCode"
    } else if cfg!(windows) {
        r"C:\Program Files\ClaudeCode"
    } else {
        "/etc/claude-code"
    };
    let mut files = vec![
        Path::new(managed).join("managed-settings.json"),
        roots.repository.join(".claude/settings.local.json"),
        folder.join(".claude/settings.local.json"),
        folder.join(".claude/settings.json"),
    ];
    files.extend(super::config_dir(env).map(|dir| dir.join("settings.json")));
    files.extend(state_file(env));
    files.dedup();
    files
}

/// A project's MCP server needs the person's consent.
fn obstacles(site: &Site) -> Vec<Obstacle> {
    if site.scope != Scope::Project || site.is_plugin {
        return Vec::new();
    }
    let mut answers = Vec::new();
    for file in settings_files(site.roots.worktree, site.roots, site.env) {
        let settings = lenient_json(&(site.read)(&file));
        answers.push(settings["projects"][project_key(site.roots.repository)].clone());
        answers.push(settings);
    }
    let lists_us = |key| {
        let mut lists = answers.iter().filter_map(|answer| answer[key].as_array());
        lists.any(|names| names.iter().any(|name| name == APP))
    };
    let takes_all = answers
        .iter()
        .any(|answer| answer["enableAllProjectMcpServers"] == true);
    if lists_us("disabledMcpjsonServers") {
        vec![Obstacle::Refused(
            "The project's MCP server was declined, so the agent cannot search or report a \
             handoff. Run `claude mcp reset-project-choices`, and accept it at the next start.",
        )]
    } else if !takes_all && !lists_us("enabledMcpjsonServers") {
        vec![Obstacle::Waiting(
            "The project's MCP server is not approved yet. Start `claude` here and accept it.",
        )]
    } else {
        Vec::new()
    }
}

fn places(scope: Scope, roots: &Roots, env: &Environment) -> Option<Places> {
    let folder = if scope == Scope::User {
        super::config_dir(env)?
    } else {
        roots.worktree.join(".claude")
    };
    // The client takes no MCP server from its settings. A person's own are in its state file.
    let state = || state_file(env);
    let (settings, file, mut keys) = match scope {
        Scope::Project => ("settings.json", roots.worktree.join(".mcp.json"), vec![]),
        Scope::Local => (
            "settings.local.json",
            state()?,
            vec!["projects".to_owned(), project_key(roots.repository)],
        ),
        Scope::User => ("settings.json", state()?, vec![]),
    };
    keys.push("mcpServers".to_owned());
    Some(Places {
        settings: folder.join(settings),
        servers: Servers::Json { file, keys },
        status_line: Some(folder.join(settings)),
        skills: folder.join("skills"),
    })
}

/// The client writes forward slashes on Windows too.
fn project_key(root: &Path) -> String {
    root.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
