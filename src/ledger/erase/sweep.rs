//! Holds every place in the database that has words against a screen, and says or erases what that
//! does not leave.

use serde_json::Value;

use crate::card::CardId;
use crate::error::Result;
use crate::harvest;
use crate::ledger::ContextLedger;
use crate::ledger::admit::{Admission, Origin};
use crate::ledger::screen::{Screen, Story};
use crate::store::{ArchivedMessage, CardRow, Conversation, ConversationId, MessageId, Store, Tie};
use crate::text;
use crate::time::Time;
use crate::tombstone::{Item, Marks};

const PAGE: usize = 16;
const QUOTED_CHARS: usize = 70;

/// A card or a message, for the person to read.
pub struct Quoted<Id> {
    pub id: Id,
    pub is_pinned: bool,
    /// Its kind or its speaker, and its first words.
    pub line: String,
}

#[derive(Default)]
pub struct Plan {
    /// These go whole.
    pub cards: Vec<Quoted<CardId>>,
    pub messages: Vec<Quoted<MessageId>>,
    pub conversation: Option<ConversationId>,
    /// These stay without some of their words.
    pub cut_cards: Vec<Quoted<CardId>>,
    pub cut_messages: Vec<MessageId>,
    pub cut_handoffs: u64,
    /// These hold `words`, and stay as they are.
    pub spared_cards: Vec<CardId>,
    pub spared_messages: Vec<MessageId>,
    /// The text of the one card that goes.
    pub(super) words: Option<String>,
    /// A sentence for each file that may still hold it.
    pub out_of_reach: Vec<String>,
}

impl Plan {
    pub(super) fn add_cards_of(&mut self, other: Self) {
        self.cards.extend(other.cards);
        self.cut_cards.extend(other.cut_cards);
        self.out_of_reach.extend(other.out_of_reach);
    }

    pub(super) fn has_changed_cards(&self) -> bool {
        !self.cards.is_empty() || !self.cut_cards.is_empty()
    }

    fn is_held_by(&self, text: &str) -> bool {
        let words = self.words.as_ref();
        words.is_some_and(|words| !text::places_of_words(text, words).is_empty())
    }
}

fn quoted<Id>(id: Id, is_pinned: bool, noun: &str, words: &str) -> Quoted<Id> {
    let words = text::one_line(text::head(words, 8 * QUOTED_CHARS));
    let line = format!("{noun}: {}", text::cut_chars(&words, QUOTED_CHARS));
    Quoted {
        id,
        is_pinned,
        line,
    }
}

pub struct Sweep<'a> {
    store: &'a Store,
    /// It has the screen, and keeps the rows of the cards that stay true to their events.
    admission: Admission<'a>,
    plan: Plan,
    /// It holds the write lock, and does what it finds.
    erases: bool,
}

impl<'a> Sweep<'a> {
    pub fn new(ledger: &'a ContextLedger, screen: Screen<'a>, plan: Plan) -> Self {
        let oldest_kept = screen.oldest_kept;
        let mut admission = Admission::through(ledger, screen, Origin::Merged);
        admission.screen.oldest_kept = oldest_kept;
        Self {
            store: &ledger.store,
            admission,
            plan,
            erases: false,
        }
    }

    pub fn look(mut self) -> Result<Plan> {
        self.visit_all()?;
        Ok(self.plan)
    }

    pub fn erase(&mut self) -> Result<()> {
        self.erases = true;
        let transaction = self.store.begin()?;
        self.visit_all()?;
        transaction.commit()
    }

    pub fn finish(self) -> (Plan, Screen<'a>) {
        (self.plan, self.admission.screen)
    }

    /// Under the caller's lock. Returns how many things went, and whether no card is left to go.
    pub fn erase_expired(
        &mut self,
        oldest: Time,
        limit: usize,
        with_cards: bool,
    ) -> Result<(usize, bool)> {
        self.erases = true;
        let mut messages = 0;
        while messages < limit
            && let Some(message) = self.store.messages_before(oldest, 1)?.pop()
        {
            self.store.delete_message(&message)?;
            self.store.drop_title(message.conversation)?;
            messages += 1;
        }
        let mut cards = 0;
        if with_cards {
            self.visit_handoffs()?;
            for id in self.store.unmarked_before(oldest)? {
                if cards == limit {
                    break;
                }
                cards += usize::from(self.visit_card(id)?);
            }
        }
        Ok((messages + cards, cards < limit))
    }

    fn let_hooks_in(&self) -> Result<()> {
        if self.erases {
            self.store.yield_if_due()?;
        }
        Ok(())
    }

    /// Cards come first, since a digest is made of them.
    fn visit_all(&mut self) -> Result<()> {
        let mut last = CardId(0);
        while let Some(id) = self.store.card_ids_after(last, 1)?.pop() {
            self.visit_card(id)?;
            self.let_hooks_in()?;
            last = id;
        }
        self.visit_handoffs()?;
        self.visit_messages()?;
        let mut last = ConversationId::default();
        while self.erases
            && let Some(old) = self.store.conversation_after(last)?
        {
            let mut new = old.clone();
            drop_quotations(&mut new, &self.admission.screen)?;
            if new != old {
                self.store.update_conversation(&new)?;
            }
            self.visit_title(&old)?;
            for name in self.store.branches_of(old.id)? {
                if !self.admission.screen.keeps_path(&name) {
                    self.store.drop_branch(old.id, &name)?;
                }
            }
            for file in self.store.file_uses(old.id)? {
                if !self.admission.screen.keeps_use(&old.session, &file)? {
                    self.store.delete_file_use(old.id, &file)?;
                }
            }
            self.let_hooks_in()?;
            last = old.id;
        }
        Ok(())
    }

    fn visit_title(&self, conversation: &Conversation) -> Result<()> {
        let Some(old) = self.store.title(conversation.id)? else {
            return Ok(());
        };
        let mut new = old.clone();
        if !self
            .admission
            .screen
            .title(&mut new, &conversation.session)?
        {
            self.store.drop_title(conversation.id)?;
        } else if new != old {
            self.store.put_title(conversation.id, &new)?;
        }
        Ok(())
    }

    /// Returns whether anything of it goes.
    fn visit_card(&mut self, id: CardId) -> Result<bool> {
        let row = self.store.card_row(id)?;
        let CardRow { wording, life, .. } = &row;
        let old = Story {
            wording: wording.clone(),
            events: self.store.events(id)?,
        };
        let listed = || quoted(id, life.pinned, wording.kind.noun(), &wording.text);
        let Some(new) = self.admission.screen.card(old.clone())? else {
            self.plan.cards.push(listed());
            if self.erases {
                let session = life.source.conversation.as_deref().unwrap_or_default();
                if let Some(source) = self.store.conversation_named(None, session)? {
                    self.store.withhold_title(source.id)?;
                }
                self.store.delete_card(id)?;
            }
            return Ok(true);
        };
        if new.wording != old.wording {
            self.plan.cut_cards.push(listed());
        } else if self.plan.is_held_by(&wording.text) {
            self.plan.spared_cards.push(id);
        }
        if self.erases && life.is_marked {
            for Tie { path, breadth, .. } in self.store.ties_of(id)? {
                // A name that was cut may have lost its first or its last letters.
                let is_cut =
                    breadth == 0 && !harvest::file_names(&new.wording.text).contains(&path);
                if is_cut || !self.admission.screen.keeps_path(&path) {
                    self.store.delete_tie(id, &path)?;
                }
            }
        }
        let is_changed = new != old;
        if is_changed && self.erases {
            self.admission.replace(row, new)?;
        }
        Ok(is_changed)
    }

    fn visit_handoffs(&mut self) -> Result<()> {
        let mut last = 0;
        while let Some(old) = self.store.handoff_after(last)? {
            let session = self
                .store
                .conversation(old.conversation)?
                .unwrap_or_default()
                .session;
            let mut new = old.clone();
            let stays = self.admission.screen.handoff(&mut new, &session)?;
            self.plan.cut_handoffs += u64::from(stays && new != old);
            if self.erases && !stays {
                self.store.delete_handoff(old.id)?;
            } else if self.erases && new != old {
                self.store.rewrite_handoff(&new)?;
            }
            last = old.id;
        }
        Ok(())
    }

    fn visit_messages(&mut self) -> Result<()> {
        let mut conversation = Conversation::default();
        let mut last = MessageId::default();
        while let page = self.store.messages_after(last, PAGE)?
            && !page.is_empty()
        {
            for message in page {
                if conversation.id != message.conversation {
                    conversation = self
                        .store
                        .conversation(message.conversation)?
                        .unwrap_or_default();
                }
                self.visit_message(&message, &conversation)?;
                last = message.id;
            }
            self.let_hooks_in()?;
        }
        Ok(())
    }

    fn visit_message(&mut self, old: &ArchivedMessage, conversation: &Conversation) -> Result<()> {
        let mut new = old.clone();
        if !self
            .admission
            .screen
            .message(&mut new, conversation, false)?
        {
            self.plan
                .messages
                .push(quoted(old.id, false, old.speaker(), &old.text));
            if self.erases {
                self.store.delete_message(old)?;
                self.store.withhold_title(old.conversation)?;
            }
        } else if new.text != old.text {
            self.plan.cut_messages.push(old.id);
            if self.erases {
                self.store.rewrite_message(old, &new.text)?;
                self.store.withhold_title(old.conversation)?;
            }
        } else if self.plan.is_held_by(&old.text) {
            self.plan.spared_messages.push(old.id);
        }
        Ok(())
    }
}

/// A conversation's own state has words too: queued prompts, and the names of its branch and files.
pub fn drop_quotations(conversation: &mut Conversation, screen: &Screen) -> Result<()> {
    let is_gone = screen.holds(Item::conversation(&conversation.session))?;
    let reader = serde_json::from_str(&conversation.reader).unwrap_or_default();
    let holds_any = |value: &Value| holds(value, &screen.texts) || holds(value, &screen.echoes);
    if holds_any(&reader) || is_gone && conversation.state.has_ended {
        conversation.reader.clear();
    }
    conversation.branch = screen.branch(conversation.branch.take());
    let activity = &mut conversation.state.activity;
    if is_gone || holds_any(&serde_json::json!(activity.files())) {
        activity.empty_window();
    }
    Ok(())
}

fn holds(value: &Value, marks: &Marks) -> bool {
    match value {
        Value::String(text) => !marks.places_in(text.as_bytes()).is_empty(),
        Value::Array(items) => items.iter().any(|item| holds(item, marks)),
        Value::Object(fields) => fields.values().any(|field| holds(field, marks)),
        _ => false,
    }
}
