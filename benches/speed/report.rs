//! The Markdown that the benchmark prints.

use std::fs;
use std::process::Command;

use crate::process;

/// Prints its heading with its first row, so that a table without rows prints nothing.
pub struct Table {
    heading: Option<String>,
}

impl Table {
    pub fn new(title: &str, columns: &[&str]) -> Self {
        let rule = "---|".repeat(columns.len());
        Self {
            heading: Some(format!(
                "\n### {title}\n\n| {} |\n|{rule}",
                columns.join(" | ")
            )),
        }
    }

    /// A table for [`Self::ratio`].
    pub fn of_ratios(title: &str, first: &str, baseline: &str) -> Self {
        Self::new(
            title,
            &[
                "Work",
                first,
                "Median ms",
                &format!("{baseline}, ms"),
                "Ratio",
                "Target",
                "Result",
            ],
        )
    }

    pub fn row(&mut self, cells: &[&str]) {
        if let Some(heading) = self.heading.take() {
            println!("{heading}");
        }
        println!("| {} |", cells.join(" | "));
    }

    /// A row whose target, if it has one, is at most `limit` times the baseline.
    pub fn ratio(&mut self, [work, case]: [&str; 2], ms: f64, baseline: f64, limit: Option<f64>) {
        let [time, base, ratio] =
            [ms, baseline, ms / baseline].map(|figure| format!("{figure:.2}"));
        let target = limit.map(|limit| limit.to_string()).unwrap_or_default();
        let result = limit.map_or("", |limit| verdict(ms / baseline <= limit));
        self.row(&[work, case, &time, &base, &ratio, &target, result]);
    }
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

pub fn describe_machine(rounds: u16) {
    let field = |file: &str, name: &str| {
        let text = fs::read_to_string(file).ok()?;
        Some(
            text.lines()
                .find(|line| line.starts_with(name))?
                .split_once(':')?
                .1
                .trim()
                .to_owned(),
        )
    };
    let output = |command: &mut Command| process::run(command, "").stdout.trim().to_owned();
    let processor = field("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut parts = vec![format!("{processor}, {cores} cores")];
    let kibibytes = field("/proc/meminfo", "MemTotal")
        .and_then(|text| text.strip_suffix(" kB")?.parse::<u64>().ok());
    parts.extend(kibibytes.map(|size| format!("{} GiB", size >> 20)));
    parts.push(output(Command::new("uname").arg("-sr")));
    if let Ok(load) = fs::read_to_string("/proc/loadavg") {
        let disk = output(
            Command::new("df")
                .arg("--output=fstype")
                .arg(process::workspace()),
        );
        parts.extend(disk.lines().last().map(str::to_owned));
        parts.extend(
            load.split(' ')
                .next()
                .map(|load| format!("load {load} at the start")),
        );
    }
    let version = output(Command::new(process::binary()).arg("--version"));
    println!(
        "{version} on {}. Times are medians. Runs for each: {rounds}, or a fifth as many for slow \
         work.",
        parts.join(", ")
    );
}
