//! What was forgotten, as hashes that recognise it without holding it. No I/O.

mod marks;

use serde::{Deserialize, Serialize};

pub use self::marks::{Marks, TextMark};
use crate::card::Kind;
use crate::event::CardKey;
use crate::text;
use crate::time::Time;

/// Stands where a forgotten text stood.
pub const MARK: &str = "[forgotten]";

/// A ledger's random key for its hashes, so that no table of guesses fits two ledgers. Schema 2 had
/// none, which the default stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HashKey(pub Option<u64>);

impl HashKey {
    fn hash(self, bytes: &[u8]) -> [u8; 16] {
        match self.0 {
            Some(key) => text::hash(&[&key.to_le_bytes(), bytes]),
            None => text::hash(&[bytes]),
        }
    }

    fn fingerprint(self, bytes: &[u8]) -> i64 {
        u128::from_le_bytes(self.hash(bytes)) as i64
    }
}

/// It is stored as JSON, so a name here never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    /// By its key. It comes back if the person says it anew.
    Card([u8; 16]),
    /// One saying of a card. It is never again taken from a transcript.
    Saying(i64),
    /// By its key.
    Message(i64),
    /// By the hash of the host's id: what it had said by then.
    Conversation(i64),
    /// Wherever it stands.
    Text(TextMark),
    /// The words of a card, where the assistant repeats them.
    Echo(TextMark),
    /// A message that was said while the ledger was off, by its key.
    Unheard(i64),
    /// The project's ledger was off from this time, in milliseconds, until the tombstone's.
    Pause(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tombstone {
    /// Hashed with `key`.
    pub item: Item,
    pub time: Time,
    #[serde(default)]
    pub key: HashKey,
}

impl Item {
    pub fn card(key: CardKey) -> Self {
        Self::Card(key.0)
    }

    pub fn saying(kind: Kind, text: &str, time: Time) -> Self {
        Self::Saying(text::fingerprint(&[
            kind.name().as_bytes(),
            text::one_line(text).as_bytes(),
            &time.0.to_le_bytes(),
        ]))
    }

    pub fn conversation(session: &str) -> Self {
        Self::Conversation(text::fingerprint(&[session.as_bytes()]))
    }

    /// As a tombstone with this key names it. A text's mark is made with its key.
    pub fn keyed(self, key: HashKey) -> Self {
        let again = |hash: i64| key.fingerprint(&hash.to_le_bytes());
        match self {
            _ if key == HashKey::default() => self,
            Self::Card(hash) => Self::Card(key.hash(&hash)),
            Self::Saying(hash) => Self::Saying(again(hash)),
            Self::Message(hash) => Self::Message(again(hash)),
            Self::Conversation(hash) => Self::Conversation(again(hash)),
            Self::Unheard(hash) => Self::Unheard(again(hash)),
            Self::Text(_) | Self::Echo(_) | Self::Pause(_) => self,
        }
    }

    /// Whether it has to be held against every message, and cannot be looked up.
    pub fn is_scanned(self) -> bool {
        matches!(self, Self::Text(_) | Self::Echo(_) | Self::Pause(_))
    }

    /// Whether it names something that a ledger may hold.
    pub fn erases(self) -> bool {
        !matches!(self, Self::Unheard(_) | Self::Pause(_))
    }
}

impl Tombstone {
    pub fn new(item: Item, time: Time, key: HashKey) -> Self {
        Self {
            item: item.keyed(key),
            time,
            key,
        }
    }
}
