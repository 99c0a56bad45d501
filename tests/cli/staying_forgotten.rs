//! What was forgotten is in no file of ours and comes back by no path, and nothing else is harmed.

use std::fs;

use serde_json::json;

use crate::archive::shown;
use crate::merging::{back_up, restore, second_machine};
use crate::support::faults::set_aside;
use crate::support::{World, context};

const WORD: &str = "zanzibar";
const CARD: &str = "deploy from zanzibar";

fn world_with_card() -> World {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("CONSTRAINT: untouched")
        .assistant(&format!("Fine.\nDECISION: {CARD}"))
        .stop();
    world
}

fn damage(world: &World) {
    let mut bytes = fs::read(world.database()).unwrap();
    bytes[..100].fill(0);
    fs::write(world.database(), bytes).unwrap();
}

#[test]
fn an_older_backup_brings_nothing_back_and_a_newer_one_erases_on_a_second_machine() {
    for target in [&["2"][..], &["m2"], &["c1"], &["--text", WORD]] {
        let world = world_with_card();
        if target != ["m2"] {
            world.write("handoff.md", CARD);
            let ready = [
                "handoff",
                "ready",
                "--mode",
                "end",
                "--kickoff",
                CARD,
                "--path",
                "handoff.md",
            ];
            world.chat("one").ok(&ready);
        }
        let old = back_up(&world, "old");
        let other = second_machine(&world);
        other.ok(&["report"]);
        world.ok(&[&["forget"], target].concat());
        restore(&world, &old);
        restore(&other, &back_up(&world, "new"));
        for world in [&world, &other] {
            assert!(
                !world.chat("two").start("startup").contains(WORD) && !world.stores(WORD),
                "{target:?}"
            );
            assert_eq!(
                world.texts("constraint").len(),
                usize::from(target != ["c1"])
            );
        }
    }
}

#[test]
fn a_forgotten_text_is_cut_out_of_an_import_an_edit_a_handoff_and_a_path() {
    let world = world_with_card();
    world.ok(&["forget", "--text", WORD]);
    let long = format!("{} {WORD}", "x".repeat(8 * 1024 - 17));
    let line = |text: &str| json!({ "kind": "note", "text": text }).to_string();
    world.write(
        "cards.jsonl",
        [line("fly to zanzibar"), line(&long)].join("\n"),
    );
    world.ok(&["import", "cards.jsonl"]);
    world.ok(&["edit", "1", "never zanzibar"]);
    world.ok(&["add", "note", "the web says zanzibar", "--untrusted"]);
    world.write("handoff.md", "zanzibar is next");
    let chat = world.chat("one");
    chat.ok(&[
        "handoff",
        "ready",
        "--mode",
        "end",
        "--kickoff",
        "to zanzibar",
        "--path",
        "handoff.md",
    ]);
    chat.read_file("zanzibar.rs", "", 9000).stop();
    assert!(!world.stores("zanz"));
    assert_eq!(world.texts("constraint"), ["never [forgotten]"]);
}

#[test]
fn a_text_or_a_card_goes_from_the_global_ledger_and_from_every_projects_digest_file() {
    for target in [&["g1"][..], &["--text", WORD]] {
        let mut world = World::new();
        world.ok(&["add", "note", CARD, "--global"]);
        let first = world.project.clone();
        world.chat("one").start("startup");
        world.project = world.write("../other/file", "").with_file_name("");
        world.chat("two").start("startup");
        world.ok(&[&["forget"], target].concat());
        assert!(!world.chat("three").start("startup").contains(WORD));
        let global = world
            .home
            .join(".local/share/context-ledger/global/ledger.db");
        for file in [first.join(".context/digest.md"), global] {
            assert!(
                !String::from_utf8_lossy(&fs::read(file).unwrap()).contains(WORD),
                "{target:?}"
            );
        }
    }
}

#[test]
fn the_assistants_echo_is_cut_out_until_the_person_says_the_card_anew() {
    let world = world_with_card();
    world.ok(&["forget", "2"]);
    let chat = world.chat("two");
    let echo = format!("We {CARD} in a.rs:1 now.");
    chat.user("go on with it all").assistant(&echo).stop();
    chat.hook(
        "stop",
        json!({ "last_assistant_message": format!("Again, {CARD}.") }),
    );
    assert!(!world.chat("three").start("startup").contains(WORD) && !world.stores(WORD));
    assert_eq!(shown(&world, &["two"])[1], "We [forgotten] in a.rs:1 now.");

    chat.user(&format!("DECISION: {CARD}"))
        .assistant(&echo)
        .stop();
    assert_eq!(shown(&world, &["two"]).last(), Some(&echo));
    restore(&world, &back_up(&world, "own"));
    assert_eq!(world.texts("decision"), [CARD]);
}

#[test]
fn a_routine_request_and_a_longer_card_are_not_cut_out_of_replies() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("run the tests")
        .assistant("Done.")
        .user("NOTE: use the cache")
        .stop();
    world.ok(&["forget", "1-2"]);
    let reply = "I will run the tests.\nDECISION: never use the cache twice";
    chat.user("go on with it all").assistant(reply).stop();
    assert_eq!(shown(&world, &["one"]).last().unwrap(), reply);
}

#[test]
fn an_edited_card_goes_in_every_wording_and_the_rest_of_its_message_stays() {
    let world = world_with_card();
    world.ok(&["edit", "2", "deploy from quokka"]);
    world.ok(&["edit", "3", "deploy from narwhal"]);
    assert_eq!(world.json(&["forget", "4"])["cards"], json!([2, 3, 4]));
    assert!(
        ![WORD, "quokka", "narwhal"]
            .iter()
            .any(|word| world.stores(word))
    );
    assert_eq!(shown(&world, &["one"])[1], "Fine.\nDECISION: [forgotten]");
}

#[test]
fn a_forgotten_card_stays_so_when_one_of_its_words_is_forgotten_too() {
    let world = World::new();
    world
        .chat("one")
        .user(&format!("CONSTRAINT: {CARD} only"))
        .stop();
    world.write("cards.jsonl", world.ok(&["export"]));
    let old = back_up(&world, "old");
    world.ok(&["forget", "1"]);
    world.ok(&["forget", "--text", WORD]);
    fs::write(world.database(), "no database ".repeat(999)).unwrap();
    world.chat("one").stop();
    world.run(&["doctor", "--repair"]);
    world.ok(&["import", "cards.jsonl"]);
    restore(&world, &old);
    assert!(!world.stores("deploy from"));
}

#[test]
fn no_copy_of_a_damaged_database_and_no_leftover_keeps_it() {
    for state in ["set aside", "salvaged", "unreadable"] {
        let world = world_with_card();
        world.ok(&["add", "note", "in no transcript"]);
        world.write_beside("restore-left/ledger.db", WORD);
        damage(&world);
        world.chat("two").start("startup");
        match state {
            "salvaged" => drop(world.run(&["doctor", "--repair"])),
            "unreadable" => fs::write(&set_aside(&world)[0], CARD.repeat(99_999)).unwrap(),
            _ => {}
        }
        world.ok(&["forget", "--text", WORD]);
        assert!(!world.stores(WORD), "{state}");
        assert!(!world.database().with_file_name("restore-left").exists());
        assert_eq!(
            world.texts("note").len(),
            usize::from(state != "unreadable")
        );
    }
}

#[test]
fn an_erasing_that_was_killed_is_completed_by_the_next_command() {
    let world = world_with_card();
    let before = fs::read(world.database()).unwrap();
    world.ok(&["forget", "--text", WORD]);
    // The tombstone is on disk, and nothing else has happened.
    fs::write(world.database(), before).unwrap();
    world.ok(&["recall", "anything"]);
    assert!(!world.stores(WORD));
}

#[test]
fn an_empty_id_names_no_conversation() {
    let world = world_with_card();
    for id in ["", " "] {
        assert!(world.fails(&["forget", "--session", id]).contains("empty"));
    }
    assert!(world.stores(WORD));
}

#[test]
fn only_marked_cards_outlive_keep_days() {
    for is_set_first in [true, false] {
        let world = World::new();
        let set = || world.ok(&["config", "set", "archive.keep_days", "1", "--project"]);
        if is_set_first {
            set();
        }
        let chat = world.chat("one");
        chat.user("fly to zanzibar\nCONSTRAINT: kept");
        chat.assistant("FILE: a.rs:1\nSee zanzibar in a.rs:1 and b.rs:2.")
            .stop();
        set();
        let given = world
            .chat("two")
            .hook("session-start", json!({ "source": "startup" }));
        assert!(!context(&given).contains(WORD) && !world.stores(WORD));
        assert_eq!(
            [world.texts("constraint"), world.texts("file_ref")],
            [["kept"], ["a.rs:1"]]
        );
    }
}

#[test]
fn two_projects_hash_the_same_words_differently() {
    let hashes = || {
        let world = world_with_card();
        world.ok(&["forget", "2"]);
        world.ok(&["forget", "--text", "hunter2"]);
        let list = fs::read_to_string(world.database().with_file_name("forgotten.jsonl")).unwrap();
        let item = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["item"].clone();
        Vec::from_iter(list.trim().lines().map(item))
    };
    let (one, other) = (hashes(), hashes());
    assert!(one.len() > 2 && one.iter().all(|item| !other.contains(item)));
}

#[test]
fn the_hashes_of_schema_2_still_hold() {
    let world = World::new();
    world.write_beside(
        "forgotten.jsonl",
        include_str!("../fixtures/releases/0.2.0-forgotten.jsonl"),
    );
    world
        .chat("one")
        .assistant("NOTE: old secret\nNOTE: fly to zanzibar")
        .stop();
    assert_eq!(world.texts("note"), ["fly to [forgotten]"]);
}

#[test]
fn many_deleted_rows_leave_no_word_in_the_index() {
    let world = World::new();
    let chat = world.chat("one");
    for batch in 0..8 {
        for number in 0..200 {
            chat.assistant(&format!(
                "Filler {batch} {number} with {WORD}{number}x in it."
            ));
        }
        chat.stop();
        world.ok(&["recall", "filler"]);
    }
    world.ok(&["forget", "c1"]);
    assert!(!world.stores(WORD) && !world.stores("filler"));
}

#[test]
fn a_forgotten_text_leaves_the_names_of_branches_and_stays_out_of_them() {
    let world = World::new();
    world.git(&["checkout", "-q", "-b", "zorblax-fix"]);
    let chat = world.chat("a");
    let say = |words: &str| {
        let message = serde_json::json!({ "role": "assistant", "content": words });
        let record = serde_json::json!({ "type": "assistant", "gitBranch": "zorblax-fix", "message": message });
        chat.record(record).stop();
    };
    say("DECISION: zorblax gets a discount");
    world.ok(&["backup", "../old.ledger"]);
    world.ok(&["forget", "--text", "zorblax", "--yes"]);
    assert!(!world.stores("zorblax"));
    say("NOTE: it is ten percent");
    world.ok(&["add", "note", "by hand"]);
    world.ok(&["backfill"]);
    world.ok(&["backup", "--restore", "../old.ledger"]);
    assert!(!world.stores("zorblax") && world.stores("gets a discount"));
}
