//! Takes git's answer for a digest, and has ties follow the files that git has seen renamed.

use super::LockedConversation;
use crate::error::Result;
use crate::ledger::admit::{Admission, Origin};
use crate::project::git;
use crate::text::secrets;

impl LockedConversation<'_> {
    /// Returns the lines for the digest. It gives up the lock for as long as it waits.
    pub fn hear_git(&mut self, mut asked: git::Summary) -> Result<Vec<String>> {
        let ledger = self.ledger;
        let project = &ledger.workspace.project;
        let git = if asked.is_ready() {
            asked.answer()
        } else {
            self.unlocked(|| asked.answer())?
        };
        // The commit up to which this worktree's renames were followed.
        let entry = format!("head:{}", project.worktree);
        let last = ledger.store.meta(&entry)?;
        let mut renames = Vec::new();
        if let Some(head) = git.head.filter(|head| last.as_ref() != Some(head)) {
            if ledger.store.has_ties()? {
                renames = self.unlocked(|| git::renames_since(&project.root, last.as_deref()))?;
            }
            ledger.store.set_meta(&entry, &head)?;
        }
        renames.extend(git.staged_renames);
        if !renames.is_empty() {
            let screen = Admission::new(ledger, Origin::Present)?.screen;
            for [old, new] in renames.iter().filter(|[_, new]| screen.keeps_path(new)) {
                ledger.store.follow_rename(old, &secrets::redacted(new))?;
            }
        }
        Ok(git.lines)
    }
}
