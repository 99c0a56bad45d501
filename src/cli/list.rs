//! `ledger list`, and the filters that it shares with `search`.

use super::{Context, output};
use crate::card::{Author, Kind, State};
use crate::error::{Error, Result};
use crate::ledger::{ContextLedger, Filter, Selection};
use crate::text::count;
use crate::time::Time;

#[derive(clap::Args)]
pub struct Args {
    /// Your cards for every project, instead of this project's
    #[arg(long)]
    global: bool,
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
    /// Only this kind: decision, constraint, task, question, note, file or request
    #[arg(long, value_parser = kind)]
    kind: Option<Kind>,
    /// Only pinned cards
    #[arg(long)]
    pinned: bool,
    /// Only cards first said on this branch
    #[arg(long)]
    branch: Option<String>,
    /// Only this author: user, assistant or import
    #[arg(long)]
    author: Option<Author>,
    /// Only this state: live, done, retired or superseded
    #[arg(long)]
    state: Option<State>,
    /// Only cards said on or after this day
    #[arg(long, value_name = "DATE", value_parser = time)]
    since: Option<Time>,
    /// Only cards said on or before this day
    #[arg(long, value_name = "DATE", value_parser = end_of)]
    until: Option<Time>,
}

/// People read and type these words. The names in JSON are taken too.
pub const KIND_WORDS: [&str; 7] = [
    "decision",
    "constraint",
    "task",
    "question",
    "note",
    "file",
    "request",
];

pub fn kind(text: &str) -> Result<Kind> {
    text.parse().map_err(|_| {
        Error::invalid(
            format!("{text:?} is not a kind of card ({})", KIND_WORDS.join(", ")),
            "",
        )
    })
}

fn period(text: &str) -> Result<std::ops::Range<Time>> {
    Time::typed(text).ok_or_else(|| Error::invalid("write a date as 2026-01-31", ""))
}

pub fn time(text: &str) -> Result<Time> {
    Ok(period(text)?.start)
}

pub fn end_of(text: &str) -> Result<Time> {
    Ok(period(text)?.end)
}

impl Filters {
    /// `--session` is one of them here.
    pub fn selection(&self, ledger: &ContextLedger, context: &Context) -> Result<Selection> {
        let Self {
            all,
            kind,
            author,
            state,
            since,
            until,
            pinned,
            ..
        } = *self;
        let conversation = context
            .session
            .as_deref()
            .map(|name| ledger.conversations().called(name))
            .transpose()?;
        Ok(Selection {
            filter: Filter {
                kind,
                author,
                state: state.or((!all).then_some(State::Live)),
                since,
                until,
            },
            only_pinned: pinned,
            branch: self.branch.clone(),
            session: conversation.map(|conversation| conversation.session),
        })
    }

    /// Whether any of them leaves a card out.
    pub fn narrows(&self) -> bool {
        self.kind.is_some()
            || self.pinned
            || self.branch.is_some()
            || self.author.is_some()
            || self.state.is_some()
            || self.since.or(self.until).is_some()
    }

    pub fn names_a_state(&self) -> bool {
        self.state.is_some()
    }

    pub fn takes_all_states(&self) -> bool {
        self.all
    }
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = context.ledger_of(args.global)?;
    let mut cards = ledger
        .catalog()
        .selected(&args.filters.selection(&ledger, context)?)?;
    let older = cards.len().saturating_sub(args.limit.unwrap_or(usize::MAX));
    if older > 0 {
        cards.sort_by_key(|card| (card.last_said, card.id));
        cards.drain(..older);
        output::note(&format!("Left out {}.", count(older as u64, "older card")));
    }
    context.report(&cards, || {
        if cards.is_empty() {
            "No cards match.".into()
        } else {
            let mut in_order = cards.clone();
            in_order.sort_by_key(|card| !card.is_chosen());
            output::cards(&in_order, None)
        }
    })
}
