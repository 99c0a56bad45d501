//! One run for one ledger: what it receives, and then what it sends.

use std::sync::Arc;

use super::folder::Listed;
use super::machine::Channel;
use super::progress::{Depth, Progress};
use super::{Errand, Link, sentence};
use crate::error::Result;
use crate::ledger::{ContextLedger, Patience, Workspace};

pub struct Exchange<'a> {
    pub link: &'a mut Link,
    pub workspace: &'a Arc<Workspace>,
    pub channel: Channel,
    /// Of its own files in the folder.
    pub place: String,
    pub depth: Depth,
    pub progress: Progress,
    saved: Progress,
}

impl<'a> Exchange<'a> {
    pub fn new(link: &'a mut Link, workspace: &'a Arc<Workspace>, channel: Channel) -> Self {
        let progress = Progress::load(&workspace.project.state_dir, &channel.id);
        Self {
            place: format!("{}/{}", link.machine.id, channel.id),
            depth: Depth::allowed_by(&workspace.settings),
            saved: progress.clone(),
            link,
            workspace,
            channel,
            progress,
        }
    }

    pub fn run(
        link: &'a mut Link,
        workspace: &'a Arc<Workspace>,
        channel: Channel,
        errand: Errand,
        ready: impl FnOnce(),
    ) -> Result<()> {
        let mut exchange = Self::new(link, workspace, channel);
        let outcome = exchange.carry_out(errand, ready);
        exchange.progress.failure = outcome.as_ref().err().map(sentence);
        outcome.and(exchange.save())
    }

    pub fn save(&mut self) -> Result<()> {
        if self.progress != self.saved {
            self.progress.save(&self.workspace.project.state_dir)?;
            self.saved = self.progress.clone();
        }
        Ok(())
    }

    fn carry_out(&mut self, errand: Errand, ready: impl FnOnce()) -> Result<()> {
        let own = self.link.folder.list(&self.place)?;
        let ledger = if self.workspace.project.has_ledger() {
            ContextLedger::open_without_rescoring(self.workspace, Patience::Command)?
        } else if self.workspace.is_global() && !self.unread(&own)?.is_empty() {
            self.workspace.global_for_writing()?
        } else {
            return Ok(());
        };

        self.check_list_of_changes(&ledger)?;
        self.check_own_files(&own, errand == Errand::Thorough)?;
        ready();
        // Files that are written anew must not repeat what another machine has forgotten.
        if errand != Errand::Send || self.must_rewrite(&ledger)? {
            self.receive(&ledger, &own)?;
        }
        self.send(&ledger, own)
    }

    /// A database that was begun anew has to read everything again, its own files too.
    fn check_list_of_changes(&mut self, ledger: &ContextLedger) -> Result<()> {
        let store = &ledger.store;
        if store.changes_epoch()?.as_ref() == Some(&self.progress.epoch)
            && store.last_change()? >= self.progress.sent_until
        {
            return Ok(());
        }
        let transaction = store.begin()?;
        let epoch = store.start_listing_changes()?;
        transaction.commit()?;
        let old = std::mem::take(&mut self.progress);
        self.progress.channel = old.channel;
        self.progress.serial = old.serial;
        self.progress.peers = old.peers;
        self.progress.epoch = epoch;
        Ok(())
    }

    fn check_own_files(&mut self, listed: &[Listed], reads_them: bool) -> Result<()> {
        for (name, &bytes) in &self.progress.own {
            let found = listed.binary_search_by(|it| it.name.cmp(name));
            let is_whole = found.is_ok_and(|at| listed[at].bytes == bytes)
                && (!reads_them
                    || matches!(self.link.folder.read(&self.place, name)?, Some(Ok(_))));
            if !is_whole {
                self.progress.published = None;
            }
        }
        Ok(())
    }
}
