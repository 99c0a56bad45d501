//! What the ledger keeps of a message's text.

use crate::card::Author;
use crate::harvest::{self, Harvest};
use crate::host::TrustedText;
use crate::text;

/// A text that is harvested, so that the text itself, which can be megabytes, need not be kept.
#[derive(Clone)]
pub struct HarvestedText {
    pub author: Author,
    pub hash: i64,
    pub harvest: Harvest,
}

impl From<TrustedText> for HarvestedText {
    fn from(text: TrustedText) -> Self {
        Self {
            author: text.author(),
            hash: text_hash(text.as_str()),
            harvest: harvest::harvest(&text),
        }
    }
}

pub fn text_hash(text: &str) -> i64 {
    text::fingerprint(&[text.trim().as_bytes()])
}
