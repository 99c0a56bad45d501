//! `ledger adopt`.

use std::path::PathBuf;

use serde_json::json;

use super::{Context, change};
use crate::error::Result;
use crate::ledger::Whereabouts;
use crate::text::{self, count};

#[derive(clap::Args)]
pub struct Args {
    /// The folder, as `ledger projects` names it. It need not exist any more
    folder: PathBuf,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let other = context.workspace()?.ledger_of(&args.folder)?;
    let before = context.ledger()?.extent()?;
    let workspace = context.workspace_for_writing()?;
    let is_orphan = other.whereabouts == Whereabouts::Orphan;
    match (other.project.has_ledger(), is_orphan) {
        // It was a forerunner, and has just been taken over.
        (false, _) => {}
        (true, true) => workspace.take_over(&other.project.state_dir)?,
        (true, false) => workspace.adopt(&other.project.state_dir)?,
    }
    let ledger = context.ledger()?;
    ledger.freshen_archive()?;
    change::refresh(&ledger, context)?;
    let cards: u64 = ledger.kinds_after(before.newest_card)?.values().sum();
    let messages = ledger.extent()?.messages.saturating_sub(before.messages);
    let root = other.root.to_string_lossy();
    let fields =
        json!({ "from": root, "new_cards": cards, "new_messages": messages, "removed": is_orphan });
    context.report(&fields, || {
        format!(
            "Adopted the ledger of {}: {} and {}. {}",
            text::one_line(&root),
            count(cards, "new card"),
            count(messages, "new message"),
            if is_orphan {
                "The orphan is removed."
            } else {
                "That project keeps its own."
            }
        )
    })
}
