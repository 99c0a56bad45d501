//! What tombstones and `archive.keep_days` leave of a card, a message or a handoff.
//!
//! Admitting holds what comes in against this, and erasing holds against it what is stored. So both
//! keep the same, in whichever order a record and its tombstone arrive.

use std::collections::HashMap;
use std::ops::Range;

use crate::card::{Anchor, Author, Kind, Scope};
use crate::error::Result;
use crate::event::{CardKey, Change, Event, What, Wording};
use crate::harvest::{self, Draft};
use crate::host::Title;
use crate::store::{ArchivedMessage, Conversation, FileUse, Store, StoredHandoff};
use crate::text;
use crate::time::Time;
use crate::tombstone::{HashKey, Item, MARK, Marks, Tombstone};

/// A card with all that has happened to it.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Story {
    pub wording: Wording,
    pub events: Vec<Event>,
}

pub struct Screen<'a> {
    store: &'a Store,
    chosen: HashMap<Item, Time>,
    /// All the tombstones that the store lists count too.
    takes_stored: bool,
    keys: Vec<HashKey>,
    pub texts: Marks,
    pub echoes: Marks,
    pauses: Vec<Range<Time>>,
    /// Only marked cards are kept from before this time.
    pub oldest_kept: Option<Time>,
}

impl<'a> Screen<'a> {
    /// Of all that the store lists.
    pub fn of_stored(store: &'a Store) -> Result<Self> {
        Self::of_all(store, store.tombstone_keys()?)
    }

    /// The same, for a caller that knows the keys of its tombstones.
    pub fn of_all(store: &'a Store, keys: Vec<HashKey>) -> Result<Self> {
        let scanned = if keys.is_empty() {
            Vec::new()
        } else {
            store.scanned_tombstones()?
        };
        Ok(Self {
            takes_stored: true,
            keys,
            ..Self::of(store, &scanned)
        })
    }

    pub fn of(store: &'a Store, tombstones: &[Tombstone]) -> Self {
        let mut screen = Self {
            store,
            chosen: HashMap::new(),
            takes_stored: false,
            keys: Vec::new(),
            texts: Marks::default(),
            echoes: Marks::default(),
            pauses: Vec::new(),
            oldest_kept: None,
        };
        screen.add(tombstones);
        screen
    }

    pub fn add(&mut self, tombstones: &[Tombstone]) {
        for &Tombstone { item, time, key } in tombstones {
            match item {
                Item::Text(mark) => self.texts.add(mark, key),
                Item::Echo(mark) => self.echoes.add(mark, key),
                Item::Pause(from) => self.pauses.push(Time(from)..time),
                _ => {}
            }
            let last = self.chosen.entry(item).or_insert(time);
            *last = time.max(*last);
            if !self.keys.contains(&key) {
                self.keys.push(key);
            }
        }
    }

    /// When it was last forgotten.
    pub fn when(&self, item: Item) -> Result<Option<Time>> {
        let mut last = None;
        for &key in &self.keys {
            let item = item.keyed(key);
            last = last.max(self.chosen.get(&item).copied());
            if self.takes_stored {
                last = last.max(self.store.forgotten_at(item)?);
            }
        }
        Ok(last)
    }

    pub fn holds(&self, item: Item) -> Result<bool> {
        Ok(self.when(item)?.is_some())
    }

    pub fn is_in_pause(&self, time: Time) -> bool {
        self.pauses.iter().any(|pause| pause.contains(&time))
    }

    pub fn is_expired(&self, time: Time) -> bool {
        self.oldest_kept.is_some_and(|oldest| time < oldest)
    }

    /// Whether a conversation was forgotten after it said something at `time`.
    pub fn was_ended(&self, session: &str, time: Time) -> Result<bool> {
        Ok(self.when(Item::conversation(session))? >= Some(time))
    }

    pub fn keeps_path(&self, path: &str) -> bool {
        self.texts.places_in(path.as_bytes()).is_empty()
    }

    /// A branch whose name holds a forgotten text is not known at all.
    pub fn branch<T: AsRef<str>>(&self, name: Option<T>) -> Option<T> {
        name.filter(|name| self.keeps_path(name.as_ref()))
    }

    /// Whether a conversation's use of a file stays.
    pub fn keeps_use(&self, session: &str, file: &FileUse) -> Result<bool> {
        Ok(self.keeps_path(&file.path) && !self.holds(Item::conversation(session))?)
    }

    /// When a card was last forgotten.
    pub fn when_card(&self, wording: &Wording) -> Result<Option<Time>> {
        if self.keys.is_empty() {
            return Ok(None);
        }
        let mut last = self.when(Item::card(wording.key()))?;
        if let Some(session) = wording.scope.session()
            && self.keys.contains(&HashKey::default())
        {
            last = last.max(self.when(Item::card(self.store.former_key(session, &wording.text)?))?);
        }
        Ok(last)
    }

    /// `None` if the card goes.
    pub fn card(&self, mut story: Story) -> Result<Option<Story>> {
        let mut forgotten_at = self.when_card(&story.wording)?;
        let whole = story.wording.text.clone();
        let key = story.wording.key();
        let is_cut = self.texts.cut_from(&mut story.wording.text);
        if is_cut {
            forgotten_at = forgotten_at.max(self.when_card(&story.wording)?);
        }
        for event in &mut story.events {
            if let What::Said(saying) = &mut event.what {
                saying.branch = self.branch(saying.branch.take());
                saying.uncut = saying.uncut.or(is_cut.then_some(key));
                if let Some(uncut) = saying.uncut {
                    forgotten_at = forgotten_at.max(self.when(Item::card(uncut))?);
                }
            }
        }
        story
            .events
            .retain(|event| forgotten_at < Some(event.vouched));
        let is_said = story.events.iter().any(|event| event.saying().is_some());
        if !is_said
            || story.wording.text == MARK
            || self.goes_with_conversation(&story.events)?
            || self.has_expired(&story.events)
        {
            return Ok(None);
        }
        for event in &mut story.events {
            self.trim_anchor(story.wording.kind, &whole, event)?;
        }
        Ok(Some(story))
    }

    /// A card goes with the conversation that first said it, unless the person said it elsewhere.
    fn goes_with_conversation(&self, events: &[Event]) -> Result<bool> {
        let sayings = events
            .iter()
            .filter(|it| it.says() && it.change() != Some(Change::Edited));
        for (number, event) in sayings.enumerate() {
            let is_gone = match event.session() {
                Some(session) => self.was_ended(session, event.time)?,
                None => false,
            };
            if !is_gone && (number == 0 || event.vouches()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn has_expired(&self, events: &[Event]) -> bool {
        let keeps = |event: &Event| match event.saying() {
            Some(saying) => {
                saying.is_marked || event.place.is_none() || !self.is_expired(event.time)
            }
            None if event.change() == Some(Change::Repeated) => !self.is_expired(event.time),
            None => matches!(event.change(), Some(Change::Pinned | Change::Edited)),
        };
        !events.iter().any(keeps)
    }

    /// A ref's sentence is a piece of the message that cited it, and goes with that.
    fn trim_anchor(&self, kind: Kind, text: &str, event: &mut Event) -> Result<()> {
        let (What::Said(saying), Kind::FileRef) = (&mut event.what, kind) else {
            return Ok(());
        };
        let session = event.place.as_ref().map_or("", |place| &place.session);
        let anchor = &mut saying.anchor;
        if self.is_expired(event.time)
            || self.was_ended(session, event.time)?
            || self.holds(Item::saying(kind, text, event.time))?
        {
            anchor.cited_in = None;
        }
        if let Some(sentence) = &mut anchor.cited_in {
            self.cut_from_prose(sentence);
        }
        if anchor
            .path
            .as_mut()
            .is_some_and(|path| self.texts.cut_from(path))
        {
            *anchor = Anchor {
                cited_in: anchor.cited_in.take(),
                ..Anchor::default()
            };
        }
        Ok(())
    }

    /// Cuts forgotten texts and cards out of something that the assistant wrote.
    pub fn cut_from_prose(&self, prose: &mut String) {
        let echoes = text::joined(self.echoes_in(prose));
        text::replace_ranges(prose, &echoes, MARK);
        self.texts.cut_from(prose);
    }

    fn echoes_in(&self, prose: &str) -> Vec<Range<usize>> {
        let mut places = self.echoes.places_in(prose.as_bytes());
        places.retain(|place| text::stands_alone(prose, place));
        places
    }

    /// Cuts out of a message what was forgotten, and returns whether any of it stays. `is_new` says
    /// that it was said just now, whatever its time.
    pub fn message(
        &self,
        message: &mut ArchivedMessage,
        conversation: &Conversation,
        is_new: bool,
    ) -> Result<bool> {
        if self.keys.is_empty() {
            return Ok(true);
        }
        let is_reply = message.author != Author::User;
        if self.holds(Item::Message(message.key))?
            || is_reply && self.holds(conversation.reply(message))?
            || self.was_ended(&conversation.session, message.time)?
        {
            return Ok(false);
        }
        let mut places = Vec::new();
        if is_reply {
            for place in self.echoes_in(&message.text) {
                if !self.is_said_anew(&message.text[place.clone()], conversation)? {
                    places.push(place);
                }
            }
        }
        let mut standing = Vec::new();
        for draft in harvest::drafts(message.author, &message.text) {
            let Some(words) = self.forgotten_in(&draft, message, conversation, is_new)? else {
                standing.push(draft);
                continue;
            };
            let own = text::places_of_words(&message.text, words);
            // A marker can be written in a way that its card does not repeat, as with bold type.
            if draft.kind == Kind::Request || own.is_empty() {
                return Ok(false);
            }
            places.extend(own);
        }
        if !places.is_empty() {
            spare_longer_cards(&mut places, &message.text, &standing);
            text::replace_ranges(&mut message.text, &text::joined(places), MARK);
        }
        self.texts.cut_from(&mut message.text);
        message.branch = self.branch(message.branch.take());
        Ok(true)
    }

    /// The text of the forgotten card that a message gives with this draft, if it does.
    fn forgotten_in<'d>(
        &self,
        draft: &'d Draft,
        message: &ArchivedMessage,
        conversation: &Conversation,
        is_new: bool,
    ) -> Result<Option<&'d str>> {
        let is_piped = conversation.state.headless && draft.kind != Kind::Request;
        for text in draft.texts() {
            let wording = conversation.wording(draft.kind, text);
            let stands = match self.when_card(&wording)? {
                _ if self.holds(Item::saying(draft.kind, text, message.time))? => false,
                None => true,
                Some(time) if message.author == Author::User && !is_piped => {
                    is_new || message.time > time
                }
                Some(_) => self.is_back(wording.key())?,
            };
            if !stands {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }

    fn is_said_anew(&self, text: &str, conversation: &Conversation) -> Result<bool> {
        for &kind in Kind::ALL {
            if self.is_back(conversation.wording(kind, text).key())? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the person has brought a forgotten card back. That holds for what is said from then
    /// on, and not for what is merged or erased.
    fn is_back(&self, key: CardKey) -> Result<bool> {
        if !self.takes_stored || !self.holds(Item::card(key))? {
            return Ok(false);
        }
        Ok(self.store.card_row_by_key(key)?.is_some())
    }

    /// Cuts out of a conversation's title what was forgotten, and returns whether any of it stays.
    pub fn title(&self, title: &mut Title, session: &str) -> Result<bool> {
        self.cut_from_prose(&mut title.text);
        Ok(!self.holds(Item::conversation(session))?)
    }

    /// Cuts out of a handoff what was forgotten, and returns whether any of it stays.
    pub fn handoff(&self, handoff: &mut StoredHandoff, session: &str) -> Result<bool> {
        for text in [
            &mut handoff.instructions,
            &mut handoff.kickoff,
            &mut handoff.text,
        ] {
            self.cut_from_prose(text);
        }
        Ok(!self.is_expired(handoff.time) && !self.was_ended(session, handoff.time)?)
    }
}

/// Words that are a part of another marked card stay, so that its message still shows it.
fn spare_longer_cards(places: &mut Vec<Range<usize>>, message: &str, standing: &[Draft]) {
    for draft in standing.iter().filter(|draft| draft.kind != Kind::Request) {
        for whole in text::places_of_words(message, &draft.text) {
            places.retain(|place| {
                *place == whole || place.start < whole.start || whole.end < place.end
            });
        }
    }
}

impl Conversation {
    /// A reply gets another key once its record is read, and another ledger may have it under either.
    pub fn reply(&self, reply: &ArchivedMessage) -> Item {
        let exchange = reply.exchange.to_le_bytes();
        Item::Message(text::fingerprint(&[
            self.session.as_bytes(),
            &exchange,
            reply.text.as_bytes(),
        ]))
    }

    /// Of a card that is said in it.
    pub fn wording(&self, kind: Kind, text: &str) -> Wording {
        Wording {
            kind,
            scope: Scope::of(kind, &self.worktree, Some(&self.session)),
            text: text.to_owned(),
        }
    }
}
