//! `doctor` is never "ok" about a setup that does not work.

use serde_json::{Value, json};

use crate::support::{World, text};

/// The worst status of the checks of this name, and all that they say.
pub fn verdict(world: &World, name: &str) -> (String, String) {
    let report: Value = serde_json::from_str(&world.run(&["doctor", "--json"]).stdout).unwrap();
    let checks = report["checks"].as_array().unwrap().iter();
    let named: Vec<_> = checks.filter(|check| check["name"] == name).collect();
    let worst = ["problem", "warning", "ok"]
        .into_iter()
        .find(|status| named.iter().any(|check| check["status"] == *status));
    let details: Vec<_> = named.iter().map(|check| text(&check["detail"])).collect();
    (worst.unwrap_or("absent").into(), details.join("\n"))
}

fn edit_json(world: &World, path: &str, change: impl FnOnce(&mut Value)) {
    let old = std::fs::read(world.project.join(path)).unwrap();
    let mut content = serde_json::from_slice(&old).unwrap();
    change(&mut content);
    world.write(path, content.to_string());
}

#[test]
fn an_install_that_lacks_hooks_is_told_which() {
    let world = World::new();
    world.ok(&["install"]);
    edit_json(&world, ".claude/settings.json", |settings| {
        settings["hooks"]["PostToolUse"] = json!([]);
        settings["hooks"]["SubagentStart"] = json!([]);
    });
    let (status, said) = verdict(&world, "hooks");
    assert_eq!(status, "problem");
    assert!(said.contains("after-tool") && said.contains("subagent-start"));
    world.ok(&["install"]);
    assert_eq!(verdict(&world, "hooks").0, "ok");
}

#[test]
fn the_projects_server_needs_approval() {
    let world = World::new();
    world.ok(&["install"]);
    let mut seen = vec![verdict(&world, "approval").0];
    for list in ["enabledMcpjsonServers", "disabledMcpjsonServers"] {
        world.write(
            ".claude/settings.local.json",
            json!({ list: ["context-ledger"] }).to_string(),
        );
        seen.push(verdict(&world, "approval").0);
    }
    assert_eq!(seen, ["warning", "absent", "problem"]);
}

#[test]
fn a_folder_that_the_client_does_not_trust_runs_no_hooks() {
    for (host, file, refusal) in [
        (
            "codex",
            "../.codex/config.toml",
            "[projects.\"@\"]\ntrust_level = 'untrusted'",
        ),
        (
            "gemini",
            "../.gemini/trustedFolders.json",
            r#"{"@": "DO_NOT_TRUST"}"#,
        ),
    ] {
        let world = World::new();
        world.ok(&["install", "--host", host]);
        assert_eq!(verdict(&world, "approval").0, "warning");
        world.write(
            file,
            refusal.replace('@', &crate::support::escaped(&world.project)),
        );
        assert_eq!(verdict(&world, "approval").0, "problem");
    }
}

#[test]
fn prompts_that_are_not_heard_are_named_with_the_cause() {
    let world = World::new();
    world
        .chat("unwritten")
        .hook("stop", json!({ "last_assistant_message": "Done." }));
    let (status, said) = verdict(&world, "prompts");
    assert!(
        status == "problem" && said.contains("wrote no transcript"),
        "{said}"
    );

    let chat = world.chat("relayed");
    let relayed = json!({ "content": "<channel source=\"chat\">add paging</channel>" });
    chat.record(json!({ "type": "user", "isMeta": true, "message": relayed }))
        .assistant("Done.")
        .stop();
    assert!(verdict(&world, "prompts").1.contains("channel"));
    chat.user("add paging").assistant("Done.").stop();
    assert_eq!(verdict(&world, "prompts").0, "absent");
}
