//! `ledger pin`, `unpin`, `done`, `retire`, `restore` and `trust`.

use std::ops::RangeInclusive;

use super::list::Filters;
use super::{Context, output};
use crate::card::{Card, CardId};
use crate::error::{Error, Result};
use crate::ledger::{Change, ContextLedger, changed};
use crate::text;
use crate::window::messages;

const SUMMARY_CHARS: usize = 80;

#[derive(clap::Args)]
pub struct Args {
    /// The cards, as 12, '#12' or 12-20. Without any, all that the filters take
    #[arg(value_name = "ID", value_parser = range)]
    ids: Vec<RangeInclusive<CardId>>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn range(text: &str) -> Result<RangeInclusive<CardId>> {
    let (first, last) = text
        .split_once("..")
        .or_else(|| text.split_once(['-', '–']))
        .unwrap_or((text, text));
    let range: RangeInclusive<CardId> = first.parse()?..=last.parse()?;
    if range.is_empty() || range.start().is_global() != range.end().is_global() {
        return Err(Error::invalid("write a range as 12-20 or g2-g5", ""));
    }
    Ok(range)
}

/// The cards that ids and filters take, and whether each was named by its own id.
pub fn chosen(
    ledger: &ContextLedger,
    ids: &[RangeInclusive<CardId>],
    filters: &Filters,
    takes_closed: bool,
    context: &Context,
) -> Result<Vec<(Card, bool)>> {
    let is_one = |range: &RangeInclusive<CardId>| range.start() == range.end();
    if !ids.is_empty() && !filters.narrows() && ids.iter().all(is_one) {
        return ids
            .iter()
            .map(|id| Ok((ledger.catalog().card(*id.start())?, true)))
            .collect();
    }
    let mut selection = filters.selection(ledger, context)?;
    if takes_closed && !filters.names_a_state() {
        selection.filter.state = None;
    }
    let mut cards = ledger.catalog().selected(&selection)?;
    cards.retain(|card| ids.is_empty() || ids.iter().any(|range| range.contains(&card.id)));
    Ok(cards.into_iter().map(|card| (card, false)).collect())
}

pub fn run(args: &Args, change: Change, context: &Context) -> Result<()> {
    let trusts_all = change == Change::Trusted && args.filters.takes_all_states();
    if args.ids.is_empty() && !args.filters.narrows() && context.session.is_none() && !trusts_all {
        super::help::command()
            .error(
                clap::error::ErrorKind::MissingRequiredArgument,
                "name the cards: <ID>..., a range, or a filter such as --kind",
            )
            .exit();
    }
    let is_global = args
        .ids
        .first()
        .is_some_and(|range| range.start().is_global());
    if args
        .ids
        .iter()
        .any(|range| range.start().is_global() != is_global)
    {
        return Err(Error::invalid(
            "these cards are of two ledgers",
            "Name those for every project in a command of their own.",
        ));
    }
    if is_global && context.is_assistant() {
        return Err(Error::NotYours(*args.ids[0].start()));
    }
    let ledger = context.ledger_of(is_global)?;
    let mut cards = Vec::new();
    for (card, is_named) in chosen(
        &ledger,
        &args.ids,
        &args.filters,
        change == Change::Restored,
        context,
    )? {
        // A range or a filter passes over the cards that the change does not fit.
        match changed(&card, change) {
            Ok(new) if is_named || new != card => cards.push(new),
            Err(error) if is_named => return Err(error),
            _ => {}
        }
    }
    if !args.dry_run {
        cards = ledger
            .editor_for(context.actor)
            .change(&Vec::from_iter(cards.iter().map(|card| card.id)), change)?;
        refresh(&context.ledger()?, context)?;
    }
    let done = if args.dry_run {
        format!("Would be {change}:")
    } else {
        text::capitalised(change.name())
    };
    context.report(&cards, || {
        let mut lines: Vec<_> = cards.iter().map(|card| summary(&done, card)).collect();
        if lines.is_empty() {
            lines.push("No card needed it.".into());
        } else if args.dry_run {
            lines.push(format!(
                "This was a dry run over {}. Nothing was changed.",
                text::count(cards.len() as u64, "card")
            ));
        }
        lines.join("\n")
    })
}

pub fn summary(done: &str, card: &Card) -> String {
    format!(
        "{done} {} {}: {}",
        card.kind.noun(),
        card.id,
        text::cut_chars(&text::one_line(&card.text), SUMMARY_CHARS)
    )
}

/// After a change, sends it to any other machine, brings `.context/digest.md` up to date if hooks
/// keep one, and warns of spilled pins.
pub fn refresh(ledger: &ContextLedger, context: &Context) -> Result<()> {
    crate::ledger::sync::courier::exchange(&ledger.workspace);
    let spilled = ledger
        .composer()
        .refresh_digest_file(context.session.as_deref())?;
    if spilled > 0 {
        output::warn(&messages::pins_over_budget(spilled));
    }
    Ok(())
}
