//! Carries the entries of one conversation into the ledger.

use std::cell::OnceCell;

use serde_json::json;

use super::ContextLedger;
use super::keeper::{Era, Voice};
use crate::card::{Anchor, Author, CardId, Kind, State};
use crate::error::Result;
use crate::harvest::{self, Draft, Finding, Harvest, Target};
use crate::host::{Compaction, Entry, Message, TrustedText, Usage};
use crate::store::{Conversation, Marks, Point, PointKind};
use crate::text;
use crate::time::Time;
use crate::worktree::Worktree;

const LAST_REPLY_CHARS: usize = 400;
/// The lists in a conversation's state are cut to this length.
const MAX_REMEMBERED: usize = 32;

/// A reply from a Stop payload, harvested so that its text need not be kept.
#[derive(Clone)]
pub struct EarlyReply {
    hash: i64,
    harvest: Harvest,
}

impl From<TrustedText> for EarlyReply {
    fn from(reply: TrustedText) -> Self {
        Self { hash: text_hash(reply.as_str()), harvest: harvest::harvest(&reply) }
    }
}

pub fn text_hash(text: &str) -> i64 {
    text::fingerprint(&[text.trim().as_bytes()])
}

pub struct Intake<'a> {
    ledger: &'a ContextLedger,
    /// `None` if the conversation's worktree is gone.
    worktree: Option<Worktree<'a>>,
    era: Era,
    /// The newest fill of the running exchange. It is plotted once, when the exchange or the run ends.
    fill: Option<u64>,
    kickoffs: OnceCell<Vec<i64>>,
    /// A compaction was read that had not been read before.
    pub compacted: bool,
}

impl<'a> Intake<'a> {
    pub fn new(ledger: &'a ContextLedger, worktree: Option<Worktree<'a>>, era: Era) -> Self {
        Self { ledger, worktree, era, fill: None, kickoffs: OnceCell::new(), compacted: false }
    }

    pub fn take(&mut self, conversation: &mut Conversation, entry: Entry) -> Result<()> {
        let state = &mut conversation.state;
        match entry {
            Entry::Message(message) => self.take_message(conversation, &message)?,
            Entry::Usage(usage) => self.take_usage(conversation, &usage),
            Entry::Compaction(compaction) => self.take_compaction(conversation, &compaction)?,
            Entry::FileRead { path, lines } => state.activity.read_file(path, lines),
            Entry::FileEdited { path } => state.activity.edit_file(&path),
            Entry::Headless => state.headless = true,
            Entry::Rewind { message } => {
                let once = key_in(conversation, "rewound", &message);
                if self.ledger.store.seen(once)?.is_none() {
                    self.ledger.store.mark_seen(once, conversation.id, Marks::default())?;
                    self.rewind_to(conversation, key_in(conversation, "before", &message))?;
                }
            }
        }
        Ok(())
    }

    pub fn plot_fill(&mut self, conversation: &Conversation) -> Result<()> {
        self.fill.take().map_or(Ok(()), |tokens| self.plot(conversation, PointKind::Fill, Some(tokens)))
    }

    fn plot(&self, conversation: &Conversation, kind: PointKind, tokens: Option<u64>) -> Result<()> {
        let point =
            Point { exchange: conversation.state.activity.recorded, kind, time: self.time(conversation), tokens };
        self.ledger.store.plot(conversation.id, point)
    }

    /// The time of the newest record that had one.
    fn time(&self, conversation: &Conversation) -> Time {
        conversation.state.intake.last_time.unwrap_or(self.ledger.now())
    }

    fn take_usage(&mut self, conversation: &mut Conversation, usage: &Usage) {
        let state = &mut conversation.state;
        state.meter.see_usage(usage);
        state.window.first_tokens.get_or_insert(usage.tokens);
        self.fill = Some(usage.tokens);
    }

    fn take_compaction(&mut self, conversation: &mut Conversation, compaction: &Compaction) -> Result<()> {
        let state = &mut conversation.state;
        state.intake.last_time = compaction.time.or(state.intake.last_time);
        state.meter.see_compaction(compaction);
        state.activity.empty_window();
        let before = compaction.automatic_at.or(self.fill);
        self.plot_fill(conversation)?;
        self.plot(conversation, PointKind::Compaction, before)?;
        let key = key_in(conversation, "compaction", &compaction.id);
        if compaction.id.is_empty() || self.ledger.store.seen(key)?.is_none() {
            self.ledger.store.mark_seen(key, conversation.id, Marks::default())?;
            let window = &mut conversation.state.window;
            // If the host announced it, the window has begun already, with its digest.
            if window.stale_before.take().is_some() {
                window.first_tokens = None;
            } else {
                conversation.state.begin_window();
                self.compacted = true;
            }
        }
        Ok(())
    }

    fn take_message(&mut self, conversation: &mut Conversation, message: &Message) -> Result<()> {
        let (hash, found) = (text_hash(message.text.as_str()), harvest::harvest(&message.text));
        let is_prompt = message.text.author() == Author::User;
        if is_prompt && !message.mid_turn {
            self.plot_fill(conversation)?;
            conversation.state.activity.recorded += 1;
        }
        let intake = &mut conversation.state.intake;
        intake.messages += 1;
        intake.last_time = message.time.or(intake.last_time);
        let early = intake.early_replies.iter().position(|&early| early == hash && !is_prompt);
        let was_early = early.map(|place| intake.early_replies.remove(place)).is_some();
        if is_prompt {
            (intake.last_prompt, intake.last_reply) = (Some(hash), None);
        } else {
            note_reply(conversation, hash, &found);
        }
        conversation.state.activity.large_blocks += found.large_blocks;
        conversation.active_at = conversation.active_at.max(self.time(conversation).min(self.ledger.now()));
        if !is_prompt && found.findings.is_empty() {
            return Ok(());
        }

        let key = match (&message.id, message.time) {
            (Some(id), _) => text::fingerprint(&[id.as_bytes(), &hash.to_le_bytes()]),
            (None, Some(time)) => text::fingerprint(&[&time.0.to_le_bytes(), &hash.to_le_bytes()]),
            (None, None) => {
                key_in(conversation, "message", &format!("{} {hash}", conversation.state.activity.recorded))
            }
        };
        if let Some((owner, _)) = self.ledger.store.seen(key)? {
            if owner != conversation.id {
                conversation.parent = Some((owner, self.time(conversation)));
            }
            return Ok(());
        }
        self.ledger.store.mark_seen(key, conversation.id, Marks::default())?;
        if is_prompt && !message.mid_turn {
            self.mark_point(conversation, message)?;
        }
        if is_prompt && self.is_kickoff(hash)? {
            return Ok(());
        }
        let handled =
            if was_early { std::mem::take(&mut conversation.state.intake.early_closings) } else { Vec::new() };
        let place = conversation.clone_place();
        let voice = Voice {
            exchange: conversation.state.activity.recorded,
            message: message.id.as_deref(),
            branch: message.branch.as_deref().or(place.branch.as_deref()),
            ..self.voice(&place, message.text.author(), self.time(conversation), is_prompt)?
        };
        if message.branch.is_some() {
            conversation.branch.clone_from(&message.branch);
        }
        self.apply(conversation, found, &voice, &handled).map(drop)
    }

    /// Takes the last reply from a Stop payload, unless the transcript has given it already.
    pub fn take_early(
        &mut self,
        conversation: &mut Conversation,
        EarlyReply { hash, harvest }: EarlyReply,
    ) -> Result<()> {
        if conversation.state.intake.last_reply == Some(hash) {
            return Ok(());
        }
        note_reply(conversation, hash, &harvest);
        if harvest.findings.is_empty() {
            return Ok(());
        }
        let place = conversation.clone_place();
        let voice = self.voice(&place, Author::Assistant, self.ledger.now(), false)?;
        let closed =
            self.apply(conversation, harvest, &Voice { exchange: conversation.state.activity.recorded, ..voice }, &[])?;
        let intake = &mut conversation.state.intake;
        remember(&mut intake.early_replies, [hash]);
        remember(&mut intake.early_closings, closed);
        Ok(())
    }

    fn voice<'v>(&self, place: &'v Place, author: Author, time: Time, is_human_turn: bool) -> Result<Voice<'v>> {
        Ok(Voice {
            author,
            time,
            turn: self.ledger.turn_at(time, is_human_turn)?,
            worktree: &place.worktree,
            conversation: Some(place.id),
            exchange: 0,
            message: None,
            branch: place.branch.as_deref(),
            era: self.era,
            is_marker: true,
        })
    }

    /// Notes where a prompt stands. A second prompt in the same place means that the first was taken back.
    fn mark_point(&self, conversation: &Conversation, prompt: &Message) -> Result<()> {
        let key = match (&prompt.parent, &prompt.id) {
            (Some(parent), _) => key_in(conversation, "after", parent),
            (None, Some(id)) => key_in(conversation, "before", id),
            (None, None) => return Ok(()),
        };
        if prompt.parent.is_some() {
            self.rewind_to(conversation, key)?;
        }
        self.ledger.store.mark_seen(key, conversation.id, self.ledger.store.marks()?)
    }

    fn rewind_to(&self, conversation: &Conversation, point: i64) -> Result<()> {
        let Some((_, marks)) = self.ledger.store.seen(point)? else { return Ok(()) };
        let place = conversation.clone_place();
        self.ledger.rewind(conversation.id, marks, &self.voice(&place, Author::User, self.time(conversation), false)?)
    }

    /// Whether the person sent one of our kickoffs as it stands, without its marks.
    fn is_kickoff(&self, hash: i64) -> Result<bool> {
        if self.kickoffs.get().is_none() {
            let hashes = self.ledger.store.recent_kickoffs()?.iter().map(|kickoff| text_hash(kickoff)).collect();
            self.kickoffs.get_or_init(|| hashes);
        }
        Ok(self.kickoffs.get().is_some_and(|hashes| hashes.contains(&hash)))
    }

    /// Stores what a message holds, and returns the cards that it closed or tried to. Those in
    /// `handled` are left alone: the person may have restored them since the reply first came.
    fn apply(
        &self,
        conversation: &mut Conversation,
        found: Harvest,
        voice: &Voice,
        handled: &[CardId],
    ) -> Result<Vec<CardId>> {
        if found.dropped > 0 {
            self.ledger
                .space
                .log
                .record("markers_dropped", json!({ "count": found.dropped, "session": conversation.session }));
        }
        let mut touched = Vec::new();
        for finding in found.findings {
            let (state, mut targets, by_card) = match finding {
                Finding::Closing(state, target) => (state, self.ledger.targets(&target, voice)?, None),
                Finding::Card(draft) => {
                    let (targets, card) = self.keep(draft, voice)?;
                    (State::Superseded, targets, card)
                }
            };
            targets.retain(|card| card.state == State::Live && Some(card.id) != by_card && !handled.contains(&card.id));
            for card in targets {
                let id = card.id;
                if !self.ledger.close(card, state, by_card, voice)? && !voice.is_past() {
                    remember(&mut conversation.state.refused, [id]);
                }
                touched.push(id);
            }
        }
        Ok(touched)
    }

    /// Stores a draft, and returns the cards that it replaces and its own id.
    fn keep(&self, draft: Draft, voice: &Voice) -> Result<(Vec<crate::card::Card>, Option<CardId>)> {
        let Draft { kind, mut text, replaces, cited_in } = draft;
        let mut replaced = Vec::new();
        if let Some((target, length)) = replaces {
            replaced = self.ledger.targets(&target, voice)?;
            // Words that name no card, as in "(replaces the old job)", are part of the text.
            if matches!(target, Target::Id(_)) || !replaced.is_empty() {
                text.truncate(text::head(&text, length).len());
            }
        }
        // Today's line says nothing about what an old conversation cited.
        let worktree = self.worktree.as_ref().filter(|_| kind == Kind::FileRef);
        let anchor =
            Anchor { cited_in, ..worktree.map(|tree| tree.anchor(&text, !voice.is_past())).unwrap_or_default() };
        match self.ledger.keep(kind, &text, anchor, voice)?.filter(|card| card.state == State::Live) {
            Some(card) => Ok((replaced, Some(card.id))),
            None => Ok((Vec::new(), None)),
        }
    }
}

/// The part of a conversation that a [`Voice`] borrows while the rest changes.
struct Place {
    id: crate::store::ConversationId,
    worktree: String,
    branch: Option<String>,
}

impl Conversation {
    fn clone_place(&self) -> Place {
        Place { id: self.id, worktree: self.worktree.clone(), branch: self.branch.clone() }
    }
}

fn note_reply(conversation: &mut Conversation, hash: i64, found: &Harvest) {
    conversation.state.intake.last_reply = Some(hash);
    conversation.last_reply = text::cut_chars(found.prose.trim(), LAST_REPLY_CHARS).into();
}

fn key_in(conversation: &Conversation, purpose: &str, name: &str) -> i64 {
    text::fingerprint(&[purpose.as_bytes(), conversation.session.as_bytes(), name.as_bytes()])
}

fn remember<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    list.extend(items);
    list.drain(..list.len().saturating_sub(MAX_REMEMBERED));
}
