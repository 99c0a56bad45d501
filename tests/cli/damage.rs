//! A damaged database is set aside and never deleted, the person is told once, and a repair gets
//! the cards back.

use std::fs;

use serde_json::{Value, json};

use crate::support::faults::*;
use crate::support::{World, notice};

const PAGE: usize = 4096;
const BY_HAND: &str = "in no transcript";

fn edit(world: &World, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(world.database()).unwrap();
    change(&mut bytes);
    fs::write(world.database(), bytes).unwrap();
}

fn sql(world: &World, statements: &str) {
    open_database(world).execute_batch(statements).unwrap();
}

/// Overwrites the first page of a table or an index.
fn spoil(world: &World, name: &str) {
    let query = "SELECT rootpage FROM sqlite_schema WHERE name = ?";
    let page: usize = open_database(world)
        .query_row(query, [name], |row| row.get(0))
        .unwrap();
    edit(world, |bytes| {
        bytes[(page - 1) * PAGE..page * PAGE].fill(0xa5);
    });
}

/// Damages a ledger, and checks all that follows. `keeps_cards` is whether the table of cards can
/// still be read.
fn survives(keeps_cards: bool, damage: impl Fn(&World)) {
    for hooks_come_first in [true, false] {
        let world = World::new();
        world.ok(&["add", "note", BY_HAND, "--pin"]);
        let (old, chat) = (world.chat("old"), world.chat("new"));
        let mut decisions = [decide(&old, 10, 10), decide(&chat, 1, 1)].concat();
        old.stop();
        chat.stop();
        damage(&world);
        let damaged = fs::read(world.database()).unwrap();
        assert_eq!(database_status(&world), "problem");
        assert_eq!(fs::read(world.database()).unwrap(), damaged);

        if hooks_come_first {
            decisions.extend(decide(&chat, 1, 1));
            let told = [chat.stop(), chat.prompt("go on"), chat.stop()]
                .map(|reply| notice(&reply).contains("--repair"));
            assert_eq!(told, [true, false, false]);
            assert_eq!(database_status(&world), "problem");
        }
        world.run(&["doctor", "--repair"]);
        assert_decisions(&world, &decisions);
        if keeps_cards {
            assert_eq!(world.card(BY_HAND)["pinned"], true);
        }
        assert_eq!(database_status(&world), "ok");
        assert_eq!(
            Vec::from_iter(
                set_aside(&world)
                    .iter()
                    .map(|path| fs::read(path).unwrap() == damaged)
            ),
            [true]
        );
        assert_eq!(notice(&chat.stop()), "");
    }
}

#[test]
fn a_file_that_is_no_database_is_survived() {
    survives(false, |world| {
        edit(world, |bytes| *bytes = b"some other file\n".repeat(999));
    });
}

#[test]
fn an_overwritten_header_is_survived() {
    survives(true, |world| edit(world, |bytes| bytes[..100].fill(0)));
}

#[test]
fn a_file_that_lacks_its_end_is_survived() {
    survives(true, |world| {
        edit(world, |bytes| bytes.truncate(bytes.len() - PAGE - 99));
    });
}

#[test]
fn a_spoilt_table_of_cards_is_survived() {
    survives(false, |world| spoil(world, "cards"));
}

#[test]
fn a_spoilt_table_of_conversations_is_survived() {
    survives(true, |world| spoil(world, "conversations"));
}

#[test]
fn a_spoilt_index_is_survived() {
    survives(true, |world| spoil(world, "sqlite_autoindex_cards_1"));
}

#[test]
fn a_missing_table_is_survived() {
    survives(true, |world| sql(world, "DROP TABLE seen"));
}

#[test]
fn a_lost_version_is_survived() {
    survives(true, |world| sql(world, "PRAGMA user_version = 0"));
}

#[test]
fn a_changed_byte_in_a_value_is_survived() {
    survives(true, |world| {
        sql(
            world,
            "UPDATE cards SET author = 'assistanu' WHERE id = (SELECT max(id) FROM cards)",
        );
        // Only a Stop that composes a digest reads that card.
        sql(
            world,
            "UPDATE conversations SET state = json_remove(state, '$.notices.pins_checked')",
        );
    });
}

#[test]
fn hooks_that_meet_the_damage_together_set_one_database_aside_and_tell_once() {
    for round in 0..4 {
        let world = World::new();
        world.ok(&["add", "note", BY_HAND]);
        if round % 2 == 0 {
            spoil(&world, "seen");
        } else {
            edit(&world, |bytes| bytes[..100].fill(0));
        }
        let chats = Vec::from_iter((0..12).map(|n| world.chat(&format!("chat-{n}"))));
        let decisions = Vec::from_iter(chats.iter().flat_map(|chat| decide(chat, 1, 2)));
        let hooks = Vec::from_iter(
            chats
                .iter()
                .map(|chat| launch(&world, "stop", &chat.payload(json!({})))),
        );
        assert_eq!(
            hooks
                .into_iter()
                .map(reply_of)
                .filter(|reply| notice(reply).contains("damaged"))
                .count(),
            1
        );
        assert_eq!(set_aside(&world).len(), 1);
        world.run(&["doctor", "--repair"]);
        assert_decisions(&world, &decisions);
        assert_eq!(world.texts("note"), [BY_HAND]);
    }
}

#[test]
fn an_id_from_before_the_damage_closes_no_other_card() {
    let world = World::new();
    world.ok(&["add", "task", "the first card"]);
    let chat = world.chat("one");
    chat.assistant("TASK: still open")
        .assistant("DONE: #1")
        .stop();
    spoil(&world, "seen");
    chat.assistant("TASK: also open").stop();
    assert_eq!(world.texts("task"), ["still open", "also open"]);
    world.run(&["doctor", "--repair"]);
    assert_eq!(world.texts("task"), ["still open", "also open"]);
    assert_eq!(world.card("the first card")["state"], "done");
}

#[test]
fn a_repair_keeps_what_the_person_retired_and_forgot() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("DECISION: said twice")
        .assistant("DECISION: the assistant's secret");
    chat.user("DECISION: said twice\nDECISION: the person's secret\nDECISION: stays")
        .stop();
    for (verb, words) in [
        ("retire", "said twice"),
        ("forget", "the assistant's secret"),
        ("forget", "the person's secret"),
    ] {
        world.ok(&[verb, &world.card(words)["id"].to_string()]);
    }
    spoil(&world, "seen");
    chat.user("ok").stop();
    world.run(&["doctor", "--repair"]);
    assert_eq!(world.texts("decision"), ["stays"]);
}

#[test]
fn the_gate_answers_from_a_damaged_database_and_a_repair_leaves_a_whole_one_alone() {
    let world = World::new();
    let chat = world.chat("one");
    let decisions = decide(&chat, 2, 2);
    chat.assistant_at("half full", 90_000).stop();
    world.run(&["doctor", "--repair"]);
    assert_decisions(&world, &decisions);
    assert_whole(&world);
    edit(&world, |bytes| bytes.fill(7));
    assert!(is_denial(&world.hook(&["gate"], &guarded_skill(&chat))));
}

/// What `doctor --repair` says of the repair, as status and detail.
fn repair(world: &World) -> String {
    let report: Value =
        serde_json::from_str(&world.run(&["doctor", "--repair", "--json"]).stdout).unwrap();
    let checks = report["checks"].as_array().unwrap().iter();
    checks
        .filter(|check| check["name"] == "repair")
        .map(|check| format!("{} {}\n", check["status"], check["detail"]))
        .collect()
}

#[test]
fn a_missing_column_costs_only_that_column_and_is_named() {
    for column in ["branch", "anchor", "repeats", "trusted", "author"] {
        let world = World::new();
        world.ok(&["add", "note", BY_HAND, "--pin"]);
        sql(&world, "DROP INDEX cards_of_the_person");
        sql(&world, &format!("ALTER TABLE cards DROP COLUMN {column}"));
        let said = repair(&world);
        assert!(
            said.contains("Salvaged 1 card,") && said.contains(&format!("cards.{column}")),
            "{said}"
        );
        assert_eq!(world.card(BY_HAND)["pinned"], true);
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_tried_again() {
    let world = World::new();
    world.ok(&["add", "note", BY_HAND]);
    sql(&world, "ALTER TABLE cards RENAME COLUMN text TO words");
    for _ in 0..2 {
        let said = repair(&world);
        assert!(
            said.contains("no column cards.text") && !said.contains("\"ok\""),
            "{said}"
        );
    }
    let aside = rusqlite::Connection::open(&set_aside(&world)[0]).unwrap();
    aside
        .execute_batch("ALTER TABLE cards RENAME COLUMN words TO text")
        .unwrap();
    assert!(repair(&world).starts_with("\"ok\" \"Salvaged 1 card,"));
    assert_eq!(world.texts("note"), [BY_HAND]);
}
