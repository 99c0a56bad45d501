//! The one way into the ledger, for cards, messages and handoffs. It redacts, keeps out what was
//! forgotten, passes over what is known, and keeps each card's row equal to the fold of its events.

use std::collections::HashMap;

use super::ContextLedger;
use super::screen::{Screen, Story};
use crate::card::{Author, CardId};
use crate::error::Result;
use crate::event::{self, Change, Event, Life, What, Wording};
use crate::harvest::Draft;
use crate::host::Title;
use crate::rank::score::Features;
use crate::store::{ArchivedMessage, CardRow, Conversation, Store, StoredHandoff};
use crate::text::secrets;
use crate::time::Time;
use crate::tombstone::Item;

/// Where a record comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A transcript, in which it was said after all that the ledger holds.
    Present,
    /// An old transcript. It takes its place by its time, and so overrules nothing since.
    Past,
    /// A command or a file, whose text nothing has redacted yet.
    Command,
    /// The same, and the person means these very words, even if they had them forgotten.
    Added,
    /// Another ledger.
    Merged,
}

/// A card before and after.
pub struct Admitted {
    pub before: Option<Life>,
    pub card: CardRow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Archived {
    New,
    /// It is there already, or the archive does not take it.
    Passed,
    Forgotten,
}

/// It lives within one hold of the write lock, so that nothing is forgotten meanwhile.
pub struct Admission<'a> {
    pub(super) ledger: &'a ContextLedger,
    store: &'a Store,
    pub screen: Screen<'a>,
    pub origin: Origin,
}

impl<'a> Admission<'a> {
    pub fn new(ledger: &'a ContextLedger, origin: Origin) -> Result<Self> {
        let keys = ledger.index_tombstones()?;
        Ok(Self::through(
            ledger,
            Screen::of_all(&ledger.store, keys)?,
            origin,
        ))
    }

    pub fn through(ledger: &'a ContextLedger, mut screen: Screen<'a>, origin: Origin) -> Self {
        screen.oldest_kept = ledger.oldest_kept();
        Self {
            ledger,
            store: &ledger.store,
            screen,
            origin,
        }
    }

    /// A text as a card stores it.
    pub fn stored(&self, wording: &Wording) -> Wording {
        let mut text = self.redacted(&wording.text);
        if self.origin != Origin::Added {
            self.screen.texts.cut_from(&mut text);
        }
        Wording {
            text: Draft::new(wording.kind, &text).text,
            ..wording.clone()
        }
    }

    fn redacted(&self, text: &str) -> String {
        match self.origin {
            Origin::Command | Origin::Added => secrets::redacted(text),
            Origin::Present | Origin::Past | Origin::Merged => text.to_owned(),
        }
    }

    /// Takes one saying of a card. `None` if it is kept out.
    pub fn say(&self, said: Wording, mut saying: Event) -> Result<Option<Admitted>> {
        let wording = self.stored(&said);
        let is_listed = self
            .screen
            .holds(Item::saying(said.kind, &said.text, saying.time))?;
        let known = self.store.card_row_by_key(wording.key())?;
        let forgotten_at = self
            .screen
            .when_card(&wording)?
            .max(self.screen.when_card(&said)?);
        self.date(
            &mut saying,
            known.as_ref().map(|known| &known.life),
            forgotten_at,
        );
        if is_listed && saying.place.is_some() || forgotten_at >= Some(saying.vouched) {
            return Ok(None);
        }
        if let What::Said(own) = &mut saying.what {
            own.branch = self.screen.branch(own.branch.take());
        }
        let mut story = Story {
            wording,
            events: vec![saying],
        };
        if self.origin != Origin::Added {
            let Some(screened) = self.screen.card(story)? else {
                return Ok(None);
            };
            story = screened;
        }
        match (known, story.events.pop()) {
            (Some(known), Some(saying)) => self.append(known, saying).map(Some),
            (_, saying) => self.refold(None, story.wording, Vec::from_iter(saying)),
        }
    }

    /// Takes any other event of a card that is there.
    pub fn change(&self, card: CardRow, mut event: Event) -> Result<Admitted> {
        self.date(&mut event, Some(&card.life), None);
        if let (Some(Change::Superseded), Some(successor)) = (event.change(), event.other)
            && let Some(successor) = self.store.card_row_by_key(successor)?
        {
            self.store.pass_on_ties(card.id, successor.id)?;
        }
        self.append(card, event)
    }

    /// Takes a card with its events, and unites those with the ones that it has here.
    pub fn story(&self, story: Story) -> Result<Option<Admitted>> {
        match self.screen.card(story)? {
            Some(story) => self.unite(story),
            None => Ok(None),
        }
    }

    /// The same, for a story that has passed a screen.
    pub fn unite(&self, Story { wording, events }: Story) -> Result<Option<Admitted>> {
        self.refold(self.store.card_row_by_key(wording.key())?, wording, events)
    }

    /// A new event follows all that is known of its card, so that a slow clock cannot lose it.
    pub fn date(&self, event: &mut Event, known: Option<&Life>, forgotten_at: Option<Time>) {
        if self.origin != Origin::Past {
            let last = known.map(|life| life.order).max(forgotten_at);
            event.order = last.map_or(event.order, |last| event.order.max(Time(last.0 + 1)));
        }
        event.vouched = match known {
            _ if event.vouches() => event.order,
            Some(life) => life.vouched,
            None => Time::default(),
        };
    }

    /// For an event that comes last, one step of the fold is enough. One that changes nothing is
    /// not stored, except that a conversation's sayings all are.
    fn append(&self, mut card: CardRow, event: Event) -> Result<Admitted> {
        let before = Some(card.life.clone());
        if self.store.has_event(card.id, &event)? {
            return Ok(Admitted { before, card });
        }
        if event.order <= card.life.order || event.is_rewind() {
            let refolded = self.refold(Some(card.clone()), card.wording.clone(), vec![event])?;
            return Ok(refolded.unwrap_or(Admitted { before, card }));
        }
        let mut life = card.life.clone();
        let changes = life.apply(card.wording.kind, &event);
        if !changes.is_empty() || event.says() && event.by != Author::Import {
            card = self.cache(Some(card.clone()), card.wording, life)?;
            self.store.put_event(card.id, &event)?;
        }
        Ok(Admitted { before, card })
    }

    /// Of two readings of one event, the one that was placed later stands.
    fn refold(
        &self,
        known: Option<CardRow>,
        wording: Wording,
        mut new: Vec<Event>,
    ) -> Result<Option<Admitted>> {
        let mut all = HashMap::new();
        if let Some(known) = &known {
            all.extend(
                self.store
                    .events(known.id)?
                    .into_iter()
                    .map(|event| (event.id(), event)),
            );
        }
        let weight = |event: &Event| (event.vouched, event.order, event.other.is_some());
        new.retain(|event| {
            all.get(&event.id())
                .is_none_or(|own| weight(own) < weight(event))
        });
        all.extend(new.iter().map(|event| (event.id(), event.clone())));
        let mut all: Vec<_> = all.into_values().collect();
        all.sort_by_cached_key(Event::sequence);
        let Some(folded) = event::fold(wording.kind, &all) else {
            return Ok(None);
        };
        let before = known.as_ref().map(|known| known.life.clone());
        let card = self.cache(known, wording, folded.life)?;
        for event in &new {
            self.store.put_event(card.id, event)?;
        }
        Ok(Some(Admitted { before, card }))
    }

    /// Gives a stored card the events that an erasing has left it, and their words.
    pub fn replace(&self, old: CardRow, story: Story) -> Result<()> {
        let id = old.id;
        let namesake = self.store.card_row_by_key(story.wording.key())?;
        if namesake.is_some_and(|other| other.id != id) {
            self.store.delete_card(id)?;
            self.unite(story)?;
            return Ok(());
        }
        self.store.delete_events(id)?;
        self.store.reword_card(id, &story.wording)?;
        let reworded = CardRow {
            wording: story.wording.clone(),
            ..old
        };
        self.refold(Some(reworded), story.wording, story.events)?;
        self.store.reindex_card(id)
    }

    fn cache(&self, known: Option<CardRow>, wording: Wording, life: Life) -> Result<CardRow> {
        let turn_at = |time| self.ledger.clock().turn_at(time);
        let mut card = match &known {
            Some(known) if known.life == life => return Ok(known.clone()),
            Some(known) if known.life.repeats == life.repeats => CardRow {
                life,
                ..known.clone()
            },
            Some(known) => CardRow {
                turn: known.turn.max(turn_at(life.last_said)?),
                life,
                ..known.clone()
            },
            None => CardRow {
                id: CardId(0),
                turn: turn_at(life.last_said)?,
                wording,
                life,
            },
        };
        let features = Features::of_life(&card.wording, &card.life, card.turn);
        card.id = self.store.put_card(
            &card,
            features.score(&self.ledger.workspace.settings.weights),
        )?;
        let indexed = |life: &Life| (life.is_marked, life.anchor.cited_in.clone());
        if known.is_some_and(|known| indexed(&known.life) != indexed(&card.life)) {
            self.store.reindex_card(card.id)?;
        }
        Ok(card)
    }

    /// `early` is the key that a reply got if it has come with a Stop payload before.
    pub fn message(
        &self,
        mut message: ArchivedMessage,
        conversation: &Conversation,
        mut early: Option<i64>,
    ) -> Result<Archived> {
        let is_new = self.origin == Origin::Present;
        let length = message.text.len();
        if !self.screen.message(&mut message, conversation, is_new)? {
            return Ok(Archived::Forgotten);
        }
        if message.text.len() != length {
            self.store.withhold_title(conversation.id)?;
        }
        if message.text.is_empty() || self.screen.is_expired(message.time) {
            return Ok(Archived::Passed);
        }
        if self.origin == Origin::Merged {
            if self.store.join_message(&message)? {
                return Ok(Archived::Passed);
            }
            early = self.store.twin_of(&message)?;
            if early.is_some() && message.message.is_none() {
                return Ok(Archived::Passed);
            }
        } else if !self.ledger.workspace.settings.archive.enabled {
            return Ok(Archived::Passed);
        }
        if let Some(key) = early {
            self.store.settle_message(key, &message)?;
        }
        Ok(if self.store.insert_message(&message)? {
            Archived::New
        } else {
            Archived::Passed
        })
    }

    /// A model's title can put in other words what is private, or was said while the ledger was off.
    pub fn title(&self, conversation: &Conversation, mut title: Title) -> Result<()> {
        let state = &conversation.state;
        if state.switch.is_off || state.intake.echoes != Default::default() {
            self.store.withhold_title(conversation.id)?;
        }
        let is_wanted = !state.switch.is_off
            && !state.intake.is_elsewhere
            && self.ledger.workspace.settings.archive.enabled
            && !self.screen.is_expired(conversation.active_at);
        state.intake.echoes.cut_from(&mut title.text);
        if is_wanted && self.screen.title(&mut title, &conversation.session)? {
            self.store.put_title(conversation.id, &title)?;
        }
        Ok(())
    }

    /// Returns it as it is stored, or `None` if it is kept out. One that either ledger has used up
    /// waits no longer.
    pub fn handoff(
        &self,
        mut handoff: StoredHandoff,
        session: &str,
    ) -> Result<Option<StoredHandoff>> {
        for text in [
            &mut handoff.instructions,
            &mut handoff.kickoff,
            &mut handoff.text,
        ] {
            *text = self.redacted(text);
        }
        if !self.screen.handoff(&mut handoff, session)? {
            return Ok(None);
        }
        if let Some(known) = self.store.handoff_at(handoff.conversation, handoff.time)? {
            self.store
                .set_waiting(known.id, known.waiting && handoff.waiting)?;
            return Ok(Some(known));
        }
        handoff.id = self.store.insert_handoff(&handoff)?;
        Ok(Some(handoff))
    }
}
