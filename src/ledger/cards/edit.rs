//! What a person does to cards by hand.

use crate::card::{Anchor, Author, Card, CardId, Kind, State};
use crate::error::{Error, Result};
use crate::harvest::Draft;
use crate::ledger::ContextLedger;
use crate::ledger::cards::life_cycle::{Attribution, Era};

use crate::project::ref_resolver::RefResolver;
use crate::store::{CardKey, Change, HistoryEntry, Scope};
use crate::text::secrets;

/// A text as a card stores it.
fn checked_text(kind: Kind, text: &str) -> Result<String> {
    let text = Draft::new(kind, &secrets::redacted(text)).text;
    if crate::text::one_line(&text).is_empty() {
        return Err(Error::invalid(
            "the card has no text",
            "Give the words to keep.",
        ));
    }
    Ok(text)
}

fn check_live(Card { id, state, .. }: &Card) -> Result<()> {
    if *state == State::Live {
        return Ok(());
    }
    Err(Error::invalid(
        format!("card {id} is {state}"),
        format!("Run `ledger restore {}` first.", id.bare()),
    ))
}

/// The card as a change leaves it.
pub fn changed(old: &Card, change: Change) -> Result<Card> {
    let mut card = old.clone();
    match change {
        Change::Done if !old.kind.is_closable() => {
            return Err(Error::invalid(
                format!(
                    "card {} is a {}, and only a task or a question can be done",
                    old.id,
                    old.kind.noun()
                ),
                format!("Run `ledger retire {}` instead.", old.id.bare()),
            ));
        }
        Change::Pinned => {
            check_live(old)?;
            card.pinned = true;
        }
        Change::Unpinned => card.pinned = false,
        Change::Done => card.state = State::Done,
        Change::Retired => card.state = State::Retired,
        Change::Restored => card.state = State::Live,
        Change::Trusted => card.trusted = true,
        _ => {}
    }
    Ok(card)
}

/// The words before a final `(replaces #12)`, and that id.
fn split_replaced(text: &str) -> (&str, Option<CardId>) {
    let split = || {
        let (words, clause) = text
            .trim_end()
            .trim_end_matches('.')
            .strip_suffix(')')?
            .rsplit_once('(')?;
        let id = clause
            .to_ascii_lowercase()
            .strip_prefix("replaces ")
            .filter(|id| id.starts_with(['#', 'g']))?
            .parse()
            .ok()?;
        Some((words, Some(id)))
    };
    split().unwrap_or((text, None))
}

impl ContextLedger {
    /// Stores a card of the person's, with its secrets redacted. The same text again is the same
    /// card.
    pub fn add(&self, kind: Kind, text: &str) -> Result<Card> {
        self.add_as(Author::User, kind, text, false)
    }

    /// A card of [`Author::Import`] is untrusted.
    pub(crate) fn add_as(&self, author: Author, kind: Kind, text: &str, pin: bool) -> Result<Card> {
        let (text, replaced) = split_replaced(text);
        let text = checked_text(kind, text)?;
        let project = &self.workspace.project;
        let anchor = if kind == Kind::FileRef {
            RefResolver::new(project).anchor(&text, true)
        } else {
            Anchor::default()
        };
        let branch = project.branch();
        let transaction = self.store.begin()?;
        let attribution = Attribution {
            author,
            turn: self.writer().turn_at(self.now(), true)?,
            branch,
            ..self.person()
        };
        let forgotten = || {
            Error::invalid(
                "this text was forgotten",
                "Add it without --untrusted to keep it again.",
            )
        };
        let mut card = self
            .writer()
            .insert_or_repeat(kind, &text, anchor, &attribution)?
            .ok_or_else(forgotten)?;
        if kind == Kind::FileRef {
            self.store.mark_ref(card.id)?;
        }

        if let Some(id) = replaced {
            let old = self.store.card(id)?;
            if old.state == State::Live
                && old.id != card.id
                && !self
                    .writer()
                    .close(old, State::Superseded, Some(card.id), &attribution)?
            {
                return Err(Error::invalid(
                    format!("an untrusted card cannot replace card {id}"),
                    format!("Run `ledger retire {}` yourself.", id.0),
                ));
            }
        }
        if pin {
            card = self.apply_change(card, Change::Pinned)?;
        }
        transaction.commit()?;
        self.workspace.register();
        Ok(card)
    }

    /// Supersedes a live card by one with another text, which keeps its place, its pin and its
    /// history.
    pub(crate) fn edit(&self, id: CardId, text: &str) -> Result<Card> {
        let transaction = self.store.begin()?;
        let old = self.store.card(id)?;
        let text = checked_text(old.kind, text)?;
        check_live(&old)?;
        let scope = self.store.scope_of(id)?;
        let key = CardKey::new(old.kind, &scope, &text);
        let writer = self.writer();
        let edited = Card {
            text,
            author: Author::User,
            trusted: true,
            ..old.clone()
        };
        let mut card = match self.store.card_by_key(key)? {
            Some(same) if same.id == id => return Ok(old),
            Some(known) => Card {
                state: State::Live,
                pinned: known.pinned || old.pinned,
                author: Author::User,
                trusted: true,
                ..known
            },
            None => self.insert_edited(edited, key, &scope)?,
        };
        card.rank = writer.rank(&card);
        self.store.update_card(&card)?;
        writer.record_change(card.id, Change::Edited, &self.person(), None)?;
        writer.set_state(old, State::Superseded, Some(card.id), &self.person())?;
        transaction.commit()?;
        Ok(card)
    }

    /// `card` still has the id of the one that it replaces.
    fn insert_edited(&self, mut card: Card, key: CardKey, scope: &Scope) -> Result<Card> {
        let history = self.store.history_of(card.id)?;
        let conversation = match &card.source.conversation {
            Some(session) => self
                .store
                .conversation_named(card.source.host.as_deref(), session)?,
            None => None,
        };
        if card.kind == Kind::FileRef {
            card.anchor = RefResolver::new(&self.workspace.project).anchor(&card.text, true);
        }
        card.id = self
            .store
            .insert_card(key, scope, conversation.map(|it| it.id), &card)?;
        if card.kind == Kind::FileRef {
            self.store.mark_ref(card.id)?;
        }
        for entry in history {
            self.store.record(&HistoryEntry {
                card: card.id,
                ..entry
            })?;
        }
        Ok(card)
    }

    /// The person, acting now and outside any conversation.
    pub(in crate::ledger) fn person(&self) -> Attribution {
        Attribution {
            author: Author::User,
            time: self.now(),
            turn: 0,
            worktree: self.workspace.project.worktree.clone(),
            conversation: None,
            exchange: 0,
            message: None,
            branch: None,
            era: Era::Present,
            is_marker: false,
        }
    }

    /// Makes a live card claim the budget before all unpinned ones.
    pub fn pin(&self, id: CardId) -> Result<Card> {
        self.change_one(id, Change::Pinned)
    }

    /// Leaves a card to its score again.
    pub fn unpin(&self, id: CardId) -> Result<Card> {
        self.change_one(id, Change::Unpinned)
    }

    /// Keeps a card out of every digest. It stays in the ledger.
    pub fn retire(&self, id: CardId) -> Result<Card> {
        self.change_one(id, Change::Retired)
    }

    /// Makes a card live again.
    pub fn restore(&self, id: CardId) -> Result<Card> {
        self.change_one(id, Change::Restored)
    }

    fn change_one(&self, id: CardId, change: Change) -> Result<Card> {
        self.change(&[id], change)?.pop().ok_or(Error::NoCard(id))
    }

    /// Changes all of the cards or none.
    pub(crate) fn change(&self, ids: &[CardId], change: Change) -> Result<Vec<Card>> {
        let transaction = self.store.begin()?;
        let cards = ids
            .iter()
            .map(|&id| self.apply_change(self.store.card(id)?, change))
            .collect::<Result<_>>()?;
        transaction.commit()?;
        Ok(cards)
    }

    fn apply_change(&self, old: Card, change: Change) -> Result<Card> {
        let id = old.id;
        let card = changed(&old, change)?;
        if card != old || change == Change::LookedUp {
            self.store.update_card(&card)?;
            self.writer()
                .record_change(id, change, &self.person(), None)?;
        }
        Ok(card)
    }
}
