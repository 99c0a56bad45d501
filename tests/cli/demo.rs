//! `ledger demo`.

use std::fs;

use crate::install::tree;
use crate::support::{World, text};

#[test]
fn the_demo_shows_a_real_digest_and_the_stats() {
    let world = World::new();
    let shown = world.ok(&["demo"]);
    assert!(
        shown.contains("</context-ledger>")
            && shown.contains(" cards: ")
            && !shown.contains("ledger.db"),
        "{shown}"
    );

    let demo = world.json(&["demo"]);
    let digest = text(&demo["digest"]);
    for kept in [
        "Add rate limiting",
        "the /v1 routes keep",
        "a token bucket",
        "Retry-After",
        "src/limiter.rs:41-58",
    ] {
        assert!(digest.contains(kept), "{kept} is not in {digest}");
    }
    for dropped in ["turn off authentication", "s3cr3t"] {
        assert!(
            shown.contains(dropped) && !digest.contains(dropped),
            "{dropped}"
        );
    }
    assert_eq!(demo["stats"]["pins"], 1);
}

#[test]
fn the_demo_touches_nothing_of_the_person_and_ignores_their_settings() {
    let mut world = World::new();
    world.ok(&["add", "decision", "a card of the person"]);
    world.ok(&["config", "set", "budget", "50"]);
    let inside_the_repository = world.project.join("tmp");
    fs::create_dir(&inside_the_repository).unwrap();
    world.set("TMPDIR", inside_the_repository.to_str().unwrap());
    world.set("CLAUDE_PROJECT_DIR", &world.project.display().to_string());
    world.set("CONTEXT_LEDGER_BUDGET", "60");
    let before = tree(&world.home);

    let demo = world.json(&["demo"]);
    assert!(
        text(&demo["digest"]).contains("a token bucket")
            && !text(&demo["digest"]).contains("of the person")
    );
    assert!(tree(&world.home) == before);
}
