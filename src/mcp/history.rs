//! The tools `blame` and `conversations`.

use super::tools::{MOST_MATCHES, missing};
use crate::digest::results::{self, Block};
use crate::error::{Error, Result};
use crate::host::json::Object;
use crate::ledger::blame::{MAX_COMMITS, Timeline};
use crate::ledger::{ContextLedger, ConversationFilter};
use crate::text::tokens::Room;
use crate::time::Time;

const USUAL_CONVERSATIONS: u64 = 20;

pub fn blame(ledger: &ContextLedger, arguments: &Object, room: Room) -> Result<String> {
    let target = arguments.text("target").ok_or_else(|| missing("target"))?;
    ledger.archive_keeper().complete_files()?;
    let blame = ledger.blamer().blame(&target)?;
    if blame.turns.is_empty() {
        return Ok("No conversation is known for it.".into());
    }
    let mut block = Block {
        heading: "The turns behind it. show gives more of each.",
        lines: Vec::new(),
    };
    if blame.is_cut {
        block.add(&format!(
            "Only the file's newest {MAX_COMMITS} commits were looked at."
        ));
    }
    for turn in &blame.turns {
        block.add(&turn.heading());
        for line in turn.details() {
            block.add(&format!("- {line}"));
        }
    }
    Ok(results::listing(vec![block], room))
}

pub fn conversations(ledger: &ContextLedger, arguments: &Object, room: Room) -> Result<String> {
    let day = |name: &str| {
        let refused = || Error::invalid(format!("{name} is no date"), "Write it as 2026-01-31.");
        arguments
            .text(name)
            .map(|it| Time::typed(&it).ok_or_else(refused))
            .transpose()
    };
    ledger.archive_keeper().complete_files()?;
    let blamer = ledger.blamer();
    let filter = ConversationFilter {
        branch: arguments.text("branch"),
        since: day("since")?.map(|day| day.start),
        until: day("until")?.map(|day| day.end),
        paths: arguments
            .text("file")
            .map(|file| blamer.names_of(&file))
            .transpose()?
            .unwrap_or_default(),
    };
    let limit = arguments
        .number("limit")
        .unwrap_or(USUAL_CONVERSATIONS)
        .clamp(1, MOST_MATCHES) as usize;
    let Timeline {
        summaries,
        has_more,
    } = blamer.timeline(&filter, limit)?;
    if summaries.is_empty() {
        return Ok(format!(
            "No conversation matches. Today is {}.",
            ledger.now().local_date()
        ));
    }
    let mut block = Block {
        heading: "Conversations, newest first. show with brief gives the course of one.",
        lines: Vec::new(),
    };
    for summary in &summaries {
        let branch = summary
            .branch
            .as_ref()
            .map(|it| format!(" on {it}"))
            .unwrap_or_default();
        block.add(&format!(
            "{} {}{branch}: {}",
            summary.id,
            summary.time.minute(),
            summary.title
        ));
        for line in summary.details() {
            block.add(&format!("- {line}"));
        }
    }
    if has_more {
        block.add("There are earlier ones. Narrow the days, or raise limit.");
    }
    Ok(results::listing(vec![block], room))
}
