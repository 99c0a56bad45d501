//! `ledger add`.

use super::{Context, change};
use crate::card::{Author, Kind};
use crate::error::Result;

#[derive(clap::Args)]
pub struct Args {
    /// decision, constraint, task, open_question, note, file_ref or task_state
    kind: Kind,
    /// The words to keep
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Make it claim the budget first
    #[arg(long)]
    pin: bool,
    /// The words are somebody else's, so show them inside the <data> fence
    #[arg(long)]
    untrusted: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = context.ledger_for_writing()?;
    let card = ledger.add_as(
        if args.untrusted {
            Author::Import
        } else {
            Author::User
        },
        args.kind,
        &args.text,
        args.pin,
    )?;
    change::refresh(&ledger, context)?;
    context.report(&card, || change::summary("Added", &card))
}
