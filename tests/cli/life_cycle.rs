//! Closing, replacing, reviving and forgetting cards, and file refs that stay true.

use std::fs;

use serde_json::json;

use crate::support::{World, notice, text};

fn states(world: &World, texts: &[&str]) -> String {
    texts
        .iter()
        .map(|words| text(&world.card(words)["state"]).to_owned())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn markers_close_cards_by_id_or_by_exact_text() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("TODO: write docs\nOPEN: which port")
        .assistant("DECISION: use MySQL\nNOTE: cache is warm\nDECISION: use cron");
    chat.assistant(
        "DONE: #1\nDONE: which port\nDECISION: use Postgres (replaces #3)\nRETIRE: cache is \
         warm\nDONE: nothing known",
    );
    chat.assistant(
        "DECISION: use timers (replaces use cron)\nNOTE: new job (replaces the old one)",
    );
    let digest = chat.compact();
    let closed = [
        "write docs",
        "which port",
        "use MySQL",
        "cache is warm",
        "use cron",
    ];
    assert_eq!(
        states(&world, &closed),
        "done done superseded retired superseded"
    );
    assert!(
        closed.iter().all(|words| !digest.contains(words)),
        "{digest}"
    );
    assert_eq!(world.texts("decision"), ["use Postgres", "use timers"]);
    assert_eq!(world.texts("note"), ["new job (replaces the old one)"]);
    assert_eq!(world.json(&["why", "3"])["history"][0]["replaced_by"], 6);
}

#[test]
fn the_assistant_cannot_close_what_the_person_decided() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("DECISION: use tabs\nCONSTRAINT: keep v1")
        .assistant("DECISION: use cron")
        .stop();
    world.ok(&["pin", "3"]);
    let attempt = "RETIRE: #1\nCONSTRAINT: drop v1 (replaces #2)\nRETIRE: #3";
    let told = chat.hook("stop", json!({ "last_assistant_message": attempt }));
    assert!(
        ["decision #1", "constraint #2", "decision #3"]
            .iter()
            .all(|card| notice(&told).contains(card)),
        "{told}"
    );
    assert_eq!(chat.assistant(attempt).stop(), json!(null));
    assert_eq!(
        states(&world, &["use tabs", "keep v1", "use cron"]),
        "live live live"
    );
    chat.user("RETIRE: #1").stop();
    assert_eq!(states(&world, &["use tabs"]), "retired");
}

#[test]
fn only_the_person_revives_a_card_or_raises_its_score() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("DECISION: use tabs").stop();
    world.ok(&["retire", "#1"]);
    chat.assistant("DECISION: use tabs").stop();
    let copy = world.chat("b");
    fs::copy(&chat.transcript, &copy.transcript).unwrap();
    copy.stop();
    assert_eq!(
        (
            states(&world, &["use tabs"]).as_str(),
            &world.card("use tabs")["repeats"]
        ),
        ("retired", &json!(0))
    );
    chat.user("decision:  use tabs").stop();
    assert_eq!(
        (
            states(&world, &["use tabs"]).as_str(),
            &world.card("use tabs")["repeats"]
        ),
        ("live", &json!(1))
    );
}

#[test]
fn a_late_copy_of_a_reply_does_not_undo_a_restore() {
    let world = World::new();
    let chat = world.chat("a");
    chat.assistant("TODO: write docs")
        .hook("stop", json!({ "last_assistant_message": "DONE: #1" }));
    world.ok(&["restore", "1"]);
    chat.assistant("DONE: #1").stop();
    assert_eq!(states(&world, &["write docs"]), "live");
}

#[test]
fn a_rewind_takes_back_what_its_branch_said_and_closed() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("start here").assistant("TODO: write docs");
    let point = chat.last.get();
    chat.user("try the wrong way")
        .assistant("DECISION: use cron\nNOTE: still true\nDONE: write docs")
        .stop();
    chat.last.set(point);
    chat.user("try the right way")
        .assistant("NOTE: still true")
        .stop();
    assert_eq!(
        states(
            &world,
            &[
                "try the wrong way",
                "use cron",
                "write docs",
                "still true",
                "try the right way"
            ]
        ),
        "retired retired live live live"
    );
}

#[test]
fn forget_leaves_the_text_in_no_file_of_ours() {
    let (world, words) = (World::new(), "the zanzibar merger closes in March");
    let chat = world.chat("a");
    chat.user(&format!("remember that {words}\nNOTE: {words}"))
        .assistant(&format!("Noted: {words}, see a.rs:1."));
    chat.assistant(&format!("So {words}.")).stop();
    world.ok(&["pin", "2"]);
    assert!(world.stores("zanzibar"));
    assert!(
        world
            .ok(&["forget", "2"])
            .contains("The same words stay in 1 other card: #1.")
    );
    assert_eq!(
        world.json(&["forget", "--text", words])["also_cut_from"],
        json!([1])
    );
    assert!(!world.stores("zanzibar"));
    assert_eq!(world.json(&["search", "zanzibar", "--all"]), json!([]));
    assert_eq!(
        world.json(&["search", "remember"])[0]["text"],
        "remember that [forgotten]"
    );
    assert!(world.fails(&["why", "2"]).contains("no card #2"));
    chat.assistant(&format!("NOTE: {words}")).stop();
    assert!(!world.stores("zanzibar"));
}

#[test]
fn why_gives_the_source_the_history_the_score_and_the_reason() {
    let world = World::new();
    world
        .chat("first")
        .user("old request here")
        .assistant("DECISION: use tabs")
        .stop();
    world.chat("second").user("new request here").stop();
    world.ok(&["pin", "2"]);
    let shown = world.ok(&["why", "#2"]);
    let parts = [
        "by assistant at 2026-01-05 00:00",
        "claude conversation first",
        "branch main",
        "Hot: it is pinned",
        "Score ",
        "pinned (user)",
    ];
    assert!(parts.iter().all(|part| shown.contains(part)), "{shown}");
    assert_eq!(
        world.json(&["why", "1"])["reason"],
        "it is a request of another conversation"
    );
}

#[test]
fn a_change_applies_to_all_cards_or_none() {
    let world = World::new();
    world.ok(&["add", "task", "write docs"]);
    world.ok(&["add", "decision", "- use tabs"]);
    assert!(
        world
            .fails(&["done", "1", "2"])
            .contains("only a task or a question")
    );
    assert!(world.fails(&["retire", "1", "99"]).contains("no card #99"));
    assert_eq!(states(&world, &["write docs", "- use tabs"]), "live live");
    world.ok(&["done", "1"]);
    assert!(world.fails(&["pin", "1"]).contains("ledger restore 1"));
    assert!(world.fails(&["add", "note", " "]).contains("no text"));
    assert_eq!(world.run(&["add", "risk", "x"]).code, Some(2));
}

#[test]
fn refs_follow_moves_mark_changes_and_leave_with_their_files() {
    let world = World::new();
    for name in [
        "src/moved.rs",
        "src/changed.rs",
        "src/gone.rs",
        "a/twice.rs",
        "b/twice.rs",
        "../outside.rs",
    ] {
        world.write(name, "fn first() {}\nfn private_content() {}\n}\n");
    }
    let chat = world.chat("a");
    chat.assistant(
        "moved.rs:2-3\nsrc/changed.rs:2\nsrc/gone.rs:1\ntwice.rs:1\nThe idea is in \
        never/there.rs:9 for now.\n../outside.rs:1",
    )
    .stop();
    world.write(
        "src/moved.rs",
        "// new\r\n// lines\r\nfn first() {}\r\n    fn private_content() {}\r\n}\r\n",
    );
    world.write("src/changed.rs", "fn first() {}\nfn other() {}\n");
    for name in ["src/gone.rs", "a/twice.rs", "../outside.rs"] {
        fs::remove_file(world.project.join(name)).unwrap();
    }
    let digest = chat.compact();
    let shown: Vec<_> = digest
        .lines()
        .filter_map(|line| Some(line.strip_prefix('#')?.split_once(' ')?.1))
        .filter(|rest| rest.contains(".rs:") && !rest.contains(" user "))
        .collect();
    let expected = [
        "src/moved.rs:4-5 (moved from line 2)",
        "src/changed.rs:2 (changed since)",
        "twice.rs:1",
        "The idea is in never/there.rs:9 for now.",
        "../outside.rs:1",
    ];
    assert_eq!(shown, expected);
    assert_eq!(world.json(&["why", "3"])["reason"], "its file is gone");
    assert!(!world.stores("private_content"));
}
