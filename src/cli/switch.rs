//! `ledger off` and `ledger on`.

use serde_json::json;

use super::{Context, config, output};
use crate::config::key;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// For every conversation of this project, instead of the current one
    #[arg(long)]
    project: bool,
}

pub fn run(args: &Args, on: bool, context: &Context) -> Result<()> {
    let ledger = context.ledger_for_writing()?;
    let mut conversation = None;
    if args.project {
        if !on {
            ledger.conversations().pause_project()?;
        }
        config::save(
            &[(key("enabled")?, Some(&on.to_string()))],
            true,
            &context.env,
        )?;
        if on {
            context.ledger()?.conversations().resume_project()?;
        }
    } else {
        let selected = context
            .select(&ledger.workspace, Some(&ledger))?
            .ok_or_else(|| {
                Error::invalid(
                    "this project has no conversation yet",
                    "Run this from the agent, or add --project.",
                )
            })?;
        ledger.conversations().switch(&selected, on)?;
        conversation = Some(selected.session.id);
    }
    if on && let Err(error) = context.workspace()?.check_enabled() {
        output::warn(&format!("Still, {error}. {}", error.hint()));
    }
    let fields = json!({ "enabled": on, "conversation": conversation });
    context.report(&fields, || {
        let (reach, flag) = if args.project {
            ("project", " --project")
        } else {
            ("conversation", "")
        };
        if on {
            format!("The ledger is on in this {reach}. What was said while it was off stays out.")
        } else {
            format!(
                "The ledger is off in this {reach}: it stores and injects nothing until \
                 `ledger on{flag}`."
            )
        }
    })
}
