//! The one way out of the ledger. Forgetting names tombstones, and a sweep then holds all that is
//! stored against them. A merge and `archive.keep_days` erase by the same sweep.

mod copies;
mod sweep;
mod targets;

use self::sweep::Sweep;
pub use self::sweep::{Plan, Quoted, drop_quotations};
pub use self::targets::Forgettable;
use super::screen::Screen;
use super::{ContextLedger, Patience};
use crate::error::Result;
use crate::project::forgotten;
use crate::time::{HOUR, Time};
use crate::tombstone::{HashKey, Item, Tombstone};

/// The entry of `meta` with the hour up to which cards and handoffs have expired.
const EXPIRED: &str = "expired";

pub struct Eraser<'a> {
    pub(super) ledger: &'a ContextLedger,
}

impl Eraser<'_> {
    /// What [`Self::forget`] would do.
    pub fn plan(&self, target: &Forgettable) -> Result<Plan> {
        self.take_in_the_rest()?;
        let aim = targets::aim(self.ledger, target, self.key()?)?;
        let screen = Screen::of(&self.ledger.store, &aim.tombstones);
        let mut plan = Sweep::new(self.ledger, screen, aim.plan).look()?;
        if let Some(global) = self.global_reached_by(target)? {
            plan.add_cards_of(global.eraser().plan(target)?);
        }
        Ok(plan)
    }

    /// Erases from the database, its index and its free pages, and from the files that quote it.
    pub fn forget(&self, target: &Forgettable) -> Result<Plan> {
        self.take_in_the_rest()?;
        self.ledger.upkeep().salvage_set_aside()?;
        let transaction = self.ledger.store.begin()?;
        let aim = targets::aim(self.ledger, target, self.key()?)?;
        self.record(&aim.tombstones)?;
        for mut running in aim.running {
            running.state.intake.withholds_replies = true;
            self.ledger.store.update_conversation(&running)?;
        }
        transaction.commit()?;
        let mut plan = self.sweep(aim.plan)?;
        if let Some(global) = self.global_reached_by(target)? {
            plan.add_cards_of(global.eraser().forget(target)?);
        }
        copies::remove_leftovers(&self.ledger.workspace);
        Ok(plan)
    }

    /// What the transcripts still hold must not come later.
    fn take_in_the_rest(&self) -> Result<()> {
        self.ledger.harvester().catch_up_on_recent(None)?;
        self.ledger.harvester().read_backlog(u64::MAX)?;
        self.finish()
    }

    /// A text goes from the person's cards for every project too.
    fn global_reached_by(&self, target: &Forgettable) -> Result<Option<ContextLedger>> {
        let workspace = &self.ledger.workspace;
        match (target, workspace.global()) {
            (Forgettable::Text(_), Ok(global))
                if !workspace.is_global() && global.project.has_ledger() =>
            {
                ContextLedger::open_in(&global, Patience::Command).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The key for new tombstones: one that the ledger has, or else a new one.
    fn key(&self) -> Result<HashKey> {
        let own = self
            .ledger
            .store
            .tombstone_keys()?
            .into_iter()
            .find_map(|key| key.0);
        match own {
            Some(key) => Ok(HashKey(Some(key))),
            None => Ok(HashKey(Some(self.ledger.store.random()?))),
        }
    }

    /// Lists words that were never taken in and never are to be. The caller holds the write lock.
    pub fn keep_out(&self, items: impl IntoIterator<Item = Item>) -> Result<()> {
        let key = self.key()?;
        let tombstone = |item| Tombstone::new(item, self.ledger.now(), key);
        self.record(&Vec::from_iter(items.into_iter().map(tombstone)))
    }

    fn record(&self, tombstones: &[Tombstone]) -> Result<()> {
        forgotten::append(&self.ledger.workspace.project.state_dir, tombstones)?;
        self.ledger.index_tombstones()?;
        Ok(())
    }

    /// Takes over another ledger's tombstones. Returns what went.
    pub fn erase_by(&self, theirs: &[Tombstone]) -> Result<Plan> {
        let store = &self.ledger.store;
        let transaction = store.begin()?;
        self.ledger.index_tombstones()?;
        let mut news = Vec::new();
        for tombstone in theirs {
            if store.forgotten_at(tombstone.item)? < Some(tombstone.time) {
                news.push(*tombstone);
            }
        }
        self.record(&news)?;
        transaction.commit()?;
        self.sweep(Plan::default())
    }

    /// Completes an erasing that was cut short.
    pub fn finish(&self) -> Result<()> {
        let state_dir = &self.ledger.workspace.project.state_dir;
        self.ledger.store.catch_up_on_tombstones(state_dir)?;
        self.sweep(Plan::default())?;
        Ok(())
    }

    /// The tombstones count as swept only at the end, so that a kill leaves them for the next sweep.
    fn sweep(&self, plan: Plan) -> Result<Plan> {
        let store = &self.ledger.store;
        let tombstones = store.unswept_tombstones()?;
        if tombstones.is_empty() {
            return Ok(plan);
        }
        let mut sweep = Sweep::new(self.ledger, Screen::of(store, &tombstones), plan);
        sweep.erase()?;
        store.scrub()?;
        let (mut plan, screen) = sweep.finish();
        plan.out_of_reach =
            copies::erase(&self.ledger.workspace, &screen, plan.has_changed_cards())?;
        let transaction = store.begin()?;
        store.mark_swept(&tombstones)?;
        transaction.commit()?;
        Ok(plan)
    }

    /// Whether `archive.keep_days` has anything to erase.
    pub fn is_expiry_due(&self) -> Result<bool> {
        let store = &self.ledger.store;
        let Some(oldest) = self.ledger.oldest_kept() else {
            return Ok(false);
        };
        Ok(!store.messages_before(oldest, 1)?.is_empty()
            || store.meta(EXPIRED)? != Some(hour_of(oldest)))
    }

    /// Erases up to `limit` messages and as many cards that are past their age, under the caller's
    /// lock. Returns how many things went.
    pub fn expire(&self, limit: usize) -> Result<usize> {
        let store = &self.ledger.store;
        let Some(oldest) = self.ledger.oldest_kept() else {
            return Ok(0);
        };
        let mut screen = Screen::of(store, &[]);
        screen.oldest_kept = Some(oldest);
        let mut sweep = Sweep::new(self.ledger, screen, Plan::default());
        // No index gives the cards by their age, so they are looked through once an hour.
        let looks_at_cards = store.meta(EXPIRED)? != Some(hour_of(oldest));
        let (erased, is_done) = sweep.erase_expired(oldest, limit, looks_at_cards)?;
        if looks_at_cards && is_done {
            store.set_meta(EXPIRED, &hour_of(oldest))?;
        }
        Ok(erased)
    }
}

fn hour_of(time: Time) -> String {
    (time.0 / HOUR).to_string()
}
