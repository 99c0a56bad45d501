//! Where Codex reads hooks, skills and MCP servers.
//!
//! Codex ties the person's approval to a hook's content and position. Any change to
//! `hooks/codex/hooks.json` or to the written command makes everyone approve again.

use toml_edit::{DocumentMut, Item};

use crate::environment::Environment;
use crate::host::setup::{
    Form, Obstacle, PORTABLE_SKILLS, Places, Roots, Scope, Servers, Setup, Site, Windows,
};

/// Codex starts a server with almost no environment. These say where the ledger and its settings
/// are.
const PASSED_ON: &[&str] = &["XDG_CONFIG_HOME", "XDG_DATA_HOME"];

pub const SETUP: Setup = Setup {
    client: "codex",
    home_variable: "CODEX_HOME",
    places,
    hooks: include_str!("../../../hooks/codex/hooks.json"),
    form: Form::Grouped,
    comments: false,
    windows: Windows::Field("commandWindows"),
    files: PORTABLE_SKILLS,
    screen: None,
    plugin: None,
    off_switch: None,
    approvals: None,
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
    root_only: &[],
    obstacles,
    samples: include_str!("../../../hooks/demo/codex.json"),
};

/// What the person's own settings say of the project.
pub fn trust<'a>(config: &'a DocumentMut, roots: &Roots) -> Option<&'a str> {
    let level = |root: &std::path::Path| {
        config
            .get("projects")?
            .get(root.to_str()?)?
            .get("trust_level")?
            .as_str()
    };
    level(roots.worktree).or_else(|| level(roots.repository))
}

fn obstacles(site: &Site) -> Vec<Obstacle> {
    let file = super::config_dir(site.env)
        .unwrap_or_default()
        .join("config.toml");
    let config: DocumentMut = (site.read)(&file).parse().unwrap_or_default();
    let at = |keys: &[&str]| {
        keys.iter()
            .try_fold(config.as_item(), |item, key| item.get(key))
    };
    let approvals = at(&["hooks", "state"]).and_then(Item::as_table_like);
    let is_approved = |event: &str| {
        let start = format!("{}:{event}:", site.hooks_file.display());
        approvals.is_some_and(|all| all.iter().any(|(key, _)| key.starts_with(&start)))
    };
    let mut found = Vec::new();
    if at(&["features", "hooks"]).and_then(Item::as_bool) == Some(false) {
        found.push(Obstacle::Refused(
            "Codex has features.hooks turned off, so it runs no hook.",
        ));
    }
    match trust(&config, site.roots) {
        _ if site.scope != Scope::Project => {}
        Some("trusted") => {}
        Some(_) => found.push(Obstacle::Refused(
            "Codex does not trust this project, so it reads none of its hooks. Trust it, or use \
             --global.",
        )),
        None => found.push(Obstacle::Waiting(
            "Codex does not trust this project yet. Start `codex` here.",
        )),
    }
    if !["session_start", "user_prompt_submit", "stop"]
        .into_iter()
        .all(is_approved)
    {
        found.push(Obstacle::Waiting(
            "Codex skips the hooks until you approve them. Start `codex`, or type /hooks in it.",
        ));
    }
    found
}

fn places(scope: Scope, roots: &Roots, env: &Environment) -> Option<Places> {
    let folder = match scope {
        Scope::Project => roots.worktree.join(".codex"),
        Scope::Local => return None,
        Scope::User => super::config_dir(env)?,
    };
    // In a linked worktree the client reads the main checkout's hooks.
    let of_hooks = if scope == Scope::Project {
        roots.repository.join(".codex")
    } else {
        folder.clone()
    };
    Some(Places {
        settings: of_hooks.join("hooks.json"),
        servers: Servers::Toml {
            file: folder.join("config.toml"),
            table: "mcp_servers",
            lists: &[("env_vars", PASSED_ON)],
        },
        status_line: None,
        skills: folder.join("skills"),
    })
}
