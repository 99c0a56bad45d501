//! The handoff with plain hooks, with the plugin's module, and through the MCP tool.

use serde_json::{Value, json};

use crate::support::{Chat, World, context, finish, mcp_call, notice, text};

const FILE: &str = ".claude/handoff.md";

fn automatic() -> World {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_HANDOFF_MODE", "auto");
    world
}

fn ready(world: &World, chat: &Chat, mode: &str, job: &str) {
    world.write(FILE, format!("# Goal\nFinish {job}."));
    chat.ok(&[
        "handoff",
        "ready",
        "--mode",
        mode,
        "--kickoff",
        &format!("Go on with {job}"),
        "--instructions",
        &format!("Keep {job}"),
    ]);
}

/// The text with which the kickoff hook wakes the host, if it does.
fn wake(world: &World, chat: &Chat) -> Option<String> {
    let ran = finish(
        &mut world.command(&["hook", "kickoff"]),
        chat.payload(json!({ "source": "compact" }))
            .to_string()
            .as_bytes(),
    );
    assert_eq!(ran.code, Some(if ran.stderr.is_empty() { 0 } else { 2 }));
    Some(ran.stderr).filter(|text| !text.is_empty())
}

fn step(chat: &Chat) -> Value {
    chat.json(&["handoff", "status"])["state"].clone()
}

/// The module's actions, without the status.
fn module(chat: &Chat, moment: &str, fields: Value) -> Vec<(String, String)> {
    let fields = crate::support::merged(
        json!({ "moment": moment, "transcript_path": null, "model": chat.model }),
        fields,
    );
    let actions = chat.hook("module", fields)["actions"]
        .as_array()
        .unwrap()
        .clone();
    actions
        .iter()
        .skip(1)
        .map(|action| (text(&action["do"]).into(), text(&action["text"]).into()))
        .collect()
}

#[test]
fn with_plain_hooks_the_chain_runs_once() {
    let world = automatic();
    let chat = world.chat("a");
    assert_eq!(
        chat.user("build billing")
            .assistant_at("TODO: add refunds", 100_000)
            .stop(),
        json!({ "systemMessage": "Ledger: saved #2." })
    );
    let asked = chat.assistant_at("ok", 120_000).stop();
    assert!(
        asked["decision"] == "block"
            && [FILE, "handoff_ready", "task: add refunds"]
                .iter()
                .all(|part| text(&asked["reason"]).contains(part)),
        "{asked}"
    );
    ready(&world, &chat, "continue", "billing");
    assert!(
        notice(&chat.hook("stop", json!({ "stop_hook_active": true }))).contains("Type /compact")
    );
    assert_eq!(
        chat.hook("pre-compact", json!({ "trigger": "manual" })),
        "Keep billing"
    );
    assert_eq!(step(&chat), "compacting");

    // The two hooks run side by side, and either may come first.
    let kickoff = wake(&world, &chat).unwrap();
    assert!(
        kickoff.contains("Go on with billing") && kickoff.contains(FILE),
        "{kickoff}"
    );
    assert!(
        chat.start("compact")
            .contains("## Handoff file\n<data>\n# Goal\nFinish billing.\n</data>")
    );
    assert_eq!((wake(&world, &chat), step(&chat)), (None, json!("idle")));

    chat.boundary("manual", 120_000)
        .user(&kickoff)
        .user("Go on with billing");
    assert_eq!(chat.assistant_at("ok", 20_000).stop(), json!(null));
    assert_eq!(world.texts("task_state"), ["build billing"]);
    assert_eq!(chat.hook("pre-compact", json!({})), json!(null));
    assert!(!chat.start("compact").contains("Finish billing") && wake(&world, &chat).is_none());
}

#[test]
fn by_default_plain_hooks_offer_it_once_and_headless_runs_never() {
    let mut world = World::new();
    let offered = world.chat("a").assistant_at("ok", 120_000).stop();
    assert!(offered.get("decision").is_none() && notice(&offered).contains("/handoff"));
    assert_eq!(world.chat("a").stop(), json!(null));
    world.set("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    assert_eq!(
        world.chat("b").assistant_at("ok", 120_000).stop(),
        json!(null)
    );
}

#[test]
fn each_way_of_failing_cancels_with_one_line_and_does_not_fire_again() {
    let world = automatic();
    let never_ready: fn(&World, &Chat) -> Value =
        |_, chat| chat.hook("stop", json!({ "stop_hook_active": true }));
    let interrupted: fn(&World, &Chat) -> Value =
        |_, chat| chat.prompt("wait, first fix the build");
    let compaction_failed: fn(&World, &Chat) -> Value = |world, chat| {
        ready(world, chat, "continue", "billing");
        chat.hook("pre-compact", json!({}));
        chat.prompt("what happened there")
    };
    for (id, fail) in [
        ("a", never_ready),
        ("b", interrupted),
        ("c", compaction_failed),
    ] {
        let chat = world.chat(id);
        assert_eq!(chat.assistant_at("ok", 110_000).stop()["decision"], "block");
        let told = fail(&world, &chat);
        assert!(
            notice(&told).starts_with("Handoff cancelled: ")
                && notice(&told).ends_with("To retry, use /handoff."),
            "{told}"
        );
        assert_eq!(
            (chat.assistant_at("ok", 112_000).stop(), step(&chat)),
            (json!(null), json!("idle"))
        );
        chat.compact();
        assert_eq!(wake(&world, &chat), None);
    }
}

#[test]
fn parallel_conversations_keep_their_own_handoffs() {
    let world = World::new();
    let (a, b) = (world.chat("a"), world.chat("b"));
    ready(&world, &a, "continue", "billing");
    ready(&world, &b, "continue", "search");
    let arrived = a.compact() + &wake(&world, &a).unwrap();
    assert!(
        arrived.contains("Go on with billing")
            && arrived.contains("Finish billing")
            && !arrived.contains("with search")
            && !arrived.contains("Finish search")
    );
    assert!(
        arrived.contains("The handoff file has changed since"),
        "{arrived}"
    );
    assert!(
        a.ok(&["handoff", "resume"]).contains("Finish billing")
            && b.ok(&["handoff", "resume"]).contains("Finish search")
    );
    assert!(
        world
            .chat("c")
            .ok(&["handoff", "resume"])
            .contains("of another conversation")
    );
}

#[test]
fn a_saved_handoff_waits_for_a_conversation_in_which_somebody_types() {
    let mut world = World::new();
    ready(&world, &world.chat("a"), "end", "billing");
    world.set("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    let scheduled = world.chat("scheduled");
    assert!(!scheduled.start("startup").contains("billing"));
    scheduled.prompt("run the nightly job");
    scheduled.hook("session-end", json!({}));
    world.set("CLAUDE_CODE_ENTRYPOINT", "cli");
    assert!(
        world
            .chat("idle")
            .start("startup")
            .contains("Go on with billing")
    );
    let next = world.chat("next");
    let arrived = next.start("startup");
    assert!(
        arrived.contains("Go on with billing") && arrived.contains("saved less than a minute ago"),
        "{arrived}"
    );
    next.prompt("yes");
    assert!(!world.chat("later").start("startup").contains("billing"));
}

#[test]
fn a_kickoff_never_takes_the_room_of_a_pin() {
    let mut world = World::new();
    world.ok(&["add", "constraint", &"keep the routes ".repeat(20), "--pin"]);
    ready(&world, &world.chat("a"), "end", &"billing ".repeat(40));
    world.set("CONTEXT_LEDGER_BUDGET", "300");
    let reply = world
        .chat("b")
        .hook("session-start", json!({ "source": "startup" }));
    assert!(
        context(&reply).contains("keep the routes") && notice(&reply).contains("handoff resume"),
        "{reply}"
    );
}

#[test]
fn the_module_runs_the_chain_and_plain_hooks_stand_back() {
    let world = World::new();
    let chat = world.chat("a");
    let full = || json!({ "tokens": 120_000 });
    assert_eq!(module(&chat, "start", json!({})), []);
    assert_eq!(chat.assistant_at("ok", 120_000).stop(), json!(null));
    let (action, wrap_up) = module(&chat, "turn-end", full()).remove(0);
    assert!(action == "submit" && notice(&chat.prompt(&wrap_up)).is_empty());
    let call = chat.hook(
        "gate",
        json!({ "tool_name": "mcp__context-ledger__handoff_ready" }),
    );
    assert_eq!(call["hookSpecificOutput"]["permissionDecision"], "allow");
    ready(&world, &chat, "continue", "billing");
    assert_eq!(
        module(&chat, "turn-end", full()),
        [("compact".into(), String::new())]
    );
    chat.compact();
    assert_eq!(wake(&world, &chat), None);
    assert!(
        matches!(&module(&chat, "compact-end", json!({}))[..], [(action, text)] if action == "submit" && text.contains("Go on with billing"))
    );
    assert_eq!(module(&chat, "compact-end", json!({})), []);
}

#[test]
fn asking_never_overwrites_a_half_typed_prompt() {
    let world = World::new();
    world.ok(&["config", "set", "handoff.mode", "ask"]);
    let actions = |id, has_draft: bool| {
        let actions = module(
            &world.chat(id),
            "turn-end",
            json!({ "tokens": 120_000, "has_draft": has_draft }),
        );
        actions
            .into_iter()
            .map(|(action, _)| action)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (actions("a", true), actions("b", false)),
        (vec!["notify".into()], vec!["notify".into(), "fill".into()])
    );
}

#[test]
fn a_percent_is_saved_and_a_switch_holds_for_one_conversation() {
    let world = automatic();
    let (a, b) = (world.chat("a"), world.chat("b"));
    world.ok(&["handoff", "70%"]);
    assert!(
        world
            .ok(&["handoff", "OFF", "--session", "a"])
            .starts_with("Handoff off")
            && b.ok(&["handoff", "status"]).starts_with("Handoff at 70%")
    );
    assert_eq!(a.assistant_at("ok", 150_000).stop(), json!(null));
    world.ok(&["handoff", "on", "--session", "a"]);
    assert_eq!(a.stop()["decision"], "block");
    assert!(b.ok(&["handoff"]).contains("Wrap up now") && step(&b) == "wrapping");
    assert!(world.fails(&["handoff", "96"]).contains("from 5 to 95"));
    assert_eq!(world.run(&["handoff", "soon"]).code, Some(2));
}

#[test]
fn a_bad_report_is_refused_with_its_cause() {
    let world = World::new();
    let refused = |kickoff: &str, path: &str| {
        world.fails(&[
            "handoff",
            "ready",
            "--mode",
            "end",
            "--kickoff",
            kickoff,
            "--path",
            path,
        ])
    };
    world.write("../outside.md", "x");
    world.write(FILE, "x");
    assert!(refused(" \n", FILE).contains("kickoff is empty"));
    assert!(refused("go", "none.md").contains("missing"));
    assert!(refused("go", "../outside.md").contains("outside the project"));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(world.home.join("outside.md"), world.project.join("link.md"))
            .unwrap();
        assert!(refused("go", "link.md").contains("outside the project"));
    }
}

#[test]
fn the_tool_call_is_bound_to_the_conversation_that_the_gate_saw() {
    let mut world = World::new();
    world.set("CLAUDE_CODE_SESSION_ID", "stale");
    let (stale, current, other) = (
        world.chat("stale"),
        world.chat("current"),
        world.chat("other"),
    );
    let arguments =
        json!({ "mode": "continue", "kickoffPrompt": "Go on", "handoffText": "# Goal" });
    let announce = |chat: &Chat, id: &str, agent: Option<&str>| {
        let tool = "mcp__plugin_context-ledger_ledger__handoff_ready";
        chat.hook("gate", json!({ "tool_name": tool, "tool_input": arguments, "tool_use_id": id, "agent_id": agent }))
    };
    let call = |id: &str| {
        mcp_call(
            &world,
            json!({ "name": "handoff_ready", "arguments": arguments, "_meta": { "claudecode/toolUseId": id } }),
        )
    };
    assert_eq!(announce(&current, "t1", None), json!(null));
    assert_eq!(
        announce(&other, "t2", Some("agent"))["hookSpecificOutput"]["permissionDecision"],
        "deny"
    );
    assert!(call("t2").unwrap_err().contains("subagent"));
    call("t1").unwrap();
    assert_eq!(
        [&stale, &current, &other].map(step),
        ["idle", "ready", "idle"]
    );
    assert_eq!(
        std::fs::read_to_string(world.project.join(FILE)).unwrap(),
        "# Goal"
    );
}
