//! Forgetting on 5,000 conversations, beside the forgetting of one card.

use std::process::Stdio;

use crate::archive::Home;
use crate::report::{self, Table};
use crate::{Options, memory, process};

const CONVERSATIONS: usize = 5000;
const LIMIT_MIB: f64 = 32.0;
/// The rank of a word that about a thousand messages hold.
const WORD: usize = 800;

pub fn run(options: &Options) {
    let word = Home::open(CONVERSATIONS).prose.word(WORD).to_owned();
    let targets = [
        ("one card", vec!["5000"]),
        ("100 cards", vec!["5001-5100"]),
        ("a text", vec!["--text", &word]),
    ];
    let mut touched = [0; 3];
    let times = process::medians(options.slow_rounds(), |_| {
        let mut times = Vec::new();
        for ((_, target), touched) in targets.iter().zip(&mut touched) {
            let ran =
                Home::open(CONVERSATIONS).ledger(&[&["forget", "--json"], &target[..]].concat());
            let count = |field| ran.json()[field].as_array().map_or(0, Vec::len);
            *touched = count("messages") + count("cut_messages");
            times.push(ran.ms);
        }
        times
    });
    let mut table = Table::of_ratios("`forget` on 5,000 conversations", "Messages", "One card");
    for (place, (name, _)) in targets.iter().enumerate() {
        let limit = (place > 0).then_some(8.0);
        table.ratio(
            [name, &touched[place].to_string()],
            times[place],
            times[0],
            limit,
        );
    }

    let columns = [
        "Work",
        "Peak, MiB",
        "Starts meanwhile",
        "With a digest",
        "Longest, ms",
        "Result",
    ];
    let mut table = Table::new("While it forgets", &columns);
    for (name, target) in &targets {
        let home = Home::open(CONVERSATIONS);
        let mut launcher = home.program(std::env::current_exe().unwrap());
        launcher.arg(memory::LAUNCH).arg(process::binary());
        let peak = memory::peak_of(launcher.arg("forget").args(target), "");
        let starts = starts_beside(target);
        let served = starts
            .iter()
            .filter(|ran| ran.stdout.contains("<context-ledger>"))
            .count();
        let longest = starts.iter().map(|ran| ran.ms).fold(0.0, f64::max);
        table.row(&[
            name,
            &format!("{peak:.1}"),
            &starts.len().to_string(),
            &served.to_string(),
            &format!("{longest:.0}"),
            report::verdict(peak < LIMIT_MIB && served == starts.len() && served > 0),
        ]);
    }
}

/// Starts one conversation after another for as long as the forgetting takes.
fn starts_beside(target: &[&str]) -> Vec<process::Ran> {
    let home = Home::open(CONVERSATIONS);
    let mut command = home.program(process::binary());
    let mut forget = command
        .arg("forget")
        .args(target)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut starts = Vec::new();
    while forget.try_wait().unwrap().is_none() {
        starts.push(home.hook("session-start", &format!("beside{}", starts.len()), ""));
    }
    assert!(forget.wait().unwrap().success());
    starts
}
