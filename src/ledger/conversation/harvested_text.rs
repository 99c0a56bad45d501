//! What the ledger keeps of a message's text.

use crate::card::{Author, Kind};
use crate::harvest::{self, Finding, Harvest};
use crate::host::{Message, TrustedText};
use crate::text;
use crate::text::echoes::Echoes;
use crate::tombstone::Marks;

/// A text that is harvested, so that the text itself, which can be megabytes, need not be kept.
pub struct HarvestedText {
    pub author: Author,
    /// Of the text before anything forgotten was cut out, so that the message stays the same one.
    pub hash: i64,
    pub harvest: Harvest,
    /// What the archive takes.
    pub own_words: String,
    /// The same with the forgotten texts, if it holds any. A forgotten card is known only whole.
    pub uncut_words: Option<String>,
}

impl HarvestedText {
    pub fn new(
        mut whole: TrustedText,
        is_plan: bool,
        forgotten: &Marks,
        echoes: &mut Echoes,
    ) -> Self {
        let hash = text_hash(whole.as_str());
        whole.keep_private(echoes, hash);
        let cut = whole.without(forgotten);
        let text = cut.as_ref().unwrap_or(&whole);
        Self {
            author: text.author(),
            hash,
            harvest: if is_plan {
                harvest::plan(text)
            } else {
                harvest::harvest(text)
            },
            own_words: harvest::own_words(text),
            uncut_words: cut.is_some().then(|| harvest::own_words(&whole)),
        }
    }

    /// Drops all but the marked cards and the bare refs, which are forgotten one by one.
    pub fn withhold(&mut self) {
        self.harvest.findings.retain(
            |finding| !matches!(finding, Finding::Card(draft) if draft.kind == Kind::Request),
        );
        for finding in &mut self.harvest.findings {
            if let Finding::Card(draft) = finding {
                draft.cited_in = None;
            }
        }
    }

    /// Drops the cards whose words are not in what was left of the message.
    pub fn keep_cards_in(&mut self, left: &str) {
        self.harvest.findings.retain(|finding| match finding {
            Finding::Card(draft) => draft.text.lines().all(|line| left.contains(line)),
            Finding::Closing(..) => true,
        });
    }

    pub fn is_request(&self) -> bool {
        let first = self.harvest.findings.first();
        matches!(first, Some(Finding::Card(draft)) if draft.kind == Kind::Request)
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
