//! What needs a decision of the person's. It lists, and changes no card.

use std::collections::HashSet;

use serde::Serialize;

use super::Upkeep;
use crate::card::{Card, CardId, Kind};
use crate::error::Result;
use crate::ledger::compose::has_faded;
use crate::ledger::find::in_time_order;
use crate::named::named;
use crate::project::git;
use crate::rank::question::Question;
use crate::text::{self, count};

/// So many of the newest marked cards are looked at.
const MAX_CARDS: usize = 2000;
const MAX_HABITS: usize = 6;
/// Two cards that are so alike say the same.
const DUPLICATE: f64 = 0.8;
/// These are no topics, yet turn a statement round. The `t` is that of "don't".
const REVERSING: [&str; 10] = [
    "no", "not", "never", "without", "t", "off", "before", "after", "above", "below",
];

named! {
    Reason, "a reason" {
        Duplicate = "duplicate",
        Conflict = "conflict",
        Stale = "stale",
        Repeated = "repeated",
    }
}

/// What settles a matter, if the person agrees.
#[derive(Clone, Debug)]
pub enum Remedy {
    Retire(CardId),
    AddConstraint(String),
}

#[derive(Clone, Debug, Serialize)]
pub struct Matter {
    pub reason: Reason,
    /// The one that the command closes comes first.
    pub cards: Vec<CardId>,
    pub text: String,
    pub command: String,
    #[serde(skip)]
    pub remedy: Remedy,
}

impl Matter {
    fn closing(reason: Reason, cards: &[&Card], text: String) -> Self {
        let first = cards[0];
        Self {
            reason,
            cards: cards.iter().map(|card| card.id).collect(),
            text,
            command: format!("ledger retire {}", first.id.bare()),
            remedy: Remedy::Retire(first.id),
        }
    }

    fn of_pair(older: &Card, newer: &Card, likeness: f64) -> Self {
        let [old, new] = [older.id, newer.id];
        if likeness < DUPLICATE || differ_in_sense(&older.text, &newer.text) {
            let text = format!("{old} may no longer hold, since {new} is newer and much like it.");
            return Self::closing(Reason::Conflict, &[older, newer], text);
        }
        // Of two that say the same, the person's stays.
        let weight = |card: &Card| (card.pinned, card.is_persons());
        let pair = if weight(older) > weight(newer) {
            [newer, older]
        } else {
            [older, newer]
        };
        let text = format!("{old} and {new} say much the same.");
        Self::closing(Reason::Duplicate, &pair, text)
    }
}

/// Whether two texts of much the same topic words differ in a number or a reversing word, or each
/// has a topic that the other lacks.
fn differ_in_sense(a: &str, b: &str) -> bool {
    let signs = |text: &str| {
        let mut words: Vec<_> = text::terms::words(text).map(str::to_lowercase).collect();
        words.retain(|word| {
            word.contains(|c: char| c.is_ascii_digit()) || REVERSING.contains(&word.as_str())
        });
        words
    };
    let topics = |text| {
        let terms = Question::of_topics(text).terms.into_iter();
        HashSet::<String>::from_iter(terms.map(|term| term.stem))
    };
    let (of_a, of_b) = (topics(a), topics(b));
    signs(a) != signs(b) || !of_a.is_subset(&of_b) && !of_b.is_subset(&of_a)
}

impl Upkeep<'_> {
    pub fn review(&self) -> Result<Vec<Matter>> {
        let ledger = self.ledger;
        ledger.archive_keeper().freshen(|_| {})?;
        let mut cards = ledger.store.marked_after(CardId(0), MAX_CARDS)?;
        cards.retain(|card| ledger.card_finder().is_in_force(card));
        let mut matters = self.pairs(&cards)?;
        let branches = git::local_branches(&ledger.workspace.project.root);
        let checked_out = ledger.workspace.project.branch();
        for card in cards.iter().filter(|card| !card.pinned) {
            if let Some(cause) = self.why_stale(card, &branches, checked_out.as_ref())? {
                let text = format!("{} may be stale: {cause}.", card.id);
                matters.push(Matter::closing(Reason::Stale, &[card], text));
            }
        }
        for sayings in ledger.archive().habits(MAX_HABITS)? {
            let shortest = sayings.iter().min_by_key(|saying| saying.text.len());
            let words = text::one_line(shortest.map_or("", |saying| &saying.text)).into_owned();
            matters.push(Matter {
                reason: Reason::Repeated,
                cards: Vec::new(),
                text: format!(
                    "You said this in {}, last on {}: {words}",
                    count(sayings.len() as u64, "conversation"),
                    sayings[0].time.date()
                ),
                command: format!(
                    "ledger add constraint -- {}",
                    shlex::try_quote(&words).unwrap_or_default()
                ),
                remedy: Remedy::AddConstraint(words),
            });
        }
        Ok(matters)
    }

    /// The likeliest first.
    fn pairs(&self, cards: &[Card]) -> Result<Vec<Matter>> {
        let mut pairs = Vec::new();
        for card in cards.iter().filter(|card| card.kind != Kind::FileRef) {
            for (likeness, other) in self.ledger.card_finder().alike(card)? {
                let (older, newer) = in_time_order(card, &other);
                pairs.push((likeness, Matter::of_pair(older, newer, likeness)));
            }
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut matters: Vec<_> = pairs.into_iter().map(|(_, matter)| matter).collect();
        let mut listed = HashSet::new();
        matters.retain(|matter| listed.insert(matter.cards.clone()));
        Ok(matters)
    }

    fn why_stale(
        &self,
        card: &Card,
        branches: &[String],
        checked_out: Option<&String>,
    ) -> Result<Option<String>> {
        let ledger = self.ledger;
        let mut ties = ledger.store.ties_of(card.id)?;
        // A name in a card's words need not be a file's.
        ties.retain(|tie| tie.breadth > 0);
        let root = &ledger.workspace.project.root;
        let paths = ties.iter().map(|tie| &tie.path).chain(&card.anchor.path);
        let are_there: Vec<_> = paths.map(|path| root.join(path).exists()).collect();
        let branch = card.source.branch.as_ref();
        let is_gone = |branch: &&String| !branches.is_empty() && !branches.contains(branch);
        // The files of another branch are not gone.
        let is_here = branch.is_none_or(|said| is_gone(&said) || Some(said) == checked_out);
        Ok(match branch.filter(is_gone) {
            _ if is_here && !are_there.is_empty() && !are_there.contains(&true) => {
                Some("all of its files are gone".into())
            }
            Some(branch) if card.kind.is_closable() => Some(format!("its branch {branch} is gone")),
            _ if has_faded(card, ledger.clock().turn_at(ledger.now())?) => {
                Some(format!("it has been open since {}", card.last_said.date()))
            }
            _ => None,
        })
    }
}
