//! What a newcomer sees first.

use crate::support::World;

#[test]
fn alone_it_shows_the_overview_and_the_step_that_fits() {
    let world = World::new();
    let assert_next = |command: &str| {
        let shown = world.ok(&[]);
        assert_eq!(shown, world.ok(&["overview"]));
        let next = shown.split_once("What to do next\n").unwrap().1;
        assert!(next.starts_with(command), "{shown}");
    };
    assert_next("ledger demo");
    world.ok(&["install", "--global"]);
    assert_next("ledger backfill");
    world
        .chat("a")
        .user("Paint the shed")
        .assistant("Done.")
        .stop();
    assert_next("ledger recall");
    world.ok(&["off", "--project"]);
    assert_next("ledger on --project");
    assert_eq!(world.json(&[]), world.json(&["overview"]));
}

#[test]
fn the_help_opens_with_the_everyday_commands() {
    let help = World::new().ok(&["--help"]);
    let group = help.split("\n\n").nth(2).unwrap();
    let verbs = group
        .lines()
        .skip(1)
        .filter(|line| !line.starts_with("   "));
    let verbs: Vec<_> = verbs
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert_eq!(
        verbs.join(" "),
        "setup overview recall blame browse add pin forget"
    );
}

#[test]
fn marked_cards_are_listed_before_requests_and_refs() {
    let world = World::new();
    world.write("a.rs", "one\n");
    let chat = world.chat("a");
    chat.user("Paint the shed").assistant("It is in a.rs:1.");
    chat.user("Oil the gate")
        .assistant("DECISION: Use linseed")
        .stop();
    let listed = world.ok(&["list"]);
    assert!(
        listed.lines().nth(1).unwrap().contains("Use linseed"),
        "{listed}"
    );
}
