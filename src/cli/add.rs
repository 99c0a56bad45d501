//! `ledger add`.

use super::{Context, change};
use crate::card::{Author, Kind};
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// decision, constraint, task, question, note, file or request
    #[arg(value_parser = super::list::kind)]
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
    /// Keep it in your own ledger, for every project's digest
    #[arg(long, conflicts_with = "untrusted")]
    global: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    if args.global && matches!(args.kind, Kind::Request | Kind::FileRef) {
        return Err(Error::invalid(
            format!("a {} belongs to one project", args.kind.noun()),
            "Leave out --global, or add it as a note.",
        ));
    }
    let ledger = if args.global {
        context.workspace()?.global_for_writing()?
    } else {
        context.ledger_for_writing()?
    };
    let card = ledger.editor().add(
        if args.untrusted {
            Author::Import
        } else {
            Author::User
        },
        args.kind,
        &args.text,
        args.pin,
    )?;
    change::refresh(&context.ledger()?, context)?;
    context.report(&card, || change::summary("Added", &card))
}
