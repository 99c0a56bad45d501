//! `ledger log`.

use super::{Context, output};
use crate::error::Result;
use crate::project::log::Log;

#[derive(clap::Args)]
pub struct Args {
    /// Only the newest N records
    #[arg(long, value_name = "N")]
    last: Option<usize>,
}

/// The log is JSON lines with or without `--json`.
pub fn run(args: &Args, context: &Context) -> Result<()> {
    let records = Log::read(&context.workspace()?.project.state_dir);
    let shown = &records[records
        .len()
        .saturating_sub(args.last.unwrap_or(usize::MAX))..];
    output::raw(
        shown
            .iter()
            .map(|record| crate::text::escape_hidden_in_json(&record.to_string()) + "\n")
            .collect::<String>()
            .as_bytes(),
    )
}
