//! What the hooks remember about one conversation between runs. It is stored as JSON: add fields
//! freely, but never rename one or change its meaning or its default.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::card::CardId;
use crate::time::Time;
use crate::window::activity::Activity;
use crate::window::handoff::Handoff;
use crate::window::meter::WindowHistory;
use crate::window::policy::Tier;

/// A conversation remembers this many of its refs. No digest has room for more.
pub const MAX_CITED: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConversationState {
    pub meter: WindowHistory,
    pub activity: Activity,
    pub window: WindowState,
    pub handoff: Handoff,
    /// This conversation's newest handoff.
    pub handoff_id: Option<i64>,
    /// A saved handoff that this conversation was offered. The first prompt uses it up.
    pub offered_handoff: Option<i64>,
    /// The last compaction that started was our handoff's.
    pub compacting_for_handoff: bool,
    pub announced_call: Option<AnnouncedCall>,
    /// The plugin's module drives the handoff.
    pub has_module: bool,
    pub headless: bool,
    pub has_ended: bool,
    pub muted: bool,
    /// The person has turned the ledger off for it.
    pub is_switched_off: bool,
    /// The ledger was off for it, for any cause, at its last hook. What it says is never taken.
    pub is_off: bool,
    /// What its turns did to cards, of which the person has not been told.
    pub news: News,
    /// The exchange of the last budget line for the person.
    pub reported_at: u32,
    /// The pins over budget that the person was last told of.
    pub spill_told: u64,
    /// How many pins there were when a turn's end last looked for a spill.
    pub pins_checked: Option<u64>,
    /// How many other things the pins had then displaced.
    pub displacement_told: usize,
    /// Closings of the assistant's that were refused and that the person has not been shown.
    pub refused: Vec<CardId>,
    /// Pins that a rewind retired, of which the person has not been told.
    pub rewound_pins: Vec<CardId>,
    pub intake: IntakeState,
    pub archive: ArchiveState,
    /// The refs that it has cited, the newest last. `None` where an earlier release kept no list.
    pub cited: Option<Vec<CardId>>,
    /// Its first prompt with a subject has looked for earlier conversations.
    pub has_looked_back: bool,
    /// The estimated tokens that hooks have given the model.
    pub injected: u64,
    /// The hash of the last digest injected, by which `doctor` finds it in the transcript.
    pub digest_hash: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct News {
    pub saved: Vec<CardId>,
    pub pinned: Vec<CardId>,
    pub closed: Vec<CardId>,
}

/// What holds from one compaction to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WindowState {
    pub follows_compaction: bool,
    /// The host announced the compaction before it wrote it. Usage before this offset is stale.
    pub stale_before: Option<u64>,
    /// The tokens of the first response.
    pub first_tokens: Option<u64>,
    /// The highest tier that the person was told of, and that the model was.
    pub spoken: Tier,
    pub told_model: Tier,
    /// The conversation's messages up to this position were compacted away.
    pub after_message: u64,
    /// The earlier conversation that the digest told of.
    pub earlier: Option<super::ConversationId>,
    /// Hashes of the person's sentences that were quoted in this window.
    pub quoted: Vec<i64>,
    pub stop_blocked: bool,
    pub has_digest: bool,
    /// Cards that a digest or recall has put in this window.
    pub shown: Vec<CardId>,
    /// The handoff that led to this window. Its digest quotes it.
    pub handoff: Option<i64>,
    /// The assistant knows the cards by their ids in a ledger that has since been adopted.
    pub has_foreign_ids: bool,
}

impl WindowState {
    pub fn show(&mut self, cards: impl Iterator<Item = CardId>) {
        self.shown.extend(cards);
        self.shown.sort();
        self.shown.dedup();
    }
}

/// A call of `handoff_ready` that the gate saw, by which the MCP server finds its conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AnnouncedCall {
    pub call_id: Option<String>,
    pub kickoff_hash: i64,
    pub by_subagent: bool,
    pub time: Time,
}

/// What the harvest needs to go on where it stopped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct IntakeState {
    pub last_time: Option<Time>,
    /// Hashes of the last prompt, and of the reply if one has followed it.
    pub last_prompt: Option<i64>,
    pub last_reply: Option<i64>,
    /// Replies taken from a Stop payload whose record is still to come, and the cards that they
    /// closed.
    pub early_replies: Vec<i64>,
    pub early_closings: Vec<CardId>,
    /// A turn has ended since the last prompt.
    pub is_answered: bool,
    /// The last reply asks the person something.
    pub awaits_answer: bool,
    /// Messages that the transcript has given.
    pub messages: u64,
    /// Those and the cursor at the last Stop.
    pub at_last_stop: (u64, u64),
    /// Turns in a row in which the transcript grew and gave no message.
    pub silent_turns: u32,
    pub left_branches: Vec<LeftBranch>,
    /// It opened with an approved plan, in place of a prompt.
    pub has_plan: bool,
    /// The person has moved it to another project, or has yet to move it to this one.
    pub is_elsewhere: bool,
}

/// A branch of the conversation that was taken for rewound, and may yet go on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftBranch {
    /// Its last bytes in the transcript.
    pub tip: Range<u64>,
    /// Its messages in the archive.
    pub positions: Range<u64>,
    /// The history's marks before and after the rewind.
    pub history: Range<i64>,
}

/// What the archive needs to go on where it stopped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ArchiveState {
    /// Hashes of the replies that were stored from a Stop payload, and whose record is still to
    /// come.
    pub early: Vec<i64>,
    /// The running exchange was forgotten.
    pub withholds_replies: bool,
    /// Messages went by while the archive was off.
    pub has_gap: bool,
}

/// Takes out of `value` the fields that are as `default` has them.
fn prune(value: &mut Value, default: &Value) {
    if let (Value::Object(fields), Value::Object(defaults)) = (value, default) {
        fields.retain(|name, field| defaults.get(name) != Some(field));
        for (name, field) in fields {
            prune(field, defaults.get(name).unwrap_or(&Value::Null));
        }
    }
}

impl ConversationState {
    /// Without its defaults, which would be most of a short conversation's size in the database.
    pub fn to_json(&self) -> String {
        let mut value = json!(self);
        prune(&mut value, &json!(Self::default()));
        value.to_string()
    }

    /// Starts the window that follows a compaction.
    pub fn begin_window(&mut self) {
        // The kickoff hook runs beside the one that calls this, and may have taken the kickoff
        // already.
        let is_ours = self.compacting_for_handoff || self.handoff.leads_to_kickoff();
        let handoff = if is_ours { self.handoff_id } else { None };
        self.compacting_for_handoff = false;
        self.window = WindowState {
            follows_compaction: true,
            after_message: self.intake.messages,
            handoff,
            ..WindowState::default()
        };
        self.activity.empty_window();
    }

    /// Drops the ids of another ledger's cards, conversations and handoffs.
    pub fn drop_ids(&mut self) {
        self.handoff_id = None;
        self.offered_handoff = None;
        self.cited = None;
        self.refused.clear();
        self.news = News::default();
        self.rewound_pins.clear();
        self.intake.early_closings.clear();
        self.intake.left_branches.clear();
        self.window.shown.clear();
        self.window.earlier = None;
        self.window.handoff = None;
    }

    /// Drops what was counted from a transcript that is about to be read again from its start.
    pub fn start_over(&mut self) {
        self.activity.recorded = 0;
        self.activity.empty_window();
        self.meter.forget_usage();
        self.window.stale_before = None;
        self.intake.last_time = None;
        self.intake.left_branches.clear();
    }
}

impl IntakeState {
    pub fn end_turn(&mut self, offset: u64) {
        self.is_answered = true;
        let (messages, earlier_offset) =
            std::mem::replace(&mut self.at_last_stop, (self.messages, offset));
        self.silent_turns = if messages == self.messages {
            self.silent_turns + u32::from(offset > earlier_offset)
        } else {
            0
        };
    }

    /// Moves on to the time of the next record. The order is the transcript's, so where the clock
    /// has stepped back, time still goes on.
    pub fn advance_to(&mut self, time: Time) {
        self.last_time = Some(match self.last_time {
            Some(last) if time < last => Time(last.0 + 1),
            _ => time,
        });
    }

    /// Whether a turn has ended without any prompt of the person's having been read.
    pub fn has_heard_no_prompt(&self) -> bool {
        self.is_answered && self.last_prompt.is_none() && !self.has_plan
    }

    /// Whether the transcript looks as if its format has changed.
    pub fn has_gone_silent(&self) -> bool {
        self.silent_turns >= if self.messages == 0 { 1 } else { 3 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_comes_back_whole_without_its_defaults() {
        let mut state = ConversationState::default();
        assert_eq!(state.to_json(), "{}");
        state.cited = Some(Vec::new());
        state.pins_checked = Some(0);
        state.window.has_digest = true;
        state.activity.recorded = 3;
        state.announced_call = Some(AnnouncedCall {
            call_id: None,
            kickoff_hash: 0,
            by_subagent: false,
            time: Time(0),
        });
        let read: ConversationState = serde_json::from_str(&state.to_json()).unwrap();
        assert_eq!(read, state);
    }
}
