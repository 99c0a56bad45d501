//! Codex's hook payloads and replies.

use crate::host::json::Object;
use crate::host::wire::{self, Refusal, UUID_LENGTH};
use crate::host::{Caller, Event, HookPoint, Reply, Session, TrustedText};

/// A subagent's hooks name the parent's session but the subagent's own rollout.
fn is_subagent(payload: &Object) -> bool {
    payload.has("agent_id") || is_reviewer(payload)
}

/// The agent behind `/review` has no id. Only its rollout's name, which ends in a UUID, gives it
/// away.
fn is_reviewer(payload: &Object) -> bool {
    let is_uuid =
        |id: &str| id.len() == UUID_LENGTH && id.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let session = payload.name("session_id").unwrap_or_default();
    let path = payload
        .name("transcript_path")
        .and_then(|path| path.strip_suffix(".jsonl"))
        .unwrap_or_default();
    // It fires no hook at the start or the end of its turn.
    matches!(
        payload.name("hook_event_name"),
        Some("UserPromptSubmit" | "PreToolUse" | "PostToolUse" | "PreCompact")
    ) && is_uuid(session)
        && path
            .get(path.len().saturating_sub(UUID_LENGTH)..)
            .is_some_and(is_uuid)
        && !path.contains(session)
}

pub fn session(payload: &Object) -> Session {
    let common = wire::session(payload);
    if is_subagent(payload) {
        Session {
            transcript: None,
            model: None,
            ..common
        }
    } else {
        common
    }
}

pub fn event(point: HookPoint, payload: &Object) -> Option<Event> {
    match point {
        HookPoint::Gate if is_subagent(payload) => {
            let transcript = payload.text("transcript_path").map(Into::into);
            wire::handoff_call(payload, Caller::Subagent { transcript })
        }
        HookPoint::Gate => wire::handoff_call(payload, Caller::Main),
        HookPoint::SubagentStart => Some(Event::SubagentStart),
        _ if is_subagent(payload) => None,
        HookPoint::SessionStart => Some(wire::start(payload)),
        HookPoint::Prompt => Some(wire::prompt(payload, mentioned_skills)),
        HookPoint::Stop => {
            // The reply is already in the rollout, where its author is certain. `--ephemeral` keeps
            // none.
            let reply = if payload.has("transcript_path") {
                None
            } else {
                payload.text("last_assistant_message")
            };
            Some(Event::Stop {
                reply: reply.map(TrustedText::of_assistant),
                continued: payload.flag("stop_hook_active"),
            })
        }
        HookPoint::PreCompact => Some(Event::PreCompact),
        HookPoint::SessionEnd => Some(wire::end(payload)),
        HookPoint::AfterTool => Some(wire::after_tool(payload.get("tool_input"))),
        HookPoint::Kickoff | HookPoint::Module => None,
    }
}

/// The client pastes in each skill that a prompt names as `$name`, with no tool call to deny.
fn mentioned_skills(prompt: &str) -> Vec<String> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | ':');
    let names = prompt
        .split('$')
        .skip(1)
        .filter_map(|rest| rest.split(|c| !is_name(c)).next());
    names
        .map(|name| name.trim_end_matches(':'))
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}

/// One field that the client does not know at an event makes it drop the whole reply.
pub fn reply(point: HookPoint, reply: &Reply) -> Option<String> {
    let advice = || Reply {
        refusal: None,
        ..reply.clone()
    };
    match point {
        HookPoint::SessionStart => wire::reply("SessionStart", &advice(), Refusal::Permission),
        HookPoint::Prompt => wire::reply("UserPromptSubmit", &advice(), Refusal::Permission),
        HookPoint::Gate => wire::reply("PreToolUse", reply, Refusal::Permission),
        HookPoint::Stop => wire::reply(
            "Stop",
            &Reply {
                context: None,
                ..reply.clone()
            },
            Refusal::Decision("block"),
        ),
        HookPoint::AfterTool => wire::reply("PostToolUse", &advice(), Refusal::Permission),
        HookPoint::SubagentStart => wire::reply("SubagentStart", &advice(), Refusal::Permission),
        // Nothing that PreCompact prints reaches the summariser.
        HookPoint::PreCompact | HookPoint::SessionEnd | HookPoint::Kickoff | HookPoint::Module => {
            None
        }
    }
}
