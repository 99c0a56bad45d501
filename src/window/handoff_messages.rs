//! What the handoff says to the person and to the model.

use crate::card::Card;
use crate::config::{HandoffMode, Settings};
use crate::digest::safe_line;
use crate::host::Profile;
use crate::text::tags;
use crate::window::handoff::{Cause, Sequel, Step};

const PROCEDURE: &str = include_str!("../../hooks/wrap-up.md");
/// Leaves room for a digest beside a kickoff. A longer one is refused when it is reported.
pub const KICKOFF_CHARS: usize = 4000;

/// The wrap-up procedure, with as many of the open cards as `fits` accepts.
pub fn wrap_up(settings: &Settings, open: &[Card], mut fits: impl FnMut(&str) -> bool) -> String {
    let mut text = PROCEDURE.replace("{path}", &settings.handoff_path);
    fits(&tags::prompt(&text));
    let line = |card: &Card| format!("{} {}: {}", card.id, card.kind, safe_line(&card.text, 300));
    let lines: Vec<_> = open
        .iter()
        .filter(|card| card.trusted)
        .map(line)
        .take_while(|line| fits(line))
        .collect();
    text.push_str(&if open.is_empty() {
        "None.".to_owned()
    } else {
        lines.join("\n")
    });
    tags::prompt(&text)
}

/// The prompt that starts the work again. `whereabouts` says where the handoff is.
pub fn kickoff(text: &str, whereabouts: &str) -> String {
    tags::prompt(&format!("{} {whereabouts}", safe_line(text, KICKOFF_CHARS)))
}

pub const SUBAGENT_REFUSED: &str =
    "A subagent cannot report a handoff. Only the main conversation can.";
pub const KICKOFF_LEFT_OUT: &str =
    "The kickoff did not fit in the budget. `ledger handoff resume` prints it.";

pub fn offer(settings: &Settings, host: &Profile) -> String {
    let percent = settings.handoff_threshold;
    let command = host.handoff_command;
    format!(
        "The context is over {percent}% full. To wrap up and carry on in a fresh window, use \
         {command}."
    )
}

pub fn reported(sequel: Sequel) -> &'static str {
    match sequel {
        Sequel::Continue => {
            "The handoff is ready. End your turn now; the compaction and the kickoff follow."
        }
        Sequel::End => {
            "The handoff is saved. The next conversation in this worktree gets the kickoff."
        }
    }
}

pub fn saved(age: &str, kickoff: &str) -> String {
    format!("A handoff was saved {age}: {}", safe_line(kickoff, 200))
}

pub fn compact(host: &Profile) -> String {
    let then = if host.wakes {
        "the work goes on by itself"
    } else {
        "your next prompt carries the kickoff"
    };
    format!(
        "The handoff is ready. Type {}, and {then}.",
        host.compact_command
    )
}

pub fn cancelled(cause: Cause, host: &Profile) -> String {
    let why = match cause {
        Cause::Interrupted => "the wrap-up was interrupted",
        Cause::NeverReady => "the wrap-up did not report ready",
        Cause::NotCompacted => "the compaction failed or was skipped",
        Cause::CompactedEarly => "the host compacted before it was ready",
        Cause::SwitchedOff => "you turned it off",
    };
    format!(
        "Handoff cancelled: {why}. To retry, use {}.",
        host.handoff_command
    )
}

/// For status lines.
pub fn status(step: Step, mode: HandoffMode, settings: &Settings) -> String {
    match (step, mode) {
        (Step::Idle, HandoffMode::Off) => "Handoff off".to_owned(),
        (Step::Idle, HandoffMode::Ask) => {
            format!("Handoff offered at {}%", settings.handoff_threshold)
        }
        (Step::Idle, _) => format!("Handoff at {}%", settings.handoff_threshold),
        (Step::Wrapping, _) => "Handoff wrapping up".to_owned(),
        (step, _) => format!("Handoff {step}"),
    }
}
