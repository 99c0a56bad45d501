//! `ledger adopt`.

use std::path::PathBuf;

use serde_json::json;

use super::{Context, change};
use crate::error::{Error, Result};
use crate::ledger::{Adopted, Kin, Whereabouts};
use crate::text::{self, count};

#[derive(clap::Args)]
pub struct Args {
    /// The folder, as `ledger projects` names it. It need not exist any more
    folder: PathBuf,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    context.workspace()?.check_enabled()?;
    let other = context.workspace()?.ledger_of(&args.folder)?;
    if other.project.state_dir == context.project()?.state_dir {
        return Err(Error::invalid(
            format!("{} has this project's own ledger", other.root.display()),
            "`ledger projects` lists the ledgers.",
        ));
    }
    let before = context.ledger()?.catalog().extent()?;
    let workspace = context.workspace_for_writing()?;
    let is_orphan = other.whereabouts == Whereabouts::Orphan;
    let adopted = match (other.project.has_ledger(), is_orphan) {
        // It was a forerunner, and has just been taken over.
        (false, _) => Adopted::default(),
        (true, true) => workspace.take_over(&other.project.state_dir)?,
        (true, false) => workspace.adopt(&other.project.state_dir, Kin::Other)?,
    };
    let ledger = context.ledger()?;
    super::output::freshen(&ledger)?;
    change::refresh(&ledger, context)?;
    let cards: u64 = ledger
        .catalog()
        .kinds_after(before.newest_card)?
        .values()
        .sum();
    let messages = ledger
        .catalog()
        .extent()?
        .messages
        .saturating_sub(before.messages);
    let root = other.root.to_string_lossy();
    let fields = json!({ "from": root, "new_cards": cards, "new_messages": messages, "removed": is_orphan, "other_settings": adopted.other_settings });
    context.report(&fields, || {
        format!(
            "Adopted the ledger of {}: {} and {}. {}{}",
            text::one_line(&root),
            count(cards, "new card"),
            count(messages, "new message"),
            if is_orphan {
                "The orphan is removed."
            } else {
                "That project keeps its own."
            },
            remarks(&adopted)
        )
    })
}

/// What the person would not expect of a merge, a line each.
pub fn remarks(adopted: &Adopted) -> String {
    let erased = &adopted.erased;
    let cards = erased.cards.len() + erased.cut_cards.len();
    let messages = erased.messages.len() + erased.cut_messages.len();
    let mut lines = Vec::new();
    if cards + messages > 0 {
        lines.push(format!(
            "What was forgotten there is now gone from {} and {} here.",
            count(cards as u64, "card"),
            count(messages as u64, "message")
        ));
    }
    lines.extend(erased.out_of_reach.iter().cloned());
    if !adopted.other_settings.is_empty() {
        lines.push(format!(
            "This project keeps its own settings. These differed there: {}.",
            adopted.other_settings.join(", ")
        ));
    }
    lines
        .iter()
        .map(|line| format!("\n{}", text::one_line(line)))
        .collect()
}
