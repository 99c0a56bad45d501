//! Whether a client that starts in the current folder would run our hooks and our server.

use super::{Check, Status, check};
use crate::host::setup::{Obstacle, Scope};
use crate::install::{self, Installed};
use crate::ledger::Workspace;

pub fn checks(workspace: &Workspace) -> Vec<Check> {
    let project = &workspace.project;
    let mut installs: Vec<_> = install::installed(&workspace.env, &project.root)
        .into_iter()
        .map(|found| (!found.is_root_only || project.folder == project.root, found))
        .collect();
    if let Some(main) = project.main_checkout().filter(|main| *main != project.root) {
        for found in install::installed(&workspace.env, &main) {
            if installs.iter().all(|(_, own)| own.file != found.file) {
                installs.push((found.scope == Scope::Local, found));
            }
        }
    }
    let mut checks = Vec::new();
    for (reaches, found) in &installs {
        if *reaches {
            checks.push(of_files(found));
            checks.extend(found.obstacles.iter().map(of_obstacle));
        } else if !installs
            .iter()
            .any(|(reaches, other)| *reaches && other.host == found.host)
        {
            let detail = format!(
                "A client that starts in this folder does not read {}, so nothing is captured. {} \
                 reaches it.",
                found.file.display(),
                found.wider_flags
            );
            checks.push(check("hooks", Status::Problem, detail));
        }
    }
    if checks.is_empty() {
        let detail = "None is installed here. Run `ledger setup` or `ledger install`, unless \
                      you have the plugin from a marketplace.";
        checks.push(check("hooks", Status::Warning, detail));
    }
    checks
}

fn of_obstacle(obstacle: &Obstacle) -> Check {
    match *obstacle {
        Obstacle::Waiting(detail) => check("approval", Status::Warning, detail),
        Obstacle::Refused(detail) => check("approval", Status::Problem, detail),
    }
}

fn of_files(found: &Installed) -> Check {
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
        None if found.lacks_server && missing.is_empty() => (
            Status::Problem,
            format!("{file} has the hooks, but our MCP server is not listed. {again}"),
        ),
        None if missing.is_empty() => (
            Status::Ok,
            format!("{file} has them all ({}, {}).", found.host, found.scope),
        ),
        None => (
            Status::Problem,
            format!("{file} lacks these hooks, or has old ones: {missing}. {again}"),
        ),
    };
    check("hooks", status, detail)
}
