//! `config`, `curate`, `tune`, `doctor` and the log.

use std::fs;

use serde_json::{Value, json};

use crate::support::{World, text};

#[test]
fn config_set_refuses_a_bad_value_with_the_reason() {
    let world = World::new();
    for (key, value, reason) in [
        ("gate.threshold", "101", "from 1 to 100"),
        ("handoff.threshold", "4", "from 5 to 95"),
        ("budget", "-5", "whole number"),
        ("budget", "1,5", "whole number"),
        ("tier.notice", "85", "out of order"),
        ("handoff.path", "../x.md", "inside the project"),
        ("score.size", "NaN", "a number from 0"),
        ("bugdet", "1", "not a setting"),
    ] {
        assert!(
            world.fails(&["config", "set", key, value]).contains(reason),
            "{key}"
        );
    }
    assert!(!world.home.join(".config").exists());
}

#[test]
fn settings_are_saved_by_scope_and_read_however_they_were_saved() {
    let world = World::new();
    world.ok(&["config", "set", "budget", "1000"]);
    world.ok(&["config", "set", "--project", "budget", "2000"]);
    world.ok(&["config", "set", "gate.skills", "a:b, c"]);
    assert_eq!(
        (
            world.ok(&["config", "get", "budget"]),
            world.json(&["config", "get", "gate.skills"])
        ),
        ("2000\n".into(), json!(["a:b", "c"]))
    );
    world.ok(&["config", "unset", "--project", "budget"]);
    let (clean, path) = (
        world.json(&["config", "get"]),
        world
            .home
            .join(if cfg!(windows) {
                ".local/share"
            } else {
                ".config"
            })
            .join("context-ledger/config.toml"),
    );
    assert_eq!(clean["budget"], 1000);
    fs::write(
        &path,
        format!(
            "\u{feff}\r\n{}",
            fs::read_to_string(&path).unwrap().replace('\n', "\r\n\r\n")
        ),
    )
    .unwrap();
    assert_eq!(world.json(&["config", "get"]), clean);
}

#[test]
fn in_a_hook_a_bad_setting_falls_back_and_is_logged() {
    let mut world = World::new();
    world.write_beside("config.toml", "\nbudget = = 1");
    world.set("CONTEXT_LEDGER_TIER_EMERGENCY", "500");
    assert_eq!(
        world.chat("a").assistant_at("ok", 184_000).stop()["decision"],
        "block"
    );
    let causes: Vec<_> = world
        .logged("bad_setting")
        .iter()
        .map(|record| text(&record["cause"]).to_owned())
        .collect();
    assert!(
        causes[0].contains("not valid TOML in line 2")
            && causes[1].contains("CONTEXT_LEDGER_TIER_EMERGENCY"),
        "{causes:?}"
    );
}

#[test]
fn a_change_of_weights_reorders_stored_cards() {
    let world = World::new();
    let chat = world.chat("a");
    chat.user("DECISION: said twice")
        .user("DECISION: said twice");
    for n in 0..200 {
        chat.user(&format!("DECISION: later choice {n}"));
    }
    chat.stop();
    let is_hot = || {
        world
            .ok(&["digest", "--budget", "500"])
            .contains("said twice")
    };
    assert!(!is_hot());
    world.ok(&["config", "set", "score.repeats", "10"]);
    assert!(is_hot());
}

#[test]
fn curate_runs_until_nothing_changes_and_leaves_spilled_pins_to_the_person() {
    let world = World::new();
    world.ok(&["config", "set", "budget", "400"]);
    world.write("a.rs", "one\n");
    let chat = world.chat("a");
    chat.assistant("See a.rs:1").stop();
    world.write("a.rs", "zero\none\n");
    chat.user(&format!("CONSTRAINT: {}", "LONG ".repeat(200)));
    let expected = "Round 1: 1 new card; refs: 1 moved, 0 changed, 0 gone; 1 hot, 1 cold; digest \
        rewritten\nRound 2: 0 new cards; refs: 1 moved, 0 changed, 0 gone; 1 hot, 1 cold; digest \
        unchanged\npins_over_budget: 1 (#2). You decide: unpin or retire some, or raise the \
        budget.\nSTATUS: DONE\n";
    assert_eq!(world.ok(&["curate"]), expected);
    assert!(world.ok(&["curate", "--prompt"]).contains("20,000 tokens"));
}

#[test]
fn curate_halts_at_its_caps_and_names_the_cause() {
    let world = World::new();
    let last_line = |arguments: &[&str]| {
        let ran = world.run(arguments);
        assert_eq!(ran.code, Some(1));
        ran.stdout.lines().last().unwrap().to_owned()
    };
    assert_eq!(
        last_line(&["curate", "--max-rounds", "1"]),
        "STATUS: HALTED (still changing at the cap of 1 round)"
    );
    fs::write(world.database(), "not a database ".repeat(100)).unwrap();
    assert!(
        last_line(&["curate"])
            .starts_with("STATUS: HALTED (repeated errors: the ledger's database is damaged")
    );
}

/// Sixty conversations of ten new decisions each, all the person's. In each, the person
/// repeats four older ones, chosen at random among those that `is_liked` accepts.
fn tuned_history(seed: u64, is_liked: fn(usize) -> bool) -> (World, Value) {
    let mut world = World::new();
    world.set("CONTEXT_LEDGER_BUDGET", "4000");
    let decision = |n: usize| {
        format!(
            "DECISION: choice {n} {}",
            if n.is_multiple_of(3) {
                ""
            } else {
                "that takes a good many more words to say than the others do, for no reason"
            }
        )
    };
    let (mut state, mut paths) = (seed, Vec::new());
    for conversation in 0..60 {
        let chat = world.chat(&format!("c{conversation}"));
        chat.user("ok").assistant("ok");
        for _ in 0..4 {
            let open: Vec<_> = (0..conversation * 10).filter(|n| is_liked(*n)).collect();
            state = state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            if let Some(&n) = open.get((state >> 33) as usize % open.len().max(1)) {
                chat.user(&decision(n));
            }
        }
        for n in conversation * 10..conversation * 10 + 10 {
            chat.user(&decision(n));
        }
        paths.push(chat.transcript.to_str().unwrap().to_owned());
    }
    world.ok(&["harvest"]
        .into_iter()
        .chain(paths.iter().map(String::as_str))
        .collect::<Vec<_>>());
    let fit = world.json(&["tune"]);
    (world, fit)
}

#[test]
fn tune_recovers_a_preference_for_short_cards_and_saves_it_only_when_told() {
    let (world, fit) = tuned_history(1, |n| n.is_multiple_of(3));
    let figure = |name: &str| fit[name].as_f64().unwrap();
    assert!(
        fit["gain"] == true
            && figure("held_tuned") > figure("held_defaults").max(figure("held_recency")),
        "{fit}"
    );
    assert!(
        fit["weights"]["size"].as_f64() > fit["weights"]["recency"].as_f64(),
        "{fit}"
    );
    let weights = || {
        ["recency", "repeats", "kind", "author", "size"]
            .map(|name| world.json(&["config", "get", &format!("score.{name}")]))
    };
    assert_eq!(weights(), [1.0; 5]);
    world.ok(&["tune", "--apply"]);
    assert_eq!(
        weights(),
        ["recency", "repeats", "kind", "author", "size"].map(|name| fit["weights"][name].clone())
    );
}

#[test]
fn tune_claims_no_gain_on_a_random_history_and_refuses_a_short_one() {
    for seed in 1..=2 {
        let (_, fit) = tuned_history(seed, |_| true);
        assert_eq!(fit["gain"], false, "{fit}");
    }
    assert!(
        World::new()
            .fails(&["tune", "--apply"])
            .contains("too little data")
    );
}

#[test]
fn doctor_names_the_last_error_a_silent_transcript_and_other_tools() {
    let world = World::new();
    world.write(".context/other-tool.json", "{}");
    world
        .chat("a")
        .record(json!({ "type": "message-v2", "text": "DECISION: x" }))
        .append("broken\n")
        .stop();
    let report = world.ok(&["doctor"]);
    let findings = [
        "The stop hook of claude",
        "it is not a JSON object (parse_error",
        "grows but yields no message",
        "other-tool.json",
    ];
    assert!(
        findings.iter().all(|finding| report.contains(finding)),
        "{report}"
    );
    assert_eq!(
        fs::read_to_string(world.project.join(".context/.gitignore")).unwrap(),
        "/digest.md*\n/.gitignore\n"
    );
}

#[test]
fn the_log_is_bounded_and_holds_no_payload() {
    let world = World::new();
    let (chat, log) = (
        world.chat("a"),
        world.database().with_file_name("log.jsonl"),
    );
    for _ in 0..3 {
        chat.prompt("a private prompt");
        fs::write(
            &log,
            fs::read_to_string(&log).unwrap_or_default() + &"{}\n".repeat(100_000),
        )
        .unwrap();
    }
    chat.prompt("a private prompt");
    let printed = world.ok(&["log"]);
    assert!(
        printed.len() < 600_000 && printed.contains("hook_fired") && !printed.contains("private")
    );
}

#[cfg(unix)]
#[test]
fn our_folders_and_files_are_private() {
    use std::os::unix::fs::PermissionsExt;

    let world = World::new();
    world.chat("a").assistant("DECISION: use tabs").stop();
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    for folder in [
        world.database().parent().unwrap(),
        &world.project.join(".context"),
    ] {
        assert_eq!(mode(folder), 0o700);
        assert!(
            fs::read_dir(folder)
                .unwrap()
                .all(|entry| mode(&entry.unwrap().path()) == 0o600)
        );
    }
}
