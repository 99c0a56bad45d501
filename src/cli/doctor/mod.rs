//! `ledger doctor`.

mod database;
mod hooks;

use serde::Serialize;
use serde_json::{Value, json};

use super::Context;
use super::output::{BAD, GOOD, WARNING};
use crate::error::{Error, Result};
use crate::ledger::Workspace;
use crate::project::digest_file::DigestFile;
use crate::project::log::Log;
use crate::text::{self, count};
use crate::time::Time;
use crate::window::messages;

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
    let workspace = if args.repair {
        context.workspace_for_writing()?
    } else {
        context.workspace()?
    };
    let mut checks = Vec::new();
    if args.repair {
        let mut repair = workspace.repair()?;
        if let Some(global) = workspace.global().ok().filter(|it| it.project.has_ledger()) {
            let of_global = global.repair()?;
            repair.salvaged += of_global.salvaged;
            repair.losses.extend(of_global.losses);
        }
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
    checks.extend(hooks::checks(&workspace));
    checks.extend(strays(&workspace));
    checks.extend(switched_off(&workspace, context));
    checks.extend(settings(&workspace));
    checks.extend(database::checks(&workspace));
    checks.extend(syncing(&workspace));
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

fn switched_off(workspace: &std::sync::Arc<Workspace>, context: &Context) -> Option<Check> {
    if let Err(error) = workspace.check_enabled() {
        return Some(check(
            "switch",
            Status::Warning,
            format!(
                "{}. {}",
                text::capitalised(&error.to_string()),
                error.hint()
            ),
        ));
    }
    let ledger = workspace
        .existing_ledger(crate::ledger::Patience::Command)
        .ok()??;
    let conversation = workspace
        .select(Some(&ledger), context.session.as_deref())
        .ok()??
        .stored?;
    let detail = format!(
        "The ledger is off in the conversation {}. Run `ledger on`.",
        conversation.session
    );
    conversation
        .state
        .switch
        .is_turned_off
        .then(|| check("switch", Status::Warning, detail))
}

/// Ledgers that may be this project's.
fn strays(workspace: &Workspace) -> Vec<Check> {
    let mut details = Vec::new();
    if let Some(lost) = workspace.project.lost_git_dir() {
        details.push(format!(
            "This worktree's repository is no longer at {}, so it cannot find its ledger. Run \
             `git worktree repair` in the repository.",
            lost.display()
        ));
    }
    details.extend(
        workspace
            .orphans()
            .iter()
            .map(|root| messages::orphan(root)),
    );
    details
        .into_iter()
        .map(|detail| check("projects", Status::Warning, detail))
        .collect()
}

fn syncing(workspace: &std::sync::Arc<Workspace>) -> Vec<Check> {
    let status = match crate::ledger::sync::Status::of(workspace) {
        Ok(Some(status)) => status,
        Ok(None) => return Vec::new(),
        Err(error) => {
            return vec![check(
                "sync",
                Status::Problem,
                format!("{error}. {}", error.hint()),
            )];
        }
    };
    let lines = [
        (Status::Problem, status.failures.clone()),
        (Status::Warning, status.problems.clone()),
        (
            Status::Ok,
            super::sync::describe(&status, workspace.env.now),
        ),
    ];
    let checks = |(status, lines): (Status, Vec<String>)| {
        lines
            .into_iter()
            .map(move |line| check("sync", status, line))
    };
    lines.into_iter().flat_map(checks).collect()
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
