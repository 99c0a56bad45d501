//! Copilot's hook payloads and replies.

use serde_json::json;

use crate::environment::Environment;
use crate::host::json::Object;
use crate::host::wire;
use crate::host::{Caller, Event, HookPoint, Reply, Session};
use crate::text::tags;

/// The client pastes a typed skill into the prompt, inside this tag.
const SKILL_TAG: &str = "<skill-context name=\"";

/// A subagent's hooks have its own id, and name its parent's. The status line has other field
/// names.
pub fn session(payload: &Object, env: &Environment) -> Session {
    let id = ["parentAgentId", "sessionId", "session_id"]
        .into_iter()
        .find_map(|key| payload.text(key));
    // Only the client's own hooks have this variable.
    let can_ask = env.var("COPILOT_CLI").is_some() && !payload.has("toolName");
    Session {
        id: id.unwrap_or_default(),
        transcript: payload.text("transcriptPath").map(Into::into),
        folder: env
            .var("COPILOT_PROJECT_DIR")
            .map(Into::into)
            .or_else(|| payload.text("cwd").map(Into::into)),
        headless: if can_ask {
            super::PROFILE.client.is_headless()
        } else {
            None
        },
        ..Session::default()
    }
}

pub fn event(point: HookPoint, payload: &Object) -> Option<Event> {
    let is_subagent = payload.has("agentId");
    let arguments = payload.object("toolArgs");
    match point {
        HookPoint::Gate => {
            let caller = if is_subagent {
                Caller::Subagent { transcript: None }
            } else {
                Caller::Main
            };
            match payload.name("toolName")? {
                "skill" => Some(Event::Skill {
                    name: arguments.text("skill")?,
                    caller,
                }),
                tool => wire::handoff_call_of(tool, &arguments, None, caller),
            }
        }
        HookPoint::SubagentStart => Some(Event::SubagentStart),
        _ if is_subagent => None,
        HookPoint::SessionStart => Some(wire::start(payload)),
        // The reason of our own block comes back as a prompt.
        HookPoint::Prompt if payload.name("prompt")?.starts_with(tags::PROMPT_OPEN) => {
            Some(Event::Activity)
        }
        HookPoint::Prompt => {
            Some(typed_skill(payload).unwrap_or_else(|| wire::prompt(payload, |_| Vec::new())))
        }
        HookPoint::AfterTool => Some(wire::after_tool(payload.get("toolArgs"))),
        // The payload has no reply. One that is not on disk yet comes with the next hook.
        HookPoint::Stop => Some(Event::Stop {
            reply: None,
            continued: payload.flag("stop_hook_active"),
        }),
        HookPoint::PreCompact => Some(Event::PreCompact),
        HookPoint::SessionEnd => Some(wire::end(payload)),
        HookPoint::Kickoff | HookPoint::Module => None,
    }
}

/// Of such a prompt only the arguments are the person's.
fn typed_skill(payload: &Object) -> Option<Event> {
    let prompt = payload.text("prompt")?;
    let (name, body) = prompt.split_once(SKILL_TAG)?.1.split_once('"')?;
    let arguments = body
        .rsplit_once("\nARGUMENTS: ")
        .map_or("", |(_, words)| words);
    Some(Event::Prompt {
        text: wire::query(arguments.trim_end().trim_end_matches("</skill-context>")),
        skills: vec![name.to_owned()],
    })
}

/// A notice is a progress line before the reply, which the client takes out and shows.
pub fn reply(point: HookPoint, reply: &Reply) -> Option<String> {
    let answer = match (point, &reply.refusal, &reply.context) {
        (HookPoint::Gate, Some(reason), _) => {
            Some(json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }))
        }
        (HookPoint::Stop, Some(reason), _) => {
            Some(json!({ "decision": "block", "reason": reason }))
        }
        (
            HookPoint::Prompt | HookPoint::Gate | HookPoint::AfterTool | HookPoint::SubagentStart,
            _,
            Some(context),
        ) => Some(json!({ "additionalContext": context })),
        _ => None,
    };
    let notice = reply
        .notice
        .as_ref()
        .map(|notice| json!({ "type": "progress", "message": notice }));
    let lines: Vec<_> = notice
        .into_iter()
        .chain(answer)
        .map(|line| line.to_string())
        .collect();
    crate::text::non_empty(lines.join("\n"))
}
