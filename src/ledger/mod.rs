//! The engine: a project's ledger, and everything that is done with it.
//!
//! Words come in only through [`admit`], leave only through [`erase`], and pass from one ledger to
//! another only through [`merge`].

mod admit;
mod adopt;
mod archive;
mod backup;
pub mod blame;
mod cards;
mod clock;
mod compose;
mod conversation;
mod copy;
mod erase;
mod explain;
mod find;
mod global;
pub mod merge;
mod screen;
mod stats;
pub mod sync;
#[cfg(test)]
mod tests;
mod upkeep;
mod workspace;

use std::cell::{Cell, OnceCell};
use std::path::Path;
use std::sync::Arc;

pub use adopt::projects::{KnownProject, Whereabouts};
pub use adopt::{Adopted, Kin};
pub use archive::reading::{Hit, Shown, Subject};
pub use archive::upkeep::Slice;
pub use cards::edit::changed;
pub use cards::portable;
pub use cards::selection::Selection;
pub use compose::{DigestRequest, View};
pub use conversation::{
    HandoffReport, Listener, LockedConversation, Measured, Past, Selected, Skip,
};
pub use erase::{Forgettable, Plan, Quoted};
pub use stats::{Snapshot, Stats};
pub use upkeep::curate::Round;
pub use upkeep::delivery::Delivery;
pub use upkeep::review::{Matter, Remedy};
pub use upkeep::rounds;
pub use workspace::Workspace;

// The shapes of what is stored. The store itself is reached only through the ledger.
pub use crate::event::Change;
pub use crate::rank::wanted::Match;
pub use crate::store::conversation_state::{ConversationState, Cue, remember};
pub use crate::store::{
    ArchivedMessage, Conversation, ConversationFilter, Filter, HistoryEntry, MessageFilter,
    Patience, Point, PointKind,
};

use self::clock::Clock;
use crate::card::{Card, CardId, Kind};
use crate::digest::Digest;
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::store::Store;
use crate::time::{DAY, Time};
use crate::tombstone::HashKey;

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
    other_lists: OnceCell<Vec<conversation::OtherList>>,
    /// Holds a throwaway copy, and goes after the store.
    _folder: Option<tempfile::TempDir>,
}

impl ContextLedger {
    /// Opens the ledger of the project that `folder` lies in, and creates it if there is none.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let env = Environment::from_process();
        let project = Project::locate(folder.as_ref(), &env)?;
        let workspace = Workspace::for_writing(env, project);
        Ok(Self::open_in(&workspace, Patience::Command)?.following_the_clock())
    }

    /// Stores a card of the person's, with its secrets redacted. The same text again is the same
    /// card.
    pub fn add(&self, kind: Kind, text: &str) -> Result<Card> {
        self.editor().add(kind, text, false)
    }

    /// Makes a live card claim the budget before all unpinned ones.
    pub fn pin(&self, id: CardId) -> Result<Card> {
        self.editor().change_one(id, Change::Pinned)
    }

    /// Leaves a card to its score again.
    pub fn unpin(&self, id: CardId) -> Result<Card> {
        self.editor().change_one(id, Change::Unpinned)
    }

    /// Keeps a card out of every digest. It stays in the ledger.
    pub fn retire(&self, id: CardId) -> Result<Card> {
        self.editor().change_one(id, Change::Retired)
    }

    /// Makes a card live again.
    pub fn restore(&self, id: CardId) -> Result<Card> {
        self.editor().change_one(id, Change::Restored)
    }

    /// Harvests a transcript of any known host, and returns how many new cards it gave.
    /// Harvesting it again adds only what was written since.
    pub fn harvest(&self, transcript: impl AsRef<Path>) -> Result<u64> {
        self.harvester().harvest_file(transcript.as_ref())
    }

    /// Every live card, oldest first.
    pub fn cards(&self) -> Result<Vec<Card>> {
        self.store.cards(&Filter::LIVE)
    }

    /// Up to `limit` live cards that hold all the words of `query`, best first. A query is plain
    /// text.
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<Card>> {
        self.card_finder()
            .search(query, Match::AllWords, &Filter::LIVE, limit)
    }

    /// The digest that the project's newest conversation would get after a compaction, within
    /// `budget` estimated tokens.
    pub fn digest(&self, budget: u64) -> Result<Digest> {
        let newest = self.conversations().newest()?;
        self.composer().digest_of(newest.as_ref(), budget)
    }
}

/// Gives the ledger a method for each of its parts. A part borrows the ledger and has one job.
macro_rules! parts {
    ($($name:ident: $module:ident::$type:ident,)+) => {
        impl ContextLedger {$(
            pub(crate) fn $name(&self) -> $module::$type<'_> {
                $module::$type { ledger: self }
            }
        )+}
    };
}

parts! {
    blamer: blame::Blamer,
    catalog: cards::Catalog,
    card_finder: find::CardFinder,
    archive: archive::Archive,
    archive_keeper: archive::Keeper,
    composer: compose::Composer,
    accounts: stats::Accounts,
    conversations: conversation::Conversations,
    harvester: conversation::Harvester,
    handoffs: conversation::Handoffs,
    eraser: erase::Eraser,
    upkeep: upkeep::Upkeep,
}

impl ContextLedger {
    pub(crate) fn open_in(workspace: &Arc<Workspace>, patience: Patience) -> Result<Self> {
        let ledger = Self::open_without_rescoring(workspace, patience)?;
        ledger.upkeep().apply_weights()?;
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
        match Store::open(&workspace.project.database(), patience) {
            Err(Error::ReadOnly) if patience == Patience::Command => workspace.copy_to_read(),
            store => Ok(Self::over(store?, workspace)),
        }
    }

    fn over(store: Store, workspace: &Arc<Workspace>) -> Self {
        Self {
            store,
            workspace: workspace.clone(),
            follows_clock: false,
            skipped_lines: Cell::new(0),
            other_lists: OnceCell::new(),
            _folder: None,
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

    fn clock(&self) -> Clock<'_> {
        Clock {
            store: &self.store,
            now: self.now(),
        }
    }

    /// The time before which `archive.keep_days` keeps only marked cards.
    fn oldest_kept(&self) -> Option<Time> {
        let days = self.workspace.settings.archive.keep_days?;
        Some(Time(self.now().0 - days as i64 * DAY))
    }

    /// Under the write lock. Returns the keys that tombstones have.
    fn index_tombstones(&self) -> Result<Vec<HashKey>> {
        self.store
            .index_tombstones(&self.workspace.project.state_dir)
    }
}
