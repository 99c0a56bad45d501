//! Where OpenCode reads plugins and skills. The plugin adds the MCP server, so no setting is
//! edited.

use crate::environment::{APP, Environment};
use crate::host::setup::{
    Embedded, Form, PORTABLE_SKILLS, Places, Roots, Scope, Servers, Setup, Windows,
};

pub const SETUP: Setup = Setup {
    client: "opencode",
    home_variable: "OPENCODE_CONFIG_DIR",
    places,
    hooks: include_str!("../../../hooks/opencode/plugin.ts"),
    form: Form::Module,
    comments: false,
    windows: Windows::PowerShell,
    files: PORTABLE_SKILLS,
    screen: Some(Embedded {
        path: "context-ledger-screen/tui.tsx",
        text: include_str!("../../../hooks/opencode/tui.tsx"),
    }),
    plugin: None,
    off_switch: None,
    approvals: None,
    notes: &[(
        Scope::ALL,
        "Start `opencode` again to load it. There the handoff is automatic; `ledger config set handoff.mode off` ends that.",
    )],
    parting_note: None,
    root_only: &[],
    obstacles: |_| Vec::new(),
    samples: include_str!("../../../hooks/demo/opencode.json"),
};

fn places(scope: Scope, roots: &Roots, env: &Environment) -> Option<Places> {
    let folder = match (scope, env.var(SETUP.home_variable)) {
        (Scope::Project, _) => roots.worktree.join(".opencode"),
        (Scope::Local, _) => return None,
        (Scope::User, Some(own)) => own.into(),
        (Scope::User, None) => env.folder("XDG_CONFIG_HOME", ".config")?.join("opencode"),
    };
    Some(Places {
        settings: folder.join("plugins").join(format!("{APP}.ts")),
        servers: Servers::ByModule,
        status_line: None,
        skills: folder.join("skills"),
    })
}
