//! Prompts typed during a turn on old clients, which record them only as queue operations.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::authorship::{self, Provenance};
use crate::host::json::Object;
use crate::text;
use crate::text::secrets;

/// The queue is stored between runs, so both its length and its items are bounded.
const MAX_WAITING: usize = 32;
const MAX_WAITING_BYTES: usize = 32 * 1024;

#[derive(Default, Serialize, Deserialize)]
pub struct Queue {
    /// Oldest first. `None` holds the place of an item that the person did not type.
    waiting: VecDeque<Option<String>>,
    /// Prompts taken from here, which some clients record again as attachments.
    delivered: VecDeque<i64>,
}

impl Queue {
    /// Follows one operation, and returns the prompt that it delivered into a running turn.
    pub fn follow(&mut self, record: &Object) -> Option<String> {
        let content = || record.text("content").and_then(typed);
        match record.name("operation")? {
            "enqueue" => push_bounded(&mut self.waiting, content()),
            // It starts a turn of its own, and so gets a `user` record.
            "dequeue" => {
                self.waiting.pop_front();
            }
            // The person took it back into the prompt box.
            "popAll" => self.waiting.clear(),
            "remove" => {
                let named = record.has("content").then(content);
                let place = named.map_or(Some(0), |named| {
                    self.waiting.iter().position(|item| *item == named)
                })?;
                let prompt = self.waiting.remove(place)??;
                // A client that gives a reason also writes an attachment that names the author.
                if record.has("reason") {
                    return None;
                }
                push_bounded(&mut self.delivered, fingerprint(&prompt));
                return Some(prompt);
            }
            _ => {}
        }
        None
    }

    pub fn blank(&mut self) {
        for item in &mut self.waiting {
            *item = None;
        }
    }

    /// Notes an attachment's prompt, and returns whether the queue has not delivered it already.
    pub fn is_news(&mut self, prompt: &str) -> bool {
        let stored = storable(prompt);
        for item in &mut self.waiting {
            if item.as_deref() == Some(&stored) {
                *item = None;
            }
        }
        let place = self
            .delivered
            .iter()
            .position(|&known| known == fingerprint(&stored));
        if let Some(place) = place {
            self.delivered.remove(place);
        }
        place.is_none()
    }
}

fn typed(content: String) -> Option<String> {
    let first_word = content.split_whitespace().next()?;
    let is_command = first_word.starts_with('!') || first_word.rfind('/') == Some(0);
    // The client queues its own records of background tasks here too, as JSON.
    let is_record = serde_json::from_str::<serde::de::IgnoredAny>(&content).is_ok()
        && first_word.starts_with(['{', '[']);
    if is_command || is_record {
        return None;
    }
    authorship::typed_part(content, Provenance::Unstated).map(|prompt| storable(&prompt))
}

fn storable(prompt: &str) -> String {
    // Redact twice the length kept, so that the cut cannot leave half of a secret behind.
    let clean = secrets::redacted(text::head(prompt, 2 * MAX_WAITING_BYTES));
    text::cut_bytes(&clean, MAX_WAITING_BYTES).into_owned()
}

fn fingerprint(prompt: &str) -> i64 {
    text::fingerprint(&[prompt.as_bytes()])
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == MAX_WAITING {
        queue.pop_front();
    }
    queue.push_back(item);
}
