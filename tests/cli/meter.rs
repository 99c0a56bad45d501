//! The reading and what stands on it: the gate, the stop gate, the reports and the status line.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Chat, World, context, files_in, finish, merged, notice, shared, text};

const GATED: &str = "superpowers:executing-plans";

fn gate(chat: &Chat, fields: Value) -> Value {
    chat.hook(
        "gate",
        merged(
            json!({ "tool_name": "Skill", "tool_input": { "skill": GATED } }),
            fields,
        ),
    )
}

fn decision(reply: &Value) -> &str {
    text(&reply["hookSpecificOutput"]["permissionDecision"])
}

#[test]
fn the_gate_denies_above_the_threshold_and_gives_no_decision_at_it() {
    let world = World::new();
    let chat = world.chat("a");
    let unknown = gate(&chat, json!({}));
    assert!(
        decision(&unknown).is_empty() && context(&unknown).contains("could not measure"),
        "{unknown}"
    );

    let clear = gate(chat.assistant_at("ok", 60_000), json!({}));
    assert_eq!(
        (decision(&clear), context(&clear)),
        ("", "Context gate: 30% — CLEAR to proceed.")
    );
    assert_eq!(chat.json(&["check"])["verdict"], "clear");

    let denied = gate(chat.assistant_at("ok", 90_000), json!({}));
    let reason = text(&denied["hookSpecificOutput"]["permissionDecisionReason"]);
    assert_eq!(
        (
            decision(&denied),
            &denied["hookSpecificOutput"]["hookEventName"]
        ),
        ("deny", &json!("PreToolUse"))
    );
    assert!(
        reason.starts_with("Context gate DENIED — 45% used (threshold: 30%)."),
        "{reason}"
    );
    assert!(
        [
            "markers",
            ".claude/handoff.md",
            "MEMORY.md",
            "FLOW.md",
            "fresh conversation"
        ]
        .iter()
        .all(|part| reason.contains(part))
    );
    assert!(chat.ok(&["check"]).starts_with("OVER: 45% used"));

    assert_eq!(
        gate(&chat, json!({ "tool_input": { "skill": "other" } })),
        json!(null)
    );
    assert_eq!(gate(&chat, json!({ "tool_name": "Bash" })), json!(null));
    for event in [
        "measured",
        "hook_fired",
        "gate_pass",
        "denied",
        "skill_measured",
    ] {
        assert!(!world.logged(event).is_empty(), "{event}");
    }
}

#[test]
fn a_subagent_is_judged_on_its_own_transcript() {
    let world = World::new();
    let chat = world.chat("a");
    chat.assistant_at("ok", 150_000);
    let own = chat
        .transcript
        .with_extension("")
        .join("subagents/agent-x1.jsonl");
    fs::create_dir_all(own.parent().unwrap()).unwrap();
    fs::write(
        own,
        chat.line(merged(
            chat.response(json!([]), 20_000),
            json!({ "isSidechain": true }),
        )),
    )
    .unwrap();
    assert_eq!(
        context(&gate(&chat, json!({ "agent_id": "x1" }))),
        "Context gate: 10% — CLEAR to proceed."
    );
}

#[test]
fn subagent_synthetic_and_empty_usage_is_passed_over() {
    let world = World::new();
    let chat = world.chat("a");
    chat.assistant_at("ok", 50_000).record(merged(
        chat.response(json!([]), 190_000),
        json!({ "isSidechain": true }),
    ));
    chat.assistant_at("none", 0).append("broken\n");
    Chat {
        model: "<synthetic>",
        ..world.chat("a")
    }
    .assistant_at("API Error", 7)
    .append("{\"half");
    assert_eq!(chat.json(&["check"])["tokens"], 50_000);
}

#[test]
fn the_fill_is_unknown_right_after_a_compaction() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_HANDOFF_MODE", "auto");
    let chat = world.chat("a");
    chat.assistant_at("ok", 167_000).start("compact");
    // First the host has announced it without writing it, and then it has written it.
    for _ in 0..2 {
        let check = chat.json(&["check"]);
        assert_eq!(
            [&check["tokens"], &check["percent"], &check["verdict"]],
            [&json!(null), &json!(null), &json!("unknown")]
        );
        assert_eq!(
            (decision(&gate(&chat, json!({}))), chat.stop()),
            ("", json!(null))
        );
        chat.boundary("auto", 167_000);
    }
    assert_eq!(
        chat.assistant_at("ok", 20_000).json(&["check"])["tokens"],
        20_000
    );
}

#[test]
fn a_guessed_window_stays_full_and_can_be_overridden() {
    let world = World::new();
    let chat = Chat {
        model: "unheard-of",
        ..world.chat("a")
    };
    let figures = || {
        ["window", "window_source", "percent"]
            .map(|name| chat.json(&["check"])[name].to_string())
            .join(" ")
    };
    chat.assistant_at("ok", 450_000);
    assert_eq!(figures(), r#"200000 "guess" 100"#);
    world.ok(&["config", "set", "window", "500000"]);
    assert_eq!(figures(), r#"500000 "setting" 90"#);
}

#[test]
fn a_guessed_window_only_warns_until_the_host_reports_one() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_HANDOFF_MODE", "auto");
    let chat = Chat {
        model: "unheard-of",
        ..world.chat("a")
    };
    let warned = gate(chat.assistant_at("ok", 190_000), json!({}));
    assert!(
        decision(&warned).is_empty() && notice(&warned).contains("guess"),
        "{warned}"
    );
    assert_eq!(chat.stop(), json!(null));
    chat.hook(
        "stop",
        json!({ "model": "unheard-of", "context_window": { "context_window_size": 1_000_000 } }),
    );
    assert_eq!(
        context(&chat.prompt("go on with it")),
        "[Context: ~190K tokens, ~19% used]"
    );
}

#[test]
fn the_tokens_until_compaction_come_from_an_earlier_one() {
    let world = World::new();
    let chat = world.chat("a");
    chat.boundary("auto", 167_000).assistant_at("ok", 160_000);
    let shown = chat.ok(&["check"]);
    assert!(
        shown.contains("80% used") && shown.contains("~7K remain before the host compacts"),
        "{shown}"
    );
    // Far from the end of the file, it is the harvest that remembers.
    chat.read_file("big", &"x".repeat(500_000), 160_000)
        .assistant_at("ok", 160_000)
        .stop();
    assert_eq!(chat.json(&["check"])["until_compaction"], 7_000);
}

#[test]
fn iterations_are_not_added_up() {
    let world = World::new();
    let chat = world.chat("a");
    let iteration = |kind: &str, tokens: u64| json!({ "type": kind, "input_tokens": tokens });
    let mut response = chat.response(json!([]), 201_000);
    response["message"]["usage"]["iterations"] = json!([
        iteration("message", 100_000),
        iteration("advisor_message", 104_000),
        iteration("message", 101_000)
    ]);
    chat.record(response).stop();
    let check = chat.json(&["check"]);
    assert_eq!([&check["tokens"], &check["window"]], [101_000, 200_000]);
}

#[test]
fn stop_is_blocked_once_between_compactions() {
    let world = World::new();
    let chat = world.chat("a");
    let blocks = |continued: bool| {
        chat.hook("stop", json!({ "stop_hook_active": continued }))["decision"] == "block"
    };
    chat.assistant_at("ok", 180_000);
    assert!(!blocks(false));
    chat.assistant_at("ok", 184_000);
    assert!(!blocks(true));
    let blocked = chat.stop();
    assert!(
        blocked["decision"] == "block"
            && text(&blocked["reason"]).contains("92% used")
            && notice(&blocked).contains("/compact")
    );
    assert!(!blocks(true) && !blocks(false));
    chat.compact();
    chat.assistant_at("ok", 184_000);
    assert!(blocks(false) && !blocks(false));
}

#[test]
fn a_typed_skill_goes_through_with_a_warning() {
    let world = World::new();
    let reply = world
        .chat("a")
        .assistant_at("ok", 140_000)
        .prompt(&format!("/{GATED} now"));
    assert!(reply.get("decision").is_none());
    assert!(
        [context(&reply), notice(&reply)]
            .iter()
            .all(|text| text.contains("Context gate warning: 70% used")),
        "{reply}"
    );
}

#[test]
fn the_person_hears_every_tenth_exchange_and_each_tier_once() {
    let world = World::new();
    let chat = world.chat("a");
    let exchange = |tokens: u64| {
        let reply = chat.prompt("carry on with it");
        chat.user("carry on with it").assistant_at("ok", tokens);
        reply
    };
    chat.user("read the code").read_file(
        world.project.join("src/old.rs").to_str().unwrap(),
        "a\nb\nc",
        45_000,
    );
    let heard: Vec<_> = (2..=12)
        .map(|_| notice(&exchange(45_000)).to_owned())
        .collect();
    assert_eq!(heard[8], "[Context: ~45K tokens, ~23% used, 1 file read]");
    assert_eq!(heard.iter().filter(|line| !line.is_empty()).count(), 1);

    chat.assistant_at("DECISION: use tabs", 130_000);
    assert!(
        notice(&exchange(131_000))
            .contains("src/old.rs (3 lines, exchange 1, not touched for long)")
    );
    assert_eq!(notice(&exchange(170_000)), "");
    assert!(
        notice(&exchange(185_000))
            .contains("The ledger holds 1 decision, 2 requests.\nOnly the conversation holds")
    );
    let emergency = exchange(186_000);
    assert!(
        notice(&emergency).contains("emergency") && context(&emergency).contains("no more files"),
        "{emergency}"
    );
    assert_eq!(world.texts("file_ref"), [""; 0]);
}

#[test]
fn reset_keeps_the_measurement_and_mute_silences_the_reports() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("read it")
        .read_file("a.rs", "x", 1)
        .assistant_at(&format!("```\n{}```", "line\n".repeat(60)), 130_000);
    let figures = || {
        [
            "tokens",
            "exchanges",
            "files_read",
            "large_code_blocks",
            "recommendation",
        ]
        .map(|name| chat.json(&["budget"])[name].to_string())
        .join(" ")
    };
    assert_eq!(figures(), r#"130000 1 1 1 "compress""#);
    chat.ok(&["budget", "reset"]);
    assert_eq!(figures(), r#"130000 0 0 0 "compress""#);
    chat.ok(&["budget", "mute"]);
    assert_eq!(chat.prompt("go on with it"), json!(null));
    chat.ok(&["budget", "unmute"]);
    assert!(notice(&chat.prompt("go on with it")).contains("notice: 65% used"));
}

#[test]
fn without_usage_reports_estimate_and_nothing_blocks() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user(&"word ".repeat(160_000));
    assert!(
        context(&chat.prompt("go on with it"))
            .contains("100% used, estimated from the transcript's size")
    );
    assert_eq!(
        (chat.stop(), decision(&gate(&chat, json!({})))),
        (json!(null), "")
    );
    assert_eq!(
        (
            &chat.json(&["budget"])["estimated"],
            &chat.json(&["check"])["verdict"]
        ),
        (&json!(true), &json!("unknown"))
    );
}

#[test]
fn the_status_line_shows_the_fill_the_ledger_and_the_handoff() {
    let world = World::new();
    let chat = Chat {
        model: "claude-opus-5-6",
        ..world.chat("a")
    };
    chat.user("CONSTRAINT: keep v1")
        .assistant_at("ok", 100_000)
        .stop();
    let payload = chat
        .payload(json!({ "model": { "id": chat.model }, "context_window": { "context_window_size": 1_000_000 } }))
        .to_string();
    let line = |no_color, payload: &str| {
        finish(
            world.command(&["statusline"]).env("NO_COLOR", no_color),
            payload.as_bytes(),
        )
        .stdout
    };
    assert_eq!(
        line("1", &payload),
        "███░░░░░░░ 25% ok · 267K left · 1 card, 1 pinned · Handoff offered at 50%\n"
    );
    assert!(line("", &payload).starts_with("\u{1b}[32m███"));
    assert_eq!(
        line("1", "junk"),
        "ledger: the payload was refused: it is not a JSON object\n"
    );
}

#[test]
fn check_finds_the_newest_conversation_and_says_so() {
    let world = World::new();
    assert_eq!(world.json(&["check"])["verdict"], "unknown");
    world.chat("a").assistant_at("ok", 20_000);
    let ran = world.run(&["check"]);
    assert!(
        ran.stdout.starts_with("CLEAR: 10% used") && ran.stderr.contains("newest conversation, a."),
        "{}",
        ran.stderr
    );
}

#[test]
#[ignore = "reads published data in ../shared"]
fn the_corpus_never_reads_over_full_and_reads_high_before_each_automatic_compaction() {
    let folder = shared("corpus/claude");
    let mut before_compactions = Vec::new();
    for file in files_in(&folder, "jsonl") {
        let (world, content) = (World::new(), fs::read_to_string(&file).unwrap());
        let chat = world.chat("a");
        let percent = || {
            let check = chat.json(&["check"]);
            assert!(check["tokens"].as_u64() <= check["usable"].as_u64());
            check["percent"].as_u64().zip(check["tokens"].as_u64())
        };
        let mut pending = String::new();
        for line in content.split_inclusive('\n') {
            let record: Value = if line.contains("compact_boundary") {
                serde_json::from_str(line).unwrap()
            } else {
                json!(null)
            };
            if record["compactMetadata"]["trigger"] == "auto" {
                chat.append(std::mem::take(&mut pending));
                before_compactions.extend(percent().map(|(percent, tokens)| {
                    assert!(
                        tokens.abs_diff(record["compactMetadata"]["preTokens"].as_u64().unwrap())
                            < 12_000
                    );
                    percent
                }));
            }
            pending.push_str(line);
        }
        chat.append(pending);
        percent();
    }
    println!("percent before each automatic compaction: {before_compactions:?}");
    assert!(
        before_compactions.len() > 10
            && before_compactions
                .iter()
                .all(|percent| (71..=100).contains(percent))
    );
}
