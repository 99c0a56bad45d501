//! `ledger uninstall`.

use serde_json::json;

use super::Context;
use super::install::{Place, changes};
use crate::error::Result;
use crate::install::{self, Installed};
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
    let report = install::uninstall(&request, &context.env)?;
    let left = install::installed(&context.env, &root);
    let mut answer = json!(report);
    answer["still_installed"] = json!(left);
    context.report(&answer, || {
        let headline = match (report.files.is_empty(), report.dry_run) {
            (true, _) => "Nothing is installed",
            (_, true) => "Would uninstall",
            _ => "Uninstalled",
        };
        let mut lines = changes(headline, &report, &request);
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
