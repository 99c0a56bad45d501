//! Erases a whole ledger.

use std::fs;
use std::path::Path;

use crate::error::{IoContext, Result};
use crate::files;
use crate::ledger::{Patience, Workspace};
use crate::project::digest_file::DigestFile;
use crate::project::{clones, forgotten, known_transcripts, last_id, registry};
use crate::store::Store;
use crate::tombstone::{HashKey, Item, Tombstone};

impl Workspace {
    /// Those of the checkouts that are there.
    pub(super) fn digest_files(&self) -> Vec<DigestFile> {
        let roots = self.project.worktree_roots(&self.env).into_iter();
        let checkouts = roots
            .filter(|root| root.exists())
            .filter_map(|root| self.project_at(&root));
        checkouts.map(|it| DigestFile::of(&it)).collect()
    }

    pub(super) fn remove_folder(&self, state_dir: &Path) -> Result<()> {
        clones::drop_those_of(state_dir, &self.env)?;
        fs::remove_dir_all(state_dir).context("remove", state_dir)?;
        registry::unregister(state_dir, &self.env)
    }

    /// A project that is still there keeps its settings, since one of them may be "off".
    pub fn erase_ledger(&self, is_orphan: bool) -> Result<()> {
        self.forget_its_conversations()?;
        let project = &self.project;
        if is_orphan {
            return self.remove_folder(&project.state_dir);
        }
        for copy in self.digest_files() {
            copy.empty()?;
        }
        files::remove(&last_id::path(&project.database()))?;
        for path in project.stored_files() {
            let removed = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            removed.context("remove", &path)?;
        }
        registry::unregister(&project.state_dir, &self.env)
    }

    /// Their transcripts stay, and no ledger may take from them what they have said so far.
    fn forget_its_conversations(&self) -> Result<()> {
        let Some(list) = forgotten::of_erased_ledgers(&self.env) else {
            return Ok(());
        };
        let listed = known_transcripts::newest(&self.project, usize::MAX).into_iter();
        let mut sessions: Vec<_> = listed.map(|it| (it.session, self.env.now)).collect();
        // A damaged ledger is erased too.
        let store = Store::open(&self.project.database(), Patience::Command);
        let stored = store.and_then(|store| store.recent_conversations(u32::MAX));
        sessions.extend(
            stored
                .into_iter()
                .flatten()
                .map(|it| (it.session, it.active_at.max(self.env.now))),
        );
        sessions.sort();
        sessions.dedup();
        let known = forgotten::read(&list, 0)?.first().map(|it| it.key);
        let key = known.unwrap_or(HashKey(Some(u64::from_le_bytes(files::random()?))));
        let tombstone =
            |(session, time): &(String, _)| Tombstone::new(Item::conversation(session), *time, key);
        files::create_private_dir(&list)?;
        forgotten::append(&list, &Vec::from_iter(sessions.iter().map(tombstone)))
    }
}
