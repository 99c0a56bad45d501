//! `ledger import`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde_json::json;

use super::{Context, change};
use crate::error::{IoContext, Result};
use crate::ledger::portable;
use crate::text::count;
use crate::time::Time;

const KIT_FILE: &str = "ledger.json";

#[derive(clap::Args)]
pub struct Args {
    /// An export, the Python kit's ledger.json or its folder, or - for standard input
    file: PathBuf,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let path = if args.file.is_dir() {
        args.file.join(KIT_FILE)
    } else {
        args.file.clone()
    };
    let checked = portable::check(open(&path)?, &path)?;
    let quarantined = checked.quarantined;
    let modified = path
        .metadata()
        .and_then(|file| file.modified())
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let ledger = context.ledger_for_writing()?;
    let imported = ledger.editor().import(
        checked.cards(),
        modified.map_or(ledger.now(), |since| Time(since.as_millis() as i64)),
    )?;
    change::refresh(&ledger, context)?;

    let mut fields = json!(imported);
    fields["quarantined"] = json!(quarantined);
    context.report(&fields, || {
        let mut lines = vec![format!(
            "Imported {}; {} closed, {} unchanged.",
            count(imported.new_cards, "new card"),
            imported.closed,
            imported.unchanged
        )];
        if imported.reopened > 0 {
            lines.push(format!(
                "The file has made {} live again.",
                count(imported.reopened, "card")
            ));
        }
        for id in &imported.conflicts {
            lines.push(format!(
                "Conflict: the file has closed card {id}, which you have said, trusted or \
                 changed. It stays live. If you agree, run `ledger retire {}`.",
                id.0
            ));
        }
        if quarantined > 0 {
            lines.push(format!(
                "Left out {} that the kit had quarantined.",
                count(quarantined as u64, "item")
            ));
        }
        if imported.new_cards > 0 {
            lines.push(
                "They are untrusted. Read them with `ledger list --author import`, then run \
                 `ledger trust --all`."
                    .into(),
            );
        }
        lines.join("\n")
    })
}

/// A pipe is welcome here, as in `ledger import <(git show main:cards.jsonl)`.
fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path.as_os_str() == "-" {
        return Ok(Box::new(io::stdin()));
    }
    let file = File::open(path).context("read", path)?;
    portable::check_size(file.metadata().context("read", path)?.len(), path)?;
    Ok(Box::new(file))
}
