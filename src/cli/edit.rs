//! `ledger edit`.

use super::{Context, change};
use crate::card::CardId;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The card, as 12 or '#12'
    id: CardId,
    /// Its new words
    #[arg(allow_hyphen_values = true)]
    text: String,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = if args.id.is_global() {
        context.workspace()?.global_for_writing()?
    } else {
        context.ledger()?
    };
    let card = ledger.editor().edit(args.id, &args.text)?;
    change::refresh(&context.ledger()?, context)?;
    let done = if card.id == args.id {
        "Unchanged:".into()
    } else {
        format!("Replaced {} with", args.id)
    };
    context.report(&card, || change::summary(&done, &card))
}
