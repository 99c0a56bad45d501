//! What happened to a card. The ledger stores these events, and [`fold`] computes the rest. No I/O.
//!
//! An event names nothing by a number of one ledger, so merging two ledgers is a union.

mod fold;
mod key;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::fold::{Life, fold};
pub use self::key::{CardKey, Wording};
use crate::card::{Anchor, Author, State};
use crate::named::named;
use crate::text;
use crate::time::Time;

named! {
    Change, "a change" {
        Repeated = "repeated",
        /// The person said a card of somebody else's, which makes it theirs.
        Adopted = "adopted",
        Pinned = "pinned",
        Unpinned = "unpinned",
        Done = "done",
        Retired = "retired",
        Superseded = "superseded",
        /// The person gave it its text, in the place of another card's.
        Edited = "edited",
        /// Retired because the conversation was taken back to before it.
        Rewound = "rewound",
        Restored = "restored",
        Trusted = "trusted",
        /// The assistant tried to close a card that it may not close.
        Refused = "refused",
        LookedUp = "looked_up",
        /// A repair before schema 3 took it from a damaged database.
        Salvaged = "salvaged",
    }
}

impl Change {
    /// The change that leads to a state.
    pub fn to(state: State) -> Self {
        match state {
            State::Live => Self::Restored,
            State::Done => Self::Done,
            State::Retired => Self::Retired,
            State::Superseded => Self::Superseded,
        }
    }

    /// The state to which it leads, if it is about the state.
    pub fn state(self) -> Option<State> {
        match self {
            Self::Restored | Self::Edited => Some(State::Live),
            Self::Done => Some(State::Done),
            Self::Retired | Self::Rewound => Some(State::Retired),
            Self::Superseded => Some(State::Superseded),
            _ => None,
        }
    }

    pub fn closes(self) -> bool {
        self.state().is_some_and(|state| state != State::Live)
    }
}

/// Where in a conversation something happened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub host: String,
    /// The host's ids.
    pub session: String,
    pub message: Option<String>,
    /// The number of the message, and of its exchange.
    pub position: u64,
    pub exchange: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saying {
    /// It was a marker or a command, and not a request or a ref that a reply only cited.
    #[serde(skip_serializing_if = "is_default")]
    pub is_marked: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub pins: bool,
    /// It was marked in a prompt that a program sent, and so has only the assistant's rights.
    #[serde(skip_serializing_if = "is_default")]
    pub is_piped: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub anchor: Anchor,
    /// The key that the card had before a forgotten text was cut out of it. Another ledger may forget
    /// it under that one.
    #[serde(skip_serializing_if = "is_default")]
    pub uncut: Option<CardKey>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// How a card of schema 1 or 2 stood, where its history does not explain that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub state: State,
    pub pinned: bool,
    pub trusted: bool,
    pub author: Author,
    pub repeats: u32,
    pub last_said: Time,
}

/// It is stored as JSON, so a name here never changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum What {
    Said(Saying),
    /// Somebody asked for a change. The fold decides whether they may.
    Asked(Change),
    /// The conversation was taken back to before these positions.
    Rewound(Range<u64>),
    /// The branch that such a rewind left has gone on after all.
    Resumed(Range<u64>),
    /// A change that schema 1 or 2 recorded as made.
    Recorded(Change),
    Stood(Standing),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub time: Time,
    /// Its place among the card's events. That is its time, unless a slow clock would have put it
    /// before an event that it is known to follow.
    pub order: Time,
    /// The order of the person's last saying of the card that was known then. Forgetting the card
    /// later than that takes this event too.
    pub vouched: Time,
    pub by: Author,
    pub place: Option<Place>,
    /// The card that replaced this one, or for an edit the one that it replaces.
    pub other: Option<CardKey>,
    pub what: What,
}

impl Event {
    pub fn new(time: Time, by: Author, what: What) -> Self {
        Self {
            time,
            order: time,
            vouched: Time::default(),
            by,
            place: None,
            other: None,
            what,
        }
    }

    /// Tells it from the card's other events. Each reading of a message gives the same id.
    pub fn id(&self) -> i64 {
        let name = match &self.what {
            What::Said(_) => "said",
            What::Asked(change) | What::Recorded(change) => change.name(),
            What::Rewound(_) => "rewind",
            What::Resumed(_) => "resume",
            What::Stood(_) => "stood",
        };
        let place = self.place.as_ref();
        let order = self.order.0.to_le_bytes();
        let position = self.position().to_le_bytes();
        let [whence, within]: [&[u8]; 2] = match place.and_then(|place| place.message.as_ref()) {
            Some(message) => [message.as_bytes(), b""],
            None => [&order, &position],
        };
        text::fingerprint(&[
            &self.time.0.to_le_bytes(),
            self.by.name().as_bytes(),
            name.as_bytes(),
            whence,
            within,
        ])
    }

    /// The order in which the fold reads events. Within one message, a rewind comes before the
    /// saying, and the saying before its closing.
    pub fn sequence(&self) -> (Time, u64, u8, i64) {
        let step = match self.what {
            What::Rewound(_) | What::Resumed(_) => 0,
            What::Said(_) => 1,
            _ => 2,
        };
        (self.order, self.position(), step, self.id())
    }

    fn position(&self) -> u64 {
        self.place.as_ref().map_or(0, |place| place.position)
    }

    pub fn session(&self) -> Option<&str> {
        Some(&self.place.as_ref()?.session)
    }

    pub fn change(&self) -> Option<Change> {
        match self.what {
            What::Asked(change) | What::Recorded(change) => Some(change),
            _ => None,
        }
    }

    pub fn saying(&self) -> Option<&Saying> {
        match &self.what {
            What::Said(saying) => Some(saying),
            _ => None,
        }
    }

    /// Whether somebody gave the card's words in it.
    pub fn says(&self) -> bool {
        self.saying().is_some() || matches!(self.change(), Some(Change::Repeated | Change::Edited))
    }

    /// Whether the person did.
    pub fn vouches(&self) -> bool {
        self.by == Author::User && self.says() && !self.saying().is_some_and(|it| it.is_piped)
    }

    pub fn is_rewind(&self) -> bool {
        matches!(self.what, What::Rewound(_) | What::Resumed(_))
    }
}
