//! What our plugin sends, and what it is answered. `hooks/opencode/plugin.ts` has the other side.

use serde_json::json;

use super::messages;
use crate::host::json::Object;
use crate::host::{Allowance, Caller, Event, HookPoint, Reply, Session, wire};

/// Version 1 keeps room for the model's longest reply, but at most this much of a window, and this
/// much of a limit on the input alone.
const MAX_REPLY_ROOM: u64 = 32_000;
const MAX_INPUT_MARGIN: u64 = 20_000;
/// Version 2 keeps this percent free, and at least this many tokens.
const FREE_PERCENT: u64 = 15;
const LEAST_FREE: u64 = 16_000;

pub fn session(payload: &Object) -> Session {
    let limit = payload.object("limit");
    let positive = |key| limit.number(key).filter(|&tokens| tokens > 0);
    let reply_room = positive("output")
        .unwrap_or(MAX_REPLY_ROOM)
        .min(MAX_REPLY_ROOM);
    let allowance = positive("input").or(positive("context")).map(|usable| {
        let margin = match (payload.number("version"), positive("input")) {
            (Some(1), Some(_)) => reply_room.min(MAX_INPUT_MARGIN),
            (Some(1), None) => reply_room,
            _ => (usable / 100 * FREE_PERCENT).max(LEAST_FREE.min(usable / 2)),
        };
        Allowance {
            usable,
            compacts_at: usable.checked_sub(margin),
        }
    });
    // The transcript tells this too, but only once the prompt is in it.
    let is_run = payload.flag("lacks_agent")
        && payload
            .text("prompt")
            .is_some_and(|prompt| messages::argument(&prompt).is_some());
    Session {
        window: positive("context"),
        allowance,
        // Version 1 runs its plugins in the client's own process.
        headless: match payload.number("version") {
            Some(1) if !payload.has("tool_input") => super::PROFILE.client.is_headless(),
            _ => is_run.then_some(true),
        },
        ..wire::session(payload)
    }
}

/// A subagent's payload has the id of its main conversation, and its own as `agent_id`.
pub fn event(point: HookPoint, payload: &Object) -> Option<Event> {
    let is_subagent = payload.has("agent_id");
    let input = payload.object("tool_input");
    match point {
        HookPoint::Gate => {
            let caller = if is_subagent {
                Caller::Subagent { transcript: None }
            } else {
                Caller::Main
            };
            match payload.name("tool_name")? {
                "skill" => Some(Event::Skill {
                    name: input.text("id").or_else(|| input.text("name"))?,
                    caller,
                }),
                tool => wire::handoff_call_of(tool, &input, None, caller),
            }
        }
        HookPoint::SessionStart if is_subagent => Some(Event::SubagentStart),
        _ if is_subagent => None,
        HookPoint::SessionStart => Some(wire::start(payload)),
        HookPoint::Prompt => Some(wire::prompt(payload, |_| {
            payload
                .get("skills")
                .items()
                .filter_map(|skill| skill.text())
                .collect()
        })),
        HookPoint::AfterTool => Some(wire::after_tool(payload.get("tool_input"))),
        HookPoint::Stop => Some(Event::Stop {
            reply: None,
            continued: payload.flag("stop_hook_active"),
        }),
        HookPoint::PreCompact => Some(Event::PreCompact),
        HookPoint::Module => wire::module(payload),
        HookPoint::SessionEnd | HookPoint::SubagentStart | HookPoint::Kickoff => None,
    }
}

pub fn reply(reply: &Reply) -> Option<String> {
    let Reply {
        context,
        notice,
        refusal,
        instructions,
        actions,
        ..
    } = reply;
    let answer = json!({
        "context": context, "notice": notice, "refusal": refusal, "instructions": instructions,
        "actions": actions,
    });
    (*reply != Reply::default()).then(|| answer.to_string())
}
