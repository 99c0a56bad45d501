//! The parts of the hook protocol that the hosts have in common.

use serde_json::{Map, Value, json};

use super::json::Object;
use super::{Caller, Event, ModuleEvent, Reply, Session, Start};
use crate::text;

/// A prompt is only a query, and this much of it is plenty.
const QUERY_BYTES: usize = 8 * 1024;
/// A longer id is no id, and is not kept.
pub const MAX_ID_BYTES: usize = 128;
pub const UUID_LENGTH: usize = 36;
/// The name of our MCP tool. Each host puts its own prefix before it.
const HANDOFF_TOOL: &str = "handoff_ready";

pub fn session(payload: &Object) -> Session {
    let transcript = payload.text("transcript_path");
    Session {
        id: payload
            .text("session_id")
            .or_else(|| transcript.clone())
            .unwrap_or_default(),
        transcript: transcript.map(Into::into),
        folder: payload.text("cwd").map(Into::into),
        model: payload.text("model"),
        ..Session::default()
    }
}

pub fn start(payload: &Object) -> Event {
    Event::Start(match payload.name("source") {
        Some("compact") => Start::Compacted,
        Some("resume" | "fork") => Start::Resumed,
        _ => Start::New,
    })
}

pub fn query(prompt: &str) -> String {
    text::cut_middle(prompt, QUERY_BYTES).into_owned()
}

/// `skills` finds the skills that the prompt names.
pub fn prompt(payload: &Object, skills: impl FnOnce(&str) -> Vec<String>) -> Event {
    let text = query(&payload.text("prompt").unwrap_or_default());
    Event::Prompt {
        skills: skills(&text),
        text,
    }
}

/// For a call of any tool, with this input.
pub fn after_tool(input: super::json::Value) -> Event {
    Event::AfterTool {
        files: super::tools::files_of(input),
    }
}

pub fn end(payload: &Object) -> Event {
    Event::End {
        cleared: payload.name("reason") == Some("clear"),
    }
}

/// The event for a tool call, if the tool is our `handoff_ready`.
pub fn handoff_call(payload: &Object, caller: Caller) -> Option<Event> {
    let tool = payload.name("tool_name")?;
    if !tool.starts_with("mcp_") {
        return None;
    }
    handoff_call_of(
        tool,
        &payload.object("tool_input"),
        payload.text("tool_use_id"),
        caller,
    )
}

/// The same for a host with other fields.
pub fn handoff_call_of(
    tool: &str,
    input: &Object,
    call_id: Option<String>,
    caller: Caller,
) -> Option<Event> {
    (tool.contains("ledger") && tool.ends_with(HANDOFF_TOOL)).then(|| Event::HandoffCall {
        call_id,
        kickoff: input.text("kickoffPrompt").unwrap_or_default(),
        caller,
    })
}

/// A question of a plugin's module.
pub fn module(payload: &Object) -> Option<Event> {
    Some(Event::Module(ModuleEvent {
        moment: payload.name("moment")?.parse().ok()?,
        has_draft: payload.flag("has_draft"),
    }))
}

/// Whether an id can be a file's name, and leads to no other folder.
pub fn is_plain_id(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len())
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}

/// How a host is told no.
#[derive(Clone, Copy)]
pub enum Refusal {
    /// `decision` and `reason` at the top level.
    Decision(&'static str),
    /// `permissionDecision` inside `hookSpecificOutput`.
    Permission,
}

/// One JSON reply to the event that the host calls `event_name`, or `None` if there is nothing to
/// say. A call is passed by giving no decision, because `allow` skips the permission prompt.
pub fn reply(event_name: &str, reply: &Reply, refusal: Refusal) -> Option<String> {
    let mut top = Map::new();
    let mut specific = Map::new();
    if let Some(context) = &reply.context {
        specific.insert("additionalContext".into(), json!(context));
    }
    if let Some(notice) = &reply.notice {
        top.insert("systemMessage".into(), json!(notice));
    }
    match (&reply.refusal, refusal) {
        (Some(reason), Refusal::Decision(word)) => {
            top.extend([
                ("decision".into(), json!(word)),
                ("reason".into(), json!(reason)),
            ]);
        }
        (Some(reason), Refusal::Permission) => specific.extend([
            ("permissionDecision".into(), json!("deny")),
            ("permissionDecisionReason".into(), json!(reason)),
        ]),
        (None, Refusal::Permission) if reply.approve => {
            specific.insert("permissionDecision".into(), json!("allow"));
        }
        (None, _) => {}
    }
    if !specific.is_empty() {
        specific.insert("hookEventName".into(), json!(event_name));
        top.insert("hookSpecificOutput".into(), specific.into());
    }
    (!top.is_empty()).then(|| Value::from(top).to_string())
}

/// The name of a record's type, unless it is among the words of `known`.
pub fn unlisted(name: Option<&str>, known: &str) -> Option<String> {
    let name = name.unwrap_or("(none)");
    let is_listed = known.split_whitespace().any(|listed| listed == name);
    (!is_listed).then(|| text::head(name, MAX_ID_BYTES).to_owned())
}
