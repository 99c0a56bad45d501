//! What the plugins of a client put in a prompt. The client records it as typed, so only its words
//! can tell.

/// How the headings begin under which plugins send prompts of their own.
const HEADINGS: [&str; 8] = [
    "[SYSTEM DIRECTIVE",
    "[SYSTEM REMINDER",
    "[BACKGROUND TASK",
    "[ALL BACKGROUND TASKS",
    "[RALPH LOOP",
    "[session recovered",
    "[restore checkpointed",
    "▣ DCP",
];
/// Stands between a plugin's banners and the typed words.
const RULES: [&str; 3] = ["\n\n---\n\n", "\n---\n", "\n---\r\n"];
/// A plugin that expands a command puts its arguments in one of these.
const ARGUMENTS: [[&str; 2]; 2] = [
    ["<user-request>", "</user-request>"],
    ["<user-task>", "</user-task>"],
];

/// `None` if a plugin sent all of it.
pub fn typed_part(mut prompt: String) -> Option<String> {
    if is_signed(&prompt) {
        return None;
    }
    while let Some(end) = end_of_banner(&prompt) {
        prompt.drain(..end);
    }
    let opening = prompt.trim_start_matches(|c: char| c.is_whitespace() || "#-*".contains(c));
    if HEADINGS.iter().any(|heading| opening.starts_with(heading)) {
        return None;
    }
    let words = prompt.trim();
    let arguments = ARGUMENTS.iter().find_map(|[open, close]| {
        let (body, arguments) = words.strip_suffix(close)?.rsplit_once(open)?;
        body.starts_with('<').then(|| arguments.trim().to_owned())
    });
    Some(arguments.unwrap_or(prompt))
}

/// Whether its last line is a comment such as `<!-- OMO_INTERNAL_INITIATOR -->`.
fn is_signed(prompt: &str) -> bool {
    let last = prompt.trim_end().strip_suffix("-->");
    let comment = last.and_then(|last| last.rsplit_once("<!--"));
    comment.is_some_and(|(_, name)| {
        name.contains("_INTERNAL") && !name.trim().contains(|c: char| c.is_lowercase())
    })
}

/// Where the words after an opening banner start. It is headed as in `[search-mode]`, or stands
/// between tags such as `<ultrawork-mode>`.
fn end_of_banner(prompt: &str) -> Option<usize> {
    /// No banner is longer, and the typed words may hold a rule of their own.
    const MAX_BYTES: usize = 64 * 1024;
    let head = crate::text::head(prompt, MAX_BYTES);
    let heading = head.split_whitespace().next()?;
    let name = heading.strip_prefix(['[', '<'])?.strip_suffix([']', '>'])?;
    if !name.ends_with("-mode") {
        return None;
    }
    let from = head.find(&format!("</{name}>")).unwrap_or(0);
    let mut rules = RULES.iter();
    rules.find_map(|rule| Some(from + head[from..].find(rule)? + rule.len()))
}
