//! The commands that `ledger install` writes, run as a host runs them, and installs that go wrong.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};

use crate::install::{FOREIGN, SETTINGS, assert_tree, read, read_json, tree};
use crate::support::{BINARY, Ran, World, context, finish, start, text};

/// A second copy of the program. `cp` makes it, because a file that this process has open for
/// writing cannot be run while another test's thread forks.
pub fn copy_program(world: &World, to: &Path) -> PathBuf {
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    assert_eq!(
        finish(world.program("cp").arg(BINARY).arg(to), b"").code,
        Some(0)
    );
    to.to_owned()
}

pub fn hook_command(world: &World, file: &str, event: &str) -> String {
    text(&read_json(world, file)["hooks"][event][0]["hooks"][0]["command"]).to_owned()
}

pub fn run_line(world: &World, line: &str, payload: &Value) -> Ran {
    finish(
        world.program("/bin/sh").args(["-c", line]),
        payload.to_string().as_bytes(),
    )
}

pub fn injected(ran: &Ran) -> String {
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));
    context(&serde_json::from_str(&ran.stdout).unwrap_or_default()).to_owned()
}

#[test]
fn the_commands_work_from_an_awkward_path_and_are_silent_without_the_program() {
    for (scope, settings, servers) in [
        ("--host=claude", SETTINGS, ".mcp.json"),
        ("--global", "../.claude/settings.json", "../.claude.json"),
    ] {
        let mut world = World::new();
        world.set("PATH", "/usr/bin:/bin");
        let program = copy_program(&world, &world.home.join("it's \"$HOME\" `a b`; \\é/ledger"));
        let ran = finish(world.program(&program).args(["install", scope]), b"");
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
        world.ok(&["add", "decision", "use tabs"]);
        let (line, chat) = (
            hook_command(&world, settings, "SessionStart"),
            world.chat("one"),
        );
        for source in ["startup", "resume", "clear", "compact"] {
            assert!(
                injected(&run_line(
                    &world,
                    &line,
                    &chat.payload(json!({ "source": source }))
                ))
                .contains("use tabs")
            );
        }

        let server = &read_json(&world, servers)["mcpServers"]["context-ledger"];
        let mut command = world.program(text(&server["command"]));
        command.args(server["args"].as_array().unwrap().iter().map(text));
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
        assert!(
            finish(&mut command, format!("{request}\n").as_bytes())
                .stdout
                .contains("handoff_ready")
        );

        assert_eq!(world.json(&["doctor"])["checks"][0]["status"], "ok");
        fs::remove_file(&program).unwrap();
        let ran = run_line(&world, &line, &json!({}));
        assert_eq!(
            (ran.code, ran.stdout + &ran.stderr),
            (Some(0), String::new())
        );
        assert!(
            world
                .run(&["doctor"])
                .stdout
                .contains("names a program that is not there")
        );

        // An install by another copy takes over the same entries.
        world.ok(&["install", scope]);
        assert_eq!(
            read_json(&world, settings)["hooks"]["Stop"]
                .as_array()
                .unwrap()
                .len(),
            1
        );
        assert!(!read(&world, settings).contains("a b") && !read(&world, servers).contains("a b"));
    }
}

#[test]
fn a_teammate_with_the_program_elsewhere_runs_the_committed_command() {
    let mut world = World::new();
    let mine = copy_program(&world, &world.home.join("bin/ledger"));
    assert_eq!(
        finish(world.program(&mine).arg("install"), b"").code,
        Some(0)
    );
    assert!(!read(&world, SETTINGS).contains(world.home.to_str().unwrap()));
    fs::create_dir(world.home.join("theirs")).unwrap();
    fs::rename(mine, world.home.join("theirs/context-ledger")).unwrap();
    world.set(
        "PATH",
        &format!("{}/theirs:/usr/bin:/bin", world.home.display()),
    );
    let payload = world.chat("one").payload(json!({ "source": "startup" }));
    assert!(
        injected(&run_line(
            &world,
            &hook_command(&world, SETTINGS, "SessionStart"),
            &payload
        ))
        .contains("DECISION")
    );
}

#[test]
fn installed_in_every_scope_and_as_a_plugin_one_hook_injects() {
    let world = World::new();
    for flag in ["--host=claude", "--local", "--global", "--plugin"] {
        world.ok(&["install", flag]);
    }
    let plugin = ".claude/skills/context-ledger/hooks/hooks.json";
    let lines = [
        SETTINGS,
        ".claude/settings.local.json",
        "../.claude/settings.json",
        plugin,
    ]
    .map(|file| hook_command(&world, file, "SessionStart"));
    world.ok(&["add", "decision", "use tabs"]);
    for id in ["one", "two", "three"] {
        let payload = world
            .chat(id)
            .payload(json!({ "source": "startup" }))
            .to_string();
        let running = lines.each_ref().map(|line| {
            start(
                world.program("/bin/sh").args(["-c", line]),
                payload.as_bytes(),
            )
        });
        let digests = running.map(|child| injected(&child.wait_with_output().unwrap().into()));
        assert_eq!(digests.concat().matches("use tabs").count(), 1);
    }
}

#[test]
fn a_failed_self_check_takes_the_install_back() {
    let world = World::new();
    world.write(SETTINGS, FOREIGN);
    let program = copy_program(&world, &world.home.join("bin/ledger"));
    for (script, cause) in [
        ("exit 0", "gave no digest"),
        (
            "echo broken >&2; exit 3",
            "the prompt hook ended with exit status: 3: broken",
        ),
        (
            "CONTEXT_LEDGER_BUDGET=4000 exec \"${0%/*}/ledger\" \"$@\"",
            "a digest is over the budget",
        ),
    ] {
        let sibling = world.write("../bin/context-ledger", format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(sibling, fs::Permissions::from_mode(0o755)).unwrap();
        let before = tree(&world.home);
        let ran = finish(world.program(&program).arg("install"), b"");
        assert!(
            ran.code == Some(1) && ran.stderr.contains(cause),
            "{}",
            ran.stderr
        );
        assert_tree(&world, &before);
    }
}

#[test]
fn links_and_modes_are_kept() {
    let world = World::new();
    let real = world.write("../dotfiles/settings.json", FOREIGN);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    let (link, twin) = (
        world.project.join(SETTINGS),
        world.write("../dotfiles/mcp.json", "{ }"),
    );
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink("../../dotfiles/settings.json", &link).unwrap();
    fs::hard_link(&twin, world.project.join(".mcp.json")).unwrap();
    for (verb, is_installed) in [("install", true), ("uninstall", false)] {
        world.ok(&[verb]);
        assert!(link.is_symlink());
        assert_eq!(
            (
                real.metadata().unwrap().mode() & 0o777,
                twin.metadata().unwrap().nlink()
            ),
            (0o640, 2)
        );
        assert_eq!(fs::read_to_string(&real).unwrap() != FOREIGN, is_installed);
        assert_eq!(fs::read_to_string(&twin).unwrap() != "{ }", is_installed);
    }
    fs::remove_file(&real).unwrap();
    assert!(world.fails(&["install"]).contains("is a link to nothing"));
}

#[test]
fn links_in_a_folder_that_claims_to_be_ours_lead_to_no_change() {
    for (link, target) in [("skills", "private"), (".mcp.json", "private/notes")] {
        let world = World::new();
        world.write("../private/notes", "mine");
        let notice = world.write(
            ".claude/skills/context-ledger/INSTALLED.txt",
            "Written by `ledger install`.",
        );
        symlink(world.home.join(target), notice.with_file_name(link)).unwrap();
        let before = tree(&world.home);
        assert!(
            world
                .fails(&["install", "--plugin"])
                .contains("is not ours")
        );
        world.ok(&["uninstall"]);
        assert_tree(&world, &before);
    }
}

#[test]
fn killed_at_any_moment_a_file_is_old_or_new_and_the_next_run_completes() {
    let mut world = World::new();
    let leftovers = tempfile::tempdir().unwrap();
    world.set("TMPDIR", leftovers.path().to_str().unwrap());
    world.write(SETTINGS, FOREIGN);
    // With a ledger's folder there already, a kill cannot leave the empty parents of the backups.
    world.write("../.local/share/context-ledger/other", "");
    let (old, first_write) = (
        tree(&world.home),
        world.home.join(".local/share/context-ledger/backups"),
    );
    let last_write = world.project.join(".claude/skills/wrap-up/SKILL.md");
    let start_writing = || {
        let mut child = start(&mut world.command(&["install"]), b"");
        while !first_write.exists() && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        (child, Instant::now())
    };
    let (mut child, began) = start_writing();
    while !last_write.exists() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    let writing = began.elapsed();
    assert!(child.wait().unwrap().success());
    let new = tree(&world.home);

    let mut seed = 7_u32;
    for _ in 0..10 {
        world.ok(&["uninstall"]);
        assert_tree(&world, &old);
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let (mut child, _) = start_writing();
        std::thread::sleep(writing * (seed >> 24) / 256);
        child.kill().and_then(|()| child.wait()).unwrap();
        for (path, content) in tree(&world.home)
            .iter()
            .filter(|(path, _)| new.contains_key(*path))
        {
            assert!(
                [&old, &new]
                    .iter()
                    .any(|state| state.get(path) == Some(content)),
                "{}",
                path.display()
            );
        }
        assert!(world.project.join(SETTINGS).exists());
        world.ok(&["install"]);
        assert_tree(&world, &new);
    }
}

#[test]
fn installs_that_run_at_once_take_turns() {
    let world = World::new();
    let running = ["--global", "--local", "--global"]
        .map(|flag| start(&mut world.command(&["install", flag]), b""));
    for ran in running.map(|child| Ran::from(child.wait_with_output().unwrap())) {
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    }
    assert_eq!(
        read(&world, "../.claude.json")
            .matches("\"context-ledger\":")
            .count(),
        2
    );
}

#[test]
fn the_settings_and_the_ledger_of_the_first_release_work_on_with_no_step() {
    let world = World::new();
    world.write(
        SETTINGS,
        include_str!("../fixtures/releases/0.1.0-settings.json"),
    );
    world.write(
        ".git/context-ledger/ledger.db",
        include_bytes!("../fixtures/schemas/1.db"),
    );
    world.list_as_own();
    copy_program(&world, &world.home.join("bin/context-ledger"));
    let fire = |event, payload| run_line(&world, &hook_command(&world, SETTINGS, event), &payload);

    let chat = world.chat("one");
    chat.user("Go on").assistant("DECISION: use tabs");
    assert_eq!(fire("Stop", chat.payload(json!({}))).code, Some(0));
    let digest = injected(&fire(
        "SessionStart",
        world.chat("two").payload(json!({ "source": "startup" })),
    ));
    assert!(
        digest.contains("keep v1") && digest.contains("use tabs"),
        "{digest}"
    );

    let settings = read_json(&world, SETTINGS);
    let status = run_line(
        &world,
        text(&settings["statusLine"]["command"]),
        &chat.payload(json!({})),
    );
    assert!(status.stdout.contains("1 pinned"), "{}", status.stdout);
    world.ok(&["uninstall"]);
    assert!(
        !world.project.join(SETTINGS).exists()
            || !read(&world, SETTINGS).contains("context-ledger")
    );
}
