//! What `doctor` learns from the database.

use super::delivery::Delivery;
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::store::Conversation;

/// The conversations that are looked at.
const EXAMINED: u32 = 20;

pub struct Health {
    /// What the ledger holds, in words.
    pub holdings: String,
    /// Whether the last digest arrived, if one was injected.
    pub delivery: Option<Delivery>,
    /// Conversations whose transcript grows and yields no message.
    pub silent: Vec<Conversation>,
}

impl ContextLedger {
    /// Reads the whole database, and fails if it is damaged.
    pub(crate) fn health(&self) -> Result<Health> {
        self.store.check_integrity()?;
        let mut recent = self.store.recent_conversations(EXAMINED)?;
        let served = recent
            .iter()
            .find(|conversation| conversation.state.digest_hash.is_some());
        let delivery = served.map(Conversation::delivery);
        recent.retain(|conversation| conversation.state.intake.has_gone_silent());
        Ok(Health {
            holdings: self.holdings()?,
            delivery,
            silent: recent,
        })
    }
}
