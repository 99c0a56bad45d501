//! The allow-list: which of Gemini's `user` messages the person typed, and which part of them.

use serde::{Deserialize, Serialize};

use crate::host::TrustedText;
use crate::host::authorship::{self, Provenance};
use crate::host::json::{Object, Value};
use crate::host::typed::Command;
use crate::text;
use crate::text::secrets;

pub const HOOK_CONTEXT: (&str, &str) = ("<hook_context>", "</hook_context>");
/// Wraps what the person types while a turn runs.
const STEERING: (&str, &str) = ("User steering update:\n<user_input>\n", "\n</user_input>");
/// Older clients join the files of an `@` mention to the prompt.
const MENTIONED_FILES: &str = "--- Content from referenced files ---";
/// Two prompts that agree this far count as the same.
const COMPARED_BYTES: usize = 8 * 1024;
const NUDGE: &str = "Please continue.";
/// How the texts start that the client writes in the person's name, besides those with a tag.
const MACHINE_OPENINGS: &[&str] = &[
    "!",
    "I ran the following shell command:",
    "This is the Gemini CLI. We are setting up",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "System: ",
    "[System",
    "[Function Response:",
    "- **Workspace Directories:**",
    "User has manually exited Plan Mode",
];

pub enum Typed {
    Words {
        text: TrustedText,
        mid_turn: bool,
    },
    /// The client runs a skill only from the prompt box, and then sends less than it shows.
    Command {
        command: Command,
        is_run: bool,
    },
}

/// What the earlier prompts of a chat tell about the next.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Prompts {
    /// The fingerprint of the last one.
    last: Option<i64>,
    /// This client adds `displayContent` whenever it sends more than the person typed.
    keeps_typed_text: bool,
}

impl Prompts {
    /// `command_behind` gives the custom command that a text was expanded from, if it was.
    pub fn typed(
        &mut self,
        message: &Object,
        command_behind: impl FnOnce(&str) -> Option<String>,
    ) -> Option<Typed> {
        let has_display = message.has("displayContent");
        let sent = first_text(message, "content");
        let (mut typed, mut is_expanded) = if has_display {
            let shown = first_text(message, "displayContent")?;
            (
                shown.value.text()?,
                sent.is_none_or(|sent| sent.raw != shown.raw),
            )
        } else {
            // Then it is a replay, or the reason of a hook's block in a headless run.
            if self.keeps_typed_text && has_hook_context(message) {
                return None;
            }
            (sent?.value.text()?, false)
        };
        self.keeps_typed_text |= has_display;
        // When the client goes on by itself, it shows the last prompt again beside its own words.
        let fingerprint = Some(text::fingerprint(&[secrets::redacted(text::head(
            &typed,
            COMPARED_BYTES,
        ))
        .as_bytes()]));
        let is_repeat = std::mem::replace(&mut self.last, fingerprint) == fingerprint;
        let is_command_again = || {
            let sent = first_text(message, "content").and_then(|sent| sent.value.text());
            Command::of_prompt(&typed, &['/']).is_some_and(|command| Some(command.words) == sent)
        };
        if is_repeat && is_expanded && !is_command_again() {
            return None;
        }
        if !typed.starts_with(STEERING.0)
            && !is_machines(&typed)
            && let Some(command) = command_behind(&typed)
        {
            typed = command;
            is_expanded = true;
        }
        if let Some(command) = Command::of_prompt(&typed, &['/']) {
            return Some(Typed::Command {
                command,
                is_run: is_expanded,
            });
        }
        let mid_turn = unwrap(&mut typed, is_expanded)?;
        Some(Typed::Words {
            text: TrustedText::of_person(typed),
            mid_turn,
        })
    }
}

/// Cuts `text` down to the person's words, and returns whether they were typed in mid-turn.
fn unwrap(text: &mut String, is_expanded: bool) -> Option<bool> {
    if text.starts_with(HOOK_CONTEXT.0) {
        let end = text.rfind(HOOK_CONTEXT.1)? + HOOK_CONTEXT.1.len();
        keep_from(text, end);
    }
    text.truncate(text.find(MENTIONED_FILES).unwrap_or(text.len()));
    let mid_turn = text.starts_with(STEERING.0);
    if mid_turn {
        text.truncate(
            text.rfind(STEERING.1)
                .filter(|&end| end >= STEERING.0.len())?,
        );
        keep_from(text, STEERING.0.len());
    } else if let Some(end) =
        authorship::command_end(text).filter(|&end| is_expanded || end == text.trim_end().len())
    {
        // Only its arguments are a request. `/tmp is full` goes to the model as it was typed.
        keep_from(text, end);
    }
    *text = authorship::persons_words(std::mem::take(text), Provenance::Unstated)?;
    (!is_machines(text)).then_some(mid_turn)
}

fn is_machines(text: &str) -> bool {
    text == NUDGE || authorship::opens_with(text, MACHINE_OPENINGS)
}

fn keep_from(text: &mut String, start: usize) {
    text.drain(..text.len() - text[start..].trim_start().len());
}

/// A text that is not decoded yet, since a prompt can be megabytes long and stands in its record
/// twice.
struct Undecoded<'a> {
    value: Value<'a>,
    raw: &'a str,
}

/// A string, or the first of a list of parts. Later parts are files and hooks' words.
fn first_text<'a>(message: &Object<'a>, key: &str) -> Option<Undecoded<'a>> {
    let under = |holder: &Object<'a>, key| {
        Some(Undecoded {
            value: holder.get(key),
            raw: holder.name(key)?,
        })
    };
    under(message, key).or_else(|| {
        let parts = message.objects(key);
        let text = under(parts.first()?, "text")?;
        // Text beside a tool's result is part of it, unless it is the person's steering.
        let is_steering = || {
            text.value
                .text()
                .is_some_and(|text| text.starts_with(STEERING.0))
        };
        (!parts.iter().any(|part| part.has("functionResponse")) || is_steering()).then_some(text)
    })
}

fn has_hook_context(message: &Object) -> bool {
    let parts = message.objects("content");
    parts.iter().skip(1).any(|part| {
        part.name("text")
            .is_some_and(|text| text.starts_with(HOOK_CONTEXT.0))
    })
}
