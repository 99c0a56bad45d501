//! `ledger backfill`.

use std::collections::BTreeMap;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::{Context, change, list};
use crate::card::Kind;
use crate::error::{Error, Result};
use crate::ledger::{ContextLedger, Past, Skip};
use crate::text::{self, count};
use crate::time::Time;

#[derive(Default, clap::Args)]
pub struct Args {
    /// Only conversations that went on until this day or later
    #[arg(long, value_name = "DATE", value_parser = list::time)]
    since: Option<Time>,
    /// Say what it would bring in, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Default, Serialize)]
pub struct Outcome {
    conversations: u64,
    new_cards: u64,
    by_kind: BTreeMap<Kind, u64>,
    new_messages: u64,
    skipped: Vec<Skip>,
    skipped_lines: u64,
    /// Conversations that ended before `--since`.
    older: u64,
    dry_run: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let outcome = perform(args, context)?;
    context.report(&outcome, || describe(&outcome))
}

pub fn all(context: &Context) -> Result<Outcome> {
    perform(&Args::default(), context)
}

fn perform(args: &Args, context: &Context) -> Result<Outcome> {
    let workspace = if args.dry_run {
        context.workspace()?
    } else {
        context.workspace_for_writing()?
    };
    if args.dry_run {
        let rehearsal = workspace.rehearsal()?;
        return bring_in(&rehearsal, args, workspace.past_conversations());
    }
    let ledger = ContextLedger::open_in(&workspace, crate::ledger::Patience::Command)?;
    let outcome = bring_in(&ledger, args, workspace.past_conversations())?;
    change::refresh(&ledger, context)?;
    Ok(outcome)
}

fn bring_in(ledger: &ContextLedger, args: &Args, past: Past) -> Result<Outcome> {
    let before = ledger.catalog().extent()?;
    let mut outcome = Outcome {
        skipped: past.skipped,
        dry_run: args.dry_run,
        ..Outcome::default()
    };
    // It draws on stderr, and only if that is a terminal.
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let progress =
        ProgressBar::new(past.found.iter().map(|found| found.bytes).sum()).with_style(style);
    for found in past.found {
        progress.inc(found.bytes);
        if args.since.is_some_and(|since| found.ended() < since) {
            outcome.older += 1;
            continue;
        }
        match ledger.harvester().backfill(&found) {
            Ok(new) => {
                outcome.conversations += 1;
                outcome.new_cards += new;
            }
            Err(error @ Error::Io { .. }) => outcome.skipped.push(Skip {
                path: found.path,
                cause: error.to_string(),
            }),
            Err(error) => return Err(error),
        }
    }
    ledger.archive_keeper().complete(|_| {})?;
    progress.finish_and_clear();
    outcome.by_kind = ledger.catalog().kinds_after(before.newest_card)?;
    outcome.new_messages = ledger
        .catalog()
        .extent()?
        .messages
        .saturating_sub(before.messages);
    outcome.skipped_lines = ledger.skipped_lines.get();
    Ok(outcome)
}

pub fn describe(outcome: &Outcome) -> String {
    let mut lines = vec![match outcome.conversations {
        0 => "Found no past conversation of this project.".into(),
        _ => format!(
            "{} {} and {} from {}.",
            if outcome.dry_run {
                "Would harvest"
            } else {
                "Harvested"
            },
            count(outcome.new_cards, "new card"),
            count(outcome.new_messages, "new message"),
            count(outcome.conversations, "conversation")
        ),
    }];
    let kinds: Vec<_> = outcome
        .by_kind
        .iter()
        .map(|(kind, &number)| count(number, kind.noun()))
        .collect();
    if !kinds.is_empty() {
        lines.push(format!("The cards: {}.", kinds.join(", ")));
    }
    if outcome.older > 0 {
        lines.push(format!(
            "Left out {} that ended before that day.",
            count(outcome.older, "conversation")
        ));
    }
    for Skip { path, cause } in &outcome.skipped {
        lines.push(text::one_line(&format!("Skipped {}: {cause}.", path.display())).into());
    }
    if outcome.skipped_lines > 0 {
        lines.push(format!(
            "Skipped {} that could not be read. `ledger log` says where and why.",
            count(outcome.skipped_lines, "line")
        ));
    }
    if outcome.dry_run {
        lines.push("This was a dry run. Nothing was changed.".into());
    }
    lines.join("\n")
}
