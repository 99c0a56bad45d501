//! `ledger install`, and the flags and the wording that it shares with `uninstall`.

use std::path::Path;

use serde_json::json;

use super::Context;
use super::command::host_names;
use super::each_host::Outcomes;
use super::output::{GOOD, STRONG};
use crate::error::Result;
use crate::host::setup::Scope;
use crate::host::{self, Host};
use crate::install::{self, Action, Report, Request};
use crate::project::Project;
use crate::text::one_line;

/// In place of a host's name.
const ALL: &str = "all";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Place,
    /// Install the plugin instead of plain hooks; with it the handoff needs no typing
    #[arg(long)]
    plugin: bool,
    /// Also set the status line, unless there is one
    #[arg(long)]
    statusline: bool,
}

#[derive(clap::Args)]
pub struct Place {
    /// The agent, or all that are on this machine
    #[arg(long, default_value = host::DEFAULT.profile().name, ignore_case = true, value_parser = [host_names(), vec![ALL]].concat())]
    host: String,
    /// For you alone in this project, instead of for everyone who works on it
    #[arg(long, conflicts_with = "global")]
    local: bool,
    /// For you in every project
    #[arg(long)]
    global: bool,
    /// List what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Place {
    pub fn is_for_all(&self) -> bool {
        self.host.eq_ignore_ascii_case(ALL)
    }

    /// With `all` the request is for the default host, and [`Request::for_host`] makes the others
    /// of it.
    pub fn request<'a>(&self, root: &'a Path, plugin: bool) -> Result<Request<'a>> {
        let scope = match (self.local, self.global) {
            (true, _) => Scope::Local,
            (_, true) => Scope::User,
            _ => Scope::Project,
        };
        Ok(Request {
            host: if self.is_for_all() {
                host::DEFAULT
            } else {
                host::named(&self.host)?
            },
            scope,
            root,
            plugin,
            status_line: false,
            approves: false,
            dry_run: self.dry_run,
        })
    }
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let project = Project::locate(&context.env.current_dir, &context.env)?;
    let request = Request {
        status_line: args.statusline,
        ..args.place.request(&project.root, args.plugin)?
    };
    if args.place.is_for_all() {
        let hosts = install::hosts_here(&context.env, &project.root);
        if hosts.is_empty() {
            return Err(super::each_host::none_found());
        }
        let mut outcomes = Outcomes::of(&hosts, &request, &context.env, install::install);
        outcomes.name_the_absent();
        context.report(&outcomes, || {
            outcomes.describe(|report, request| describe_one(report, request).join("\n"))
        })?;
        return outcomes.check();
    }
    let mut report = install::install(&request, &context.env)?;
    if report.scope != Scope::User && project.folder != project.root {
        report.notes.push(format!(
            "The files are in the project's root, {}. Start the agent there.",
            project.root.display()
        ));
    }
    let mut others = install::other_hosts(&context.env, &project.root);
    others.retain(|other| other.profile().name != report.host);
    let mut answer = json!(report);
    answer["other_hosts"] = others.iter().map(|host| host.profile().name).collect();
    context.report(&answer, || describe(&report, &request, &others))
}

pub fn describe_one(report: &Report, request: &Request) -> Vec<String> {
    let headline = match (report.files.is_empty(), report.dry_run) {
        (true, _) => "Already installed",
        (_, true) => "Would install",
        _ => "Installed",
    };
    let mut lines = changes(headline, report, request);
    if report.dry_run {
        lines.push("This was a dry run. Nothing was changed.".to_owned());
        return lines;
    }
    lines.push(format!(
        "{GOOD}Self-check passed:{GOOD:#} {}.",
        report.checks.join(", ")
    ));
    lines.extend(report.notes.iter().map(|note| one_line(note).into_owned()));
    lines
}

fn describe(report: &Report, request: &Request, others: &[&dyn Host]) -> String {
    let mut lines = describe_one(report, request);
    if report.dry_run {
        return lines.join("\n");
    }
    let scope = if report.scope == Scope::User {
        " --global"
    } else {
        ""
    };
    lines.extend(others.iter().map(|host| host.profile()).map(|host| {
        format!(
            "{} is on this machine too. To add it, run `ledger install --host {}{scope}`.",
            host.title, host.name
        )
    }));
    lines.push(
        "To bring in this project's earlier conversations, run `ledger backfill`.".to_owned(),
    );
    lines.join("\n")
}

/// A headline that names the host and the scope, and a line for each file.
pub fn changes(headline: &str, report: &Report, request: &Request) -> Vec<String> {
    let title = request.host.profile().title;
    let form = if report.plugin { " as a plugin" } else { "" };
    let reach = match report.scope {
        Scope::Project => "in this project",
        Scope::Local => "in this project, for you alone",
        Scope::User => "in all your projects",
    };
    let root = (report.scope != Scope::User).then_some(request.root);
    let shown = |path: &Path| {
        let short = root
            .and_then(|root| path.strip_prefix(root).ok())
            .unwrap_or(path);
        one_line(&short.to_string_lossy()).into_owned()
    };
    let mut lines = vec![format!(
        "{STRONG}{headline} for {title}{form}, {reach}.{STRONG:#}"
    )];
    for file in &report.files {
        let verb = match file.action {
            Action::Created => "create",
            Action::Changed => "change",
            Action::Removed => "remove",
        };
        lines.push(format!(
            "  {verb}{} {}",
            if report.dry_run { "" } else { "d" },
            shown(&file.path)
        ));
        lines.extend(
            file.backup
                .iter()
                .map(|backup| format!("    backup: {}", shown(backup))),
        );
    }
    lines
}
