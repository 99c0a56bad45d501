//! Hands a digest its cards from the database, a page at a time, and checks file refs as they come.

use std::collections::{HashMap, VecDeque};

use crate::card::{Author, Card, CardId, Kind, Scope};
use crate::digest::{Pile, Shelf};
use crate::error::{Error, Result};
use crate::ledger::ContextLedger;
use crate::project::ref_resolver::RefResolver;
use crate::store::Conversation;

/// Most piles give a digest only a few cards, and a row that is read in vain costs more than a
/// query.
const PAGE: usize = 8;
/// A pile is given up after this many cards that are left out.
const MAX_LEFT_OUT: usize = 200;
/// The assistant's tasks and questions leave other conversations' digests after this many of the
/// person's turns. It seldom closes them, and an old one reads as work still to do.
const FADING_TURNS: i64 = 100;

#[derive(Default)]
struct Paged {
    waiting: VecDeque<Card>,
    read: usize,
    left_out: usize,
    last: Option<(f64, CardId)>,
    is_exhausted: bool,
}

/// The cards of a conversation that are still to be handed out, the newest last.
#[derive(Default)]
pub struct History {
    pub carried: Vec<CardId>,
    pub cited: Vec<CardId>,
    pub side_branch: Option<String>,
}

pub struct StoreShelf<'a> {
    ledger: &'a ContextLedger,
    resolver: RefResolver<'a>,
    /// The conversation, if it goes on.
    own: Option<&'a Conversation>,
    history: History,
    /// The person's cards for every project that are still to be handed out, best first.
    global: Vec<Card>,
    turn: i64,
    piles: HashMap<Pile, Paged>,
    failure: Option<Error>,
}

/// Whether a card is too old to be offered to a conversation that did not say it.
pub fn has_faded(card: &Card, turn: i64) -> bool {
    card.kind.is_closable()
        && card.author == Author::Assistant
        && !card.pinned
        && turn - card.turn > FADING_TURNS
}

impl<'a> StoreShelf<'a> {
    pub fn new(
        ledger: &'a ContextLedger,
        own: Option<&'a Conversation>,
        history: History,
        global: Vec<Card>,
    ) -> Result<Self> {
        Ok(Self {
            ledger,
            resolver: RefResolver::new(&ledger.workspace.project),
            own,
            history,
            global,
            turn: ledger.clock().turn_at(ledger.now())?,
            piles: HashMap::new(),
            failure: None,
        })
    }

    /// Fails if any card could not be read.
    pub fn finish(self) -> Result<()> {
        match self.failure {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    fn next_stored(&mut self, pile: Pile) -> Result<Option<Card>> {
        if matches!(pile, Pile::Carried | Pile::Cited) {
            return self.next_of_history(pile);
        }
        let is_on_pile = |card: &Card| {
            pile == if card.pinned {
                Pile::Pins
            } else {
                Pile::Persons
            }
        };
        if let Some(place) = self.global.iter().position(is_on_pile) {
            return Ok(Some(self.global.remove(place)));
        }
        let store = &self.ledger.store;
        let worktree = &self.ledger.workspace.project.worktree;
        let paged = self.piles.entry(pile).or_default();
        if paged.waiting.is_empty() && !paged.is_exhausted {
            let here = Scope::of(Kind::Task, worktree, None);
            let page = match pile {
                Pile::Pins => store.pins(paged.read, PAGE)?,
                Pile::Persons => store.persons_cards(&here, paged.read, PAGE)?,
                Pile::Of(Kind::FileRef) => store.marked_refs(&here, paged.read, PAGE)?,
                Pile::BranchTasks => match &self.history.side_branch {
                    Some(branch) if paged.read == 0 => {
                        store.tasks_of_branch(&here, branch, 2 * PAGE)?
                    }
                    _ => Vec::new(),
                },
                Pile::GeneralNotes if paged.read == 0 => store.general_notes(PAGE)?,
                Pile::GeneralNotes | Pile::Carried | Pile::Cited => Vec::new(),
                Pile::Of(kind) => {
                    store.ranked(&Scope::of(kind, worktree, None), kind, paged.last, PAGE)?
                }
            };
            paged.read += page.len();
            paged.is_exhausted = page.len() < PAGE;
            paged.last = page.last().map(|card| (card.rank, card.id));
            paged.waiting = page.into();
        }
        Ok(paged.waiting.pop_front())
    }

    fn next_of_history(&mut self, pile: Pile) -> Result<Option<Card>> {
        let ids = match pile {
            Pile::Cited => &mut self.history.cited,
            _ => &mut self.history.carried,
        };
        while let Some(id) = ids.pop() {
            match self.ledger.store.card(id) {
                Ok(card) if card.state == crate::card::State::Live && !card.pinned => {
                    return Ok(Some(card));
                }
                Ok(_) | Err(Error::NoCard(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// The card as a digest shows it, or `None` if it is left out.
    fn as_shown(&self, card: Card, pile: Pile) -> Option<Card> {
        let is_own = self
            .own
            .is_some_and(|own| card.source.conversation.as_ref() == Some(&own.session));
        if has_faded(&card, self.turn) && !is_own && matches!(pile, Pile::Of(_)) {
            return None;
        }
        if card.anchor.path.is_none() {
            return Some(card);
        }
        let text = match self
            .resolver
            .standing(&card.text, &card.anchor)
            .describe(&card.text, &card.anchor)
        {
            Some(text) => text,
            // A pin never leaves in silence.
            None if card.pinned => format!("{} (the file is gone)", card.text),
            None => return None,
        };
        Some(Card { text, ..card })
    }
}

impl Shelf for StoreShelf<'_> {
    fn next(&mut self, pile: Pile) -> Option<Card> {
        while self
            .piles
            .get(&pile)
            .is_none_or(|paged| paged.left_out < MAX_LEFT_OUT)
        {
            let card = match self.next_stored(pile) {
                Ok(card) => card?,
                Err(error) => {
                    self.failure = Some(error);
                    return None;
                }
            };
            match self.as_shown(card, pile) {
                Some(card) => return Some(card),
                None => self.piles.entry(pile).or_default().left_out += 1,
            }
        }
        None
    }

    fn newer_than(&mut self, card: &Card) -> Vec<Card> {
        if !card.kind.is_always_marked() {
            return Vec::new();
        }
        match self.ledger.card_finder().newer_than(card) {
            Ok(newer) => newer,
            Err(error) => {
                self.failure = Some(error);
                Vec::new()
            }
        }
    }
}
