//! Restoring, adopting, importing and repairing never undo a later change, never harm what was
//! there, and give one result in any order.

use std::fs;

use serde_json::{Value, json};

use crate::archive::shown;
use crate::support::{World, text};

/// Returns the file's path.
pub fn back_up(world: &World, name: &str) -> String {
    let path = world.home.join(name).to_str().unwrap().to_owned();
    world.ok(&["backup", &path]);
    path
}

pub fn restore(world: &World, path: &str) -> String {
    world.ok(&["backup", "--restore", path])
}

/// A machine that has all that `world` has now.
pub fn second_machine(world: &World) -> World {
    let other = World::new();
    restore(&other, &back_up(world, "for the second machine"));
    other
}

/// What the person can see, without the ledger's own numbers.
fn contents(world: &World) -> Vec<String> {
    let mut lines = Vec::new();
    for (listing, fields) in [
        (
            &["list", "--all"][..],
            &["text", "state", "pinned", "author", "repeats"][..],
        ),
        (
            &["conversations"],
            &["conversation", "time", "messages", "branch"],
        ),
    ] {
        for row in world.json(listing).as_array().unwrap() {
            lines.push(json!(Vec::from_iter(fields.iter().map(|name| &row[name]))).to_string());
        }
    }
    lines.sort();
    lines
}

fn pins(world: &World) -> Vec<Value> {
    let cards = world.json(&["list", "--pinned"]);
    cards
        .as_array()
        .unwrap()
        .iter()
        .map(|card| card["text"].clone())
        .collect()
}

#[test]
fn the_later_change_stands_on_both_machines() {
    for (change, pinned) in [
        (&["unpin", "1"][..], &[][..]),
        (&["retire", "1"], &[]),
        (&["edit", "1", "only postgres"], &["only postgres"]),
        (&["add", "constraint", "only postgres (replaces #1)"], &[]),
    ] {
        let world = World::new();
        world.chat("one").user("CONSTRAINT: only mysql").stop();
        let old = back_up(&world, "old");
        let other = second_machine(&world);
        world.ok(change);
        let before = contents(&world);
        restore(&world, &old);
        restore(&other, &back_up(&world, "new"));
        assert_eq!(
            [contents(&world), contents(&other)],
            [before.clone(), before]
        );
        assert_eq!(pins(&other), pinned, "{change:?}");
        assert_eq!(
            other.json(&["why", "1"])["history"][0],
            world.json(&["why", "1"])["history"][0]
        );
    }
}

#[test]
fn a_closing_a_rewind_and_a_used_kickoff_survive_an_old_backup() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("TODO: write the tests").assistant("Noted.");
    let point = chat.last.get();
    chat.user("CONSTRAINT: taken back").stop();
    world.write(".claude/handoff.md", "Half done.");
    chat.hand_off("Finish the walrus.");
    let old = back_up(&world, "old");
    let other = second_machine(&world);

    chat.last.set(point);
    chat.user("another way").assistant("DONE: #1").stop();
    let next = world.chat("two");
    assert!(next.start("startup").contains("Finish the walrus."));
    next.prompt("go on");
    restore(&world, &old);
    restore(&other, &back_up(&world, "new"));
    for world in [&world, &other] {
        assert_eq!(world.card("write the tests")["state"], "done");
        assert!(pins(world).is_empty());
        assert!(!shown(world, &["one"]).join(" ").contains("taken back"));
        assert!(!world.chat("three").start("startup").contains("walrus"));
    }
}

#[test]
fn restoring_each_into_the_other_gives_the_same_and_again_changes_nothing() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("DECISION: use tabs\nNOTE: the walrus note")
        .stop();
    let other = second_machine(&world);
    world.ok(&["forget", "2"]);
    chat.user("go on with the parser").stop();
    other.ok(&["pin", "1"]);
    other.ok(&["add", "task", "only there"]);

    let [ours, theirs] = [&world, &other].map(|world| back_up(world, "crossing"));
    restore(&world, &theirs);
    restore(&other, &ours);
    assert_eq!(contents(&world), contents(&other));
    assert!(!other.stores("walrus") && pins(&world) == ["use tabs"]);

    let list = || fs::read(other.database().with_file_name("forgotten.jsonl")).unwrap();
    let before = (
        list(),
        contents(&other),
        other.json(&["why", "1"])["repeats"].clone(),
    );
    for _ in 0..5 {
        restore(&other, &ours);
    }
    assert_eq!(
        (
            list(),
            contents(&other),
            other.card("use tabs")["repeats"].clone()
        ),
        before
    );
}

#[test]
fn a_conversation_closes_cards_by_id_after_a_restore() {
    let world = World::new();
    let chat = world.chat("one");
    chat.assistant("TODO: first\nTODO: second").stop();
    let own = back_up(&world, "own");
    let stranger = World::new();
    stranger.ok(&["add", "note", "with another id here"]);
    for (backup, id) in [(own, 1), (back_up(&stranger, "other"), 2)] {
        restore(&world, &backup);
        chat.assistant(&format!("DONE: #{id}")).stop();
    }
    assert!(world.texts("task").is_empty());
}

#[test]
fn a_reply_that_came_with_a_stop_payload_is_kept_once() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("a question")
        .hook("stop", json!({ "last_assistant_message": "The answer." }));
    let old = back_up(&world, "old");
    let other = second_machine(&world);
    chat.assistant("The answer.").stop();
    restore(&world, &old);
    restore(&other, &back_up(&world, "new"));
    for world in [&world, &other] {
        assert_eq!(shown(world, &["one"]), ["a question", "The answer."]);
    }
}

#[test]
fn settings_stay_and_those_that_differ_are_named() {
    for (name, value) in [("archive.keep_days", "7"), ("enabled", "false")] {
        let (world, other) = (World::new(), World::new());
        world.chat("one").user("an old walrus question").stop();
        other.ok(&["add", "note", "from there"]);
        other.ok(&["config", "set", name, value, "--project"]);
        let folder = other.database().with_file_name("");
        let adopted = world.ok(&["adopt", folder.to_str().unwrap()]);
        let restored = restore(&world, &back_up(&other, "other"));
        assert!(
            adopted.contains(name) && restored.contains(name),
            "{adopted}"
        );
        assert!(world.chat("two").start("startup").contains("from there"));
        assert_eq!(shown(&world, &["one"]), ["an old walrus question"]);
    }
}

#[test]
fn the_rest_of_a_message_arrives_when_one_card_is_cut_out() {
    let world = World::new();
    world
        .chat("one")
        .user("Look here.\nNOTE: walrus\nNOTE: kept")
        .stop();
    let old = back_up(&world, "old");
    world.ok(&["forget", &world.card("walrus")["id"].to_string()]);
    let new = back_up(&world, "new");
    for order in [[&old, &new], [&new, &old]] {
        let other = World::new();
        other.ok(&["add", "note", "already here"]);
        for backup in order {
            restore(&other, backup);
        }
        assert_eq!(
            shown(&other, &["one"]),
            ["Look here.\nNOTE: [forgotten]\nNOTE: kept"]
        );
    }
}

#[test]
fn a_backup_of_the_other_sort_is_refused_with_the_right_command() {
    let world = World::new();
    world.ok(&["add", "note", "of this project"]);
    world.ok(&["add", "note", "of every project", "--global"]);
    let project = back_up(&world, "project.ledger");
    world.ok(&["backup", "--global", "../global.ledger"]);
    assert!(
        world
            .fails(&["backup", "--restore", "../global.ledger"])
            .contains("--restore --global")
    );
    assert!(
        world
            .fails(&["backup", "--restore", "--global", &project])
            .contains("without --global")
    );
    assert_eq!(world.json(&["add", "note", "next"])["id"], 2);
    assert_eq!(
        world.json(&["list", "--global"]).as_array().unwrap().len(),
        1
    );
}

#[test]
fn a_teammates_later_file_revives_only_what_a_file_had_closed() {
    let world = World::new();
    let import = |state: &str| {
        let line = |text| json!({ "kind": "note", "text": text, "state": state, "time": "2026-01-05 09:00" });
        world.write(
            "cards.jsonl",
            format!("{}\n{}\n", line("theirs"), line("settled here")),
        );
        world.json(&["import", "cards.jsonl"])
    };
    import("live");
    world.ok(&["why", "1"]);
    world.ok(&["retire", "2"]);
    assert_eq!(import("retired")["closed"], 1);
    assert_eq!(import("live")["reopened"], 1);
    assert_eq!(world.texts("note"), ["theirs"]);
    assert_eq!(
        text(&world.card("theirs")["source"]["time"]),
        "2026-01-05T09:00:00.000Z"
    );
}

#[test]
fn a_repair_keeps_history_and_handoffs_and_counts_no_saying_twice() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("CONSTRAINT: only mysql")
        .user("CONSTRAINT: only mysql")
        .stop();
    world.ok(&["unpin", "1"]);
    world.write(".claude/handoff.md", "Half done.");
    chat.hand_off("Finish the walrus.");
    let mut bytes = fs::read(world.database()).unwrap();
    bytes[..100].fill(0);
    fs::write(world.database(), bytes).unwrap();
    chat.user("ok").stop();
    world.run(&["doctor", "--repair"]);

    let card = world.card("only mysql");
    assert_eq!(
        [&card["pinned"], &card["repeats"]],
        [&json!(false), &json!(1)]
    );
    assert!(
        world
            .ok(&["why", &card["id"].to_string()])
            .contains("unpinned")
    );
    assert!(
        world
            .ok(&["handoff", "resume"])
            .contains("Finish the walrus.")
    );
}
