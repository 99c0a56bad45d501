//! `ledger setup`, and programs that run from a package manager's cache.

use std::fs;

use serde_json::json;

use crate::install::{assert_tree, read_json, tree};
use crate::support::{World, text};

const SETTINGS: &str = "../.claude/settings.json";

fn with_a_past() -> World {
    let mut world = World::new();
    world.set("PATH", "/no-such-folder");
    world
        .chat("old")
        .user("DECISION: use tabs")
        .assistant("Fine.");
    world
}

#[test]
fn without_a_terminal_it_installs_for_every_folder_and_does_no_more() {
    let world = with_a_past();
    fs::create_dir(world.home.join(".codex")).unwrap();
    let before = tree(&world.home);
    let said = world.ok(&["setup"]);
    for words in [
        "Installed for Claude Code",
        "Installed for Codex",
        "backfill` would read 1 earlier conversation.",
        "Try this: start `claude`",
    ] {
        assert!(said.contains(words), "{said}");
    }
    let settings = read_json(&world, SETTINGS);
    assert!(settings["hooks"]["Stop"].is_array() && settings["statusLine"].is_null());
    assert!(!world.project.join(".claude").exists() && !world.database().exists());
    world.ok(&["uninstall", "--host", "all", "--global"]);
    assert_tree(&world, &before);
}

#[test]
fn flags_take_the_place_of_answers_and_a_second_run_changes_nothing() {
    let world = with_a_past();
    let setup = ["setup", "--statusline", "--backfill"];
    let first = world.json(&setup);
    assert_eq!(first["backfill"]["conversations"], 1);
    assert!(text(&first["try"]).contains(" recall "), "{first}");
    assert_eq!(world.texts("decision"), ["use tabs"]);
    assert!(text(&read_json(&world, SETTINGS)["statusLine"]["command"]).contains("statusline"));

    let second = world.json(&setup);
    assert_eq!(second["install"]["hosts"][0]["files"], json!([]));
    assert_eq!(second["backfill"]["new_cards"], 0);
}

#[test]
fn it_fails_without_a_client_and_names_settings_that_it_cannot_read() {
    let mut world = World::new();
    world.set("PATH", "/no-such-folder");
    assert!(world.fails(&["setup"]).contains("found no agent"));
    world.write(SETTINGS, "{");
    let ran = world.run(&["setup"]);
    assert_eq!(ran.code, Some(1));
    assert!(ran.stdout.contains("settings.json"), "{}", ran.stdout);
    assert!(!ran.stdout.contains("Try this"), "{}", ran.stdout);
}

#[cfg(unix)]
mod from_a_cache {
    use std::fs;
    use std::path::PathBuf;

    use serde_json::json;

    use crate::install_commands::{copy_program, hook_command, injected, run_line};
    use crate::support::{World, finish};

    const KEPT: &str = ".local/share/context-ledger/bin/context-ledger";

    fn cached(world: &World) -> PathBuf {
        copy_program(
            world,
            &world.home.join(".npm/node_modules/a/context-ledger"),
        )
    }

    #[test]
    fn a_newer_package_renews_the_kept_copy_and_an_older_one_leaves_it() {
        let world = World::new();
        let program = cached(&world);
        let run = |verb| assert_eq!(finish(world.program(&program).arg(verb), b"").code, Some(0));
        let kept = world.home.join(KEPT);
        run("list");
        assert!(!kept.exists());
        run("install");
        for (version, is_renewed) in [("0.1.9", true), ("0.10.0", false), ("garbage", true)] {
            fs::write(&kept, "another release").unwrap();
            fs::write(kept.with_file_name("version"), version).unwrap();
            run("list");
            assert_eq!(
                fs::read(&kept).unwrap() == fs::read(&program).unwrap(),
                is_renewed
            );
        }
    }

    #[test]
    fn a_kept_copy_that_is_cut_short_is_a_problem_and_is_replaced() {
        let world = World::new();
        let program = cached(&world);
        let install = || finish(world.program(&program).args(["install", "--global"]), b"").code;
        let whole = fs::read(&program).unwrap();
        assert_eq!(install(), Some(0));
        for length in [0, whole.len() / 2] {
            fs::write(world.home.join(KEPT), &whole[..length]).unwrap();
            assert!(length > 0 || world.run(&["doctor"]).code == Some(1));
            assert_eq!(install(), Some(0));
            assert!(fs::read(world.home.join(KEPT)).unwrap() == whole);
        }
    }

    #[test]
    fn a_teammates_hooks_leave_the_cache_after_their_first_start() {
        let mut world = World::new();
        let mine = copy_program(&world, &world.home.join("mine/context-ledger"));
        assert_eq!(
            finish(world.program(&mine).arg("install"), b"").code,
            Some(0)
        );
        fs::remove_file(mine).unwrap();
        let theirs = cached(&world);
        world.set("PATH", theirs.parent().unwrap().to_str().unwrap());
        let line = hook_command(&world, crate::install::SETTINGS, "SessionStart");
        let start = |id| {
            let payload = world.chat(id).payload(json!({ "source": "startup" }));
            injected(&run_line(&world, &line, &payload))
        };
        assert!(start("one").contains("DECISION:"));
        fs::remove_file(theirs).unwrap();
        assert!(start("two").contains("DECISION:"));
    }
}
