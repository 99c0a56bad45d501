//! What the hooks of one machine remember about a conversation between runs. It is stored as JSON:
//! add fields freely, but change a name, a meaning or a default only with a migration.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::card::CardId;
use crate::time::Time;
use crate::window::activity::Activity;
use crate::window::handoff::Handoff;
use crate::window::meter::WindowHistory;
use crate::window::policy::Tier;

/// The lists in a conversation's state are cut to this length.
const MAX_REMEMBERED: usize = 32;
/// No digest holds more marked cards at the usual budget.
const MAX_GIVEN: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConversationState {
    pub meter: WindowHistory,
    pub activity: Activity,
    pub window: WindowState,
    pub intake: IntakeState,
    pub handoff: Handoff,
    pub handoffs: HandoffLinks,
    pub notices: Notices,
    pub given: Given,
    pub switch: Switch,
    pub commands: Commands,
    pub headless: bool,
    /// A hook of its own has run.
    pub is_followed: bool,
    pub has_ended: bool,
    /// The name of the other machine on which it was had.
    pub machine: Option<String>,
    /// The id of its client's process, at its last start.
    pub client: Option<u32>,
    /// A hook has seen a prompt, and none the end of that turn.
    pub is_in_turn: bool,
    /// The conversation that it has taken over.
    pub continues: Option<super::ConversationId>,
    pub is_taken_over: bool,
}

/// What it takes to carry out a typed command once, and only live.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    /// It was resumed before its transcript could be read, so that may begin with old commands.
    pub has_unread_past: bool,
    /// The last prompt looked like one, and its record has yet to be read.
    pub is_awaited: bool,
    /// One is being carried out. Until then nothing after it is read, or else until this time.
    pub held_until: Option<Time>,
    /// Of the `forget` whose outcome the person was last shown. It is too short to test a guess.
    pub previewed: Option<u16>,
    /// The prompt's own hook has carried out the `continue` that is awaited.
    pub has_continued: bool,
}

/// Which stored handoffs concern it, and who drives the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HandoffLinks {
    /// Its newest.
    pub own: Option<i64>,
    /// A saved one that it was offered. The first prompt uses it up.
    pub offered: Option<i64>,
    /// The last compaction that started was our handoff's.
    pub is_compacting: bool,
    pub announced_call: Option<AnnouncedCall>,
    /// The plugin's module drives the handoff.
    pub has_module: bool,
}

/// A call of `handoff_ready` that the gate saw, by which the MCP server finds its conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AnnouncedCall {
    pub call_id: Option<String>,
    pub kickoff_hash: i64,
    pub by_subagent: bool,
    pub time: Time,
}

/// What the person has been told, and what they have yet to hear.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notices {
    pub muted: bool,
    pub news: News,
    /// The exchange of the last budget line.
    pub reported_at: u32,
    /// The pins over budget that they were last told of.
    pub spill_told: u64,
    /// How many other things the pins had then displaced.
    pub displacement_told: usize,
    /// How many pins there were when a turn's end last looked for a spill.
    pub pins_checked: Option<u64>,
}

/// What its turns did to cards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct News {
    /// The marked cards that they made or brought back, and those that they pinned.
    pub saved: Vec<CardId>,
    pub pinned: Vec<CardId>,
    pub closed: Vec<CardId>,
    /// Those that the assistant was not allowed to close.
    pub refused: Vec<CardId>,
    pub rewound_pins: Vec<CardId>,
}

impl News {
    pub fn add(&mut self, more: Self) {
        remember(&mut self.saved, more.saved);
        remember(&mut self.pinned, more.pinned);
        remember(&mut self.closed, more.closed);
        remember(&mut self.refused, more.refused);
        remember(&mut self.rewound_pins, more.rewound_pins);
    }
}

/// Adds to a list, from which the oldest drop out.
pub fn remember<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    list.extend(items);
    list.drain(..list.len().saturating_sub(MAX_REMEMBERED));
}

/// What the hooks have given the model in the whole conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Given {
    /// Estimated.
    pub tokens: u64,
    /// The hash of the last digest, by which `doctor` finds it in the transcript.
    pub digest_hash: Option<i64>,
    /// Its first prompt with a subject has looked for earlier conversations.
    pub has_looked_back: bool,
    /// The marked cards that its work has needed, the newest last. They outlast a compaction.
    pub cards: Vec<(CardId, Cue)>,
    /// Those that it has marked, and whose ids the model has yet to hear.
    pub untold: Vec<CardId>,
}

/// What brought a card to a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cue {
    Start,
    Prompt,
    File,
    /// It is much like an older card that was given, or like a newer one that was marked.
    OlderCard,
    NewerCard,
    Marked,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Switch {
    /// The person has turned the ledger off for this conversation.
    pub is_turned_off: bool,
    /// The ledger was off for it, for any cause, at its last hook. What it says is never taken.
    pub is_off: bool,
    /// Where it was found to be off already, what it said before this time is still taken.
    pub since: Option<Time>,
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
    /// The conversation's messages up to this position were compacted away, and its exchanges up
    /// to this one.
    pub after_message: u64,
    pub after_exchange: u32,
    /// The earlier conversation that the digest told of.
    pub earlier: Option<super::ConversationId>,
    /// Hashes of the person's sentences that were quoted in this window.
    pub quoted: Vec<i64>,
    /// Hashes of its last prompts.
    pub prompts: Vec<i64>,
    pub stop_blocked: bool,
    pub has_digest: bool,
    /// Cards that a digest or recall has put in this window.
    pub shown: Vec<CardId>,
    /// The tokens of the cards and quotations that it was given.
    pub spent: u64,
    /// The model was told that the budget holds no more.
    pub is_spent: bool,
    /// The handoff that led to this window. Its digest quotes it.
    pub handoff: Option<i64>,
    /// The assistant knows the cards by the ids that they had in another ledger.
    pub has_foreign_ids: bool,
}

impl Switch {
    /// Whether a message of this time was said while the ledger was off.
    pub fn hides(&self, time: Option<Time>) -> bool {
        let is_earlier = time
            .zip(self.since)
            .is_some_and(|(time, since)| time < since);
        self.is_off && !is_earlier
    }
}

impl Given {
    /// A card keeps the cue that first brought it.
    pub fn note(&mut self, card: CardId, cue: Cue) {
        if self.cue_of(card).is_none() {
            self.cards.push((card, cue));
            self.cards
                .drain(..self.cards.len().saturating_sub(MAX_GIVEN));
        }
    }

    pub fn cue_of(&self, card: CardId) -> Option<Cue> {
        let known = self.cards.iter().find(|(known, _)| *known == card);
        known.map(|&(_, cue)| cue)
    }
}

impl WindowState {
    /// For a conversation that starts anew under its old id.
    pub fn empty(&mut self) {
        self.shown.clear();
        self.spent = 0;
        self.is_spent = false;
    }

    pub fn show(&mut self, cards: impl Iterator<Item = CardId>) {
        self.shown.extend(cards);
        self.shown.sort();
        self.shown.dedup();
    }
}

/// What the harvest needs to go on where it stopped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct IntakeState {
    pub last_time: Option<Time>,
    /// Hashes of the last prompt, and of the reply if one has followed it.
    pub last_prompt: Option<i64>,
    pub last_reply: Option<i64>,
    /// Hashes of the replies that came with a Stop payload and whose record is still to come, and
    /// the cards that they closed.
    pub early_replies: Vec<i64>,
    pub early_closings: Vec<CardId>,
    /// The cards that the running turn has marked.
    pub turn_cards: Vec<CardId>,
    /// A turn has ended since the last prompt.
    pub is_answered: bool,
    /// The last turn has failed, and nothing was said since.
    pub ending: Option<crate::host::Ending>,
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
    /// It began in another project, or repeats a conversation that may have.
    pub may_repeat_elsewhere: bool,
    /// Another ledger may have forgotten some of it.
    pub is_forgotten_elsewhere: bool,
    pub copying: Option<Copying>,
    /// The running exchange repeats one of another conversation.
    pub is_copied_turn: bool,
    /// The running exchange was forgotten.
    pub withholds_replies: bool,
    /// Messages went by while the archive was off.
    pub has_gap: bool,
    /// The transcript up to this offset has given its cards, and is read again for the archive.
    pub reread_until: u64,
    /// It is read again only for its files.
    pub rereads_for_files: bool,
    pub echoes: crate::text::echoes::Echoes,
}

/// Which of a fork's next messages are copies under new ids.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Copying {
    Before(Time),
    /// The same, if a known conversation began as this one does.
    PerhapsBefore(Time),
    Next(usize),
}

/// A branch of the conversation that was taken for rewound, and may yet go on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftBranch {
    /// Its last bytes in the transcript.
    pub tip: Range<u64>,
    pub positions: Range<u64>,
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
        let is_ours = self.handoffs.is_compacting || self.handoff.leads_to_kickoff();
        self.handoffs.is_compacting = false;
        self.window = WindowState {
            follows_compaction: true,
            after_message: self.intake.messages,
            after_exchange: self.activity.current(),
            handoff: self.handoffs.own.filter(|_| is_ours),
            ..WindowState::default()
        };
        self.activity.empty_window();
    }

    /// Notes that a hook has put a marked card in the window.
    pub fn give(&mut self, card: CardId, cue: Cue) {
        self.window.show([card].into_iter());
        self.given.note(card, cue);
    }

    /// Drops the numbers by which another ledger knew cards, conversations and handoffs.
    pub fn drop_ids(&mut self) {
        self.continues = None;
        self.handoffs.own = None;
        self.handoffs.offered = None;
        self.notices.news = News::default();
        self.intake.early_closings.clear();
        self.intake.turn_cards.clear();
        self.given.cards.clear();
        self.given.untold.clear();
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
        self.intake.is_elsewhere = false;
        self.intake.copying = None;
        self.intake.reread_until = 0;
    }
}

impl IntakeState {
    pub fn hear_prompt(&mut self, hash: i64) {
        self.last_prompt = Some(hash);
        self.last_reply = None;
        self.is_answered = false;
        self.awaits_answer = false;
    }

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
        state.notices.pins_checked = Some(0);
        state.window.has_digest = true;
        state.activity.recorded = 3;
        state.handoffs.announced_call = Some(AnnouncedCall {
            call_id: None,
            kickoff_hash: 0,
            by_subagent: false,
            time: Time(0),
        });
        let read: ConversationState = serde_json::from_str(&state.to_json()).unwrap();
        assert_eq!(read, state);
    }
}
