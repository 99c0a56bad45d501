//! What the person has had another ledger forget of a conversation. It stays out of this one too.

use std::cell::OnceCell;
use std::path::PathBuf;

use memchr::memmem;

use super::LockedConversation;
use crate::error::Result;
use crate::ledger::Workspace;
use crate::project::{forgotten, known_transcripts, registry};
use crate::tombstone::{Item, Tombstone};

/// Another ledger's list of what was forgotten.
pub struct OtherList {
    folder: PathBuf,
    /// Its list of transcripts, as it is written.
    transcripts: Vec<u8>,
    /// It was of this project's folder, so a fork here may repeat what it had.
    is_near: bool,
    tombstones: OnceCell<Vec<Tombstone>>,
}

impl OtherList {
    fn all(workspace: &Workspace) -> Vec<Self> {
        let own = &workspace.project;
        let root = own.main_root();
        let others = registry::all(&workspace.env).into_iter();
        let others = others.map(|it| (it.state_dir, it.root == root));
        let erased = forgotten::of_erased_ledgers(&workspace.env).map(|folder| (folder, true));
        others
            .chain(erased)
            .filter(|(folder, _)| {
                *folder != own.ledger_home
                    && *folder != own.state_dir
                    && forgotten::path(folder).exists()
            })
            .map(|(folder, is_near)| Self {
                transcripts: known_transcripts::content(&folder),
                folder,
                is_near,
                tombstones: OnceCell::new(),
            })
            .collect()
    }

    fn tombstones(&self) -> Result<&[Tombstone]> {
        match self.tombstones.get() {
            Some(read) => Ok(read),
            None => {
                let read = forgotten::read(&self.folder, 0)?;
                Ok(self.tombstones.get_or_init(|| read))
            }
        }
    }
}

impl LockedConversation<'_> {
    /// They hold only while its transcript is read, since the same words may be wanted in others.
    pub(super) fn forgotten_elsewhere(&mut self) -> Result<Vec<Tombstone>> {
        let ledger = self.ledger;
        let state = &mut self.conversation.state;
        let is_met_late = self.conversation.cursor.offset == 0 && !state.is_followed;
        let mut found = Vec::new();
        if !is_met_late && !state.intake.is_forgotten_elsewhere {
            return Ok(found);
        }
        let session = &self.conversation.session;
        let quoted = serde_json::json!(session).to_string();
        for list in ledger
            .other_lists
            .get_or_init(|| OtherList::all(&ledger.workspace))
        {
            let is_listed = memmem::find(&list.transcripts, quoted.as_bytes()).is_some();
            if !is_listed && !list.is_near {
                continue;
            }
            let mut ended = None;
            for tombstone in list.tombstones()? {
                let counts = match tombstone.item {
                    Item::Conversation(_) => {
                        let key = tombstone.key;
                        let known = ended.filter(|(known, _)| *known == key);
                        let own =
                            known.unwrap_or_else(|| (key, Item::conversation(session).keyed(key)));
                        ended = Some(own);
                        tombstone.item == own.1
                    }
                    Item::Message(_) | Item::Saying(_) | Item::Unheard(_) => true,
                    _ => is_listed,
                };
                found.extend(counts.then_some(*tombstone));
            }
        }
        state.intake.is_forgotten_elsewhere = !found.is_empty();
        Ok(found)
    }
}
