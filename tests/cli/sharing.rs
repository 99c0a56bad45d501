//! `backfill`, `export`, `import` and `trust`.

use serde_json::json;

use crate::support::{Chat, World, shared};

const CARDS: &str = "{\"kind\":\"constraint\",\"text\":\"keep \
    v1\",\"pinned\":true,\"author\":\"user\"}\n{\"kind\":\"task\",\"text\":\"write docs\"}\n";

#[test]
fn backfilled_cards_keep_their_dates_and_do_not_outrank_or_overrule_newer_ones() {
    let world = World::new();
    let past = world.chat("past");
    for n in 0..200 {
        past.user(&format!("DECISION: old choice {n}"));
    }
    past.user("DECISION: use cron\nRETIRE: #1");
    Chat {
        folder: world.home.clone(),
        ..world.chat("elsewhere")
    }
    .user("DECISION: of another project");
    world.ok(&[
        "add",
        "decision",
        "the newest and rather long-winded choice of all",
    ]);
    world.ok(&["add", "decision", "use cron"]);
    world.ok(&["retire", "2"]);

    assert_eq!(
        world.json(&["backfill"]),
        json!({
            "conversations": 1,
            "new_cards": 200,
            "by_kind": { "decision": 200 },
            "new_messages": 201,
            "skipped": [],
            "skipped_lines": 0,
            "older": 0,
            "dry_run": false,
        })
    );
    assert_eq!(world.json(&["backfill"])["new_cards"], 0);
    assert_eq!(
        world.card("old choice 0")["source"]["time"],
        "2026-01-05T00:00:01.000Z"
    );
    assert_eq!(world.card("use cron")["state"], "retired");
    assert!(
        world
            .ok(&["digest", "--budget", "200"])
            .contains("the newest and rather")
    );
}

#[test]
fn an_export_is_sorted_and_leaves_out_requests() {
    let world = World::new();
    world
        .chat("a")
        .user("a private request")
        .assistant("NOTE: b\nDECISION: z *<i>*\nDECISION: a")
        .stop();
    let line = |kind, text| {
        format!(
            r#"{{"kind":"{kind}","text":"{text}","state":"live","time":"2026-01-05T00:00:02.000Z","branch":"main"}}"#
        ) + "\n"
    };
    assert_eq!(
        world.ok(&["export"]),
        [
            line("decision", "a"),
            line("decision", "z *<i>*"),
            line("note", "b")
        ]
        .concat()
    );
    assert!(
        world
            .ok(&["export", "--requests"])
            .contains("a private request")
    );
    assert!(
        world
            .ok(&["export", "--format", "markdown"])
            .contains("## Decisions\n\n- 2026-01-05, assistant: z \\*\\<i\\>\\*\n")
    );
}

#[test]
fn imports_are_unpinned_and_fenced_until_they_are_trusted() {
    let world = World::new();
    world.write("cards.jsonl", CARDS);
    assert_eq!(world.json(&["import", "cards.jsonl"])["new_cards"], 2);
    assert_eq!(world.json(&["import", "cards.jsonl"])["unchanged"], 2);
    let card = world.card("keep v1");
    assert_eq!(
        [&card["author"], &card["pinned"], &card["trusted"]],
        [&json!("import"), &json!(false), &json!(false)]
    );
    let is_fenced = || {
        world
            .ok(&["digest"])
            .contains("## Untrusted cards\n<data>\n#1 import")
    };
    world.chat("a").assistant("CONSTRAINT: keep v1").stop();
    assert!(is_fenced());
    world.ok(&["trust", "--all"]);
    assert!(!is_fenced() && world.ok(&["digest"]).contains("## Constraints\n#1 import"));
}

#[test]
fn a_file_closes_only_imports_that_the_person_has_not_touched() {
    let world = World::new();
    world.ok(&["add", "constraint", "keep v1"]);
    world.write("cards.jsonl", CARDS);
    world.ok(&["import", "cards.jsonl"]);
    world.write("cards.jsonl", CARDS.replace('}', r#","state":"retired"}"#));
    world.ok(&["import", "cards.jsonl"]);
    assert_eq!(
        [
            &world.card("keep v1")["state"],
            &world.card("write docs")["state"]
        ],
        ["live", "retired"]
    );
}

#[test]
fn one_bad_line_is_named_and_nothing_is_imported() {
    let world = World::new();
    for (bad, cause) in [
        ("{\"kind\":\"risk\",\"text\":\"x\"}", "is not a kind"),
        ("{\"kind\":\"note\"}", "missing field `text`"),
        ("{\"kind\":\"note\",\"text\":\" \"}", "the text is empty"),
        (
            "{\"kind\":\"note\",\"text\":\"x\",\"time\":\"1/2/26\"}",
            "is not a time",
        ),
        ("<<<<<<< HEAD", "merge conflict"),
        ("[\"note\",\"x\"]", "one JSON object"),
    ] {
        world.write("cards.jsonl", format!("{CARDS}\r\n{bad}\n"));
        let message = world.fails(&["import", "cards.jsonl"]);
        assert!(
            message.contains("cards.jsonl, line 4: ") && message.contains(cause),
            "{message}"
        );
    }
    assert_eq!(world.json(&["list", "--all"]), json!([]));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{CARDS}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let saved = [
        format!("\u{feff}{CARDS}"),
        CARDS.replace('\n', "\r\n\r\n"),
        CARDS.replace('\n', "\r"),
        CARDS.replace("task", "Task"),
    ];
    for content in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        let world = World::new();
        world.write("cards.jsonl", content);
        world.ok(&["import", "cards.jsonl"]);
        assert_eq!(
            [world.texts("constraint"), world.texts("task")],
            [["keep v1"], ["write docs"]]
        );
    }
}

#[test]
fn the_kits_kinds_map_to_ours() {
    let world = World::new();
    let card = |kind, content| json!({ "kind": kind, "content": content, "provenance": "trusted", "pinned": true, "created": 1.0 });
    let cards = [
        card("task_state", "Latest request: fix it"),
        card("task_state", "write docs"),
        card("fact", "it is slow"),
    ];
    world.write(
        "kit/ledger.json",
        format!(
            "{:#}",
            json!({ "cards": cards, "quarantined": [7, { "any": "shape" }] })
        ),
    );
    assert_eq!(world.json(&["import", "kit"])["quarantined"], 2);
    assert_eq!(
        ["task_state", "task", "note"].map(|kind| world.texts(kind)),
        [["fix it"], ["write docs"], ["it is slow"]]
    );
    assert!(!world.ok(&["digest"]).contains("fix it"));
}

#[test]
#[ignore = "reads published data in ../shared"]
fn a_store_that_the_kit_wrote_is_imported_whole() {
    let path = shared("kit-ledger/ledger.json");
    let store: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_eq!(
        World::new().json(&["import", path.to_str().unwrap()])["new_cards"],
        store["cards"].as_array().unwrap().len()
    );
}
