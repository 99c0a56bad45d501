//! Many hooks at once, and hooks beside a long job.

use std::process::Child;

use serde_json::json;

use crate::support::faults::*;
use crate::support::{World, context, start};

const EVENTS: [&str; 6] = [
    "stop",
    "prompt",
    "session-start",
    "pre-compact",
    "session-end",
    "gate",
];

#[test]
fn thirty_two_mixed_hooks_on_a_new_database_keep_every_card_once() {
    for round in 0..8 {
        let world = World::new();
        let chats = Vec::from_iter((0..8).map(|n| world.chat(&format!("chat-{n}"))));
        let mut decisions = vec!["said by all".to_owned()];
        for chat in &chats {
            decisions.extend(decide(chat, 2, 2));
            chat.user(&format!("CONSTRAINT: rule of {}", chat.id))
                .assistant_at("DECISION: said by all", 90_000);
        }
        // Each conversation gets four different hooks. None reads before all have started.
        let events = (0..32).map(|n| (EVENTS[(n + round) % EVENTS.len()], &chats[n / 4]));
        let mut hooks = Vec::from_iter(events.map(|(event, chat)| {
            let mut hook = world
                .command(&["hook", event, "--scope", "user"])
                .spawn()
                .unwrap();
            serde_json::to_writer(hook.stdin.as_ref().unwrap(), &guarded_skill(chat)).unwrap();
            (event, hook.stdin.take(), hook)
        }));
        for (_, input, _) in hooks.iter_mut() {
            *input = None;
        }
        for (event, _, hook) in hooks {
            assert_eq!(is_denial(&reply_of(hook)), event == "gate");
        }
        assert_decisions(&world, &decisions);
        // A message of the person's that was taken twice would count as a repeat.
        let sql = "SELECT count(*), sum(repeats) FROM cards WHERE kind = 'constraint'";
        assert_eq!(
            open_database(&world).query_row(sql, [], |row| row.try_into()),
            Ok((8, 0))
        );
        assert_whole(&world);
    }
}

#[test]
fn of_several_installations_that_get_one_event_at_once_only_one_answers() {
    let world = World::new();
    let chat = world.chat("one");
    decide(&chat, 1, 1);
    let payload = chat.payload(json!({ "source": "compact" })).to_string();
    let hooks = ["project", "local", "user", "plugin"].map(|scope| {
        start(
            &mut world.command(&["hook", "session-start", "--scope", scope]),
            payload.as_bytes(),
        )
    });
    assert_eq!(
        hooks
            .map(reply_of)
            .iter()
            .filter(|reply| !context(reply).is_empty())
            .count(),
        1
    );
}

/// Fires hooks once `job` has begun to commit. Each must have stored its card when it returns, with
/// the job still running.
fn assert_hooks_get_in(world: &World, mut job: Child) {
    let database = open_database(world);
    database
        .busy_timeout(std::time::Duration::from_secs(120))
        .unwrap();
    let count = |sql: &str| {
        database
            .query_row(sql, [], |row| row.get::<_, usize>(0))
            .unwrap()
    };
    wait_until(|| count("SELECT count(*) FROM cards") > 1 || job.try_wait().unwrap().is_some());
    let chat = world.chat("live");
    for turn in 1..=3 {
        chat.assistant(&format!("TASK: live {turn}")).stop();
        assert_eq!(count("SELECT live FROM tallies WHERE kind = 'task'"), turn);
    }
    assert_eq!(
        job.try_wait().unwrap(),
        None,
        "the hooks had to wait for the end of the job"
    );
    job.kill().and_then(|()| job.wait()).unwrap();
}

/// Enough for many slices of an optimised build too. The job is ended long before.
const LONG_JOB_CARDS: usize = if cfg!(debug_assertions) {
    40_000
} else {
    400_000
};

#[test]
fn a_long_backfill_lets_hooks_in() {
    let world = World::new();
    world.ok(&["add", "note", "the database exists"]);
    decide(&world.chat("past"), LONG_JOB_CARDS / 5, 5);
    assert_hooks_get_in(&world, start(&mut world.command(&["backfill"]), b""));
}

#[test]
fn a_long_import_lets_hooks_in() {
    let world = World::new();
    world.ok(&["add", "note", "the database exists"]);
    let cards =
        (0..LONG_JOB_CARDS).map(|n| format!("{{\"kind\":\"note\",\"text\":\"imported {n}\"}}\n"));
    world.write("cards.jsonl", String::from_iter(cards));
    assert_hooks_get_in(
        &world,
        start(&mut world.command(&["import", "cards.jsonl"]), b""),
    );
}
