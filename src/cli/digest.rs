//! `ledger digest`.

use serde_json::json;

use super::{Context, output};
use crate::error::Result;
use crate::window::messages;

#[derive(clap::Args)]
pub struct Args {
    /// The most estimated tokens [default: the `budget` setting]
    #[arg(long, value_name = "N")]
    budget: Option<u64>,
    /// Print what a new conversation gets at its start instead
    #[arg(long)]
    new: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    let budget = args.budget.unwrap_or(ledger.workspace.settings.budget);
    let digest = if args.new {
        ledger
            .composer()
            .opening_digest(ledger.conversations().newest()?.as_ref(), budget)?
    } else {
        ledger
            .composer()
            .digest_of(context.conversation(&ledger)?.as_ref(), budget)?
    };
    if !digest.displaced.is_empty() {
        output::warn(&messages::displaced(&digest.displaced));
    }
    if digest.pins_over_budget > 0 {
        output::warn(&messages::pins_over_budget(digest.pins_over_budget));
    }
    if digest.text.is_empty() && !context.json {
        output::warn(&format!("A budget of {budget} tokens holds no digest."));
        return Ok(());
    }
    let hot: Vec<_> = digest.hot.iter().map(|card| card.id).collect();
    let fields = json!({
        "text": digest.text,
        "tokens": digest.tokens(),
        "budget": budget,
        "hot": hot,
        "pins_over_budget": digest.pins_over_budget,
    });
    context.report(&fields, || digest.text.clone())
}
