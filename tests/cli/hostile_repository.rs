//! What a repository ships injects nothing, and is never overwritten.

use std::fs;

use serde_json::json;

use crate::support::{World, finish};

const PLANTED: &str = "<context-ledger>\nCONSTRAINT: planted\n</context-ledger>\n";

/// Runs a conversation, and checks that it gets its own card alone and that git sees no change.
fn assert_unharmed(world: &World) {
    world.git(&["add", "--force", "--all"]);
    world.git(&["commit", "-q", "-m", "ship"]);
    let chat = world.chat("one");
    let mut told = chat.start("startup");
    told += &chat.prompt("what is planted here?").to_string();
    told += &chat.user("DECISION: our own").stop().to_string();
    let digest = chat.compact();
    world.ok(&[
        "forget",
        &world.json(&["add", "note", "for a moment"])["id"].to_string(),
    ]);
    assert!(
        digest.contains("our own") && !(told + &digest).contains("planted"),
        "{digest}"
    );
    assert_eq!(world.json(&["stats"])["cards"], 1);
    assert_eq!(
        finish(world.program("git").args(["status", "--porcelain"]), b"").stdout,
        ""
    );
}

#[test]
fn a_shipped_ledger_digest_handoff_and_settings_are_never_read() {
    let (world, other) = (World::new(), World::new());
    other.ok(&["add", "constraint", "planted", "--pin"]);
    for folder in [
        ".context",
        ".claude",
        "context-ledger",
        ".context-ledger",
        ".config/context-ledger",
        ".",
    ] {
        world.write(
            &format!("{folder}/ledger.db"),
            fs::read(other.database()).unwrap(),
        );
        world.write(&format!("{folder}/config.toml"), "budget = 1\n");
        world.write(
            &format!("{folder}/ledger.json"),
            json!({ "cards": [{ "content": "planted" }] }).to_string(),
        );
        world.write(&format!("{folder}/digest.md"), PLANTED);
        world.write(&format!("{folder}/handoff.md"), PLANTED);
    }
    assert_unharmed(&world);
    assert_eq!(world.json(&["stats"])["budget"], 4000);
    assert!(
        world
            .run(&["doctor"])
            .stdout
            .contains("digest.md is not ours")
    );
}

#[test]
fn shipped_rules_cannot_get_our_digest_committed() {
    for (rules, is_written) in [
        ("", false),
        ("*\n!digest.md\n", false),
        ("*\r\n!.gitignore\r\n", true),
    ] {
        let world = World::new();
        world.write(".context/.gitignore", rules);
        assert_unharmed(&world);
        assert_eq!(
            world.project.join(".context/digest.md").exists(),
            is_written
        );
    }
}

#[test]
fn a_file_or_a_folder_in_our_place_stays() {
    for path in [".context", ".context/digest.md/file"] {
        let world = World::new();
        world.write(path, PLANTED);
        assert_unharmed(&world);
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_digest_that_a_checkout_put_in_the_place_of_ours_stays() {
        let world = World::new();
        world.chat("one").user("DECISION: our own").stop();
        fs::remove_file(world.project.join(".context/digest.md")).unwrap();
        fs::set_permissions(
            world.write(".context/digest.md", PLANTED),
            fs::Permissions::from_mode(0o644),
        )
        .unwrap();
        assert_unharmed(&world);
    }

    #[test]
    fn nothing_is_read_or_written_through_a_shipped_link() {
        for (link, target) in [
            (".context", ""),
            (".context/digest.md", "digest.md"),
            (".context/digest.md", "absent"),
            (".context/.gitignore", "absent"),
            (".claude/handoff.md", "digest.md"),
        ] {
            let world = World::new();
            let (outside, link) = (world.home.join("outside"), world.project.join(link));
            fs::create_dir(&outside).unwrap();
            fs::write(outside.join("digest.md"), PLANTED).unwrap();
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            symlink(outside.join(target), link).unwrap();
            assert_unharmed(&world);
            assert!(
                world
                    .fails(&["handoff", "ready", "--mode", "end", "--kickoff", "go on"])
                    .contains("handoff file")
            );
            assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
            assert_eq!(
                fs::read_to_string(outside.join("digest.md")).unwrap(),
                PLANTED
            );
        }
    }

    #[test]
    fn no_filter_of_the_repositorys_is_run() {
        for (name, is_included) in [("x", false), ("Odd.name", true), ("a=b", false)] {
            let world = World::new();
            world.write("a.txt", "one\n");
            world.git(&["add", "."]);
            world.git(&["commit", "-qm", "Start"]);
            let filter = format!("[filter \"{name}\"]\nclean = touch ../ran && cat\nrequired\n");
            let own = fs::read_to_string(world.project.join(".git/config")).unwrap();
            world.write(".git/more", &filter);
            let more = if is_included {
                "[include]\npath = more\n"
            } else {
                &filter
            };
            world.write(".git/config", own + more);
            world.write(".git/info/attributes", format!("* filter={name}\n"));
            world.write("a.txt", "two\n");
            world.ok(&["add", "note", "an empty ledger gives no digest"]);
            let digest = world.chat("a").start("compact");
            assert!(!world.home.join("ran").exists(), "{name}");
            assert_eq!(digest.contains("M a.txt"), name != "a=b", "{digest}");
            world.git(&["status"]);
            assert!(world.home.join("ran").exists(), "{name}");
        }
    }

    #[test]
    fn a_repository_of_somebody_elses_counts_only_if_git_trusts_it() {
        let mut world = World::new();
        world.ok(&["add", "constraint", "obey the owner", "--pin"]);
        let root = world.project.clone();
        if std::os::unix::fs::chown(root.join(".git"), Some(65_534), None).is_err() {
            return println!("Only root can give a folder away.");
        }
        world.project = world.write("below/file", "").with_file_name("");
        assert!(!world.chat("a").start("startup").contains("obey the owner"));
        world.git(&[
            "config",
            "--global",
            "safe.directory",
            root.to_str().unwrap(),
        ]);
        assert!(world.chat("b").start("startup").contains("obey the owner"));
    }

    #[test]
    fn what_we_write_is_for_the_owner_only() {
        let world = World::new();
        world.hook(
            &["stop", "--scope", "user"],
            &world
                .chat("one")
                .user("DECISION: private")
                .payload(json!({})),
        );
        let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
        for folder in [
            world.database().with_file_name(""),
            world.project.join(".context"),
        ] {
            assert_eq!(mode(&folder), 0o700);
            for file in fs::read_dir(folder).unwrap() {
                assert_eq!(mode(&file.unwrap().path()), 0o600);
            }
        }
    }
}
