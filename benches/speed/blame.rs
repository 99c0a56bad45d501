//! `blame PATH:LINE` on 5,000 conversations and 20,000 commits, beside `git blame` of that line.

use std::fmt::Write;

use serde_json::json;

use crate::archive::Home;
use crate::report::Table;
use crate::{Options, process};

const CONVERSATIONS: usize = 5000;
const TURNS: usize = 4;
const FILES: usize = 500;
const START: usize = 1_700_000_000;
/// Seconds from one turn to the next.
const PACE: usize = 600;

fn file_of(turn: usize) -> String {
    format!("src/part{}/file{}.rs", turn % FILES % 20, turn % FILES)
}

/// Each turn adds a line to a file, and commits that.
fn fill(home: &mut Home) {
    let mut commits = String::new();
    for conversation in 0..CONVERSATIONS {
        let session = format!("s{conversation}");
        let mut records = String::new();
        for turn in conversation * TURNS..(conversation + 1) * TURNS {
            let (time, file) = (START + turn * PACE, file_of(turn));
            let edit =
                json!([{ "type": "tool_use", "name": "Edit", "input": { "file_path": file } }]);
            let contents = [
                json!(home.prose.text(200)),
                edit,
                json!(home.prose.text(1200)),
            ];
            for (place, content) in contents.into_iter().enumerate() {
                let stamp = jiff::Timestamp::from_second((time + 10 * place) as i64).unwrap();
                let record = json!({
                    "type": if place == 0 { "user" } else { "assistant" }, "uuid": format!("{turn}-{place}"),
                    "sessionId": session, "timestamp": stamp.to_string(), "message": { "content": content },
                });
                writeln!(records, "{record}").unwrap();
            }
            let lines: String = (turn % FILES..=turn)
                .step_by(FILES)
                .map(|it| format!("// {it}\n"))
                .collect();
            let who = format!("bench <bench@example.invalid> {} +0000", time + 15);
            write!(
                commits,
                "commit refs/heads/main\ncommitter {who}\ndata <<E\nStep {turn}\nE\nM 644 inline {file}\ndata <<E\n{lines}E\n"
            )
            .unwrap();
        }
        std::fs::write(home.transcript(&session), records).unwrap();
    }
    process::run(
        home.program("git".into()).args(["fast-import", "--quiet"]),
        &commits,
    );
    process::run(
        home.program("git".into()).args(["reset", "-q", "--hard"]),
        "",
    );
    home.ledger(&["backfill"]);
}

pub fn run(options: &Options) {
    let mut home = Home::empty("blame");
    fill(&mut home);
    let mut table = Table::of_ratios(
        "`blame PATH:LINE` on 20,000 commits: what it adds to `git blame`",
        "Line",
        "F",
    );
    let last = CONVERSATIONS * TURNS - 1;
    for (age, turn) in [("The newest", last), ("10,000 commits old", last / 2)] {
        let (file, line) = (file_of(turn), turn / FILES + 1);
        let times = process::medians(options.rounds, |_| {
            let own = home.ledger(&["blame", "--json", &format!("{file}:{line}")]);
            assert_eq!(own.json()[0]["conversation"], format!("s{}", turn / TURNS));
            let mut git = home.program("git".into());
            let git = process::run(
                git.args(["blame", "-L", &format!("{line},{line}"), &file]),
                "",
            );
            vec![own.ms - git.ms, process::floor()]
        });
        table.ratio(["`blame`", age], times[0], times[1], Some(10.0));
    }
}
