//! Each hook after one new turn, at each scale, interleaved with F.

use serde_json::json;

use crate::Options;
use crate::inputs::{self, Transcript, Turn};
use crate::process::{self, Ran};
use crate::report::Table;
use crate::site::{self, Host, Scale, Site};

struct Work {
    name: &'static str,
    hosts: &'static [Host],
    /// The target, in F.
    floors: Option<f64>,
    /// The target for the medium scale, as a multiple of the small one.
    growth: Option<f64>,
    /// Runs it after the first turn and before the second, and fails unless it did its job.
    run: fn(&Site, &Turn, &Turn) -> Ran,
}

const ALL: &[Host] = &[
    Host::Claude,
    Host::Codex,
    Host::Gemini,
    Host::Copilot,
    Host::OpenCode,
];
const CLAUDE: &[Host] = &[Host::Claude];
/// Codex makes no tool call for a skill.
pub const GATED: &[Host] = &[Host::Claude, Host::Gemini, Host::Copilot, Host::OpenCode];
/// The others get their digest with the next prompt or tool result.
const INJECTING: &[Host] = &[Host::Claude, Host::Codex, Host::OpenCode];
const FLAT: Option<f64> = Some(1.2);

const STOP: Work = Work {
    name: "`stop`",
    hosts: ALL,
    floors: Some(2.0),
    growth: FLAT,
    run: stop,
};
const WORK: &[Work] = &[
    STOP,
    Work {
        name: "`prompt`",
        hosts: ALL,
        floors: Some(2.0),
        growth: Some(1.5),
        run: prompt,
    },
    Work {
        name: "`after-tool`, with nothing to say",
        hosts: ALL,
        floors: Some(1.2),
        growth: FLAT,
        run: after_tool,
    },
    Work {
        name: "`after-tool`, with three cards",
        hosts: CLAUDE,
        floors: Some(3.0),
        growth: None,
        run: after_tool_with_cards,
    },
    Work {
        name: "`gate`, passing",
        hosts: GATED,
        floors: Some(1.0),
        growth: FLAT,
        run: passing_gate,
    },
    Work {
        name: "`gate`, denying",
        hosts: GATED,
        floors: Some(1.5),
        growth: FLAT,
        run: denying_gate,
    },
    Work {
        name: "`statusline`",
        hosts: CLAUDE,
        floors: Some(1.0),
        growth: FLAT,
        run: statusline,
    },
    Work {
        name: "`check`",
        hosts: CLAUDE,
        floors: None,
        growth: FLAT,
        run: check,
    },
    Work {
        name: "`session-start`, compacted",
        hosts: INJECTING,
        floors: Some(3.0),
        growth: None,
        run: restart,
    },
    Work {
        name: "`session-start`, new",
        hosts: INJECTING,
        floors: Some(3.0),
        growth: None,
        run: new_start,
    },
    Work {
        name: "`prompt`, with the digest",
        hosts: &[Host::Gemini, Host::Copilot],
        floors: Some(3.0),
        growth: None,
        run: first_prompt,
    },
];

pub fn sequel(host: Host) -> Transcript {
    Transcript::sequel(host.name(), &format!("--turns {}", inputs::MAX_ROUNDS + 2))
}

pub fn run(options: &Options) {
    for host in options.hosts() {
        let (sites, sequel) = (options.sites(host, &Scale::ALL), sequel(host));
        let mut table = Table::of_ratios(
            &format!("{}: after one new turn", host.title()),
            "Scale",
            "F",
        );
        let mut growths = Vec::new();
        for work in WORK
            .iter()
            .filter(|work| work.hosts.contains(&host) && work.name.contains(&options.row))
        {
            for site in &sites {
                site.reset();
            }
            let medians = process::medians(options.rounds, |round| {
                sites
                    .iter()
                    .flat_map(|site| time_one_turn(work, site, &sequel, round))
                    .collect()
            });
            for (site, times) in sites.iter().zip(medians.chunks(2)) {
                site.expect_clean_log();
                table.ratio(
                    [work.name, &site.scale.title()],
                    times[1],
                    times[0],
                    work.floors,
                );
            }
            if sites
                .iter()
                .take(2)
                .map(|site| site.scale)
                .eq([Scale::Small, Scale::Medium])
                && work.growth.is_some()
            {
                growths.push((work, medians[3], medians[1]));
            }
        }
        let mut table = Table::of_ratios(
            &format!("{}: growth", host.title()),
            "Scale",
            &Scale::Small.title(),
        );
        for (work, medium, small) in growths {
            table.ratio(
                [work.name, &Scale::Medium.title()],
                medium,
                small,
                work.growth,
            );
        }
        if let [small, medium, ..] = &sites[..]
            && small.scale == Scale::Small
            && STOP.name.contains(&options.row)
        {
            let [small_ms, medium_ms] =
                stop_with_own_cards([small, medium], &sequel, options.rounds);
            let scale = format!("{}, each with only its own cards", medium.scale.size());
            table.ratio([STOP.name, &scale], medium_ms, small_ms, STOP.growth);
        }
    }
}

/// Each hook of this build and of another, in turn and on ledgers of their own.
pub fn compare(options: &Options) {
    let Some(other) = &options.beside else {
        return;
    };
    for host in options.hosts() {
        let sequel = sequel(host);
        let mut table = Table::of_ratios(
            &format!("{}: beside another build", host.title()),
            "Scale",
            "The other",
        );
        for own in options.sites(host, &Scale::ALL) {
            let sites = [Site::open_for(host, own.scale, Some(other)), own];
            let is_chosen =
                |work: &&Work| work.hosts.contains(&host) && work.name.contains(&options.row);
            for work in WORK.iter().filter(is_chosen) {
                for site in &sites {
                    site.reset();
                }
                let medians = process::medians(options.rounds, |round| {
                    let time = |site| time_one_turn(work, site, &sequel, round)[1];
                    sites.iter().map(time).collect()
                });
                let limit = if work.name.contains("session-start") {
                    0.75
                } else {
                    1.0
                };
                table.ratio(
                    [work.name, &sites[0].scale.title()],
                    medians[1],
                    medians[0],
                    Some(limit),
                );
            }
        }
    }
}

/// Stop on ledgers that hold nothing but what their transcripts gave, which shows the cost of a
/// long transcript apart from that of a large ledger.
fn stop_with_own_cards(sites: [&Site; 2], sequel: &Transcript, rounds: u16) -> [f64; 2] {
    for site in sites {
        site.clear();
        site.hook("stop", json!({}));
    }
    let medians = process::medians(rounds, |round| {
        sites
            .map(|site| time_one_turn(&STOP, site, sequel, round)[1])
            .into()
    });
    [medians[0], medians[1]]
}

/// The times of F and of the work. The turn's own prompt and Stop hooks run too, untimed, as they
/// would.
fn time_one_turn(work: &Work, site: &Site, sequel: &Transcript, round: usize) -> [f64; 2] {
    let (turn, next) = (&sequel.turns[round], &sequel.turns[round + 1]);
    if work.name != "`prompt`" {
        site.hook("prompt", json!({ "prompt": turn.prompt }));
    }
    site.append(sequel, round);
    let times = [process::floor(), (work.run)(site, turn, next).ms];
    if work.name != STOP.name {
        site.hook("stop", site.stop_fields(turn));
    }
    times
}

fn stop(site: &Site, turn: &Turn, _: &Turn) -> Ran {
    let ran = site.hook("stop", site.stop_fields(turn));
    site.expect_harvested(turn);
    // The marker is in the payload too. Only the transcript has the request.
    site.ledger(&["search", "--json", &turn.prompt])
        .expect(&turn.prompt);
    ran
}

fn prompt(site: &Site, turn: &Turn, next: &Turn) -> Ran {
    let ran = site.hook("prompt", json!({ "prompt": next.prompt }));
    // Where a prompt brings the digest after a compaction, a full one leaves no room for the meter.
    if !ran.stdout.contains("more cold") {
        ran.expect("% used");
    }
    site.expect_harvested(turn);
    ran
}

fn after_tool(site: &Site, turn: &Turn, _: &Turn) -> Ran {
    let fields = json!({
        "tool_name": "read_file",
        "tool_input": { "file_path": "src/unnamed.rs", "path": "src/unnamed.rs" },
        "tool_response": { "llmContent": turn.reply },
    });
    // The first call of a turn has any warning, and any digest that is owed.
    site.hook("after-tool", fields.clone());
    let ran = site.hook("after-tool", fields);
    assert_eq!(ran.stdout.trim(), "");
    ran
}

fn after_tool_with_cards(site: &Site, turn: &Turn, _: &Turn) -> Ran {
    let file = format!("src/part{}.rs", turn.end);
    for kind in ["decision", "note", "task"] {
        site.ledger(&["add", kind, &format!("{file} keeps its {kind} short")]);
    }
    let fields = json!({ "tool_name": "Read", "tool_input": { "file_path": file } });
    let mut command = site.hook_command("after-tool");
    // One window holds the cards of all rounds.
    command.env("CONTEXT_LEDGER_BUDGET", "50000");
    let ran = process::run(&mut command, &site.payload(fields));
    ran.expect("keeps its note short");
    ran
}

fn gate(site: &Site, threshold: &str, denies: bool) -> Ran {
    let mut command = site.hook_command("gate");
    let ran = process::run(
        command.env("CONTEXT_LEDGER_GATE_THRESHOLD", threshold),
        &site.payload(site.gate_fields()),
    );
    ran.expect("%");
    let has_denied = ran.stdout.contains("\"deny\"") || ran.stdout.contains("\"refusal\":\"");
    assert_eq!(has_denied, denies, "{}", ran.stdout);
    ran
}

fn passing_gate(site: &Site, _: &Turn, _: &Turn) -> Ran {
    gate(site, "100", false)
}

fn denying_gate(site: &Site, _: &Turn, _: &Turn) -> Ran {
    gate(site, "1", true)
}

pub fn statusline(site: &Site, turn: &Turn, _: &Turn) -> Ran {
    let ran = process::run(
        site.program(&site.binary).arg("statusline"),
        &site.status_payload(turn),
    );
    ran.expect("% ");
    ran.expect(" cards");
    ran
}

fn check(site: &Site, turn: &Turn, _: &Turn) -> Ran {
    let ran = site.ledger(&["check", "--json"]);
    assert_eq!(ran.json()["tokens"], turn.tokens);
    ran
}

fn restart(site: &Site, _: &Turn, _: &Turn) -> Ran {
    with_full_digest(site.hook("session-start", json!({ "source": "compact" })))
}

fn new_start(site: &Site, turn: &Turn, _: &Turn) -> Ran {
    in_new_conversation(site, turn, "session-start", json!({ "source": "startup" }))
}

fn first_prompt(site: &Site, turn: &Turn, next: &Turn) -> Ran {
    in_new_conversation(site, turn, "prompt", json!({ "prompt": next.prompt }))
}

fn in_new_conversation(
    site: &Site,
    turn: &Turn,
    event: &'static str,
    mut fields: serde_json::Value,
) -> Ran {
    let id = format!("ses_new{}", turn.end);
    fields["transcript_path"] = json!(site.transcript.with_file_name(format!("{id}.jsonl")));
    fields["session_id"] = json!(id);
    with_full_digest(site.hook(event, fields))
}

/// A digest is full if it has left cards out.
fn with_full_digest(ran: Ran) -> Ran {
    ran.expect("more cold");
    ran.expect(site::COMMIT_SUBJECT);
    ran
}
