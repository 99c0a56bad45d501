//! Chooses the hot cards and writes the digest, under the token budget and the host's size limit.

mod fence;
mod page;
pub mod reminders;
pub mod results;
mod select;
pub mod wording;

pub use fence::neutralise;
use page::{Page, Section};
pub use page::{Placed, safe_line};
pub use select::SHORT_CHARS;
use select::Selection;
pub use wording::guide;

use crate::card::{Card, CardId, Kind};
use crate::text::tags;
use crate::text::tokens::{self, Room};

/// The most characters of one card in a digest.
pub const CARD_CHARS: usize = 1000;

/// One stream of live cards, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pile {
    Pins,
    /// The person's own unpinned cards, which are in the other piles too.
    Persons,
    /// The unpinned cards of one kind, other than requests. The refs are the marked ones.
    Of(Kind),
    /// The open tasks of the side branch that is checked out.
    BranchTasks,
    /// The notes whose turn changed no file. Such a trap, as in the build or the commit hook, is the
    /// whole project's, and no file will bring it.
    GeneralNotes,
    /// What the conversation was given and what it marked, the newest first.
    Carried,
    /// The refs that it cited, the newest first.
    Cited,
}

/// Hands out cards on demand, so that the cost of a digest follows the budget and not the ledger.
pub trait Shelf {
    fn next(&mut self, pile: Pile) -> Option<Card>;

    /// The cards without which this one does not go out, the newest first.
    fn newer_than(&mut self, _card: &Card) -> Vec<Card> {
        Vec::new()
    }
}

/// The last conversation on a side branch.
#[derive(Clone, Debug, Default)]
pub struct Earlier {
    pub id: String,
    pub time: crate::time::Time,
    pub title: String,
}

/// The approved plan that a conversation carries out.
#[derive(Clone, Debug)]
pub struct Plan {
    pub id: String,
    pub text: String,
}

/// A prompt such as "do 2", and the reply that it answered.
#[derive(Clone, Debug)]
pub struct Choice {
    pub prompt_id: String,
    pub prompt: String,
    pub reply_id: String,
    pub reply: String,
}

/// All that a digest is made of, besides the cards on the shelf.
#[derive(Clone, Debug, Default)]
pub struct Situation {
    pub guide: String,
    /// It stands beside the digest, and has the first claim on the room that the pins leave.
    pub kickoff: Option<String>,
    pub branch: Option<String>,
    /// How many live cards the ledger holds, and how many of them are pinned.
    pub live: u64,
    pub pins: u64,
    /// The pins that its window has already. They do not spill.
    pub in_window: Vec<CardId>,
    /// The ledger has unpinned, marked cards, which later prompts and files may need.
    pub has_unpinned: bool,
    /// This conversation's, oldest first.
    pub requests: Vec<Card>,
    pub earlier: Option<Earlier>,
    /// The line about a conversation that was left unfinished.
    pub unfinished: Option<String>,
    /// The lines about the conversation that this one has taken over.
    pub takeover: Vec<String>,
    /// The turn of the last request has ended.
    pub is_answered: bool,
    pub plan: Option<Plan>,
    /// Oldest first.
    pub choices: Vec<Choice>,
    pub git: Vec<String>,
    /// The text of the handoff file.
    pub handoff: Option<String>,
}

/// The text that an agent is given, and what went into it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Digest {
    /// The text. It is empty if the budget holds not even its frame.
    pub text: String,
    /// How many pinned cards did not fit.
    pub pins_over_budget: u64,
    pub(crate) hot: Vec<Placed>,
    /// What `.context/digest.md` gets: no request, no quotation, and no card for every project.
    pub(crate) marked_only: String,
    /// What the pins left no room for, in words.
    pub(crate) displaced: Vec<&'static str>,
    /// The id of the earlier conversation that it tells of.
    pub(crate) earlier: Option<String>,
    /// It has left the kickoff its room.
    pub(crate) has_kickoff: bool,
    /// Its line about an unfinished conversation, which the person hears too.
    pub(crate) unfinished: Option<String>,
}

impl Digest {
    /// The estimated tokens of the text. They never exceed the budget.
    pub fn tokens(&self) -> u64 {
        tokens::estimate(&self.text)
    }

    /// Without what it quotes of the archive. The last conversation's title may be a card's words.
    pub(crate) fn without_archive(&self, keeps_title: bool) -> String {
        const LEFT_OUT: &str = "(Left out. `ledger report --archive` shows it.)";
        let mut text = self.text.clone();
        if let Some(start) = text
            .find(&format!("\n{}", wording::EARLIER))
            .filter(|_| !keeps_title)
            && let Some(length) = text[start + 1..].find('\n')
        {
            text.replace_range(start + 1..=start + length, LEFT_OUT);
        }
        for heading in [
            wording::TAKEOVER_HEADING,
            wording::PLAN_HEADING,
            wording::CHOICES_HEADING,
        ] {
            let opening = format!("\n{heading}\n{}\n", fence::OPEN);
            if let Some(start) = text.find(&opening).map(|at| at + opening.len())
                && let Some(length) = text[start..].find(fence::CLOSE)
            {
                text.replace_range(start..start + length, &format!("{LEFT_OUT}\n"));
            }
        }
        text
    }

    /// Whether the card is in the text.
    pub fn holds(&self, id: CardId) -> bool {
        self.hot.iter().any(|card| card.id == id)
    }
}

/// What is left where not even the tags fit: every pin that the window lacks spills.
fn without_room(situation: &Situation, shelf: &mut dyn Shelf) -> Digest {
    let pins = std::iter::from_fn(|| shelf.next(Pile::Pins));
    let spilled = pins.filter(|pin| !situation.in_window.contains(&pin.id));
    Digest {
        pins_over_budget: spilled.count() as u64,
        ..Digest::default()
    }
}

pub fn build(situation: &Situation, shelf: &mut dyn Shelf, mut room: Room) -> Digest {
    if !room.take(room.cost(tags::OPEN) + room.cost(tags::CLOSE)) {
        return without_room(situation, shelf);
    }
    let has_work = situation.handoff.is_some()
        || situation.unfinished.is_some()
        || !situation.choices.is_empty()
        || !situation.takeover.is_empty();
    if situation.live == 0 && !has_work {
        let has_kickoff = situation
            .kickoff
            .as_ref()
            .is_some_and(|it| room.take_line(it));
        let text = if room.take_line(&situation.guide) {
            wrap([situation.guide.as_str()])
        } else {
            String::new()
        };
        return Digest {
            text,
            has_kickoff,
            ..Digest::default()
        };
    }
    let mut selection = Selection::of_pins(situation, shelf, room);
    let has_kickoff = selection.admit_kickoff();
    selection.admit_unpinned();
    let hot = selection.page.cards();
    let cold = situation.live.saturating_sub(hot.len() as u64);
    let spill =
        (selection.frame.spill && selection.spilled > 0).then(|| wording::spill(selection.spilled));
    // Other conversations' requests and refs are not worth a line to one that has no card.
    let has_cards = !hot.is_empty() || situation.has_unpinned || selection.spilled > 0;
    let footer = (selection.frame.footer && has_cards && cold > 0).then(|| wording::footer(cold));
    let top = [
        selection.has_guide.then_some(situation.guide.as_str()),
        (selection.frame.header && !hot.is_empty()).then_some(wording::HEADER),
    ];
    let lines = top
        .into_iter()
        .flatten()
        .chain(spill.as_deref())
        .chain(selection.page.lines())
        .chain(footer.as_deref());
    Digest {
        text: wrap(lines),
        pins_over_budget: selection.spilled,
        marked_only: wrap(
            spill
                .as_deref()
                .into_iter()
                .chain(selection.page.marked_lines()),
        ),
        displaced: selection.displaced(),
        unfinished: situation.unfinished.clone(),
        earlier: situation.earlier.as_ref().map(|earlier| earlier.id.clone()),
        hot,
        has_kickoff,
    }
}

/// The pins and then the constraints, without the guide: a subagent's markers give no cards. With
/// neither, it is empty.
pub fn build_for_subagent(situation: &Situation, shelf: &mut dyn Shelf, mut room: Room) -> Digest {
    if !room.take(room.cost(tags::OPEN) + room.cost(tags::CLOSE)) {
        return without_room(situation, shelf);
    }
    let mut selection = Selection::of_pins(situation, shelf, room);
    selection.admit_constraints();
    let hot = selection.page.cards();
    let spill =
        (selection.frame.spill && selection.spilled > 0).then(|| wording::spill(selection.spilled));
    let lines = selection
        .frame
        .header
        .then_some(wording::HEADER)
        .into_iter()
        .chain(spill.as_deref())
        .chain(selection.page.lines());
    let text = if hot.is_empty() && spill.is_none() {
        String::new()
    } else {
        wrap(lines)
    };
    Digest {
        text,
        pins_over_budget: selection.spilled,
        hot,
        ..Digest::default()
    }
}

/// The block that brings cards with a prompt or a file. Each group ends with the card that is needed,
/// which goes only if those before it do. With no card that fits, it is empty.
pub fn recalled(
    header: &str,
    groups: &[Vec<Card>],
    branch: Option<&str>,
    mut room: Room,
) -> Digest {
    if !room.take(room.cost(tags::OPEN) + room.cost(header) + room.cost(tags::CLOSE)) {
        return Digest::default();
    }
    let mut page = Page::new(room);
    for group in groups {
        for card in group {
            let section = if card.trusted {
                Section::Recalled
            } else {
                Section::Untrusted
            };
            let line = wording::card_line(card, CARD_CHARS, true, branch);
            if !page.holds(card.id) && !page.place(section, card, line, &mut room) {
                break;
            }
        }
    }
    Digest {
        text: wrap([header].into_iter().chain(page.lines())),
        hot: page.cards(),
        ..Digest::default()
    }
}

fn wrap<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    [tags::OPEN]
        .into_iter()
        .chain(lines)
        .chain([tags::CLOSE])
        .collect::<Vec<_>>()
        .join("\n")
}

#[cfg(test)]
mod tests;
