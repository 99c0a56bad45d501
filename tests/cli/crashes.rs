//! `kill -9` in the middle of a write: the next run completes the work.

use std::process::Child;
use std::time::Duration;

use serde_json::json;

use crate::support::World;
use crate::support::faults::*;

/// Kills a hook `delay` after it has begun to write. Returns whether that left a transaction
/// unfinished.
fn kill_while_writing(world: &World, mut hook: Child, delay: Duration) -> bool {
    let journal = world.database().with_extension("db-journal");
    let written = || journal.metadata().and_then(|file| file.modified()).ok();
    let left_over = written();
    // No sleep: a migration's journal is there for a few milliseconds.
    while written().is_none_or(|time| Some(time) == left_over) && hook.try_wait().unwrap().is_none()
    {
        std::thread::yield_now();
    }
    std::thread::sleep(delay);
    hook.kill().and_then(|()| hook.wait()).unwrap();
    journal.exists()
}

#[test]
fn a_harvest_that_is_killed_again_and_again_ends_with_every_card_once() {
    let world = World::new();
    let chat = world.chat("long");
    chat.user("CONSTRAINT: said once").stop();
    let (mut decisions, mut interrupted) = (Vec::new(), 0);
    // The later ones come after the first slice has been committed.
    for milliseconds in [0, 1, 7, 30, 110, 240, 270, 300, 340, 420] {
        decisions.extend(decide(&chat, 100, 5));
        let hook = launch(&world, "stop", &chat.payload(json!({})));
        interrupted += u32::from(kill_while_writing(
            &world,
            hook,
            Duration::from_millis(milliseconds),
        ));
    }
    assert!(interrupted > 0);
    chat.stop();
    assert_decisions(&world, &decisions);
    assert_eq!(world.json(&["stats"])["cards"], decisions.len() + 1);
    assert_eq!(
        world.json(&["search", decisions.last().unwrap()])[0]["text"],
        *decisions.last().unwrap()
    );
    assert_whole(&world);
}

#[test]
fn a_migration_that_is_killed_is_done_by_the_next_hook() {
    let mut interrupted = 0;
    for attempt in 0..200 {
        let world = World::new();
        let chat = world.chat("first");
        let (decisions, payload) = (decide(&chat, 1, 2), chat.payload(json!({})));
        // Asking takes longer than the migration.
        world.database();
        let delay = Duration::from_micros(attempt % 8 * 400);
        if kill_while_writing(&world, launch(&world, "stop", &payload), delay) {
            interrupted += u32::from(version_left(&world) == Some(0));
        }
        chat.stop();
        assert_decisions(&world, &decisions);
        assert_whole(&world);
        if interrupted == 6 {
            break;
        }
    }
    assert!(interrupted > 0, "no kill came during a migration");
}

#[test]
fn a_ledger_of_schema_1_is_whole_after_its_migration_was_killed() {
    let old = std::fs::read(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/schemas/1.db"
    ))
    .unwrap();
    let cards = |world: &World| world.json(&["list", "--all"]);
    let undisturbed = World::new();
    undisturbed.write_beside("ledger.db", &old);
    let mut interrupted = 0;
    for attempt in 0..200 {
        let world = World::new();
        world.write_beside("ledger.db", &old);
        let hook = launch(&world, "stop", &world.chat("first").payload(json!({})));
        if kill_while_writing(&world, hook, Duration::from_micros(attempt % 8 * 400)) {
            interrupted += u32::from(version_left(&world) == Some(1));
        }
        assert_eq!(cards(&world), cards(&undisturbed));
        assert_whole(&world);
        if interrupted == 4 {
            break;
        }
    }
    assert!(interrupted > 0, "no kill came during the migration");
}

/// The schema's version after a kill. A copy is asked, so that the next run is the one to meet the
/// journal.
fn version_left(world: &World) -> Option<u32> {
    let copy = world.home.join("copy.db");
    for ending in ["db", "db-journal"] {
        std::fs::copy(
            world.database().with_extension(ending),
            copy.with_extension(ending),
        )
        .unwrap();
    }
    rusqlite::Connection::open(copy)
        .unwrap()
        .query_row("PRAGMA user_version", [], |row| row.get(0))
        .ok()
}
