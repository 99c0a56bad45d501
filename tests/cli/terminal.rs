//! The manners of the command line. What needs a real terminal or shell is in
//! tests/e2e/test_terminal.py.

use crate::support::{World, finish};

/// A title change, a screen wipe in 7 and in 8 bits, a return, a delete and a turn of direction.
const ESCAPES: &str = "\u{1b}]0;title\u{7} \u{1b}[2J \u{9b}2J \r \u{7f} \u{202e}";

fn steers_a_terminal(output: &str) -> bool {
    output
        .chars()
        .any(|c| c == '\u{202e}' || c.is_control() && !matches!(c, '\n' | '\t'))
}

#[test]
fn help_is_grouped_and_each_command_has_an_example() {
    let world = World::new();
    let help = world.ok(&["--help"]);
    let look = help
        .split_once("Look closer:\n")
        .unwrap()
        .1
        .split_once("\n\n")
        .unwrap()
        .0;
    assert!(
        look.contains("  report ") && !look.contains("  pin "),
        "{help}"
    );
    assert!(
        world
            .ok(&["help", "report"])
            .contains("Example:\n  ledger report --open")
    );
    assert_eq!(world.run(&["lisst"]).code, Some(2));
}

#[test]
fn an_id_is_taken_with_and_without_its_hash() {
    let world = World::new();
    for (id, spelt) in [(1, "1"), (2, "#2")] {
        world.ok(&["add", "task", &format!("Task {id}"), "--untrusted"]);
        for verb in [
            "why", "trust", "pin", "unpin", "retire", "restore", "done", "forget",
        ] {
            assert!(
                world.ok(&[verb, spelt]).contains(&format!("#{id}")),
                "{verb} {spelt}"
            );
        }
    }
}

#[test]
fn a_pipe_gets_colour_only_by_force_and_no_color_beats_that() {
    let world = World::new();
    for verb in ["stats", "--help"] {
        let has_colour = |vars: &[&str]| {
            let ran = finish(
                world
                    .command(&[verb])
                    .envs(vars.iter().map(|name| (name, "1"))),
                b"",
            );
            ran.stdout.contains("\u{1b}[")
        };
        let seen = [
            has_colour(&[]),
            has_colour(&["CLICOLOR_FORCE"]),
            has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]),
        ];
        assert_eq!(seen, [false, true, false], "{verb}");
    }
}

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    let world = World::new();
    world.ok(&["add", "note", "Something to print"]);
    world
        .chat("one")
        .user("Mend the parser")
        .assistant("Done.")
        .stop();
    let lines = [
        "list",
        "list --json",
        "search print",
        "why 1",
        "stats",
        "digest",
        "log",
        "report",
        "config get",
    ];
    for line in lines
        .into_iter()
        .chain(["--help", "man", "completions zsh", "check", "budget"])
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = world.command(&line.split(' ').collect::<Vec<_>>());
        let ran = finish(
            command.env("CLAUDE_CODE_SESSION_ID", "one").stdout(writer),
            b"",
        );
        assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""), "{line}");
    }
}

#[test]
fn escapes_in_a_card_stay_inert_in_every_command() {
    let mut world = World::new();
    // Without colour the output stream strips escapes by itself, which would hide a leak.
    world.set("CLICOLOR_FORCE", "1");
    let words = format!("canary {ESCAPES} end");
    let chat = world.chat("one");
    chat.user(&format!("TASK: typed {words}"))
        .assistant(&format!("See {words} in src/a.rs:3.\nNOTE: {words}"))
        .stop();
    world.write(".claude/handoff.md", &words);
    world.ok(&["handoff", "ready", "--mode", "end", "--kickoff", &words]);
    let id = world.json(&["add", "task", &words])["id"].to_string();

    let mut commands: Vec<Vec<&str>> = vec![vec!["add", "note", &words], vec!["search", "canary"]];
    commands.extend(["list", "digest", "export"].map(|verb| vec![verb]));
    commands.push(vec!["export", "--format", "markdown"]);
    commands
        .extend(["status", "resume", "now"].map(|word| vec!["handoff", word, "--session", "one"]));
    commands.extend(
        ["why", "pin", "unpin", "done", "retire", "restore", "trust"].map(|verb| vec![verb, &id]),
    );
    for command in commands {
        for format in [&[][..], &["--json"]] {
            let ran = world.run(&[&command, format].concat());
            let own_styles = ["\u{1b}[0m", "\u{1b}[1m", "\u{1b}[4m"];
            let printed = own_styles
                .iter()
                .fold(ran.stdout + &ran.stderr, |text, style| {
                    text.replace(style, "")
                });
            assert!(
                printed.contains("canary") && !steers_a_terminal(&printed),
                "{command:?} {format:?}: {printed:?}"
            );
        }
    }
    // Escaped in JSON, the text is still whole for a program.
    assert_eq!(world.json(&["why", &id])["text"], words);
}

#[test]
fn json_output_has_the_fields_that_the_command_reference_names() {
    let world = World::new();
    world.ok(&["add", "task", "Mend the parser"]);
    world.write("empty.jsonl", "");
    let chat = world.chat("one");
    chat.user("Look at the parser").edit("parser.rs");
    chat.stop();
    let reference = include_str!("../../references/commands.md");
    let table = reference
        .split_once("| Command | Fields |")
        .unwrap()
        .1
        .lines()
        .skip(2);
    let quoted = |cell: &'static str| cell.split('`').skip(1).step_by(2);
    let rows: Vec<_> = table.map_while(|row| row.split_once(" | ")).collect();
    assert!(rows.len() > 5);
    let other = world.write("../other/file", "").with_file_name("");
    crate::support::finish(
        world
            .command(&["add", "note", "Another"])
            .current_dir(other),
        b"",
    );
    for (verbs, fields) in rows {
        for verb in quoted(verbs) {
            let arguments: &[&str] = match verb {
                "add" => &["note", "A note"],
                "search" | "recall" => &["parser"],
                "show" => &["m1"],
                "blame" => &["parser.rs"],
                "continue" => &["c1"],
                "sync init" => &["../carried"],
                "edit" => &["2", "Other words"],
                "backup" => &["ledger.backup"],
                "adopt" => &["../other"],
                "why" | "pin" | "unpin" | "done" | "retire" | "restore" | "trust" | "forget" => {
                    &["1"]
                }
                "harvest" | "import" => &["empty.jsonl"],
                _ => &[],
            };
            let answer = world
                .run(&[&Vec::from_iter(verb.split(' '))[..], &["--json"], arguments].concat())
                .stdout;
            let answer: serde_json::Value = serde_json::from_str(&answer).unwrap();
            let object = answer.get(0).unwrap_or(&answer);
            for field in quoted(fields) {
                assert!(object.get(field).is_some(), "{verb} lacks {field}");
            }
        }
    }
}
