//! All that one hook gives the model, within one room.

use crate::text::{self, tokens::Room};

pub struct Context {
    pub room: Room,
    parts: Vec<String>,
}

impl Context {
    pub fn new(room: Room) -> Self {
        Self {
            room,
            parts: Vec::new(),
        }
    }

    /// Takes a text whole, or refuses it.
    pub fn add(&mut self, text: String) -> bool {
        let fits = self.room.take_line(&text);
        if fits {
            self.parts.push(text);
        }
        fits
    }

    pub fn holds(&self, words: &str) -> bool {
        self.parts.iter().any(|part| part.contains(words))
    }

    pub fn finish(self) -> Option<String> {
        text::non_empty(self.parts.join("\n"))
    }
}
