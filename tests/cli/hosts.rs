//! What must hold for both Codex and Gemini.

use std::fs;

use serde_json::{Value, json};

use crate::support::hosts::{Talk, fields, harvested};
use crate::support::{World, context, text};
use crate::{codex, gemini};

/// Starts a conversation, and plays one exchange with a reply at this many tokens.
type Script = (
    for<'a> fn(&'a World, &str) -> Talk<'a>,
    fn(&Talk, &str, &str, u64),
);
const BOTH: [Script; 2] = [
    (codex::start, codex::exchange),
    (gemini::start, gemini::exchange),
];

/// What the model is given first, from whichever hook the host needs.
fn opening(talk: &Talk) -> String {
    let start = talk.hook("session-start", json!({ "source": "startup" }));
    [context(&start), context(&talk.prompt("Good morning."))].concat()
}

#[test]
fn a_decision_and_a_kickoff_cross_between_all_three_hosts() {
    for (start, exchange) in BOTH {
        let world = World::new();
        world
            .chat("first")
            .user("DECISION: the queue is Redis")
            .stop();
        world.write("handoff.md", "# Handoff\n");
        world.ok(&[
            "handoff",
            "ready",
            "--mode",
            "end",
            "--kickoff",
            "Port the exporter",
            "--path",
            "handoff.md",
        ]);

        let talk = start(&world, "second");
        let given = opening(&talk);
        assert!(
            given.contains("the queue is Redis") && given.contains("Port the exporter"),
            "{given}"
        );
        exchange(
            &talk,
            "Good morning.",
            "DECISION: the cache is Varnish",
            9000,
        );
        talk.stop();

        let digest = world.chat("third").start("startup");
        assert!(
            digest.contains("the cache is Varnish") && !digest.contains("Port the exporter"),
            "{digest}"
        );
    }
}

#[test]
fn the_stop_gate_blocks_once_with_only_the_fields_that_both_hosts_know() {
    for ((start, exchange), full) in BOTH.into_iter().zip([240_000, 490_000]) {
        let world = World::new();
        let talk = start(&world, "one");
        exchange(&talk, "Fill the window, please.", "Done.", full);
        let reply = talk.stop();
        assert_eq!(
            fields(&reply),
            ["decision", "reason", "systemMessage"],
            "{}",
            talk.host
        );
        assert_eq!(reply["decision"], "block");

        // Our own reason comes back as a prompt, with a marker on its last line.
        exchange(
            &talk,
            &format!("{}\nDECISION: ours", text(&reply["reason"])),
            "Saved.",
            full,
        );
        assert_eq!(talk.stop()["decision"], Value::Null);
        assert_eq!(
            harvested(&talk.transcript, None),
            ["Fill the window, please."]
        );
        assert_eq!(talk.report("budget")["exchanges"], 1);
    }
}

#[test]
fn doctor_tells_a_digest_that_arrived_and_a_transcript_that_yields_nothing() {
    let detail = |world: &World, name: &str| {
        let report: Value = serde_json::from_str(&world.run(&["doctor", "--json"]).stdout).unwrap();
        let check = report["checks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["name"] == name);
        check
            .map(|check| text(&check["detail"]).to_owned())
            .unwrap_or_default()
    };
    for ((start, _), inject) in BOTH.into_iter().zip([codex::inject, gemini::inject]) {
        let world = World::new();
        world.ok(&[
            "add",
            "note",
            "--untrusted",
            "a < b, and &lt; stays as it is",
        ]);
        let talk = start(&world, "one");
        let given = opening(&talk);
        assert!(detail(&world, "last digest").contains("did not reach the model"));
        assert_eq!(detail(&world, "transcripts"), "");

        talk.append(r#"{"type":"said_v9","role":"user","text":"DECISION: in a newer format"}"#)
            .stop();
        assert!(
            detail(&world, "transcripts").contains("grows but yields no message"),
            "{}",
            talk.host
        );
        assert!(world.texts("decision").is_empty());

        inject(&talk, &given);
        assert!(
            detail(&world, "last digest").contains("digest reached the model"),
            "{}",
            talk.host
        );
    }
}

#[test]
fn a_transcript_gives_the_same_cards_however_it_is_split_or_saved() {
    for (start, exchange) in BOTH {
        let world = World::new();
        let talk = start(&world, "one");
        for number in 0..3 {
            exchange(
                &talk,
                &format!("Build part {number} of it."),
                &format!("DECISION: part {number}"),
                9000,
            );
        }
        let (lines, whole) = (
            fs::read_to_string(&talk.transcript).unwrap(),
            harvested(&talk.transcript, None),
        );
        assert_eq!(whole.len(), 6);

        let respaced = |line: &str| {
            serde_json::to_string_pretty(&line.parse::<Value>().unwrap())
                .unwrap()
                .replace('\n', "")
        };
        let resaved = format!(
            "\u{feff}{}",
            lines
                .lines()
                .map(|line| respaced(line) + "\r\n\r\n")
                .collect::<String>()
        );
        assert_eq!(
            harvested(&world.write("resaved.jsonl", resaved), None),
            whole
        );

        fs::remove_file(&talk.transcript).unwrap();
        for line in lines.lines() {
            talk.append(line).stop();
        }
        assert_eq!(
            [
                world.texts("decision").len(),
                world.texts("task_state").len()
            ],
            [3, 3]
        );
        assert_eq!(talk.report("budget")["exchanges"], 3);
    }
}
