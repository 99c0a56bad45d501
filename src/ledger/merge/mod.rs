//! The one merge, behind restoring, adopting, repairing and syncing.
//!
//! It erases by the source's tombstones and then admits its records. The result is the same in any
//! order, and doing it again changes nothing, so it can be cut short.

mod of_ledger;
mod of_records;
pub mod records;

use std::collections::HashMap;

pub use self::of_ledger::{Source, merge};
pub use self::of_records::merge_records;
#[cfg(feature = "fuzzing")]
pub use self::of_records::merge_twice;
use self::records::Head;
use super::ContextLedger;
use super::admit::{Admission, Admitted, Archived, Origin};
use super::erase::Plan;
use super::screen::{Screen, Story};
use crate::card::{CardId, Kind, Scope};
use crate::error::Result;
use crate::store::{
    ArchivedMessage, Conversation, ConversationId, FileUse, Store, StoredHandoff, Tie,
};
use crate::time::Time;
use crate::tombstone::Tombstone;

/// What came in.
#[derive(Default)]
pub struct Merged {
    pub cards: u64,
    /// Those of them that are new here, or stand otherwise now.
    pub changed_cards: u64,
    pub new_messages: u64,
    /// What went because it was forgotten there.
    pub erased: Plan,
    /// It holds words that are forgotten here, or may.
    pub is_behind: bool,
}

struct Merge<'a> {
    admission: Admission<'a>,
    store: &'a Store,
    /// The worktree here that the source's main checkout has become.
    main_checkout: &'a str,
    /// From their numbers to ours.
    conversations: HashMap<ConversationId, ConversationId>,
    /// The one that was last asked for.
    current: Conversation,
    merged: Merged,
}

impl<'a> Merge<'a> {
    /// What a source holds in spite of a tombstone that it knows was said anew, or is what a cut
    /// left. So only those that are `unknown_there` count.
    fn new(ledger: &'a ContextLedger, unknown_there: &[Tombstone], main_checkout: &'a str) -> Self {
        let screen = Screen::of(&ledger.store, unknown_there);
        Self {
            admission: Admission::through(ledger, screen, Origin::Merged),
            store: &ledger.store,
            main_checkout,
            conversations: HashMap::new(),
            current: Conversation::default(),
            merged: Merged {
                is_behind: !unknown_there.is_empty(),
                ..Merged::default()
            },
        }
    }

    fn ours(&self, theirs: ConversationId) -> ConversationId {
        self.conversations.get(&theirs).copied().unwrap_or_default()
    }

    fn turn_to(&mut self, theirs: ConversationId) -> Result<()> {
        let id = self.ours(theirs);
        if self.current.id != id {
            self.current = self.store.conversation(id)?.unwrap_or_default();
        }
        Ok(())
    }

    fn worktree(&self, theirs: &str) -> String {
        if theirs.is_empty() {
            self.main_checkout
        } else {
            theirs
        }
        .to_owned()
    }

    /// Returns the conversation as it was here.
    fn take_head(&mut self, theirs: &Head) -> Result<Conversation> {
        let ledger = self.admission.ledger;
        let project = &ledger.workspace.project;
        let own = ledger
            .conversations()
            .known_or_new(project, &theirs.host, &theirs.session)?;
        self.conversations.insert(theirs.id, own.id);
        self.current = Conversation::default();
        for branch in &theirs.branches {
            if self.admission.screen.keeps_path(branch) {
                self.store.put_branch(own.id, branch)?;
            }
        }
        if theirs.is_title_withheld {
            self.store.withhold_title(own.id)?;
        }
        let is_later = own.active_at < theirs.active_at;
        if let Some(title) = theirs.title.clone()
            && (is_later
                || self
                    .store
                    .title(own.id)?
                    .is_none_or(|own| title.is_chosen && !own.is_chosen))
        {
            let dated = Conversation {
                active_at: theirs.active_at,
                ..own.clone()
            };
            self.admission.title(&dated, title)?;
        }
        Ok(own)
    }

    fn take_parent(
        &self,
        id: ConversationId,
        (parent, until): (ConversationId, Time),
    ) -> Result<()> {
        let mut own = self.store.conversation(id)?.unwrap_or_default();
        if own.parent.is_none() && self.conversations.contains_key(&parent) {
            own.parent = Some((self.ours(parent), until));
            self.store.update_conversation(&own)?;
        }
        Ok(())
    }

    fn take_work(&mut self, theirs: ConversationId, files: &[FileUse]) -> Result<()> {
        self.turn_to(theirs)?;
        for file in files {
            if self
                .admission
                .screen
                .keeps_use(&self.current.session, file)?
            {
                self.store.put_file_use(self.current.id, file)?;
            }
        }
        Ok(())
    }

    /// A new card keeps its id if this ledger has given out none as high.
    fn take_card(&mut self, id: CardId, story: Story, ties: &[Tie]) -> Result<Option<CardId>> {
        let Some(mut story) = self.admission.screen.card(story)? else {
            return Ok(None);
        };
        if story.wording.scope == Scope::of(Kind::Task, "", None) {
            story.wording.scope = Scope::of(Kind::Task, self.main_checkout, None);
        }
        if self.store.card_row_by_key(story.wording.key())?.is_none() {
            self.store.skip_ids_below(id.0)?;
        }
        let Some(Admitted { card, before }) = self.admission.unite(story)? else {
            return Ok(None);
        };
        self.merged.changed_cards += u64::from(before.as_ref() != Some(&card.life));
        for tie in ties {
            if tie.breadth > 0 && self.admission.screen.keeps_path(&tie.path) {
                self.store.put_tie(card.id, tie)?;
            }
        }
        Ok(Some(card.id))
    }

    fn take_message(&mut self, theirs: ArchivedMessage) -> Result<()> {
        self.turn_to(theirs.conversation)?;
        let message = ArchivedMessage {
            conversation: self.current.id,
            ..theirs
        };
        let archived = self.admission.message(message, &self.current, None)?;
        self.merged.new_messages += u64::from(archived == Archived::New);
        Ok(())
    }

    fn take_handoff(&mut self, theirs: StoredHandoff) -> Result<()> {
        self.turn_to(theirs.conversation)?;
        let handoff = StoredHandoff {
            conversation: self.current.id,
            worktree: self.worktree(&theirs.worktree),
            ..theirs
        };
        self.admission.handoff(handoff, &self.current.session)?;
        Ok(())
    }
}
