//! The order of admission: pins, where the work stands, a share for each kind, then the rest.

use super::page::{Page, Section};
use super::{CARD_CHARS, Choice, Earlier, Pile, Shelf, Situation, wording};
use crate::card::{Card, Kind};
use crate::text;
use crate::text::tokens::Room;

/// A request up to this long is first admitted whole. A longer one starts at [`SHORT_CHARS`] and
/// grows if room is left.
const WHOLE_CHARS: usize = 500;
pub const SHORT_CHARS: usize = 200;
/// The running request is often a follow-up that means little without the ones just before it.
const RECENT_REQUESTS: usize = 2;

/// Of each line about an earlier conversation.
const EARLIER_CHARS: usize = 160;
/// Of the end of the reply that a choice answered.
const CHOICE_CHARS: usize = 1200;
/// No digest has room for more.
const MAX_PERSONS_CARDS: usize = 200;
const GIT_LINE_CHARS: usize = 400;
/// After this many cards in a row that do not fit, a pile is given up.
const MAX_MISSES: u32 = 4;
const MAX_PIN_MISSES: u32 = 64;

/// Percents of the room that is left when each is admitted.
const GUIDE_SHARE: u64 = 50;
const RUNNING_SHARE: u64 = 50;
const HANDOFF_SHARE: u64 = 35;
const GIT_SHARE: u64 = 15;
const CHOICE_SHARE: u64 = 25;
const PLAN_SHARE: u64 = 25;
const MATCH_SHARE: u64 = 20;
const PERSON_SHARE: u64 = 50;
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
    takes_more: bool,
}

/// One kind's pile, with the card that waits at its top.
struct Queue {
    kind: Kind,
    top: Option<Card>,
    misses: u32,
}

impl<'a> Selection<'a> {
    pub fn of_pins(situation: &'a Situation, shelf: &mut dyn Shelf, room: Room) -> Self {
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
            // One of the pins not looked at might fit, so nothing else may take its place.
            selection.takes_more &= unseen == 0;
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
            takes_more: header,
        }
    }

    /// What the person should know to be missing because of their pins.
    pub fn displaced(&self) -> Vec<&'static str> {
        let situation = self.situation;
        let running = situation
            .requests
            .last()
            .filter(|last| situation.earlier.is_none() && !last.pinned);
        let missing = [
            (!self.has_guide, "the guide to the markers"),
            (
                running.is_some_and(|request| !self.page.holds(request.id)),
                "the running request",
            ),
        ];
        let has_pins = self.page.cards().iter().any(|card| card.pinned);
        missing
            .into_iter()
            .filter(|(is_missing, _)| has_pins && *is_missing)
            .map(|(_, name)| name)
            .collect()
    }

    /// Pins come before it, since `handoff resume` can print it again.
    pub fn admit_kickoff(&mut self) -> bool {
        let kickoff = self.situation.kickoff.as_ref();
        self.takes_more && kickoff.is_some_and(|text| self.page.room.take_line(text))
    }

    pub fn admit_constraints(&mut self, shelf: &mut dyn Shelf) {
        if self.takes_more {
            self.admit_persons(shelf, Some(Kind::Constraint));
            self.admit_by_score(&mut [Queue::of(Kind::Constraint, shelf)], shelf);
        }
    }

    /// The person's cards have a share of their own, or the assistant's many would push out the
    /// older ones.
    fn admit_persons(&mut self, shelf: &mut dyn Shelf, only: Option<Kind>) {
        let mut share = self.page.room.share(PERSON_SHARE);
        let mut misses = 0;
        for card in std::iter::from_fn(|| shelf.next(Pile::Persons)).take(MAX_PERSONS_CARDS) {
            if only.is_none_or(|kind| kind == card.kind)
                && !self.admit(&card, CARD_CHARS, &mut share)
            {
                misses += 1;
            }
            if misses == MAX_MISSES {
                break;
            }
        }
    }

    pub fn admit_unpinned(&mut self, shelf: &mut dyn Shelf) {
        if !self.takes_more {
            return;
        }
        let situation = self.situation;
        self.admit_guide(GUIDE_SHARE);
        self.admit_where_work_stands();
        self.admit_choices();
        let plan_lines = self.admit_plan(0, self.page.room.share(PLAN_SHARE));
        let mut share = self.page.room.share(MATCH_SHARE);
        for card in &situation.matches {
            self.admit_shortened(card, &[CARD_CHARS], &mut share);
        }

        self.admit_persons(shelf, None);

        // Those of an earlier conversation have had all the room that they get.
        let own = if situation.earlier.is_none() {
            &situation.requests[..]
        } else {
            &[]
        };
        let mut requests: Vec<_> = own.iter().rev().collect();
        // Short ones first: more of them fit, and a summary drops them first. Then the newest.
        requests.sort_by_key(|request| request.text.len());
        let mut queues = KIND_SHARES.map(|(kind, _)| Queue::of(kind, shelf));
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
        if plan_lines > 0 {
            self.admit_plan(plan_lines, self.page.room);
        }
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
        if let Some(earlier) = &situation.earlier {
            self.admit_earlier(earlier, &mut share);
        } else {
            self.admit_running(&mut share);
        }
        self.admit_handoff_and_git();
    }

    /// Two or three short lines. The conversation's id leads to the rest.
    fn admit_earlier(&mut self, earlier: &Earlier, share: &mut Room) {
        for request in &self.situation.requests {
            self.admit_shortened(request, &[EARLIER_CHARS], share);
        }
        if !earlier.last_reply.is_empty() {
            let line = format!("Its last reply began: {}", earlier.last_reply);
            self.page
                .quote(Section::EarlierConversation, &line, EARLIER_CHARS, share);
        }
    }

    fn admit_choices(&mut self) {
        let mut share = self.page.room.share(CHOICE_SHARE);
        let choices = &self.situation.choices;
        // Each has an equal part, so that an older one leaves room for the last.
        let limit = CHOICE_CHARS / choices.len().max(1);
        for Choice {
            prompt_id,
            prompt,
            reply_id,
            reply,
        } in choices
        {
            let reply = text::one_line(reply);
            for limit in [limit, limit / 3] {
                let line = format!(
                    "{reply_id} assistant: {} {prompt_id} user: {prompt}",
                    text::tail_chars(&reply, limit)
                );
                if self
                    .page
                    .quote(Section::Choices, &line, limit + SHORT_CHARS, &mut share)
                {
                    break;
                }
            }
        }
    }

    /// Admits the plan's lines from the one with the number `from` on, and returns how many it has
    /// then. The first says where the whole plan is.
    fn admit_plan(&mut self, from: usize, mut share: Room) -> usize {
        let Some(plan) = &self.situation.plan else {
            return 0;
        };
        let opening = format!(
            "(As much as fits. context-ledger show {} prints it whole.)",
            plan.id
        );
        let lines = [opening.as_str()]
            .into_iter()
            .chain(plan.text.lines().filter(|line| !line.trim().is_empty()));
        let mut admitted = from;
        for line in lines.skip(from) {
            if !self.page.quote(Section::Plan, line, CARD_CHARS, &mut share) {
                break;
            }
            admitted += 1;
        }
        admitted
    }

    fn admit_running(&mut self, share: &mut Room) {
        let situation = self.situation;
        for request in situation
            .requests
            .iter()
            .rev()
            .take_while(|request| situation.is_running(request))
        {
            self.admit_shortened(
                request,
                &[CARD_CHARS, WHOLE_CHARS, SHORT_CHARS, SHORT_CHARS / 2],
                share,
            );
        }
        let just_before = situation
            .requests
            .iter()
            .rev()
            .filter(|request| !situation.is_running(request))
            .take(RECENT_REQUESTS);
        for request in situation.requests.first().into_iter().chain(just_before) {
            self.admit_shortened(request, &[first_length(request), SHORT_CHARS], share);
        }
    }

    fn admit_handoff_and_git(&mut self) {
        let situation = self.situation;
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
        let line = match section {
            Section::Of(Kind::FileRef) => wording::ref_line(card, limit),
            _ => wording::card_line(card, limit, name_kind, self.situation.branch.as_deref()),
        };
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
    fn of(kind: Kind, shelf: &mut dyn Shelf) -> Self {
        Self {
            kind,
            top: shelf.next(Pile::Of(kind)),
            misses: 0,
        }
    }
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
