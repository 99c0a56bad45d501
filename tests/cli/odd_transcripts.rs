//! Transcripts that change under the cursor or are no files, and lines that no client should write.

use std::fs;

use serde_json::{Value, json};

use crate::support::faults::*;
use crate::support::{Chat, World, text};

/// The line of a reply, with `words` put between its quotes as they are.
fn reply_line(chat: &Chat, words: &[u8]) -> Vec<u8> {
    let line = chat.line(chat.response(json!([{ "type": "text", "text": "WORDS" }]), 20_000));
    let (before, after) = line.split_once("WORDS").unwrap();
    [before.as_bytes(), words, after.as_bytes()].concat()
}

fn repeats(world: &World) -> u32 {
    open_database(world)
        .query_row("SELECT sum(repeats) FROM cards", [], |row| row.get(0))
        .unwrap()
}

#[test]
fn a_transcript_that_is_truncated_replaced_or_moved_gives_every_card_once() {
    let world = World::new();
    let mut chat = world.chat("one");
    let kept = fs::read(
        &chat
            .user("CONSTRAINT: said once")
            .assistant("Understood.")
            .transcript,
    )
    .unwrap();
    let mut decisions = decide(&chat, 3, 1);
    chat.stop();

    fs::write(&chat.transcript, &kept).unwrap();
    chat.assistant("DECISION: after the cut AAAA").stop();
    // The same length, so only the content can tell.
    let replaced = fs::read_to_string(&chat.transcript)
        .unwrap()
        .replace("AAAA", "BBBB");
    fs::write(&chat.transcript, replaced).unwrap();
    chat.stop();
    let moved = world.home.join("moved.jsonl");
    fs::rename(
        std::mem::replace(&mut chat.transcript, moved.clone()),
        moved,
    )
    .unwrap();
    chat.assistant("DECISION: after the move").stop();
    fs::write(&chat.transcript, "").unwrap();
    chat.stop();

    decisions
        .extend(["after the cut AAAA", "after the cut BBBB", "after the move"].map(String::from));
    assert_decisions(&world, &decisions);
    assert_eq!(
        (world.texts("constraint"), repeats(&world)),
        (vec!["said once".to_owned()], 0)
    );
}

#[test]
fn a_line_that_is_still_being_written_waits_for_its_end() {
    let world = World::new();
    let chat = world.chat("one");
    let line = reply_line(&chat, "DECISION: naïve".as_bytes());
    let inside_a_character = line.iter().position(|byte| !byte.is_ascii()).unwrap() + 1;
    for part in [&line[..1], &line[1..inside_a_character]] {
        chat.append(part).stop();
        assert_decisions(&world, &[]);
    }
    chat.append(&line[inside_a_character..line.len() - 1])
        .stop();
    chat.append("\n").assistant("DECISION: next").stop();
    assert_eq!(world.texts("decision"), ["naïve", "next"]);
    assert_eq!(world.logged("parse_error"), [Value::Null; 0]);
}

#[cfg(unix)]
#[test]
fn a_transcript_that_is_no_file_costs_only_itself() {
    let world = World::new();
    let mut chat = world.chat("one");
    assert!(
        world
            .program("mkfifo")
            .arg("fifo")
            .status()
            .unwrap()
            .success()
    );
    std::os::unix::fs::symlink("loop", world.project.join("loop")).unwrap();
    let names = [
        "missing",
        ".git",
        "fifo",
        "loop",
        "/dev/zero",
        "/dev/null",
        "nul\0byte",
    ];
    for (number, name) in names.into_iter().enumerate() {
        chat.transcript = world.project.join(name);
        let mut stop = launch(
            &world,
            "stop",
            &chat.payload(json!({ "last_assistant_message": format!("NOTE: {number}.") })),
        );
        wait_until(|| stop.try_wait().unwrap().is_some());
        reply_of(stop);
        assert!(
            chat.start("compact").contains(&format!("{number}.")),
            "{name}"
        );
        assert!(
            crate::support::notice(&world.hook(&["gate"], &guarded_skill(&chat))).len() > 1,
            "{name}"
        );
    }
    assert_eq!(world.texts("note").len(), names.len());
    for name in [".git", "fifo", "/dev/zero"] {
        assert!(
            world
                .fails(&["harvest", name])
                .contains("not a regular file")
        );
        assert!(
            world
                .logged("error")
                .iter()
                .any(|record| text(&record["cause"]).contains(name))
        );
    }
}

#[test]
fn odd_bytes_cost_a_character_at_most() {
    let world = World::new();
    let chat = world.chat("one");
    chat.append(b"\xef\xbb\xbf")
        .append(reply_line(&chat, b"DECISION: after a BOM"));
    chat.append(reply_line(&chat, b"DECISION: caf\xe9"));
    chat.append(reply_line(&chat, br"DECISION: half \ud83d and \ude00"));
    chat.append(reply_line(&chat, br"DECISION: a\u0000b"));
    chat.append(reply_line(&chat, br"DECISION: one\r\nDECISION: two\r\n").trim_ascii_end())
        .append("\r\n\r\n\n");
    // What a file system leaves of a write that a power cut interrupted.
    chat.append([0; 5000])
        .append(reply_line(&chat, b"DECISION: after padding"))
        .stop();
    let expected = [
        "after a BOM",
        "caf\u{fffd}",
        "half \u{fffd} and \u{fffd}",
        "a\0b",
        "one",
        "two",
        "after padding",
    ];
    assert_eq!(world.texts("decision"), expected);
    assert_eq!(world.logged("parse_error"), [Value::Null; 0]);
    assert!(!chat.start("compact").contains('\0'));
}

#[test]
fn a_line_that_is_no_record_costs_only_itself_and_is_logged_without_its_text() {
    let world = World::new();
    let chat = world.chat("one");
    let lines: [&[u8]; 7] = [
        b"null",
        b"[]",
        b"7",
        b"\"private\"",
        b"{\"private\":",
        b"\xff\xfe\0{",
        b"{\"a\":\"\0\"}",
    ];
    let decisions = Vec::from_iter(
        lines
            .iter()
            .flat_map(|line| decide(chat.append(line).append("\n"), 1, 1)),
    );
    chat.stop();
    assert_decisions(&world, &decisions);
    assert_eq!(world.logged("parse_error")[0]["lines"], lines.len());
    assert!(!world.ok(&["log"]).contains("private"));
}

/// `value`, with each of its parts in turn replaced by each value of a wrong type or size.
fn mistyped(value: &Value) -> Vec<Value> {
    let mut variants = vec![
        json!(null),
        json!(-1),
        json!(1e300),
        json!(u64::MAX),
        json!(true),
        json!(""),
        json!([null]),
        json!({}),
    ];
    let keys = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| format!("/{key}"));
    for pointer in
        keys.chain((0..value.as_array().map_or(0, Vec::len)).map(|index| format!("/{index}")))
    {
        variants.extend(
            mistyped(value.pointer(&pointer).unwrap())
                .into_iter()
                .map(|part| {
                    let mut variant = value.clone();
                    *variant.pointer_mut(&pointer).unwrap() = part;
                    variant
                }),
        );
    }
    variants
}

#[test]
fn a_field_of_any_wrong_type_stops_no_harvest() {
    let world = World::new();
    let chat = world.chat("one");
    chat.user("go on")
        .assistant("Done.")
        .boundary("auto", 150_000)
        .read_file("a.rs", "text", 30_000);
    for line in fs::read_to_string(&chat.transcript).unwrap().lines() {
        chat.append(String::from_iter(
            mistyped(&serde_json::from_str(line).unwrap())
                .iter()
                .map(|odd| format!("{odd}\n")),
        ));
        chat.stop();
    }
    let decisions = decide(&chat, 1, 1);
    chat.stop();
    assert_eq!(world.texts("decision").last(), decisions.last());
    assert!(chat.start("compact").contains(&decisions[0]));
    assert_eq!(world.logged("error"), [Value::Null; 0]);
    assert_whole(&world);
}

#[test]
fn a_long_record_of_a_compaction_is_not_missed_from_the_end() {
    let world = World::new();
    let header = json!({ "type": "session_meta", "payload": { "id": "s", "cwd": world.project, "source": "cli" } });
    let usage = r#"{"type":"event_msg","payload":{"type":"token_count","info":{"last_token_usage":{"total_tokens":90000}}}}"#;
    let history = "x".repeat(100_000);
    let compacted = format!(
        r#"{{"timestamp":"2026-01-05T00:00:00Z","type":"compacted","payload":{{"message":"{history}"}}}}"#
    );
    for (end, tokens) in [("", json!(90_000)), (&compacted, Value::Null)] {
        world.write("rollout.jsonl", format!("{header}\n{usage}\n{end}\n"));
        assert_eq!(
            world.json(&["check", "--transcript", "rollout.jsonl"])["tokens"],
            tokens
        );
    }
}
