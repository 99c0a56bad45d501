//! Tells the texts that a program writes in the person's name, where no field says so.

use crate::text;
use crate::text::secrets;
use crate::text::tags;

const MAX_PATH_BYTES: usize = 1024;

/// Whether `text` is blank, ours, starts with one of `openings`, or opens with a client's tag.
/// Those have a hyphen or an underscore, which HTML that a person asks about has not.
pub fn is_written_by_a_program(text: &str, openings: &[&str]) -> bool {
    let text = text.trim_start();
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let tag = text
        .strip_prefix('<')
        .and_then(|rest| rest.split(|c| !is_name(c)).next());
    text.is_empty()
        || text.starts_with(tags::PROMPT_OPEN)
        || tag.is_some_and(|tag| tag.contains(['-', '_']))
        || openings.iter().any(|opening| text.starts_with(opening))
}

/// A path from a tool call, fit to be stored.
pub fn file_name(path: &str) -> String {
    secrets::redacted(text::head(path, MAX_PATH_BYTES))
}
