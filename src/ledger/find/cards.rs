//! Finds the cards that hold some words, that match a prompt, or that name a file.

use super::{Effort, Terms, UNINDEXED_READ};
use crate::card::{Card, CardId, Scope, State};
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::rank::kinship::{Bar, Kinship};
use crate::rank::passages::{Holders, Ranker};
use crate::rank::question::Question;
use crate::rank::wanted::{Match, Wanted};
use crate::store::{Conversation, Filter, Side};
use crate::text;

/// A search ranks this many matches at most, which keeps a common word as quick as a rare one.
const RANKED_MATCHES: usize = 400;
/// A hook reads this many of the marked cards that the index lacks.
const UNINDEXED_MARKED: usize = 200;
/// Of the cards that hold a file's name, this many are looked at.
const NAMERS: usize = 24;
const MAX_FILES: usize = 4;

const PROMPT: Effort = Effort {
    words: 24,
    sides: &[Side::MarkedCards],
    holders: 40,
    candidates: 24,
    reach: 0,
    thread_reach: 0,
    is_asked: false,
};
const SEARCH: Effort = Effort {
    sides: &[Side::MarkedCards, Side::OtherCards],
    is_asked: true,
    ..PROMPT
};

pub struct CardFinder<'a> {
    pub(in crate::ledger) ledger: &'a ContextLedger,
}

impl CardFinder<'_> {
    /// The cards that hold the words of `query`, best first.
    pub fn search(
        &self,
        query: &str,
        matching: Match,
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<Card>> {
        let store = &self.ledger.store;
        let wanted = Wanted::new(query, matching);
        if wanted.words.is_empty() {
            return Ok(Vec::new());
        }
        self.ledger.archive_keeper().freshen_cards(UNINDEXED_READ)?;
        let _view = store.begin_reading()?;
        let mut unindexed = store.cards_after(filter, store.indexed_card()?, i32::MAX as usize)?;
        unindexed.retain(|card| wanted.is_in(&card.with_sentence()));
        let mut cards: Vec<_> = unindexed.iter().rev().cloned().collect();
        for &side in SEARCH.sides {
            let room = limit.max(RANKED_MATCHES).saturating_sub(cards.len());
            cards.extend(store.cards_matching(&wanted, side, filter, room)?);
        }
        let all = store.newest_card_id()?.0 as u64;
        let terms = Terms::look_up(store, &Question::new(query), all, SEARCH, &unindexed)?;
        let mut cards = ranked(cards, &terms.kinship);
        cards.truncate(limit);
        Ok(cards)
    }

    /// The live decisions, constraints and notes that are enough like a prompt, best first.
    pub fn like(&self, prompt: &Question, bar: Bar) -> Result<Vec<Card>> {
        let store = &self.ledger.store;
        let tallies = store.tallies()?;
        let lasting = tallies.iter().filter(|tally| tally.kind.is_lasting());
        let lasting: u64 = lasting.map(|tally| tally.live).sum();
        if lasting == 0 || prompt.terms.is_empty() {
            return Ok(Vec::new());
        }
        let Terms { kinship, look_ups } =
            Terms::look_up(store, prompt, lasting, PROMPT, &self.unindexed()?)?;
        let mut holders = Holders::default();
        for (term, found) in look_ups.iter().enumerate() {
            // A word that so many cards hold tells nothing about any one of them.
            if found.ids.len() < PROMPT.holders {
                holders.add(term, &found.ids);
            }
        }
        let mut cards = Vec::new();
        for id in holders.best(&kinship.rarities, PROMPT.candidates) {
            let card = store.card(CardId(id))?;
            if card.state == State::Live
                && card.kind.is_lasting()
                && kinship.likeness(&card.text, bar).is_some()
            {
                cards.push(card);
            }
        }
        Ok(ranked(cards, &kinship))
    }

    /// The marked cards that the index lacks, newest first.
    fn unindexed(&self) -> Result<Vec<Card>> {
        let store = &self.ledger.store;
        store.marked_after(store.indexed_card()?, UNINDEXED_MARKED)
    }

    /// The live, marked cards that name one of these files and that the conversation's window
    /// lacks.
    pub fn naming(&self, files: &[String], conversation: &Conversation) -> Result<Vec<Card>> {
        let store = &self.ledger.store;
        let worktree = &self.ledger.workspace.project.worktree;
        let mut cards: Vec<Card> = Vec::new();
        for path in files
            .iter()
            .take(MAX_FILES)
            .map(|path| path.replace('\\', "/"))
        {
            let name = path.rsplit('/').next().unwrap_or_default();
            let wanted = Wanted::new(name, Match::AllWords);
            if wanted.words.is_empty() {
                continue;
            }
            let mut candidates = self.unindexed()?;
            for id in store.holders_of_all(&wanted, Side::MarkedCards, NAMERS)? {
                candidates.push(store.card(CardId(id))?);
            }
            for card in candidates {
                if card.state == State::Live
                    && card.scope == Scope::of(card.kind, worktree, None)
                    && names(&card.text, &path, name)
                    && !conversation.has_in_window(&card)
                    && !cards.contains(&card)
                {
                    cards.push(card);
                }
            }
        }
        Ok(cards)
    }
}

impl Conversation {
    /// Whether a hook has given it the card since its last compaction, or it has said that itself.
    pub fn has_in_window(&self, card: &Card) -> bool {
        let window = &self.state.window;
        let is_own = card.source.conversation.as_ref() == Some(&self.session);
        window.shown.contains(&card.id)
            || is_own && (!window.follows_compaction || card.exchange > window.after_exchange)
    }
}

/// Best first. Equals keep their order.
fn ranked(cards: Vec<Card>, kinship: &Kinship) -> Vec<Card> {
    let ranker = Ranker::of_cards(kinship.rarities.clone());
    let score = |card: Card| {
        let text = card.with_sentence();
        (
            ranker.score_text(&kinship.question.count(&text).0, text.len()),
            card,
        )
    };
    let mut scored: Vec<_> = cards.into_iter().map(score).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, card)| card).collect()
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
