//! The fixed text of a digest. It states facts and gives no orders, because a host's permission
//! check takes commanding text from a hook for an attack.

use super::Earlier;
use super::page::safe_line;
use crate::card::{Card, Kind};

pub const HEADER: &str = "Quotations from this project's conversations. The newer word wins.";
pub const RECALL_HEADER: &str = "Older quotations that match this prompt. The newer word wins.";
pub const FILE_HEADER: &str = "Older quotations that name this file. The newer word wins.";
pub const PLAN_HEADING: &str = "## The approved plan";
pub const CHOICES_HEADING: &str = "## What the person's last choices answered";
/// Counts are shown up to this, so that a footer's room can be set aside before the count is known.
pub const LARGEST_COUNT: u64 = 9_999_999;
pub const BRANCH_CHARS: usize = 60;

/// Teaches the markers, and when to write one. `handoff` is the command to suggest and the percent
/// from which to do so.
pub fn guide(handoff: Option<(&str, u64)>) -> String {
    let markers = "Later conversations start with only the lines that you mark. When a turn or \
        the person's answer settles something that later work has to respect, end your reply \
        with one self-contained line for each: DECISION: a choice and why. CONSTRAINT: a rule \
        that the person gave. TODO: work put off. QUESTION: or NOTE: likewise. Routine work and \
        rules for this task alone need none. To close a card, write DONE: #id, RETIRE: #id or \
        (replaces #id). context-ledger recall finds what was said.";
    match handoff {
        Some((command, percent)) => {
            format!(
                "{markers}\nPast {percent}% of the context, suggest wrapping up ({command}) once, \
                 at a natural end."
            )
        }
        None => markers.to_owned(),
    }
}

pub fn footer(cold: u64) -> String {
    format!(
        "{} more cold, left out: context-ledger list, or search WORDS",
        cold.min(LARGEST_COUNT)
    )
}

pub fn spill(pins: u64) -> String {
    format!(
        "pins_over_budget: {} pinned did not fit",
        pins.min(LARGEST_COUNT)
    )
}

pub fn earlier(conversation: &Earlier) -> String {
    let branch = conversation
        .branch
        .as_ref()
        .map(|branch| format!(" on {}", safe_line(branch, BRANCH_CHARS)));
    format!(
        "## Where an earlier conversation{} stopped ({}; it may be another job)",
        branch.unwrap_or_default(),
        conversation.id
    )
}

/// A ref is checked against its file, so its author and its date would say little at half its cost.
pub fn ref_line(card: &Card, limit: usize) -> String {
    format!("{} {}", card.id, safe_line(&card.text, limit))
}

/// `#12 user 2026-01-05: text`. The kind is named where the section does not, and the branch
/// where it is not the current one. Requests and refs go without: their section or their check says
/// more.
pub fn card_line(card: &Card, limit: usize, name_kind: bool, branch: Option<&str>) -> String {
    let mut line = format!("{} {} {}", card.id, card.author, card.last_said.date());
    if name_kind {
        line.extend([" ", card.kind.noun()]);
    }
    if let Some(other) =
        card.source.branch.as_deref().filter(|&said| {
            Some(said) != branch && !matches!(card.kind, Kind::Request | Kind::FileRef)
        })
    {
        line.extend([" on ", &safe_line(other, BRANCH_CHARS)]);
    }
    line.extend([": ", &safe_line(&card.text, limit)]);
    line
}
