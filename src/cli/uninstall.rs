//! `ledger uninstall`.

use serde_json::json;

use super::Context;
use super::each_host::Outcomes;
use super::install::{Place, changes};
use crate::error::Result;
use crate::host;
use crate::install::{self, Installed, Report};
use crate::project::Project;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Place,
    /// Remove only the plugin, and leave plain hooks
    #[arg(long)]
    plugin: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let root = Project::locate(&context.env.current_dir, &context.env)?.root;
    let request = args.place.request(&root, args.plugin)?;
    if args.place.is_for_all() {
        let mut hosts = host::ALL.to_vec();
        hosts.retain(|&host| request.suits(host, &context.env));
        let outcomes = Outcomes::of(&hosts, &request, &context.env, install::uninstall);
        context.report(&outcomes, || {
            outcomes
                .describe(|report, request| changes(headline(report), report, request).join("\n"))
        })?;
        return outcomes.check();
    }
    let report = install::uninstall(&request, &context.env)?;
    let left = install::installed(&context.env, &root);
    let mut answer = json!(report);
    answer["still_installed"] = json!(left);
    context.report(&answer, || {
        let mut lines = changes(headline(&report), &report, &request);
        if report.dry_run {
            lines.push("This was a dry run. Nothing was changed.".to_owned());
        } else {
            let other = |it: &Installed| {
                format!(
                    "Another install remains. To remove it, run `ledger uninstall{}`.",
                    it.flags()
                )
            };
            lines.extend(report.notes.iter().cloned().chain(left.iter().map(other)));
            if !report.files.is_empty() {
                lines.push("The ledger and its cards stay.".to_owned());
            }
        }
        lines.join("\n")
    })
}

fn headline(report: &Report) -> &'static str {
    match (report.files.is_empty(), report.dry_run) {
        (true, _) => "Nothing is installed",
        (_, true) => "Would uninstall",
        _ => "Uninstalled",
    }
}
