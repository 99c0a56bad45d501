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
    let ledger = context.ledger()?;
    let (mut files, mut cards, mut failure) = (0, 0, None);
    // A file that cannot be read does not hold up the others.
    for file in &args.files {
        match ledger.harvest(file) {
            Ok(new) => (files, cards) = (files + 1, cards + new),
            Err(error) => failure.replace(error).iter().for_each(output::failure),
        }
    }
    let skipped = ledger.skipped_lines.get();
    if skipped > 0 {
        output::warn(&format!(
            "Skipped {} that could not be read. `ledger log` says where and why.",
            count(skipped, "line")
        ));
    }
    if files > 0 {
        let fields = json!({ "files": files, "new_cards": cards, "skipped_lines": skipped });
        context.report(&fields, || format!("Harvested {} from {}.", count(cards, "new card"), count(files, "file")))?;
    }
    failure.map_or(Ok(()), Err)
}
