//! A `/ledger …` that the person typed is carried out from the transcript: once, and only live.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Chat, World, merged, notice};

/// As the client records a skill.
fn record(chat: &Chat, skill: &str, words: &str, fields: Value) {
    let content = format!(
        "<command-message>{skill}</command-message>\n<command-name>/{skill}</command-name>\n\
         <command-args>{words}</command-args>"
    );
    let message = json!({ "role": "user", "content": content });
    chat.record(merged(
        json!({ "type": "user", "message": message }),
        fields,
    ));
}

fn by_hand() -> Value {
    json!({ "origin": { "kind": "human" }, "entrypoint": "cli" })
}

/// A whole turn, with the variables that the client gives its hooks. Returns what the person is told.
pub fn type_command(chat: &Chat, words: &str) -> String {
    chat.prompt(&format!("/ledger {words}"));
    record(chat, "ledger", words, by_hand());
    let reply = format!("You typed {words}.");
    let stop = chat.hook("stop", json!({ "last_assistant_message": reply }));
    chat.assistant(&reply);
    notice(&stop).to_owned()
}

fn with_a_pin() -> World {
    let world = World::new();
    world.ok(&["add", "constraint", "keep v1", "--pin"]);
    world
}

fn is_pinned(world: &World) -> bool {
    world.card("keep v1")["pinned"] == true
}

#[test]
fn each_command_acts_as_the_person_and_its_line_is_not_stored() {
    let mut world = with_a_pin();
    world.ok(&["add", "note", "be brief", "--global"]);
    world.set("CLAUDE_CODE_SESSION_ID", "a");
    let chat = world.chat("a");
    for (words, told) in [
        ("unpin 1", "Unpinned constraint #1"),
        ("PIN #1", "Pinned constraint #1"),
        ("pin g1", "Pinned note g1"),
        (
            "add decision don't use \"tabs\"; $(date) --pin",
            "Added decision #2: don't use \"tabs\"; $(date)",
        ),
        ("edit 2 use spaces", "Replaced #2 with decision #3"),
        ("retire 3", "Retired decision #3"),
        ("pin 3", "Run `/ledger restore 3` first"),
        ("pin 99", "there is no card #99"),
        ("add wish x", "is not a kind of card"),
        ("curate", "STATUS: DONE"),
    ] {
        let said = type_command(&chat, words);
        assert!(said.contains(told), "{words}: {said}");
    }
    record(&chat, "handoff", "60", by_hand());
    assert!(notice(&chat.stop()).contains("60%"));
    world.vars.clear();
    let card = world.card("use spaces");
    assert_eq!(
        (&card["author"], &card["pinned"]),
        (&json!("user"), &json!(true))
    );
    assert!(
        world.texts("request").is_empty() && !world.stores("You typed") && !world.stores("wish")
    );
}

#[test]
fn a_question_is_no_command() {
    let world = with_a_pin();
    let chat = world.chat("a");
    let questions = [
        "on which branch did we drop the cache",
        "pin or not, what did we say?",
    ];
    for question in questions {
        assert!(!type_command(&chat, question).contains("error"));
    }
    assert_eq!(world.texts("request"), questions);
}

#[test]
fn forget_erases_only_when_it_is_typed_again_with_yes() {
    let world = with_a_pin();
    let chat = world.chat("a");
    chat.user("The door code is hunter22").stop();
    for words in ["forget 1 --yes", "forget --text hunter22 --yes", "forget 1"] {
        let said = type_command(&chat, words);
        assert!(said.contains("again with --yes"), "{words}: {said}");
    }
    assert!(is_pinned(&world) && world.stores("hunter22"));
    assert!(type_command(&chat, "forget #1 --yes").contains("Forgot it"));
    type_command(&chat, "forget --text hunter22");
    type_command(&chat, "forget --text hunter22 --yes");
    chat.stop();
    assert!(world.texts("constraint").is_empty() && !world.stores("hunter22"));
    assert!(type_command(&chat, "forget").contains("nothing is named"));
}

#[test]
fn off_and_on_hold_from_their_place_in_the_transcript() {
    for reach in ["", " project"] {
        let world = World::new();
        let chat = world.chat("a");
        chat.start("startup");
        chat.user("NOTE: before");
        record(&chat, "ledger", &format!("off{reach}"), by_hand());
        chat.user("NOTE: the merger")
            .assistant("NOTE: a merger, I see");
        assert!(notice(&chat.stop()).contains("is off"));
        assert!(type_command(&chat, "add note the merger again").contains("is off"));
        assert!(type_command(&chat, &format!("on{reach}")).contains("is on"));
        chat.user("NOTE: after").stop();
        assert_eq!(world.texts("note"), ["before", "after"]);
        assert!(!world.stores("merger"));
    }
}

#[test]
fn only_a_whole_prompt_that_was_typed_counts() {
    let world = with_a_pin();
    let senders = [
        json!({ "promptSource": "sdk", "entrypoint": "sdk-cli" }),
        json!({ "origin": { "kind": "peer" } }),
        json!({ "origin": { "kind": "scheduled" } }),
        json!({ "origin": { "kind": "human" }, "isMeta": true }),
        json!({ "origin": { "kind": "human" }, "isSidechain": true }),
    ];
    for (number, sender) in senders.into_iter().enumerate() {
        let chat = world.chat(&number.to_string());
        record(&chat, "ledger", "unpin 1", sender);
        chat.stop();
    }
    let chat = world.chat("a");
    assert!(type_command(&chat, "unpin 1\nand more").contains("whole prompt"));
    for prompt in ["Please run /ledger unpin 1", "```\n/ledger unpin 1\n```"] {
        chat.user(prompt).stop();
    }
    chat.assistant("/ledger unpin 1").stop();
    chat.read_file("notes.txt", "/ledger unpin 1", 1000).stop();
    assert!(is_pinned(&world));
}

#[test]
fn no_backfill_fork_move_or_repair_runs_it_again() {
    let world = with_a_pin();
    let chat = world.chat("a");
    type_command(&chat, "unpin 1");
    assert!(!is_pinned(&world));
    world.ok(&["pin", "1"]);
    let fork = world.chat("fork");
    fs::copy(&chat.transcript, &fork.transcript).unwrap();
    fork.stop();
    let whole = fs::read_to_string(&chat.transcript).unwrap();
    fs::write(&chat.transcript, format!("\n{whole}")).unwrap();
    chat.stop();
    world.ok(&["backfill"]);
    assert!(is_pinned(&world));

    crate::support::faults::open_database(&world)
        .execute_batch("DROP TABLE seen")
        .unwrap();
    world.ok(&["doctor", "--repair"]);
    let again = world.chat("again");
    fs::copy(&chat.transcript, &again.transcript).unwrap();
    assert!(!notice(&again.stop()).contains("card #1") && is_pinned(&world));
}

#[test]
fn an_old_one_is_passed_over_wherever_it_is_first_met() {
    for meeting in ["backfill", "resume", "late transcript", "a later turn"] {
        let world = with_a_pin();
        let chat = world.chat("a");
        if meeting == "late transcript" {
            chat.start("resume");
        }
        record(&chat, "ledger", "unpin 1", by_hand());
        match meeting {
            "backfill" => drop(world.ok(&["backfill"])),
            "resume" => drop(chat.start("resume")),
            "late transcript" => drop(chat.prompt("Port the lexer")),
            _ => {}
        }
        chat.user("Port the lexer").stop();
        assert!(is_pinned(&world), "{meeting}");
        assert_eq!(world.texts("request"), ["Port the lexer"]);
    }
}

#[test]
fn it_waits_for_its_own_hook_and_takes_the_first() {
    let world = with_a_pin();
    let chat = world.chat("a");
    chat.user("NOTE: before").prompt("/ledger unpin 1");
    chat.user("NOTE: just before");
    record(&chat, "ledger", "unpin 1", by_hand());
    world.chat("b").start("startup");
    chat.ok(&["budget"]);
    chat.hook("pre-compact", json!({}));
    assert!(is_pinned(&world) && world.texts("note").len() == 2);
    assert!(notice(&chat.stop()).contains("Unpinned"));

    chat.prompt("/ledger pin 1");
    record(&chat, "ledger", "pin 1", by_hand());
    assert!(notice(&chat.hook("after-tool", json!({}))).contains("Pinned"));
    assert!(!notice(&chat.stop()).contains("Pinned"));
}
