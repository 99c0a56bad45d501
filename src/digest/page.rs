//! The one builder through which every line of a digest passes, so that the caps hold by
//! construction.

use std::collections::BTreeMap;

use super::fence;
use crate::card::{Card, CardId, Kind};
use crate::text;
use crate::text::tokens::{Cost, Room};
use crate::time::Time;

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Pinned,
    Of(Kind),
    /// With a prompt or a file come so few cards that headings would cost more than naming each kind.
    Recalled,
    Untrusted,
    Git,
    Takeover,
    Handoff,
    Plan,
    EarlierRequests,
    CurrentRequest {
        is_answered: bool,
    },
    Choices,
}

/// A card that made it into a digest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placed {
    pub id: CardId,
    pub kind: Kind,
    pub pinned: bool,
    pub cost: Cost,
}

struct Line {
    section: Section,
    /// Cards stand in time order. Other lines follow them in the order given.
    order: (Time, i64),
    text: String,
    card: Option<Placed>,
    /// It is a card that somebody marked in this project.
    is_marked: bool,
}

pub struct Page {
    pub room: Room,
    /// Sections whose heading is paid for.
    opened: Vec<Section>,
    lines: Vec<Line>,
    places: BTreeMap<CardId, usize>,
}

impl Page {
    pub fn new(room: Room) -> Self {
        Self {
            room,
            opened: Vec::new(),
            lines: Vec::new(),
            places: BTreeMap::new(),
        }
    }

    fn heading(section: Section) -> &'static str {
        match section {
            Section::Pinned => "## Pinned",
            Section::Recalled => "",
            Section::Of(Kind::Constraint) => "## Constraints",
            Section::Of(Kind::Decision) => "## Decisions",
            Section::Of(Kind::Task) => "## Open tasks",
            Section::Of(Kind::OpenQuestion) => "## Open questions",
            Section::Of(Kind::Note) => "## Notes",
            Section::Of(Kind::FileRef) => "## File refs",
            Section::Untrusted => "## Untrusted cards",
            Section::Git => "## Git",
            Section::Takeover => super::wording::TAKEOVER_HEADING,
            Section::Handoff => "## Handoff file",
            Section::Plan => super::wording::PLAN_HEADING,
            Section::Choices => super::wording::CHOICES_HEADING,
            Section::EarlierRequests | Section::Of(Kind::Request) => {
                "## Earlier requests, which may be done"
            }
            Section::CurrentRequest { is_answered: false } => "## Current request",
            Section::CurrentRequest { is_answered: true } => {
                "## Current request (its turn has ended)"
            }
        }
    }

    /// The lines before and after a section's content.
    fn frame(section: Section) -> (Vec<&'static str>, Option<&'static str>) {
        let is_fenced = matches!(
            section,
            Section::Untrusted
                | Section::Git
                | Section::Takeover
                | Section::Handoff
                | Section::Plan
                | Section::Choices
        );
        let before = [Self::heading(section)]
            .into_iter()
            .filter(|heading| !heading.is_empty())
            .chain(is_fenced.then_some(fence::OPEN));
        (before.collect(), is_fenced.then_some(fence::CLOSE))
    }

    pub fn holds(&self, id: CardId) -> bool {
        self.places.contains_key(&id)
    }

    pub fn cost_of(&self, id: CardId) -> Option<Cost> {
        Some(self.lines[*self.places.get(&id)?].card?.cost)
    }

    /// Adds a card's line if it fits both the page and `share`. A card that is there already gets
    /// the new line in place of its old one.
    pub fn place(&mut self, section: Section, card: &Card, text: String, share: &mut Room) -> bool {
        let placed = Placed {
            id: card.id,
            kind: card.kind,
            pinned: card.pinned,
            cost: self.room.cost(&text),
        };
        let line = Line {
            section,
            order: (card.last_said, card.id.0),
            text,
            card: Some(placed),
            is_marked: card.is_marked && card.kind != Kind::Request && !card.id.is_global(),
        };
        let Some(&place) = self.places.get(&card.id) else {
            return self.push(line, share);
        };
        let mut room = self.room;
        room.give_back(room.cost(&self.lines[place].text));
        let fits = room.take(placed.cost);
        if fits {
            self.room = room;
            self.lines[place] = Line {
                section: self.lines[place].section,
                ..line
            };
        }
        fits
    }

    /// Adds a line that is no card, of at most `limit` characters.
    pub fn quote(&mut self, section: Section, raw: &str, limit: usize, share: &mut Room) -> bool {
        let order = (Time(i64::MAX), self.lines.len() as i64);
        self.push(
            Line {
                section,
                order,
                text: safe_line(raw, limit),
                card: None,
                is_marked: false,
            },
            share,
        )
    }

    fn push(&mut self, line: Line, share: &mut Room) -> bool {
        let own = self.room.cost(&line.text);
        let is_new = !self.opened.contains(&line.section);
        let mut whole = own;
        if is_new {
            let (before, after) = Self::frame(line.section);
            whole = before
                .into_iter()
                .chain(after)
                .fold(own, |sum, text| sum + self.room.cost(text));
        }
        if !share.fits(own) || !self.room.take(whole) {
            return false;
        }
        share.take(own);
        if is_new {
            self.opened.push(line.section);
        }
        if let Some(card) = line.card {
            self.places.insert(card.id, self.lines.len());
        }
        self.lines.push(line);
        true
    }

    pub fn cards(&self) -> Vec<Placed> {
        self.lines.iter().filter_map(|line| line.card).collect()
    }

    pub fn lines(&self) -> Vec<&str> {
        Self::in_sections(self.lines.iter().collect())
    }

    pub fn marked_lines(&self) -> Vec<&str> {
        Self::in_sections(self.lines.iter().filter(|line| line.is_marked).collect())
    }

    fn in_sections(mut sorted: Vec<&Line>) -> Vec<&str> {
        sorted.sort_by_key(|line| (line.section, line.order));
        let mut texts = Vec::new();
        for lines in sorted.chunk_by(|a, b| a.section == b.section) {
            let (before, after) = Self::frame(lines[0].section);
            texts.extend(
                before
                    .into_iter()
                    .chain(lines.iter().map(|line| line.text.as_str()))
                    .chain(after),
            );
        }
        texts
    }
}

/// Quoted text as one line of at most `limit` characters.
pub fn safe_line(raw: &str, limit: usize) -> String {
    // A cut can leave a tag's name at the end of a longer word, so the fence is checked again.
    let line = fence::neutralise(raw);
    match text::cut_chars(&line, limit) {
        std::borrow::Cow::Owned(cut) => fence::neutralise(&cut).into_owned(),
        std::borrow::Cow::Borrowed(_) => line.into_owned(),
    }
}
