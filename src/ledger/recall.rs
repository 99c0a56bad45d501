//! Looks up the marked cards that match a prompt or name a file.

use super::ContextLedger;
use crate::card::{Card, Kind, State};
use crate::error::Result;
use crate::rank::relevance::{self, Query};

use crate::store::{Conversation, Scope};
use crate::text;

/// Of the cards that hold a file's name, this many are looked at.
const NAMERS: usize = 24;
const MAX_FILES: usize = 4;

impl ContextLedger {
    /// The live, marked cards that name one of these files and that the conversation's window
    /// lacks.
    pub(crate) fn cards_naming(
        &self,
        files: &[String],
        conversation: &Conversation,
    ) -> Result<Vec<Card>> {
        let window = &conversation.state.window;
        let mut cards: Vec<Card> = Vec::new();
        for path in files
            .iter()
            .take(MAX_FILES)
            .map(|path| path.replace('\\', "/"))
        {
            let name = path.rsplit('/').next().unwrap_or_default();
            for id in self.store.cards_with_name(name, NAMERS)? {
                if window.shown.contains(&id) || cards.iter().any(|card| card.id == id) {
                    continue;
                }
                let card = self.store.card(id)?;
                let was_said_here = !window.follows_compaction
                    && card.source.conversation.as_ref() == Some(&conversation.session);
                if !was_said_here && names(&card.text, &path, name) && self.is_marked_here(&card)? {
                    cards.push(card);
                }
            }
        }
        Ok(cards)
    }

    fn is_marked_here(&self, card: &Card) -> Result<bool> {
        let is_marked = match card.kind {
            Kind::Request => false,
            Kind::FileRef => self.store.is_marked_ref(card.id)?,
            _ => true,
        };
        Ok(is_marked
            && card.state == State::Live
            && self.store.scope_of(card.id)?
                == Scope::of(card.kind, &self.workspace.project.worktree, None))
    }
    /// Live cards that share telling words with `text`, best first.
    pub(super) fn related(&self, text: &str) -> Result<Vec<Card>> {
        Ok(self
            .matches(text)?
            .into_iter()
            .map(|(card, _)| card)
            .collect())
    }

    /// Those of them that match strongly enough to be brought back unasked.
    pub(crate) fn strongly_related(&self, text: &str) -> Result<Vec<Card>> {
        Ok(self
            .matches(text)?
            .into_iter()
            .filter(|(_, is_strong)| *is_strong)
            .map(|(card, _)| card)
            .collect())
    }

    fn matches(&self, text: &str) -> Result<Vec<(Card, bool)>> {
        let query = Query::new(text);
        let holders = query.words().map(|word| {
            self.store
                .lasting_cards_with(word, relevance::MAX_HOLDERS + 1)
        });
        let mut matches = Vec::new();
        for overlap in query.overlaps(&holders.collect::<Result<Vec<_>>>()?) {
            let card = self.store.card(overlap.card)?;
            if card.state == State::Live {
                let is_strong = query.is_strong(&overlap, &card.text);
                matches.push((card, is_strong));
            }
        }
        Ok(matches)
    }
}

/// Whether a text holds the file's name, after no folder or after the file's own.
fn names(text: &str, path: &str, name: &str) -> bool {
    let is_of_path = |c: char| c.is_ascii_alphanumeric() || "._-/\\@[]".contains(c);
    text::places_of_words(text, name).into_iter().any(|place| {
        let start = text[..place.start].trim_end_matches(is_of_path).len();
        let said = text[start..place.end].replace('\\', "/");
        let said = said.trim_start_matches('[').trim_start_matches("./");
        let goes_on = text[place.end..]
            .strip_prefix(['.', '_', '-'])
            .is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
        !goes_on
            && path
                .strip_suffix(said)
                .is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
    })
}
