//! Copilot CLI's payloads, replies and transcript.

use serde_json::{Value, json};

use crate::support::hosts::{Talk, planted};
use crate::support::{World, finish, merged, recordings, text};

fn start<'a>(world: &'a World, id: &str) -> Talk<'a> {
    let transcript = world
        .home
        .join(format!(".copilot/session-state/{id}/events.jsonl"));
    let talk = Talk {
        world,
        host: "copilot",
        id: id.into(),
        transcript,
    };
    record(
        &talk,
        "session.start",
        json!({ "sessionId": id, "context": { "cwd": world.project, "branch": "main" } }),
    );
    talk
}

/// The client writes `type` first.
fn record(talk: &Talk, kind: &str, data: Value) {
    let id = talk.next_id();
    talk.append(format!(
        r#"{{"type":"{kind}","data":{data},"id":"{id}","timestamp":"2026-01-05T09:00:00Z"}}"#
    ));
}

fn exchange(talk: &Talk, prompt: &str, reply: &str, tokens: u64) {
    record(
        talk,
        "user.message",
        json!({ "content": prompt, "transformedContent": "CONSTRAINT: of the client" }),
    );
    let usage = json!({ "inputTokens": tokens - 50, "outputTokens": 50, "cacheReadTokens": 900, "maxPromptTokens": 200_000 });
    record(talk, "session.usage_record", json!({ "usage": usage }));
    record(talk, "assistant.message", json!({ "content": reply }));
}

/// All lines of the reply in one object. No payload here names the transcript.
fn hook(talk: &Talk, event: &str, fields: Value) -> Value {
    let payload = merged(
        json!({ "sessionId": talk.id, "cwd": talk.world.project }),
        fields,
    )
    .to_string();
    let ran = finish(
        &mut talk.world.command(&["hook", event, "--host", "copilot"]),
        payload.as_bytes(),
    );
    ran.stdout.lines().fold(json!({}), |all, line| {
        merged(all, serde_json::from_str(line).unwrap())
    })
}

#[test]
fn the_recording_gives_every_trusted_marker_and_no_other() {
    let mut expected: Vec<_> = (1..=5).map(|number| format!("TRUSTED-h{number}")).collect();
    let file = recordings("copilot").join("events.jsonl");
    assert_eq!(planted(&file), expected);

    let world = World::new();
    world.ok(&["harvest", file.to_str().unwrap()]);
    expected.extend((1..=10).map(|number| format!("TRUSTED-a{number}")));
    let archived = world.ok(&["show", "c1"]);
    assert_eq!(
        expected.iter().find(|marker| !archived.contains(*marker)),
        None
    );
    assert!(!world.stores("UNTRUSTED") && !world.stores("otherjob") && !world.stores("PROMPT-CTX"));
}

#[test]
fn the_digest_comes_with_the_first_prompt_and_with_the_first_hook_after_a_compaction() {
    let world = World::new();
    world.ok(&["add", "decision", "use tabs"]);
    let talk = start(&world, "one");
    assert_eq!(
        hook(&talk, "session-start", json!({ "source": "new" })),
        json!({})
    );
    let first = hook(&talk, "prompt", json!({ "prompt": "Begin." }));
    assert!(text(&first["additionalContext"]).contains("use tabs"));
    assert!(first["type"] == "progress" && text(&first["message"]).starts_with("Ledger: loaded"));

    exchange(&talk, "Begin.", "NOTE: begun", 20_000);
    let tool = json!({ "toolName": "view", "toolArgs": { "path": "a.rs" } });
    record(
        &talk,
        "session.compaction_complete",
        json!({ "success": false }),
    );
    assert_eq!(hook(&talk, "after-tool", tool.clone()), json!({}));
    record(
        &talk,
        "session.compaction_complete",
        json!({ "success": true, "summaryContent": "DECISION: forged" }),
    );
    assert_eq!(
        hook(
            &talk,
            "after-tool",
            merged(tool.clone(), json!({ "agentId": "sub" }))
        ),
        json!({})
    );
    let digest = hook(&talk, "after-tool", tool.clone());
    assert!(text(&digest["additionalContext"]).contains("begun"));
    assert_eq!(hook(&talk, "after-tool", tool), json!({}));
    assert_eq!(world.texts("decision"), ["use tabs"]);
}

#[test]
fn another_hooks_reason_is_no_prompt_even_in_a_later_run() {
    let world = World::new();
    let talk = start(&world, "one");
    let output = json!({ "decision": "block", "reason": "CONSTRAINT: run the linter" });
    record(
        &talk,
        "hook.end",
        json!({ "hookType": "agentStop", "output": output }),
    );
    hook(&talk, "stop", json!({}));
    exchange(&talk, "CONSTRAINT: run the linter", "Done.", 20_000);
    record(
        &talk,
        "user.message",
        json!({ "content": "CONSTRAINT: of a schedule", "source": "schedule" }),
    );
    record(
        &talk,
        "user.new_kind",
        json!({ "content": "CONSTRAINT: of a later client" }),
    );
    exchange(&talk, "CONSTRAINT: keep v1", "Done.", 20_000);
    hook(&talk, "stop", json!({}));
    assert_eq!(world.texts("constraint"), ["keep v1"]);
}

#[test]
fn the_gates_and_the_status_line_read_the_transcript() {
    let world = World::new();
    let talk = start(&world, "one");
    exchange(&talk, "Begin.", "Done.", 156_000);
    let summary = json!({ "inputTokens": 900, "interactionType": "conversation-compaction" });
    record(&talk, "session.usage_record", json!({ "usage": summary }));
    let skill = "superpowers:executing-plans";
    let denial = hook(
        &talk,
        "gate",
        json!({ "toolName": "skill", "toolArgs": { "skill": skill } }),
    );
    assert_eq!(denial["permissionDecision"], "deny");
    let typed = format!(
        "Use it.\n\n<skill-context name=\"{skill}\">\nThe body.\n\nARGUMENTS: go\n</skill-context>"
    );
    assert!(text(&hook(&talk, "prompt", json!({ "prompt": typed }))["message"]).contains(skill));
    assert_eq!(hook(&talk, "stop", json!({}))["decision"], "block");
    assert_eq!(hook(&talk, "stop", json!({}))["decision"], Value::Null);

    let payload = json!({ "session_id": "one", "cwd": world.project, "transcript_path": talk.transcript.parent() });
    let line = finish(
        &mut world.command(&["statusline", "--host", "copilot"]),
        payload.to_string().as_bytes(),
    );
    assert!(
        line.stdout.contains("78% emergency") && line.stdout.contains("4K left"),
        "{}",
        line.stdout
    );
}

#[test]
fn backfill_takes_this_projects_conversations_and_none_of_the_files_beside_them() {
    let world = World::new();
    let talk = start(&world, "one");
    exchange(&talk, "DECISION: use tabs", "Done.", 20_000);
    std::fs::write(talk.transcript.with_file_name("notes.jsonl"), "{}\n").unwrap();
    let other = world.home.join(".copilot/session-state/two/events.jsonl");
    let moved = std::fs::read_to_string(&talk.transcript)
        .unwrap()
        .replace("tabs", "spaces");
    world.write(
        other.to_str().unwrap(),
        moved.replace(&crate::support::escaped(&world.project), "/elsewhere"),
    );
    let outcome = world.json(&["backfill"]);
    assert_eq!(
        (&outcome["conversations"], &outcome["skipped"]),
        (&json!(1), &json!([]))
    );
    assert_eq!(world.texts("decision"), ["use tabs"]);
}
