//! Codex CLI: its rollouts and its hooks.

use serde_json::{Value, json};

use crate::support::hosts::{Talk, fields, harvested, planted};
use crate::support::{World, context, finish, merged, notice, recordings, shared, text};

const WINDOW: u64 = 258_400;
const PARENT: &str = "01a2ac6e-e2ab-7d71-95ad-2c03a43057d9";
const CHILD: &str = "01a2ac70-9779-7211-894d-10e79e9295ec";

/// The client's own order of keys, on which skipping before parsing relies.
fn record(talk: &Talk, kind: &str, payload: impl std::fmt::Display) {
    let ordinal = std::fs::read_to_string(&talk.transcript)
        .unwrap_or_default()
        .lines()
        .count();
    let time = format!("2026-01-05T09:{:02}:{:02}.000Z", ordinal / 60, ordinal % 60);
    talk.append(format!(
        r#"{{"timestamp":"{time}","ordinal":{ordinal},"type":"{kind}","payload":{payload}}}"#
    ));
}

fn typed(kind: &str, rest: &Value) -> String {
    format!(r#"{{"type":"{kind}",{}"#, &rest.to_string()[1..])
}

fn event(talk: &Talk, kind: &str, rest: Value) {
    record(talk, "event_msg", typed(kind, &rest));
}

fn item(talk: &Talk, kind: &str, rest: Value) {
    let item = typed(kind, &merged(json!({ "id": talk.next_id() }), rest));
    record(
        talk,
        "event_msg",
        format!(r#"{{"type":"item_completed","item":{item}}}"#),
    );
}

fn user(talk: &Talk, prompt: &str) {
    item(
        talk,
        "UserMessage",
        json!({ "content": [{ "type": "text", "text": prompt }] }),
    );
}

fn agent(talk: &Talk, reply: &str) {
    item(
        talk,
        "AgentMessage",
        json!({ "content": [{ "type": "Text", "text": reply }] }),
    );
}

fn begin_turn(talk: &Talk) {
    event(talk, "task_started", json!({ "turn_id": talk.next_id() }));
}

fn usage(talk: &Talk, tokens: u64) {
    let info = json!({
        "total_token_usage": { "total_tokens": 9_000_000 },
        "last_token_usage": { "input_tokens": 0, "total_tokens": tokens },
        "model_context_window": WINDOW,
    });
    event(talk, "token_count", json!({ "info": info }));
}

fn start_with<'a>(world: &'a World, name: &str, header: Value) -> Talk<'a> {
    let transcript = world.home.join(format!(
        ".codex/sessions/2026/01/05/rollout-2026-01-05T09-00-00-{name}.jsonl"
    ));
    let header = merged(
        json!({ "id": name, "cwd": world.project, "source": "cli", "thread_source": "user" }),
        header,
    );
    let talk = Talk {
        world,
        host: "codex",
        id: text(&header["id"]).into(),
        transcript,
    };
    record(&talk, "session_meta", header);
    talk
}

pub fn start<'a>(world: &'a World, id: &str) -> Talk<'a> {
    start_with(world, id, json!({}))
}

pub fn exchange(talk: &Talk, prompt: &str, reply: &str, tokens: u64) {
    begin_turn(talk);
    user(talk, prompt);
    agent(talk, reply);
    usage(talk, tokens);
    event(
        talk,
        "task_complete",
        json!({ "last_agent_message": reply }),
    );
}

pub fn inject(talk: &Talk, context: &str) {
    let message =
        json!({ "role": "developer", "content": [{ "type": "input_text", "text": context }] });
    record(talk, "response_item", typed("message", &message));
}

#[test]
fn the_recorded_samples_give_exactly_their_trusted_lines() {
    let samples = recordings("codex");
    let trusted = |numbers: std::ops::RangeInclusive<u8>| {
        Vec::from_iter(numbers.map(|n| format!("TRUSTED-{n}")))
    };
    assert_eq!(planted(&samples.join("interactive.jsonl")), trusted(1..=7));
    assert_eq!(planted(&samples.join("exec-resumed.jsonl")), trusted(8..=9));
    assert_eq!(harvested(&samples.join("subagent.jsonl"), None), [""; 0]);
}

#[test]
#[ignore = "reads published data in ../shared"]
fn the_published_rollouts_give_their_requests_and_a_subagents_gives_nothing() {
    let corpus = shared("corpus/codex");
    for (file, count) in [("019a085e.jsonl", 3), ("019ed917.jsonl", 2)] {
        let lines = std::fs::read_to_string(corpus.join(file)).unwrap();
        let events = lines
            .lines()
            .map(|line| line.parse::<Value>().unwrap()["payload"].take());
        let prompts = events.filter(|event| event["type"] == "user_message");
        let prompts: Vec<_> = prompts
            .map(|event| text(&event["message"]).trim().to_owned())
            .collect();
        assert_eq!(
            (
                harvested(&corpus.join(file), Some("task_state")),
                prompts.len()
            ),
            (prompts, count)
        );
    }
    assert_eq!(harvested(&corpus.join("019d7e3e.jsonl"), None), [""; 0]);
}

#[test]
fn each_reply_has_only_the_fields_that_codex_knows_at_that_event() {
    let world = World::new();
    let talk = start(&world, "one");
    exchange(&talk, "Build the exporter.", "Done.", 20_000);
    for (event, name) in [
        ("session-start", "SessionStart"),
        ("prompt", "UserPromptSubmit"),
    ] {
        let reply = talk.hook(event, json!({ "source": "resume", "prompt": "Go on." }));
        let mut known = vec![
            "hookSpecificOutput.additionalContext",
            "hookSpecificOutput.hookEventName",
        ];
        if event == "session-start" {
            known.push("systemMessage");
        }
        assert_eq!(fields(&reply), known);
        assert_eq!(reply["hookSpecificOutput"]["hookEventName"], name);
    }
    for event in [
        "stop",
        "gate",
        "pre-compact",
        "kickoff",
        "after-tool",
        "session-end",
    ] {
        assert_eq!(
            talk.hook(event, json!({ "tool_name": "Bash", "source": "compact" })),
            Value::Null,
            "{event}"
        );
    }
}

#[test]
fn a_digest_stays_within_10000_bytes_whatever_the_budget() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_BUDGET", "50000");
    let talk = start(&world, "one");
    let markers: String = (0..150)
        .map(|number| format!("CONSTRAINT: {number} {}\n", "決定".repeat(20)))
        .collect();
    exchange(&talk, "List the rules.", &markers, 20_000);
    talk.stop();
    world.ok(&["pin", "--kind", "constraint"]);
    let reply = talk.hook("session-start", json!({ "source": "compact" }));
    assert!((9_500..=10_000).contains(&context(&reply).len()), "{reply}");
}

#[test]
fn the_reading_is_the_last_total_and_a_compaction_replaces_it() {
    let world = World::new();
    let talk = start(&world, "one");
    let check = || world.json(&["check", "--transcript", talk.transcript.to_str().unwrap()]);
    exchange(&talk, "Build the exporter.", "Done.", WINDOW / 2);
    event(&talk, "token_count", json!({ "info": null }));
    let expected = json!({ "tokens": WINDOW / 2, "usable": WINDOW, "percent": 50, "verdict": "over", "compacts_at": 244_800 });
    assert_eq!(merged(check(), expected), check());

    std::fs::write(
        world.home.join(".codex/config.toml"),
        "\u{feff}model_auto_compact_token_limit = 200_000\r\n",
    )
    .unwrap();
    assert_eq!(check()["compacts_at"], 200_000);

    record(
        &talk,
        "compacted",
        json!({ "message": "DECISION: by the summariser ".repeat(9000) }),
    );
    assert_eq!(check()["verdict"], "unknown");
    usage(&talk, 10_775);
    assert_eq!(check()["tokens"], 10_775);
    assert_eq!(harvested(&talk.transcript, None), ["Build the exporter."]);
}

#[test]
fn the_budget_counts_turns_and_the_files_that_commands_read() {
    let world = World::new();
    let talk = start(&world, "one");
    begin_turn(&talk);
    user(&talk, "Read the store, please.");
    let parsed =
        json!([{ "type": "search", "path": "src" }, { "type": "read", "path": "src/store.rs" }]);
    item(
        &talk,
        "CommandExecution",
        json!({ "parsed_cmd": parsed, "stdout": "DECISION: from a file\n".repeat(9000) }),
    );
    user(&talk, "And keep the old schema.");
    talk.stop();

    let budget = talk.report("budget");
    assert_eq!(
        (&budget["exchanges"], &budget["files_read"]),
        (&json!(1), &json!(1))
    );
    assert_eq!(budget["files"][0]["path"], "src/store.rs");
    assert_eq!(
        harvested(&talk.transcript, None),
        ["Read the store, please.", "And keep the old schema."]
    );
}

#[test]
fn a_skill_named_above_the_threshold_draws_a_warning() {
    let world = World::new();
    let talk = start(&world, "one");
    exchange(&talk, "Plan the work.", "Done.", WINDOW * 45 / 100);
    assert!(notice(&talk.prompt("Use $superpowers:executing-plans.")).contains("45% used"));
    assert_eq!(notice(&talk.prompt("It costs $5, says $other.")), "");
}

#[test]
fn legacy_messages_count_once_and_a_rollback_takes_them_back() {
    let world = World::new();
    let talk = start(&world, "one");
    for prompt in ["Build the exporter.", "Write it in COBOL."] {
        begin_turn(&talk);
        event(
            &talk,
            "user_message",
            json!({ "message": "DECISION: from AGENTS.md", "kind": "user_instructions" }),
        );
        event(&talk, "user_message", json!({ "message": prompt }));
        user(&talk, prompt);
        event(
            &talk,
            "agent_message",
            json!({ "message": "```\ncode\n```" }),
        );
    }
    talk.stop();
    assert_eq!(
        harvested(&talk.transcript, None),
        ["Build the exporter.", "Write it in COBOL."]
    );
    assert_eq!(talk.report("budget")["exchanges"], 2);

    event(&talk, "thread_rolled_back", json!({ "num_turns": 1 }));
    talk.stop();
    assert_eq!(world.texts("task_state"), ["Build the exporter."]);
}

#[test]
fn a_review_a_subagent_and_a_newer_format_give_nothing() {
    let world = World::new();
    let talk = start(&world, "one");
    item(&talk, "EnteredReviewMode", json!({}));
    begin_turn(&talk);
    user(&talk, "Review the current code changes.");
    item(&talk, "ExitedReviewMode", json!({}));
    agent(&talk, "DECISION: from the reviewer");
    event(&talk, "task_complete", json!({ "turn_id": "review" }));
    exchange(
        &talk,
        "Fix what it found.",
        "DECISION: from the assistant",
        9000,
    );
    assert_eq!(
        harvested(&talk.transcript, None),
        ["Fix what it found.", "from the assistant"]
    );

    for (id, header) in [
        ("two", json!({ "thread_source": "subagent" })),
        ("three", json!({ "history_mode": "v9" })),
    ] {
        let other = start_with(&world, id, header);
        record(
            &other,
            "session_meta",
            json!({ "id": "one", "source": "cli" }),
        );
        exchange(
            &other,
            "Build the exporter.",
            "DECISION: not the assistant's",
            9000,
        );
        assert_eq!(harvested(&other.transcript, None), [""; 0]);
    }
}

#[test]
fn a_subagents_hooks_leave_the_parent_alone_and_its_handoff_is_refused() {
    let world = World::new();
    let (parent, child) = (start(&world, PARENT), start(&world, CHILD));
    exchange(&parent, "Build the exporter.", "Done.", 20_000);
    parent.stop();
    let reviewer = json!({ "hook_event_name": "UserPromptSubmit", "transcript_path": child.transcript, "prompt": "Review." });
    assert_eq!(parent.hook("prompt", reviewer), Value::Null);
    assert_eq!(parent.report("check")["tokens"], 20_000);

    let call = json!({ "agent_id": CHILD, "tool_name": "mcp__context_ledger__handoff_ready", "tool_input": {} });
    assert_eq!(
        parent.hook("gate", call)["hookSpecificOutput"]["permissionDecision"],
        "deny"
    );

    let arguments = json!({ "mode": "end", "kickoffPrompt": "Go on", "handoffText": "# Handoff" });
    for (thread, is_refused) in [(CHILD, true), (PARENT, false)] {
        let params = json!({ "name": "handoff_ready", "arguments": arguments, "_meta": { "sessionId": PARENT, "threadId": thread } });
        let request =
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let answer = finish(
            &mut world.command(&["mcp", "--host", "codex"]),
            format!("{request}\n").as_bytes(),
        )
        .stdout;
        assert_eq!(answer.contains("subagent"), is_refused, "{answer}");
    }
}

#[test]
fn the_skills_commands_work_in_a_sandbox_that_cannot_write_to_the_ledger() {
    let mut world = World::new();
    world.set("CODEX_SESSION_ID", "one");
    let talk = start(&world, "one");
    exchange(
        &talk,
        "Build the exporter.",
        "TODO: test the exporter",
        20_000,
    );
    talk.stop();
    exchange(&talk, "Wrap up, please.", "On it.", 30_000);
    // SQLite only reads a file with a later write version, whoever runs the test.
    let mut database = std::fs::read(world.database()).unwrap();
    database[18] = 3;
    std::fs::write(world.database(), database).unwrap();

    assert!(world.fails(&["budget", "mute"]).contains("readonly"));
    assert_eq!(
        [
            &world.json(&["check"])["tokens"],
            &world.json(&["budget"])["tokens"]
        ],
        [30_000; 2]
    );
    assert!(world.ok(&["handoff", "now"]).contains("test the exporter"));
}

#[test]
fn without_a_rollout_the_last_reply_still_counts() {
    let world = World::new();
    start(&world, "one").hook(
        "stop",
        json!({ "transcript_path": null, "last_assistant_message": "DECISION: use Redis" }),
    );
    assert_eq!(world.texts("decision"), ["use Redis"]);
}

#[test]
fn backfill_takes_only_this_projects_rollouts() {
    let world = World::new();
    let elsewhere = world.home.join("project-two");
    std::fs::create_dir(&elsewhere).unwrap();
    exchange(&start(&world, "one"), "DECISION: ours", "Done.", 9000);
    exchange(
        &start_with(&world, "two", json!({ "cwd": elsewhere })),
        "DECISION: theirs",
        "Done.",
        9000,
    );
    let damaged = start_with(&world, "three", json!({ "cwd": null }));
    record(&damaged, "turn_context", json!({ "cwd": elsewhere }));
    exchange(&damaged, "DECISION: theirs too", "Done.", 9000);
    world.ok(&["backfill"]);
    assert_eq!(world.texts("decision"), ["ours"]);
}
