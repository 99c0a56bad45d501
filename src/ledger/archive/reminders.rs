//! What the archive offers with a prompt, unasked: earlier conversations on its subject, and the
//! person's own words.
//!
//! Both come from the ranker that serves `recall`. That always has a best hit, so a hit is offered
//! only if it also shares much with the prompt.

use crate::card::{Author, Kind, Scope, State};
use crate::digest::reminders::{Precedent, Quotation};
use crate::error::Result;
use crate::event::CardKey;
use crate::harvest;
use crate::ledger::LockedConversation;
use crate::ledger::find::{Effort, Ranking, rank_messages};
use crate::rank::kinship::Bar;
use crate::rank::question::Question;
use crate::store::{
    ArchivedMessage, CardRow, Conversation, ConversationId, MessageFilter, MessageId, Side,
};
use crate::text;

/// The index is brought up to date once it lacks this many cards, or of the conversation's own
/// messages.
const MAX_LAG: usize = 64;
/// A prompt indexes about this many bytes at most.
const INDEXED_BYTES: usize = 64 << 10;

const LATER_PROMPT: Effort = Effort {
    words: 8,
    sides: &[Side::Asked],
    holders: 200,
    candidates: 8,
    reach: 0,
    thread_reach: 0,
    is_asked: false,
};

const FIRST_PROMPT: Effort = Effort {
    words: 24,
    sides: &[Side::Asked, Side::Replied],
    candidates: 32,
    thread_reach: 50,
    ..LATER_PROMPT
};

/// Beside the best match's 1, the newest conversation gains this, and half of it after so many
/// others.
const RECENCY_GAIN: f64 = 0.5;
const RECENCY_HALVED_AFTER: f64 = 5.0;
const MAX_AGE: u32 = 100;
const BRANCH_GAIN: f64 = 0.2;
const EXCERPT_BYTES: usize = 160;

/// A conversation on the prompt's subject, by its best message.
struct Lead {
    message: ArchivedMessage,
    merit: f64,
}

impl LockedConversation<'_> {
    /// The conversation's own messages are in its window, so only another's make the index worth a
    /// write.
    pub fn freshen_index(&self) -> Result<()> {
        let store = &self.ledger.store;
        let waiting = store.conversations_of_messages(store.indexed_message()?, MAX_LAG)?;
        let cards = store.newest_card_id()?.0 - store.indexed_card()?.0;
        if waiting.len().max(cards as usize) >= MAX_LAG
            || waiting.iter().any(|&id| id != self.conversation.id)
        {
            store.index_words(INDEXED_BYTES)?;
        }
        Ok(())
    }

    /// Looks a prompt up in the archive.
    pub fn look_up(&self, prompt: &Question, is_first: bool) -> Result<Ranking> {
        let effort = if is_first { FIRST_PROMPT } else { LATER_PROMPT };
        rank_messages(
            &self.ledger.store,
            prompt,
            None,
            &MessageFilter::default(),
            effort,
        )
    }

    /// Up to `limit` earlier conversations on the subject of a first prompt, best first.
    pub fn precedents(&self, ranking: &Ranking, limit: usize) -> Result<Vec<Precedent>> {
        let lineage = self.ledger.conversations().lineage(&self.conversation)?;
        let mut passed: Vec<ConversationId> = lineage.iter().map(|(own, _)| own.id).collect();
        passed.extend(self.conversation.state.window.earlier);
        let kinship = &ranking.kinship;
        let best = ranking.hits.first().map_or(1.0, |hit| hit.score);
        let mut leads = Vec::new();
        for hit in &ranking.hits {
            let Some(message) = self.ledger.archive().offerable(MessageId(hit.id))? else {
                continue;
            };
            if passed.contains(&message.conversation)
                || kinship.likeness(&message.text, Bar::SUBJECT).is_none()
            {
                continue;
            }
            passed.push(message.conversation);
            let store = &self.ledger.store;
            let last_active = store
                .conversation(message.conversation)?
                .unwrap_or_default()
                .active_at;
            let age = f64::from(store.conversations_after(last_active, MAX_AGE)?);
            let is_on_branch =
                message.branch.is_some() && message.branch == self.conversation.branch;
            let merit = hit.score / best
                + RECENCY_GAIN / (1.0 + age / RECENCY_HALVED_AFTER)
                + BRANCH_GAIN * f64::from(is_on_branch);
            leads.push(Lead { message, merit });
        }
        leads.sort_by(|a, b| b.merit.total_cmp(&a.merit));
        let mut precedents = Vec::new();
        for Lead { message, .. } in leads {
            let conversation = self
                .ledger
                .store
                .conversation(message.conversation)?
                .unwrap_or_default();
            // Another tool's runs are no earlier work of the person's.
            if precedents.len() == limit
                || conversation.state.headless && !self.conversation.state.headless
            {
                continue;
            }
            let title = self.ledger.archive().quotable_title(&conversation)?;
            let mut sentences = harvest::quotable(message.author, &message.text);
            let start = title.trim_end_matches(text::CUT_MARK);
            sentences.retain(|it| !start.contains(it) && (start.is_empty() || !it.contains(start)));
            sentences.retain(|it| it.len() <= EXCERPT_BYTES);
            let excerpt = kinship.closest(&sentences, "", Bar::EXCERPT);
            let excerpt = excerpt.map_or("", |(_, sentence)| sentence);
            if title.is_empty() && excerpt.is_empty() {
                continue;
            }
            precedents.push(Precedent {
                id: conversation.id.to_string(),
                time: message.time,
                branch: conversation.branch,
                title,
                excerpt: harvest::without_line_numbers(excerpt),
            });
        }
        Ok(precedents)
    }

    /// The sentence of the person's that is most like the prompt, if any is like it enough and the
    /// window lacks it.
    pub fn own_words(&self, ranking: &Ranking, prompt: &str) -> Result<Option<Quotation>> {
        let kinship = &ranking.kinship;
        let mut best: Option<(f64, Quotation)> = None;
        for hit in &ranking.hits {
            let Some(message) = self.ledger.archive().offerable(MessageId(hit.id))? else {
                continue;
            };
            if message.author != Author::User {
                continue;
            }
            let sentences = harvest::quotable(message.author, &message.text);
            let Some((likeness, sentence)) = kinship.closest(&sentences, prompt, Bar::SENTENCE)
            else {
                continue;
            };
            let quotation = Quotation {
                id: message.id.to_string(),
                time: message.time,
                text: sentence.to_owned(),
            };
            // Of two that are as like it, the newer word wins.
            let is_better = best
                .as_ref()
                .is_none_or(|(most, other)| (likeness, message.time) > (*most, other.time));
            if is_better && !self.is_known(&message, &quotation)? {
                best = Some((likeness, quotation));
            }
        }
        Ok(best.map(|(_, quotation)| quotation))
    }

    /// Whether the window holds a message already, or the person has withdrawn it, or another tool
    /// wrote it.
    fn is_known(&self, message: &ArchivedMessage, quotation: &Quotation) -> Result<bool> {
        let store = &self.ledger.store;
        let state = &self.conversation.state;
        let is_own = message.conversation == self.conversation.id;
        let is_copied = self
            .conversation
            .parent
            .is_some_and(|(parent, until)| parent == message.conversation && message.time <= until);
        if state.window.quoted.contains(&quotation.fingerprint())
            || is_own && message.position > state.window.after_message
            || is_copied && !state.window.follows_compaction
        {
            return Ok(true);
        }
        let other = store
            .conversation(message.conversation)?
            .unwrap_or_default();
        let prose = harvest::prose(Author::User, &message.text);
        if let Some(request) = self.ledger.archive().request_of(&prose, &other)? {
            let is_shown_whole = state.window.shown.contains(&request.id)
                && prose.len() <= crate::digest::SHORT_CHARS;
            if request.life.state != State::Live || is_shown_whole {
                return Ok(true);
            }
        }
        Ok(!state.headless && other.state.headless)
    }
}

impl super::Archive<'_> {
    /// A conversation's title as another may be told it: the start of its first sentence.
    pub fn quotable_title(&self, conversation: &Conversation) -> Result<String> {
        let title = harvest::without_line_numbers(&self.title_of(conversation)?);
        let mut sentences = text::sentences::of(&title);
        let first = sentences.find(|it| it.contains(' ') || it.len() == title.len());
        let first = first.filter(|it| !text::sentences::grants(it) && !it.contains('|'));
        Ok(first.unwrap_or_default().to_owned())
    }

    /// The card that a prompt of these words gave in a conversation.
    pub(super) fn request_of(
        &self,
        prose: &str,
        said_in: &Conversation,
    ) -> Result<Option<CardRow>> {
        let key = CardKey::new(Kind::Request, &Scope::of_session(&said_in.session), prose);
        self.ledger.store.card_row_by_key(key)
    }

    /// The message, unless it has expired and waits to be erased.
    pub(in crate::ledger) fn offerable(&self, id: MessageId) -> Result<Option<ArchivedMessage>> {
        let oldest = self.ledger.oldest_kept();
        Ok(self
            .ledger
            .store
            .message(id)?
            .filter(|message| oldest.is_none_or(|oldest| message.time >= oldest)))
    }
}
