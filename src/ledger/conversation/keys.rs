//! The hashes by which messages and points of a conversation are known again. They are stored.

use super::harvested_text::HarvestedText;
use crate::host::Message;
use crate::store::Conversation;
use crate::text;
use crate::time::Time;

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

/// The point with this name of the host's.
pub fn point(conversation: &Conversation, name: &str) -> i64 {
    within(conversation, "before", name)
}

/// Of a first message. It is the same in a fork that keeps only the times.
pub fn of_beginning(conversation: &Conversation, time: Time) -> i64 {
    text::fingerprint(&[
        b"began",
        conversation.host.as_bytes(),
        &time.0.to_le_bytes(),
    ])
}

/// Of a message that was said in another project.
pub fn elsewhere(key: i64) -> i64 {
    text::fingerprint(&[b"elsewhere", &key.to_le_bytes()])
}

/// Of a record whose words must leave no trace. It is the same in a copy that keeps the host's id.
pub fn of_record(conversation: &Conversation, id: Option<&str>, time: Option<Time>) -> i64 {
    match (id, time) {
        (Some(id), time) => {
            let time = time.unwrap_or_default().0.to_le_bytes();
            text::fingerprint(&[b"record", id.as_bytes(), &time])
        }
        (None, Some(time)) => text::fingerprint(&[&b"record"[..], &time.0.to_le_bytes()]),
        (None, None) => {
            let exchange = conversation.state.activity.recorded;
            within(conversation, "record", &exchange.to_string())
        }
    }
}
