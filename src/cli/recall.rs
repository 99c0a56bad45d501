//! `ledger recall`.

use std::sync::Arc;

use super::output::{self, DIM, MATCH, STRONG, WARNING};
use super::{Context, list};
use crate::card::Author;
use crate::error::{Error, Result};
use crate::ledger::{Hit, MessageFilter, Patience, Workspace};
use crate::text;
use crate::time::Time;

const INDENT: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    /// A question or some words, as you would say them. Put a phrase in double quotes
    #[arg(required = true)]
    question: Vec<String>,
    /// The most excerpts to show
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: u16,
    /// Only what was said on this branch
    #[arg(long)]
    branch: Option<String>,
    /// Only this author: user or assistant
    #[arg(long)]
    author: Option<Author>,
    /// Only what was said on or after this day
    #[arg(long, value_name = "DATE", value_parser = list::time)]
    since: Option<Time>,
    /// Only what was said on or before this day
    #[arg(long, value_name = "DATE", value_parser = list::end_of)]
    until: Option<Time>,
    /// Ask all of your projects, and name each
    #[arg(long)]
    everywhere: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    if args.everywhere && context.session.is_some() {
        return Err(Error::invalid(
            "a conversation belongs to one project",
            "Leave out --everywhere or --session.",
        ));
    }
    let here = context.workspace()?;
    let hits = if args.everywhere {
        everywhere(args, &here, context)
    } else {
        ask(args, &here, context)?
    };
    context.report(&hits, || {
        if hits.is_empty() {
            return nothing_found(&here);
        }
        let mut blocks: Vec<_> = hits.iter().map(describe).collect();
        blocks.push(format!(
            "{DIM}`ledger show {}` prints the exchange around a hit{}.{DIM:#}",
            hits[0].id,
            if args.everywhere {
                ", in its project"
            } else {
                ""
            }
        ));
        blocks.join("\n\n")
    })
}

fn ask(args: &Args, workspace: &Arc<Workspace>, context: &Context) -> Result<Vec<Hit>> {
    let Some(ledger) = workspace.existing_ledger(Patience::Command)? else {
        return Ok(Vec::new());
    };
    output::freshen(&ledger)?;
    let conversation = context
        .session
        .as_deref()
        .map(|name| ledger.conversations().called(name))
        .transpose()?;
    let filter = MessageFilter {
        conversation: conversation.map(|conversation| conversation.id),
        branch: args.branch.clone(),
        author: args.author,
        since: args.since,
        until: args.until,
        is_from_an_agent: context.is_assistant(),
    };
    ledger
        .archive()
        .recall(&args.question.join(" "), &filter, args.limit.into())
}

/// A project that cannot be asked does not hold up the others.
fn everywhere(args: &Args, here: &Arc<Workspace>, context: &Context) -> Vec<Hit> {
    let (workspaces, missing) = here.all_projects();
    for sentence in missing {
        output::note(&sentence);
    }
    let mut all = Vec::new();
    for workspace in workspaces {
        let root = workspace.project.root.to_string_lossy().into_owned();
        match ask(args, &workspace, context) {
            Ok(hits) => all.extend(hits.into_iter().map(|hit| Hit {
                project: Some(root.clone()),
                ..hit
            })),
            Err(error) => output::warn(&format!("{root} was not asked: {error}.")),
        }
    }
    all.sort_by(|a, b| b.score.total_cmp(&a.score));
    all.truncate(args.limit.into());
    all
}

fn nothing_found(workspace: &Workspace) -> String {
    let advice = if workspace.settings.archive.enabled {
        "`ledger backfill` brings in earlier conversations."
    } else {
        "The archive is off: see the setting archive.enabled."
    };
    format!("Nothing that was said matches. {advice}")
}

fn describe(hit: &Hit) -> String {
    let mut about = vec![hit.speaker().to_owned(), hit.time.local_date().to_string()];
    about.extend(
        [&hit.branch, &hit.project]
            .into_iter()
            .flatten()
            .map(|name| text::one_line(name).into_owned()),
    );
    let excerpt = hit
        .excerpt
        .highlighted(&MATCH.to_string(), &format!("{MATCH:#}"));
    let excerpt = output::hanging(&excerpt, INDENT, output::width().unwrap_or(usize::MAX));
    format!(
        "{STRONG}{}{STRONG:#}  {DIM}{}{DIM:#}\n{:INDENT$}{excerpt}{}",
        hit.id,
        about.join("  "),
        "",
        output::indented(&Vec::from_iter(
            hit.remarks()
                .iter()
                .map(|it| format!("{WARNING}{it}{WARNING:#}"))
        ))
    )
}
