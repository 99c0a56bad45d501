//! Where Claude Code reads hooks, skills and MCP servers. The plugin is the one source of all
//! three.

use std::path::{Path, PathBuf};

use crate::environment::Environment;
use crate::host::setup::{Places, Plugin, Roots, Scope, Servers, Setup, Shell, embed};

pub const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

pub const SETUP: Setup = Setup {
    client: "claude",
    home_variable: HOME_VARIABLE,
    places,
    hooks: include_str!("../../../hooks/claude/hooks/hooks.json"),
    comments: false,
    // The client brings Git Bash.
    windows_shell: Shell::Posix,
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
    plugin: Some(Plugin {
        manifest: ".claude-plugin/plugin.json",
        hooks: "hooks/hooks.json",
        module: "hooks/register.ts",
        servers: ".mcp.json",
        server_keys: &["mcpServers", "ledger"],
    }),
    off_switch: Some((&["disableAllHooks"], true)),
    status_line: Some("statusLine"),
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
    samples: include_str!("../../../hooks/demo/claude.json"),
};

fn places(scope: Scope, roots: &Roots, env: &Environment) -> Option<Places> {
    let folder = if scope == Scope::User {
        super::config_dir(env)?
    } else {
        roots.worktree.join(".claude")
    };
    // The client takes no MCP server from its settings. A person's own are in its state file.
    let state = || {
        Some(
            env.var(HOME_VARIABLE)
                .map(PathBuf::from)
                .or(env.home.clone())?
                .join(".claude.json"),
        )
    };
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
        skills: folder.join("skills"),
    })
}

/// The client writes forward slashes on Windows too.
fn project_key(root: &Path) -> String {
    root.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
