//! What `doctor` learns from the database.

use std::collections::BTreeSet;

use super::Upkeep;
use super::delivery::Delivery;
use crate::error::Result;
use crate::store::Conversation;
use crate::transcript::Transcript;

/// The conversations that are looked at.
const EXAMINED: u32 = 20;

pub struct Health {
    /// What the ledger holds, in words.
    pub holdings: String,
    /// Whether the last digest arrived, if one was injected.
    pub delivery: Option<Delivery>,
    /// Conversations whose transcript grows and yields no message.
    pub silent: Vec<Conversation>,
    /// The last conversation with a finished turn, if none of its prompts was heard.
    pub deaf: Option<Conversation>,
    /// Each with its host's title: the types of record that hold words and that no reader knows.
    pub unknown_types: BTreeSet<(&'static str, String)>,
    /// In any of those that are looked at.
    pub has_heard_a_prompt: bool,
}

impl Upkeep<'_> {
    /// Reads the whole database, and fails if it is damaged.
    pub fn health(&self) -> Result<Health> {
        self.ledger.store.check_integrity()?;
        self.ledger.store.check_writable()?;
        let mut recent = self.ledger.store.recent_conversations(EXAMINED)?;
        let served = recent
            .iter()
            .find(|conversation| conversation.state.given.digest_hash.is_some());
        let delivery = served.map(Conversation::delivery);
        let answered = recent.iter().find(|it| it.state.intake.is_answered);
        let deaf = answered
            .filter(|it| {
                it.state.intake.has_heard_no_prompt() && !it.state.intake.has_gone_silent()
            })
            .cloned();
        let has_heard_a_prompt = recent
            .iter()
            .any(|it| it.state.intake.last_prompt.is_some());
        let mut unknown_types = BTreeSet::new();
        for conversation in &recent {
            let host = conversation.host();
            let transcript = conversation.transcript.as_deref().map(Transcript::open);
            if let Some(Ok(transcript)) = transcript {
                let names = transcript
                    .unknown_types(host)
                    .unwrap_or_default()
                    .into_iter();
                unknown_types.extend(names.map(|name| (host.profile().title, name)));
            }
        }
        recent.retain(|conversation| conversation.state.intake.has_gone_silent());
        Ok(Health {
            holdings: self.ledger.catalog().holdings()?,
            delivery,
            silent: recent,
            deaf,
            unknown_types,
            has_heard_a_prompt,
        })
    }
}
