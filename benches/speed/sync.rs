//! What syncing adds to the hooks, a first sync beside a backfill, and a folder that hangs.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::archive::Home;
use crate::report::{self, Table};
use crate::site::{Host, Scale, Site};
use crate::{Options, inputs, memory, process, turns};

const CONVERSATIONS: usize = 5000;
const LIMIT_MIB: f64 = 64.0;
const LIMIT_HANG_MS: f64 = 200.0;

pub fn run(options: &Options) {
    hooks(options);
    first_sync();
}

/// A home with a folder that matches the project called `project`.
fn other_machine(name: &str) -> impl Fn(PathBuf) -> Command {
    let home = process::workspace().join(name);
    inputs::empty(&home);
    inputs::empty(&home.join("project"));
    process::run(
        process::bare("git")
            .args(["init", "-q"])
            .arg(home.join("project")),
        "",
    );
    move |program| {
        let mut command = process::bare(program);
        command.env("HOME", &home).current_dir(home.join("project"));
        command
    }
}

/// Makes the project's folder, and returns that with its key.
fn begin(ledger: impl Fn(&[&str]) -> process::Ran) -> (String, String) {
    let folder = process::workspace().join("carried");
    inputs::empty(&folder);
    let folder = folder.to_str().unwrap().to_owned();
    let begun = ledger(&["sync", "init", &folder, "--json"]).json();
    (folder, begun["key"].as_str().unwrap().into())
}

fn hooks(options: &Options) {
    let plain = Site::open_for(Host::Claude, Scale::Small, Some(&process::binary()));
    let synced = Site::open(Host::Claude, Scale::Small);
    plain.reset();
    synced.reset();
    let (folder, key) = begin(|arguments| synced.ledger(arguments));
    let other = other_machine("second");
    let in_other = |arguments: &[&str], input: &str| {
        process::run(other(process::binary()).args(arguments), input)
    };
    in_other(&["sync", "join", &folder], &key);
    let sequel = turns::sequel(Host::Claude);
    let turn = |site: &Site, round: usize| {
        let turn = &sequel.turns[round];
        site.append(&sequel, round);
        let stop = site.hook("stop", site.stop_fields(turn)).ms;
        let id = format!("new{round}");
        let transcript = site.transcript.with_file_name(&id);
        let fields =
            json!({ "source": "startup", "session_id": id, "transcript_path": transcript });
        [stop, site.hook("session-start", fields).ms]
    };
    let times = process::medians(options.rounds, |round| {
        [
            &turn(&plain, round)[..],
            &turn(&synced, round),
            &[process::floor()],
        ]
        .concat()
    });
    let mut table = Table::of_ratios("What sync adds to a hook", "Folder", "F");
    for (place, hook) in ["`stop`", "`session-start`"].into_iter().enumerate() {
        table.ratio(
            [hook, "It answers"],
            times[place + 2] - times[place],
            times[4],
            Some(1.0),
        );
    }
    in_other(&["sync"], "");
    let marker = sequel.turns[..=usize::from(options.rounds)]
        .iter()
        .flat_map(|it| &it.markers)
        .next_back();
    in_other(&["list"], "").expect(marker.unwrap());
    synced.expect_clean_log();

    let mut table = Table::new(
        "A sync folder that hangs",
        &["Hook", "Added ms", "Target", "Result"],
    );
    let _hanging = Hanging::over(&folder);
    let round = usize::from(options.rounds) + 1;
    let (usual, hung) = (turn(&plain, round), turn(&synced, round));
    for (place, hook) in ["`stop`", "`session-start`"].into_iter().enumerate() {
        let added = hung[place] - usual[place];
        assert!(added > 50.0, "the folder did not hang");
        table.row(&[
            hook,
            &format!("{added:.0}"),
            &LIMIT_HANG_MS.to_string(),
            report::verdict(added <= LIMIT_HANG_MS),
        ]);
    }
    fs::remove_file(synced.home.join(".local/share/context-ledger/sync.json")).unwrap();
}

/// Each file in the folder blocks whoever opens it, for as long as this lives. See "Leases" in fcntl(2).
struct Hanging {
    _leased: Vec<fs::File>,
}

impl Hanging {
    fn over(folder: &str) -> Self {
        let files = walkdir::WalkDir::new(folder)
            .into_iter()
            .flatten()
            .filter(|it| it.file_type().is_file());
        let leased: Vec<_> = files
            .map(|file| fs::File::open(file.path()).unwrap())
            .collect();
        #[cfg(target_os = "linux")]
        for file in &leased {
            // SAFETY: the descriptor is open, and neither call takes a pointer.
            unsafe {
                libc::signal(libc::SIGIO, libc::SIG_IGN);
                assert_eq!(
                    libc::fcntl(
                        std::os::fd::AsRawFd::as_raw_fd(file),
                        libc::F_SETLEASE,
                        libc::F_WRLCK
                    ),
                    0
                );
            }
        }
        Self { _leased: leased }
    }
}

fn first_sync() {
    let mut home = Home::empty("first-sync");
    home.write_transcripts(CONVERSATIONS);
    let backfill = home.ledger(&["backfill", "--json"]);
    assert_eq!(backfill.json()["conversations"], CONVERSATIONS);
    let own = std::env::current_exe().unwrap();
    let measure = |mut launcher: Command, arguments: &[&str], input: &str| {
        let started = std::time::Instant::now();
        let peak = memory::peak_of(
            launcher
                .arg(memory::LAUNCH)
                .arg(process::binary())
                .args(arguments),
            input,
        );
        (started.elapsed().as_secs_f64() * 1e3, peak)
    };
    let folder = process::workspace().join("carried");
    inputs::empty(&folder);
    let folder = folder.to_str().unwrap();
    let init = measure(home.program(own.clone()), &["sync", "init", folder], "");
    let other = other_machine("second");
    let join = measure(
        other(own),
        &["sync", "join", folder],
        &home.ledger(&["sync", "key"]).stdout,
    );
    let arrived = process::run(other(process::binary()).args(["stats", "--json"]), "");
    assert_eq!(
        arrived.json()["archive"]["messages"],
        backfill.json()["new_messages"]
    );
    let columns = ["Work", "ms", "`backfill`, ms", "Peak, MiB", "Result"];
    let mut table = Table::new("A first sync of 5,000 conversations", &columns);
    for (work, (ms, peak)) in [("`sync init`", init), ("`sync join`", join)] {
        let [own, other, mebibytes] = [ms, backfill.ms, peak].map(|figure| format!("{figure:.0}"));
        table.row(&[
            work,
            &own,
            &other,
            &mebibytes,
            report::verdict(ms <= backfill.ms && peak < LIMIT_MIB),
        ]);
    }
}
