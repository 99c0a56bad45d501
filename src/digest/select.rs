//! The order of admission: pins, where the work stands, the cards that all work needs, and what
//! the conversation had before.

use super::page::{Page, Section};
use super::{CARD_CHARS, Choice, Pile, Shelf, Situation, wording};
use crate::card::{Card, Kind};
use crate::text;
use crate::text::tokens::Room;

/// A request up to this long is first admitted whole. A longer one starts at [`SHORT_CHARS`] and
/// grows if room is left.
const WHOLE_CHARS: usize = 500;
pub const SHORT_CHARS: usize = 200;
/// The running request is often a follow-up that means little without the ones just before it.
const RECENT_REQUESTS: usize = 2;

/// Of the end of the reply that a choice answered.
const CHOICE_CHARS: usize = 1200;
/// No digest has room for more.
const MAX_PERSONS_CARDS: usize = 200;
const GIT_LINE_CHARS: usize = 400;
/// After this many cards in a row that do not fit, a pile is given up.
const MAX_MISSES: u32 = 4;
/// The best cards stop sooner, or short ones of any age would fill the last of their room.
const MAX_BEST_MISSES: u32 = 2;
const MAX_PIN_MISSES: u32 = 64;

/// Percents of the room that is left when each is admitted.
const GUIDE_SHARE: u64 = 50;
const RUNNING_SHARE: u64 = 50;
const HANDOFF_SHARE: u64 = 35;
const GIT_SHARE: u64 = 15;
const CHOICE_SHARE: u64 = 25;
const PLAN_SHARE: u64 = 25;
const PERSON_SHARE: u64 = 50;
const CARRIED_SHARE: u64 = 70;
/// Percents of what is left after those.
const REQUEST_SHARE: u64 = 40;
const CITED_SHARE: u64 = 5;
/// It is kept for the cards that later prompts and files will need.
const RESERVE_SHARE: u64 = 20;
/// Further constraints and tasks come by a match or a file.
const CONSTRAINT_TOKENS: u64 = 800;
const TASK_TOKENS: u64 = 400;
/// Of what the constraints leave of theirs, the best other cards get so many. So a young project sees
/// all that it has.
const BEST_TOKENS: u64 = 300;
/// The general notes have the first claim on so many of those.
const GENERAL_TOKENS: u64 = 250;
const OTHER_KINDS: [Kind; 5] = [
    Kind::Decision,
    Kind::Task,
    Kind::OpenQuestion,
    Kind::Note,
    Kind::FileRef,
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
    shelf: &'a mut dyn Shelf,
    pub page: Page,
    pub frame: Frame,
    pub has_guide: bool,
    pub spilled: u64,
    pins: Vec<Card>,
    takes_more: bool,
}

impl<'a> Selection<'a> {
    pub fn of_pins(situation: &'a Situation, shelf: &'a mut dyn Shelf, room: Room) -> Self {
        let mut selection = Self::framed(situation, shelf, room, false);
        let mut pins = Vec::new();
        let mut misses = 0;
        while misses < MAX_PIN_MISSES
            && let Some(pin) = selection.shelf.next(Pile::Pins)
        {
            if !selection.admit_pin(&pin) {
                misses += 1;
            }
            pins.push(pin);
        }
        if misses > 0 {
            // The warning needs room too, and it comes before the pins that it is about.
            selection = Self::framed(situation, selection.shelf, room, true);
            let unseen = if misses < MAX_PIN_MISSES {
                0
            } else {
                situation.pins.saturating_sub(pins.len() as u64)
            };
            selection.spilled = unseen;
            for pin in &pins {
                if !selection.admit_pin(pin) {
                    selection.spilled += 1;
                }
            }
            // One of the pins not looked at might fit, so nothing else may take its place.
            selection.takes_more &= unseen == 0;
        }
        selection.pins = pins;
        selection
    }

    fn admit_pin(&mut self, pin: &Card) -> bool {
        self.place_anywhere(pin) || self.situation.in_window.contains(&pin.id)
    }

    /// A pin goes out whatever else does, so the cards that may replace one come right after the pins.
    fn admit_newer_than_pins(&mut self) {
        for pin in std::mem::take(&mut self.pins) {
            if self.page.holds(pin.id) {
                self.admit_newer(&pin, &mut self.page.room.share(100));
            }
        }
    }

    fn framed(
        situation: &'a Situation,
        shelf: &'a mut dyn Shelf,
        mut room: Room,
        spills: bool,
    ) -> Self {
        let spill = spills && room.take_line(&wording::spill(wording::LARGEST_COUNT));
        let header = room.take_line(wording::HEADER);
        let footer = room.take_line(&wording::footer(wording::LARGEST_COUNT));
        // Without the header a card would read as an order, so then none is admitted.
        let room = if header { room } else { room.share(0) };
        Self {
            situation,
            shelf,
            page: Page::new(room),
            pins: Vec::new(),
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
        let running = situation.requests.last().filter(|last| !last.pinned);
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

    pub fn admit_constraints(&mut self) {
        if self.takes_more {
            self.admit_newer_than_pins();
            self.admit_persons(Some(Kind::Constraint));
            self.admit_pile(Pile::Of(Kind::Constraint), self.page.room);
        }
    }

    /// The person's cards have a share of their own, or the assistant's many would push out the
    /// older ones.
    fn admit_persons(&mut self, only: Option<Kind>) {
        let mut share = self.page.room.share(PERSON_SHARE);
        let mut misses = 0;
        for _ in 0..MAX_PERSONS_CARDS {
            let Some(card) = self
                .shelf
                .next(Pile::Persons)
                .filter(|_| misses < MAX_MISSES)
            else {
                break;
            };
            if only.is_none_or(|kind| kind == card.kind)
                && !self.admit(&card, CARD_CHARS, &mut share)
            {
                misses += 1;
            }
        }
    }

    pub fn admit_unpinned(&mut self) {
        if !self.takes_more {
            return;
        }
        self.admit_newer_than_pins();
        self.admit_guide(GUIDE_SHARE);
        self.admit_running(&mut self.page.room.share(RUNNING_SHARE));
        self.admit_handoff_and_git();
        self.admit_choices();
        let plan_lines = self.admit_plan(0, self.page.room.share(PLAN_SHARE));
        self.admit_persons(None);
        let constraints = self.page.room.at_most(CONSTRAINT_TOKENS);
        let standing = self.admit_pile(Pile::Of(Kind::Constraint), constraints);
        let best = self.left_by(&standing, constraints).at_most(BEST_TOKENS);
        self.admit_pile(Pile::BranchTasks, self.page.room.at_most(TASK_TOKENS));
        self.admit_what_it_had(plan_lines, best);
        self.admit_guide(100);
    }

    /// Its requests, cards and refs, and the rest of its plan. A new conversation has only the best
    /// cards of the project.
    fn admit_what_it_had(&mut self, plan_lines: usize, best: Room) {
        let situation = self.situation;
        let mut requests: Vec<_> = situation.requests.iter().rev().collect();
        // Short ones first: more of them fit, and a summary drops them first. Then the newest.
        requests.sort_by_key(|request| request.text.len());
        let divided = self.page.room;
        self.admit_requests(&requests, divided.share(REQUEST_SHARE));
        if situation.has_unpinned {
            self.page.room = self.page.room.less(divided.share(RESERVE_SHARE));
        }
        self.admit_pile(Pile::Carried, self.page.room.share(CARRIED_SHARE));
        self.admit_best(best);
        let mut refs = Vec::new();
        let mut share = divided.share(CITED_SHARE);
        while let Some(card) = self.shelf.next(Pile::Cited) {
            let fits = self.admit(&card, CARD_CHARS, &mut share);
            refs.push(card);
            if !fits {
                break;
            }
        }
        self.admit_requests(&requests, self.page.room);
        let (whole, cut) =
            requests.split_at(requests.partition_point(|request| request.text.len() <= CARD_CHARS));
        self.lengthen(whole);
        if let Some(waiting) = refs.last() {
            self.admit(waiting, CARD_CHARS, &mut self.page.room.share(100));
        }
        refs.extend(self.admit_pile(Pile::Cited, self.page.room));
        if plan_lines > 0 {
            self.admit_plan(plan_lines, self.page.room);
        }
        self.lengthen(cut);
        for card in refs {
            if card.anchor.cited_in.is_some() && self.page.holds(card.id) {
                let text = card.with_sentence();
                self.place_anywhere(&Card { text, ..card });
            }
        }
    }

    fn admit_guide(&mut self, percent: u64) {
        let cost = self.page.room.cost(&self.situation.guide);
        self.has_guide = self.has_guide
            || (self.page.room.share(percent).fits(cost) && self.page.room.take(cost));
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

    /// The running request, the first one and those just before.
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
        for line in situation.takeover.iter().chain(&situation.unfinished) {
            self.page
                .quote(Section::Takeover, line, CARD_CHARS, &mut share);
        }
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
        let earlier = situation.earlier.as_ref().map(wording::earlier);
        for line in situation.git.iter().chain(&earlier) {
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

    /// Admits a pile's cards for as long as they fit, and returns those.
    fn admit_pile(&mut self, pile: Pile, mut share: Room) -> Vec<Card> {
        let mut admitted = Vec::new();
        let mut misses = 0;
        while misses < MAX_MISSES
            && let Some(card) = self.shelf.next(pile)
        {
            if self.admit(&card, CARD_CHARS, &mut share) {
                misses = 0;
                admitted.push(card);
            } else {
                misses += 1;
            }
        }
        admitted
    }

    /// What admitted cards leave of a share. The person's have had their own.
    fn left_by(&self, cards: &[Card], mut share: Room) -> Room {
        for card in cards.iter().filter(|card| !card.is_persons()) {
            share.take(self.page.cost_of(card.id).unwrap_or_default());
        }
        share
    }

    /// The best of all other kinds together. One that is there already counts, so that a later digest
    /// adds none to what the first has given.
    fn admit_best(&mut self, mut share: Room) {
        let general = self.admit_pile(Pile::GeneralNotes, share.at_most(GENERAL_TOKENS));
        share = self.left_by(&general, share);
        let mut tops = OTHER_KINDS.map(|kind| self.shelf.next(Pile::Of(kind)));
        let rank = |top: &Option<Card>| top.as_ref().map_or(f64::MIN, |card| card.rank);
        let mut misses = 0;
        while misses < MAX_BEST_MISSES
            && let Some(top) = tops.iter_mut().max_by(|a, b| rank(a).total_cmp(&rank(b)))
            && let Some(card) = top.take()
        {
            *top = self.shelf.next(Pile::Of(card.kind));
            let fits = match self.page.cost_of(card.id) {
                Some(_) if card.is_persons() || general.contains(&card) => true,
                Some(cost) => share.take(cost),
                None => self.admit(&card, CARD_CHARS, &mut share),
            };
            misses += u32::from(!fits);
        }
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
        if self.page.holds(card.id) {
            return true;
        }
        let may_fit = card.kind == Kind::Request
            || share.fits(share.cost(&text::cut_chars(&card.text, limit)));
        may_fit && self.admit_newer(card, share) && self.place(card, limit, share)
    }

    /// Admits the cards without which this one does not go out, and returns whether all fit.
    fn admit_newer(&mut self, card: &Card, share: &mut Room) -> bool {
        for newer in self.shelf.newer_than(card) {
            let is_there = self.page.holds(newer.id);
            if !is_there && (newer.pinned || !self.place(&newer, CARD_CHARS, share)) {
                return false;
            }
        }
        true
    }

    fn place(&mut self, card: &Card, limit: usize, share: &mut Room) -> bool {
        let section = match card.kind {
            _ if !card.trusted => Section::Untrusted,
            _ if card.pinned => Section::Pinned,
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
