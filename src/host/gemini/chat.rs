//! Gemini's transcript: a header, messages and control records, one a line. Older clients wrote
//! one document, which is the header with a list of messages.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};
use serde::{Deserialize, Serialize};

use super::authorship::{HOOK_CONTEXT, Prompts, Typed};
use super::logbook::Logbook;
use crate::host::json::{Object, Value};
use crate::host::{
    Compaction, Ending, Entry, Gauge, Message, Reader, Title, TrustedText, Usage, glimpse,
};
use crate::time::Time;

/// What the client has the model say after a summary. The summary's own tag is up to the model.
pub const SUMMARY_ACCEPTED: &str = "Got it. Thanks for the additional context!";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GeminiReader {
    is_untrusted: bool,
    rewrite: Option<Rewrite>,
    prompts: Prompts,
    reply: Progress,
    session: Option<String>,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    logbook: OnceCell<Logbook>,
}

/// From `{"$set":{"sessionId":…}}` to the next control record the client rewrites its history.
/// A compression then writes a summary, an answer to it, and the latest turns under new ids.
#[derive(Serialize, Deserialize)]
enum Rewrite {
    Opened,
    /// The id and the time of what is a summary if an answer or a removal follows.
    Summarised(Option<String>, Option<Time>),
    Replaying,
}

/// What has been read of the latest reply, which is written again as its tool calls progress.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    id: Option<String>,
    has_text: bool,
    has_usage: bool,
    has_calls: bool,
}

impl Reader for GeminiReader {
    fn skips(&mut self, head: &[u8], _tail: &[u8], _entries: &mut Vec<Entry>) -> bool {
        static ID: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""id":"#));
        static CONTENT: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""content":"#));
        if head.starts_with(br#"{"$patch":"#) || head.starts_with(br#"{"$set":{"lastUpdated":"#) {
            // What ends a summary's rewrite has to be read.
            self.rewrite
                .take_if(|rewrite| !matches!(rewrite, Rewrite::Summarised(..)));
            return self.rewrite.is_none();
        }
        if !head.starts_with(br#"{"id":"#) {
            return self.is_untrusted;
        }
        let is_repeat =
            self.reply.has_calls && glimpse::names(&ID, head).next() == self.reply.id.as_deref();
        let content = glimpse::after(&CONTENT, head).next().unwrap_or_default();
        self.is_untrusted || is_repeat || content.starts_with(br#"[{"functionResponse":"#)
    }

    fn read(&mut self, record: &Object, entries: &mut Vec<Entry>) {
        if is_header(record) {
            self.session = record
                .text("sessionId")
                .filter(|id| id.len() <= crate::host::wire::MAX_ID_BYTES);
            self.is_untrusted |= record.has("kind") && record.name("kind") != Some("main");
            for message in record.get("messages").items() {
                self.read_message(&message.object(), entries);
            }
            entries.extend(title(record));
        } else if super::types::CONTROLS
            .iter()
            .any(|control| record.has(control))
        {
            if record.object("$patch").has("removeIds") {
                entries.extend(self.confirm_summary());
            }
            self.rewrite = record
                .object("$set")
                .has("sessionId")
                .then_some(Rewrite::Opened);
            if self.is_untrusted {
                return;
            }
            if let Some(id) = record.text("$rewindTo") {
                entries.push(Entry::Rewind { to: id.clone(), id });
            }
            entries.extend(title(&record.object("$set")));
        } else {
            self.read_message(record, entries);
        }
    }

    fn open(&mut self, transcript: &Path) {
        self.path = transcript.to_owned();
    }

    fn save(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl GeminiReader {
    fn read_message(&mut self, record: &Object, entries: &mut Vec<Entry>) {
        // A resume that changes nothing opens a rewrite too, and the person's prompt comes next.
        if record.has("displayContent") {
            self.rewrite = None;
        }
        match (&self.rewrite, record.name("type")) {
            _ if self.is_untrusted => {}
            (None, Some("user")) => {
                entries.extend(id(record).map(Entry::point));
                entries.extend(self.read_prompt(record));
            }
            (None, Some("gemini")) => self.read_reply(record, entries),
            // The errors of the client's own commands have this type too.
            (None, Some("error")) => {
                let words = record.name("content").filter(|it| it.contains("API Error"));
                entries.extend(words.map(|it| Entry::Failed(Ending::of_failure(None, Some(it)))));
            }
            (Some(Rewrite::Opened), Some("user")) if !opens_with(record, "<session_context>") => {
                self.rewrite = Some(Rewrite::Summarised(id(record), time(record)));
            }
            (Some(_), Some("gemini")) => entries.extend(self.confirm_summary()),
            _ => {}
        }
    }

    fn read_prompt(&mut self, record: &Object) -> Option<Entry> {
        let logbook = || {
            let session = self.session.as_deref().unwrap_or_default();
            self.logbook
                .get_or_init(|| Logbook::beside(&self.path, session))
        };
        if !record.has("displayContent") && time(record).is_some_and(|at| logbook().replays_at(at))
        {
            return None;
        }
        let command_behind = |prompt: &str| {
            let command = logbook().command_behind(prompt, time(record)?);
            command.map(str::to_owned)
        };
        Some(match self.prompts.typed(record, command_behind)? {
            Typed::Words { text, mid_turn } => Entry::Message(Message {
                mid_turn,
                ..message(record, text)
            }),
            Typed::Command { command, is_run } => {
                Entry::Command(command.recorded(is_run, id(record), time(record)))
            }
        })
    }

    fn confirm_summary(&mut self) -> Option<Entry> {
        let Rewrite::Summarised(id, time) = self.rewrite.replace(Rewrite::Replaying)? else {
            return None;
        };
        Some(Entry::Compaction(Compaction {
            id: id.unwrap_or_default(),
            time,
            automatic_at: None,
        }))
    }

    fn read_reply(&mut self, record: &Object, entries: &mut Vec<Entry>) {
        let id = id(record);
        if id.is_none() || id != self.reply.id {
            self.reply = Progress {
                id,
                ..Progress::default()
            };
        }
        if let Some(usage) = usage(record)
            && !self.reply.has_usage
        {
            self.reply.has_usage = true;
            entries.push(Entry::Usage(usage));
        }
        // The model's own words are a string. A list of parts is the client's, or a replay.
        if !self.reply.has_text
            && let Some(text) = record.text("content")
        {
            self.reply.has_text = true;
            entries.push(Entry::Message(message(
                record,
                TrustedText::of_assistant(text),
            )));
        }
        if !self.reply.has_calls {
            let calls = record.objects("toolCalls");
            self.reply.has_calls = !calls.is_empty();
            for call in calls {
                let tool = call.name("name").unwrap_or_default();
                entries.extend(crate::host::tools::file_uses(tool, call.get("args")));
            }
        }
    }
}

pub fn is_header(record: &Object) -> bool {
    record.has("sessionId") && (record.has("projectHash") || record.has("messages"))
}

fn title(fields: &Object) -> Option<Entry> {
    Title::new(&fields.text("summary")?, false).map(Entry::Title)
}

fn id(record: &Object) -> Option<String> {
    record
        .text("id")
        .filter(|id| id.len() <= crate::host::wire::MAX_ID_BYTES)
}

fn time(record: &Object) -> Option<Time> {
    Time::parse(record.name("timestamp")?)
}

fn message(record: &Object, text: TrustedText) -> Message {
    Message::new(text, id(record), time(record))
}

fn opens_with(message: &Object, opening: &str) -> bool {
    message
        .objects("content")
        .first()
        .and_then(|part| part.name("text"))
        .is_some_and(|text| text.starts_with(opening))
}

/// `cached` is part of `input`. The client compares `input` alone with its threshold.
fn usage(record: &Object) -> Option<Usage> {
    let tokens = record
        .object("tokens")
        .number("input")
        .filter(|&tokens| tokens > 0)?;
    Some(Usage {
        tokens,
        model: record.text("model"),
        time: time(record),
        window: None,
    })
}

pub fn gauge(record: &Object) -> Option<Gauge> {
    let of_message = |message: &Object| {
        let compaction = || {
            Some(Gauge::Compaction(Compaction {
                time: time(message),
                ..Compaction::default()
            }))
        };
        match message.name("type")? {
            "user" if opens_with(message, "<state_snapshot>") => compaction(),
            "gemini" if opens_with(message, SUMMARY_ACCEPTED) => compaction(),
            "gemini" => Some(usage(message).map_or(Gauge::Unmetered, Gauge::Usage)),
            _ => None,
        }
    };
    let is_telling = |gauge: &Gauge| *gauge != Gauge::Unmetered;
    of_message(record).or_else(|| {
        record
            .objects("messages")
            .iter()
            .rev()
            .filter_map(of_message)
            .find(is_telling)
    })
}

/// A hook's text is a part of the prompt, or the end of a tool's result. The client escapes it.
pub fn injected(record: &Object) -> Option<String> {
    if record.name("type") != Some("user") {
        return None;
    }
    let parts = record.get("content").items().map(Value::object);
    let texts = parts.filter_map(|part| {
        part.text("text").or_else(|| {
            part.object("functionResponse")
                .object("response")
                .text("output")
        })
    });
    let contexts = texts.filter_map(|text| {
        let start =
            memmem::rfind(text.as_bytes(), HOOK_CONTEXT.0.as_bytes())? + HOOK_CONTEXT.0.len();
        Some(
            text[start..]
                .split_once(HOOK_CONTEXT.1)?
                .0
                .replace("&lt;", "<")
                .replace("&gt;", ">"),
        )
    });
    contexts.reduce(|whole, part| whole + "\n" + &part)
}
