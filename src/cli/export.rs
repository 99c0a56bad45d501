//! `ledger export`.

use super::{Context, output};
use crate::card::Kind;
use crate::error::Result;
use crate::ledger::Filter;
use crate::ledger::portable;

#[derive(clap::Args)]
pub struct Args {
    /// The format
    #[arg(long, ignore_case = true, default_value = "jsonl")]
    format: Format,
    /// Take the person's requests too
    #[arg(long)]
    requests: bool,
    /// Only cards that somebody marked or added: no refs that a reply merely cited
    #[arg(long, conflicts_with = "requests")]
    marked: bool,
    /// Only this kind
    #[arg(long, value_parser = super::list::kind)]
    kind: Option<Kind>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Sorted JSON Lines in every state, for `import`
    Jsonl,
    /// The live cards, for reading
    #[value(alias = "md")]
    Markdown,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    let mut cards = ledger.catalog().list(&Filter {
        kind: args.kind,
        ..Filter::default()
    })?;
    cards.retain(|card| card.kind != Kind::Request || args.requests || args.kind.is_some());
    let cards = ledger.catalog().for_export(cards, args.marked);
    let text = match args.format {
        Format::Jsonl => portable::to_json_lines(&cards),
        Format::Markdown => portable::to_markdown(&cards),
    };
    output::raw(text.as_bytes())
}
