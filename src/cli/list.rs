//! `ledger list`, and the filters that it shares with `search`.

use super::{Context, output};
use crate::card::{Author, Kind, State};
use crate::error::{Error, Result};
use crate::ledger::Filter;
use crate::text::count;
use crate::time::{DAY, Time};

#[derive(clap::Args)]
pub struct Args {
    /// Only the newest N cards
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(clap::Args)]
pub struct Filters {
    /// Take cards in any state, not only live ones
    #[arg(long)]
    all: bool,
    /// Only this kind: decision, constraint, task, open_question, note, file_ref or task_state (a
    /// request)
    #[arg(long)]
    kind: Option<Kind>,
    /// Only this author: user, assistant or import
    #[arg(long)]
    author: Option<Author>,
    /// Only this state: live, done, retired or superseded
    #[arg(long)]
    state: Option<State>,
    /// Only cards said on or after this day (UTC)
    #[arg(long, value_name = "DATE", value_parser = time)]
    since: Option<Time>,
    /// Only cards said on or before this day (UTC)
    #[arg(long, value_name = "DATE", value_parser = end_of)]
    until: Option<Time>,
}

pub fn time(text: &str) -> Result<Time> {
    Time::parse(text.trim()).ok_or_else(|| Error::invalid("write a date as 2026-01-31", ""))
}

pub fn end_of(text: &str) -> Result<Time> {
    time(text).map(|start| Time(start.0 + if text.contains(':') { 1 } else { DAY }))
}

impl Filters {
    pub fn filter(&self) -> Filter {
        let Self {
            all,
            kind,
            author,
            state,
            since,
            until,
        } = *self;
        Filter {
            kind,
            author,
            state: state.or((!all).then_some(State::Live)),
            since,
            until,
        }
    }
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let mut cards = context.ledger()?.list(&args.filters.filter())?;
    let older = cards.len().saturating_sub(args.limit.unwrap_or(usize::MAX));
    if older > 0 {
        cards.drain(..older);
        output::note(&format!("Left out {}.", count(older as u64, "older card")));
    }
    context.report(&cards, || {
        if cards.is_empty() {
            "No cards match.".into()
        } else {
            output::cards(&cards, None)
        }
    })
}
