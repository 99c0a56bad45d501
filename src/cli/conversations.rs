//! `ledger conversations`.

use super::Context;
use super::output::{self, DIM, HEADING, STRONG};
use crate::error::Result;
use crate::ledger::{Patience, Summary};
use crate::text::{self, count};

const INDENT: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    /// Only those on this branch
    #[arg(long)]
    branch: Option<String>,
    /// The most to list [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

const USUAL_LIMIT: u32 = 20;

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let limit = args
        .limit
        .unwrap_or(if context.json { u32::MAX } else { USUAL_LIMIT }) as usize;
    let mut summaries = Vec::new();
    if let Some(ledger) = context.workspace()?.existing_ledger(Patience::Command)? {
        output::freshen(&ledger)?;
        summaries = ledger
            .archive()
            .conversations(args.branch.as_deref(), limit.saturating_add(1))?;
    }
    let has_more = summaries.len() > limit;
    summaries.truncate(limit);
    context.report(&summaries, || {
        let mut blocks = by_branch(&summaries);
        if has_more {
            blocks.push("There are earlier ones. --limit lists more.".into());
        } else if blocks.is_empty() {
            blocks
                .push("No conversation is known. `ledger backfill` brings in earlier ones.".into());
        }
        blocks.join("\n\n")
    })
}

/// The branch with the newest conversation comes first.
fn by_branch(summaries: &[Summary]) -> Vec<String> {
    let mut groups: Vec<(Option<&str>, Vec<String>)> = Vec::new();
    for summary in summaries {
        let branch = summary.branch.as_deref();
        match groups.iter_mut().find(|(known, _)| *known == branch) {
            Some((_, entries)) => entries.push(describe(summary)),
            None => groups.push((branch, vec![describe(summary)])),
        }
    }
    let block = |(branch, entries): &(Option<&str>, Vec<String>)| {
        format!(
            "{HEADING}{}{HEADING:#}\n{}",
            text::one_line(branch.unwrap_or("(no branch)")),
            entries.join("\n")
        )
    };
    groups.iter().map(block).collect()
}

fn describe(summary: &Summary) -> String {
    let title = output::hanging(
        &summary.title,
        INDENT,
        output::width().unwrap_or(usize::MAX),
    );
    let about = format!(
        "{}  {}  {}",
        summary.time.minute(),
        count(summary.messages as u64, "message"),
        text::one_line(&summary.resume)
    );
    format!(
        "{STRONG}{}{STRONG:#}  {DIM}{about}{DIM:#}\n{:INDENT$}{title}",
        summary.id, ""
    )
}
