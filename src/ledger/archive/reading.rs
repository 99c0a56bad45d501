//! What people and the agent read of the archive: hits, exchanges and conversations.

use std::str::FromStr;

use serde::Serialize;

use crate::card::{Author, Card, CardId, State};
use crate::error::{Error, Result};
use crate::ledger::ContextLedger;
use crate::ledger::find::{Effort, Ranking, rank_messages};
use crate::rank::dates::Period;
use crate::rank::excerpt::Excerpt;
use crate::rank::question::Question;
use crate::store::{ArchivedMessage, Conversation, MessageFilter, MessageId};
use crate::text;
use crate::time::Time;

const EXCERPT_BYTES: usize = 280;
const LONGEST_TURN: i64 = 2 * crate::time::HOUR;
const TITLE_CHARS: usize = 100;
/// Of a long exchange, this many messages on each side are shown, and its prompt.
const EXCHANGE_REACH: usize = 6;

/// What an id names.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Card(CardId),
    Message(MessageId),
    /// `c12`, the host's id, or the start of that.
    Conversation(String),
}

impl FromStr for Subject {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match (text.parse(), text.parse()) {
            (Ok(card), _) => Ok(Self::Card(card)),
            (_, Ok(message)) => Ok(Self::Message(message)),
            _ if text.trim().is_empty() => {
                Err(Error::invalid("the id is empty", "Write 12, m12 or c12."))
            }
            _ => Ok(Self::Conversation(text.trim().to_owned())),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    pub id: MessageId,
    /// The host's ids.
    pub conversation: String,
    pub message: Option<String>,
    pub author: Author,
    pub plan: bool,
    pub time: Time,
    pub branch: Option<String>,
    #[serde(serialize_with = "text_of")]
    pub excerpt: Excerpt,
    pub score: f64,
    /// It has few of the question's words, and none that tells.
    pub weak: bool,
    /// How often this very text was found.
    pub count: u32,
    /// The cards that the message marked and that are no longer live.
    pub closed: Vec<CardId>,
    /// A sentence for each of those.
    pub closings: Vec<String>,
    /// The project's root, where several were asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

impl Hit {
    /// What a reader should know before they trust the excerpt.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = self.closings.clone();
        remarks.extend((self.count > 1).then(|| format!("Said {} times.", self.count)));
        remarks.extend(self.weak.then(|| "A weak match.".into()));
        remarks
    }

    pub fn speaker(&self) -> &'static str {
        if self.plan {
            "plan"
        } else {
            self.author.name()
        }
    }
}

fn text_of<S: serde::Serializer>(excerpt: &Excerpt, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&excerpt.text)
}

/// What `show` found.
#[derive(Default)]
pub struct Shown {
    pub card: Option<Card>,
    pub conversation: Option<Conversation>,
    /// In order. A card has none if the archive lacks its message.
    pub messages: Vec<ArchivedMessage>,
    pub focus: Option<MessageId>,
}

impl Shown {
    /// Keeps what the person said, the plans, and the last reply of each turn.
    pub fn make_brief(&mut self) {
        let mut answered = None;
        self.messages.reverse();
        self.messages.retain(|it| {
            it.author == Author::User
                || answered.replace(it.exchange) != Some(it.exchange)
                || it.is_plan
        });
        self.messages.reverse();
    }
}

pub struct Archive<'a> {
    pub(in crate::ledger) ledger: &'a ContextLedger,
}

impl Archive<'_> {
    /// The messages that best answer a question.
    pub fn recall(&self, question: &str, filter: &MessageFilter, limit: usize) -> Result<Vec<Hit>> {
        let _view = self.ledger.store.begin_reading()?;
        let period = Period::named_in(question, self.ledger.now());
        let Ranking { kinship, hits } = rank_messages(
            &self.ledger.store,
            &Question::new(question),
            period,
            filter,
            Effort::thorough(limit),
        )?;
        let oldest = self.ledger.oldest_kept();
        let mut found = Vec::new();
        for scored in hits {
            if found.len() == limit {
                break;
            }
            let Some(message) = self.ledger.store.message(MessageId(scored.id))? else {
                continue;
            };
            if oldest.is_some_and(|oldest| message.time < oldest) {
                continue;
            }
            let conversation = self
                .ledger
                .store
                .conversation(message.conversation)?
                .unwrap_or_default();
            if filter.is_from_an_agent && self.is_being_answered(&message, &conversation) {
                continue;
            }
            let mut cards = Vec::new();
            for id in self
                .ledger
                .store
                .marked_at(conversation.id, message.position)?
            {
                cards.push(self.ledger.store.card(id)?);
            }
            cards.retain(|card| card.state != State::Live);
            found.push(Hit {
                weak: scored.is_weak,
                count: scored.copies,
                closed: cards.iter().map(|card| card.id).collect(),
                closings: cards
                    .iter()
                    .map(|card| self.closing_of(card))
                    .collect::<Result<_>>()?,
                id: message.id,
                conversation: conversation.session,
                message: message.message,
                author: message.author,
                plan: message.is_plan,
                time: message.time,
                branch: message.branch,
                excerpt: Excerpt::of(&message.text, &kinship.question, EXCERPT_BYTES),
                score: scored.score,
                project: None,
            });
        }
        Ok(found)
    }

    /// Whether it is of a turn that runs now, and so most likely is the very question.
    fn is_being_answered(&self, message: &ArchivedMessage, conversation: &Conversation) -> bool {
        let (state, now) = (&conversation.state, self.ledger.now());
        state.is_followed
            && !state.intake.is_answered
            && message.exchange == state.activity.recorded
            && now.0 - conversation.active_at.0 < LONGEST_TURN
            && conversation.ending(now).is_none()
    }

    fn closing_of(&self, card: &Card) -> Result<String> {
        let history = self.ledger.store.history_of(card.id, card.kind)?;
        let successor = history.iter().rev().find_map(|entry| entry.replaced_by);
        let own = format!("Its {} {}", card.kind.noun(), card.id);
        Ok(
            match successor.filter(|_| card.state == State::Superseded) {
                Some(id) => {
                    let words = text::one_line(&self.ledger.store.card(id)?.text).into_owned();
                    format!(
                        "{own} was replaced by {id}: {}",
                        text::cut_chars(&words, TITLE_CHARS)
                    )
                }
                None if card.state == State::Done => format!("{own} is done."),
                None => format!("{own} no longer holds."),
            },
        )
    }

    pub fn message(&self, id: MessageId) -> Result<ArchivedMessage> {
        self.ledger.store.message(id)?.ok_or_else(|| {
            Error::invalid(
                format!("there is no message {id}"),
                "`ledger recall` gives the ids.",
            )
        })
    }

    /// A card or a message with `around` messages on each side, else with its exchange; or a whole
    /// conversation.
    pub fn show(&self, subject: &Subject, around: Option<usize>) -> Result<Shown> {
        let _view = self.ledger.store.begin_reading()?;
        let mut shown = Shown::default();
        let focus = match subject {
            Subject::Card(id) => {
                let card = self.ledger.store.card(*id)?;
                let source = self.source_of(&card)?;
                shown.card = Some(card);
                let Some(source) = source else {
                    return Ok(shown);
                };
                source
            }
            Subject::Message(id) => self.message(*id)?,
            Subject::Conversation(name) => {
                let conversation = self.ledger.conversations().called(name)?;
                shown.messages = self.standing_messages(
                    self.ledger.store.message_ids(conversation.id)?,
                    usize::MAX,
                )?;
                shown.conversation = Some(conversation);
                return Ok(shown);
            }
        };
        shown.conversation = self.ledger.store.conversation(focus.conversation)?;
        shown.focus = Some(focus.id);
        shown.messages = match around {
            Some(reach) => self.messages_around(focus, reach)?,
            None => self.exchange_around(&focus)?,
        };
        Ok(shown)
    }

    /// The first `limit` of these that were not rewound.
    fn standing_messages(
        &self,
        ids: impl IntoIterator<Item = MessageId>,
        limit: usize,
    ) -> Result<Vec<ArchivedMessage>> {
        let mut messages = Vec::new();
        for id in ids {
            if messages.len() == limit {
                break;
            }
            messages.extend(
                self.ledger
                    .store
                    .message(id)?
                    .filter(|message| !message.is_rewound()),
            );
        }
        Ok(messages)
    }

    fn messages_around(
        &self,
        focus: ArchivedMessage,
        reach: usize,
    ) -> Result<Vec<ArchivedMessage>> {
        let ids = self.ledger.store.message_ids(focus.conversation)?;
        let place = ids
            .iter()
            .position(|&id| id == focus.id)
            .unwrap_or_default();
        let mut messages = self.standing_messages(ids[..place].iter().rev().copied(), reach)?;
        messages.reverse();
        messages.push(focus);
        messages.extend(self.standing_messages(ids.into_iter().skip(place + 1), reach)?);
        Ok(messages)
    }

    fn exchange_around(&self, focus: &ArchivedMessage) -> Result<Vec<ArchivedMessage>> {
        let mut all = self
            .ledger
            .store
            .messages_of_exchange(focus.conversation, focus.exchange)?;
        all.retain(|message| message.is_rewound() == focus.is_rewound());
        let own = all
            .iter()
            .position(|message| message.id == focus.id)
            .unwrap_or_default();
        let last = all.len().saturating_sub(1);
        // The last reply is most often the answer.
        let is_shown =
            |place: usize| place == 0 || place == last || place.abs_diff(own) <= EXCHANGE_REACH;
        Ok(all
            .into_iter()
            .enumerate()
            .filter(|(place, _)| is_shown(*place))
            .map(|(_, message)| message)
            .collect())
    }

    /// The message in which a card was first said.
    fn source_of(&self, card: &Card) -> Result<Option<ArchivedMessage>> {
        let Some(session) = &card.source.conversation else {
            return Ok(None);
        };
        let Some(conversation) = self
            .ledger
            .store
            .conversation_named(card.source.host.as_deref(), session)?
        else {
            return Ok(None);
        };
        let mut same_id = self
            .ledger
            .store
            .messages_named(conversation.id, card.source.message.as_deref())?;
        // One record of a host can hold several messages, and a reply from a Stop payload has no
        // id.
        let start = card.text.lines().next().unwrap_or_default();
        let holder = same_id
            .iter()
            .position(|message| message.text.contains(start));
        let only = (same_id.len() == 1 && card.source.message.is_some()).then_some(0);
        Ok(holder.or(only).map(|place| same_id.swap_remove(place)))
    }

    /// The host's title, or else [`Self::title_of`].
    pub fn label_of(&self, conversation: &Conversation) -> Result<String> {
        match self.ledger.store.title(conversation.id)? {
            Some(label) => Ok(text::cut_chars(&label.text, TITLE_CHARS).into()),
            None => self.title_of(conversation),
        }
    }

    /// Whether [`Self::title_of`] gives the words of a card, and none of the archive.
    pub fn is_titled_by_a_card(&self, conversation: &Conversation) -> Result<bool> {
        Ok(self
            .ledger
            .store
            .first_request(&conversation.session)?
            .is_some())
    }

    /// The start of its first request, or else of its first message.
    pub fn title_of(&self, conversation: &Conversation) -> Result<String> {
        let words = match self.ledger.store.first_request(&conversation.session)? {
            Some(request) => request.text,
            None => {
                let first = self
                    .standing_messages(self.ledger.store.message_ids(conversation.id)?, 1)?
                    .pop();
                // A marker is a card, which may have been closed since.
                first
                    .map(|message| crate::harvest::prose(message.author, &message.text))
                    .unwrap_or_default()
            }
        };
        // A plan's first line is its title.
        let title = words
            .strip_prefix("# ")
            .map_or(words.as_str(), |plan| plan.lines().next().unwrap_or(plan));
        Ok(text::cut_chars(&text::one_line(title), TITLE_CHARS).into())
    }
}
