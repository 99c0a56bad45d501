//! The hashes by which messages and points of a conversation are known again. They are stored.

use super::harvested_text::HarvestedText;
use crate::host::Message;
use crate::store::Conversation;
use crate::text;

pub fn within(conversation: &Conversation, purpose: &str, name: &str) -> i64 {
    text::fingerprint(&[
        purpose.as_bytes(),
        conversation.session.as_bytes(),
        name.as_bytes(),
    ])
}

/// The same in a copy of the history, where the host gives an id or a time.
pub fn of_message(
    conversation: &Conversation,
    message: &Message<HarvestedText>,
    exchange: u32,
) -> i64 {
    let hash = message.text.hash;
    match (&message.id, message.time) {
        (Some(id), _) => text::fingerprint(&[id.as_bytes(), &hash.to_le_bytes()]),
        (None, Some(time)) => text::fingerprint(&[&time.0.to_le_bytes(), &hash.to_le_bytes()]),
        (None, None) => within(conversation, "message", &format!("{exchange} {hash}")),
    }
}

pub fn of_early_reply(conversation: &Conversation, hash: i64) -> i64 {
    within(conversation, "early", &hash.to_string())
}

/// The point just before the message with the host's id `message`.
pub fn before(conversation: &Conversation, message: &str) -> i64 {
    within(conversation, "before", message)
}

/// The point at which a message opens an exchange, and to which a rewind can return.
pub fn point_of(conversation: &Conversation, prompt: &Message<HarvestedText>) -> Option<i64> {
    match (&prompt.parent, &prompt.id) {
        _ if !prompt.opens_exchange() => None,
        (Some(parent), _) => Some(within(conversation, "after", parent)),
        (None, Some(id)) => Some(before(conversation, id)),
        (None, None) => None,
    }
}
