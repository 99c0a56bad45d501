//! Gathers what a digest is made of.

use std::collections::{HashMap, VecDeque};

use super::{ContextLedger, LockedConversation};
use crate::card::{Card, CardId, Kind};
use crate::config::HandoffMode;
use crate::digest::{self, Digest, Earlier, Pile, Shelf, Situation};
use crate::error::{Error, Result};
use crate::host::{self, Host};
use crate::project::digest_file::DigestFile;
use crate::project::git;
use crate::project::ref_resolver::RefResolver;
use crate::store::{Conversation, Scope};
use crate::text::tokens::Room;
use crate::time::Time;

/// Most piles give a digest only a few cards, and a row that is read in vain costs more than a
/// query.
const PAGE: usize = 8;
/// No digest holds more requests than this, so no more are read.
const OLDEST_REQUESTS: usize = 40;
const NEWEST_REQUESTS: usize = 100;
/// Copied histories are followed back through this many conversations.
const MAX_ANCESTORS: usize = 8;
/// A digest stops looking for file refs after this many whose files are gone.
const MAX_GONE: u32 = 200;

/// Whose digest it is.
#[derive(Clone, Copy)]
pub enum View<'a> {
    /// A conversation that goes on, after a compaction or a resume.
    Continuing(&'a Conversation),
    /// A conversation that has not begun, if it is known.
    New(Option<&'a Conversation>),
}

pub struct DigestRequest<'a> {
    pub view: View<'a>,
    pub host: &'a dyn Host,
    pub room: Room,
    /// The copy in `.context/` is refreshed on every turn and does without git and matching,
    /// which would cost more than the rest of the hook.
    pub git: Option<git::Summary>,
}

impl<'a> View<'a> {
    fn conversation(self) -> Option<&'a Conversation> {
        match self {
            Self::Continuing(conversation) => Some(conversation),
            Self::New(conversation) => conversation,
        }
    }
}

impl ContextLedger {
    /// The digest that the project's newest conversation would get after a compaction, within
    /// `budget` estimated tokens.
    pub fn digest(&self, budget: u64) -> Result<Digest> {
        self.digest_of(self.newest_conversation()?.as_ref(), budget)
    }

    pub(crate) fn digest_of(
        &self,
        conversation: Option<&Conversation>,
        budget: u64,
    ) -> Result<Digest> {
        self.compose_for(
            conversation,
            budget,
            Some(git::Summary::ask(&self.workspace.project)),
        )
    }

    /// The same without git and matching, as `.context/digest.md` has it between conversations'
    /// starts.
    pub(crate) fn plain_digest_of(&self, conversation: Option<&Conversation>) -> Result<Digest> {
        self.compose_for(conversation, self.workspace.settings.budget, None)
    }

    /// The digest for a start that cannot be recorded. A ledger that is locked, full or read-only
    /// can still be read.
    pub(crate) fn digest_without_writing(
        &self,
        host: &dyn Host,
        session: &str,
        is_new: bool,
    ) -> Result<Digest> {
        let _view = self.store.begin_reading()?;
        let known = self
            .store
            .conversation_named(Some(host.profile().name), session)?;
        let view = match &known {
            Some(conversation) if !is_new => View::Continuing(conversation),
            known => View::New(known.as_ref()),
        };
        self.compose(DigestRequest {
            view,
            host,
            room: self.workspace.room(host),
            git: None,
        })
    }

    fn compose_for(
        &self,
        conversation: Option<&Conversation>,
        budget: u64,
        git: Option<git::Summary>,
    ) -> Result<Digest> {
        let host = conversation.map_or(host::DEFAULT, Conversation::host);
        let view = conversation.map_or(View::New(None), View::Continuing);
        let _view = self.store.begin_reading()?;
        self.compose(DigestRequest {
            view,
            host,
            room: Room::new(budget, host.profile().size_limit),
            git,
        })
    }

    pub(crate) fn compose(
        &self,
        DigestRequest {
            view,
            host,
            room,
            git,
        }: DigestRequest,
    ) -> Result<Digest> {
        let project = &self.workspace.project;
        let settings = &self.workspace.settings;
        let conversation = view.conversation();
        let state = conversation.map(|conversation| &conversation.state);
        let mode = state
            .map(|state| state.handoff)
            .unwrap_or_default()
            .mode(settings.handoff_mode, false);
        let tallies = self.store.tallies()?;
        let mut situation = Situation {
            guide: digest::guide(
                (mode != HandoffMode::Off)
                    .then_some((host.profile().handoff_command, settings.gate_threshold)),
            ),
            branch: project.branch(),
            is_answered: state.is_some_and(|state| state.intake.is_answered),
            live: tallies.iter().map(|tally| tally.live).sum(),
            pins: tallies.iter().map(|tally| tally.pinned).sum(),
            ..Situation::default()
        };
        if let View::Continuing(conversation) = view {
            situation.requests = self.requests_of(conversation)?;
        }
        if situation.requests.is_empty()
            && let Some(earlier) = self
                .store
                .last_conversation(situation.branch.as_deref(), conversation.map(|own| own.id))?
        {
            situation.requests = self.requests_of(&earlier)?;
            situation.earlier = Some(Earlier {
                branch: earlier.branch,
                last_reply: earlier.last_reply,
            });
        }
        if situation.requests.is_empty() {
            let by_hand = Scope::of(Kind::Request, &project.worktree, None);
            situation.requests =
                self.store
                    .requests(&by_hand, Time(i64::MAX), OLDEST_REQUESTS, NEWEST_REQUESTS)?;
        }
        let handoff = self.handoff(state.and_then(|state| state.window.handoff))?;
        situation.handoff = handoff.map(|handoff| handoff.text);
        if let Some(git) = git {
            let running = situation
                .requests
                .iter()
                .filter(|request| situation.earlier.is_none() && situation.is_running(request));
            let running: Vec<_> = running.map(|request| request.text.as_str()).collect();
            situation.matches = self.related(&running.join("\n"))?;
            situation.git = git.lines();
        }
        let mut shelf = StoreShelf {
            ledger: self,
            worktree: RefResolver::new(project),
            piles: HashMap::new(),
            gone: 0,
            failure: None,
        };
        let digest = digest::build(&situation, &mut shelf, room);
        match shelf.failure {
            Some(error) => Err(error),
            None => Ok(digest),
        }
    }

    /// A conversation's requests, with those of the history that it copied and those added by hand.
    fn requests_of(&self, conversation: &Conversation) -> Result<Vec<Card>> {
        let mut lineage = vec![
            (Some(conversation.id), Time(i64::MAX)),
            (None, Time(i64::MAX)),
        ];
        let mut parent = conversation.parent;
        while let Some((id, until)) = parent.filter(|(id, _)| {
            lineage.len() < MAX_ANCESTORS && lineage.iter().all(|(known, _)| *known != Some(*id))
        }) {
            lineage.push((Some(id), until));
            parent = self
                .store
                .conversation(id)?
                .and_then(|ancestor| ancestor.parent);
        }
        let mut requests = Vec::new();
        for (id, until) in lineage.into_iter().rev() {
            let scope = Scope::of(Kind::Request, &conversation.worktree, id);
            requests.extend(self.store.requests(
                &scope,
                until,
                OLDEST_REQUESTS,
                NEWEST_REQUESTS,
            )?);
        }
        requests.sort_by_key(|request| request.last_said);
        Ok(requests)
    }

    /// After a change, brings `.context/digest.md` up to date if hooks keep one. Returns how many
    /// pins spill.
    pub(crate) fn refresh_digest_file(&self, session: Option<&str>) -> Result<u64> {
        let selected = self.workspace.select(Some(self), session)?;
        let digest =
            self.plain_digest_of(selected.and_then(|selected| selected.stored).as_ref())?;
        if self.has_digest_file() {
            self.write_digest_file(&digest);
        }
        Ok(digest.pins_over_budget)
    }

    fn has_digest_file(&self) -> bool {
        DigestFile::of(&self.workspace.project).exists()
    }

    /// Writes `.context/digest.md`. A failure costs only the copy.
    pub(crate) fn write_digest_file(&self, digest: &Digest) {
        if !self.workspace.settings.digest_file {
            return;
        }
        if let Err(error) = DigestFile::of(&self.workspace.project).write(&digest.text) {
            self.workspace.log.failure("error", error);
        }
    }
}

impl LockedConversation<'_> {
    /// The digest that this conversation would get after a compaction, without git and matching.
    pub fn digest_as_it_stands(&self) -> Result<Digest> {
        self.ledger.plain_digest_of(Some(&self.conversation))
    }
}

#[derive(Default)]
struct Paged {
    waiting: VecDeque<Card>,
    read: usize,
    last: Option<(f64, CardId)>,
    is_exhausted: bool,
}

/// Reads each pile from its index a page at a time, and checks file refs as they come.
struct StoreShelf<'a> {
    ledger: &'a ContextLedger,
    worktree: RefResolver<'a>,
    piles: HashMap<Pile, Paged>,
    gone: u32,
    failure: Option<Error>,
}

impl StoreShelf<'_> {
    fn next_stored(&mut self, pile: Pile) -> Result<Option<Card>> {
        let store = &self.ledger.store;
        let paged = self.piles.entry(pile).or_default();
        if paged.waiting.is_empty() && !paged.is_exhausted {
            let page = match pile {
                Pile::Pins => store.pins(paged.read, PAGE)?,
                Pile::Of(kind) => store.ranked(
                    &Scope::of(kind, &self.ledger.workspace.project.worktree, None),
                    kind,
                    paged.last,
                    PAGE,
                )?,
            };
            paged.read += page.len();
            paged.is_exhausted = page.len() < PAGE;
            paged.last = page.last().map(|card| (card.rank, card.id));
            paged.waiting = page.into();
        }
        Ok(paged.waiting.pop_front())
    }
}

impl Shelf for StoreShelf<'_> {
    fn next(&mut self, pile: Pile) -> Option<Card> {
        loop {
            let card = match self.next_stored(pile) {
                Ok(card) => card?,
                Err(error) => {
                    self.failure = Some(error);
                    return None;
                }
            };
            if card.anchor.path.is_none() {
                return Some(card);
            }
            match self
                .worktree
                .standing(&card.text, &card.anchor)
                .describe(&card.text, &card.anchor)
            {
                Some(text) => return Some(Card { text, ..card }),
                // A pin never leaves in silence.
                None if card.pinned => {
                    return Some(Card {
                        text: format!("{} (the file is gone)", card.text),
                        ..card
                    });
                }
                None if self.gone == MAX_GONE => return None,
                None => self.gone += 1,
            }
        }
    }
}
