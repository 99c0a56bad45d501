//! The allow-list: which rollouts a person drives, and which part of a prompt they typed.

use crate::host::authorship::{self, Provenance};
use crate::host::json::Object;
use crate::host::typed::Command;

/// Prompts that the client submits for the person: `/init` and the end of plan mode.
const CANNED_PROMPTS: &[&str] = &[
    "Generate a file named AGENTS.md that serves as",
    "A previous agent produced the plan below",
];
const PLAN_ACCEPTED: &str = "Implement the plan.";
/// Editors put open files and the selection first, and the person's words under one of these.
const REQUEST_HEADINGS: &[&str] = &["## My request for Codex:", "## My request:"];
const EDITOR_CONTEXTS: &[&str] = &[
    "# Context from my IDE setup:",
    "# Files mentioned by the user:",
];
const PIPED_INPUT: &str = "\n\n<stdin>\n";

/// Whether a header opens a person's own conversation in a format that we know. Subagents,
/// reviewers and other agents that drive the client write their prompts in the same records.
pub fn is_a_persons(header: &Object) -> bool {
    let is_one_of = |key, names: &[&str]| {
        !header.has(key) || header.name(key).is_some_and(|name| names.contains(&name))
    };
    is_one_of("history_mode", &["legacy", "paginated"])
        && is_one_of("thread_source", &["user", "tui_side_chat"])
        && (is_one_of("source", &["cli", "vscode", "exec"])
            || header.object("source").has("custom"))
}

/// A command to the ledger is a whole prompt, or all that follows an editor's context.
pub fn command(prompt: &str) -> Option<Command> {
    let has_context = EDITOR_CONTEXTS.iter().any(|it| prompt.starts_with(it));
    let start = request_start(prompt).filter(|_| has_context);
    Command::of_prompt(&prompt[start.unwrap_or(0)..], &[super::SKILL_SIGN])
}

/// The last heading counts, because a selection can hold one too.
fn request_start(prompt: &str) -> Option<usize> {
    let ends = REQUEST_HEADINGS.iter();
    ends.filter_map(|heading| Some(prompt.rfind(heading)? + heading.len()))
        .max()
}

pub fn typed_part(mut prompt: String) -> Option<String> {
    prompt.truncate(prompt.find(PIPED_INPUT).unwrap_or(prompt.len()));
    // The client records only what was sent from the prompt box, by whatever editor.
    let mut prompt = authorship::persons_words(prompt, Provenance::Person)?;
    if prompt.trim_start().starts_with('#')
        && let Some(start) = request_start(&prompt)
    {
        prompt.drain(..prompt.len() - prompt[start..].trim_start().len());
    }
    let is_canned = prompt == PLAN_ACCEPTED
        || [CANNED_PROMPTS, EDITOR_CONTEXTS]
            .iter()
            .any(|openings| authorship::opens_with(&prompt, openings));
    (!is_canned).then_some(prompt)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_are_an_allow_list() {
        for (header, expected) in [
            (r#"{"source":"cli"}"#, true),
            (
                r#"{"source":"exec","thread_source":"user","history_mode":"paginated"}"#,
                true,
            ),
            (r#"{"source":{"subagent":"review"}}"#, false),
            (r#"{"source":{"internal":"memory_consolidation"}}"#, false),
            (r#"{"source":"mcp"}"#, false),
            (r#"{"source":"cli","thread_source":"subagent"}"#, false),
            (r#"{"source":"cli","thread_source":{"new":1}}"#, false),
            (r#"{"source":"cli","history_mode":"newer"}"#, false),
        ] {
            assert_eq!(
                is_a_persons(&Object::parse(header).unwrap()),
                expected,
                "{header}"
            );
        }
    }

    #[test]
    fn only_typed_parts_of_a_prompt_remain() {
        for (prompt, expected) in [
            (
                "sum up\n\n<stdin>\nlog\n## My request for Codex:\nx\n</stdin>",
                Some("sum up"),
            ),
            (
                "# Context from my IDE setup:\n## My request for Codex:\nx\n## My request for \
                 Codex:\nfix it",
                Some("fix it"),
            ),
            (
                "# Files mentioned by the user:\n\n## a.md\n\n## My request:\nread it",
                Some("read it"),
            ),
            (
                "# Context from my IDE setup:\n## A new heading\nfix it",
                None,
            ),
            ("# Plan\nfix it", Some("# Plan\nfix it")),
            ("<environment_context>x</environment_context>", None),
            ("<div> is misplaced", Some("<div> is misplaced")),
            ("[context-ledger] Wrap up.\nTASK: last line", None),
            ("Implement the plan.", None),
        ] {
            assert_eq!(
                typed_part(prompt.to_owned()).as_deref(),
                expected,
                "{prompt}"
            );
        }
    }
}
