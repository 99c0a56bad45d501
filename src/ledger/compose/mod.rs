//! Gathers what a digest is made of.

mod shelf;
mod work;

use shelf::StoreShelf;
pub use shelf::has_faded;

use super::{ContextLedger, LockedConversation};

use crate::config::HandoffMode;
use crate::digest::{self, Digest, Situation};
use crate::error::Result;
use crate::host::{self, Host};
use crate::project::digest_file::DigestFile;
use crate::project::git;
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
    /// Between injections the copy in `.context/` does without git, matching and the
    /// archive, which would cost more than the rest of the hook.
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

    /// The digest that a new conversation in the agent of `like` would get.
    pub(crate) fn opening_digest(
        &self,
        like: Option<&Conversation>,
        budget: u64,
    ) -> Result<Digest> {
        let host = like.map_or(host::DEFAULT, Conversation::host);
        let git = Some(git::Summary::ask(&self.workspace.project));
        let _view = self.store.begin_reading()?;
        self.compose(DigestRequest {
            view: View::New(None),
            host,
            room: Room::new(budget, host.profile().size_limit),
            git,
        })
    }

    /// The pins and the constraints.
    pub(crate) fn subagent_digest(&self, host: &dyn Host) -> Result<Digest> {
        let _view = self.store.begin_reading()?;
        let global = self.global_cards();
        let pins = self
            .tallies_with(&global)?
            .iter()
            .map(|tally| tally.pinned)
            .sum();
        let situation = Situation {
            pins,
            branch: self.workspace.project.branch(),
            ..Situation::default()
        };
        let mut shelf = StoreShelf::new(self, None, Vec::new(), global)?;
        let digest = digest::build_for_subagent(&situation, &mut shelf, self.workspace.room(host));
        shelf.finish()?;
        Ok(digest)
    }

    /// A conversation's digest without git and matching, as `.context/digest.md` has it between
    /// conversations' starts.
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
            Some(conversation) if conversation.state.is_switched_off => {
                return Ok(Digest::default());
            }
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
        let global = self.global_cards();
        let tallies = self.tallies_with(&global)?;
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
        let own = match view {
            View::Continuing(conversation) => Some(conversation),
            View::New(_) => None,
        };
        let mut lineage = Vec::new();
        if let Some(own) = own {
            lineage = self.lineage(own)?;
            situation.requests = self.requests_of(&lineage, &own.worktree)?;
        }
        if situation.requests.is_empty()
            && let Some((earlier, requests)) =
                self.last_on_branch(situation.branch.as_deref(), conversation)?
        {
            situation.requests = requests;
            situation.earlier = Some(earlier);
        }
        if situation.requests.is_empty() {
            situation.requests = self.requests_of(&Vec::new(), &project.worktree)?;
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
            situation.plan = self.plan_of(&lineage)?;
            if situation.plan.is_some() {
                work::cut_plans_to_titles(&mut situation.requests);
            }
            if let Some(own) = own {
                situation.choices = self.choices_of(own)?;
            }
            situation.git = git.lines();
        }
        let mut shelf = StoreShelf::new(self, own, self.refs_of(&lineage)?, global)?;
        let digest = digest::build(&situation, &mut shelf, room);
        shelf.finish()?;
        Ok(digest)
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

    pub(crate) fn has_digest_file(&self) -> bool {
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
