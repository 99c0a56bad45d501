//! `ledger pin`, `unpin`, `done`, `retire`, `restore` and `trust`.

use super::{Context, output};
use crate::card::{Card, CardId};
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::ledger::{Change, Filter};
use crate::text;
use crate::window::messages;

const SUMMARY_CHARS: usize = 80;

#[derive(clap::Args)]
pub struct Args {
    /// The cards, as 12 or '#12'
    #[arg(required = true, value_name = "ID")]
    ids: Vec<CardId>,
}

#[derive(clap::Args)]
pub struct TrustArgs {
    /// The cards, as 12 or '#12'
    #[arg(required_unless_present = "all", value_name = "ID")]
    ids: Vec<CardId>,
    /// Trust every untrusted card
    #[arg(long, conflicts_with = "ids")]
    all: bool,
}

pub fn run(args: &Args, change: Change, context: &Context) -> Result<()> {
    apply(&context.ledger()?, &args.ids, change, context)
}

pub fn trust(args: &TrustArgs, context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    let mut ids = args.ids.clone();
    if args.all {
        ids.extend(
            ledger
                .list(&Filter::default())?
                .iter()
                .filter(|card| !card.trusted)
                .map(|card| card.id),
        );
    }
    apply(&ledger, &ids, Change::Trusted, context)
}

fn apply(ledger: &ContextLedger, ids: &[CardId], change: Change, context: &Context) -> Result<()> {
    let cards = ledger.change(ids, change)?;
    refresh(ledger, context)?;

    let lines: Vec<_> = cards
        .iter()
        .map(|card| summary(&text::capitalised(change.name()), card))
        .collect();
    context.report(&cards, || {
        if lines.is_empty() {
            "No card needed it.".into()
        } else {
            lines.join("\n")
        }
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

/// After a change, brings `.context/digest.md` up to date if hooks keep one, and warns of spilled
/// pins.
pub fn refresh(ledger: &ContextLedger, context: &Context) -> Result<()> {
    let spilled = ledger.refresh_digest_file(context.session.as_deref())?;
    if spilled > 0 {
        output::warn(&messages::pins_over_budget(spilled));
    }
    Ok(())
}
