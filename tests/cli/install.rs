//! `ledger install` and `uninstall`: what they do to settings, skills and folders.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{World, text};

pub const SETTINGS: &str = ".claude/settings.json";
pub const FOREIGN: &str = r#"{
    "permissions": { "allow": ["Bash(ls:*)"] },
    "statusLine": { "type": "command", "command": "my-status" },
    "hooks": {
        "SessionStart": [
            { "matcher": "startup", "hooks": [{ "type": "command", "command": "other-tool start" }] }
        ],
        "Stop": []
    }
}
"#;

/// Every file with its content, and every folder, below `folder`.
pub fn tree(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() {
            found.extend(tree(&path));
        }
        found.insert(path.clone(), fs::read(path).ok());
    }
    found
}

#[track_caller]
pub fn assert_tree(world: &World, expected: &BTreeMap<PathBuf, Option<Vec<u8>>>) {
    let found = tree(&world.home);
    let differ = Vec::from_iter(
        found
            .keys()
            .chain(expected.keys())
            .filter(|&path| found.get(path) != expected.get(path)),
    );
    assert!(differ.is_empty(), "these differ: {differ:#?}");
}

pub fn read(world: &World, path: &str) -> String {
    fs::read_to_string(world.project.join(path)).unwrap()
}

pub fn read_json(world: &World, path: &str) -> Value {
    serde_json::from_str(read(world, path).trim_start_matches('\u{feff}')).unwrap()
}

#[test]
fn other_tools_settings_stay_ours_are_added_once_and_uninstall_restores_the_bytes() {
    let one_line = serde_json::from_str::<Value>(FOREIGN).unwrap().to_string();
    for original in [
        FOREIGN.to_owned(),
        format!("\u{feff}{}", FOREIGN.replace('\n', "\r\n")),
        one_line,
    ] {
        let world = World::new();
        world.write(SETTINGS, &original);
        let (before, foreign) = (tree(&world.home), read_json(&world, SETTINGS));

        let report = world.json(&["install", "--statusline"]);
        assert_eq!(
            fs::read_to_string(text(&report["files"][0]["backup"])).unwrap(),
            original
        );
        assert!(
            report["notes"].to_string().contains("status line"),
            "{report}"
        );
        let (installed, merged) = (read(&world, SETTINGS), read_json(&world, SETTINGS));
        for kept in ["/permissions", "/statusLine", "/hooks/SessionStart/0"] {
            assert_eq!(merged.pointer(kept), foreign.pointer(kept));
        }
        assert_eq!(merged["hooks"]["Stop"].as_array().unwrap().len(), 1);
        let style = |text: &str| {
            (
                text.starts_with('\u{feff}'),
                text.replace("\r\n", "").contains('\n'),
            )
        };
        assert_eq!(style(&installed), style(&original));

        assert_eq!(world.json(&["install"])["files"], json!([]));
        assert_eq!(read(&world, SETTINGS), installed);
        world.ok(&["uninstall"]);
        assert_tree(&world, &before);
    }
}

#[test]
fn every_host_and_scope_installs_where_its_client_reads_and_leaves_nothing_behind() {
    let world = World::new();
    let before = tree(&world.home);
    for (flags, hooks, server, skills) in [
        ("", SETTINGS, ".mcp.json", ".claude"),
        (
            "--local",
            ".claude/settings.local.json",
            "../.claude.json",
            ".claude",
        ),
        (
            "--global",
            "../.claude/settings.json",
            "../.claude.json",
            "../.claude",
        ),
        (
            "--host codex",
            ".codex/hooks.json",
            ".codex/config.toml",
            ".codex",
        ),
        (
            "--host codex --global",
            "../.codex/hooks.json",
            "../.codex/config.toml",
            "../.codex",
        ),
        (
            "--host gemini",
            ".gemini/settings.json",
            ".gemini/settings.json",
            ".gemini",
        ),
        (
            "--host Gemini --global",
            "../.gemini/settings.json",
            "../.gemini/settings.json",
            "../.gemini",
        ),
    ] {
        let with =
            |words: &[&'static str]| [words, &Vec::from_iter(flags.split_whitespace())].concat();
        let planned = world.json(&with(&["install", "--dry-run"]));
        assert_tree(&world, &before);
        let report = world.json(&with(&["install"]));
        assert_eq!(
            (&report["files"], report["checks"].as_array().unwrap().len()),
            (&planned["files"], 6)
        );

        let (host, scope) = (text(&report["host"]), text(&report["scope"]));
        // As a line, or on Windows as a list of arguments.
        let written = read(&world, hooks);
        let words = Vec::from_iter(written.split_whitespace())
            .join(" ")
            .replace("\", \"", " ");
        assert!(
            words.contains(&format!("hook stop --host {host} --scope {scope}")),
            "{flags}"
        );
        assert!(read(&world, server).contains("mcp"), "{flags}");
        assert!(
            read(&world, &format!("{skills}/skills/context-check/SKILL.md"))
                .replace(".exe", "")
                .contains("ledger check"),
            "{flags}"
        );
        assert_eq!(world.json(&["doctor"])["checks"][0]["status"], "ok");

        let installed = tree(&world.home);
        world.ok(&with(&["uninstall", "--dry-run"]));
        assert_tree(&world, &installed);
        world.ok(&with(&["uninstall"]));
        assert_tree(&world, &before);
    }
}

#[test]
fn installs_that_share_files_come_out_in_any_order() {
    for order in [
        ["--local", "--global", "--host=claude"],
        ["--host=claude", "--global", "--local"],
    ] {
        let world = World::new();
        world.write("../.claude.json", r#"{"projects": {}, "userID": "x"}"#);
        let state = read_json(&world, "../.claude.json");
        for flag in ["--local", "--global", "--host=claude"] {
            world.ok(&["install", flag]);
        }
        assert!(
            !world
                .project
                .join(".claude/skills/ledger/.gitignore")
                .exists()
        );
        for flag in order {
            assert!(
                world
                    .project
                    .join(".claude/skills/ledger/SKILL.md")
                    .exists()
            );
            world.ok(&["uninstall", flag]);
        }
        assert_eq!(
            read_json(&world, "../.claude.json")["userID"],
            state["userID"]
        );
        assert!(!read(&world, "../.claude.json").contains("ledger"));
        assert!(
            [".claude", "../.claude", "../.local"]
                .iter()
                .all(|folder| !world.project.join(folder).exists())
        );
    }
}

#[test]
fn a_file_that_cannot_be_edited_is_refused_with_its_line_before_anything_is_written() {
    let utf16 = Vec::from_iter("\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes));
    for (host, file, content, cause) in [
        (
            "claude",
            SETTINGS,
            &b"{\n  \"model\": \"x\",\n  oops\n}"[..],
            "settings.json, line 3: ",
        ),
        (
            "claude",
            SETTINGS,
            b"{\n  \"hooks\": []\n}",
            "line 2: \"hooks\" is an array, but should be an object",
        ),
        (
            "claude",
            SETTINGS,
            b"{\n\"a\": \"caf\xe9\"}",
            "is not UTF-8 in line 2",
        ),
        ("claude", SETTINGS, &utf16, "is UTF-16"),
        (
            "claude",
            ".mcp.json",
            b"{ // mine\n}",
            ".mcp.json, line 1: Comments",
        ),
        (
            "claude",
            ".claude/settings.json/file",
            b"",
            "not a regular file",
        ),
        (
            "codex",
            ".codex/config.toml",
            b"model = 'x'\nmodel = 'y'\n",
            "config.toml, line 2: duplicate key",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            b"// mine\n{\"mcpServers\": 1}",
            "line 2: \"mcpServers\" is a number",
        ),
    ] {
        let world = World::new();
        world.write(file, content);
        let before = tree(&world.home);
        let message = world.fails(&["install", "--host", host]);
        assert!(message.contains(cause), "{message}");
        assert_tree(&world, &before);
    }
}

#[test]
fn a_flag_that_the_host_cannot_serve_is_refused() {
    let world = World::new();
    for flag in ["--local", "--plugin", "--statusline"] {
        assert!(
            world
                .fails(&["install", "--host", "codex", flag])
                .contains(&format!("Leave out {flag}"))
        );
    }
    assert_eq!(world.run(&["install", "--local", "--global"]).code, Some(2));
}

#[test]
fn an_old_narrow_matcher_is_found_by_doctor_and_upgraded() {
    let world = World::new();
    let old = json!([{ "matcher": "compact", "hooks": [{ "type": "command", "command": "/gone/ledger hook session-start" }] }]);
    world.write(
        SETTINGS,
        json!({ "hooks": { "SessionStart": old } }).to_string(),
    );
    assert!(
        world
            .run(&["doctor"])
            .stdout
            .contains("names a program that is not there")
    );

    world.ok(&["install"]);
    let mut settings = read_json(&world, SETTINGS);
    let groups = settings["hooks"]["SessionStart"].as_array().unwrap();
    let starts = Vec::from_iter(
        groups
            .iter()
            .filter(|group| group.to_string().contains("hook session-start")),
    );
    assert!(
        starts.len() == 1
            && starts[0].get("matcher").is_none()
            && !settings.to_string().contains("/gone/")
    );

    settings["hooks"]["SessionStart"][0]["matcher"] = "startup".into();
    world.write(SETTINGS, settings.to_string());
    let doctor = world.run(&["doctor"]);
    assert!(
        doctor.code == Some(1)
            && doctor
                .stdout
                .contains(": session-start. Run `ledger install`"),
        "{}",
        doctor.stdout
    );
    world.ok(&["uninstall"]);
    assert_eq!(read(&world, SETTINGS), "{}");
    assert_eq!(world.json(&["doctor"])["checks"][0]["status"], "warning");
}

#[test]
fn after_a_change_by_the_person_uninstall_removes_only_our_entries() {
    let world = World::new();
    world.ok(&["install", "--statusline"]);
    assert!(text(&read_json(&world, SETTINGS)["statusLine"]["command"]).ends_with(" statusline"));
    world.write(
        SETTINGS,
        read(&world, SETTINGS).replacen('{', "{\n  \"model\": \"mine\",", 1),
    );
    world.write(".claude/skills/ledger/notes.txt", "mine");
    world.ok(&["uninstall"]);
    assert_eq!(read(&world, SETTINGS), "{\n  \"model\": \"mine\"\n}\n");
    assert_eq!(tree(&world.project.join(".claude/skills")).len(), 2);
}

#[test]
fn a_skill_or_a_status_line_that_is_not_ours_stays() {
    let world = World::new();
    world.write(".claude/skills/handoff/SKILL.md", "my own");
    world.write("../.claude/settings.json", FOREIGN);
    let before = tree(&world.home);
    let said = world.ok(&["install", "--statusline"]);
    assert!(
        said.contains("handoff is not ours") && said.contains("The status line in"),
        "{said}"
    );
    assert_eq!(read(&world, ".claude/skills/handoff/SKILL.md"), "my own");
    assert!(read_json(&world, SETTINGS).get("statusLine").is_none());
    world.ok(&["uninstall"]);
    assert_tree(&world, &before);
}

#[test]
fn the_plugin_holds_every_file_of_its_source_and_needs_no_settings() {
    let world = World::new();
    let before = tree(&world.home);
    world.ok(&["install", "--plugin", "--global"]);
    let folder = "../.claude/skills/context-ledger";
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("hooks/claude");
    for (file, _) in tree(&source)
        .iter()
        .filter(|(_, content)| content.is_some())
    {
        let installed = read(
            &world,
            &format!("{folder}/{}", file.strip_prefix(&source).unwrap().display()),
        );
        // The program is not on PATH, so nothing may call it by its bare name.
        for bare in [
            "'context-ledger'",
            "`context-ledger ",
            "(context-ledger ",
            "; context-ledger ",
            "\"command\": \"context-",
        ] {
            assert!(!installed.contains(bare), "{bare} in {}", file.display());
        }
    }
    assert!(read_json(&world, &format!("{folder}/hooks/hooks.json"))["modules"].is_array());
    assert!(!world.home.join(SETTINGS).exists());

    let retired = world.write(
        &format!("{folder}/skills/retired/SKILL.md"),
        "of an earlier release",
    );
    world.ok(&["install", "--plugin", "--global"]);
    assert!(!retired.parent().unwrap().exists());
    assert!(
        world
            .ok(&["uninstall"])
            .contains("run `ledger uninstall --global --plugin`")
    );
    world.ok(&["uninstall", "--global"]);
    assert_tree(&world, &before);

    world.write(&format!("{folder}/SKILL.md"), "my own");
    assert!(
        world
            .fails(&["install", "--plugin", "--global"])
            .contains("is not ours")
    );
}

#[test]
fn codex_keeps_the_place_of_other_hooks_and_its_approvals() {
    let world = World::new();
    let config = "# mine\r\nmodel = \
        'x'\r\n\r\n[hooks.state.\"hooks.json:stop:0:0\"]\r\ntrusted_hash = 'abc'";
    let other = json!({ "hooks": [{ "type": "command", "command": "other" }] });
    world.write("../.codex/config.toml", config);
    world.write(
        "../.codex/hooks.json",
        json!({ "hooks": { "Stop": [other] } }).to_string(),
    );
    let before = tree(&world.home);
    let bare = world.ok(&["install", "--global"]);
    assert!(
        bare.contains("run `ledger install --host codex --global`")
            && bare.trim_end().ends_with("`ledger backfill`.")
    );

    assert!(
        world
            .ok(&["install", "--host", "codex", "--global"])
            .contains("approve the hooks")
    );
    assert_eq!(
        read_json(&world, "../.codex/hooks.json")["hooks"]["Stop"][0],
        other
    );
    let added = read(&world, "../.codex/config.toml")
        .strip_prefix(config)
        .unwrap()
        .to_owned();
    assert!(
        added.starts_with("\r\n\r\n[mcp_servers.context-ledger]\r\n") && !added.contains("hooks"),
        "{added}"
    );
    world.ok(&["uninstall", "--host", "codex", "--global"]);
    world.ok(&["uninstall", "--global"]);
    assert_tree(&world, &before);
}

#[test]
fn gemini_keeps_its_comments_and_counts_in_milliseconds() {
    let mut world = World::new();
    world.set(
        "GEMINI_CLI_HOME",
        &world.home.join("moved").display().to_string(),
    );
    let (file, original) = (
        "../moved/.gemini/settings.json",
        "{\n  // why\n  \"ui\": {} /* and */\n}\n",
    );
    world.write(file, original);
    world.ok(&["install", "--host", "gemini", "--global"]);
    let installed = read(&world, file);
    assert!(
        installed.starts_with("{\n  // why\n  \"ui\": {}, /* and */\n")
            && installed.contains("\"timeout\": 30000")
    );
    world.ok(&["uninstall", "--host", "gemini", "--global"]);
    assert_eq!(read(&world, file), original);
}

#[test]
fn a_local_install_keeps_its_skills_out_of_git() {
    let world = World::new();
    world.ok(&["install", "--local"]);
    let status = world
        .program("git")
        .args(["status", "--porcelain", "-uall"])
        .output()
        .unwrap()
        .stdout;
    assert_eq!(
        String::from_utf8(status).unwrap(),
        "?? .claude/settings.local.json\n"
    );
}

#[test]
fn in_the_home_directory_an_install_is_global() {
    let mut world = World::new();
    world.project = world.home.clone();
    assert_eq!(world.json(&["install"])["scope"], "user");
    assert!(!world.home.join(".mcp.json").exists());
}

#[test]
fn a_local_server_in_a_linked_worktree_stands_under_the_main_checkout() {
    let mut world = World::new();
    world.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    world.git(&["worktree", "add", "-q", "../linked"]);
    let main = std::mem::replace(&mut world.project, world.home.join("linked"));
    world.ok(&["install", "--local"]);
    let state = read_json(&world, "../.claude.json");
    assert!(
        state["projects"][main.to_str().unwrap().replace('\\', "/")]["mcpServers"]["context-ledger"].is_object(),
        "{state}"
    );
    assert!(world.project.join(".claude/settings.local.json").exists());
}

#[test]
fn a_setting_that_stops_all_hooks_is_named() {
    let world = World::new();
    world.write("../.claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert!(
        world
            .ok(&["install"])
            .contains("sets disableAllHooks to true")
    );
    assert!(
        world
            .run(&["doctor"])
            .stdout
            .contains("sets disableAllHooks to true")
    );
    world.write(
        ".claude/settings.local.json",
        r#"{"disableAllHooks": false}"#,
    );
    assert_eq!(world.json(&["doctor"])["checks"][0]["status"], "ok");
}
