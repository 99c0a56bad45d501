//! The folder whose project a Claude Code conversation belongs to.

use std::path::{Path, PathBuf};

use crate::environment::Environment;
use crate::host::json::Object;

/// The client cuts a folder's name here and adds a hash.
const MAX_SLUG: usize = 200;

/// How the name starts under which the client files the transcripts of a folder.
pub fn slug(folder: &Path) -> String {
    let keep = |unit: u16| {
        char::from_u32(unit.into())
            .filter(char::is_ascii_alphanumeric)
            .unwrap_or('-')
    };
    folder
        .to_string_lossy()
        .encode_utf16()
        .map(keep)
        .take(MAX_SLUG)
        .collect()
}

/// `cwd` follows the agent's `cd`; the other two stay where the conversation started.
pub fn started_in(payload: &Object, env: &Environment) -> Option<PathBuf> {
    let project = env.var("CLAUDE_PROJECT_DIR").map(str::to_owned);
    let project = project.or_else(|| payload.object("workspace").text("project_dir"));
    project.or_else(|| payload.text("cwd")).map(PathBuf::from)
}

/// Where `/cd` or a worktree has taken the conversation. Only its transcript's place tells that
/// from the agent's own `cd`: the client files it anew.
pub fn moved_to(payload: &Object, start: &Path) -> Option<PathBuf> {
    let transcript = PathBuf::from(payload.text("transcript_path")?);
    let filed_under = transcript.parent()?.file_name()?.to_str()?;
    let is_filed = |folder: &&Path| slug(folder) == crate::text::head(filed_under, MAX_SLUG);
    if is_filed(&start) {
        return None;
    }
    Path::new(&payload.text("cwd")?)
        .ancestors()
        .find(is_filed)
        .map(Path::to_owned)
}
