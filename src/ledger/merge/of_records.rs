//! Merges the records that another machine has sent.

use super::records::{Head, Record};
use super::{Merge, Merged};
use crate::card::CardId;
use crate::error::Result;
use crate::ledger::ContextLedger;
use crate::store::{Conversation, StoredHandoff};
use crate::time::Time;
use crate::tombstone::Tombstone;

/// Under the caller's lock, and after their tombstones have erased. `here` is this machine's name.
pub fn merge_records(
    ledger: &ContextLedger,
    records: Vec<Record>,
    unknown_there: &[Tombstone],
    here: &str,
) -> Result<Merged> {
    let mut merge = Merge::new(ledger, unknown_there, "");
    for record in records {
        match record {
            Record::Forgotten(_) => {}
            Record::Turn(time) => merge.take_turn(time)?,
            Record::Conversation(head) => merge.take_conversation(head, here)?,
            Record::Work {
                conversation,
                files,
            } => merge.take_work(conversation, &files)?,
            Record::Card { id, story, ties } => {
                merge.take_card(CardId(id.into()), story, &ties)?;
            }
            Record::Message(message) if ledger.workspace.settings.archive.enabled => {
                merge.take_message(message)?;
            }
            Record::Message(_) => {}
            Record::Handoff {
                conversation,
                worktree,
                handoff,
            } => {
                merge.take_handoff(StoredHandoff {
                    conversation,
                    worktree,
                    ..handoff
                })?;
            }
        }
    }
    Ok(merge.merged)
}

/// Merges into a ledger in memory, where a second time must bring no card and no message.
#[cfg(feature = "fuzzing")]
pub fn merge_twice(records: impl Fn() -> Vec<Record>) {
    let env = crate::environment::Environment {
        data_dir: Some("/absent".into()),
        ..Default::default()
    };
    let project = crate::project::Project::outside_git("/absent".into(), &env).unwrap();
    let workspace = crate::ledger::Workspace::new(env, project);
    let ledger = ContextLedger::over(crate::store::Store::in_memory().unwrap(), &workspace);
    let tombstones = super::records::tombstones_in(&records());
    if merge_records(&ledger, records(), &tombstones, "here").is_ok() {
        let before = ledger.store.newest_card_id().unwrap();
        let again = merge_records(&ledger, records(), &tombstones, "here").unwrap();
        assert_eq!(
            (ledger.store.newest_card_id().unwrap(), again.new_messages),
            (before, 0)
        );
    }
}

impl Merge<'_> {
    /// The person's turns there age the cards here too.
    fn take_turn(&self, time: Time) -> Result<()> {
        let clock = self.admission.ledger.clock();
        let last = self.store.tick_before(Time(i64::MAX))?;
        if time <= clock.now && last.is_none_or(|(at, _)| at < time) {
            clock.tick(time)?;
        }
        Ok(())
    }

    fn take_conversation(&mut self, theirs: Head, here: &str) -> Result<()> {
        let own = self.take_head(&theirs)?;
        let is_read_here = own.transcript.is_some() || own.state.is_followed;
        if !is_read_here && own.active_at <= theirs.active_at {
            let mut later = Conversation {
                active_at: theirs.active_at,
                branch: self.admission.screen.branch(theirs.branch),
                worktree: theirs.worktree,
                ..own.clone()
            };
            later.state.intake.ending = theirs.ending;
            later.state.headless = theirs.is_headless;
            later.state.machine = theirs.machine.filter(|name| name != here);
            if later != own {
                self.store.update_conversation(&later)?;
            }
        }
        match theirs.parent {
            Some(parent) => self.take_parent(own.id, parent),
            None => Ok(()),
        }
    }
}
