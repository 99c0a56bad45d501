//! What needs a decision: the end of `curate`, and what the person keeps repeating.

use serde_json::{Value, json};

use crate::support::{World, context, text};

fn asked(world: &World, id: &str, prompt: &str) -> String {
    let chat = world.chat(id);
    let reply = chat.prompt(prompt);
    chat.user(prompt).assistant("Done.").stop();
    context(&reply).to_owned()
}

fn review(world: &World) -> Vec<Value> {
    world.json(&["curate"])["review"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn an_instruction_of_two_earlier_conversations_is_pointed_out_until_it_is_a_constraint() {
    let world = World::new();
    let is_told = |id, prompt| {
        asked(&world, id, &format!("Repaint {id}"));
        asked(&world, id, prompt).contains("in earlier conversations too")
    };
    assert!(!is_told("a", "update changelog.md as well"));
    assert!(!is_told("b", "commit and update the changelog"));
    assert!(is_told("c", "Then update the CHANGELOG"));
    assert!(!is_told("c", "and update the changelog again"));

    let [matter] = &review(&world)[..] else {
        panic!("{:?}", review(&world));
    };
    assert_eq!(matter["reason"], "repeated");
    let command = shlex::split(text(&matter["command"])).unwrap();
    world.ok(&Vec::from_iter(command[1..].iter().map(String::as_str)));
    assert_eq!(world.texts("constraint").len(), 1);
    assert!(!is_told("d", "update the changelog") && review(&world).is_empty());
}

#[test]
fn a_request_that_was_retired_is_no_habit() {
    let world = World::new();
    let prompt = |id| format!("Repaint {id} and update the changelog");
    for id in ["a", "b", "c"] {
        asked(&world, id, &prompt(id));
    }
    assert_eq!(review(&world)[0]["reason"], "repeated");
    for id in ["a", "b"] {
        let request = world.card(&prompt(id))["id"].to_string();
        world.ok(&["retire", &request]);
    }
    assert_eq!(review(&world), Vec::<Value>::new());
    let told = asked(&world, "d", "Then update the changelog");
    assert!(!told.contains("in earlier conversations too"), "{told}");
}

#[test]
fn cards_that_differ_in_one_telling_word_conflict_and_are_no_duplicates() {
    const SUBJECT: &str = "the nightly billing exporter writes rotated tenant invoice batches";
    for (older, newer, reason) in [
        ("to a logged table", "to an unlogged table", "conflict"),
        ("to Postgres", "to MySQL", "conflict"),
        ("with gzip enabled", "with gzip disabled", "conflict"),
        ("with gzip on", "with gzip off", "conflict"),
        ("before the backup", "after the backup", "conflict"),
        ("in sync mode", "in async mode", "conflict"),
        ("to the tables", "into a table", "duplicate"),
    ] {
        let world = World::new();
        for end in [older, newer] {
            world.ok(&["add", "decision", &format!("{SUBJECT} {end}")]);
        }
        assert_eq!(review(&world)[0]["reason"], reason, "{newer}");
    }
}

#[test]
fn curate_lists_duplicates_conflicts_and_stale_cards_and_changes_none() {
    let world = World::new();
    world.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    world.git(&["checkout", "-q", "-b", "side"]);
    let chat = world.chat("a");
    for marker in [
        "DECISION: Stripe webhooks are verified with the rotating HMAC secret",
        "DECISION: verify Stripe webhooks with the rotating HMAC secret",
        "DECISION: the Redis queue holds 100 invoices for each tenant",
        "DECISION: the Redis queue holds 500 invoices for each tenant",
        "TODO: dry the exporter",
    ] {
        chat.user("ok").assistant(marker);
    }
    chat.user("ok").edit("gone.rs");
    chat.assistant("NOTE: mind the gap").stop();
    std::fs::remove_file(chat.folder.join("gone.rs")).unwrap();
    world.git(&["checkout", "-q", "main"]);
    world.git(&["branch", "-qD", "side"]);

    let before = world.json(&["list", "--all"]);
    let brief = |it: &Value| json!([it["reason"], it["cards"], it["command"]]).to_string();
    let mut listed = Vec::from_iter(review(&world).iter().map(brief));
    listed.sort();
    assert_eq!(
        listed,
        [
            r#"["conflict",[3,4],"ledger retire 3"]"#,
            r#"["duplicate",[1,2],"ledger retire 1"]"#,
            r#"["stale",[5],"ledger retire 5"]"#,
            r#"["stale",[6],"ledger retire 6"]"#,
        ]
    );
    assert_eq!(world.json(&["list", "--all"]), before);
    let printed = world.ok(&["curate"]);
    assert!(printed.contains("its branch side is gone") && printed.ends_with("STATUS: DONE\n"));
}
