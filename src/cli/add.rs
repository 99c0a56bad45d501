//! `ledger add`.

use super::{Context, change};
use crate::card::{Author, Kind, State};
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
    if context.is_assistant() && args.kind == Kind::Request {
        return Err(context.refusal("only the person can add a request"));
    }
    let ledger = if args.global {
        context.workspace()?.global_for_writing()?
    } else {
        context.ledger_for_writing()?
    };
    let words = context.words_to_keep(&ledger, &args.text)?;
    let author = if args.untrusted {
        Author::Import
    } else {
        context.actor
    };
    let pins = args.pin && !context.is_assistant();
    let card = ledger.editor_for(author).add(args.kind, &words, pins)?;
    if args.pin && !card.pinned {
        let sign = context.skill_sign().unwrap_or('/');
        super::output::note(&format!(
            "It is not pinned, since this is an agent's shell. The person can type \
             `{sign}ledger pin {}` as a prompt.",
            card.id.bare()
        ));
    }
    change::refresh(&context.ledger()?, context)?;
    let done = match card.state {
        State::Live => "Added".to_owned(),
        closed => format!("It stays {closed}:"),
    };
    context.report(&card, || change::summary(&done, &card))
}
