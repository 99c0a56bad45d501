//! `ledger conversations`.

use super::Context;
use super::list;
use super::output::{self, DIM, STRONG};
use crate::error::Result;
use crate::ledger::ConversationFilter;
use crate::ledger::blame::{Summary, Timeline};
use crate::text::{self, count};
use crate::time::Time;

#[derive(clap::Args)]
pub struct Args {
    /// Only those that were on this branch at any time
    #[arg(long)]
    branch: Option<String>,
    /// Only those in which something was said on or after this day
    #[arg(long, value_name = "DATE", value_parser = list::time)]
    since: Option<Time>,
    /// Only those in which something was said on or before this day
    #[arg(long, value_name = "DATE", value_parser = list::end_of)]
    until: Option<Time>,
    /// Only those that changed this file, or a file in this folder
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// The most to list [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

const USUAL_LIMIT: u32 = 20;

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let limit = args
        .limit
        .unwrap_or(if context.json { u32::MAX } else { USUAL_LIMIT }) as usize;
    let ledger = context.ledger()?;
    ledger.archive_keeper().complete_files()?;
    let blamer = ledger.blamer();
    let filter = ConversationFilter {
        branch: args.branch.clone(),
        since: args.since,
        until: args.until,
        paths: args
            .file
            .as_deref()
            .map(|file| blamer.names_of(file))
            .transpose()?
            .unwrap_or_default(),
    };
    let Timeline {
        summaries,
        has_more,
    } = blamer.timeline(&filter, limit)?;
    context.report(&summaries, || {
        let mut blocks: Vec<_> = summaries.iter().map(describe).collect();
        if has_more {
            blocks.push("There are earlier ones. --limit lists more.".into());
        } else if blocks.is_empty() {
            blocks
                .push("No conversation matches. `ledger backfill` brings in earlier ones.".into());
        }
        blocks.join("\n\n")
    })
}

fn describe(summary: &Summary) -> String {
    let mut about = vec![
        summary.time.minute(),
        count(summary.messages as u64, "message"),
    ];
    about.extend(
        summary
            .branch
            .iter()
            .map(|branch| format!("on {}", text::one_line(branch))),
    );
    let about = output::hanging(
        &about.join(", "),
        summary.id.len() + 2,
        output::width().unwrap_or(usize::MAX),
    );
    let mut lines = [vec![summary.title.clone()], summary.details()].concat();
    lines.extend(
        summary
            .machine
            .iter()
            .map(|name| format!("It was had on {}.", text::one_line(name))),
    );
    // It is not wrapped, so that it can be copied.
    let resume = summary
        .resume
        .iter()
        .map(|it| format!("\n    {DIM}{}{DIM:#}", text::one_line(it)));
    format!(
        "{STRONG}{}{STRONG:#}  {DIM}{about}{DIM:#}{}{}",
        summary.id,
        output::indented(&lines),
        String::from_iter(resume)
    )
}
