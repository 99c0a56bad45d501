//! Faults that users of similar tools reported about memory, each with its right result.
//! The installer's rows stand with its own tests.

use std::fs;

use serde_json::json;

use crate::support::{Chat, World, context, finish, notice, start, text};

#[test]
fn injected_text_stays_under_the_hosts_limit_whatever_the_budget() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_BUDGET", "8000");
    let chat = world.chat("a");
    let card = |n: usize| format!("{n:03} {}", &"keep every route as it is ".repeat(3)[..75]) + "!";
    for half in [0..200, 200..400] {
        chat.assistant(
            &half
                .map(|n| format!("DECISION: {}\n", card(n)))
                .collect::<String>(),
        );
    }
    chat.stop();
    world.ok(&["pin", "1-400"]);
    let digest = chat.start("compact");
    let shown: Vec<_> = digest
        .lines()
        .filter(|line| line.contains(" assistant "))
        .collect();
    assert!((9_800..10_000).contains(&digest.encode_utf16().count()));
    assert!(shown.iter().all(|line| line.ends_with('!')));
    assert!(
        digest.contains(&format!(
            "{} more cold, left out: context-ledger list",
            400 - shown.len()
        )),
        "{digest}"
    );
}

#[test]
fn context_is_printed_at_the_right_level_and_doctor_sees_whether_it_arrived() {
    let world = World::new();
    world.ok(&["add", "decision", "use tabs"]);
    let chat = world.chat("a");
    let reply = chat.hook("session-start", json!({ "source": "startup" }));
    let digest = context(&reply);
    assert_eq!(
        reply["hookSpecificOutput"],
        json!({ "hookEventName": "SessionStart", "additionalContext": digest })
    );
    assert_eq!(reply.get("additionalContext"), None);
    assert!(digest.contains("use tabs"));

    let arrives = |content: &str| {
        chat.record(
            json!({ "type": "attachment", "attachment": { "type": "hook_additional_context", "content": [content] } }),
        );
        world
            .ok(&["doctor"])
            .contains("The last digest reached the model")
    };
    assert!(!arrives(&digest[..digest.len() / 2]));
    assert!(arrives(digest));
}

#[test]
fn every_source_of_a_start_gets_its_digest() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("move billing to cents")
        .assistant("I began with the schema.\nDECISION: use tabs")
        .stop();
    for source in ["resume", "compact"] {
        let digest = chat.start(source);
        assert!(
            digest.contains("use tabs")
                && digest.contains(
                    "## Current request (its turn has ended)\n#1 user 2026-01-05: move billing"
                ),
            "{digest}"
        );
    }
    for source in ["startup", "clear", "fork"] {
        let digest = world.chat(source).start(source);
        assert!(
            digest.contains("use tabs") && !digest.contains("billing"),
            "{digest}"
        );
    }
}

#[test]
fn a_reply_that_is_not_yet_on_disk_is_stored_once() {
    let world = World::new();
    let chat = world.chat("a");
    let line = chat
        .user("pick the indentation")
        .line(chat.response(json!([{ "type": "text", "text": "DECISION: use tabs" }]), 9));
    let (half, rest) = line.split_at(line.len() / 2);
    let stop = || {
        chat.hook(
            "stop",
            json!({ "last_assistant_message": "DECISION: use tabs" }),
        )
    };
    chat.append(half);
    stop();
    assert_eq!(world.card("use tabs")["source"]["message"], json!(null));
    chat.append(rest);
    stop();
    assert_eq!(world.texts("decision"), ["use tabs"]);
    // The record was read whole after all, so the cursor had stayed before it.
    assert_eq!(world.card("use tabs")["source"]["message"], "uuid-2");
    assert!(world.logged("parse_error").is_empty());
}

#[test]
fn a_turn_that_was_interrupted_reaches_the_next_conversation() {
    let world = World::new();
    let chat = world.chat("a");
    chat.prompt("CONSTRAINT: keep v1 routes");
    chat.user("CONSTRAINT: keep v1 routes");
    chat.record(
        json!({ "type": "user", "rowSource": "harness", "message": { "content": "[Request interrupted by user]" } }),
    );
    assert!(
        world
            .chat("b")
            .start("startup")
            .contains("## Pinned\n#1 user 2026-01-05 constraint: keep v1 routes")
    );
}

#[test]
fn words_typed_during_a_turn_give_one_card() {
    const WORDS: &str = "leave the schema alone";
    let attached = json!({ "type": "attachment", "attachment": { "type": "queued_command", "commandMode": "prompt", "prompt": WORDS } });
    let queue = |operation: &str| json!({ "type": "queue-operation", "operation": operation, "content": (operation != "remove").then_some(WORDS) });
    for (records, cards) in [
        (vec![attached.clone()], 1),
        (vec![queue("enqueue"), queue("remove")], 1),
        (vec![queue("enqueue"), queue("remove"), attached.clone()], 1),
        (vec![queue("enqueue"), attached.clone(), queue("remove")], 1),
        (vec![queue("enqueue"), queue("popAll"), queue("remove")], 0),
    ] {
        let world = World::new();
        let chat = world.chat("a");
        for record in &records {
            chat.record(record.clone()).stop();
        }
        let found: Vec<_> = world
            .json(&["list"])
            .as_array()
            .unwrap()
            .iter()
            .map(|card| json!([card["text"], card["author"], card["repeats"]]))
            .collect();
        assert_eq!(found, vec![json!([WORDS, "user", 0]); cards], "{records:?}");
    }
}

#[test]
fn a_passing_remark_is_a_dated_quotation_that_can_be_retired() {
    let world = World::new();
    let chat = world.chat("a");
    let digest = chat
        .user("leave it for now")
        .assistant("Left.")
        .user("now rewrite it")
        .compact();
    let (old, new) = (
        digest.find("#1 user 2026-01-05: leave it for now"),
        digest.find("#2 user 2026-01-05: now rewrite it"),
    );
    assert!(
        old.is_some() && old < new && digest.contains("the newer word wins"),
        "{digest}"
    );
    world.ok(&["retire", "1"]);
    assert!(!chat.compact().contains("leave it for now"));
}

#[test]
fn the_fixed_text_gives_no_orders() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_BUDGET", "600");
    world.ok(&["add", "note", "a", "--untrusted"]);
    world.ok(&["add", "note", &"X".repeat(900), "--pin"]);
    world
        .chat("a")
        .user("first job")
        .assistant("TODO: b\nOPEN: c\nDECISION: d\nCONSTRAINT: e\nNOTE: f")
        .stop();
    for digest in [
        world.chat("a").start("compact"),
        world.chat("b").start("startup"),
    ] {
        assert!(
            digest.contains("pins_over_budget") && digest.contains("<data>"),
            "{digest}"
        );
        assert!(
            ["ignore", "override", "must"]
                .iter()
                .all(|word| !digest.to_lowercase().contains(word)),
            "{digest}"
        );
    }
}

#[test]
fn a_lone_surrogate_costs_one_character() {
    let world = World::new();
    let chat = world.chat("a");
    let line = chat.line(chat.response(
        json!([{ "type": "text", "text": "DECISION: keep HALF" }]),
        50_000,
    ));
    chat.append(line.replace("HALF", r"\ud83d")).stop();
    assert_eq!(world.texts("decision"), ["keep \u{fffd}"]);
    assert_eq!(chat.json(&["check"])["tokens"], 50_000);
}

/// Counts bytes, not time: the kernel adds a finished child's reads to its parent's.
#[cfg(target_os = "linux")]
#[test]
fn after_the_first_pass_only_new_bytes_are_read() {
    use crate::support::BINARY;

    let world = World::new();
    let chat = world.chat("a");
    chat.user("read it all")
        .read_file("big", &"x".repeat(3_000_000), 30_000);
    // A hole costs no disk space. It reads as padding, in lines of 30 MB.
    for _ in 0..20 {
        let file = fs::OpenOptions::new()
            .append(true)
            .open(&chat.transcript)
            .unwrap();
        chat.append(r#"{"type":"user","message":{"content":[{"type":"tool_result","content":""#);
        file.set_len(file.metadata().unwrap().len() + 30_000_000)
            .unwrap();
        chat.append("\"}]}}\n");
    }
    chat.stop();
    chat.user(&"and now this ".repeat(150))
        .assistant_at("DECISION: read less", 90_000);
    let skill =
        json!({ "tool_name": "Skill", "tool_input": { "skill": "superpowers:executing-plans" } });
    for event in ["stop", "gate"] {
        let script = r#""$0" hook "$1"; grep rchar /proc/$$/io"#;
        let ran = finish(
            world.program("sh").args(["-c", script, BINARY, event]),
            chat.payload(skill.clone()).to_string().as_bytes(),
        );
        let read: u64 = ran
            .stdout
            .rsplit(' ')
            .next()
            .unwrap()
            .trim()
            .parse()
            .unwrap();
        assert!(
            (2_000..1_000_000).contains(&read),
            "{event} read {read} bytes"
        );
        assert_eq!(ran.stdout.contains("45% used"), event == "gate");
    }
    assert_eq!(world.texts("decision"), ["read less"]);
}

#[test]
fn sixteen_hooks_at_once_lose_nothing_and_a_lock_only_delays() {
    let world = World::new();
    let chats: Vec<_> = (0..16).map(|n| world.chat(&format!("c{n}"))).collect();
    let payloads: Vec<_> = chats
        .iter()
        .map(|chat| {
            chat.assistant(&format!("DECISION: of {}", chat.id))
                .payload(json!({}))
        })
        .collect();
    let hooks: Vec<_> = payloads
        .iter()
        .map(|payload| {
            start(
                &mut world.command(&["hook", "stop"]),
                payload.to_string().as_bytes(),
            )
        })
        .collect();
    assert!(
        hooks
            .into_iter()
            .all(|mut hook| hook.wait().unwrap().success())
    );
    assert_eq!(world.texts("decision").len(), 16);

    let holder = rusqlite::Connection::open(world.database()).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(
        world
            .chat("locked out")
            .assistant("DECISION: said under the lock")
            .stop(),
        json!(null)
    );
    drop(holder);
    world.chat("next").start("startup");
    assert_eq!(world.texts("decision").len(), 17);
}

#[test]
fn a_decision_outlives_its_worktree_and_a_task_does_not_leak() {
    let world = World::new();
    world.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    world.git(&["worktree", "add", "-q", "-b", "search", "../linked"]);
    let in_linked = |id| Chat {
        folder: world.home.join("linked"),
        ..world.chat(id)
    };
    in_linked("a")
        .user("build the search")
        .assistant("DECISION: use trigrams\nTODO: index the titles")
        .stop();
    assert!(in_linked("b").start("startup").contains("index the titles"));
    world.git(&["worktree", "remove", "--force", "../linked"]);
    let digest = world.chat("c").start("startup");
    assert!(
        digest.contains("2026-01-05 on search: use trigrams"),
        "{digest}"
    );
    assert!(
        !digest.contains("index the titles") && !digest.contains("build the search"),
        "{digest}"
    );
}

#[test]
fn resuming_an_older_conversation_under_a_new_id_brings_its_own_requests() {
    let world = World::new();
    let (a, b, resumed) = (world.chat("a"), world.chat("b"), world.chat("a2"));
    a.user("work on billing").assistant("Sure.").stop();
    b.user("work on search").assistant("Sure.").stop();
    fs::copy(&a.transcript, &resumed.transcript).unwrap();
    let digest = resumed.start("resume");
    assert!(
        digest.contains("## Current request\n#1 user 2026-01-05: work on billing")
            && !digest.contains("work on search"),
        "{digest}"
    );
    assert_eq!(world.texts("task_state").len(), 2);
}

#[test]
fn pre_compact_never_blocks() {
    let world = World::new();
    let chat = world.chat("a");
    fs::create_dir_all(world.database()).unwrap();
    for trigger in ["auto", "manual"] {
        assert_eq!(
            chat.hook("pre-compact", json!({ "trigger": trigger })),
            json!(null)
        );
    }
    for arguments in [
        &["pre-compact", "--no-such-flag"][..],
        &["pre-compact", "--host"],
        &["no-such-event"],
        &[],
    ] {
        assert_eq!(world.hook(arguments, &chat.payload(json!({}))), json!(null));
    }
    assert!(
        world
            .logged("error")
            .iter()
            .any(|record| text(&record["cause"]).contains("--no-such-flag"))
    );
}

#[test]
fn after_a_compaction_in_mid_turn_the_running_request_is_the_current_one() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("commit this change now")
        .assistant("Done.\nTODO: collect samples")
        .stop();
    chat.user("add the retry loop")
        .read_file("a.rs", "", 160_000);
    let attachment = json!({ "type": "queued_command", "origin": { "kind": "human" }, "prompt": "but leave the tests" });
    chat.record(json!({ "type": "attachment", "attachment": attachment }));
    chat.hook("pre-compact", json!({ "trigger": "auto" }));
    let digest = chat.start("compact");
    let expected = "## Earlier requests, which may be done\n#1 user 2026-01-05: commit this \
        change now\n## Current request\n#3 user 2026-01-05: add the retry loop\n#4 user \
        2026-01-05: but leave the tests\n";
    assert!(
        digest.contains(expected)
            && digest.contains("## Open tasks\n#2 assistant 2026-01-05: collect samples"),
        "{digest}"
    );
}

#[test]
fn spilled_pins_are_raised_in_stats_in_the_digest_and_to_the_person() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_BUDGET", "300");
    let chat = world.chat("a");
    chat.user(
        &(0..30)
            .map(|n| format!("CONSTRAINT: keep route number {n} as it is\n"))
            .collect::<String>(),
    );
    assert!(notice(&chat.stop()).contains("pins_over_budget"));
    assert_eq!(chat.stop(), json!(null));
    let (stats, reply) = (
        world.json(&["stats"]),
        chat.hook("session-start", json!({ "source": "compact" })),
    );
    let spilled = 30 - context(&reply).matches("keep route").count();
    assert!(
        spilled > 0
            && stats["pins_over_budget"] == spilled
            && stats["spilled_pins"].as_array().unwrap().len() == spilled
    );
    assert!(
        [context(&reply), notice(&reply)]
            .iter()
            .all(|text| text.contains(&format!("pins_over_budget: {spilled} ")))
    );
    assert!(stats["digest_tokens"].as_u64().unwrap() <= 300);
}
