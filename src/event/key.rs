//! What makes two cards the same card, in any ledger.

use crate::card::{Kind, Scope};
use crate::text;

/// A card's identity: the same text of the same kind in the same scope is the same card.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct CardKey(pub [u8; 16]);

impl CardKey {
    pub fn new(kind: Kind, scope: &Scope, text: &str) -> Self {
        Self(text::hash(&[
            kind.name().as_bytes(),
            scope.0.as_bytes(),
            text::one_line(text).as_bytes(),
        ]))
    }
}

/// The words of a card. They are stored once, and not with each of its events.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Wording {
    pub kind: Kind,
    pub scope: Scope,
    pub text: String,
}

impl Wording {
    pub fn key(&self) -> CardKey {
        CardKey::new(self.kind, &self.scope, &self.text)
    }
}
