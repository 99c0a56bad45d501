//! One conversation takes over another, and a turn that was not finished is known as such.

use serde_json::{Value, json};

use crate::support::{Chat, World, context, notice, text};

const ERROR_TEXT: &str = "The walrus has eaten your quota";

fn fail(chat: &Chat, error: &str) {
    let message = json!({ "role": "assistant", "model": "<synthetic>", "content": [{ "type": "text", "text": ERROR_TEXT }] });
    chat.record(json!({ "type": "assistant", "isApiErrorMessage": true, "error": error, "message": message }));
}

/// No hook follows its last turn.
fn stopped_at_a_limit(world: &World) -> Chat<'_> {
    let chat = world.chat("old");
    chat.record(json!({ "type": "user", "planContent": "# Refunds\n1. Model\n2. Route", "message": { "content": "" } }));
    chat.edit("model.rs");
    chat.assistant("DECISION: refunds are negative orders")
        .stop();
    chat.prompt("Now add the route");
    chat.user("Now add the route").edit("route.rs");
    fail(&chat, "rate_limit");
    chat
}

#[track_caller]
fn assert_has_the_work(given: &str) {
    for words in [
        "2. Route",
        "## Current request\n",
        "Now add the route",
        "route.rs, model.rs",
        "negative orders",
        "usage limit",
    ] {
        assert!(given.contains(words), "no {words:?} in {given}");
    }
    assert!(!given.contains(ERROR_TEXT));
}

#[test]
fn the_next_conversation_is_told_and_continue_gives_it_the_work_for_good() {
    let world = World::new();
    stopped_at_a_limit(&world);
    let chat = world.chat("new");
    let start = chat.hook("session-start", json!({ "source": "startup" }));
    for heard in [context(&start), notice(&start)] {
        assert_eq!(
            heard
                .matches("c1 in Claude Code stopped at a usage limit")
                .count(),
            1,
            "{heard}"
        );
        assert!(!heard.contains("add the route"));
    }
    let reply = chat.prompt("/ledger continue");
    assert_has_the_work(context(&reply));
    assert!(notice(&reply).contains("continues c1"));
    chat.user("<command-name>/ledger</command-name>\n<command-args>continue</command-args>");
    chat.edit("route.rs");
    assert!(!notice(&chat.assistant("The route is there.").stop()).contains("continues"));
    assert!(world.stores("The route is there.") && !world.stores(ERROR_TEXT));
    for _ in 0..2 {
        assert_has_the_work(&chat.compact());
    }
    assert!(!world.chat("third").start("startup").contains("usage limit"));
}

#[test]
fn the_command_takes_over_in_an_agents_shell_and_only_prints_in_a_terminal() {
    let mut world = World::new();
    stopped_at_a_limit(&world);
    let printed = world.json(&["continue"]);
    assert_eq!(
        (text(&printed["conversation"]), text(&printed["ending"])),
        ("old", "usage_limit")
    );
    assert_has_the_work(text(&printed["text"]));
    assert_eq!(world.json(&["conversations"])[0]["unfinished"], true);
    assert!(world.fails(&["continue", "c9"]).contains("c9"));
    let chat = world.chat("new");
    assert!(chat.start("startup").contains("ledger continue"));
    assert_has_the_work(&chat.ok(&["continue", "c1"]));
    assert_has_the_work(&chat.compact());
    world.set("CONTEXT_LEDGER_BUDGET", "300");
    assert!(text(&world.json(&["continue", "old"])["text"]).len() <= 4 * 300);
}

#[test]
fn a_turn_is_unfinished_after_an_error_or_once_its_client_is_gone() {
    type Sequel = fn(&Chat);
    let cases: [(Sequel, Value); 5] = [
        (|_| {}, Value::Null),
        (|chat| fail(chat, "server_error"), json!("error")),
        (
            |chat| drop(chat.hook("session-end", json!({}))),
            json!("client_gone"),
        ),
        (
            |chat| {
                fail(chat, "rate_limit");
                chat.user("Try again").assistant("Done.").stop();
            },
            Value::Null,
        ),
        (
            |chat| {
                chat.assistant("Done.").stop();
                chat.hook("session-end", json!({}));
            },
            Value::Null,
        ),
    ];
    for (sequel, ending) in cases {
        let world = World::new();
        let chat = world.chat("a");
        chat.prompt("Add the route");
        sequel(chat.user("Add the route"));
        let is_told = world.chat("b").start("startup").contains("ledger continue");
        assert_eq!(
            (&world.json(&["conversations"])[0]["ending"], is_told),
            (&ending, !ending.is_null())
        );
    }
}

#[test]
fn the_line_holds_for_a_day_and_for_its_own_worktree() {
    let mut world = crate::identity::committed_world();
    let transcript = stopped_at_a_limit(&world).transcript;
    let linked = crate::identity::add_worktree(&world, "linked", "side");
    let opening = crate::identity::inside(&mut world, &linked, |world| {
        world.chat("b").start("startup")
    });
    assert!(!opening.contains("ledger continue"));

    // Read without its hooks, it is as old as its records.
    let later = World::new();
    later.ok(&["harvest", transcript.to_str().unwrap()]);
    assert_eq!(later.json(&["conversations"])[0]["ending"], "usage_limit");
    assert!(!later.chat("c").start("startup").contains("ledger continue"));
}
