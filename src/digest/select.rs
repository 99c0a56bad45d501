//! The order of admission: pins, where the work stands, a share for each kind, then the rest.

use super::page::{Page, Section};
use super::{CARD_CHARS, LAST_REPLY_CHARS, Pile, Shelf, Situation, wording};
use crate::card::{Card, Kind};
use crate::text::tokens::Room;

/// A request up to this long is first admitted whole. A longer one starts at [`SHORT_CHARS`] and
/// grows if room is left.
const WHOLE_CHARS: usize = 500;
pub const SHORT_CHARS: usize = 200;
/// The running request is often a follow-up that means little without the ones just before it.
const RECENT_REQUESTS: usize = 2;

const GIT_LINE_CHARS: usize = 400;
/// After this many cards in a row that do not fit, a pile is given up.
const MAX_MISSES: u32 = 4;
const MAX_PIN_MISSES: u32 = 64;

/// Percents of the room that is left when each is admitted.
const GUIDE_SHARE: u64 = 50;
const RUNNING_SHARE: u64 = 50;
const HANDOFF_SHARE: u64 = 35;
const GIT_SHARE: u64 = 15;
const MATCH_SHARE: u64 = 20;
/// Percents of what is left after those. They add up to 100.
const REQUEST_SHARE: u64 = 40;
const KIND_SHARES: [(Kind, u64); 6] = [
    (Kind::Constraint, 10),
    (Kind::Decision, 25),
    (Kind::Task, 10),
    (Kind::OpenQuestion, 5),
    (Kind::Note, 5),
    (Kind::FileRef, 5),
];

/// Which fixed lines have their room set aside.
#[derive(Clone, Copy)]
pub struct Frame {
    pub spill: bool,
    pub header: bool,
    pub footer: bool,
}

pub struct Selection<'a> {
    situation: &'a Situation,
    pub page: Page,
    pub frame: Frame,
    pub has_guide: bool,
    pub spilled: u64,
}

/// One kind's pile, with the card that waits at its top.
struct Queue {
    kind: Kind,
    top: Option<Card>,
    misses: u32,
}

impl<'a> Selection<'a> {
    pub fn choose(situation: &'a Situation, shelf: &mut dyn Shelf, room: Room) -> Self {
        let mut selection = Self::framed(situation, room, false);
        let mut pins = Vec::new();
        let mut misses = 0;
        while misses < MAX_PIN_MISSES
            && let Some(pin) = shelf.next(Pile::Pins)
        {
            if !selection.admit_anywhere(&pin) {
                misses += 1;
            }
            pins.push(pin);
        }
        if misses > 0 {
            // The warning needs room too, and it comes before the pins that it is about.
            selection = Self::framed(situation, room, true);
            let unseen = if misses < MAX_PIN_MISSES {
                0
            } else {
                situation.pins.saturating_sub(pins.len() as u64)
            };
            selection.spilled = unseen;
            for pin in &pins {
                if !selection.admit_anywhere(pin) {
                    selection.spilled += 1;
                }
            }
            if unseen > 0 {
                // One of the pins not looked at might fit, so nothing else may take its place.
                return selection;
            }
        }
        if selection.frame.header {
            selection.admit_unpinned(shelf);
        }
        selection
    }

    fn framed(situation: &'a Situation, mut room: Room, spills: bool) -> Self {
        let spill = spills && room.take_line(&wording::spill(wording::LARGEST_COUNT));
        let header = room.take_line(wording::HEADER);
        let footer = room.take_line(&wording::footer(wording::LARGEST_COUNT));
        // Without the header a card would read as an order, so then none is admitted.
        let room = if header { room } else { room.share(0) };
        let page = Page::new(
            room,
            situation
                .earlier
                .as_ref()
                .map(wording::earlier)
                .unwrap_or_default(),
        );
        Self {
            situation,
            page,
            frame: Frame {
                spill,
                header,
                footer,
            },
            has_guide: false,
            spilled: 0,
        }
    }

    fn admit_unpinned(&mut self, shelf: &mut dyn Shelf) {
        let situation = self.situation;
        self.admit_guide(GUIDE_SHARE);
        self.admit_where_work_stands();
        let mut share = self.page.room.share(MATCH_SHARE);
        for card in &situation.matches {
            self.admit_shortened(card, &[CARD_CHARS], &mut share);
        }

        let mut requests: Vec<_> = situation.requests.iter().rev().collect();
        // Short ones first: more of them fit, and a summary drops them first. Then the newest.
        requests.sort_by_key(|request| request.text.len());
        let mut queues = KIND_SHARES.map(|(kind, _)| Queue {
            kind,
            top: shelf.next(Pile::Of(kind)),
            misses: 0,
        });
        let mut refs = Vec::new();
        let divided = self.page.room;
        for (queue, (_, percent)) in queues.iter_mut().zip(KIND_SHARES) {
            let mut share = divided.share(percent);
            while queue
                .top
                .as_ref()
                .is_some_and(|card| self.admit(card, CARD_CHARS, &mut share))
            {
                refs.extend(
                    queue
                        .advance(shelf)
                        .filter(|card| card.kind == Kind::FileRef),
                );
            }
        }
        self.admit_requests(&requests, divided.share(REQUEST_SHARE));

        // Markers are rare and deliberate, so they have the first claim on the unused shares.
        let [marked @ .., file_refs] = &mut queues;
        self.admit_by_score(marked, shelf);
        self.admit_requests(&requests, self.page.room);
        let (whole, cut) =
            requests.split_at(requests.partition_point(|request| request.text.len() <= CARD_CHARS));
        self.lengthen(whole);
        refs.extend(self.admit_by_score(std::slice::from_mut(file_refs), shelf));
        self.lengthen(cut);
        for card in refs
            .into_iter()
            .filter(|card| self.page.holds(card.id))
            .collect::<Vec<_>>()
        {
            if card.anchor.cited_in.is_some() {
                let text = card.with_sentence();
                self.place_anywhere(&Card { text, ..card });
            }
        }
        self.admit_guide(100);
    }

    fn admit_guide(&mut self, percent: u64) {
        let cost = self.page.room.cost(&self.situation.guide);
        self.has_guide = self.has_guide
            || (self.page.room.share(percent).fits(cost) && self.page.room.take(cost));
    }

    /// The running request, the first one and those just before, the handoff and git.
    fn admit_where_work_stands(&mut self) {
        let situation = self.situation;
        let mut share = self.page.room.share(RUNNING_SHARE);
        for request in situation
            .requests
            .iter()
            .rev()
            .take_while(|request| situation.is_running(request))
        {
            self.admit_shortened(
                request,
                &[CARD_CHARS, WHOLE_CHARS, SHORT_CHARS, SHORT_CHARS / 2],
                &mut share,
            );
        }
        let just_before = situation
            .requests
            .iter()
            .rev()
            .filter(|request| !situation.is_running(request))
            .take(RECENT_REQUESTS);
        for request in situation.requests.first().into_iter().chain(just_before) {
            self.admit_shortened(request, &[first_length(request), SHORT_CHARS], &mut share);
        }
        if let Some(reply) = situation
            .earlier
            .as_ref()
            .map(|earlier| &earlier.last_reply)
            .filter(|reply| !reply.is_empty())
        {
            let line = format!("Its last reply began: {reply}");
            self.page.quote(
                Section::EarlierConversation,
                &line,
                LAST_REPLY_CHARS,
                &mut share,
            );
        }
        let mut share = self.page.room.share(HANDOFF_SHARE);
        let handoff = situation
            .handoff
            .iter()
            .flat_map(|text| text.lines())
            .filter(|line| !line.trim().is_empty());
        for line in handoff {
            if !self
                .page
                .quote(Section::Handoff, line, CARD_CHARS, &mut share)
            {
                let mut all = self.page.room;
                self.page.quote(
                    Section::Handoff,
                    crate::text::CUT_MARK,
                    CARD_CHARS,
                    &mut all,
                );
                break;
            }
        }
        let mut share = self.page.room.share(GIT_SHARE);
        for line in &situation.git {
            self.page
                .quote(Section::Git, line, GIT_LINE_CHARS, &mut share);
        }
    }

    fn admit_requests(&mut self, requests: &[&Card], mut share: Room) {
        let mut misses = 0;
        for request in requests {
            if !self.admit_shortened(request, &[first_length(request), SHORT_CHARS], &mut share) {
                misses += 1;
            }
            if misses == MAX_MISSES {
                break;
            }
        }
    }

    fn lengthen(&mut self, requests: &[&Card]) {
        for request in requests
            .iter()
            .filter(|request| request.text.len() > SHORT_CHARS)
        {
            if self.page.holds(request.id) {
                self.place_anywhere(request);
            }
        }
    }

    /// Admits the best card of any of the queues for as long as one fits, and returns those
    /// admitted.
    fn admit_by_score(&mut self, queues: &mut [Queue], shelf: &mut dyn Shelf) -> Vec<Card> {
        let rank = |queue: &Queue| queue.top.as_ref().map_or(f64::MIN, |card| card.rank);
        let mut admitted = Vec::new();
        loop {
            let open = queues
                .iter_mut()
                .filter(|queue| queue.top.is_some() && queue.misses < MAX_MISSES);
            let Some(best) = open.max_by(|a, b| rank(a).total_cmp(&rank(b))) else {
                return admitted;
            };
            match best.advance(shelf) {
                Some(card) if self.admit_anywhere(&card) => {
                    best.misses = 0;
                    admitted.push(card);
                }
                _ => best.misses += 1,
            }
        }
    }

    fn admit_anywhere(&mut self, card: &Card) -> bool {
        self.page.holds(card.id) || self.place_anywhere(card)
    }

    /// Places a card whole, held to no share.
    fn place_anywhere(&mut self, card: &Card) -> bool {
        let mut all = self.page.room;
        self.place(card, CARD_CHARS, &mut all)
    }

    /// Admits a card at the first of `limits` that fits. A pin has had its turn, and stays in or
    /// out.
    fn admit_shortened(&mut self, card: &Card, limits: &[usize], share: &mut Room) -> bool {
        card.pinned || limits.iter().any(|&limit| self.admit(card, limit, share))
    }

    fn admit(&mut self, card: &Card, limit: usize, share: &mut Room) -> bool {
        self.page.holds(card.id) || self.place(card, limit, share)
    }

    fn place(&mut self, card: &Card, limit: usize, share: &mut Room) -> bool {
        let section = match card.kind {
            _ if !card.trusted => Section::Untrusted,
            _ if card.pinned => Section::Pinned,
            Kind::Request if self.situation.earlier.is_some() => Section::EarlierConversation,
            Kind::Request if self.situation.is_running(card) => Section::CurrentRequest {
                is_answered: self.situation.is_answered,
            },
            Kind::Request => Section::EarlierRequests,
            kind => Section::Of(kind),
        };
        let name_kind = matches!(section, Section::Untrusted | Section::Pinned);
        let line = wording::card_line(card, limit, name_kind, self.situation.branch.as_deref());
        self.page.place(section, card, line, share)
    }
}

fn first_length(request: &Card) -> usize {
    if request.text.chars().nth(WHOLE_CHARS).is_none() {
        WHOLE_CHARS
    } else {
        SHORT_CHARS
    }
}

impl Queue {
    /// Takes the top card and brings up the next.
    fn advance(&mut self, shelf: &mut dyn Shelf) -> Option<Card> {
        std::mem::replace(&mut self.top, shelf.next(Pile::Of(self.kind)))
    }
}

impl Situation {
    /// Whether a request is of the last exchange: its prompt, or one typed during its turn.
    pub fn is_running(&self, request: &Card) -> bool {
        let same = |last: &Card| {
            last.exchange == request.exchange
                && last.source.conversation == request.source.conversation
        };
        self.requests.last().is_some_and(same)
    }
}
