//! A switch that keeps words out fails closed, and a private span hides its own words and no others.

use std::fs;

use serde_json::json;

use crate::support::{World, finish, mcp_call};
use crate::typed::type_command;

#[test]
fn a_conversation_stays_off_after_damage_and_what_it_said_before_comes_back() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("CONSTRAINT: keep v1").stop();
    type_command(&chat, "off");
    fs::write(world.database(), "damaged").unwrap();
    assert_eq!(chat.start("compact"), "");
    chat.user("NOTE: the merger").stop();
    world.ok(&["doctor", "--repair"]);
    assert_eq!(world.texts("constraint"), ["keep v1"]);
    assert!(!world.stores("merger"));
}

#[test]
fn a_fork_of_a_conversation_that_is_off_is_off_until_it_is_turned_on() {
    for is_off_from_the_start in [false, true] {
        let world = World::new();
        let chat = world.chat("a");
        chat.start("startup");
        if !is_off_from_the_start {
            chat.user("Begin here").stop();
        }
        world.ok(&["off", "--session", "a"]);
        chat.user("NOTE: the merger").stop();
        let fork = world.chat("fork");
        fs::copy(&chat.transcript, &fork.transcript).unwrap();
        fork.last.set(chat.last.get());
        fork.user("NOTE: the merger, in the fork");
        fork.hook(
            "stop",
            json!({ "last_assistant_message": "NOTE: a merger" }),
        );
        type_command(&fork, "on");
        fork.user("NOTE: heard").stop();
        chat.assistant("NOTE: the merger again").stop();
        assert_eq!(world.texts("note"), ["heard"]);
        assert!(!world.stores("merger"));
    }
}

#[test]
fn a_conversation_stays_off_in_the_project_that_it_moves_to() {
    let mut world = World::new();
    type_command(&world.chat("a"), "off");
    world.project = world.write("../other/file", "").with_file_name("");
    world.git(&["init", "-q"]);
    world.chat("a").user("NOTE: the merger").stop();
    assert!(!world.stores("merger"));
}

#[test]
fn while_the_project_is_off_no_way_in_stores_anything() {
    let other = World::new();
    other.ok(&["add", "note", "the merger"]);
    let backup = other.home.join("other.ledger");
    other.ok(&["backup", backup.to_str().unwrap()]);

    let world = World::new();
    world.ok(&["add", "note", "before"]);
    world.ok(&["off", "--project"]);
    let chat = world.chat("a");
    chat.user("NOTE: the merger");
    world.write("cards.jsonl", r#"{"kind":"note","text":"the merger"}"#);
    world.write(".claude/handoff.md", "the merger");
    let ways: [&[&str]; 8] = [
        &["add", "note", "the merger"],
        &["edit", "1", "the merger"],
        &["import", "cards.jsonl"],
        &["backfill"],
        &["harvest", chat.transcript.to_str().unwrap()],
        &["backup", "--restore", backup.to_str().unwrap()],
        &["adopt", other.project.to_str().unwrap()],
        &[
            "handoff",
            "ready",
            "--mode",
            "end",
            "--kickoff",
            "the merger",
        ],
    ];
    for way in ways {
        assert!(world.fails(way).contains("is off"), "{way:?}");
    }
    let arguments = json!({ "mode": "end", "kickoffPrompt": "the merger", "handoffText": "x" });
    assert!(
        mcp_call(
            &world,
            json!({ "name": "handoff_ready", "arguments": arguments })
        )
        .is_err()
    );
    for line in [
        "budget",
        "curate",
        "handoff now",
        "doctor --repair",
        "recall merger",
    ] {
        world.run(&Vec::from_iter(line.split(' ')));
        assert!(!world.stores("merger"), "{line}");
    }
}

#[test]
fn a_private_span_is_cut_out_wherever_the_assistant_repeats_it() {
    let world = World::new();
    let chat = world.chat("a");
    let prompt =
        "Draft it. <private>Zorblat buys the Quuxco bakery in spring\ncode 884213</private>";
    chat.prompt(prompt);
    let early = "So ZORBLAT buys the Quuxco bakery in spring. The bakery opens at nine.";
    chat.hook("stop", json!({ "last_assistant_message": early }));
    chat.user(prompt).assistant(early).stop();
    chat.user("And later?")
        .assistant(
            "DECISION: say that **Zorblat** buys the\nQuuxco bakery in spring\n\nUse 884213.",
        )
        .stop();
    chat.ok(&["add", "note", "Zorblat buys the Quuxco bakery in spring"]);
    world.write(".claude/handoff.md", "The code 884213 works.");
    chat.hand_off("Tell them that Zorblat buys the Quuxco bakery");
    let fork = world.chat("fork");
    fs::copy(&chat.transcript, &fork.transcript).unwrap();
    fork.assistant("Again: Zorblat buys the Quuxco bakery.")
        .stop();
    for word in ["Zorblat", "ZORBLAT", "Quuxco", "884213"] {
        assert!(!world.stores(word), "{word}");
    }
    assert!(
        world
            .ok(&["show", "a"])
            .contains("So [private]. The bakery opens at nine.")
    );

    let backfilled = World::new();
    backfilled.ok(&["harvest", chat.transcript.to_str().unwrap()]);
    assert!(backfilled.stores("opens at nine") && !backfilled.stores("Quuxco"));
}

#[test]
fn a_backup_or_a_report_inside_the_work_tree_is_hidden_from_git() {
    let world = World::new();
    world.ok(&["add", "note", "mine"]);
    fs::create_dir(world.project.join("docs")).unwrap();
    world.ok(&["backup", "ledger.backup"]);
    world.ok(&["backup", "docs/my [1].ledger"]);
    world.ok(&["report", "--out", "docs/page.html"]);
    let status = finish(world.program("git").args(["status", "--porcelain"]), b"");
    assert_eq!(status.stdout, "");
}
