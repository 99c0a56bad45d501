//! The person is in charge: feedback, the switch, global cards, editing, backups and a polite
//! handoff.

use std::fs;

use serde_json::{Value, json};

use crate::doctor::verdict;
use crate::support::faults::{decide, guarded_skill, launch, reply_of};
use crate::support::{Chat, World, context, finish, notice, text};

const SECRET: &str = "the merger closes on friday";

fn ids(cards: &Value) -> Vec<Value> {
    cards
        .as_array()
        .unwrap()
        .iter()
        .map(|card| card["id"].clone())
        .collect()
}

#[test]
fn one_line_tells_of_a_digest_and_of_a_turn_that_changed_cards() {
    let mut world = World::new();
    let chat = world.chat("a");
    let reply = "DECISION: use tabs\nTODO: dry it\nSee a.rs:1.";
    chat.user("Repaint it\nCONSTRAINT: keep v1");
    let early = chat.hook("stop", json!({ "last_assistant_message": reply }));
    assert_eq!(notice(&early), "Ledger: saved #3, #4; pinned #2.");
    assert_eq!(notice(&chat.assistant(reply).prompt("And more")), "");
    assert_eq!(
        notice(&chat.user("And more").assistant("DECISION: use tabs").stop()),
        ""
    );
    assert_eq!(
        notice(&chat.assistant("DONE: #4").stop()),
        "Ledger: closed #4."
    );
    let start = |world: &World| {
        world
            .chat("b")
            .hook("session-start", json!({ "source": "startup" }))
    };
    assert!(notice(&start(&world)).starts_with("Ledger: loaded 2 cards (1 pinned), about "));

    world.set("CONTEXT_LEDGER_FEEDBACK", "false");
    assert_eq!(notice(&start(&world)), "");
    assert_eq!(world.chat("b").assistant("NOTE: quiet").stop(), Value::Null);
}

/// A turn through every hook, none of which may answer.
fn unheard_turn(chat: &Chat) {
    let reply = format!("DECISION: {SECRET}");
    let mut answers = vec![
        chat.hook("session-start", json!({ "source": "resume" })),
        chat.prompt(SECRET),
    ];
    chat.user(&format!("CONSTRAINT: {SECRET}"))
        .read_file(SECRET, "", 190_000);
    answers.extend([
        chat.hook("after-tool", json!({})),
        chat.hook("subagent-start", json!({})),
        chat.world.hook(&["gate"], &guarded_skill(chat)),
        chat.hook("stop", json!({ "last_assistant_message": reply })),
    ]);
    chat.assistant(&reply);
    assert!(answers.iter().all(Value::is_null), "{answers:?}");
}

#[test]
fn what_is_said_while_the_ledger_is_off_never_comes_in() {
    for way in ["conversation", "project", "variable"] {
        let mut world = World::new();
        world.ok(&["add", "constraint", "keep v1", "--pin"]);
        world.chat("a").user("DECISION: before").stop();
        let flags: &[&str] = if way == "project" {
            &["--project"]
        } else {
            &[]
        };
        if way == "variable" {
            world.set("CONTEXT_LEDGER_ENABLED", "false");
        } else {
            world.ok(&[&["off", "--session", "a"], flags].concat());
        }
        let chat = world.chat("a");
        chat.last.set(1);
        unheard_turn(&chat);
        assert_eq!(verdict(&world, "switch").0, "warning", "{way}");
        let line = finish(
            &mut world.command(&["statusline"]),
            chat.payload(json!({})).to_string().as_bytes(),
        );
        assert!(line.stdout.contains("ledger off"), "{way}");

        let last = chat.last.get();
        world.vars.clear();
        let chat = world.chat("a");
        chat.last.set(last);
        world.chat("other").start("startup");
        if way != "variable" {
            world.ok(&[&["on", "--session", "a"], flags].concat());
        }
        chat.prompt("DECISION: after");
        chat.user("DECISION: after").stop();
        fs::copy(&chat.transcript, world.chat("fork").transcript).unwrap();
        world.ok(&["backfill"]);
        assert_eq!(world.texts("decision"), ["before", "after"], "{way}");
        assert!(!world.stores("merger"), "{way}");

        fs::write(world.database(), "damaged").unwrap();
        world.run(&["doctor", "--repair"]);
        assert_eq!(world.texts("decision"), ["before", "after"], "{way}");
        assert!(!world.stores("merger"), "{way}");
    }
}

#[test]
fn a_conversation_that_no_hook_saw_while_the_project_was_off_is_not_backfilled() {
    let world = World::new();
    world.ok(&["off", "--project"]);
    let now = jiff::Timestamp::now().to_string();
    world
        .chat("a")
        .record(json!({ "type": "user", "timestamp": now, "message": { "content": SECRET } }));
    assert!(world.fails(&["backfill"]).contains("is off"));
    world.ok(&["on", "--project"]);
    assert_eq!(world.json(&["backfill"])["conversations"], 1);
    assert!(!world.stores("merger"));
}

#[test]
fn a_global_card_reaches_every_project_within_the_cap_and_only_the_person_writes_one() {
    let mut world = World::new();
    assert_eq!(
        world.json(&["add", "constraint", "answer in French", "--global", "--pin"])["id"],
        "g1"
    );
    assert!(!world.database().exists());
    let chat = world.chat("a");
    assert!(chat.start("startup").contains("g1 user"));
    chat.user("RETIRE: #g1\nRETIRE: answer in French\nCONSTRAINT: only here")
        .stop();
    let mut of_agent = world.command(&["add", "note", "x", "--global"]);
    assert_eq!(
        finish(of_agent.env("CLAUDE_CODE_SESSION_ID", "a"), b"").code,
        Some(1)
    );
    assert_eq!(ids(&world.json(&["list"])), [1]);

    world.project = world.write("../other/file", "").with_file_name("");
    let given = context(&world.chat("b").hook("subagent-start", json!({}))).to_owned();
    assert!(
        given.contains("answer in French") && !given.contains("only here"),
        "{given}"
    );
    assert_eq!(world.json(&["why", "g1"])["hot"], true);
    assert_eq!(
        world.json(&["edit", "g1", &"answer in Welsh ".repeat(60)])["id"],
        "g2"
    );
    world.set("CONTEXT_LEDGER_BUDGET", "200");
    assert_eq!(world.json(&["stats"])["spilled_pins"], json!(["g2"]));
    world.ok(&["forget", "g2"]);
    assert_eq!(world.json(&["list", "--global", "--all"]), json!([]));
}

#[test]
fn an_edit_supersedes_and_keeps_the_pin_and_the_history() {
    let world = World::new();
    world.chat("a").assistant("DECISION: use tabs").stop();
    world.ok(&["pin", "1"]);
    assert_eq!(world.json(&["edit", "1", "use spaces"])["pinned"], true);
    assert_eq!(world.card("use tabs")["state"], "superseded");
    let why = world.json(&["why", "2"]);
    let changes: Vec<_> = why["history"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| text(&entry["change"]))
        .collect();
    assert_eq!(
        (changes, &why["source"]["conversation"]),
        (vec!["pinned", "edited"], &json!("a"))
    );
    assert_eq!(ids(&world.json(&["search", "spaces"])), [2]);
    assert!(world.fails(&["edit", "1", "x"]).contains("superseded"));
    assert!(world.fails(&["edit", "2", " "]).contains("no text"));
}

#[test]
fn ranges_and_filters_choose_the_cards_and_a_dry_run_changes_none() {
    let world = World::new();
    world
        .chat("a")
        .user("Repaint it")
        .assistant("TODO: dry it\nNOTE: blue\nSee a.rs:1 and b.rs:2.")
        .stop();
    world.git(&["checkout", "-q", "-b", "side"]);
    world
        .chat("b")
        .user("CONSTRAINT: keep v1")
        .assistant("See c.rs:3.")
        .stop();
    let chosen = |line: &str| ids(&world.json(&Vec::from_iter(line.split(' '))));
    assert_eq!(chosen("list --session b"), [6, 7]);
    assert_eq!(chosen("list --branch main --kind request"), [1]);
    assert_eq!(chosen("list --pinned"), [6]);
    assert_eq!(chosen("retire --kind file --dry-run"), [4, 5, 7]);
    assert_eq!(chosen("retire --kind file --session a"), [4, 5]);
    assert_eq!(chosen("done 1-99"), [2]);
    assert_eq!(chosen("restore 2..4"), [2, 4]);
    assert_eq!(
        world.json(&["forget", "3-7", "--kind", "file"])["cards"],
        json!([4, 7])
    );
    assert_eq!(chosen("list"), [1, 2, 3, 6]);
    for line in ["retire", "retire --all", "retire 5-2", "list --kind risk"] {
        let ran = world.run(&Vec::from_iter(line.split(' ')));
        assert!(
            ran.code == Some(2) && !ran.stderr.contains("task_state"),
            "{line}"
        );
    }
}

#[test]
fn a_marked_export_has_no_cited_refs_and_no_path_of_this_machine() {
    let world = World::new();
    let root = world.project.display();
    world
        .chat("a")
        .assistant(&format!(
            "See {root}/src/a.rs:1.\nNOTE: {root}/src/b.rs is slow\nFILE: c.rs:3"
        ))
        .stop();
    let texts = |flags: &[&str]| {
        let lines = world.ok(&[&["export"], flags].concat());
        Vec::from_iter(
            lines
                .lines()
                .map(|line| serde_json::from_str::<Value>(line).unwrap()["text"].clone()),
        )
    };
    assert_eq!(texts(&[]), ["c.rs:3", "src/a.rs:1", "src/b.rs is slow"]);
    assert_eq!(texts(&["--marked"]), ["c.rs:3", "src/b.rs is slow"]);
}

#[test]
fn a_backup_that_is_restored_in_another_home_answers_the_same() {
    let ours = World::new();
    let chat = ours.chat("a");
    chat.user("Why is the cache slow?\nCONSTRAINT: keep v1")
        .assistant("It evicts.\nDECISION: drop it\nNOTE: hunter22")
        .stop();
    for line in [
        "retire 3",
        "forget 4",
        "config set --project budget 900",
        "add note mine",
    ] {
        ours.ok(&Vec::from_iter(line.split(' ')));
    }
    let file = ours.home.join("ledger.backup");
    let file = file.to_str().unwrap();
    ours.ok(&["backup", file]);
    assert!(ours.fails(&["backup", file]).contains("exists"));
    let answers = |world: &World| {
        ["list --all", "why 3", "recall cache", "config get"]
            .map(|line| world.json(&Vec::from_iter(line.split(' '))))
    };
    let expected = answers(&ours);

    let theirs = World::new();
    for bad in [
        theirs.write("cards.jsonl", ours.ok(&["export"])),
        theirs.write("empty", ""),
    ] {
        assert!(
            theirs
                .fails(&["backup", "--restore", bad.to_str().unwrap()])
                .contains("no whole backup")
        );
    }
    theirs.ok(&["backup", "--restore", file]);
    assert_eq!(answers(&theirs), expected);
    theirs.chat("b").assistant("NOTE: hunter22").stop();
    assert_eq!(theirs.texts("note"), ["mine"]);

    let begun = World::new();
    begun.chat("c").start("startup");
    begun.ok(&["backup", "--restore", file]);
    assert_eq!(begun.json(&["list", "--all"]), expected[0]);
}

#[test]
fn a_backup_is_whole_while_hooks_run() {
    let world = World::new();
    world.ok(&["add", "note", "mine"]);
    let chats = ["a", "b", "c"].map(|id| world.chat(id));
    let hooks = chats.each_ref().map(|chat| {
        decide(chat, 20, 5);
        launch(&world, "stop", &chat.payload(json!({})))
    });
    world.ok(&["backup", "../ledger.backup"]);
    for hook in hooks {
        reply_of(hook);
    }
    assert_eq!(world.texts("decision").len(), 300);
    let other = World::new();
    other.ok(&[
        "backup",
        "--restore",
        world.home.join("ledger.backup").to_str().unwrap(),
    ]);
    assert_eq!(other.texts("note"), ["mine"]);
}

#[test]
fn the_handoff_waits_for_the_answer_to_a_question() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_HANDOFF_MODE", "auto");
    let chat = world.chat("a");
    for question in [
        "Shall I drop the table?",
        "**Which one?**\n\n1. Drop it\n2. Keep it\n\nDECISION: ask first",
        "Drop it? Tell me either way.",
        "要删除吗？",
    ] {
        assert_eq!(
            chat.user("Go on").assistant_at(question, 110_000).stop()["decision"],
            Value::Null,
            "{question}"
        );
    }
    let done = "Was it used? No. It is dropped, with `x?.y`.";
    assert_eq!(
        chat.user("Drop it").assistant_at(done, 111_000).stop()["decision"],
        "block"
    );
}

#[test]
fn the_handoff_file_leaves_git_status_clean_and_plain_hooks_only_offer() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("Go on").assistant("Done.").stop();
    let line = finish(
        &mut world.command(&["statusline"]),
        chat.payload(json!({})).to_string().as_bytes(),
    );
    assert!(line.stdout.contains("Handoff offered at 50%"));
    world.write(".claude/handoff.md", "Next, the lexer.");
    chat.hand_off("Port the lexer");
    assert_eq!(
        finish(world.program("git").args(["status", "--porcelain"]), b"").stdout,
        ""
    );
}
