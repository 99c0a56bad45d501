//! The allow-list: which of Claude Code's `user` records the person typed, and which parts of them.

use crate::host::authorship;
pub use crate::host::authorship::Provenance;
use crate::host::json::Object;
use crate::host::typed::Command;

/// How the texts start that clients without provenance fields write in the person's name.
const MACHINE_OPENINGS: &[&str] = &[
    "Caveat:",
    "[Request interrupted",
    "Implement the following plan:",
    "Operation stopped by hook",
    "This session is being continued",
    "Base directory for this skill:",
    "Stop hook feedback:",
    "Another Claude session sent a message",
    "Unknown skill:",
    "Unknown slash command:",
];

/// What follows `/goal` to end a goal, and not to set one.
const GOAL_ENDINGS: [&str; 6] = ["clear", "stop", "off", "reset", "none", "cancel"];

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
        block = arguments(block)?;
    }
    let words = authorship::persons_words(block, provenance)?;
    let is_machines = provenance == Provenance::Unstated
        && MACHINE_OPENINGS
            .iter()
            .any(|opening| words.trim_start().starts_with(opening));
    (!is_machines).then_some(words)
}

/// The command to the ledger that a text block holds, as it was typed or as the client records a
/// skill.
pub fn command(block: &str) -> Option<Command> {
    if !block.trim_start().starts_with("<command-") {
        return Command::of_prompt(block, &['/']);
    }
    let (name, _) = block.split_once("<command-name>")?.1.split_once('<')?;
    Command::of_skill(name.trim_start_matches('/'), &arguments(block.to_owned())?)
}

/// Whether a prompt that is no machine's came from the prompt box, and not with `-p` or from an SDK.
pub fn is_from_prompt_box(record: &Object) -> bool {
    let is_sent = ["promptSource", "turnOrigin"]
        .iter()
        .any(|key| record.name(key) == Some("sdk"));
    record.has("origin") || !is_sent && !record.flag("hostsOwnTurn")
}

fn arguments(mut command: String) -> Option<String> {
    let start = command.find("<command-args>")? + "<command-args>".len();
    command.truncate(
        command
            .rfind("</command-args>")
            .filter(|&end| end >= start)?,
    );
    command.drain(..start);
    Some(command)
}

/// The words after `/goal`, the one built-in command that asks for work. Its record has no author,
/// but the client runs such commands only from the prompt box.
pub fn goal(record: &Object, body: &Object) -> Option<String> {
    let is_local = !record.has("rowSource") || record.name("rowSource") == Some("local");
    let is_goal = body
        .name("content")?
        .starts_with("<command-name>/goal</command-name>");
    if !is_goal || !is_local || record.has("origin") || record.has("toolUseResult") {
        return None;
    }
    let words = authorship::persons_words(arguments(body.text("content")?)?, Provenance::Person)?;
    (!GOAL_ENDINGS.contains(&words.trim().to_lowercase().as_str())).then_some(words)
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
