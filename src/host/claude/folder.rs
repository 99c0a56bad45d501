//! The folder whose project a Claude Code conversation belongs to.

use std::path::PathBuf;

use crate::environment::Environment;
use crate::host::json::Object;

pub fn of(payload: &Object, env: &Environment) -> Option<PathBuf> {
    // `cwd` follows the agent's `cd`; these two stay where the conversation started.
    let project = env.var("CLAUDE_PROJECT_DIR").map(str::to_owned);
    let project = project.or_else(|| payload.object("workspace").text("project_dir"));
    project.or_else(|| payload.text("cwd")).map(PathBuf::from)
}
