//! Codex's transcript, which it calls a rollout: one `{timestamp, type, payload}` a line.
//!
//! Messages come from `event_msg` records alone. A `response_item` is the model's view, in which
//! `AGENTS.md`, a hook's words and the compaction summary all pose as the person or the assistant.

use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::{authorship, tools};
use crate::card::Author;
use crate::host::json::Object;
use crate::host::{
    Compaction, Ending, Entry, Fork, Gauge, Kept, Message, Plan, Reader, TrustedText, Usage,
    glimpse,
};
use crate::text;
use crate::time::Time;

/// The point before a conversation's first turn. The others are named by their ordinals.
const START: &str = "start";
/// A rollback of more turns than this takes back only this many.
const MAX_ROLLBACK: usize = 32;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CodexReader {
    /// A fork repeats its parent's header after its own.
    has_header: bool,
    is_fork: bool,
    is_untrusted: bool,
    /// `codex exec` began it.
    is_exec: bool,
    /// A prompt had the id that the prompt box gives. One without it then came from `exec resume`.
    has_prompt_box: bool,
    /// The branch at the start, until the first message has carried it.
    branch: Option<String>,
    turn: Option<Turn>,
    /// That of the last turn.
    folder: Option<String>,
    /// A rewind has begun this rollout.
    #[serde(skip)]
    follows_rewind: bool,
    review: Review,
    /// The form and the fingerprint of the last message, for clients that write it in both forms.
    last: Option<(Form, i64)>,
    /// The ids of the prompts that started the latest turns, oldest first.
    prompts: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Turn {
    id: Option<String>,
    has_prompt: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Form {
    Item,
    Legacy,
}

/// `/review` copies a subagent's prompt and findings into the main rollout.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Review {
    #[default]
    None,
    Running,
    /// The findings follow, until the turn ends.
    Ended,
}

impl Reader for CodexReader {
    fn skips(&mut self, head: &[u8], tail: &[u8], entries: &mut Vec<Entry>) -> bool {
        static TYPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""type":"#));
        static TIMESTAMP: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""timestamp":"#));
        if self.is_untrusted {
            return true;
        }
        // The types of the record, of its payload and of that one's item.
        let mut types = glimpse::names(&TYPE, head);
        match (types.next(), types.next()) {
            (Some("compacted"), _) => {
                let Some(timestamp) = glimpse::names(&TIMESTAMP, head).next() else {
                    return false;
                };
                entries.push(Entry::Compaction(compaction(timestamp)));
            }
            (Some("response_item"), Some("custom_tool_call_output")) => {
                entries.extend(tools::files_edited(head));
            }
            (Some("turn_context"), _) => entries.extend(self.follow_folder(head)),
            (Some("response_item" | "world_state" | "token_usage_record"), _) => {}
            (Some("event_msg"), Some("exec_command_end")) => {
                entries.extend(tools::files_used(head));
            }
            (
                Some("event_msg"),
                Some("patch_apply_end" | "mcp_tool_call_end" | "thread_settings_applied"),
            ) => {}
            (Some("event_msg"), Some("item_completed")) => match types.next() {
                Some("CommandExecution") => entries.extend(tools::files_used(head)),
                Some("FileChange") => entries.extend(tools::files_edited(tail)),
                Some(
                    "Reasoning" | "McpToolCall" | "DynamicToolCall" | "WebSearch"
                    | "ImageGeneration",
                ) => {}
                _ => return false,
            },
            _ => return false,
        }
        true
    }

    fn read(&mut self, record: &Object, entries: &mut Vec<Entry>) {
        match record.name("type") {
            _ if self.is_untrusted => {}
            Some("session_meta") => self.read_header(record, entries),
            Some("event_msg") => {
                let entry = self.read_event(record, entries);
                entries.extend(entry);
            }
            Some("compacted") => entries.push(Entry::Compaction(compaction(
                record.name("timestamp").unwrap_or_default(),
            ))),
            _ => {}
        }
    }

    /// The name of such a rollout has its own id after the conversation's.
    fn open(&mut self, transcript: &Path) {
        let name = transcript.file_name().unwrap_or_default().to_string_lossy();
        self.follows_rewind = name.starts_with("rollout-") && name.contains('_');
    }

    fn save(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl CodexReader {
    fn read_header(&mut self, record: &Object, entries: &mut Vec<Entry>) {
        let header = record.object("payload");
        self.is_untrusted = !authorship::is_a_persons(&header);
        let time = record.name("timestamp").and_then(Time::parse);
        let parent = short_id(&header, "forked_from_id");
        let fork = |of, kept| Entry::Fork(Fork { of, time, kept });
        if std::mem::replace(&mut self.has_header, true) {
            // Old clients name the parent only so.
            if self.last.is_none() && !std::mem::replace(&mut self.is_fork, true) {
                entries.push(fork(short_id(&header, "id"), Kept::Words));
            }
            return;
        }
        self.is_exec = header.name("source") == Some("exec");
        if self.is_exec {
            entries.push(Entry::Headless(true));
        }
        self.branch = short_id(&header.object("git"), "branch");
        self.folder = header.text("cwd");
        let base = header.object("history_base");
        let base_thread = short_id(&base, "thread_id");
        let is_rewind = self.follows_rewind || base_thread.is_some() && parent.is_none();
        if is_rewind {
            let ordinal = base.number("end_ordinal_exclusive");
            // A fork's own turns all follow those of its parent.
            let ordinal = ordinal.filter(|_| base_thread != parent);
            let to = ordinal.map_or(START.into(), |ordinal| ordinal.to_string());
            let id = format!("{to} {}", time.unwrap_or_default());
            entries.push(Entry::Rewind { to, id });
        } else {
            entries.push(Entry::point(START.into()));
        }
        if parent.is_some() {
            self.is_fork = true;
            let is_paginated = header.name("history_mode") == Some("paginated");
            let kept = match is_paginated || base_thread.is_some() {
                true => Kept::Ids,
                false => Kept::Words,
            };
            entries.push(fork(parent, kept));
        }
    }

    /// A conversation that is resumed in another folder goes on there.
    fn follow_folder(&mut self, turn_context: &[u8]) -> Option<Entry> {
        static CWD: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""cwd":"#));
        let value = glimpse::after(&CWD, turn_context).next()?;
        let folder = String::deserialize(&mut serde_json::Deserializer::from_slice(value)).ok()?;
        let last = self.folder.replace(folder.clone());
        Entry::move_between(last, folder)
    }

    fn read_event(&mut self, record: &Object, entries: &mut Vec<Entry>) -> Option<Entry> {
        let event = record.object("payload");
        let (form, body) = match event.name("type")? {
            "item_completed" => (Form::Item, event.object("item")),
            _ => (Form::Legacy, event),
        };
        let (author, text) = match (form, body.name("type")?) {
            (Form::Item, "UserMessage") => (Author::User, joined_text(&body, "text")?),
            (Form::Item, "AgentMessage") => (Author::Assistant, joined_text(&body, "Text")?),
            (Form::Item, "Plan") => (Author::Assistant, body.text("text")?),
            (Form::Legacy, "user_message")
                if !body.has("kind") || body.name("kind") == Some("plain") =>
            {
                (Author::User, body.text("message")?)
            }
            (Form::Legacy, "agent_message") => (Author::Assistant, body.text("message")?),
            (Form::Legacy, "token_count") => return usage(record, &body).map(Entry::Usage),
            (Form::Legacy, "thread_rolled_back") => {
                return self.roll_back(body.number("num_turns")?);
            }
            (_, other) => {
                return self.follow(other, record, &body);
            }
        };
        if author != Author::User {
            let reply = self.reply(text)?;
            let plan = (body.name("type") == Some("Plan")).then_some(Plan::Proposed);
            let message = self.message(record, form, &body, reply, entries)?;
            return Some(Entry::Message(Message { plan, ..message }));
        }
        if self.review == Review::Running {
            return None;
        }
        self.review = Review::None;
        if form == Form::Item && (self.has_prompt_box || body.has("client_id")) {
            self.has_prompt_box = true;
            self.is_exec = !body.has("client_id");
            entries.push(Entry::Headless(self.is_exec));
        }
        let command = authorship::command(&text);
        let prompt = TrustedText::of_person(authorship::typed_part(text)?);
        let message = self.message(record, form, &body, prompt, entries)?;
        Some(match command {
            Some(it) => Entry::Command(it.recorded(!self.is_exec, message.id, message.time)),
            None => Entry::Message(message),
        })
    }

    /// Keeps track of turns and reviews.
    fn follow(&mut self, event: &str, record: &Object, body: &Object) -> Option<Entry> {
        match event {
            "task_started" => {
                let id = short_id(body, "turn_id");
                self.turn = Some(Turn {
                    id: id.clone(),
                    has_prompt: false,
                });
                let name = record.number("ordinal")?.to_string();
                return Some(Entry::Point { name, id });
            }
            "task_complete" | "turn_aborted" => {
                self.turn = None;
                self.review = if self.review == Review::Running {
                    Review::Ended
                } else {
                    Review::None
                };
                return body.has("error").then(|| failure(&body.object("error")));
            }
            "error" => return Some(failure(body)),
            "EnteredReviewMode" | "entered_review_mode" => self.review = Review::Running,
            "ExitedReviewMode" | "exited_review_mode" => self.review = Review::Ended,
            _ => {}
        }
        None
    }

    fn reply(&self, text: String) -> Option<TrustedText> {
        (self.review == Review::None).then(|| TrustedText::of_assistant(text))
    }

    fn message(
        &mut self,
        record: &Object,
        form: Form,
        body: &Object,
        text: TrustedText,
        entries: &mut Vec<Entry>,
    ) -> Option<Message> {
        let is_prompt = text.author() == Author::User;
        let fingerprint = text::fingerprint(&[&[u8::from(is_prompt)], text.as_str().as_bytes()]);
        if self
            .last
            .take()
            .is_some_and(|last| last.0 != form && last.1 == fingerprint)
        {
            return None;
        }
        self.last = Some((form, fingerprint));
        // A legacy message has no id. A fork's copy of it gets a new time but keeps its turn's id.
        let id = short_id(body, "id")
            .or_else(|| self.turn.as_ref()?.id.clone())
            .or_else(|| short_id(record, "timestamp"));
        let mid_turn = is_prompt
            && self
                .turn
                .as_mut()
                .is_some_and(|turn| std::mem::replace(&mut turn.has_prompt, true));
        if is_prompt && !mid_turn {
            // A legacy rollout records its rewinds, and a prompt there is known by its id.
            if form == Form::Legacy {
                entries.extend(id.clone().map(Entry::point));
            }
            self.prompts.extend(id.clone());
            self.prompts
                .drain(..self.prompts.len().saturating_sub(MAX_ROLLBACK));
        }
        entries.extend(self.branch.take().map(Entry::Branch));
        Some(Message {
            mid_turn,
            ..Message::new(text, id, record.name("timestamp").and_then(Time::parse))
        })
    }

    fn roll_back(&mut self, turns: u64) -> Option<Entry> {
        let kept = self
            .prompts
            .len()
            .saturating_sub(usize::try_from(turns).ok()?);
        let id = self.prompts.drain(kept..).next()?;
        Some(Entry::Rewind { to: id.clone(), id })
    }
}

fn short_id(holder: &Object, key: &str) -> Option<String> {
    holder
        .text(key)
        .filter(|id| id.len() <= crate::host::wire::MAX_ID_BYTES)
}

fn failure(error: &Object) -> Entry {
    Entry::Failed(Ending::of_failure(None, error.name("codex_error_info")))
}

/// The text of the parts of one `kind` in a message's content.
pub fn joined_text(message: &Object, kind: &str) -> Option<String> {
    let parts = message.objects("content");
    let texts = parts
        .iter()
        .filter(|part| part.name("type") == Some(kind))
        .filter_map(|part| part.text("text"));
    texts.reduce(|whole, part| whole + "\n" + &part)
}

pub fn gauge(record: &Object) -> Option<Gauge> {
    match record.name("type")? {
        "compacted" => Some(Gauge::Compaction(compaction(
            record.name("timestamp").unwrap_or_default(),
        ))),
        "event_msg" => {
            let event = record.object("payload");
            (event.name("type")? == "token_count")
                .then(|| usage(record, &event).map_or(Gauge::Unmetered, Gauge::Usage))
        }
        _ => None,
    }
}

/// `total_token_usage` beside it is a running sum, and after a compaction only the total is filled.
fn usage(record: &Object, event: &Object) -> Option<Usage> {
    let info = event.object("info");
    let tokens = info
        .object("last_token_usage")
        .number("total_tokens")
        .filter(|&tokens| tokens > 0)?;
    Some(Usage {
        tokens,
        model: None,
        time: record.name("timestamp").and_then(Time::parse),
        window: info.number("model_context_window").filter(|&size| size > 0),
    })
}

/// The time serves as the id, because the record's own ids come after the whole new history.
fn compaction(timestamp: &str) -> Compaction {
    Compaction {
        id: timestamp.to_owned(),
        time: Time::parse(timestamp),
        automatic_at: None,
    }
}
