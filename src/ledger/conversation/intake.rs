//! Carries the entries of one conversation into the ledger.

use serde_json::json;

use super::harvested_text::HarvestedText;
use super::keys;
use crate::card::{Author, CardId};
use crate::digest::LAST_REPLY_CHARS;
use crate::error::Result;
use crate::harvest::Harvest;
use crate::host::{Compaction, Entry, Message, Usage};
use crate::ledger::ContextLedger;
use crate::ledger::archive::archivist::{Archivist, Place};
use crate::ledger::cards::findings::{Closings, void_ids};
use crate::ledger::cards::life_cycle::{Attribution, CardWriter, Era};
use crate::project::forgotten::Item;
use crate::project::ref_resolver::RefResolver;
use crate::store::conversation_state::MAX_CITED;
use crate::store::{Conversation, Marks, Point, PointKind};
use crate::text;
use crate::time::{MINUTE, Time};

/// The lists in a conversation's state are cut to this length.
const MAX_REMEMBERED: usize = 32;

pub struct Intake<'a> {
    ledger: &'a ContextLedger,
    writer: CardWriter<'a>,
    /// `None` if the conversation's worktree is gone.
    resolver: Option<RefResolver<'a>>,
    pub era: Era,
    /// A message from before this time names the cards of some earlier ledger.
    pub ids_since: Option<Time>,
    /// When the transcript was last written. It stands in for a date in the future.
    pub written: Time,
    /// The newest fill of the running exchange. It is plotted once, when the exchange or the run
    /// ends.
    fill: Option<u64>,

    /// A compaction was read that had not been read before.
    pub compacted: bool,
    /// Of the messages that were said while the ledger was off, those not yet on the list.
    pub unheard: Vec<Item>,
    /// The last message was unheard, so the work that follows it is too.
    in_unheard_turn: bool,
}

impl<'a> Intake<'a> {
    pub fn new(ledger: &'a ContextLedger, resolver: Option<RefResolver<'a>>, era: Era) -> Self {
        Self {
            ledger,
            writer: ledger.writer(),
            resolver,
            era,
            ids_since: None,
            written: ledger.now(),
            fill: None,

            compacted: false,
            unheard: Vec::new(),
            in_unheard_turn: false,
        }
    }

    pub fn take(
        &mut self,
        archivist: &Archivist,
        conversation: &mut Conversation,
        entry: Entry<HarvestedText>,
    ) -> Result<()> {
        if let Entry::Message(message) = &entry {
            self.in_unheard_turn = archivist.is_unheard(conversation, message);
            if self.in_unheard_turn {
                self.unheard
                    .extend(archivist.mark_of_unheard(conversation, message));
                return Ok(());
            }
        }
        let state = &mut conversation.state;
        match entry {
            Entry::Moved { folder } => {
                state.intake.is_elsewhere = self.ledger.workspace.is_anothers(&folder);
            }
            Entry::Message(_) if state.intake.is_elsewhere => {}

            Entry::Message(message) => self.take_message(archivist, conversation, message)?,
            Entry::FileRead { .. } | Entry::FileEdited { .. }
                if state.is_off || self.in_unheard_turn => {}
            Entry::Usage(usage) => self.take_usage(conversation, &usage),
            Entry::Compaction(compaction) => self.take_compaction(conversation, &compaction)?,
            Entry::FileRead { path, lines } => state.activity.read_file(path, lines),
            Entry::FileEdited { path } => state.activity.edit_file(&path),
            Entry::Headless => state.headless = true,
            Entry::Rewind { message } => self.take_rewind(archivist, conversation, &message)?,
        }
        Ok(())
    }

    pub fn plot_fill(&mut self, conversation: &Conversation) -> Result<()> {
        if let Some(tokens) = self.fill.take() {
            self.plot(conversation, PointKind::Fill, Some(tokens))?;
        }
        Ok(())
    }

    fn plot(
        &self,
        conversation: &Conversation,
        kind: PointKind,
        tokens: Option<u64>,
    ) -> Result<()> {
        let point = Point {
            exchange: conversation.state.activity.recorded,
            kind,
            time: self.time(conversation),
            tokens,
        };
        self.ledger.store.plot(conversation.id, point)
    }

    /// The time of the newest record that had one.
    fn time(&self, conversation: &Conversation) -> Time {
        conversation
            .state
            .intake
            .last_time
            .unwrap_or(self.ledger.now())
    }

    fn advance(&self, conversation: &mut Conversation, time: Option<Time>) {
        let intake = &mut conversation.state.intake;
        let now = self.ledger.now();
        match time {
            Some(time) if time.0 > now.0 + MINUTE => {
                let next = intake.last_time.map(|last| Time(last.0 + 1));
                intake.last_time = next.max(Some(self.written.min(now)));
            }
            Some(time) => intake.advance_to(time),
            None => {}
        }
    }

    fn take_usage(&mut self, conversation: &mut Conversation, usage: &Usage) {
        let state = &mut conversation.state;
        state.meter.see_usage(usage);
        state.window.first_tokens.get_or_insert(usage.tokens);
        self.fill = Some(usage.tokens);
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
        let before = compaction.automatic_at.or(self.fill);
        self.plot_fill(conversation)?;
        self.plot(conversation, PointKind::Compaction, before)?;
        let key = keys::within(conversation, "compaction", &compaction.id);
        if compaction.id.is_empty()
            || self
                .ledger
                .store
                .mark_seen(key, conversation.id, Marks::default())?
                .is_none()
        {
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
        archivist: &Archivist,
        conversation: &mut Conversation,
        mut message: Message<HarvestedText>,
    ) -> Result<()> {
        if message.opens_exchange() {
            self.plot_fill(conversation)?;
            conversation.state.activity.recorded += 1;
        }
        self.advance(conversation, message.time);
        let intake = &mut conversation.state.intake;
        intake.messages += u64::from(!message.is_plan);
        intake.has_plan |= message.is_plan;
        let place = Place {
            position: intake.messages,
            exchange: conversation.state.activity.recorded,
            time: self.time(conversation),
        };
        let mut archive = std::mem::take(&mut conversation.state.archive);
        archivist.screen(conversation, &mut archive, &mut message, place)?;
        let is_archived = archivist.keep(conversation, &mut archive, &mut message, place)?;
        conversation.state.archive = archive;

        let point = keys::point_of(conversation, &message);
        self.take_cards(archivist, conversation, message)?;
        if is_archived && let Some(point) = point {
            archivist.mark_prompt(conversation, point, place.position)?;
        }
        Ok(())
    }

    fn take_cards(
        &self,
        archivist: &Archivist,
        conversation: &mut Conversation,
        message: Message<HarvestedText>,
    ) -> Result<()> {
        let author = message.text.author;
        let settled = self.count_message(conversation, &message);
        if (author != Author::User && message.text.harvest.findings.is_empty())
            || !self.is_new(conversation, &message)?
        {
            return Ok(());
        }
        self.ledger
            .follow_prompt(conversation, &message, self.time(conversation))?;
        if archivist.is_kickoff(&message.text)? {
            return Ok(());
        }
        if message.branch.is_some() {
            conversation.branch = message.branch;
        }
        let attribution = Attribution {
            message: message.id,
            ..self.attribution(conversation, author, self.time(conversation))?
        };
        self.apply(conversation, message.text.harvest, &attribution, &settled)?;
        Ok(())
    }

    /// Notes a message, new or not, in the conversation's state. If it came early with a Stop
    /// payload, returns the cards that it had its say on then.
    fn count_message(
        &self,
        conversation: &mut Conversation,
        message: &Message<HarvestedText>,
    ) -> Vec<CardId> {
        let hash = message.text.hash;
        let found = &message.text.harvest;
        let intake = &mut conversation.state.intake;
        let activity = &mut conversation.state.activity;

        activity.large_blocks += found.large_blocks;
        let mut settled = Vec::new();
        if message.text.author == Author::User {
            intake.last_prompt = Some(hash);
            intake.last_reply = None;
            intake.is_answered = false;
            intake.awaits_answer = false;
        } else {
            if let Some(place) = intake.early_replies.iter().position(|&early| early == hash) {
                intake.early_replies.remove(place);
                settled = std::mem::take(&mut intake.early_closings);
            }
            note_reply(conversation, hash, found);
        }
        conversation.active_at = conversation
            .active_at
            .max(self.time(conversation).min(self.ledger.now()));
        settled
    }

    /// Marks a message as seen, and returns whether it is new. One that another conversation showed
    /// first is a copy, which makes that conversation this one's parent.
    fn is_new(
        &self,
        conversation: &mut Conversation,
        message: &Message<HarvestedText>,
    ) -> Result<bool> {
        let key = keys::of_message(conversation, message, conversation.state.activity.recorded);
        let earlier = self
            .ledger
            .store
            .mark_seen(key, conversation.id, Marks::default())?;
        if let Some((owner, _)) = earlier.filter(|(owner, _)| *owner != conversation.id) {
            conversation.parent = Some((owner, self.time(conversation)));
        }
        Ok(earlier.is_none())
    }

    /// Takes the last reply from a Stop payload, unless the transcript has given it already.
    pub fn take_early(
        &self,
        archivist: &Archivist,
        conversation: &mut Conversation,
        text: HarvestedText,
    ) -> Result<()> {
        if conversation.state.intake.last_reply == Some(text.hash) {
            return Ok(());
        }
        let mut reply = Message::new(text, None, None);
        let place = Place {
            position: conversation.state.intake.messages + 1,
            exchange: conversation.state.activity.recorded,
            time: self.ledger.now(),
        };
        let mut archive = std::mem::take(&mut conversation.state.archive);
        archivist.screen(conversation, &mut archive, &mut reply, place)?;
        archivist.keep_early(conversation, &mut archive, &mut reply, place)?;
        conversation.state.archive = archive;

        let HarvestedText { hash, harvest, .. } = reply.text;
        note_reply(conversation, hash, &harvest);
        if harvest.findings.is_empty() {
            return Ok(());
        }
        let attribution = self.attribution(conversation, Author::Assistant, self.ledger.now())?;
        let Closings {
            closed, refused, ..
        } = self.apply(conversation, harvest, &attribution, &[])?;
        let intake = &mut conversation.state.intake;
        remember(&mut intake.early_replies, [hash]);
        remember(
            &mut intake.early_closings,
            closed.into_iter().chain(refused),
        );
        Ok(())
    }

    fn apply(
        &self,
        conversation: &mut Conversation,
        mut found: Harvest,
        attribution: &Attribution,
        settled: &[CardId],
    ) -> Result<Closings> {
        if self.ids_since.is_some_and(|since| attribution.time < since)
            || conversation.state.window.has_foreign_ids && attribution.author != Author::User
        {
            void_ids(&mut found);
        }
        if found.dropped > 0 {
            self.ledger
                .workspace
                .log
                .record("markers_dropped", json!({ "count": found.dropped }));
        }
        let closings = self
            .writer
            .apply(found, attribution, self.resolver.as_ref(), settled)?;
        if !closings.cited.is_empty() {
            let mut cited = match conversation.state.cited.take() {
                Some(cited) => cited,
                None => self.ledger.refs_first_cited_in(conversation)?,
            };
            cited.retain(|id| !closings.cited.contains(id));
            cited.extend(&closings.cited);
            cited.drain(..cited.len().saturating_sub(MAX_CITED));
            conversation.state.cited = Some(cited);
        }
        if !attribution.is_past() {
            let news = &mut conversation.state.news;
            remember(&mut news.saved, closings.saved.iter().copied());
            remember(&mut news.pinned, closings.pinned.iter().copied());
            remember(&mut news.closed, closings.closed.iter().copied());
            remember(
                &mut conversation.state.refused,
                closings.refused.iter().copied(),
            );
        }
        Ok(closings)
    }

    /// An attribution of the person's is a human turn, and moves the clock on.
    fn attribution(
        &self,
        conversation: &Conversation,
        author: Author,
        time: Time,
    ) -> Result<Attribution> {
        Ok(Attribution {
            author,
            time,
            turn: self.writer.turn_at(time, author == Author::User)?,
            worktree: conversation.worktree.clone(),
            conversation: Some(conversation.id),
            exchange: conversation.state.activity.recorded,
            message: None,
            branch: conversation.branch.clone(),
            era: self.era,
            // A program's prompt is no rule of the person's.
            is_marker: !conversation.state.headless,
        })
    }

    fn take_rewind(
        &self,
        archivist: &Archivist,
        conversation: &mut Conversation,
        message: &str,
    ) -> Result<()> {
        let store = &self.ledger.store;
        let is_new = store
            .mark_seen(
                keys::within(conversation, "rewound", message),
                conversation.id,
                Marks::default(),
            )?
            .is_none();
        if is_new && let Some((_, marks)) = store.seen(keys::before(conversation, message))? {
            archivist.rewind(conversation, message, conversation.state.intake.messages)?;
            self.ledger
                .rewind(conversation, marks, self.time(conversation))?;
        }
        Ok(())
    }
}

fn note_reply(conversation: &mut Conversation, hash: i64, found: &Harvest) {
    conversation.state.intake.last_reply = Some(hash);
    conversation.state.intake.awaits_answer = found.ends_in_question;
    conversation.last_reply = text::cut_chars(found.prose.trim(), LAST_REPLY_CHARS).into();
}

fn remember<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    list.extend(items);
    list.drain(..list.len().saturating_sub(MAX_REMEMBERED));
}
