//! `ledger blame`.

use super::Context;
use super::output::{self, STRONG};
use crate::error::Result;
use crate::ledger::blame::{MAX_COMMITS, Turn};

#[derive(clap::Args)]
pub struct Args {
    /// PATH:LINE, a file, or a commit
    target: String,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    ledger.archive_keeper().complete_files()?;
    let blame = ledger.blamer().blame(&args.target)?;
    if blame.is_cut {
        output::note(&format!(
            "Only the file's newest {MAX_COMMITS} commits were looked at."
        ));
    }
    context.report(&blame.turns, || match blame.turns.is_empty() {
        true => "No conversation is known for it. `ledger backfill` brings in earlier ones.".into(),
        false => Vec::from_iter(blame.turns.iter().map(describe)).join("\n\n"),
    })
}

fn describe(turn: &Turn) -> String {
    let heading = output::hanging(&turn.heading(), 0, output::width().unwrap_or(usize::MAX));
    format!(
        "{STRONG}{heading}{STRONG:#}{}",
        output::indented(&turn.details())
    )
}
