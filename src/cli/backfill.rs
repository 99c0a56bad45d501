//! `ledger backfill`.

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::{Context, change, output};
use crate::error::{Error, Result};
use crate::text::count;

pub fn run(context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    let past = ledger.workspace.past_conversations();
    // It draws on stderr, and only if that is a terminal.
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let progress = ProgressBar::new(past.iter().map(|found| found.bytes).sum()).with_style(style);
    let mut conversations = 0;
    let mut cards = 0;
    for found in &past {
        match ledger.backfill(found) {
            Ok(new) => {
                conversations += 1;
                cards += new;
            }
            Err(error @ Error::Io { .. }) => progress.suspend(|| output::warn(&error.to_string())),
            Err(error) => return Err(error),
        }
        progress.inc(found.bytes);
    }
    progress.finish_and_clear();
    change::refresh(&ledger, context)?;
    context.report(
        &json!({ "conversations": conversations, "new_cards": cards }),
        || match conversations {
            0 => "Found no past conversation of this project.".into(),
            _ => format!(
                "Harvested {} from {}.",
                count(cards, "new card"),
                count(conversations, "conversation")
            ),
        },
    )
}
