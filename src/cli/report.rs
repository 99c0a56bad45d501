//! `ledger report`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;
use wait_timeout::ChildExt;

use super::Context;
use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::report::Report;
use crate::text;

/// An opener that fails does so at once. One that still runs after this has become the browser.
const OPENER_PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    /// Where to write it [default: report.html beside the database]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Also show what the digests quote from the archive
    #[arg(long)]
    archive: bool,
    /// Open it in the browser
    #[arg(long)]
    open: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    let project = &ledger.workspace.project;
    let path = args.out.clone().unwrap_or_else(|| project.report_path());
    let path = std::path::absolute(&path).context("find", &path)?;
    check_replaceable(&path, &project.database())?;

    let report = Report::of(
        &ledger,
        context.conversation(&ledger)?.as_ref(),
        args.archive,
    )?;
    let page = report.html()?;
    if args.out.is_none() {
        files::create_private_dir(&project.state_dir)?;
    }
    files::replace(&path, page.as_bytes())?;
    if args.out.is_some() {
        super::backup::keep_from_git(&path, context)?;
    }
    let name = path.to_string_lossy();
    let fields = json!({
        "path": name,
        "bytes": page.len(),
        "cards": report.cards.len(),
        "conversations": report.conversations.len(),
    });
    context.report(&fields, || text::visible(&name))?;
    if args.open { open(&path) } else { Ok(()) }
}

fn check_replaceable(path: &Path, database: &Path) -> Result<()> {
    let obstacle = match fs::metadata(path) {
        Ok(found) if !found.is_file() => "is not a regular file",
        Ok(_) if dunce::canonicalize(path).ok() == dunce::canonicalize(database).ok() => {
            "is the ledger's database"
        }
        _ => return Ok(()),
    };
    Err(Error::invalid(
        format!("{} {obstacle}", path.display()),
        "Give --out a name such as report.html.",
    ))
}

fn open(path: &Path) -> Result<()> {
    let opens = |mut opener: std::process::Command| {
        let started = opener
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let ended = started.and_then(|mut child| child.wait_timeout(OPENER_PATIENCE));
        ended.is_ok_and(|status| status.is_none_or(|status| status.success()))
    };
    if open::commands(path).into_iter().any(opens) {
        return Ok(());
    }
    Err(Error::invalid(
        "the report is written, but no browser opened it",
        "Open the file in a browser yourself.",
    ))
}
