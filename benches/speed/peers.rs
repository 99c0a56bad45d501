//! Our status line beside ccusage's and ccstatusline's, with no network.

use std::path::PathBuf;
use std::process::Command;

use crate::report::Table;
use crate::site::{Host, Scale};
use crate::{Options, inputs, memory, process, turns};

const PACKAGES: [&str; 2] = ["ccusage@20.0.24", "ccstatusline@2.2.30"];

fn packages() -> PathBuf {
    inputs::fresh_for(
        &process::workspace().join("peers"),
        PACKAGES.concat().as_bytes(),
    )
}

/// Installs the packages, and runs [`compare`] in a copy of this process that has no network.
pub fn run(options: &Options) {
    if options
        .sites(Host::Claude, &[Scale::Small, Scale::Medium])
        .is_empty()
    {
        return;
    }
    if !packages().join("package-lock.json").exists() {
        let flags = [
            "install",
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
            "--prefix",
        ];
        process::run(
            Command::new("npm")
                .args(flags)
                .arg(packages())
                .args(PACKAGES),
            "",
        );
    }
    let mut offline = Command::new("unshare");
    offline
        .args(["--net", "--map-root-user"])
        .arg(std::env::current_exe().unwrap());
    let status = offline
        .args(std::env::args_os().skip(1))
        .arg("--offline")
        .status();
    assert!(
        status.is_ok_and(|status| status.success()),
        "this group needs Linux's `unshare`; try `--skip peers`"
    );
}

pub fn compare(options: &Options) {
    let modules = packages().join("node_modules");
    // ccusage's npm command only starts its native program, so that is timed without Node.
    let platform = if cfg!(target_arch = "aarch64") {
        "arm64"
    } else {
        "x64"
    };
    let ccusage = modules.join(format!("@ccusage/ccusage-linux-{platform}/bin/ccusage"));
    std::fs::set_permissions(
        &ccusage,
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    // Each with a text that only a working status line prints.
    let lines: [(String, PathBuf, &[&str], &str); 4] = [
        (
            "context-ledger".into(),
            process::binary(),
            &["statusline"],
            " cards",
        ),
        (
            PACKAGES[0].into(),
            ccusage.clone(),
            &["statusline", "--offline"],
            "session",
        ),
        (
            format!("{}, again from its cache", PACKAGES[0]),
            ccusage,
            &["statusline", "--offline"],
            "session",
        ),
        (
            PACKAGES[1].into(),
            modules.join(".bin/ccstatusline"),
            &[],
            "Ctx:",
        ),
    ];
    let mut table = Table::new(
        "Status lines after one new turn",
        &["Program", "Scale", "Median ms", "In F", "Peak MiB"],
    );
    let sequel = turns::sequel(Host::Claude);
    for site in options.sites(Host::Claude, &[Scale::Small, Scale::Medium]) {
        site.reset();
        let temporary = site.home.join("tmp");
        inputs::empty(&temporary);
        let medians = process::medians(options.slow_rounds(), |round| {
            site.append(&sequel, round);
            let payload = site.status_payload(&sequel.turns[round]);
            let times = lines.iter().map(|(_, program, arguments, expected)| {
                let ran = process::run(
                    site.program(program)
                        .args(*arguments)
                        .env("TMPDIR", &temporary),
                    &payload,
                );
                ran.expect(expected);
                ran.ms
            });
            times.chain([process::floor()]).collect()
        });
        let last = usize::from(options.slow_rounds()) + 1;
        site.append(&sequel, last);
        for ((name, program, arguments, _), ms) in lines.iter().zip(&medians) {
            let payload = site.status_payload(&sequel.turns[last]);
            let peak = memory::peak(&site, &payload, |run| {
                run.arg(program).args(*arguments).env("TMPDIR", &temporary)
            });
            let [ms, floors, peak] =
                [*ms, ms / medians[lines.len()], peak].map(|figure| format!("{figure:.1}"));
            table.row(&[name, site.scale.size(), &ms, &floors, &peak]);
        }
    }
}
