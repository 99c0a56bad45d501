//! The peak resident memory of each hook.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use serde_json::json;

use crate::inputs::Transcript;
use crate::report::{self, Table};
use crate::site::{Host, Scale, Site};
use crate::{Options, process, turns};

/// The first argument that makes this program a launcher.
pub const LAUNCH: &str = "--launch";
/// The targets in MiB: after an ordinary turn, and for any input.
const TURN_LIMIT: f64 = 8.0;
const LIMIT: f64 = 16.0;
const LONG_LINE_BYTES: usize = 4 << 20;
const HOOKS: [&str; 8] = [
    "stop",
    "prompt",
    "gate",
    "after-tool",
    "session-start",
    "pre-compact",
    "session-end",
    "statusline",
];

/// Runs a command and prints its peak in KiB on standard error.
///
/// A child's peak starts at that of the process which starts it. The harness has grown by then, so
/// a fresh copy of it, which is smaller than any hook, stands between them.
pub fn launch(command: &[OsString]) -> ExitCode {
    let status = Command::new(&command[0])
        .args(&command[1..])
        .status()
        .unwrap();
    // SAFETY: `rusage` is plain integers, and the call writes only to the one that it is given.
    let peak = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage), 0);
        usage.ru_maxrss
    };
    eprintln!(
        "\n{}",
        if cfg!(target_os = "macos") {
            peak / 1024
        } else {
            peak
        }
    );
    if status.success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// The peak of a command in MiB. `arguments` adds it to the launcher.
pub fn peak(site: &Site, input: &str, arguments: impl FnOnce(&mut Command) -> &mut Command) -> f64 {
    peak_of(
        arguments(site.program(std::env::current_exe().unwrap()).arg(LAUNCH)),
        input,
    )
}

pub fn peak_of(launcher: &mut Command, input: &str) -> f64 {
    process::run(launcher, input)
        .stderr
        .lines()
        .last()
        .unwrap()
        .parse::<f64>()
        .unwrap()
        / 1024.0
}

pub fn run(options: &Options) {
    let hooks = HOOKS.map(|hook| format!("`{hook}`"));
    let columns: Vec<_> = ["Input"]
        .into_iter()
        .chain(hooks.iter().map(String::as_str))
        .chain(["Result"])
        .collect();
    let least = peak_of(
        Command::new(std::env::current_exe().unwrap()).args([LAUNCH, "true"]),
        "",
    );
    let title = format!(
        "Peak memory in MiB (target: {TURN_LIMIT} after a turn, else {LIMIT}; `true` measures {least:.1})"
    );
    let mut table = Table::new(&title, &columns);
    for host in options.hosts() {
        let mut row = |input: &str, limit: f64, peaks: [Option<f64>; HOOKS.len()]| {
            let result = report::verdict(peaks.iter().flatten().all(|&peak| peak <= limit));
            let figures =
                peaks.map(|peak| peak.map(|peak| format!("{peak:.1}")).unwrap_or_default());
            let input = format!("{}, {input}", host.title());
            table.row(
                &[
                    &[input.as_str()][..],
                    &figures.each_ref().map(String::as_str),
                    &[result],
                ]
                .concat(),
            );
        };
        let sequel = turns::sequel(host);
        for site in options.sites(host, &Scale::ALL) {
            row(
                &site.scale.title(),
                TURN_LIMIT,
                after_a_turn(&site, &sequel),
            );
            if site.scale == Scale::Small {
                let long = Transcript::sequel(
                    host.name(),
                    &format!("--turns 2 --line-bytes {LONG_LINE_BYTES}"),
                );
                row(
                    "4 MiB prompts, replies and tool results",
                    LIMIT,
                    after_a_turn(&site, &long),
                );
            } else {
                site.clear();
                let first = HOOKS.map(|hook| {
                    (hook == "stop").then(|| of_hook(&site, hook, &site.history, 0))?
                });
                row(
                    &format!("first harvest of {}", site.scale.size()),
                    LIMIT,
                    first,
                );
            }
        }
    }
}

fn after_a_turn(site: &Site, sequel: &Transcript) -> [Option<f64>; HOOKS.len()] {
    site.reset();
    let mut turns = (0..sequel.turns.len()).cycle();
    HOOKS.map(|hook| {
        let turn = turns.next()?;
        // The long turns are few, so each hook meets them on a new copy of the ledger.
        if site.scale == Scale::Small {
            site.reset();
        }
        site.append(sequel, turn);
        let peak = of_hook(site, hook, sequel, turn)?;
        if !["gate", "statusline", "after-tool"].contains(&hook) {
            site.expect_harvested(&sequel.turns[turn]);
        }
        Some(peak)
    })
}

/// `None` if the host does not use this hook.
fn of_hook(site: &Site, hook: &'static str, said: &Transcript, turn: usize) -> Option<f64> {
    let turn = &said.turns[turn];
    let fields = match (hook, site.host) {
        ("statusline", Host::Claude) => {
            return Some(peak(site, &site.status_payload(turn), |launcher| {
                launcher.arg(process::binary()).arg(hook)
            }));
        }
        ("stop", _) => site.stop_fields(turn),
        ("prompt", _) => json!({ "prompt": turn.prompt }),
        ("gate", host) if turns::GATED.contains(&host) => site.gate_fields(),
        ("after-tool", _) => {
            json!({ "tool_name": "read_file", "tool_response": { "llmContent": turn.reply } })
        }
        ("session-start", _) => json!({ "source": "compact" }),
        ("session-end", Host::OpenCode) => return None,
        ("pre-compact", _) => json!({ "trigger": "manual" }),
        ("session-end", _) => json!({ "reason": "other" }),
        _ => return None,
    };
    let peak = peak(site, &site.payload(fields), |launcher| {
        launcher
            .arg(process::binary())
            .args(site.hook_arguments(hook))
    });
    site.expect_no_failure();
    Some(peak)
}
