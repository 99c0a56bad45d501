//! Gathers what a digest is made of.

mod shelf;
mod work;

pub use shelf::has_faded;
use shelf::{History, StoreShelf};

use super::ContextLedger;
use super::screen::Screen;
use crate::card::CardId;
use crate::config::HandoffMode;
use crate::digest::{self, Digest, Situation};
use crate::error::Result;
use crate::host::{self, Ending, Host};
use crate::project::{Project, git};
use crate::store::Conversation;
use crate::text::tokens::Room;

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
    /// Between injections the copy in `.context/` does without git and the
    /// archive, which would cost more than the rest of the hook.
    pub git: Option<Vec<String>>,
    /// It goes with the digest if the pins leave it room.
    pub kickoff: Option<&'a str>,
    /// The cards that a resumed conversation still has before it.
    pub in_window: &'a [CardId],
}

impl<'a> View<'a> {
    fn conversation(self) -> Option<&'a Conversation> {
        match self {
            Self::Continuing(conversation) => Some(conversation),
            Self::New(conversation) => conversation,
        }
    }
}

pub struct Composer<'a> {
    pub(super) ledger: &'a ContextLedger,
}

impl Composer<'_> {
    pub fn digest_of(&self, conversation: Option<&Conversation>, budget: u64) -> Result<Digest> {
        self.compose_for(conversation, budget, Some(self.git_lines()))
    }

    /// The digest that a new conversation in the agent of `like` would get.
    pub fn opening_digest(&self, like: Option<&Conversation>, budget: u64) -> Result<Digest> {
        let host = like.map_or(host::DEFAULT, Conversation::host);
        self.opening_digest_in(host, Room::new(budget, host.profile().size_limit))
    }

    pub fn opening_digest_in(&self, host: &'static dyn Host, room: Room) -> Result<Digest> {
        let git = Some(self.git_lines());
        let _view = self.ledger.store.begin_reading()?;
        self.compose(DigestRequest {
            view: View::New(None),
            host,
            room,
            git,
            kickoff: None,
            in_window: &[],
        })
    }

    fn git_lines(&self) -> Vec<String> {
        let project = &self.ledger.workspace.project;
        git::Summary::ask(project, project.branch()).answer().lines
    }

    /// The pins and the constraints.
    pub fn subagent_digest(&self, host: &dyn Host, branch: Option<String>) -> Result<Digest> {
        let _view = self.ledger.store.begin_reading()?;
        let global = self.ledger.workspace.global_cards();
        let pins = self
            .ledger
            .catalog()
            .tallies_with(&global)?
            .iter()
            .map(|tally| tally.pinned)
            .sum();
        let situation = Situation {
            pins,
            branch,
            ..Situation::default()
        };
        let mut shelf = StoreShelf::new(self.ledger, None, History::default(), global)?;
        let digest =
            digest::build_for_subagent(&situation, &mut shelf, self.ledger.workspace.room(host));
        shelf.finish()?;
        Ok(digest)
    }

    /// A conversation's digest without git and the archive, as `.context/digest.md` has it between
    /// conversations' starts.
    pub fn plain_digest_of(&self, conversation: Option<&Conversation>) -> Result<Digest> {
        self.compose_for(conversation, self.ledger.workspace.settings.budget, None)
    }

    /// The digest for a start that cannot be recorded. A ledger that is locked, full or read-only
    /// can still be read.
    pub fn digest_without_writing(
        &self,
        host: &dyn Host,
        session: &str,
        is_new: bool,
    ) -> Result<Digest> {
        let _view = self.ledger.store.begin_reading()?;
        let known = self
            .ledger
            .store
            .conversation_named(Some(host.profile().name), session)?;
        let view = match &known {
            Some(conversation) if conversation.state.switch.is_turned_off => {
                return Ok(Digest::default());
            }
            Some(conversation) if !is_new => View::Continuing(conversation),
            known => View::New(known.as_ref()),
        };
        self.compose(DigestRequest {
            view,
            host,
            room: self.ledger.workspace.room(host),
            git: None,
            kickoff: None,
            in_window: &[],
        })
    }

    fn compose_for(
        &self,
        conversation: Option<&Conversation>,
        budget: u64,
        git: Option<Vec<String>>,
    ) -> Result<Digest> {
        let host = conversation.map_or(host::DEFAULT, Conversation::host);
        let view = conversation.map_or(View::New(None), View::Continuing);
        let _view = self.ledger.store.begin_reading()?;
        self.compose(DigestRequest {
            view,
            host,
            room: Room::new(budget, host.profile().size_limit),
            git,
            kickoff: None,
            in_window: &[],
        })
    }

    pub fn compose(
        &self,
        DigestRequest {
            view,
            host,
            room,
            git,
            kickoff,
            in_window,
        }: DigestRequest,
    ) -> Result<Digest> {
        let project = &self.ledger.workspace.project;
        let settings = &self.ledger.workspace.settings;
        let conversation = view.conversation();
        let state = conversation.map(|conversation| &conversation.state);
        let mode = state
            .map(|state| state.handoff)
            .unwrap_or_default()
            .mode(settings.handoff_mode, false);
        let global = self.ledger.workspace.global_cards();
        let tallies = self.ledger.catalog().tallies_with(&global)?;
        // Asking for the branch can mean asking git, and a hook has done so before it took the lock.
        let is_locked = self.ledger.store.is_locked();
        let mut situation = Situation {
            guide: digest::guide(
                (mode != HandoffMode::Off)
                    .then_some((host.profile().handoff_command, settings.gate_threshold)),
            ),
            kickoff: kickoff.map(str::to_owned),
            branch: conversation
                .filter(|_| is_locked)
                .map_or_else(|| project.branch(), |own| own.branch.clone()),
            is_answered: state.is_some_and(|state| state.intake.is_answered),
            live: tallies.iter().map(|tally| tally.live).sum(),
            pins: tallies.iter().map(|tally| tally.pinned).sum(),
            in_window: in_window.to_vec(),
            has_unpinned: tallies
                .iter()
                .any(|it| it.kind.is_always_marked() && it.live > it.pinned),
            ..Situation::default()
        };
        let own = match view {
            View::Continuing(conversation) => Some(conversation),
            View::New(_) => None,
        };
        let mut lineage = Vec::new();
        if let Some(own) = own {
            lineage = self.ledger.conversations().lineage(own)?;
            situation.requests = self.requests_of(&lineage, &own.worktree)?;
        }
        let taken_over = lineage.iter().find_map(|(it, _)| it.state.continues);
        let taken_over = lineage
            .iter()
            .map(|(it, _)| it)
            .find(|it| Some(it.id) == taken_over);
        // Until this one has a request of its own, the work stands where that one left it.
        let has_last_request = |other: &&Conversation| {
            situation
                .requests
                .last()
                .is_none_or(|it| it.scope.session() == Some(&other.session))
        };
        let at_work = taken_over.filter(has_last_request).or(own);
        if let Some(other) = taken_over {
            situation.takeover = self.takeover_lines(other)?;
            if at_work == taken_over {
                situation.is_answered = other.ending(self.ledger.now()).is_none();
            }
        }
        let side_branch = situation.branch.clone();
        let side_branch = side_branch.filter(|branch| Project::is_side_branch(branch));
        if situation.requests.is_empty() {
            situation.requests = self.requests_of(&Vec::new(), &project.worktree)?;
        }
        let handoff = self
            .ledger
            .handoffs()
            .get(state.and_then(|state| state.window.handoff))?;
        situation.handoff = handoff.map(|handoff| handoff.text);
        if let Some(git) = git {
            situation.plan = self.plan_of(&lineage)?;
            if situation.plan.is_some() {
                work::cut_plans_to_titles(&mut situation.requests);
            }
            if own.is_none() {
                let begun = conversation.cloned().unwrap_or_default();
                let unfinished = self
                    .ledger
                    .conversations()
                    .unfinished_before(&begun)?
                    .filter(|_| !begun.state.headless);
                situation.unfinished = unfinished.map(|(other, ending)| {
                    let sign = host.skill_sign(&self.ledger.workspace.env);
                    digest::wording::unfinished(
                        &other.id.to_string(),
                        other.host().profile().title,
                        Ending::describe(Some(ending)),
                        sign,
                    )
                });
            }
            match (at_work, &side_branch) {
                (Some(own), _) => situation.choices = self.choices_of(own)?,
                (None, Some(branch)) => {
                    situation.earlier = self.last_on_branch(branch, conversation)?;
                }
                (None, None) => {}
            }
            situation.git = git;
            // Git still has the words that the ledger has forgotten.
            let screen = Screen::of_stored(&self.ledger.store)?;
            for line in &mut situation.git {
                screen.cut_from_prose(line);
            }
        }
        let mut history = History {
            side_branch,
            ..History::default()
        };
        for (conversation, _) in lineage.iter().rev() {
            history.cited.extend(self.refs_of(conversation)?);
            if taken_over == Some(conversation) {
                history
                    .carried
                    .extend(self.ledger.store.marked_in(conversation.id, None)?);
            }
            let given = conversation.state.given.cards.iter();
            history.carried.extend(given.map(|&(card, _)| card));
        }
        let mut shelf = StoreShelf::new(self.ledger, own, history, global)?;
        let digest = digest::build(&situation, &mut shelf, room);
        shelf.finish()?;
        Ok(digest)
    }

    /// After a change, brings `.context/digest.md` up to date if hooks keep one. Returns how many
    /// pins spill.
    pub fn refresh_digest_file(&self, session: Option<&str>) -> Result<u64> {
        let selected = self.ledger.workspace.select(Some(self.ledger), session)?;
        let digest =
            self.plain_digest_of(selected.and_then(|selected| selected.stored).as_ref())?;
        if self.ledger.workspace.has_digest_file() {
            self.ledger.workspace.write_digest_file(&digest.marked_only);
        }
        Ok(digest.pins_over_budget)
    }
}
