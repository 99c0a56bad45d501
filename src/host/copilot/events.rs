//! Reads Copilot's `events.jsonl`. It is an allow-list: a record of another type gives nothing.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};
use serde::{Deserialize, Serialize};

use crate::host::authorship::{self, Provenance};
use crate::host::json::Object;
use crate::host::typed::Command;
use crate::host::{
    Compaction, Ending, Entry, Gauge, Message, Reader, TrustedText, Usage, glimpse, wire,
};
use crate::text;
use crate::time::Time;

/// This many reasons of stop hooks can wait for the prompt that repeats them.
const MAX_REASONS: usize = 8;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CopilotReader {
    branch: Option<String>,
    folder: Option<String>,
    /// The hash of the turn's last reply, which its closing summary may repeat.
    last_reply: Option<i64>,
    /// The hashes of the reasons with which hooks kept the turn going. The client records each as
    /// a typed prompt, with no mark.
    reasons: Vec<i64>,
    /// The person has typed a skill, so the next prompt starts with its name.
    follows_skill: bool,
}

impl Reader for CopilotReader {
    fn skips(&mut self, head: &[u8], _tail: &[u8], _entries: &mut Vec<Entry>) -> bool {
        static TYPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"{\"type\":"));
        if !head.starts_with(TYPE.needle()) {
            return false;
        }
        match glimpse::names(&TYPE, head).next() {
            Some("hook.end") => memmem::find(head, b"Stop\"").is_none(),
            Some(name) => !super::types::READ.split(' ').any(|read| read == name),
            None => false,
        }
    }

    fn read(&mut self, record: &Object, entries: &mut Vec<Entry>) {
        // Subagents write into their parent's file.
        if record.has("agentId") {
            return;
        }
        let data = record.object("data");
        let text = match record.name("type").unwrap_or_default() {
            "user.message" => {
                entries.extend(id(record).map(Entry::point));
                self.last_reply = None;
                let follows_skill = std::mem::take(&mut self.follows_skill);
                let Some(prompt) = self.prompt(&data) else {
                    return;
                };
                if let Some(command) = Command::of_prompt(&prompt, &['/']) {
                    // The client runs a skill only from the prompt box.
                    let command = command.recorded(follows_skill, id(record), time(record));
                    return entries.push(Entry::Command(command));
                }
                let prompt = match follows_skill {
                    true => authorship::without_command(prompt),
                    false => prompt,
                };
                authorship::persons_words(prompt, Provenance::Unstated).map(TrustedText::of_person)
            }
            "assistant.message" if !data.has("parentToolCallId") => {
                let reply = data.text("content");
                self.last_reply = reply.as_deref().map(hash).or(self.last_reply);
                reply.map(TrustedText::of_assistant)
            }
            // In autopilot the agent's closing words stand only here.
            "session.task_complete" => {
                let summary = data.text("summary");
                let summary = summary.filter(|summary| Some(hash(summary)) != self.last_reply);
                summary.map(TrustedText::of_assistant)
            }
            "session.start" | "session.resume" => {
                entries.extend(self.follow_context(&data.object("context")));
                None
            }
            "session.error" => {
                entries.push(Entry::Failed(Ending::of_failure(
                    data.number("statusCode"),
                    data.name("errorType"),
                )));
                None
            }
            "session.context_changed" => {
                entries.extend(self.follow_context(&data));
                None
            }
            "tool.execution_start" => {
                let tool = data.name("toolName").unwrap_or_default();
                entries.extend(crate::host::tools::file_uses(tool, data.get("arguments")));
                None
            }
            kind => {
                self.note(kind, &data);
                entries.extend(gauge(record).and_then(Gauge::into_entry));
                None
            }
        };
        if let Some(text) = text {
            entries.extend(self.branch.clone().map(Entry::Branch));
            entries.push(Entry::Message(Message {
                mid_turn: data.name("delivery") == Some("steering"),
                ..Message::new(text, id(record), time(record))
            }));
        }
    }

    fn save(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl CopilotReader {
    /// Returns the move, if the folder is another.
    fn follow_context(&mut self, context: &Object) -> Option<Entry> {
        self.branch = context.text("branch");
        let folder = context.text("cwd")?;
        let last = self.folder.replace(folder.clone());
        Entry::move_between(last, folder)
    }

    fn note(&mut self, kind: &str, data: &Object) {
        match kind {
            "skill.invoked" | "skill.invoked_ref" => {
                self.follows_skill = data.name("trigger") == Some("user-invoked");
            }
            "hook.end" => {
                self.reasons
                    .extend(data.object("output").text("reason").as_deref().map(hash));
                self.reasons
                    .drain(..self.reasons.len().saturating_sub(MAX_REASONS));
            }
            _ => {}
        }
    }

    /// `transformedContent` is never read: it holds skills' bodies and hooks' words too.
    fn prompt(&self, data: &Object) -> Option<String> {
        let content = data.text("content")?;
        let is_machines = data.has("source")
            || data.flag("isAutopilotContinuation")
            || authorship::opens_with(&content, &[])
            || self.reasons.contains(&hash(&content));
        (!is_machines).then_some(content)
    }
}

fn hash(text: &str) -> i64 {
    text::fingerprint(&[text.trim().as_bytes()])
}

fn id(record: &Object) -> Option<String> {
    record
        .text("id")
        .filter(|id| id.len() <= wire::MAX_ID_BYTES)
}

fn time(record: &Object) -> Option<Time> {
    Time::parse(record.name("timestamp")?)
}

pub fn gauge(record: &Object) -> Option<Gauge> {
    if record.has("agentId") {
        return None;
    }
    match record.name("type")? {
        "session.usage_record" => {
            let usage = record.object("data").object("usage");
            // The summariser's requests and side jobs are recorded too.
            if usage
                .name("interactionType")
                .is_some_and(|kind| !["conversation-agent", "conversation-user"].contains(&kind))
            {
                return None;
            }
            Some(
                match usage.number("inputTokens").filter(|&tokens| tokens > 0) {
                    Some(input) => Gauge::Usage(Usage {
                        tokens: input + usage.number("outputTokens").unwrap_or(0),
                        model: usage
                            .text("model")
                            .filter(|model| model.len() <= wire::MAX_ID_BYTES),
                        time: time(record),
                        window: usage.number("maxPromptTokens").filter(|&window| window > 0),
                    }),
                    None => Gauge::Unmetered,
                },
            )
        }
        "session.compaction_complete" if record.object("data").flag("success") => {
            Some(Gauge::Compaction(Compaction {
                id: id(record).unwrap_or_default(),
                time: time(record),
                automatic_at: None,
            }))
        }
        _ => None,
    }
}
