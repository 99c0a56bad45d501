//! Checks in a transcript whether the last digest reached the model.

use memchr::memmem;

use crate::host::json::{self, Object};
use crate::store::Conversation;
use crate::text::tags;
use crate::transcript::Transcript;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Shown,
    NotShown,
    NoTranscript,
    /// The host keeps no record of it.
    Unrecorded,
}

impl Conversation {
    pub fn delivery(&self) -> Delivery {
        if !self.host().profile().records_digest {
            return Delivery::Unrecorded;
        }
        let is_the_digest = |line: &[u8]| {
            let injected = self
                .host()
                .injected(&Object::parse(&json::lossy(line)).ok()?)?;
            let start = injected.find(tags::OPEN)?;
            let length = injected[start..].find(tags::CLOSE)? + tags::CLOSE.len();
            Some(
                Some(tags::digest_hash(&injected[start..start + length]))
                    == self.state.given.digest_hash,
            )
        };
        let mut shown = false;
        let search = |transcript: Transcript| {
            transcript.each_line(|line| {
                shown = memmem::find(line, tags::TAG.as_bytes()).is_some()
                    && is_the_digest(line) == Some(true);
                !shown
            })
        };
        match self
            .transcript
            .as_deref()
            .map(|path| Transcript::open(path).and_then(search))
        {
            Some(Ok(())) if shown => Delivery::Shown,
            Some(Ok(())) => Delivery::NotShown,
            _ => Delivery::NoTranscript,
        }
    }
}
