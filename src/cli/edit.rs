//! `ledger edit`.

use super::{Context, change};
use crate::card::CardId;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The card, as 12 or '#12'
    id: CardId,
    /// Its new words
    #[arg(allow_hyphen_values = true)]
    text: String,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    if args.id.is_global() && context.is_assistant() {
        return Err(Error::NotYours(args.id));
    }
    let ledger = if args.id.is_global() {
        context.workspace()?.global_for_writing()?
    } else {
        context.ledger()?
    };
    let words = context.words_to_keep(&ledger, &args.text)?;
    let card = ledger.editor_for(context.actor).edit(args.id, &words)?;
    change::refresh(&context.ledger()?, context)?;
    let done = if card.id == args.id {
        "Unchanged:".into()
    } else {
        format!("Replaced {} with", args.id)
    };
    context.report(&card, || change::summary(&done, &card))
}
