//! `conversations` as the project's timeline.

use serde_json::json;

use crate::blame::{commit_at, say_at, turn};
use crate::support::{World, mcp_call, text};

fn listed(world: &World, flags: &str) -> Vec<String> {
    let arguments: Vec<_> = ["conversations"]
        .into_iter()
        .chain(flags.split_whitespace())
        .collect();
    let all = world.json(&arguments);
    all.as_array()
        .unwrap()
        .iter()
        .map(|it| text(&it["conversation"]).into())
        .collect()
}

fn said_on(world: &World, id: &str, records: &[(&str, &str)]) {
    let chat = world.chat(id);
    for (time, branch) in records {
        let message = json!({ "role": "user", "content": format!("Work of {id} on {branch}") });
        chat.record(
            json!({ "type": "user", "timestamp": time, "gitBranch": branch, "message": message }),
        );
    }
    world.ok(&["harvest", chat.transcript.to_str().unwrap()]);
}

#[test]
fn it_goes_by_time_and_filters_by_any_day_and_any_branch() {
    let world = World::new();
    said_on(&world, "new", &[("2026-03-09T09:00:00Z", "main")]);
    said_on(
        &world,
        "long",
        &[
            ("2026-03-01T09:00:00Z", "main"),
            ("2026-03-03T09:00:00Z", "paint"),
            ("2026-03-07T09:00:00Z", "main"),
        ],
    );
    said_on(&world, "old", &[("2026-02-01T09:00:00Z", "main")]);
    for (flags, expected) in [
        ("", "new long old"),
        ("--limit 1", "new"),
        ("--branch paint", "long"),
        ("--since 2026-03-07", "new long"),
        ("--until 2026-03-01", "long old"),
        ("--since 2026-03-03 --until 2026-03-03", "long"),
        ("--since 2026-03-04 --until 2026-03-06", ""),
    ] {
        assert_eq!(listed(&world, flags).join(" "), expected, "{flags}");
    }
    assert_eq!(
        world.json(&["conversations"])[1]["branches"],
        json!(["main", "paint"])
    );
    assert_eq!(
        world.json(&["list", "--limit", "1"])[0]["text"],
        "Work of new on main"
    );
    let week = json!({ "name": "conversations", "arguments": { "since": "2026-03-08" } });
    let answer = mcp_call(&world, week).unwrap();
    assert!(
        answer.contains("Work of new") && !answer.contains("Work of long"),
        "{answer}"
    );
    let bad = json!({ "name": "conversations", "arguments": { "since": "last week" } });
    assert!(mcp_call(&world, bad).unwrap_err().contains("2026-01-31"));
}

#[test]
fn it_shows_the_files_and_the_commits_and_filters_by_a_file_under_any_name() {
    let world = World::new();
    turn(
        &world.chat("a"),
        10,
        "Round the prices",
        &["src/cart.rs"],
        "Rounded.",
    );
    let hash = commit_at(&world, 10, "Round");
    turn(
        &world.chat("b"),
        20,
        "Write it down",
        &["src.md"],
        "Written.",
    );
    world.git(&["mv", "src/cart.rs", "src/basket.rs"]);
    commit_at(&world, 400, "Rename");
    for file in ["src/basket.rs", "src/cart.rs", "src", "./src/"] {
        assert_eq!(listed(&world, &format!("--file {file}")), ["a"], "{file}");
    }
    let first = &world.json(&["conversations"])[1];
    assert_eq!(
        (&first["files"], &first["unfinished"]),
        (&json!(["src/cart.rs"]), &json!(false))
    );
    assert_eq!(
        first["commits"],
        json!([{ "hash": hash, "subject": "Round" }])
    );
    let page = std::fs::read_to_string(world.ok(&["report"]).trim()).unwrap();
    assert!(
        page.contains("Changed: src/cart.rs") && page.contains(&format!("{} Round", &hash[..7]))
    );
}

#[cfg(unix)]
#[test]
fn people_read_and_type_their_own_time_and_json_stays_utc() {
    let mut world = World::new();
    said_on(&world, "a", &[("2026-01-06T02:30:00Z", "main")]);
    world.set("TZ", "PST8PDT,M3.2.0,M11.1.0");
    for line in [&["conversations"][..], &["show", "a"]] {
        assert!(world.ok(line).contains("2026-01-05 18:30"), "{line:?}");
    }
    assert!(world.ok(&["recall", "work"]).contains("2026-01-05"));
    assert_eq!(
        world.json(&["conversations"])[0]["time"],
        "2026-01-06T02:30:00.000Z"
    );
    assert_eq!(listed(&world, "--until 2026-01-05"), ["a"]);
    assert!(listed(&world, "--since 2026-01-06").is_empty());
}

#[test]
fn a_brief_showing_has_the_requests_and_each_turns_last_reply() {
    let world = World::new();
    let chat = world.chat("a");
    for (role, words) in [
        ("user", "One"),
        ("assistant", "Looking."),
        ("assistant", "First."),
        ("user", "Two"),
        ("assistant", "Second."),
    ] {
        say_at(&chat, 1, 0, role, words);
    }
    chat.stop();
    let shown = world.json(&["show", "a", "--brief"]);
    let texts: Vec<_> = shown
        .as_array()
        .unwrap()
        .iter()
        .map(|it| text(&it["text"]))
        .collect();
    assert_eq!(texts, ["One", "First.", "Two", "Second."]);
}
