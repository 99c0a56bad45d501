//! More tokens never read as emptier, and an old reading is not given as current.

use serde_json::{Value, json};

use crate::support::{World, merged};

#[test]
fn a_window_steps_up_only_for_a_model_that_comes_larger() {
    for (model, percent) in [
        ("glm-5", 100),
        ("claude-haiku-4-5", 100),
        ("claude-sonnet-4-5", 25),
    ] {
        let world = World::new();
        let mut chat = world.chat("a");
        chat.model = model;
        chat.user("go").assistant_at("One.", 195_000);
        chat.hook(
            "stop",
            json!({ "context_window": { "context_window_size": 200_000 } }),
        );
        assert_eq!(chat.json(&["check"])["percent"], 98);
        chat.assistant_at("Two.", 250_000);
        assert_eq!(chat.json(&["check"])["percent"], percent, "{model}");
    }
}

#[test]
fn responses_without_usage_make_the_reading_an_estimate() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("go")
        .assistant_at("One.", 30_000)
        .assistant_at("Two.", 0);
    assert_eq!(chat.json(&["check"])["verdict"], "clear");
    for _ in 0..60 {
        chat.assistant_at(&"A long reply. ".repeat(500), 0);
    }
    assert_eq!(chat.json(&["check"])["verdict"], "unknown");
    let budget = chat.json(&["budget"]);
    assert!(
        budget["estimated"] == true && budget["tokens"].as_u64() > Some(30_000),
        "{budget}"
    );
}

#[test]
fn without_auto_compaction_the_whole_window_is_left() {
    let world = World::new();
    world.write(
        ".claude/settings.json",
        "\u{feff}{\"autoCompactEnabled\": false}\r\n",
    );
    let mut chat = world.chat("a");
    chat.model = "claude-sonnet-4-6";
    assert_eq!(
        chat.user("go").assistant_at("One.", 168_000).stop()["decision"],
        Value::Null
    );
    assert!(
        chat.ok(&["check"])
            .contains("~32K remain before the window is full")
    );
}

#[test]
fn the_plugins_answer_wins_until_the_conversation_is_resumed() {
    let world = World::new();
    let mut chat = world.chat("a");
    chat.model = "claude-opus-5-6";
    chat.user("go").assistant_at("One.", 100_000);
    let window =
        json!({ "context_window_size": 1_000_000, "usable": 500_000, "compacts_at": 467_000 });
    chat.hook(
        "module",
        json!({ "moment": "turn-start", "model": chat.model, "context_window": window }),
    );
    let reading = chat.json(&["check"]);
    assert_eq!(
        merged(
            reading.clone(),
            json!({ "percent": 20, "compacts_at": 467_000 })
        ),
        reading
    );
    chat.start("resume");
    assert_eq!(chat.json(&["check"])["usable"], 400_000);
}
