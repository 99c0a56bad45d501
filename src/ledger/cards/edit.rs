//! What a person does to cards by hand.

use crate::card::{Anchor, Author, Card, CardId, Kind, Scope, State};
use crate::error::{Error, Result};
use crate::event::{Change, Event, Saying, What, Wording};
use crate::ledger::ContextLedger;
use crate::ledger::admit::{Admission, Origin};
use crate::ledger::screen::Story;
use crate::project::ref_resolver::RefResolver;
use crate::store::CardRow;
use crate::text;

pub struct Editor<'a> {
    pub(in crate::ledger) ledger: &'a ContextLedger,
    by: Author,
}

impl ContextLedger {
    /// The person's.
    pub(crate) fn editor(&self) -> Editor<'_> {
        self.editor_for(Author::User)
    }

    /// The assistant's can do what its markers can. What [`Author::Import`] adds is untrusted.
    pub(crate) fn editor_for(&self, by: Author) -> Editor<'_> {
        Editor { ledger: self, by }
    }
}

fn check_words(wording: &Wording) -> Result<()> {
    if text::one_line(&wording.text).is_empty() {
        return Err(Error::invalid(
            "the card has no text",
            "Give the words to keep.",
        ));
    }
    Ok(())
}

fn forgotten() -> Error {
    Error::invalid(
        "this text was forgotten",
        "`ledger add` without --untrusted keeps it again.",
    )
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

/// The card as a command would leave it, or why the command does not fit it.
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

impl Editor<'_> {
    pub fn add(&self, kind: Kind, text: &str, pin: bool) -> Result<Card> {
        let ledger = self.ledger;
        let author = self.by;
        ledger.workspace.check_enabled()?;
        let (text, replaced) = split_replaced(text);
        let scope = Scope::of(kind, &ledger.workspace.project.worktree, None);
        let wording = Wording {
            kind,
            scope,
            text: text.to_owned(),
        };
        let saying = Event::new(ledger.now(), author, What::Said(self.saying(&wording)));

        let transaction = ledger.store.begin()?;
        let origin = if author == Author::User {
            Origin::Added
        } else {
            Origin::Command
        };
        let admission = Admission::new(ledger, origin)?;
        check_words(&admission.stored(&wording))?;
        if author != Author::Assistant {
            ledger.clock().tick(saying.time)?;
        }
        let card = admission.say(wording, saying)?.ok_or_else(forgotten)?.card;
        if let Some(id) = replaced.filter(|&id| id != card.id && card.life.state == State::Live) {
            self.supersede(&admission, id, &card)?;
        }
        if pin {
            let person = ledger.editor();
            person.apply(&admission, card.id, Change::Pinned)?;
        }
        let card = ledger.store.card(card.id)?;
        transaction.commit()?;
        ledger.workspace.register();
        Ok(card)
    }

    /// It can ask git, so it comes before the lock.
    fn saying(&self, wording: &Wording) -> Saying {
        let project = &self.ledger.workspace.project;
        let anchor = match wording.kind {
            Kind::FileRef => RefResolver::new(project).anchor(&wording.text, true),
            _ => Anchor::default(),
        };
        let is_marked = wording.kind != Kind::Request;
        Saying {
            is_marked,
            branch: project.branch(),
            anchor,
            ..Saying::default()
        }
    }

    fn supersede(&self, admission: &Admission, id: CardId, new: &CardRow) -> Result<()> {
        let old = self.ledger.store.card_row(id)?;
        if old.life.state != State::Live {
            return Ok(());
        }
        let event = Event {
            other: Some(new.wording.key()),
            ..self.asking(Change::Superseded)
        };
        if admission.change(old, event)?.card.life.state == State::Live {
            return Err(Error::NotYours(id));
        }
        Ok(())
    }

    fn asking(&self, change: Change) -> Event {
        Event::new(self.ledger.now(), self.by, What::Asked(change))
    }

    /// Supersedes a live card by one with another text, which keeps its place, its pin and its
    /// history.
    pub fn edit(&self, id: CardId, text: &str) -> Result<Card> {
        let store = &self.ledger.store;
        self.ledger.workspace.check_enabled()?;
        if self.by != Author::User {
            return self.replace(store.card(id)?, text);
        }
        let wording = Wording {
            text: text.to_owned(),
            ..store.card_row(id)?.wording
        };
        let anchor = self.saying(&wording).anchor;

        let transaction = store.begin()?;
        let admission = Admission::new(self.ledger, Origin::Command)?;
        let wording = admission.stored(&wording);
        check_words(&wording)?;
        check_live(&store.card(id)?)?;
        let old = store.card_row(id)?;
        if wording.key() == old.wording.key() {
            return store.card(id);
        }
        let mut edit = Event {
            other: Some(old.wording.key()),
            ..self.asking(Change::Edited)
        };
        let new = match store.card_row_by_key(wording.key())? {
            Some(known) => admission.change(known, edit)?.card,
            None => {
                admission.date(
                    &mut edit,
                    Some(&old.life),
                    admission.screen.when_card(&wording)?,
                );
                let mut events = store.events(id)?;
                for event in &mut events {
                    event.vouched = edit.vouched;
                    if let What::Said(saying) = &mut event.what {
                        saying.anchor = anchor.clone();
                    }
                }
                events.push(edit);
                admission
                    .story(Story { wording, events })?
                    .ok_or_else(forgotten)?
                    .card
            }
        };
        if old.life.pinned {
            self.apply(&admission, new.id, Change::Pinned)?;
        }
        self.supersede(&admission, id, &new)?;
        let card = store.card(new.id)?;
        transaction.commit()?;
        Ok(card)
    }

    /// What stands for an edit where the new words must not take over the old ones' standing.
    fn replace(&self, old: Card, text: &str) -> Result<Card> {
        check_live(&old)?;
        if old.is_persons() || old.pinned {
            return Err(Error::NotYours(old.id));
        }
        self.add(old.kind, &format!("{text} (replaces {})", old.id), false)
    }

    pub fn change_one(&self, id: CardId, change: Change) -> Result<Card> {
        self.change(&[id], change)?.pop().ok_or(Error::NoCard(id))
    }

    /// Changes all of the cards or none.
    pub fn change(&self, ids: &[CardId], change: Change) -> Result<Vec<Card>> {
        let transaction = self.ledger.store.begin()?;
        let admission = Admission::new(self.ledger, Origin::Command)?;
        let mut cards = Vec::new();
        for &id in ids {
            self.apply(&admission, id, change)?;
            cards.push(self.ledger.store.card(id)?);
        }
        transaction.commit()?;
        Ok(cards)
    }

    fn apply(&self, admission: &Admission, id: CardId, change: Change) -> Result<()> {
        let store = &self.ledger.store;
        let wanted = changed(&store.card(id)?, change)?;
        let card = admission
            .change(store.card_row(id)?, self.asking(change))?
            .card;
        if card.life.state != wanted.state {
            return Err(Error::NotYours(id));
        }
        Ok(())
    }
}
