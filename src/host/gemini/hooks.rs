//! Gemini's hook payloads and replies.

use crate::host::json::Object;
use crate::host::wire::{self, Refusal};
use crate::host::{Caller, Event, HookPoint, Reply};
use crate::text::tags;

pub fn event(point: HookPoint, payload: &Object) -> Option<Event> {
    match point {
        HookPoint::SessionStart => Some(wire::start(payload)),
        // The reason of our own block comes back as a prompt.
        HookPoint::Prompt
            if payload
                .name("prompt")
                .is_some_and(|prompt| prompt.starts_with(tags::PROMPT_OPEN)) =>
        {
            Some(Event::Activity)
        }
        // The client has already expanded a slash command, and a skill always goes through its
        // tool.
        HookPoint::Prompt => Some(wire::prompt(payload, |_| Vec::new())),
        // Nothing tells a subagent's tool call from the main assistant's.
        HookPoint::Gate if payload.name("tool_name") == Some("activate_skill") => {
            Some(Event::Skill {
                name: payload.object("tool_input").text("name")?,
                caller: Caller::Main,
            })
        }
        HookPoint::Gate => wire::handoff_call(payload, Caller::Main),
        // `prompt_response` joins all replies of the turn, and each is already in the transcript.
        HookPoint::Stop => Some(Event::Stop {
            reply: None,
            continued: payload.flag("stop_hook_active"),
        }),
        HookPoint::PreCompact if payload.name("trigger") == Some("manual") => {
            Some(Event::PreCompact)
        }
        // An automatic one fires before every request, whether or not anything is compressed.
        HookPoint::PreCompact => Some(Event::Activity),
        HookPoint::AfterTool => Some(wire::after_tool(payload.get("tool_input"))),
        HookPoint::SessionEnd => Some(wire::end(payload)),
        HookPoint::SubagentStart | HookPoint::Kickoff | HookPoint::Module => None,
    }
}

pub fn reply(point: HookPoint, reply: &Reply) -> Option<String> {
    let (event_name, context, refusal) = match point {
        // Context from here is lost after `/clear`, and costs a headless run its prompt on resume.
        HookPoint::SessionStart => ("SessionStart", None, None),
        HookPoint::Prompt => ("BeforeAgent", reply.context.clone(), None),
        HookPoint::AfterTool => ("AfterTool", reply.context.clone(), None),
        HookPoint::Gate => ("BeforeTool", None, reply.refusal.clone()),
        HookPoint::Stop => ("AfterAgent", None, reply.refusal.clone()),
        HookPoint::PreCompact
        | HookPoint::SessionEnd
        | HookPoint::SubagentStart
        | HookPoint::Kickoff
        | HookPoint::Module => {
            return None;
        }
    };
    // The client runs the tool in spite of a `permissionDecision`.
    let word = if point == HookPoint::Stop {
        "block"
    } else {
        "deny"
    };
    wire::reply(
        event_name,
        &Reply {
            context,
            refusal,
            ..reply.clone()
        },
        Refusal::Decision(word),
    )
}
