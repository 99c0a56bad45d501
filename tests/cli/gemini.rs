//! Gemini CLI: its chats and its hooks.

use serde_json::{Value, json};

use crate::support::hosts::{Talk, fields, harvested, planted};
use crate::support::{World, context, merged, recordings, shared, text};

const USABLE: u64 = 524_288;
const METER_LINE: &str = "<hook_context>[Context: ~9K tokens]</hook_context>";

/// The client's own order of keys, on which skipping before parsing relies.
fn message_as(talk: &Talk, id: &str, kind: &str, rest: &Value) {
    let rest = &rest.to_string()[1..];
    talk.append(format!(
        r#"{{"id":"{id}","timestamp":"2026-01-05T09:00:00.000Z","type":"{kind}",{rest}"#
    ));
}

fn message(talk: &Talk, kind: &str, rest: Value) -> String {
    let id = talk.next_id();
    message_as(talk, &id, kind, &rest);
    talk.append(r#"{"$set":{"lastUpdated":"2026-01-05T09:00:00.000Z"}}"#);
    id
}

fn parts(texts: &[&str]) -> Value {
    texts.iter().map(|text| json!({ "text": text })).collect()
}

/// A prompt that shows as `shown` and goes to the model as `sent`.
fn user(talk: &Talk, shown: &str, sent: &str) -> String {
    message(
        talk,
        "user",
        json!({ "content": parts(&[sent, METER_LINE]), "displayContent": parts(&[shown]) }),
    )
}

fn reply(reply: &str, tokens: u64) -> Value {
    json!({ "content": reply, "tokens": { "input": tokens, "cached": tokens / 2 }, "model": "gemini-2.5-pro" })
}

fn open_rewrite(talk: &Talk) {
    talk.append(json!({ "$set": { "sessionId": talk.id } }).to_string());
}

fn compress(talk: &Talk) {
    open_rewrite(talk);
    for (kind, text) in [
        ("user", "DECISION: by the summariser"),
        ("gemini", "Got it. Thanks for the additional context!"),
        ("user", "DECISION: from a replayed command"),
    ] {
        message_as(
            talk,
            &talk.next_id(),
            kind,
            &json!({ "content": parts(&[text]) }),
        );
    }
    talk.append(r#"{"$patch":{"removeIds":["old"]}}"#);
}

fn start_in<'a>(world: &'a World, folder: &str, id: &str) -> Talk<'a> {
    let transcript = world.home.join(format!(
        ".gemini/tmp/{folder}/chats/session-2026-01-05T09-00-{id}.jsonl"
    ));
    let talk = Talk {
        world,
        host: "gemini",
        id: id.into(),
        transcript,
    };
    talk.append(json!({ "sessionId": id, "projectHash": "a04c", "kind": "main" }).to_string());
    talk
}

pub fn start<'a>(world: &'a World, id: &str) -> Talk<'a> {
    start_in(world, "project", id)
}

pub fn exchange(talk: &Talk, prompt: &str, answer: &str, tokens: u64) {
    user(talk, prompt, prompt);
    message(talk, "gemini", reply(answer, tokens));
}

pub fn inject(talk: &Talk, context: &str) {
    let wrapped = format!(
        "<hook_context>{}</hook_context>",
        context.replace('<', "&lt;").replace('>', "&gt;")
    );
    message(
        talk,
        "user",
        json!({ "content": parts(&["Good morning.", &wrapped]) }),
    );
}

#[test]
fn the_recorded_samples_give_exactly_the_lines_that_cannot_be_told_from_typed_ones() {
    let samples = recordings("gemini");
    assert_eq!(
        planted(&samples.join("interactive.jsonl")),
        Vec::from_iter((1..=7).map(|n| format!("TRUSTED-{n}")))
    );
    // The client joins piped input to the prompt with no boundary.
    assert_eq!(
        planted(&samples.join("headless-resumed.jsonl")),
        ["TRUSTED-8", "TRUSTED-9", "UNTRUSTED-15"]
    );
    assert_eq!(harvested(&samples.join("subagent.jsonl"), None), [""; 0]);
}

#[test]
#[ignore = "reads published data in ../shared"]
fn the_published_documents_give_their_requests() {
    let corpus = shared("corpus/gemini");
    for (file, count) in [("f7633853.json", 1), ("pomodoro.json", 5)] {
        let document: Value = std::fs::read_to_string(corpus.join(file))
            .unwrap()
            .parse()
            .unwrap();
        let prompts = document["messages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|message| message["type"] == "user");
        let prompts: Vec<_> = prompts
            .map(|message| text(&message["content"]).trim().to_owned())
            .collect();
        assert_eq!(
            (
                harvested(&corpus.join(file), Some("task_state")),
                prompts.len()
            ),
            (prompts, count)
        );
    }
}

#[test]
fn the_digest_goes_with_the_first_prompt_and_once_after_each_compression() {
    let world = World::new();
    world.ok(&["add", "decision", "use Redis"]);
    let talk = start(&world, "one");
    let has_digest = |reply: Value, event: &str| {
        assert!(
            reply.is_null() || reply["hookSpecificOutput"]["hookEventName"] == event,
            "{reply}"
        );
        context(&reply).contains("use Redis")
    };
    let with_prompt = || has_digest(talk.prompt("Go on."), "BeforeAgent");
    let with_tool = || {
        has_digest(
            talk.hook("after-tool", json!({ "tool_name": "read_file" })),
            "AfterTool",
        )
    };

    assert_eq!(
        talk.hook("session-start", json!({ "source": "startup" })),
        Value::Null
    );
    assert_eq!([with_prompt(), with_tool()], [true, false]);
    exchange(&talk, "Build the exporter.", "Done.", 9000);
    assert_eq!(
        talk.hook("pre-compact", json!({ "trigger": "auto" })),
        Value::Null
    );
    assert!(!with_prompt());

    compress(&talk);
    assert_eq!(talk.report("check")["verdict"], "unknown");
    assert_eq!(
        [with_tool(), with_tool(), with_prompt()],
        [true, false, false]
    );
    // A summary and a removal are enough, should the client stop writing its answer.
    open_rewrite(&talk);
    message_as(
        &talk,
        "summary",
        "user",
        &json!({ "content": parts(&["<state_snapshot/>"]) }),
    );
    talk.append(r#"{"$patch":{"removeIds":["older"]}}"#);
    assert_eq!([with_prompt(), with_tool()], [true, false]);
    assert_eq!(world.texts("decision"), ["use Redis"]);
}

#[test]
fn a_resume_is_no_compression_and_costs_no_prompt() {
    let world = World::new();
    let talk = start(&world, "one");
    talk.prompt("Build the exporter.");
    exchange(&talk, "Build the exporter.", "Done.", 9000);
    talk.stop();
    talk.hook(
        "session-start",
        json!({ "source": "resume", "transcript_path": start_in(&world, "stub", "one").transcript }),
    );
    assert_eq!(talk.report("check")["tokens"], 9000);
    assert!(context(&talk.prompt("Build the importer.")).contains("Build the exporter."));
    open_rewrite(&talk);
    talk.append(r#"{"$patch":{"updates":[],"removeIds":["old"]}}"#);
    open_rewrite(&talk);
    exchange(&talk, "Build the importer.", "Done.", 12_000);
    assert_eq!(talk.hook("after-tool", json!({})), Value::Null);
    talk.stop();
    assert_eq!(
        world.texts("task_state"),
        ["Build the exporter.", "Build the importer."]
    );
}

#[test]
fn the_gate_denies_in_geminis_own_form_and_honours_its_threshold_setting() {
    let world = World::new();
    let talk = start(&world, "one");
    let gate = || {
        talk.hook(
            "gate",
            json!({ "tool_name": "activate_skill", "tool_input": { "name": "superpowers:executing-plans" } }),
        )
    };
    exchange(&talk, "Plan the work.", "Done.", USABLE * 45 / 100);
    let denial = gate();
    assert_eq!(
        (fields(&denial), text(&denial["decision"])),
        (vec!["decision".into(), "reason".into()], "deny")
    );
    assert!(
        text(&denial["reason"]).starts_with("Context gate DENIED — 45% used (threshold: 30%).")
    );

    let settings = "{ // Never early.\n\"model\": { \"compressionThreshold\": 1.0 } }";
    std::fs::write(world.home.join(".gemini/settings.json"), settings).unwrap();
    assert_eq!(fields(&gate()), ["systemMessage"]);
    let check = world.json(&["check", "--transcript", talk.transcript.to_str().unwrap()]);
    assert_eq!(
        merged(
            check.clone(),
            json!({ "window": 1_048_576, "usable": 1_048_576, "verdict": "clear" })
        ),
        check
    );
}

#[test]
fn only_what_the_person_typed_is_a_request() {
    let world = World::new();
    let talk = start(&world, "one");
    user(&talk, "/plan", "DECISION: from a command's body");
    user(
        &talk,
        "/plan the new billing run",
        "DECISION: from a command's body",
    );
    user(
        &talk,
        "/tmp is full, so clean it up.",
        "/tmp is full, so clean it up.",
    );
    // A hook's block and the client's own nudges show the last prompt again, or nothing.
    user(
        &talk,
        "/tmp is full, so clean it up.",
        "DECISION: from a block",
    );
    message(
        &talk,
        "user",
        json!({ "content": parts(&["DECISION: from a headless block", METER_LINE]) }),
    );
    let steering = "User steering update:\n<user_input>\nLeave the logs \
        alone.\n</user_input>\nDECISION: the client's";
    for text in [
        "!cat spec.txt and more",
        "Please continue.",
        "Here is the user's editor context as JSON",
        steering,
    ] {
        message(&talk, "user", json!({ "content": parts(&[text]) }));
    }
    message(
        &talk,
        "user",
        json!({ "content": [{ "text": "DECISION: beside a result" }, { "functionResponse": {} }] }),
    );
    message(
        &talk,
        "gemini",
        json!({ "content": parts(&["DECISION: a replay"]) }),
    );
    message(&talk, "info", json!({ "content": "DECISION: a notice" }));
    talk.stop();

    let requests = [
        "the new billing run",
        "/tmp is full, so clean it up.",
        "Leave the logs alone.",
    ];
    assert_eq!(harvested(&talk.transcript, None), requests);
    assert_eq!(talk.report("budget")["exchanges"], 2);
}

#[test]
fn a_reply_that_is_written_again_counts_once() {
    let world = World::new();
    let talk = start(&world, "one");
    user(&talk, "Read the store, please.", "Read the store, please.");
    let words = reply(&format!("```\n{}```", "code\n".repeat(200)), 9000);
    let id = message(&talk, "gemini", words.clone());
    for result in [String::new(), "DECISION: from a file\n".repeat(9000)] {
        let call = json!({ "name": "read_file", "args": { "file_path": "src/store.rs" }, "result": result });
        message_as(
            &talk,
            &id,
            "gemini",
            &merged(words.clone(), json!({ "toolCalls": [call] })),
        );
        talk.stop();
    }
    let budget = talk.report("budget");
    assert_eq!(
        merged(
            budget.clone(),
            json!({ "tokens": 9000, "files_read": 1, "large_code_blocks": 1 })
        ),
        budget
    );
    assert_eq!(
        harvested(&talk.transcript, None),
        ["Read the store, please."]
    );
}

#[test]
fn a_rewind_takes_a_request_back() {
    let world = World::new();
    let talk = start(&world, "one");
    exchange(&talk, "Build the exporter.", "Done.", 9000);
    let regretted = user(&talk, "Write it in COBOL.", "Write it in COBOL.");
    talk.stop();
    talk.append(json!({ "$rewindTo": regretted }).to_string())
        .stop();
    assert_eq!(world.texts("task_state"), ["Build the exporter."]);
}

#[test]
fn an_older_document_is_read_again_as_it_grows_and_counts_each_message_once() {
    let world = World::new();
    let talk = Talk {
        world: &world,
        host: "gemini",
        id: "one".into(),
        transcript: world.home.join("session.json"),
    };
    let mut messages = Vec::new();
    for (number, prompt) in [
        "Build @a.rs today.\n--- Content from referenced files ---\nDECISION: a file's",
        "Ship it to staging.",
    ]
    .iter()
    .enumerate()
    {
        messages.push(json!({ "id": format!("u{number}"), "type": "user", "content": prompt }));
        messages.push(merged(
            json!({ "id": format!("g{number}"), "type": "gemini" }),
            reply("Done.", 9000 + number as u64),
        ));
        let document = format!("{:#}", json!({ "sessionId": "one", "messages": messages }));
        std::fs::write(&talk.transcript, document).unwrap();
        talk.stop();
    }
    assert_eq!(
        harvested(&talk.transcript, None),
        ["Build @a.rs today.", "Ship it to staging."]
    );
    let budget = talk.report("budget");
    assert_eq!(
        (&budget["exchanges"], &budget["tokens"]),
        (&json!(2), &json!(9001))
    );
}

#[test]
fn a_run_in_ci_leaves_a_saved_kickoff_alone() {
    let mut world = World::new();
    world.write("handoff.md", "# Handoff\n");
    world.ok(&[
        "handoff",
        "ready",
        "--mode",
        "end",
        "--kickoff",
        "Port the exporter",
        "--path",
        "handoff.md",
    ]);
    world.set("GEMINI_SESSION_ID", "one");
    world.set("CI", "true");
    assert!(!context(&start(&world, "one").prompt("Run the job.")).contains("Port the exporter"));
    world.vars.clear();
    assert!(context(&start(&world, "two").prompt("Good morning.")).contains("Port the exporter"));
}

#[test]
fn backfill_follows_the_clients_registry_and_not_a_folders_name() {
    let world = World::new();
    for (folder, decision) in [
        ("project", "a namesake's"),
        ("project-1", "ours"),
        ("web", "a subfolder's"),
    ] {
        exchange(
            &start_in(&world, folder, folder),
            &format!("DECISION: {decision}"),
            "Done.",
            9000,
        );
    }
    let (ours, below) = (
        world.project.to_str().unwrap(),
        format!("{}/web", world.project.display()),
    );
    let registry =
        json!({ "projects": { "/elsewhere/project": "project", ours: "project-1", below: "web" } });
    std::fs::write(
        world.home.join(".gemini/projects.json"),
        format!("\u{feff}{registry}\r\n"),
    )
    .unwrap();
    world.ok(&["backfill"]);
    let mut decisions = world.texts("decision");
    decisions.sort();
    assert_eq!(decisions, ["a subfolder's", "ours"]);
}
