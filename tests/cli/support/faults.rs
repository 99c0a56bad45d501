//! What the tests of "nothing is lost" share: long conversations, limits on a process, and waiting.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{BINARY, Chat, Ran, World, finish, start};

/// Only a process that hangs takes this long, however loaded the machine is.
const HANG: Duration = Duration::from_secs(120);

/// Waits for a condition, and fails the test if it never holds.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < HANG, "it hangs");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Starts a hook without waiting for it.
pub fn launch(world: &World, event: &str, payload: &Value) -> Child {
    start(
        &mut world.command(&["hook", event]),
        payload.to_string().as_bytes(),
    )
}

/// Waits for a hook, which has to exit 0 and keep stderr clean, and returns its reply or `null`.
#[track_caller]
pub fn reply_of(hook: Child) -> Value {
    quiet_reply(hook.wait_with_output().unwrap().into())
}

#[track_caller]
fn quiet_reply(ran: Ran) -> Value {
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));
    serde_json::from_str(&ran.stdout).unwrap_or_default()
}

/// The binary, after the shell commands `limits`.
pub fn limited(world: &World, limits: &str, arguments: &[&str]) -> Command {
    let mut command = world.program("sh");
    command
        .args(["-ec", &format!("{limits}; exec \"$0\" \"$@\""), BINARY])
        .args(arguments);
    command
}

#[track_caller]
pub fn limited_hook(world: &World, limits: &str, event: &str, payload: impl ToString) -> Value {
    quiet_reply(finish(
        &mut limited(world, limits, &["hook", event]),
        payload.to_string().as_bytes(),
    ))
}

/// Writes `turns` turns with `each` decisions apiece, and returns those in order.
pub fn decide(chat: &Chat, turns: usize, each: usize) -> Vec<String> {
    let mut decisions = Vec::new();
    for _ in 0..turns {
        let new = Vec::from_iter(
            (0..each).map(|n| format!("choice {n} of {} after {}", chat.id, chat.last.get())),
        );
        chat.user("ok").assistant(&String::from_iter(
            new.iter().map(|text| format!("DECISION: {text}\n")),
        ));
        decisions.extend(new);
    }
    decisions
}

/// Checks that the live decisions are `expected`, each once.
#[track_caller]
pub fn assert_decisions(world: &World, expected: &[String]) {
    let (mut found, mut expected) = (world.texts("decision"), expected.to_vec());
    found.sort();
    expected.sort();
    let missing = expected
        .iter()
        .find(|text| found.binary_search(text).is_err());
    assert!(
        found == expected,
        "{} of {}, lacking {missing:?}; {:?}",
        found.len(),
        expected.len(),
        world.logged("error")
    );
}

/// The payload of a call of a skill that the gate guards.
pub fn guarded_skill(chat: &Chat) -> Value {
    chat.payload(
        json!({ "tool_name": "Skill", "tool_input": { "skill": "superpowers:executing-plans" } }),
    )
}

pub fn is_denial(reply: &Value) -> bool {
    reply["hookSpecificOutput"]["permissionDecision"] == "deny"
}

pub fn open_database(world: &World) -> rusqlite::Connection {
    rusqlite::Connection::open(world.database()).unwrap()
}

/// The databases that were set aside as damaged.
pub fn set_aside(world: &World) -> Vec<PathBuf> {
    let paths = fs::read_dir(world.database().parent().unwrap())
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.to_string_lossy().contains("ledger.db.damaged-"))
        .collect()
}

/// Checks that `doctor` finds the database whole, and that none was set aside.
#[track_caller]
pub fn assert_whole(world: &World) {
    assert_eq!(
        (database_status(world).as_str(), set_aside(world)),
        ("ok", Vec::new())
    );
}

/// The worst that `doctor` says of the database.
pub fn database_status(world: &World) -> String {
    let report: Value = serde_json::from_str(&world.run(&["doctor", "--json"]).stdout).unwrap();
    let checks = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["name"] == "database");
    let statuses = checks.map(|check| check["status"].as_str().unwrap());
    statuses
        .max_by_key(|&status| (status == "problem", status != "ok"))
        .unwrap()
        .into()
}
