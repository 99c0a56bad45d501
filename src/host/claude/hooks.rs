//! Claude Code's hook payloads and replies.

use std::path::PathBuf;

use serde_json::json;

use super::folder;
use crate::environment::Environment;
use crate::host::json::Object;
use crate::host::wire::{self, Refusal};
use crate::host::{Allowance, Caller, Event, HookPoint, Reply, Session, TrustedText};

/// Whether the client was started by a program: `-p` or an SDK.
pub fn is_headless(entrypoint: &str) -> bool {
    entrypoint.starts_with("sdk") || entrypoint.contains("github-action")
}

pub fn session(payload: &Object, env: &Environment) -> Session {
    let common = wire::session(payload);
    let window = payload.object("context_window");

    let stated = payload
        .has("interactive")
        .then(|| !payload.flag("interactive"));
    let start = folder::started_in(payload, env);
    let moved_to = start
        .as_ref()
        .and_then(|start| folder::moved_to(payload, start));
    let (folder, moved_from) = match moved_to {
        Some(_) => (moved_to, start),
        None => (start, None),
    };
    let usable = window.number("usable").filter(|&usable| usable > 0);
    Session {
        folder,
        moved_from,
        is_borrowed: is_borrowed(payload, env),
        allowance: usable.map(|usable| Allowance {
            usable,
            compacts_at: window.number("compacts_at"),
        }),
        model: common.model.or_else(|| payload.object("model").text("id")),
        window: window
            .number("context_window_size")
            .filter(|&size| size > 0),
        tokens: super::transcript::input_tokens(&window.object("current_usage"))
            .or(payload.number("tokens")),
        headless: stated.or(env.var("CLAUDE_CODE_ENTRYPOINT").map(is_headless)),
        ..common
    }
}

/// Whether another client runs these hooks, having read Claude Code's settings. Its variables also
/// reach a Claude Code that was started from its shell, so they count only if the payload is not
/// Claude Code's.
fn is_borrowed(payload: &Object, env: &Environment) -> bool {
    const VARIABLES: [&str; 4] = [
        "COPILOT_CLI",
        "GROK_HOOK_EVENT",
        "DEVIN_PROJECT_DIR",
        "CURSOR_PROJECT_DIR",
    ];
    let transcript = payload
        .text("transcript_path")
        .unwrap_or_default()
        .replace('\\', "/");
    let own_name = format!("/{}.jsonl", payload.name("session_id").unwrap_or_default());
    let is_own = payload.has("moment") || transcript.ends_with(&own_name);
    payload.has("cursor_version")
        || transcript.contains("/GitHub.copilot-chat/")
        || !is_own
            && (payload.has("timestamp") || VARIABLES.iter().any(|name| env.var(name).is_some()))
}

pub fn event(point: HookPoint, payload: &Object) -> Option<Event> {
    match point {
        HookPoint::SessionStart => Some(wire::start(payload)),
        HookPoint::Prompt => Some(wire::prompt(payload, |text| {
            let command = text
                .split_whitespace()
                .next()
                .and_then(|word| word.strip_prefix('/'));
            Vec::from_iter(command.map(str::to_owned))
        })),
        HookPoint::Gate if payload.name("tool_name") == Some("Skill") => {
            let name = payload.object("tool_input").text("skill")?;
            Some(Event::Skill {
                name,
                caller: caller(payload),
            })
        }
        HookPoint::Gate => wire::handoff_call(payload, caller(payload)),
        // SubagentStop and StopFailure look alike, but their last message is not the assistant's.
        HookPoint::Stop
            if payload.has("agent_id")
                || payload
                    .name("hook_event_name")
                    .is_some_and(|name| name != "Stop") =>
        {
            Some(Event::Activity)
        }
        HookPoint::Stop => Some(Event::Stop {
            reply: payload
                .text("last_assistant_message")
                .map(TrustedText::of_assistant),
            continued: payload.flag("stop_hook_active"),
        }),
        HookPoint::PreCompact => Some(Event::PreCompact),
        HookPoint::SessionEnd => Some(wire::end(payload)),
        // What a hook says after a subagent's call reaches only the subagent.
        HookPoint::AfterTool => {
            (!payload.has("agent_id")).then(|| wire::after_tool(payload.get("tool_input")))
        }
        HookPoint::SubagentStart => Some(Event::SubagentStart),
        HookPoint::Kickoff => (payload.name("source") == Some("compact")).then_some(Event::Kickoff),
        HookPoint::Module => wire::module(payload),
    }
}

/// Inside a subagent the payload names the parent's transcript; its own lies in a folder beside it.
fn caller(payload: &Object) -> Caller {
    let Some(agent) = payload.text("agent_id") else {
        return Caller::Main;
    };
    if agent.contains(['/', '\\']) {
        return Caller::Subagent { transcript: None };
    }
    let parent = payload.text("transcript_path");
    let own = |parent| {
        PathBuf::from(parent)
            .with_extension("")
            .join("subagents")
            .join(format!("agent-{agent}.jsonl"))
    };
    Caller::Subagent {
        transcript: parent.map(own),
    }
}

pub fn reply(point: HookPoint, reply: &Reply) -> Option<String> {
    match point {
        HookPoint::SessionStart => wire::reply("SessionStart", reply, Refusal::Permission),
        HookPoint::Prompt => wire::reply("UserPromptSubmit", reply, Refusal::Permission),
        HookPoint::Gate => wire::reply("PreToolUse", reply, Refusal::Permission),
        HookPoint::Stop => wire::reply("Stop", reply, Refusal::Decision("block")),
        // Whatever PreCompact prints goes to the summariser as it is, even `{}`.
        HookPoint::PreCompact => reply.instructions.clone(),
        HookPoint::Module => Some(json!({ "actions": reply.actions }).to_string()),
        HookPoint::AfterTool => wire::reply("PostToolUse", reply, Refusal::Permission),
        HookPoint::SubagentStart => wire::reply("SubagentStart", reply, Refusal::Permission),
        HookPoint::SessionEnd | HookPoint::Kickoff => None,
    }
}
