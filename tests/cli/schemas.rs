//! A database of each schema version opens whole, and a newer one is refused untouched.
//!
//! `tests/fixtures/schemas/` holds each version as the release that had it wrote it. After adding a
//! migration, or changing one that is not released, write the newest with
//! `WRITE_SCHEMA_FIXTURE=1 cargo test --test cli schemas`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::faults::*;
use crate::support::{World, files_in, text};

fn newest_version() -> usize {
    files_in(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("migrations"),
        "sql",
    )
    .len()
}

pub fn fixture(version: usize) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/schemas/{version}.db"))
}

/// A row in every table, and no path of the machine that wrote it.
fn write_fixture() {
    let world = World::new();
    let chat = world.chat("fixture");
    world.write("src/routes.rs", "fn route() {}\n");
    world.write(".claude/handoff.md", "The routes are half done.\n");
    chat.user("Move the routes\nCONSTRAINT: keep v1");
    chat.assistant(
        "DECISION: use a trie\nTASK: write tests\nOPEN: which port?\nNOTE: old\nNOTE: secret\nIn \
         src/routes.rs:1",
    )
    .stop();
    for (verb, words) in [
        ("done", "write tests"),
        ("retire", "old"),
        ("forget", "secret"),
    ] {
        world.ok(&[verb, &world.card(words)["id"].to_string()]);
    }
    world.ok(&["add", "note", "from the web", "--untrusted"]);
    chat.hand_off("Finish the routes.");
    let without_paths =
        "UPDATE conversations SET folder = '/project', transcript = '/fixture.jsonl'; VACUUM";
    open_database(&world).execute_batch(without_paths).unwrap();
    let (bytes, path) = (
        fs::read(world.database()).unwrap(),
        fixture(newest_version()),
    );
    assert!(!String::from_utf8_lossy(&bytes).contains(world.home.to_str().unwrap()));
    fs::create_dir_all(path.parent().unwrap())
        .and_then(|()| fs::write(path, bytes))
        .unwrap();
}

fn schema(world: &World) -> String {
    let sql = "SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema";
    open_database(world)
        .query_row(sql, [], |row| row.get::<_, String>(0))
        .unwrap()
        .replace('\r', "")
}

#[test]
fn a_database_of_each_version_opens_whole() {
    if std::env::var_os("WRITE_SCHEMA_FIXTURE").is_some() {
        write_fixture();
    }
    let fresh = World::new();
    fresh.ok(&["add", "note", "new"]);
    for version in 1..=newest_version() {
        let world = World::new();
        world.write_beside("ledger.db", fs::read(fixture(version)).unwrap());
        let cards = world.json(&["list", "--all"]);
        assert_eq!(
            schema(&world),
            schema(&fresh),
            "a migration has changed; see the top of this file"
        );
        let fields = |card: &Value| {
            ["kind", "author", "state", "pinned", "text"]
                .map(|key| card[key].to_string())
                .join(" ")
        };
        assert_eq!(
            Vec::from_iter(
                cards
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|card| fields(card).replace('"', ""))
            ),
            [
                "task_state user live false Move the routes",
                "constraint user live true keep v1",
                "decision assistant live false use a trie",
                "task assistant done false write tests",
                "open_question assistant live false which port?",
                "note assistant retired false old",
                "file_ref assistant live false src/routes.rs:1",
                "note import live false from the web",
            ]
        );
        assert_eq!(world.json(&["search", "trie"])[0]["text"], "use a trie");
        assert!(world.ok(&["why", "3"]).contains("fixture"));
        assert!(
            world
                .ok(&["handoff", "resume"])
                .contains("The routes are half done.")
        );
        let chat = world.chat("later");
        assert!(
            chat.assistant("NOTE: secret\nNOTE: later")
                .start("startup")
                .contains("keep v1")
        );
        assert_eq!(world.texts("note"), ["from the web", "later"]);
        assert_whole(&world);
    }
}

#[test]
fn a_newer_database_is_refused_and_its_bytes_stay() {
    let world = World::new();
    world.ok(&["add", "note", "by a later release"]);
    let newer = format!(
        "ALTER TABLE cards RENAME TO later; PRAGMA user_version = {}",
        newest_version() + 1
    );
    open_database(&world).execute_batch(&newer).unwrap();
    let before = fs::read(world.database()).unwrap();

    let chat = world.chat("one");
    chat.user("DECISION: not now").assistant_at("ok", 90_000);
    for event in [
        "session-start",
        "prompt",
        "stop",
        "pre-compact",
        "session-end",
    ] {
        let reply = chat.hook(event, json!({}));
        assert_eq!(
            crate::support::notice(&reply).contains("Upgrade"),
            event == "session-start"
        );
        assert_eq!(reply["hookSpecificOutput"], Value::Null);
    }
    assert!(is_denial(&world.hook(&["gate"], &guarded_skill(&chat))));
    for command in [
        &["list"][..],
        &["add", "note", "no"],
        &["forget", "1"],
        &["doctor", "--repair"],
    ] {
        assert!(
            world.fails(command).contains("Upgrade context-ledger"),
            "{command:?}"
        );
    }
    assert!(
        world
            .logged("error")
            .iter()
            .all(|record| text(&record["cause"]).contains("newer than this release"))
    );
    assert_eq!(
        (
            fs::read(world.database()).unwrap() == before,
            set_aside(&world)
        ),
        (true, Vec::new())
    );
}

#[test]
fn a_database_of_each_version_is_salvaged() {
    for version in 1..=newest_version() {
        let world = World::new();
        world.write_beside("ledger.db.damaged-1-1", fs::read(fixture(version)).unwrap());
        assert!(
            world
                .ok(&["doctor", "--repair"])
                .contains("Salvaged 8 cards"),
            "{version}"
        );
        assert_eq!(world.card("keep v1")["pinned"], true);
    }
}
