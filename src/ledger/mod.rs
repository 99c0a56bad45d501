//! The engine: a project's ledger, and everything that is done with it.

mod adopt;
mod archive;
mod backup;
mod cards;
mod compose;
mod conversation;
mod forget;
mod global;
mod queries;
mod recall;
mod rehearsal;
mod stats;
mod upkeep;
mod workspace;

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

pub use adopt::projects::{KnownProject, Whereabouts};
pub use archive::reading::{Hit, Shown, Subject, Summary};
pub use archive::upkeep::Slice;
pub use cards::edit::changed;
pub use cards::portable;
pub use cards::selection::Selection;
pub use compose::{DigestRequest, View};
pub use conversation::{HandoffReport, HarvestedText, LockedConversation, Measured, Selected};
pub use conversation::{Past, Skip};
pub use forget::{Forgettable, Plan};
pub use queries::Snapshot;
pub use stats::Stats;
pub use upkeep::curate::Round;
pub use upkeep::delivery::Delivery;
pub use upkeep::rounds;
pub use workspace::Workspace;

// The shapes of what is stored. The store itself is reached only through the ledger.
pub use crate::store::conversation_state::ConversationState;
pub use crate::store::{
    ArchivedMessage, Change, Conversation, Filter, HistoryEntry, Match, MessageFilter, Patience,
    Point, PointKind,
};

use self::cards::life_cycle::CardWriter;
use crate::card::Card;
use crate::config::Settings;
use crate::environment::Environment;
use crate::error::Result;
use crate::project::Project;
use crate::store::Store;
use crate::time::Time;

const WEIGHTS: &str = "weights";

/// One project's cards.
///
/// It opens the same database that the hooks and the `ledger` command use, with the same settings,
/// and is safe to use beside them.
pub struct ContextLedger {
    pub(crate) workspace: Arc<Workspace>,
    store: Store,
    /// A hook or a command happens at one moment. A program that keeps the ledger open does not.
    follows_clock: bool,
    /// Lines of transcripts that could not be read since it was opened.
    pub(crate) skipped_lines: Cell<u64>,
}

impl ContextLedger {
    /// Opens the ledger of the project that `folder` lies in, and creates it if there is none.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let env = Environment::from_process();
        let project = Project::locate(folder.as_ref(), &env)?;
        Ok(Self {
            follows_clock: true,
            ..Self::open_in(&Workspace::for_writing(env, project), Patience::Command)?
        })
    }

    pub(crate) fn open_in(workspace: &Arc<Workspace>, patience: Patience) -> Result<Self> {
        let ledger = Self::open_without_rescoring(workspace, patience)?;
        ledger.apply_weights()?;
        Ok(ledger)
    }

    /// For work that must not create a ledger. Where there is none, an empty one stands in.
    pub(crate) fn open_to_look(workspace: &Arc<Workspace>, patience: Patience) -> Result<Self> {
        if workspace.project.has_ledger() {
            Self::open_in(workspace, patience)
        } else {
            Ok(Self::over(Store::in_memory()?, workspace))
        }
    }

    /// Opens without bringing the scores up to date, for work that does not rank.
    pub(crate) fn open_without_rescoring(
        workspace: &Arc<Workspace>,
        patience: Patience,
    ) -> Result<Self> {
        Ok(Self::over(
            Store::open(&workspace.project.database(), patience)?,
            workspace,
        ))
    }

    fn over(store: Store, workspace: &Arc<Workspace>) -> Self {
        Self {
            store,
            workspace: workspace.clone(),
            follows_clock: false,
            skipped_lines: Cell::new(0),
        }
    }

    pub(crate) fn following_the_clock(self) -> Self {
        Self {
            follows_clock: true,
            ..self
        }
    }

    pub(crate) fn now(&self) -> Time {
        if self.follows_clock {
            Time::now()
        } else {
            self.workspace.env.now
        }
    }

    fn writer(&self) -> CardWriter<'_> {
        CardWriter {
            store: &self.store,
            weights: &self.workspace.settings.weights,
            now: self.now(),
        }
    }

    /// Scores are stored, so a change of the weights has to be carried into every card.
    fn apply_weights(&self) -> Result<()> {
        let spelt =
            |settings: &Settings| serde_json::to_string(&settings.weights).unwrap_or_default();
        let wanted = spelt(&self.workspace.settings);
        if self
            .store
            .meta(WEIGHTS)?
            .unwrap_or_else(|| spelt(&Settings::default()))
            == wanted
        {
            return Ok(());
        }
        let transaction = self.store.begin()?;
        // Until the last card is done, no weights describe the stored scores.
        self.store.set_meta(WEIGHTS, "")?;
        let mut last = None;
        while let page = self.store.cards_after(&Filter::default(), last, 1000)?
            && !page.is_empty()
        {
            for card in &page {
                self.store.set_rank(card.id, self.writer().rank(card))?;
            }
            last = page.last().map(|card| card.id);
            self.store.yield_if_due()?;
        }
        self.store.set_meta(WEIGHTS, &wanted)?;
        transaction.commit()
    }

    /// Every live card, oldest first.
    pub fn cards(&self) -> Result<Vec<Card>> {
        self.store.cards(&Filter::LIVE)
    }

    /// Up to `limit` live cards that hold all the words of `query`, best first. A query is plain
    /// text.
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<Card>> {
        self.find(query, Match::AllWords, &Filter::LIVE, limit)
    }

    pub(crate) fn find(
        &self,
        query: &str,
        matching: Match,
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<Card>> {
        if self.store.has_bare_refs()? {
            self.freshen_archive()?;
        }
        let _view = self.store.begin_reading()?;
        self.store
            .search(query, matching, filter, limit)?
            .into_iter()
            .map(|id| self.store.card(id))
            .collect()
    }
}
