//! Snapshots of what the agent and the person read. `INSTA_UPDATE=always cargo test wording` renews
//! them.

use crate::support::World;

#[test]
fn the_digest_after_a_compaction_and_in_a_new_conversation() {
    let world = World::new();
    world.write("src/routes.rs", "fn route() {}\n");
    let chat = world.chat("one");
    chat.user("Move the routes into a module of their own\nCONSTRAINT: keep the v1 routes");
    chat.assistant("They start at src/routes.rs:1.\nDECISION: use a trie\nTODO: write the tests");
    chat.user("Now add paging to the list of users")
        .assistant("It pages by cursor.\nQUESTION: which page size?")
        .stop();
    insta::assert_snapshot!("compacted", chat.compact());
    insta::assert_snapshot!("new", world.chat("two").start("startup"));
}

#[test]
fn the_help() {
    insta::assert_snapshot!(
        "help",
        World::new().ok(&["--help"]).replace("ledger.exe", "ledger")
    );
}
