//! `ledger search`.

use super::{Context, list, output};
use crate::error::Result;
use crate::ledger::Match;
use crate::rank::question::Question;

#[derive(clap::Args)]
pub struct Args {
    /// Plain words, identifiers or paths. Nothing in them is syntax
    #[arg(required = true)]
    words: Vec<String>,
    /// Take cards that hold any of the words, not only those that hold all
    #[arg(long)]
    any: bool,
    /// The most cards to show
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: u32,
    #[command(flatten)]
    filters: list::Filters,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let matching = if args.any {
        Match::AnyWord
    } else {
        Match::AllWords
    };
    let ledger = context.ledger()?;
    let query = args.words.join(" ");
    let cards = ledger.catalog().find_selected(
        &query,
        matching,
        &args.filters.selection(&ledger, context)?,
        args.limit as usize,
    )?;
    context.report(&cards, || {
        if cards.is_empty() {
            "No cards match. `ledger recall` takes a question, and searches all that was said."
                .into()
        } else {
            output::cards(&cards, Some(&Question::new(&query)))
        }
    })
}
