//! Lets only one of several installations act on an event.
//!
//! The host gives each installed command the same payload. The first to arrive notes its hash in a
//! small locked file, and a command of another scope that finds it there stays silent.

use std::io::{self, Read, Seek, Write};
use std::time::Duration;

use crate::files;
use crate::ledger::Workspace;
use crate::time::SECOND;

/// Copies of one event start within this time of each other.
const LIFETIME: i64 = 30 * SECOND;
const MAX_CLAIMS: usize = 64;
const PATIENCE: Duration = Duration::from_millis(500);

/// If the file cannot be used, acting twice is better than not at all.
pub fn is_first(workspace: &Workspace, scope: &str, fingerprint: i64) -> bool {
    try_claim(
        workspace,
        &crate::text::fingerprint(&[scope.as_bytes()]).to_string(),
        &fingerprint.to_string(),
    )
    .unwrap_or(true)
}

fn try_claim(workspace: &Workspace, scope: &str, event: &str) -> io::Result<bool> {
    let folder = &workspace.project.state_dir;
    let mut file = files::open_in_private_dir(
        files::private().read(true).write(true),
        &folder.join("claims"),
    )?;
    files::lock_within(&file, PATIENCE)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let now = workspace.env.now.0;
    let fields = |line| <[&str; 3]>::try_from(str::split(line, ' ').collect::<Vec<_>>()).ok();
    let is_fresh = |[time, ..]: &[&str; 3]| {
        time.parse::<i64>()
            .is_ok_and(|time| now.abs_diff(time) < LIFETIME as u64)
    };
    let claims: Vec<_> = text
        .lines()
        .filter_map(fields)
        .filter(is_fresh)
        .take(MAX_CLAIMS)
        .collect();
    if claims
        .iter()
        .any(|&[_, claimed, by]| claimed == event && by != scope)
    {
        return Ok(false);
    }
    let kept: String = claims
        .iter()
        .filter(|[_, claimed, _]| *claimed != event)
        .map(|claim| claim.join(" ") + "\n")
        .collect();
    let content = format!("{now} {event} {scope}\n{kept}");
    file.rewind()?;
    file.write_all(content.as_bytes())?;
    file.set_len(content.len() as u64)?;
    Ok(true)
}
