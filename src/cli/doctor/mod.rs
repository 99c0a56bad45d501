//! `ledger doctor`.

mod database;

use serde::Serialize;
use serde_json::{Value, json};

use super::Context;
use super::output::{BAD, GOOD, WARNING};
use crate::error::{Error, Result};
use crate::install::{self, Installed};
use crate::ledger::Workspace;
use crate::project::digest_file::DigestFile;
use crate::project::log::Log;
use crate::text::{self, count};
use crate::time::Time;

#[derive(clap::Args)]
pub struct Args {
    /// Set a damaged database aside, salvage what can be read, and harvest the known transcripts
    /// again
    #[arg(long)]
    repair: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Status,
    detail: String,
}

fn check(name: &'static str, status: Status, detail: impl Into<String>) -> Check {
    Check {
        name,
        status,
        detail: detail.into(),
    }
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let workspace = context.workspace()?;
    let mut checks = Vec::new();
    if args.repair {
        let repair = workspace.repair()?;
        let salvaged = count(repair.salvaged, "card");
        let messages = count(repair.messages, "message");
        let harvested = count(repair.harvested, "more card");
        checks.push(check(
            "repair",
            if repair.losses.is_empty() {
                Status::Ok
            } else {
                Status::Warning
            },
            format!(
                "Salvaged {salvaged}, and {messages} that no transcript holds. Harvested \
                {harvested} from the known transcripts."
            ),
        ));
        for loss in repair.losses {
            checks.push(check("repair", Status::Warning, loss));
        }
    }
    checks.extend(hooks(&workspace));
    checks.extend(settings(&workspace));
    checks.extend(database::checks(&workspace));
    checks.extend(runs(
        &Log::read(&workspace.project.state_dir),
        workspace.env.now,
    ));
    checks.push(context_folder(&DigestFile::of(&workspace.project)));

    let problems = checks
        .iter()
        .filter(|check| check.status == Status::Problem)
        .count() as u64;
    context.report(&json!({ "ok": problems == 0, "checks": checks }), || {
        checks.iter().map(line).collect::<Vec<_>>().join("\n")
    })?;
    match problems {
        0 => Ok(()),
        _ => Err(Error::invalid(
            format!("doctor found {}", count(problems, "problem")),
            "The report says what to do.",
        )),
    }
}

fn line(
    Check {
        name,
        status,
        detail,
    }: &Check,
) -> String {
    let (style, word) = match status {
        Status::Ok => (GOOD, "ok"),
        Status::Warning => (WARNING, "warning"),
        Status::Problem => (BAD, "problem"),
    };
    format!(
        "{style}{word:<8}{style:#} {name:<12} {}",
        text::one_line(detail)
    )
}

fn hooks(workspace: &Workspace) -> Vec<Check> {
    let judge = |found: &Installed| {
        let file = found.file.display();
        let again = format!("Run `ledger install{}`.", found.flags());
        let missing = Vec::from_iter(found.missing.iter().map(|point| point.name())).join(", ");
        let (status, detail) = match &found.fault {
            Some(fault) => (
                Status::Problem,
                format!("{fault}. Our hooks do not run until you fix that."),
            ),
            None if !found.program_exists => (
                Status::Problem,
                format!("{file} names a program that is not there. {again}"),
            ),
            None if !missing.is_empty() && found.is_merely_older() => (
                Status::Warning,
                format!("{file} works, and this release would add these hooks: {missing}. {again}"),
            ),
            None if !missing.is_empty() => (
                Status::Problem,
                format!("{file} lacks these hooks, or has old ones: {missing}. {again}"),
            ),
            None => (
                Status::Ok,
                format!("{file} has them all ({}, {}).", found.host, found.scope),
            ),
        };
        check("hooks", status, detail)
    };
    let mut checks = Vec::from_iter(
        install::installed(&workspace.env, &workspace.project.root)
            .iter()
            .map(judge),
    );
    if checks.is_empty() {
        let detail = "None is installed here. Run `ledger install`, unless you have the plugin \
            from a marketplace.";
        checks.push(check("hooks", Status::Warning, detail));
    }
    checks
}

fn settings(workspace: &Workspace) -> impl Iterator<Item = Check> {
    workspace.problems.iter().map(|problem| {
        check(
            "settings",
            Status::Warning,
            format!("{problem}. That setting is not used."),
        )
    })
}

fn runs(log: &[Value], now: Time) -> [Check; 2] {
    let last = |events: &[&str]| {
        log.iter().rfind(|record| {
            record["event"]
                .as_str()
                .is_some_and(|event| events.contains(&event))
        })
    };
    let word = |record: &Value, field| record[field].as_str().unwrap_or_default().to_owned();
    let age = |record| Time::parse(&word(record, "time")).unwrap_or(now).age(now);
    [
        match last(&["hook_fired"]) {
            Some(run) => check(
                "last run",
                Status::Ok,
                format!(
                    "The {} hook of {}, {}.",
                    word(run, "hook"),
                    word(run, "host"),
                    age(run)
                ),
            ),
            None => check(
                "last run",
                Status::Warning,
                "No hook has run in this project.",
            ),
        },
        match last(&["error", "parse_error", "set_aside"]) {
            Some(error) => check(
                "last error",
                Status::Warning,
                format!(
                    "{} ({}, {}).",
                    word(error, "cause"),
                    word(error, "event"),
                    age(error)
                ),
            ),
            None => check("last error", Status::Ok, "None in the log."),
        },
    ]
}

fn context_folder(copy: &DigestFile) -> Check {
    match (copy.ours(), copy.neighbours()) {
        (Err(obstacle), _) => check(
            ".context",
            Status::Warning,
            format!("{obstacle}. Another tool may write there. Remove it to get our copy."),
        ),
        (_, others) if others.is_empty() => {
            check(".context", Status::Ok, "No other tool writes there.")
        }
        (_, others) => check(
            ".context",
            Status::Warning,
            format!(
                "Another tool writes there too: {}. We never read those files.",
                others.join(", ")
            ),
        ),
    }
}
