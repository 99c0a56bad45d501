//! A card comes when the work needs it: by its files, within one budget, and never without the newer
//! card that may replace it.

use serde_json::json;

use crate::support::{Chat, World, context, notice, text};

const ROUNDING: &str = "invoices are rounded half to even";
const TIMEOUT: &str = "the webhook retry timeout is thirty seconds, because Stripe resends";
const NEW_TIMEOUT: &str = "the webhook retry timeout is five minutes, because Stripe resends late";

/// Forty newer decisions, each about a file of its own.
fn bury(world: &World) {
    let chat = world.chat("filler");
    for n in 0..40 {
        chat.user("ok").edit(&format!("widgets/{n}.rs"));
        chat.assistant(&format!("DECISION: widget {n} keeps its colour"));
    }
    chat.stop();
}

fn decided_in(world: &World, file: &str, decision: &str) {
    let chat = world.chat(&format!("about-{}", decision.len()));
    chat.user("ok").edit(file);
    chat.assistant(&format!("DECISION: {decision}")).stop();
}

fn read(chat: &Chat, file: &str) -> String {
    chat.call("Read", json!({ "file_path": chat.folder.join(file) }))
}

fn files_of(world: &World, words: &str) -> serde_json::Value {
    world.json(&["why", &world.card(words)["id"].to_string()])["files"].clone()
}

#[test]
fn a_card_comes_with_its_file_once_and_outlasts_a_compaction() {
    let world = World::new();
    decided_in(&world, "src/money.rs", ROUNDING);
    bury(&world);
    let chat = world.chat("new");
    assert!(!chat.start("startup").contains(ROUNDING));
    let reason = || text(&chat.json(&["why", "1"])["reason"]).to_owned();
    assert!(reason().contains("when the agent opens src/money.rs"));
    assert_eq!(read(&chat, "money.rs"), "");
    let shell = json!({ "command": "cd src && sed -n 1,9p money.rs" });
    assert!(chat.call("Bash", shell).contains(ROUNDING));
    assert_eq!(read(&chat, "src/money.rs"), "");
    assert!(reason().contains("read or changed a file"));
    assert!(chat.compact().contains(ROUNDING));
}

#[test]
fn a_card_is_tied_to_its_turns_changes_or_else_to_those_before() {
    let world = World::new();
    let chat = world.chat("a");
    world.write("read.rs", "");
    chat.user("ok").edit("first.rs");
    chat.user("ok").assistant("DECISION: said early").stop();
    read(&chat, "read.rs");
    chat.edit("second.rs");
    chat.user("ok").assistant("NOTE: said idly");
    chat.user("ok");
    for n in 0..201 {
        let call = json!({ "type": "tool_use", "name": "Write", "input": { "file_path": format!("{n}.rs") } });
        chat.record(chat.response(json!([call]), 1000));
    }
    chat.assistant("NOTE: said in a sweep").stop();
    assert_eq!(files_of(&world, "said early"), json!(["second.rs"]));
    assert_eq!(
        files_of(&world, "said idly"),
        json!(["first.rs", "second.rs"])
    );
    assert_eq!(files_of(&world, "said in a sweep"), json!([]));
}

#[cfg(unix)]
#[test]
fn a_tool_call_gives_only_the_path_of_a_project_file() {
    let world = World::new();
    let chat = world.chat("a");
    let outside = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(outside.path(), chat.folder.join("link")).unwrap();
    chat.user("ok");
    for path in ["../zebra.rs", "link/zebra.rs", "/zebra.rs", ".git/zebra"] {
        chat.call("Write", json!({ "file_path": path, "content": "zebra" }));
    }
    for command in ["grep zebra.key a.rs", "sed -i s/zebra/b/ a.rs", "cat zebra"] {
        chat.call("Bash", json!({ "command": command }));
    }
    chat.assistant("DECISION: one").stop();
    assert_eq!(files_of(&world, "one"), json!([]));
    assert!(!world.stores("zebra"));
}

#[test]
fn ties_follow_a_rename_an_edit_and_a_backup_and_go_with_a_forgotten_name() {
    let world = World::new();
    decided_in(&world, "zebra.rs", ROUNDING);
    world.git(&["add", "."]);
    world.git(&["commit", "-qm", "Add"]);
    world.chat("b").start("startup");
    world.git(&["mv", "zebra.rs", "cash.rs"]);
    world.git(&["commit", "-qm", "Move"]);
    world.git(&["mv", "cash.rs", "coins.rs"]);
    world.chat("c").start("startup");
    world.ok(&["edit", "1", "invoices are rounded up"]);
    let backup = world.write("../saved", "");
    std::fs::remove_file(&backup).unwrap();
    world.ok(&["backup", backup.to_str().unwrap()]);
    world.ok(&["forget", "--text", "zebra"]);
    assert!(!world.stores("zebra"));
    std::fs::remove_file(world.database()).unwrap();
    world.ok(&["backup", "--restore", backup.to_str().unwrap()]);
    assert_eq!(
        files_of(&world, "invoices are rounded up"),
        json!(["cash.rs", "coins.rs"])
    );
    assert!(!world.stores("zebra"));
}

#[test]
fn a_ledger_without_ties_gets_them_from_its_transcripts_and_its_archive_stays_as_it_was() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_ARCHIVE_ENABLED", "false");
    decided_in(&world, "money.rs", ROUNDING);
    world.set("CONTEXT_LEDGER_ARCHIVE_ENABLED", "true");
    let as_migrated = "DELETE FROM ties; DELETE FROM files; INSERT INTO backlog VALUES (1, 0)";
    let database = rusqlite::Connection::open(world.database()).unwrap();
    database.execute_batch(as_migrated).unwrap();
    world.chat("new").start("startup");
    assert_eq!(files_of(&world, ROUNDING), json!(["money.rs"]));
    assert_eq!(world.json(&["stats"])["archive"]["messages"], 0);
}

#[test]
fn all_that_a_window_gets_fits_one_budget_and_the_model_hears_once_that_it_is_spent() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_BUDGET", "1200");
    bury(&world);
    let chat = world.chat("new");
    let mut given = vec![chat.start("startup")];
    given.extend((0..40).map(|n| read(&chat, &format!("widgets/{n}.rs"))));
    given.push(chat.start("resume"));
    let all = given.concat();
    assert_eq!(all.matches("budget for cards is spent").count(), 1, "{all}");
    let tokens = chat.json(&["stats"])["injected"]["conversation"].clone();
    assert!((1100..1300).contains(&tokens.as_u64().unwrap()), "{tokens}");
    assert!(!all.contains("widget 29 "), "{all}");
    chat.compact();
    assert!(read(&chat, "widgets/29.rs").contains("widget 29 "));
}

#[test]
fn resuming_until_the_budget_is_spent_spills_no_pin_and_leaves_the_digest_file_whole() {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_BUDGET", "500");
    world.ok(&["add", "constraint", "Keep the v1 routes", "--pin"]);
    let chat = world.chat("a");
    chat.start("startup");
    for _ in 0..12 {
        let reply = chat.hook("session-start", json!({ "source": "resume" }));
        assert!(!notice(&reply).contains("budget"), "{reply}");
        let file = std::fs::read_to_string(chat.folder.join(".context/digest.md")).unwrap();
        assert!(file.contains("Keep the v1 routes"), "{file}");
    }
    assert_eq!(chat.start("resume"), "");
}

#[test]
fn the_model_hears_the_ids_of_its_cards_and_sees_the_one_that_each_may_replace() {
    let world = World::new();
    decided_in(&world, "hooks.rs", TIMEOUT);
    bury(&world);
    let chat = world.chat("new");
    let reply = format!("DECISION: {NEW_TIMEOUT}\nTODO: dry it");
    chat.user("ok").assistant(&reply).stop();
    let told = chat.prompt("thanks");
    let expected = format!(
        "Kept as #42 the webhook retry timeout is\nDoes it replace this? #1 assistant 2026-01-05: \
         {TIMEOUT}\nKept as #43 dry it\n"
    );
    assert!(context(&told).contains(&expected), "{told}");
    assert!(!context(&chat.prompt("thanks")).contains("Kept"));
    assert_eq!(world.card(TIMEOUT)["state"], "live");
}

#[test]
fn an_older_card_never_goes_out_without_the_newer_one_that_is_much_like_it() {
    let world = World::new();
    decided_in(&world, "hooks.rs", TIMEOUT);
    decided_in(&world, "other.rs", NEW_TIMEOUT);
    bury(&world);
    let has_both = |given: &str| given.contains(TIMEOUT) && given.contains(NEW_TIMEOUT);
    let chat = world.chat("by-file");
    chat.start("startup");
    assert!(has_both(&read(&chat, "hooks.rs")));
    assert!(!read(&world.chat("newer"), "other.rs").contains(TIMEOUT));
    world.ok(&["pin", "1"]);
    assert!(has_both(&world.chat("pinned").start("startup")));
}

#[test]
fn a_start_has_the_constraints_the_general_notes_and_the_tasks_of_its_side_branch() {
    let world = World::new();
    world.git(&["checkout", "-q", "-b", "billing"]);
    let marked =
        "CONSTRAINT: short subjects\nNOTE: the hook lints all\nTODO: dry it\nDECISION: tabs";
    world.chat("old").user("ok").assistant(marked).stop();
    bury(&world);
    let held = |id| {
        let opening = world.chat(id).start("startup");
        ["short subjects", "hook lints", "dry it", "tabs"].map(|words| opening.contains(words))
    };
    assert_eq!(held("same"), [true, true, true, false]);
    world.git(&["checkout", "-q", "-b", "other"]);
    assert_eq!(held("other"), [true, true, false, false]);
}
