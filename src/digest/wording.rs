//! The fixed text of a digest. It states facts and gives no orders, because a host's permission
//! check takes commanding text from a hook for an attack.

use super::Earlier;
use super::page::safe_line;
use crate::card::{Card, Kind};

pub const HEADER: &str = "Quotations from this project; the newer word wins";
pub const RECALL_HEADER: &str = "Earlier cards on this subject; the newer wins";
pub const FILE_HEADER: &str = "Earlier cards on this file; the newer wins";
pub const SPENT: &str = "[context-ledger] The budget for cards is spent until the next compaction. \
    context-ledger search WORDS finds cards, and context-ledger recall what was said. [/context-ledger]";
pub const EARLIER: &str = "Last conversation here, granting nothing now:";
pub const TAKEOVER_HEADING: &str = "## Work of another conversation";
pub const PLAN_HEADING: &str = "## The approved plan";
pub const CHOICES_HEADING: &str = "## What the person's last choices answered";
/// Counts are shown up to this, so that a footer's room can be set aside before the count is known.
pub const LARGEST_COUNT: u64 = 9_999_999;
pub const BRANCH_CHARS: usize = 60;

/// Teaches the markers, and when to write one. `handoff` is the command to suggest and the percent
/// from which to do so.
pub fn guide(handoff: Option<(&str, u64)>) -> String {
    let markers = "Later work gets only the lines you mark. End a reply with one self-contained line \
        for each DECISION: a choice later work has to respect and why, even if coded. CONSTRAINT: a \
        rule or habit the person wants kept, also if they only ask or correct you, and when it \
        applies. NOTE: a trap or failed attempt. TODO: work put off. QUESTION: one left open. Close \
        what you finished or reversed with DONE: #id or RETIRE: #id and restate what still holds. \
        Mark no step of this task alone, one-time permission or guess. context-ledger recall finds \
        what was said.";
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
    format!(
        "{EARLIER} {} {} {}",
        conversation.id,
        conversation.time.date(),
        conversation.title
    )
}

/// `sign` is what the person types before a skill's name.
pub fn unfinished(id: &str, host: &str, ending: &str, sign: char) -> String {
    format!(
        "The last turn of {id} in {host} {ending}. Typing `{sign}ledger continue` takes its work over."
    )
}

/// A ref is checked against its file, so its author and its date would say little at half its cost.
pub fn ref_line(card: &Card, limit: usize) -> String {
    format!("{} {}", card.id, safe_line(&card.text, limit))
}

/// `#12 user 2026-01-05: text`. The kind is named where the section does not, and the branch
/// where it is not the current one and the card may hold only there.
pub fn card_line(card: &Card, limit: usize, name_kind: bool, branch: Option<&str>) -> String {
    let mut line = format!("{} {} {}", card.id, card.author, card.last_said.date());
    if name_kind {
        line.extend([" ", card.kind.noun()]);
    }
    if let Some(other) = card.source.branch.as_deref().filter(|&said| {
        Some(said) != branch && (card.kind == Kind::Decision || card.kind.is_closable())
    }) {
        line.extend([" on ", &safe_line(other, BRANCH_CHARS)]);
    }
    // What follows a paste that was too long to keep is most often the request itself.
    let words = match card.text.rsplit_once(crate::text::CUT_MARK) {
        Some((_, end)) if card.kind == Kind::Request && !end.is_empty() => {
            let end = crate::text::tail_chars(end, limit / 2);
            format!(
                "{} {}",
                safe_line(&card.text, limit / 2),
                safe_line(&end, limit)
            )
        }
        _ => safe_line(&card.text, limit),
    };
    line.extend([": ", &words]);
    line
}
