//! `ledger backup`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::output;
use super::{Context, change};
use crate::error::{IoContext, Result};
use crate::ledger::{Adopted, ContextLedger, Patience};
use crate::project::Project;
use crate::text::{self, count};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write, or with --restore to read
    file: PathBuf,
    /// Bring the backup into this project. It is merged with what is there
    #[arg(long)]
    restore: bool,
    /// Of your cards for every project, instead of this project's ledger
    #[arg(long)]
    global: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let workspace = match (args.global, args.restore) {
        (true, true) => context.workspace()?.global_for_writing()?.workspace,
        (true, false) => context.workspace()?.global()?,
        (false, true) => context.workspace_for_writing()?,
        (false, false) => context.workspace()?,
    };
    let mut adopted = Adopted::default();
    if args.restore {
        workspace.check_enabled()?;
        adopted = workspace.restore(&args.file)?;
        change::refresh(&context.ledger()?, context)?;
    } else {
        workspace.back_up(&args.file)?;
        keep_from_git(&args.file, context)?;
    }
    let ledger = ContextLedger::open_to_look(&workspace, Patience::Command)?;
    let holdings = ledger.catalog().holdings()?;
    let messages = ledger.catalog().extent()?.messages;
    let file = args.file.to_string_lossy();
    context.report(
        &json!({ "file": file, "restored": args.restore, "messages": messages, "other_settings": adopted.other_settings }),
        || {
            format!(
                "{} {}. The ledger holds {holdings}, and its archive {}.{}",
                if args.restore { "Restored" } else { "Wrote" },
                text::one_line(&file),
                count(messages, "message"),
 super::adopt::remarks(&adopted)
            )
        },
    )
}

/// A file of ours that holds what was said must not be committed by accident.
pub fn keep_from_git(file: &Path, context: &Context) -> Result<()> {
    let file = dunce::canonicalize(file).context("find", file)?;
    let Ok(project) = Project::locate(file.parent().unwrap_or(&file), &context.env) else {
        return Ok(());
    };
    if let Some(path) = project.path_inside(&file.to_string_lossy())
        && project.is_git()
    {
        project.hide_from_git(&path)?;
        output::note("It lies in a work tree, so it is now listed in .git/info/exclude.");
    }
    Ok(())
}
