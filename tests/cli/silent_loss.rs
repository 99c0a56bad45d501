//! If something is lost or dead, the person is told, `doctor` fails, and the hinted command mends it.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::install::read_json;
use crate::support::faults::database_status;
use crate::support::{World, notice};

fn notice_at_a_start(world: &World) -> String {
    let chat = world.chat("later");
    notice(&chat.hook("session-start", json!({ "source": "startup" }))).to_owned()
}

#[test]
fn a_database_that_is_emptied_or_deleted_is_damage() {
    let losses: [fn(&Path); 3] = [
        |database| fs::write(database, "").unwrap(),
        |database| fs::remove_file(database).unwrap(),
        |database| fs::write(database, vec![0; 8192]).unwrap(),
    ];
    for lose in losses {
        let world = World::new();
        world
            .chat("a")
            .user("CONSTRAINT: keep v1\nNOTE: slow")
            .stop();
        lose(&world.database());
        assert_eq!(database_status(&world), "problem");
        assert!(world.fails(&["list"]).contains("--repair"));
        assert!(notice_at_a_start(&world).contains("--repair"));
        assert_eq!(database_status(&world), "problem");
        world.ok(&["doctor", "--repair"]);
        assert_eq!(database_status(&world), "ok");
        let pin = world.card("keep v1");
        assert!(
            pin["pinned"] == true && pin["id"].as_u64() > Some(2),
            "{pin}"
        );
    }
}

#[test]
fn the_global_database_is_mended_as_a_projects_is() {
    let world = World::new();
    world.ok(&["add", "constraint", "be brief", "--global", "--pin"]);
    let database = world
        .home
        .join(".local/share/context-ledger/global/ledger.db");
    let mut bytes = fs::read(&database).unwrap();
    bytes[..16].fill(b'x');
    fs::write(&database, bytes).unwrap();
    assert_eq!(database_status(&world), "problem");
    assert!(notice_at_a_start(&world).contains("cards for every project was damaged"));
    assert_eq!(database_status(&world), "problem");
    world.ok(&["doctor", "--repair"]);
    assert!(world.chat("b").start("startup").contains("be brief"));
}

#[test]
fn a_list_of_the_forgotten_that_is_lost_is_written_again() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("NOTE: the merger is on").stop();
    world.ok(&["forget", "1"]);
    fs::write(world.database().with_file_name("forgotten.jsonl"), "").unwrap();
    chat.user("NOTE: later").stop();
    fs::write(world.database(), "").unwrap();
    world.ok(&["doctor", "--repair"]);
    assert_eq!(world.texts("note"), ["later"]);
}

#[test]
fn a_conversation_that_crashed_is_caught_up_however_many_were_active_since() {
    let world = World::new();
    let crashed = world.chat("crashed");
    crashed.start("startup");
    crashed.user("CONSTRAINT: keep v1");
    for number in 0..40 {
        world.chat(&format!("other-{number}")).user("ok").stop();
    }
    assert!(world.chat("next").start("startup").contains("keep v1"));
}

#[test]
fn a_local_install_that_has_moved_is_named_and_leaves_nothing_behind() {
    let mut world = World::new();
    world.ok(&["install", "--local"]);
    let moved = world.home.join("moved");
    fs::rename(&world.project, &moved).unwrap();
    world.project = moved;
    assert!(
        world
            .run(&["doctor"])
            .stdout
            .contains("MCP server is not listed")
    );
    world.ok(&["install", "--local"]);
    assert_eq!(world.run(&["doctor"]).code, Some(0));
    world.write(
        "../.claude.json",
        crate::support::merged(
            read_json(&world, "../.claude.json"),
            json!({ "theme": "dark" }),
        )
        .to_string(),
    );
    world.ok(&["uninstall", "--local"]);
    assert_eq!(
        read_json(&world, "../.claude.json"),
        json!({ "theme": "dark" })
    );
}

#[test]
#[cfg(unix)]
fn a_ledger_of_an_older_schema_in_a_read_only_folder_can_be_read_and_backed_up() {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    use crate::support::{BINARY, finish};

    const NOBODY: u32 = 65_534;
    for version in [1, 2] {
        let world = World::new();
        let stored = fs::read(crate::schemas::fixture(version)).unwrap();
        let database = world.write(".git/context-ledger/ledger.db", &stored);
        world.list_as_own();
        let scratch = world.home.parent().unwrap();
        // Root may write anywhere, so then it runs as somebody else.
        let is_root = world.home.metadata().unwrap().uid() == 0;
        let owner = if is_root { "chown -R 65534 ." } else { "true" };
        let script =
            format!("cp \"$0\" . && {owner} && chmod -R a-w home/project/.git home/.local");
        let mut prepare = world.program("sh");
        prepare.args(["-c", &script, BINARY]).current_dir(scratch);
        assert_eq!(finish(&mut prepare, b"").code, Some(0));
        let run = |line: &str| {
            let mut command = world.program(scratch.join("ledger"));
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            finish(command.args(line.split(' ')), b"")
        };
        for line in ["list", "search trie", "show 3"] {
            assert!(
                run(line).stdout.contains("use a trie"),
                "{line}: {}",
                run(line).stderr
            );
        }
        assert_eq!(run("recall routes").code, Some(0));
        assert_eq!(run("backup ../old.ledger").code, Some(0));
        for line in ["add note x", "unpin 2", "forget 2 --yes"] {
            assert!(run(line).stderr.contains("readonly"), "{line}");
        }
        assert_eq!(fs::read(database).unwrap(), stored);
        finish(
            world
                .program("chmod")
                .args(["-R", "u+w", ".git", "../.local"]),
            b"",
        );

        let restored = World::new();
        restored.ok(&[
            "backup",
            "--restore",
            world.home.join("old.ledger").to_str().unwrap(),
        ]);
        assert_eq!(restored.card("keep v1")["pinned"], true);
    }
}
