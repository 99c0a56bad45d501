//! `forget` removes what it was asked to, everywhere, and changes nothing else.

use std::fs;

use proptest::prelude::*;
use serde_json::json;

use crate::archive::{downgrade, recalled, shown};
use crate::support::{World, text};

const WORD: &str = "zanzibar";

fn forget(world: &World, card: &str) -> serde_json::Value {
    world.json(&["forget", &world.card(card)["id"].to_string()])
}

/// Destroys the database, and has it rebuilt from the transcripts.
fn rebuild(world: &World) {
    fs::write(world.database(), "no database ".repeat(999)).unwrap();
    world.chat("after the damage").start("startup");
    world.ok(&["doctor", "--repair"]);
    world.ok(&["backfill"]);
}

#[test]
fn other_cards_and_messages_with_the_same_words_are_untouched_and_named() {
    let world = World::new();
    let pin = "never run the migrations against production";
    let chat = world.chat("one");
    chat.user(&format!("CONSTRAINT: {pin}"))
        .assistant("See src/db.rs:12 and src/db.rs:120.");
    chat.user("run the migrations")
        .assistant("They ran.")
        .stop();
    assert_eq!(
        forget(&world, "run the migrations")["same_words"],
        json!({ "cards": [1], "messages": ["m1"] })
    );
    assert_eq!(
        forget(&world, "src/db.rs:12")["same_words"]["cards"],
        json!([])
    );
    assert_eq!(
        [world.texts("constraint"), world.texts("file_ref")],
        [[pin], ["src/db.rs:120"]]
    );
    assert_eq!(
        shown(&world, &["one"]),
        [
            format!("CONSTRAINT: {pin}"),
            "See [forgotten] and src/db.rs:120.".into()
        ]
    );
}

#[test]
fn a_request_takes_its_exchange_with_it_also_a_reply_that_is_still_to_come() {
    for has_archive in ["true", "false"] {
        let mut world = World::new();
        world.set("CONTEXT_LEDGER_ARCHIVE_ENABLED", has_archive);
        let chat = world.chat("one");
        let request = format!("log in with {WORD} and look");
        chat.user("an earlier request")
            .user(&request)
            .assistant(&format!("I used {WORD} in a.rs:1 as told."))
            .stop();
        forget(&world, &request);
        assert!(!world.stores(WORD), "{has_archive}");
        chat.assistant(&format!("And {WORD} worked.")).stop();
        assert!(!world.chat("two").start("startup").contains(WORD) && !world.stores(WORD));
        chat.user("go on with the next")
            .assistant("The walrus is kept in b.rs:1.")
            .stop();
        assert!(world.stores("walrus"), "{has_archive}");
    }
}

#[test]
fn a_message_goes_with_its_cards_and_a_conversation_with_all_that_only_it_said() {
    let world = World::new();
    let one = world.chat("one");
    one.user("DECISION: said twice")
        .assistant(&format!("About {WORD}.\nNOTE: {WORD} is hot"))
        .user("a narwhal request")
        .stop();
    world.chat("two").user("DECISION: said twice").stop();
    assert_eq!(
        world.json(&["forget", "m2", "--dry-run"])["cards"],
        json!([2])
    );
    assert!(world.stores(WORD));
    world.ok(&["forget", "m2"]);
    assert!(!world.stores(WORD) && world.stores("narwhal"));
    assert_eq!(
        world.json(&["forget", "--session", "one"])["same_words"]["cards"],
        json!([1])
    );
    assert_eq!(world.json(&["conversations"]).as_array().unwrap().len(), 1);
    rebuild(&world);
    assert!(!world.stores(WORD) && !world.stores("narwhal"));
    assert_eq!(world.texts("decision"), ["said twice"]);
    assert!(world.fails(&["forget"]).contains("nothing is named"));
}

#[test]
fn what_was_forgotten_before_the_upgrade_stays_out_of_the_archive() {
    let world = World::new();
    let chat = world.chat("one");
    let request = format!("log in with {WORD}");
    chat.user(&request)
        .assistant(&format!("I used {WORD}."))
        .user("go on with it all")
        .assistant("Kept.\nNOTE: narwhal")
        .stop();
    forget(&world, &request);
    forget(&world, "narwhal");
    fs::remove_file(world.database().with_file_name("forgotten.jsonl")).unwrap();
    downgrade(
        &world,
        &[["task_state", "c:1", &request], ["note", "", "narwhal"]],
    );
    assert_eq!(
        shown(&world, &["one"]),
        ["go on with it all", "Kept.\nNOTE: [forgotten]"]
    );
}

#[test]
fn a_database_that_was_set_aside_earlier_does_not_bring_it_back() {
    let world = World::new();
    world
        .chat("one")
        .user(&format!("CONSTRAINT: keep {WORD} safe"))
        .assistant("A narwhal reply.")
        .stop();
    fs::copy(
        world.database(),
        world.database().with_file_name("ledger.db.damaged-1-1"),
    )
    .unwrap();
    world.ok(&["forget", "--text", WORD]);
    assert!(!world.stores(WORD));
    world.ok(&["forget", "m2"]);
    world.ok(&["doctor", "--repair"]);
    assert_eq!(world.texts("constraint"), ["keep [forgotten] safe"]);
    assert!(recalled(&world, &[WORD, "narwhal"]).is_empty());
}

#[cfg(unix)]
#[test]
fn a_digest_file_that_cannot_be_rewritten_is_named() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    world.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    world.git(&["worktree", "add", "-q", "../linked"]);
    world.chat("one").user(&format!("NOTE: {WORD}")).stop();
    let mut linked = world.chat("two");
    linked.folder = world.home.join("linked");
    linked.stop();
    fs::rename(&linked.folder, world.home.join("moved")).unwrap();
    fs::set_permissions(
        world.project.join(".context/digest.md"),
        fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    let named = forget(&world, WORD)["out_of_reach"].clone();
    assert!(
        text(&named[0]).contains("project/.context/digest.md")
            && text(&named[1]).contains("\"linked\""),
        "{named}"
    );
}

/// The places in which a text can stand.
const SAYINGS: [&str; 8] = [
    "please use {} for this",
    "CONSTRAINT: keep {} safe",
    "TODO: {}",
    "Look at a.rs:1, where {} is set.",
    "# Plan\n\n{} first",
    "```\nkey = {}\n```",
    "glued{}on",
    "nothing of it",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 10,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_forgotten_text_is_in_no_file_of_ours_whatever_follows(
        sayings in prop::collection::vec((0..4, prop::sample::select(&SAYINGS[..])), 1..10),
    ) {
        let world = World::new();
        let chat = world.chat("one");
        chat.user("CONSTRAINT: untouched");
        let say = || {
            for (way, saying) in &sayings {
                let words = saying.replace("{}", WORD);
                match way {
                    0 => chat.user(&words).stop(),
                    1 => chat.assistant(&words).stop(),
                    2 => chat.hook("stop", json!({ "last_assistant_message": words })),
                    _ => {
                        let plan = json!({ "type": "user", "planContent": words, "message": {} });
                        chat.record(plan).stop()
                    }
                };
            }
        };
        say();
        world.write("handoff.md", WORD);
        chat.ok(&["handoff", "ready", "--mode", "end", "--kickoff", WORD, "--path", "handoff.md"]);
        world.ok(&["recall", WORD]);
        world.ok(&["report"]);
        world.ok(&["forget", "--text", WORD]);
        prop_assert!(!world.stores(WORD));
        say();
        prop_assert!(!world.stores(WORD));
        rebuild(&world);
        prop_assert!(!world.stores(WORD));
        prop_assert_eq!(&world.card("untouched")["pinned"], true);
    }
}
