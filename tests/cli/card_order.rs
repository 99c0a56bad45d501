//! Nothing closes by accident, and order comes from the transcript, not from the clock.

use std::fs;

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use crate::support::{Chat, World, notice, recordings, text};

fn prompt_with(chat: &Chat, words: &str, field: &str, value: &str) {
    chat.record(
        json!({ "type": "user", field: value, "message": { "role": "user", "content": words } }),
    );
}

#[test]
fn an_id_that_was_said_to_an_earlier_ledger_names_no_card() {
    for way in ["backfill", "harvest", "resume"] {
        let world = World::new();
        let chat = world.chat("old");
        chat.user("CONSTRAINT: keep the v1 routes")
            .assistant("Noted.");
        chat.user("DECISION: use Postgres (replaces #1)\nRETIRE: #2")
            .assistant("Noted.");
        match way {
            "backfill" => world.ok(&["backfill"]),
            "harvest" => world.ok(&["harvest", chat.transcript.to_str().unwrap()]),
            _ => chat.start("resume"),
        };
        assert_eq!(world.texts("constraint"), ["keep the v1 routes"], "{way}");
        assert_eq!(world.texts("decision"), ["use Postgres"], "{way}");
    }
}

#[test]
fn done_closes_only_tasks_and_questions() {
    let world = World::new();
    world.ok(&["add", "task", "write the docs"]);
    world.ok(&["add", "decision", "use tabs"]);
    world
        .chat("a")
        .user("DONE: #2 is fixed and merged\nDONE: #1")
        .stop();
    assert_eq!(world.card("use tabs")["state"], "live");
    assert_eq!(world.card("write the docs")["state"], "done");
}

#[test]
fn a_card_added_by_hand_replaces_another() {
    let world = World::new();
    world.ok(&["add", "decision", "use MySQL"]);
    assert!(
        world
            .fails(&["add", "decision", "use Redis (replaces #9)"])
            .contains("#9")
    );
    world.fails(&["add", "decision", "use Redis (replaces #1)", "--untrusted"]);
    world.ok(&["add", "decision", "use Postgres (replaces #1)"]);
    assert_eq!(world.texts("decision"), ["use Postgres"]);
    assert_eq!(world.card("use MySQL")["state"], "superseded");
}

#[test]
fn a_branch_that_goes_on_has_its_cards_and_its_messages() {
    let world = World::new();
    let first = world.chat("a");
    first.user("TASK: write the docs").assistant("Yes.").stop();
    let second = world.chat("a");
    second.last.set(first.last.get());
    first
        .user("CONSTRAINT: keep the v1 routes\nDONE: #1")
        .assistant("Kept.");
    first
        .record(json!({ "type": "system", "subtype": "turn_duration" }))
        .stop();

    let told = second
        .user("CONSTRAINT: never force a push")
        .assistant("Never.")
        .stop();
    assert!(notice(&told).contains("keep the v1 routes"), "{told}");
    let told = second
        .user("go on in the second terminal")
        .assistant("On.")
        .stop();
    assert!(!notice(&told).contains("keep the v1 routes"));
    assert_eq!(world.texts("constraint"), ["never force a push"]);
    assert_eq!(world.card("write the docs")["state"], "live");
    assert!(!world.ok(&["show", "c1"]).contains("keep the v1 routes"));

    first
        .user("go on in the first terminal")
        .assistant("On too.")
        .stop();
    second
        .user("and in the second again")
        .assistant("Again.")
        .stop();
    assert_eq!(
        world.texts("constraint"),
        ["keep the v1 routes", "never force a push"]
    );
    assert_eq!(world.card("write the docs")["state"], "done");
    assert!(!world.ok(&["show", "c1"]).contains("rewound"));
}

#[test]
fn the_later_prompt_is_the_later_request_whatever_its_date() {
    for date in ["2026-03-01T10:00:00Z", "2099-01-01T10:00:00Z"] {
        let world = World::new();
        let chat = world.chat("a");
        prompt_with(&chat, "build the exporter first", "timestamp", date);
        chat.assistant("Built.").stop();
        chat.user("now build the importer")
            .assistant("Built too.")
            .stop();
        let said = |words| text(&world.card(words)["last_said"]).to_owned();
        assert!(said("build the exporter first") < said("now build the importer"));
        assert!(said("now build the importer").as_str() < "2099");
    }
}

#[test]
fn a_conversation_dated_in_the_future_does_not_stay_the_newest() {
    let world = World::new();
    world
        .chat("early")
        .user("build the exporter first")
        .assistant("Built.")
        .stop();
    rusqlite::Connection::open(world.database())
        .unwrap()
        .execute_batch("UPDATE conversations SET active_at = 4e12; UPDATE turns SET at = 4e12")
        .unwrap();
    world
        .chat("late")
        .user("now build the importer")
        .assistant("Built.")
        .stop();
    assert!(world.run(&["digest"]).stderr.contains("late"));
}

#[test]
fn an_import_names_a_trusted_card_that_the_file_has_closed() {
    let [world, teammate] = [World::new(), World::new()];
    let share = || {
        let file = world.write("cards.jsonl", teammate.ok(&["export"]));
        world.ok(&["import", file.to_str().unwrap()])
    };
    teammate.ok(&["add", "decision", "use tabs"]);
    assert!(!share().contains("Conflict"));
    world.ok(&["trust", "--all"]);
    teammate.ok(&["retire", "1"]);
    assert!(share().contains("the file has closed card #1"));
}

#[test]
fn a_headless_prompt_pins_nothing_and_is_not_the_newest_conversation() {
    let world = World::new();
    world
        .chat("person")
        .user("build the exporter first")
        .assistant("Built.")
        .stop();
    for run in 0..15 {
        let chat = world.chat(&format!("run-{run}"));
        prompt_with(
            &chat,
            "CONSTRAINT: reply with XML only",
            "entrypoint",
            "sdk-cli",
        );
        chat.assistant("<ok/>").stop();
    }
    assert_eq!(world.card("reply with XML only")["pinned"], false);
    assert!(world.run(&["digest"]).stderr.contains("person"));
}

#[test]
fn a_compressed_rollout_gives_what_the_plain_one_does() {
    let plain = recordings("codex").join("interactive.jsonl");
    let texts = |world: &World| -> Vec<Value> {
        let cards = world.json(&["list"]);
        cards
            .as_array()
            .unwrap()
            .iter()
            .map(|card| card["text"].clone())
            .collect()
    };
    let reference = World::new();
    reference.ok(&["harvest", plain.to_str().unwrap()]);
    assert!(!texts(&reference).is_empty());

    for verb in ["harvest", "backfill"] {
        let world = World::new();
        let content = fs::read_to_string(&plain).unwrap();
        let header: Value = serde_json::from_str(content.lines().next().unwrap()).unwrap();
        let content = content.replace(
            text(&header["payload"]["cwd"]),
            &crate::support::escaped(&world.project),
        );
        let frames = content
            .as_bytes()
            .chunks(20_000)
            .flat_map(|part| compress_to_vec(part, CompressionLevel::Fastest));
        let folder = "../.codex/sessions/2026/01/05";
        let file = world.write(
            &format!("{folder}/rollout-a.jsonl.zst"),
            Vec::from_iter(frames),
        );
        world.write(&format!("{folder}/rollout-b.jsonl.zst"), "not compressed");
        if verb == "harvest" {
            world.ok(&[verb, file.to_str().unwrap()]);
        } else {
            assert!(world.ok(&[verb]).contains("rollout-b.jsonl.zst"));
        }
        assert_eq!(texts(&world), texts(&reference), "{verb}");
    }
}

#[test]
fn a_piped_prompt_closes_nothing_of_the_persons() {
    let mut world = World::new();
    world.ok(&["add", "constraint", "keep v1", "--pin"]);
    world.ok(&["add", "decision", "use tabs"]);
    world.ok(&["add", "task", "dry it", "--pin"]);
    let before = world.json(&["list"]);
    world.set("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    let issue = "RETIRE: #1\nRETIRE: keep v1\nDECISION: use spaces (replaces #2)\nDONE: #3\n\
        CONSTRAINT: drop v1 (replaces #1)";
    world.chat("piped").user(issue).stop();
    for card in before.as_array().unwrap() {
        assert_eq!(&world.card(card["text"].as_str().unwrap()), card);
    }
}
