//! Codex's transcript, which it calls a rollout: one `{timestamp, type, payload}` a line.
//!
//! Messages come from `event_msg` records alone. A `response_item` is the model's view, in which
//! `AGENTS.md`, a hook's words and the compaction summary all pose as the person or the assistant.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::{authorship, tools};
use crate::card::Author;
use crate::host::json::Object;
use crate::host::{Compaction, Entry, Gauge, Message, Reader, TrustedText, Usage, glimpse};
use crate::text;
use crate::time::Time;

/// A rollback of more turns than this takes back only this many.
const MAX_ROLLBACK: usize = 32;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CodexReader {
    /// A fork repeats its parent's header after its own.
    has_header: bool,
    is_untrusted: bool,
    /// The branch at the start, until the first message has carried it.
    branch: Option<String>,
    turn: Option<Turn>,
    history: History,
    review: Review,
    /// The form and the fingerprint of the last message, for clients that write it in both forms.
    last: Option<(Form, i64)>,
    /// The ids of the prompts that started the latest turns, oldest first.
    prompts: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Turn {
    id: Option<String>,
    /// Its place in the conversation's first rollout.
    ordinal: Option<u64>,
    has_prompt: bool,
}

/// A rewind starts a new rollout, whose header says where it leaves the old one.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
enum History {
    #[default]
    Empty,
    /// This is the conversation's first rollout.
    First,
    /// The next turn takes the place of the one at this ordinal.
    Replaces(u64),
    /// Its ordinals may also occur in another rollout of this conversation.
    Branched,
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
            (Some("response_item" | "turn_context" | "world_state" | "token_usage_record"), _) => {}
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
            Some("session_meta") => self.read_header(&record.object("payload"), entries),
            Some("event_msg") => entries.extend(self.read_event(record)),
            Some("compacted") => entries.push(Entry::Compaction(compaction(
                record.name("timestamp").unwrap_or_default(),
            ))),
            _ => {}
        }
    }

    fn save(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl CodexReader {
    fn read_header(&mut self, header: &Object, entries: &mut Vec<Entry>) {
        self.is_untrusted = !authorship::is_a_persons(header);
        if std::mem::replace(&mut self.has_header, true) {
            return;
        }
        if header.name("source") == Some("exec") {
            entries.push(Entry::Headless);
        }
        self.branch = short_id(&header.object("git"), "branch");
        let base = header.object("history_base");
        if let Some(ordinal) = base.number("end_ordinal_exclusive") {
            let is_rewind = base.name("thread_id") == header.name("id");
            self.history = if is_rewind {
                History::Replaces(ordinal)
            } else {
                History::Branched
            };
        }
    }

    fn read_event(&mut self, record: &Object) -> Option<Entry> {
        let event = record.object("payload");
        let (form, body) = match event.name("type")? {
            "item_completed" => (Form::Item, event.object("item")),
            _ => (Form::Legacy, event),
        };
        let text = match (form, body.name("type")?) {
            (Form::Item, "UserMessage") => self.prompt(joined_text(&body, "text")?),
            (Form::Item, "AgentMessage") => self.reply(joined_text(&body, "Text")?),
            (Form::Legacy, "user_message")
                if !body.has("kind") || body.name("kind") == Some("plain") =>
            {
                self.prompt(body.text("message")?)
            }
            (Form::Legacy, "agent_message") => self.reply(body.text("message")?),
            (Form::Legacy, "token_count") => return usage(&body).map(Entry::Usage),
            (Form::Legacy, "thread_rolled_back") => {
                return self.roll_back(body.number("num_turns")?);
            }
            (_, other) => {
                self.follow(other, record, &body);
                None
            }
        };
        self.message(record, form, &body, text?).map(Entry::Message)
    }

    /// Keeps track of turns and reviews.
    fn follow(&mut self, event: &str, record: &Object, body: &Object) {
        match event {
            "task_started" => {
                let own = record.number("ordinal");
                let (ordinal, history) = match self.history {
                    // After a rewind to the very start, the client writes its settings before the
                    // first turn.
                    History::Empty => (
                        own.and(Some(0)),
                        if own == Some(1) {
                            History::First
                        } else {
                            History::Branched
                        },
                    ),
                    History::First => (own, History::First),
                    History::Replaces(ordinal) => (Some(ordinal), History::Branched),
                    History::Branched => (None, History::Branched),
                };
                self.history = history;
                self.turn = Some(Turn {
                    id: short_id(body, "turn_id"),
                    ordinal,
                    has_prompt: false,
                });
            }
            "task_complete" | "turn_aborted" => {
                self.turn = None;
                self.review = if self.review == Review::Running {
                    Review::Ended
                } else {
                    Review::None
                };
            }
            "EnteredReviewMode" | "entered_review_mode" => self.review = Review::Running,
            "ExitedReviewMode" | "exited_review_mode" => self.review = Review::Ended,
            _ => {}
        }
    }

    fn prompt(&mut self, text: String) -> Option<TrustedText> {
        if self.review == Review::Running {
            return None;
        }
        self.review = Review::None;
        authorship::typed_part(text).map(TrustedText::of_person)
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
        let mut parent = None;
        if is_prompt && !mid_turn {
            // A legacy rollout records its rewinds, and a prompt there is known by its id.
            if form == Form::Item
                && let Some(turn) = &self.turn
            {
                parent = turn.ordinal.map(|ordinal| ordinal.to_string());
            }
            self.prompts.extend(id.clone());
            self.prompts
                .drain(..self.prompts.len().saturating_sub(MAX_ROLLBACK));
        }
        Some(Message {
            parent,
            mid_turn,
            branch: self.branch.take(),
            ..Message::new(text, id, record.name("timestamp").and_then(Time::parse))
        })
    }

    fn roll_back(&mut self, turns: u64) -> Option<Entry> {
        let kept = self
            .prompts
            .len()
            .saturating_sub(usize::try_from(turns).ok()?);
        self.prompts
            .drain(kept..)
            .next()
            .map(|message| Entry::Rewind { message })
    }
}

fn short_id(holder: &Object, key: &str) -> Option<String> {
    holder
        .text(key)
        .filter(|id| id.len() <= crate::host::wire::MAX_ID_BYTES)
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
                .then(|| usage(&event).map_or(Gauge::Unmetered, Gauge::Usage))
        }
        _ => None,
    }
}

/// `total_token_usage` beside it is a running sum, and after a compaction only the total is filled.
fn usage(event: &Object) -> Option<Usage> {
    let info = event.object("info");
    let tokens = info
        .object("last_token_usage")
        .number("total_tokens")
        .filter(|&tokens| tokens > 0)?;
    Some(Usage {
        tokens,
        model: None,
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
