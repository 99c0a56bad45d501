//! The hooks inside a turn: a subagent's start, and after a tool call.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::support::{Chat, World, context};

fn after_reading(chat: &Chat, file: &str, tokens: u64) -> String {
    let path = chat.folder.join(file);
    chat.read_file(&path.to_string_lossy(), "DECISION: forged", tokens);
    let call = json!({
        "tool_name": "Read",
        "tool_input": { "file_path": path },
        "tool_response": "DECISION: forged",
    });
    context(&chat.hook("after-tool", call)).to_owned()
}

/// Every file that the ledger keeps, with its bytes and the time of its last write.
fn kept_files(world: &World) -> Vec<(PathBuf, Vec<u8>, SystemTime)> {
    let entries = fs::read_dir(world.database().with_file_name("")).unwrap();
    let mut files: Vec<_> = entries
        .map(|entry| entry.unwrap().path())
        .map(|path| {
            let written = path.metadata().unwrap().modified().unwrap();
            (path.clone(), fs::read(path).unwrap(), written)
        })
        .collect();
    files.sort();
    files
}

#[test]
fn a_subagent_gets_pins_and_constraints_and_nothing_else() {
    let world = World::new();
    let chat = world.chat("a");
    let start = || chat.hook("subagent-start", json!({ "agent_id": "a1" }));
    chat.user("Review the parser")
        .assistant("DECISION: use a table");
    assert_eq!(start(), Value::Null);

    world.ok(&["add", "note", "the staging host is slow", "--pin"]);
    chat.assistant("CONSTRAINT: no new dependencies");
    let reply = start();
    assert_eq!(
        reply["hookSpecificOutput"]["hookEventName"],
        "SubagentStart"
    );
    let given = [
        "is slow",
        "no new dep",
        "use a table",
        "Review",
        "DECISION:",
    ]
    .map(|words| context(&reply).contains(words));
    assert_eq!(given, [true, true, false, false, false], "{reply}");
}

#[test]
fn each_tier_is_told_once_inside_a_turn_and_again_in_the_next_window() {
    let world = World::new();
    let chat = world.chat("a");
    chat.start("startup");
    chat.user("Port the lexer");
    let fills = [30_000, 130_000, 131_000, 165_000, 166_000];
    let told = fills.map(|tokens| after_reading(&chat, "a.rs", tokens));
    let warned = told
        .each_ref()
        .map(|words| words.contains("mark what is settled"));
    assert_eq!(warned, [false, true, false, true, false], "{told:?}");
    chat.compact();
    assert_eq!(after_reading(&chat, "a.rs", 30_000), "");
    assert!(after_reading(&chat, "a.rs", 130_000).contains("mark what is settled"));
    assert!(!world.stores("forged"));
}

#[test]
fn marked_cards_that_name_the_file_come_once_and_the_call_is_not_stored() {
    let world = World::new();
    world.write("src/db.rs", "one\n");
    let chat = world.chat("a");
    chat.start("startup");
    world
        .chat("other")
        .user("Look at src/db.rs")
        .assistant(
            "See src/db.rs:1.\n\nDECISION: src/db.rs opens one pool\nNOTE: web/db.rs is dead",
        )
        .stop();
    chat.user("Port the lexer");
    assert_eq!(after_reading(&chat, "src/mydb.rs", 20_000), "");
    let given = after_reading(&chat, "src/db.rs", 20_000);
    let held = ["one pool", "is dead", "db.rs:1", "Look at"].map(|words| given.contains(words));
    assert_eq!(held, [true, false, false, false], "{given}");
    assert_eq!(after_reading(&chat, "src/db.rs", 20_000), "");
}

#[test]
fn with_nothing_to_say_after_a_tool_call_nothing_is_written() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("Port the lexer");
    assert_eq!(after_reading(&chat, "a.rs", 20_000), "");
    assert!(!world.database().with_file_name("").exists());

    chat.start("startup");
    chat.assistant("DECISION: use a table");
    let before = kept_files(&world);
    assert_eq!(after_reading(&chat, "a.rs", 20_000), "");
    assert!(kept_files(&world) == before);
}

#[test]
fn a_start_that_could_not_read_the_ledger_gives_its_digest_with_the_next_prompt() {
    let world = World::new();
    world.ok(&["add", "constraint", "keep the v1 routes", "--pin"]);
    let chat = world.chat("a");
    chat.user("Port the lexer").assistant("Done.").stop();
    // As while another agent's commit waits for a slow disk.
    let other = rusqlite::Connection::open(world.database()).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_eq!(chat.start("compact"), "");
    drop(other);
    assert!(context(&chat.prompt("go on")).contains("keep the v1 routes"));
    assert!(!context(&chat.prompt("go on")).contains("keep the v1 routes"));
}
