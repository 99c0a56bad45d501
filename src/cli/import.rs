//! `ledger import`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde_json::json;

use super::{Context, change};
use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::ledger::portable;
use crate::text::count;
use crate::time::Time;

/// The whole file is checked before anything is stored, so it has to fit in memory.
const MAX_BYTES: u64 = 1 << 30;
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
    let parsed = portable::parse(
        &files::decode(read(&path)?, &path)?,
        &path.display().to_string(),
    )?;
    let modified = path
        .metadata()
        .and_then(|file| file.modified())
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let ledger = context.ledger_for_writing()?;
    let imported = ledger.import(
        &parsed.cards,
        modified.map_or(ledger.now(), |since| Time(since.as_millis() as i64)),
    )?;
    change::refresh(&ledger, context)?;

    let mut fields = json!(imported);
    fields["quarantined"] = json!(parsed.quarantined);
    context.report(&fields, || {
        let mut lines = vec![format!(
            "Imported {}; {} closed, {} unchanged.",
            count(imported.new_cards, "new card"),
            imported.closed,
            imported.unchanged
        )];
        for id in &imported.conflicts {
            lines.push(format!(
                "Conflict: the file has closed card {id}, which you have said, trusted or \
                 changed. It stays live. If you agree, run `ledger retire {}`.",
                id.0
            ));
        }
        if parsed.quarantined > 0 {
            lines.push(format!(
                "Left out {} that the kit had quarantined.",
                count(parsed.quarantined as u64, "item")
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
fn read(path: &Path) -> Result<Vec<u8>> {
    let source: Box<dyn Read> = if path.as_os_str() == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).context("read", path)?)
    };
    let mut bytes = Vec::new();
    source
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .context("read", path)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::invalid(
            format!("{} is larger than 1 GiB", path.display()),
            "Split it, and import each part.",
        ));
    }
    Ok(bytes)
}
