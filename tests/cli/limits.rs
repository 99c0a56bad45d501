//! Each limit, just below and just past it, under a cap on memory and on processor time.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::support::faults::*;
use crate::support::{Chat, World, context, text};

const MIB: usize = 1 << 20;
const MAX_RECORD: usize = 64 * MIB;
/// Far less than a record of the greatest length.
const TIGHT: usize = 24;

/// Caps the heap, which Linux enforces. Work that is quadratic in a megabyte takes far longer than
/// this.
fn caps(mebibytes: usize) -> String {
    let memory = if cfg!(target_os = "linux") {
        format!("ulimit -d {}; ", mebibytes * 1024)
    } else {
        String::new()
    };
    memory + "ulimit -t 20"
}

fn stop(world: &World, chat: &Chat, mebibytes: usize) {
    limited_hook(world, &caps(mebibytes), "stop", chat.payload(json!({})));
}

/// A JSON object made `length` bytes long by a further field.
fn padded(object: &str, length: usize) -> String {
    let start = format!(
        "{},\"padding\":\"",
        object.trim_end().strip_suffix('}').unwrap()
    );
    [&start, "x".repeat(length - start.len() - 2).as_str(), "\"}"].concat()
}

fn reply(chat: &Chat, words: &str) -> Value {
    chat.response(json!([{ "type": "text", "text": words }]), 20_000)
}

#[test]
fn a_payload_may_have_64_mib_and_a_longer_one_is_never_held() {
    let world = World::new();
    let chat = world.chat("one");
    for (words, length, memory) in [
        ("fits", MAX_RECORD, 64 + TIGHT),
        ("too long", MAX_RECORD + 1, TIGHT),
    ] {
        let payload =
            chat.payload(json!({ "last_assistant_message": format!("DECISION: {words}") }));
        limited_hook(
            &world,
            &caps(memory),
            "stop",
            padded(&payload.to_string(), length),
        );
    }
    assert_eq!(world.texts("decision"), ["fits"]);
    assert!(text(&world.logged("error")[0]["cause"]).contains("longer than 64 MiB"));
}

#[test]
fn a_line_may_have_64_mib_and_a_longer_one_is_never_held() {
    let world = World::new();
    let chat = world.chat("one");
    chat.append(padded(
        &chat.line(reply(&chat, "DECISION: fits")),
        MAX_RECORD,
    ))
    .append("\n")
    .assistant("ok");
    stop(&world, &chat, 64 + TIGHT);
    chat.assistant_at("ok", 90_000).append(padded(
        &chat.line(reply(&chat, "DECISION: too long")),
        MAX_RECORD + 1,
    ));
    // Both before its line break has come and after it, the reading before it is found.
    for ending in ["", "\n"] {
        stop(&world, chat.append(ending), TIGHT);
        assert!(is_denial(&limited_hook(
            &world,
            &caps(TIGHT),
            "gate",
            guarded_skill(&chat)
        )));
    }
    stop(&world, chat.assistant("DECISION: next"), TIGHT);
    assert_eq!(world.texts("decision"), ["fits", "next"]);
    assert!(text(&world.logged("parse_error")[0]["cause"]).contains("longer than 64 MiB"));
}

#[test]
fn a_record_may_be_nested_128_deep() {
    let world = World::new();
    let chat = world.chat("one");
    for depth in [128, 129, MIB] {
        let nest = |record: String| {
            record.replace(
                "\"NEST\"",
                &("[".repeat(depth - 1) + &"]".repeat(depth - 1)),
            )
        };
        let mut record = reply(&chat, &format!("DECISION: line {depth}"));
        record["nest"] = json!("NEST");
        stop(&world, chat.append(nest(chat.line(record))), TIGHT);
        let payload = json!({ "last_assistant_message": format!("DECISION: payload {depth}"), "nest": "NEST" });
        limited_hook(
            &world,
            &caps(TIGHT),
            "stop",
            nest(chat.payload(payload).to_string()),
        );
    }
    assert_eq!(world.texts("decision"), ["line 128", "payload 128"]);
    for event in ["parse_error", "error"] {
        assert_eq!(
            world
                .logged(event)
                .iter()
                .filter(|record| text(&record["cause"]).contains("128 deep"))
                .count(),
            2
        );
    }
}

#[test]
fn a_card_keeps_8_kib_and_a_digest_shows_1000_characters() {
    let world = World::new();
    let chat = world.chat("one");
    let (fits, too_long) = ("é".repeat(4096), "é".repeat(4096) + "x");
    stop(
        &world,
        chat.assistant(&format!("NOTE: {fits}\nNOTE: {too_long}")),
        TIGHT,
    );
    assert_eq!(world.texts("note"), [fits, "é".repeat(4091) + " […cut]"]);

    let (fits, too_long) = ("ü".repeat(1000), "ö".repeat(1001));
    chat.user(&format!("CONSTRAINT: {fits}\nCONSTRAINT: {too_long}"));
    let begun = limited_hook(
        &world,
        &caps(TIGHT),
        "session-start",
        chat.payload(json!({ "source": "compact" })),
    );
    for shown in [fits, "ö".repeat(993) + " […cut]"] {
        assert!(context(&begun).contains(&format!(" {shown}\n")));
    }
}

#[test]
fn a_message_gives_200_markers_and_the_rest_are_counted() {
    let world = World::new();
    let chat = world.chat("one");
    let mut decisions = decide(&chat, 1, 200);
    stop(&world, &chat, TIGHT);
    assert_eq!(world.logged("markers_dropped"), [Value::Null; 0]);
    decisions.extend_from_slice(&decide(&chat, 1, 201)[..200]);
    stop(&world, &chat, TIGHT);
    assert_decisions(&world, &decisions);
    assert_eq!(world.logged("markers_dropped")[0]["count"], 1);
}

/// A megabyte of each unit, from the person and from the assistant, and a marker after it that
/// still counts.
fn assert_linear(units: &[&str]) {
    let world = World::new();
    let chat = world.chat("one");
    let mut decisions = Vec::new();
    for unit in units {
        let megabyte = format!("see {}", unit.repeat(MIB / unit.len()));
        decisions.extend(decide(chat.user(&megabyte).assistant(&megabyte), 1, 1));
        limited_hook(
            &world,
            &caps(TIGHT),
            "prompt",
            chat.payload(json!({ "prompt": megabyte })),
        );
    }
    assert_decisions(&world, &decisions);
    assert!(chat.start("compact").contains(&decisions[0]));
}

#[test]
fn a_megabyte_of_dots_or_brackets_takes_linear_time() {
    assert_linear(&[".", "[", "a.rs:1]/", "<"]);
}

#[test]
fn a_megabyte_of_markers_takes_linear_time() {
    assert_linear(&["DECISION: ", "\nNOTE: (replaces #1)", "\n**"]);
}

#[test]
fn a_megabyte_of_the_names_and_starts_of_secrets_takes_linear_time() {
    assert_linear(&[
        "token=",
        "password=abcde1 ",
        "password for ",
        "password is \"a ",
        "://a:b-sk-eyJ0123456789-Bearer-@",
    ]);
}

#[test]
fn a_megabyte_of_tags_takes_linear_time() {
    assert_linear(&[
        "x <data [context-ledger] <system-reminder>",
        "\n<data></data>[context-ledger][/context-ledger]",
    ]);
}

#[test]
fn a_line_of_a_million_empty_blocks_takes_little_memory() {
    let world = World::new();
    let chat = world.chat("one");
    for block in ["{},", "0,"] {
        let line = chat.line(chat.response(json!(["BLOCKS", {}]), 20_000));
        chat.append(line.replace("\"BLOCKS\",", &block.repeat(1_000_000)));
    }
    let decisions = decide(&chat, 1, 1);
    stop(&world, &chat, TIGHT);
    assert_decisions(&world, &decisions);
}

#[test]
fn a_line_of_many_small_blocks_takes_linear_time() {
    for piece in [
        "<li>an item</li>",
        "<private>a</private>",
        "<private>a</private> b ",
        "<data>a</data>",
        "<tr><td>a</td></tr> ",
        "<system-reminder>a</system-reminder>",
        "[context-ledger] a [/context-ledger]",
        "<think>a</think>",
    ] {
        let world = World::new();
        let chat = world.chat("one");
        let line = piece.repeat(800_000 / piece.len());
        chat.user(&line).assistant(&line).user("NOTE: after it");
        stop(&world, &chat, 2 * TIGHT);
        assert_eq!(world.texts("note"), ["after it"], "{piece}");
    }
}

#[test]
fn one_card_said_thousands_of_times_takes_linear_time() {
    let world = World::new();
    let chat = world.chat("one");
    for _ in 0..5000 {
        chat.user("check the build again");
    }
    stop(&world, &chat, TIGHT);
    assert_eq!(world.card("check the build again")["repeats"], 4999);
}

#[test]
fn importing_and_forgetting_do_not_hold_the_file_in_memory() {
    let world = World::new();
    let line = |number| json!({ "kind": "note", "text": format!("{number}{}", "!".repeat(8000)) });
    let lines = Vec::from_iter((1000..5000).map(|number| line(number).to_string()));
    world.write("cards.jsonl", lines.join("\n"));
    for command in [
        &["import", "cards.jsonl"][..],
        &["forget", "--text", "1234"],
    ] {
        // An unoptimised build needs longer for 32 MB.
        let caps = caps(TIGHT).replace("-t 20", "-t 120");
        let ran = crate::support::finish(&mut limited(&world, &caps, command), b"");
        assert_eq!(ran.code, Some(0), "{command:?}: {}", ran.stderr);
    }
    assert_eq!(world.json(&["stats"])["cards"], 4000);
}

#[test]
fn an_import_over_1_gib_is_refused_unread() {
    let world = World::new();
    let file = std::fs::File::create(world.project.join("cards.jsonl")).unwrap();
    file.set_len((1 << 30) + 1).unwrap();
    let ran = crate::support::finish(
        &mut limited(&world, &caps(TIGHT), &["import", "cards.jsonl"]),
        b"",
    );
    assert!(ran.stderr.contains("larger than 1 GiB"), "{}", ran.stderr);
}
