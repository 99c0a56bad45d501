//! `ledger harvest`.

use std::path::PathBuf;

use serde_json::json;

use super::{Context, output};
use crate::error::Result;
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// Transcripts of any supported agent
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = context.ledger_for_writing()?;
    let mut files = 0;
    let mut cards = 0;
    let mut failure = None;
    // A file that cannot be read does not hold up the others.
    for file in &args.files {
        match ledger.harvest(file) {
            Ok(new) => {
                files += 1;
                cards += new;
            }
            Err(error) => {
                if let Some(earlier) = &failure {
                    output::failure(earlier);
                }
                failure = Some(error);
            }
        }
    }
    output::freshen(&ledger)?;
    let skipped = ledger.skipped_lines.get();
    if skipped > 0 {
        output::warn(&format!(
            "Skipped {} that could not be read. `ledger log` says where and why.",
            count(skipped, "line")
        ));
    }
    if files > 0 {
        let fields = json!({ "files": files, "new_cards": cards, "skipped_lines": skipped });
        context.report(&fields, || {
            format!(
                "Harvested {} from {}.",
                count(cards, "new card"),
                count(files, "file")
            )
        })?;
    }
    match failure {
        Some(error) => Err(error),
        None => Ok(()),
    }
}
