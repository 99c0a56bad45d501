//! What the ledger keeps of a message's text.

use crate::card::{Author, Kind};
use crate::harvest::{self, Finding, Harvest};
use crate::host::{Message, TrustedText};
use crate::project::forgotten::{self, Forgotten};
use crate::text;

/// A text that is harvested, so that the text itself, which can be megabytes, need not be kept.
#[derive(Clone)]
pub struct HarvestedText {
    pub author: Author,
    /// Of the text before anything forgotten was cut out, so that the message stays the same one.
    pub hash: i64,
    pub harvest: Harvest,
    /// What the archive takes.
    pub own_words: String,
}

impl HarvestedText {
    pub fn new(mut text: TrustedText, is_plan: bool, forgotten: &Forgotten) -> Self {
        let hash = text_hash(text.as_str());
        text.cut_out(&forgotten.places_in(text.as_str()), forgotten::MARK);
        Self {
            author: text.author(),
            hash,
            harvest: if is_plan {
                harvest::plan(&text)
            } else {
                harvest::harvest(&text)
            },
            own_words: harvest::own_words(&text),
        }
    }

    /// Drops all but the marked cards and the bare refs, which are forgotten one by one.
    pub fn withhold(&mut self) {
        self.own_words.clear();
        self.harvest.prose.clear();
        self.harvest.findings.retain(
            |finding| !matches!(finding, Finding::Card(draft) if draft.kind == Kind::Request),
        );
        for finding in &mut self.harvest.findings {
            if let Finding::Card(draft) = finding {
                draft.cited_in = None;
            }
        }
    }

    /// Cuts out the text of a forgotten card.
    pub fn cut(&mut self, card_text: &str) {
        for text in [&mut self.own_words, &mut self.harvest.prose] {
            let places = text::places_of_words(text, card_text);
            text::replace_ranges(text, &places, forgotten::MARK);
        }
    }
}

impl Message<HarvestedText> {
    pub fn opens_exchange(&self) -> bool {
        self.text.author == Author::User && !self.mid_turn
    }
}

pub fn text_hash(text: &str) -> i64 {
    text::fingerprint(&[text.trim().as_bytes()])
}
