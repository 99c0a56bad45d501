//! The allow-list: which of Claude Code's `user` records the person typed, and which parts of them.

use std::ops::Range;

use crate::host::json::Object;
use crate::text;

/// How the texts start that clients without provenance fields write in the person's name.
/// Texts that open with a tag are refused as well.
const MACHINE_OPENINGS: &[&str] = &[
    "Caveat:",
    "[Request interrupted",
    "Implement the following plan:",
    "Operation stopped by hook",
    "This session is being continued",
    "Base directory for this skill:",
    "Stop hook feedback:",
    "Unknown skill:",
    "Unknown slash command:",
];

/// Blocks that the client puts inside a typed prompt.
const INSERTED_TAGS: &[&str] = &[
    "pasted_content",
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "task-notification",
    "user-prompt-submit-hook",
    "local-command-stdout",
    "local-command-stderr",
    "bash-stdout",
    "bash-stderr",
];

/// What a record's own fields say about its author.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance {
    Person,
    /// It has no such fields, so only its text can tell.
    Unstated,
    Machine,
}

/// Each record is judged alone, because one file can hold the records of several client versions.
pub fn of_prompt(record: &Object) -> Provenance {
    let fields = (
        record.name("promptSource"),
        record.name("turnOrigin"),
        record.name("rowSource"),
    );
    let stated = ["origin", "promptSource", "turnOrigin", "rowSource"]
        .iter()
        .any(|key| record.has(key));
    match fields {
        _ if record.has("toolUseResult") || record.has("planContent") => Provenance::Machine,
        _ if record.has("origin") => of_origin(record),
        (Some("sdk") | None, Some("sdk"), Some("local"))
        | (Some("typed" | "queued" | "sdk"), None, None) => Provenance::Person,
        _ if stated || states_provenance(record) => Provenance::Machine,
        _ => Provenance::Unstated,
    }
}

/// For a `queued_command` attachment, which peers and background tasks use too.
pub fn of_queued(record: &Object, attachment: &Object) -> Provenance {
    match attachment.name("commandMode") {
        _ if attachment.flag("isMeta") => Provenance::Machine,
        Some(mode) if mode != "prompt" => Provenance::Machine,
        _ if attachment.has("origin") => of_origin(attachment),
        _ if attachment.flag("hostsOwnTurn") => Provenance::Person,
        Some(_)
            if !attachment.has("rowSource")
                && !attachment.has("delivery_id")
                && !record.has("rendered") =>
        {
            Provenance::Unstated
        }
        _ => Provenance::Machine,
    }
}

fn of_origin(record: &Object) -> Provenance {
    if record.object("origin").name("kind") == Some("human") {
        Provenance::Person
    } else {
        Provenance::Machine
    }
}

/// Whether the record's client marks every typed prompt, so that an unmarked one is not typed.
fn states_provenance(record: &Object) -> bool {
    const FIRST_KNOWN: [u32; 3] = [2, 1, 358];
    let version = record
        .name("version")
        .unwrap_or_default()
        .split('.')
        .map_while(|part| part.parse::<u32>().ok());
    version.ge(FIRST_KNOWN)
}

/// The part of a text block that the person typed, or `None` if they typed none of it.
pub fn typed_part(mut block: String, provenance: Provenance) -> Option<String> {
    if provenance == Provenance::Machine {
        return None;
    }
    let opening = block.trim_start();
    if opening.starts_with("<command-message>") || opening.starts_with("<command-name>") {
        // Without provenance, only the order of the two tags tells a skill from a built-in command.
        if provenance == Provenance::Unstated && opening.starts_with("<command-name>") {
            return None;
        }
        block.truncate(block.rfind("</command-args>")?);
        block.drain(..block.find("<command-args>")? + "<command-args>".len());
    }
    let inserted = inserted_blocks(&block);
    text::replace_ranges(&mut block, &inserted, "");
    let opening = block.trim_start();
    let is_machine = match opening_tag(opening) {
        // Some events arrive marked as human. The client's tags have a hyphen or an underscore.
        Some(tag) => provenance == Provenance::Unstated || tag.contains(['-', '_']),
        None => {
            provenance == Provenance::Unstated
                && MACHINE_OPENINGS
                    .iter()
                    .any(|known| opening.starts_with(known))
        }
    };
    (!is_machine && !opening.is_empty()).then_some(block)
}

/// The name of the tag with which `text` starts.
fn opening_tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'))?;
    (end > 0 && rest[end..].starts_with(['>', ' ', '\n'])).then(|| &rest[..end])
}

/// A block that is never closed runs to the end, unless it is only a tag named in a sentence.
fn inserted_blocks(text: &str) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    let mut never_closed = Vec::new();
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        let is_inside = blocks.last().is_some_and(|last| start < last.end);
        let Some(tag) =
            opening_tag(&text[start..]).filter(|tag| !is_inside && INSERTED_TAGS.contains(tag))
        else {
            continue;
        };
        // A paste's closing tag repeats its id, so that pasted text cannot end it.
        let attributes = text::head(&text[start + 1 + tag.len()..], 64)
            .split('>')
            .next()
            .unwrap_or_default();
        let closing = if tag == "pasted_content" {
            format!("</{tag}{attributes}>")
        } else {
            format!("</{tag}>")
        };
        let end = if never_closed.contains(&closing) {
            None
        } else {
            text[start..].find(&closing)
        };
        match end {
            Some(end) => blocks.push(start..start + end + closing.len()),
            None if start == 0 || text[..start].ends_with('\n') || !attributes.is_empty() => {
                blocks.push(start..text.len());
            }
            None if never_closed.contains(&closing) => {}
            None => never_closed.push(closing),
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::Provenance::{Machine, Person, Unstated};
    use super::*;

    #[test]
    fn provenance_is_an_allow_list() {
        for (record, expected) in [
            (
                r#"{"origin":{"kind":"human"},"promptSource":"sdk"}"#,
                Person,
            ),
            (r#"{"promptSource":"typed","version":"2.1.178"}"#, Person),
            (r#"{"turnOrigin":"sdk","rowSource":"local"}"#, Person),
            (r#"{"version":"2.1.50"}"#, Unstated),
            (r#"{"version":"2.2.0"}"#, Machine),
            (r#"{"origin":{"kind":"new-kind"}}"#, Machine),
            (r#"{"origin":"human"}"#, Machine),
            (r#"{"turnOrigin":"human","rowSource":"local"}"#, Machine),
            (r#"{"promptSource":"sdk","turnOrigin":"sdk"}"#, Machine),
            (r#"{"promptSource":"system"}"#, Machine),
        ] {
            assert_eq!(
                of_prompt(&Object::parse(record).unwrap()),
                expected,
                "{record}"
            );
        }
    }

    #[test]
    fn only_typed_parts_of_a_prompt_remain() {
        for (block, provenance, expected) in [
            (
                "<ide_selection>x</ide_selection>fix it",
                Unstated,
                Some("fix it"),
            ),
            (
                "a <pasted_content id=\"1\">x</pasted_content id=\"2\">y</pasted_content \
                 id=\"1\">b",
                Person,
                Some("a b"),
            ),
            (
                "see <pasted_content id=\"1\">never closed",
                Person,
                Some("see "),
            ),
            (
                "what is a <system-reminder> tag?",
                Person,
                Some("what is a <system-reminder> tag?"),
            ),
            (
                "<command-message>s</command-message><command-args>go on</command-args>",
                Unstated,
                Some("go on"),
            ),
            (
                "<command-name>/compact</command-name><command-args>keep x</command-args>",
                Unstated,
                None,
            ),
            ("<ci-monitor-event>failed</ci-monitor-event>", Person, None),
            ("<div> is misplaced", Person, Some("<div> is misplaced")),
            ("<unknown>text</unknown>", Unstated, None),
            ("Implement the following plan: x", Unstated, None),
        ] {
            assert_eq!(
                typed_part(block.to_owned(), provenance).as_deref(),
                expected,
                "{block}"
            );
        }
    }
}
