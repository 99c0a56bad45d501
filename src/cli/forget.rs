//! `ledger forget`.

use serde_json::json;

use super::{Context, change};
use crate::card::CardId;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The card, as 12 or '#12'
    id: CardId,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    let quoting = ledger.forget(args.id)?;

    change::refresh(&ledger, context)?;
    let set_aside = ledger.workspace.set_aside();
    context.report(
        &json!({ "id": args.id, "also_cut_from": quoting, "damaged_databases": set_aside }),
        || {
            let mut lines = vec![format!(
                "Forgot {}. The agent's own transcript still holds the text.",
                args.id
            )];
            lines.extend(
                quoting
                    .iter()
                    .map(|id| format!("Cut the same text out of {id}.")),
            );
            lines.extend(
                set_aside.iter().map(|path| {
                    format!("The damaged database {} may hold it too.", path.display())
                }),
            );
            lines.join("\n")
        },
    )
}
