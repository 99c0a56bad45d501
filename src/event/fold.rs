//! The life cycle of a card: who may create, repeat, close and revive it.

use super::{Change, Event, Saying, What};
use crate::card::{Anchor, Author, Kind, Source, State};
use crate::time::Time;

/// All that a card's events add up to.
#[derive(Clone, Debug, PartialEq)]
pub struct Life {
    pub state: State,
    pub pinned: bool,
    pub trusted: bool,
    pub author: Author,
    pub is_marked: bool,
    /// No prompt that is surely the person's has said it.
    pub is_piped: bool,
    pub source: Source,
    pub last_said: Time,
    pub repeats: u32,
    pub exchange: u32,
    pub anchor: Anchor,
    /// Who gave it its state.
    pub stated_by: Author,
    /// It is retired only because its saying was taken back.
    pub is_rewound: bool,
    /// The highest of each among its events.
    pub order: Time,
    pub vouched: Time,
}

pub struct Folded {
    pub life: Life,
    /// What happened after it was first said, each with the index of the event that did it.
    pub history: Vec<(usize, Change)>,
}

/// `events` are in the order of [`Event::sequence`]. A card that nobody said has no life.
pub fn fold(kind: Kind, events: &[Event]) -> Option<Folded> {
    let first = events.iter().position(|event| event.saying().is_some())?;
    let mut life = Life::begin(&events[first])?;
    let mut history = Vec::new();
    for (index, event) in events.iter().enumerate().skip(first + 1) {
        let changes = if event.is_rewind() {
            let before = life.state;
            life = without_rewound(kind, &events[first..=index])?;
            match life.state {
                state if state == before => Vec::new(),
                _ if life.is_rewound => vec![Change::Rewound],
                state => vec![Change::to(state)],
            }
        } else {
            life.apply(kind, event)
        };
        history.extend(changes.into_iter().map(|change| (index, change)));
    }
    Some(Folded { life, history })
}

/// The life that is left without what the rewinds among `events` took back. The first is a saying.
fn without_rewound(kind: Kind, events: &[Event]) -> Option<Life> {
    let mut rewinds = Vec::new();
    for (index, event) in events.iter().enumerate() {
        match &event.what {
            What::Rewound(positions) => rewinds.push((index, event.session(), positions)),
            What::Resumed(positions) => {
                rewinds.retain(|&(_, session, own)| (session, own) != (event.session(), positions));
            }
            _ => {}
        }
    }
    let is_taken_back = |index: usize, event: &Event| {
        rewinds.iter().any(|&(at, session, positions)| {
            index < at && event.session() == session && event.position() >= positions.start
        })
    };
    let mut life = Life::begin(&events[0])?;
    if is_taken_back(0, &events[0]) {
        life.set(Change::Rewound, &events[0]);
    }
    for (index, event) in events.iter().enumerate().skip(1) {
        if !is_taken_back(index, event) {
            life.apply(kind, event);
        }
        life.note(event);
    }
    Some(life)
}

impl Life {
    fn begin(event: &Event) -> Option<Self> {
        let saying = event.saying()?;
        let place = event.place.as_ref();
        Some(Self {
            state: State::Live,
            pinned: saying.pins,
            trusted: event.by != Author::Import,
            author: event.by,
            is_marked: saying.is_marked,
            is_piped: saying.is_piped,
            source: Source {
                host: place.map(|place| place.host.clone()),
                conversation: place.map(|place| place.session.clone()),
                message: place.and_then(|place| place.message.clone()),
                time: event.time,
                branch: saying.branch.clone(),
            },
            last_said: event.time,
            repeats: 0,
            exchange: place.map_or(0, |place| place.exchange),
            anchor: saying.anchor.clone(),
            stated_by: event.by,
            is_rewound: false,
            order: event.order,
            vouched: event.vouched,
        })
    }

    /// One step of [`fold`], for an event that follows all the others and is no rewind. Returns
    /// what the card's history shows of it.
    pub fn apply(&mut self, kind: Kind, event: &Event) -> Vec<Change> {
        self.note(event);
        match &event.what {
            What::Said(saying) => self.say_again(event, saying),
            What::Asked(change) => Vec::from_iter(self.ask(kind, *change, event)),
            What::Recorded(change) => {
                self.set(*change, event);
                vec![*change]
            }
            What::Stood(standing) => {
                self.state = standing.state;
                self.pinned = standing.pinned;
                self.trusted = standing.trusted;
                self.author = standing.author;
                self.repeats = standing.repeats;
                self.last_said = standing.last_said;
                self.is_rewound = false;
                Vec::new()
            }
            What::Rewound(_) | What::Resumed(_) => Vec::new(),
        }
    }

    fn note(&mut self, event: &Event) {
        self.order = self.order.max(event.order);
        self.vouched = self.vouched.max(event.vouched);
    }

    fn say_again(&mut self, event: &Event, saying: &Saying) -> Vec<Change> {
        let place = event.place.as_ref();
        let mut changes = Vec::new();
        if event.vouches() {
            self.exchange = place.map_or(0, |place| place.exchange);
            changes.push(Change::Repeated);
            changes.extend((self.author != Author::User).then_some(Change::Adopted));
            changes.extend((saying.pins && !self.pinned).then_some(Change::Pinned));
        }
        // After a rewind the assistant has not seen its old words, so they are no echo.
        let is_author = (event.by, saying.is_piped) == (self.author, self.is_piped);
        let revives = event.vouches() || self.is_rewound && is_author;
        changes.extend((revives && self.state != State::Live).then_some(Change::Restored));
        for &change in &changes {
            self.set(change, event);
        }

        self.is_marked |= saying.is_marked;
        if saying.anchor != Anchor::default() {
            let sentence = saying.anchor.cited_in.clone();
            self.anchor = Anchor {
                cited_in: sentence.or(self.anchor.cited_in.take()),
                ..saying.anchor.clone()
            };
        }
        // A reply that came with a Stop payload gets its source once its record is on disk.
        if let Some(place) = place
            && (self.author, event.by) == (Author::Assistant, Author::Assistant)
            && self.source.conversation.as_ref() == Some(&place.session)
            && self.source.message.is_none()
            && place.message.is_some()
        {
            self.source.message.clone_from(&place.message);
            self.source.time = event.time;
            self.last_said = event.time;
        }
        changes
    }

    fn ask(&mut self, kind: Kind, change: Change, event: &Event) -> Option<Change> {
        // Pinning a card makes it the person's.
        let owner = if self.is_piped {
            Author::Assistant
        } else {
            self.author
        };
        let is_own = owner == event.by && !self.pinned;
        let may = match event.by {
            Author::User => true,
            Author::Assistant if self.state != State::Live => return None,
            Author::Assistant => change.closes() && (kind.is_closable() || is_own),
            // A file never overrules what was said, trusted, pinned or settled here.
            Author::Import => {
                change.state().is_some() && is_own && !self.trusted && self.stated_by == event.by
            }
        };
        if !may {
            return (event.by == Author::Assistant).then_some(Change::Refused);
        }
        // The person's word on a card stands, whatever becomes of the branch that said it.
        if self.is_rewound && change == Change::Pinned {
            self.set(Change::Restored, event);
        }
        if change.state() == Some(self.state) && change != Change::Edited {
            return None;
        }
        let before = self.clone();
        self.set(change, event);
        (*self != before || matches!(change, Change::LookedUp | Change::Edited)).then_some(change)
    }

    fn set(&mut self, change: Change, event: &Event) {
        if let Some(state) = change.state() {
            self.state = state;
            self.stated_by = event.by;
            self.is_rewound = change == Change::Rewound;
        }
        match change {
            Change::Repeated => {
                self.repeats += 1;
                self.is_piped = false;
                self.last_said = self.last_said.max(event.time);
            }
            Change::Adopted | Change::Edited => {
                self.author = Author::User;
                self.trusted = true;
                self.is_piped = false;
                self.is_marked |= change == Change::Edited;
            }
            Change::Pinned => self.pinned = true,
            Change::Unpinned => self.pinned = false,
            Change::Trusted => self.trusted = true,
            _ => {}
        }
    }
}
