//! `ledger why`.

use super::Context;
use super::output::STRONG;
use crate::card::CardId;
use crate::error::Result;
use crate::ledger::Change;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The card, as 12 or '#12'
    id: CardId,
    /// Judge it by the digest of a new conversation
    #[arg(long)]
    new: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    let home = context.ledger_of(args.id.is_global())?;
    let explanation = ledger.accounts().explain(
        &home,
        args.id,
        context.conversation(&ledger)?.as_ref(),
        args.new,
    )?;
    // `tune` learns from the person's look-ups. A ledger that cannot be written still answers.
    if !context.is_assistant()
        && ledger.workspace.settings.enabled
        && let Err(error) = home.editor().change(&[args.id], Change::LookedUp)
    {
        ledger.workspace.log.failure("error", error);
    }
    context.report(&explanation, || {
        let card = &explanation.card;
        let lines: Vec<_> = explanation
            .lines()
            .iter()
            .map(|line| text::one_line(line).into_owned())
            .collect();
        format!(
            "{STRONG}{} {}{STRONG:#}\n{}\n\n{}",
            card.id,
            card.kind.noun(),
            text::visible(&card.text),
            lines.join("\n")
        )
    })
}
