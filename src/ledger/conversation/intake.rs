//! Carries the entries of one conversation into the ledger.

use std::cell::OnceCell;
use std::collections::HashMap;

use serde_json::json;

use super::harvested_text::{HarvestedText, text_hash};
use super::keys;
use super::turn_files::Use;
use crate::card::{Author, CardId};
use crate::error::Result;
use crate::event::{Event, Place, Saying, What};
use crate::host::typed::Command;
use crate::host::{Compaction, Entry, Message, Usage};
use crate::ledger::admit::{Admission, Archived, Origin};
use crate::ledger::cards::findings::Speech;
use crate::project::Project;
use crate::project::ref_resolver::RefResolver;
use crate::store::conversation_state::{Cue, News, remember};
use crate::store::{ArchivedMessage, Conversation, MessageId, Point, PointKind, Store};
use crate::time::{MINUTE, Time};
use crate::tombstone::Item;

/// What holds for one whole reading of a transcript.
pub struct Reading<'a> {
    pub origin: Origin,
    /// Both are `None` if the conversation's worktree is gone.
    pub project: Option<&'a Project>,
    pub resolver: Option<RefResolver<'a>>,
    /// A message from before this time names the cards of some earlier ledger.
    pub ids_since: Option<Time>,
    /// When the transcript was last written. It stands in for a date in the future.
    pub written: Time,
}

/// It lives within one hold of the write lock.
pub struct Intake<'a> {
    pub(super) admission: &'a Admission<'a>,
    pub(super) reading: &'a Reading<'a>,
    /// These entries have given their cards before, and are read again for the archive.
    pub is_rereading: bool,
    /// The newest fill of the running exchange. It is plotted once, when the exchange or the batch
    /// ends.
    fill: Option<(u64, Option<Time>)>,
    /// A compaction was read that had not been read before.
    pub compacted: bool,
    /// Of the messages that were said while the ledger was off, those not yet on the list.
    pub unheard: Vec<Item>,
    /// The last message was unheard, so the work that follows it is too.
    in_unheard_turn: bool,
    /// The running turn has marked a card or changed a file since its cards were last tied.
    pub(super) ties_are_due: bool,
    /// The typed command that ended the last batch, if nothing has read it before.
    pub(super) command: Option<Command>,
    kickoffs: OnceCell<Vec<i64>>,
    pub(super) resolved: HashMap<String, Option<super::turn_files::Resolved>>,
    /// The last one that was noted.
    branch: Option<String>,
}

impl<'a> Intake<'a> {
    pub fn new(admission: &'a Admission<'a>, reading: &'a Reading<'a>) -> Self {
        Self {
            admission,
            reading,
            is_rereading: false,
            fill: None,
            compacted: false,
            unheard: Vec::new(),
            in_unheard_turn: false,
            ties_are_due: false,
            command: None,
            kickoffs: OnceCell::new(),
            branch: None,
            resolved: HashMap::new(),
        }
    }

    pub(super) fn store(&self) -> &'a Store {
        &self.admission.ledger.store
    }

    pub fn take(
        &mut self,
        conversation: &mut Conversation,
        entry: Entry<HarvestedText>,
    ) -> Result<()> {
        let state = &mut conversation.state;
        match entry {
            Entry::Moved { folder } => {
                state.intake.is_elsewhere = self.admission.ledger.workspace.is_anothers(&folder);
            }
            Entry::Message(message) => self.take_if_ours(conversation, message)?,
            Entry::Branch(_) if state.intake.is_elsewhere => {}
            Entry::Branch(branch) => {
                conversation.branch = self.admission.screen.branch(Some(branch));
            }
            Entry::Failed(ending) => state.intake.ending = Some(ending),
            Entry::Title(title) => self.admission.title(conversation, title)?,
            Entry::FileRead { .. } | Entry::FileEdited { .. } | Entry::FileInShell { .. }
                if state.switch.is_off || self.in_unheard_turn => {}
            Entry::Usage(usage) => self.take_usage(conversation, &usage),
            Entry::Compaction(compaction) => self.take_compaction(conversation, &compaction)?,
            Entry::FileRead { path, lines } => {
                self.take_file(conversation, &path, Use::Read)?;
                if self.admission.screen.keeps_path(&path) {
                    conversation.state.activity.read_file(path, lines);
                }
            }
            Entry::FileEdited { path } => {
                state.activity.edit_file(&path);
                self.take_file(conversation, &path, Use::Changed)?;
            }
            Entry::FileInShell { path, is_changed } => {
                let used = if is_changed {
                    Use::MayHaveChanged
                } else {
                    Use::Read
                };
                self.take_file(conversation, &path, used)?;
            }
            Entry::Headless(is_headless) => state.headless = is_headless,
            Entry::Command(command) => self.take_command(conversation, command)?,
            Entry::Fork(fork) => self.take_fork(conversation, fork)?,
            Entry::Point { name, id } => self.take_point(conversation, &name, id)?,
            Entry::Rewind { to, id } => self.take_rewind(conversation, &to, &id)?,
        }
        Ok(())
    }

    fn take_if_ours(
        &mut self,
        conversation: &mut Conversation,
        message: Message<HarvestedText>,
    ) -> Result<()> {
        let is_copy = self.is_copy(conversation, message.time)?;
        if self.is_from_elsewhere(conversation, &message)? {
            self.advance(conversation, message.time);
            return self.store().withhold_title(conversation.id);
        }
        if is_copy {
            if message.opens_exchange() {
                self.open_exchange(conversation)?;
            }
            self.advance(conversation, message.time);
            count_message(conversation, &message);
            conversation.state.intake.is_copied_turn = true;
            return Ok(());
        }
        self.note_if_unheard(conversation, &message)?;
        if self.in_unheard_turn {
            return self.store().withhold_title(conversation.id);
        }
        self.take_message(conversation, message)
    }

    /// What is said while the ledger is off is listed, which keeps it out of every later reading
    /// and copy.
    fn note_if_unheard(
        &mut self,
        conversation: &mut Conversation,
        message: &Message<HarvestedText>,
    ) -> Result<()> {
        let screen = &self.admission.screen;
        let item = Item::Unheard(keys::of_message(conversation, message, 0));
        let is_listed = screen.holds(item)?;
        self.in_unheard_turn = is_listed
            || conversation.state.switch.hides(message.time) && !self.is_rereading
            || message.time.is_some_and(|time| screen.is_in_pause(time));
        if self.in_unheard_turn && !is_listed {
            self.unheard.push(item);
        }
        if self.in_unheard_turn && message.opens_exchange() {
            // By this a fork is known whose original was off from its start.
            let key = keys::of_record(conversation, message.id.as_deref(), message.time);
            self.is_new(conversation, key)?;
        }
        Ok(())
    }

    pub(super) fn open_exchange(&mut self, conversation: &mut Conversation) -> Result<()> {
        self.settle(conversation)?;
        conversation.state.intake.turn_cards.clear();
        conversation.state.activity.recorded += 1;
        conversation.state.intake.withholds_replies = false;
        conversation.state.intake.is_copied_turn = false;
        conversation.state.commands.is_awaited = false;
        Ok(())
    }

    /// At the end of an exchange or of a batch, stores what is known of the exchange so far.
    pub fn settle(&mut self, conversation: &Conversation) -> Result<()> {
        self.tie_cards(conversation)?;
        self.plot_fill(conversation)
    }

    fn plot_fill(&mut self, conversation: &Conversation) -> Result<()> {
        if let Some((tokens, time)) = self.fill.take() {
            let time = time.filter(|&time| time <= self.admission.ledger.now());
            self.plot(conversation, PointKind::Fill, Some(tokens), time)?;
        }
        Ok(())
    }

    fn plot(
        &self,
        conversation: &Conversation,
        kind: PointKind,
        tokens: Option<u64>,
        time: Option<Time>,
    ) -> Result<()> {
        let point = Point {
            exchange: conversation.state.activity.recorded,
            kind,
            time: self.time(conversation).max(time.unwrap_or_default()),
            tokens,
        };
        self.admission.ledger.store.plot(conversation.id, point)
    }

    /// The time of the newest record that had one.
    pub(super) fn time(&self, conversation: &Conversation) -> Time {
        conversation
            .state
            .intake
            .last_time
            .unwrap_or(self.admission.ledger.now())
    }

    pub(super) fn advance(&self, conversation: &mut Conversation, time: Option<Time>) {
        let intake = &mut conversation.state.intake;
        let now = self.admission.ledger.now();
        match time {
            Some(time) if time.0 > now.0 + MINUTE => {
                let next = intake.last_time.map(|last| Time(last.0 + 1));
                intake.last_time = next.max(Some(self.reading.written.min(now)));
            }
            Some(time) => intake.advance_to(time),
            None => {}
        }
    }

    fn take_usage(&mut self, conversation: &mut Conversation, usage: &Usage) {
        let state = &mut conversation.state;
        state.meter.see_usage(usage);
        state.window.first_tokens.get_or_insert(usage.tokens);
        state.intake.ending = None;
        self.fill = Some((usage.tokens, usage.time));
    }

    fn note_branch(&mut self, conversation: &Conversation) -> Result<()> {
        if let Some(branch) = conversation
            .branch
            .as_ref()
            .filter(|_| conversation.branch != self.branch)
        {
            self.store().put_branch(conversation.id, branch)?;
            self.branch = Some(branch.clone());
        }
        Ok(())
    }

    fn take_compaction(
        &mut self,
        conversation: &mut Conversation,
        compaction: &Compaction,
    ) -> Result<()> {
        self.advance(conversation, compaction.time);
        let state = &mut conversation.state;
        state.meter.see_compaction(compaction);
        state.activity.empty_window();
        let before = compaction
            .automatic_at
            .or(self.fill.map(|(tokens, _)| tokens));
        self.plot_fill(conversation)?;
        self.plot(conversation, PointKind::Compaction, before, None)?;
        let key = keys::within(conversation, "compaction", &compaction.id);
        if compaction.id.is_empty() || self.store().mark_seen(key, conversation.id)?.is_none() {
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

    fn take_message(
        &mut self,
        conversation: &mut Conversation,
        mut message: Message<HarvestedText>,
    ) -> Result<()> {
        if message.opens_exchange() {
            self.open_exchange(conversation)?;
        }
        self.advance(conversation, message.time);
        let time = self.time(conversation);
        let now = self.admission.ledger.now();
        conversation.active_at = conversation.active_at.max(time.min(now));
        let was_early = count_message(conversation, &message);
        let position = conversation.state.intake.messages;

        let key = keys::of_message(conversation, &message, conversation.state.activity.recorded);
        let is_kickoff = self.is_kickoff(&message.text)?;
        if self.is_rereading {
            self.find_marked(conversation, &message.text)?;
        }
        self.note_branch(conversation)?;
        let is_for_files = self.is_rereading && conversation.state.intake.rereads_for_files;
        if !is_kickoff && !is_for_files {
            let row = row_of(conversation, &mut message, key, position, time);
            self.archive(conversation, row, &mut message.text, was_early)?;
        }
        let author = message.text.author;
        if author != Author::User && message.text.harvest.findings.is_empty() {
            return Ok(());
        }
        let is_new = !self.is_rereading && self.is_new(conversation, key)?;
        // A fork can be taken back to a prompt that it only repeats.
        let copy = keys::within(conversation, "copy", &key.to_string());
        let is_new_copy = conversation.state.intake.is_copied_turn
            && message.parent.is_some()
            && self.store().mark_seen(copy, conversation.id)?.is_none();
        if is_new || is_new_copy || self.is_rereading {
            self.follow_prompt(conversation, &message)?;
        }
        if !is_new || is_kickoff {
            return Ok(());
        }

        if author == Author::User {
            self.admission.ledger.clock().tick(time)?;
        }
        let closings = &mut conversation.state.intake.early_closings;
        let settled = if was_early {
            std::mem::take(closings)
        } else {
            Vec::new()
        };
        let event = self.event(
            conversation,
            author,
            message.id,
            position,
            What::Said(Saying::default()),
        );
        self.take_findings(conversation, message.text, event, settled)?;
        Ok(())
    }

    /// Takes the last reply from a Stop payload, unless the transcript has given it already. Its
    /// record may come later, or never.
    pub fn take_early(
        &mut self,
        conversation: &mut Conversation,
        text: HarvestedText,
    ) -> Result<()> {
        let hash = text.hash;
        let intake = &mut conversation.state.intake;
        if intake.last_reply == Some(hash) {
            return Ok(());
        }
        intake.last_reply = Some(hash);
        intake.awaits_answer = text.harvest.ends_in_question;
        remember(&mut intake.early_replies, [hash]);
        let position = intake.messages + 1;
        let now = self.admission.ledger.now();
        let mut reply = Message::new(text, None, None);
        let row = row_of(
            conversation,
            &mut reply,
            keys::of_early_reply(conversation, hash),
            position,
            now,
        );
        self.archive(conversation, row, &mut reply.text, false)?;

        let said = self.event(
            conversation,
            Author::Assistant,
            None,
            position,
            What::Said(Saying::default()),
        );
        let event = Event {
            time: now,
            order: now,
            ..said
        };
        let news = self.take_findings(conversation, reply.text, event, Vec::new())?;
        let closings = news.closed.into_iter().chain(news.refused);
        remember(&mut conversation.state.intake.early_closings, closings);
        self.tie_cards(conversation)
    }

    /// Of a message that was forgotten, only its marked cards and bare refs stay in `text`.
    fn archive(
        &self,
        conversation: &mut Conversation,
        mut row: ArchivedMessage,
        text: &mut HarvestedText,
        was_early: bool,
    ) -> Result<()> {
        let screen = &self.admission.screen;
        let early_key = keys::of_early_reply(conversation, text.hash);
        let is_reply = text.author != Author::User;
        let is_request = text.is_request();
        let mut is_forgotten = is_reply
            && (conversation.state.intake.withholds_replies
                || conversation.state.intake.echoes.is_overrun
                || screen.holds(Item::Message(early_key))?);
        if let Some(uncut) = text.uncut_words.take() {
            self.store().withhold_title(conversation.id)?;
            let mut whole = ArchivedMessage {
                text: uncut,
                ..row.clone()
            };
            is_forgotten |= !screen.message(
                &mut whole,
                conversation,
                self.reading.origin == Origin::Present,
            )?;
            if whole.text.len() < row.text.len() {
                text.keep_cards_in(&whole.text);
                row = whole;
            }
        }
        let early = was_early.then_some(early_key);
        if is_forgotten || self.admission.message(row, conversation, early)? == Archived::Forgotten
        {
            text.withhold();
            self.store().withhold_title(conversation.id)?;
            conversation.state.intake.withholds_replies |= is_request && !is_reply;
        }
        conversation.state.intake.has_gap |=
            !self.admission.ledger.workspace.settings.archive.enabled;
        Ok(())
    }

    /// Whether the person sent one of our kickoffs as it stands, without its marks.
    fn is_kickoff(&self, text: &HarvestedText) -> Result<bool> {
        if text.author != Author::User {
            return Ok(false);
        }
        if self.kickoffs.get().is_none() {
            let kickoffs = self.store().recent_kickoffs()?;
            self.kickoffs
                .get_or_init(|| kickoffs.iter().map(|kickoff| text_hash(kickoff)).collect());
        }
        Ok(self
            .kickoffs
            .get()
            .is_some_and(|hashes| hashes.contains(&text.hash)))
    }

    /// Something that happens at the conversation's newest record.
    pub(super) fn event(
        &self,
        conversation: &Conversation,
        by: Author,
        message: Option<String>,
        position: u64,
        what: What,
    ) -> Event {
        let place = Place {
            host: conversation.host.clone(),
            session: conversation.session.clone(),
            message,
            position,
            exchange: conversation.state.activity.recorded,
        };
        Event {
            place: Some(place),
            ..Event::new(self.time(conversation), by, what)
        }
    }

    fn take_findings(
        &mut self,
        conversation: &mut Conversation,
        text: HarvestedText,
        event: Event,
        settled: Vec<CardId>,
    ) -> Result<News> {
        if text.harvest.dropped > 0 {
            let log = &self.admission.ledger.workspace.log;
            log.record("markers_dropped", json!({ "count": text.harvest.dropped }));
        }
        let has_foreign_ids = conversation.state.window.has_foreign_ids && event.by != Author::User;
        let speech = Speech {
            admission: self.admission,
            conversation,
            resolver: self.reading.resolver.as_ref(),
            knows_ids: Some(event.time) >= self.reading.ids_since && !has_foreign_ids,
            event,
            settled,
        };
        let news = speech.take(text.harvest.findings)?;
        let marked = [&news.saved[..], &news.pinned].concat();
        self.note_marked(conversation, &marked);
        if self.reading.origin == Origin::Present {
            let state = &mut conversation.state;
            state.notices.news.add(news.clone());
            for &card in &marked {
                state.given.note(card, Cue::Marked);
            }
            remember(&mut state.given.untold, marked);
        }
        Ok(news)
    }
}

/// Notes a message, new or not, in the conversation's state. Returns whether it came early, with a
/// Stop payload.
fn count_message(conversation: &mut Conversation, message: &Message<HarvestedText>) -> bool {
    let HarvestedText {
        hash,
        harvest,
        author,
        ..
    } = &message.text;
    let intake = &mut conversation.state.intake;
    intake.messages += u64::from(!message.is_approved_plan());
    intake.has_plan |= message.is_approved_plan();
    intake.ending = None;
    conversation.state.activity.large_blocks += harvest.large_blocks;
    if *author == Author::User {
        intake.hear_prompt(*hash);
        return false;
    }
    intake.last_reply = Some(*hash);
    intake.awaits_answer = harvest.ends_in_question;
    let early = intake.early_replies.iter().position(|early| early == hash);
    if let Some(place) = early {
        intake.early_replies.remove(place);
    }
    early.is_some()
}

/// The message's words move into the row.
fn row_of(
    conversation: &Conversation,
    message: &mut Message<HarvestedText>,
    key: i64,
    position: u64,
    time: Time,
) -> ArchivedMessage {
    ArchivedMessage {
        id: MessageId::default(),
        key,
        conversation: conversation.id,
        position,
        exchange: conversation.state.activity.recorded,
        author: message.text.author,
        is_plan: message.plan.is_some(),
        rewinds: 0,
        time,
        message: message.id.clone(),
        branch: conversation.branch.clone(),
        text: std::mem::take(&mut message.text.own_words),
    }
}
