//! Installs whose hooks file is wholly ours, and `--host all`.

use std::fs;

use serde_json::json;

use crate::doctor::verdict;
use crate::install::{assert_tree, read, read_json, tree};
use crate::support::{World, text};

const OWN_FILES: [(&str, &str); 2] = [
    ("copilot", ".github/hooks/context-ledger.json"),
    ("opencode", ".opencode/plugins/context-ledger.ts"),
];

#[test]
fn installing_twice_and_uninstalling_leave_the_clients_files_as_they_were() {
    for (host, _) in OWN_FILES {
        for scope in [&[][..], &["--global"]] {
            let world = World::new();
            world.write(".github/hooks/theirs.json", "{}");
            world.write(".opencode/plugins/theirs.ts", "export {}");
            world.write(
                "../.copilot/mcp-config.json",
                "{\r\n\t\"mcpServers\": {}\r\n}",
            );
            world.write(
                "../.copilot/settings.json",
                "// Mine.\n{ \"theme\": \"dark\" }\n",
            );
            let before = tree(&world.home);
            let status: &[&str] = if scope.is_empty() {
                &[]
            } else {
                &["--statusline"]
            };
            let install = [&["install", "--host", host], scope, status].concat();
            assert_eq!(world.json(&install)["checks"].as_array().unwrap().len(), 6);
            assert_eq!(world.json(&install)["files"], json!([]));
            assert_eq!(verdict(&world, "hooks").0, "ok");
            world.ok(&[&["uninstall", "--host", host], scope].concat());
            assert_tree(&world, &before);
        }
    }
}

#[test]
fn our_file_is_known_as_a_checkout_saves_it_and_anothers_is_left_alone() {
    for (host, file) in OWN_FILES {
        let world = World::new();
        world.ok(&["install", "--host", host]);
        let saved = read(&world, file).replace('\n', "\r\n");
        world.write(file, format!("\u{feff}{saved}"));
        assert_eq!(world.json(&["install", "--host", host])["files"], json!([]));
        world.ok(&["uninstall", "--host", host]);
        assert!(!world.project.join(file).exists());

        world.write(file, "{ \"mine\": true }");
        assert!(
            world
                .fails(&["install", "--host", host])
                .contains("is not ours")
        );
        world.ok(&["uninstall", "--host", host]);
        assert_eq!(read(&world, file), "{ \"mine\": true }");
    }
}

#[test]
fn a_committed_flat_file_has_a_command_for_each_shell() {
    let world = World::new();
    world.ok(&["install", "--host", "copilot"]);
    let gate = &read_json(&world, OWN_FILES[0].1)["hooks"]["preToolUse"][0];
    for shell in ["bash", "powershell"] {
        let command = text(&gate[shell]);
        assert!(
            command.contains("hook gate --host copilot") && command.ends_with("exit 0"),
            "{command}"
        );
    }
    assert!(
        world
            .fails(&["install", "--host", "copilot", "--statusline"])
            .contains("--global")
    );
}

#[test]
fn all_sets_up_each_client_that_is_there_and_one_failure_stops_no_other() {
    let mut world = World::new();
    world.set("PATH", "/no-such-folder");
    assert!(
        world
            .fails(&["install", "--host", "all"])
            .contains("found no agent")
    );
    for folder in [".claude", ".copilot", ".config/opencode"] {
        fs::create_dir_all(world.home.join(folder)).unwrap();
    }
    let before = tree(&world.home);
    let said = world.ok(&["install", "--host", "all", "--global", "--statusline"]);
    for title in ["Claude Code", "Copilot CLI", "OpenCode"] {
        assert!(said.contains(&format!("Installed for {title}")), "{said}");
    }
    assert!(said.contains("Not on this machine: codex, gemini."));
    world.ok(&["uninstall", "--host", "all", "--global"]);
    assert_tree(&world, &before);

    world.write(".claude/settings.json", "{");
    let ran = world.run(&["install", "--host", "all"]);
    assert!(ran.code == Some(1) && ran.stdout.contains("Failed for claude"));
    assert!(
        OWN_FILES
            .iter()
            .all(|(_, file)| world.project.join(file).exists())
    );
}
