//! Brings in a file of cards.

use serde::Serialize;

use super::Editor;
use crate::card::{Author, CardId, Kind, Scope, State};
use crate::error::Result;
use crate::event::{Change, Event, Saying, What, Wording};
use crate::ledger::admit::{Admission, Origin};
use crate::ledger::portable::Portable;
use crate::text;
use crate::time::Time;

const BRANCH_BYTES: usize = 255;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Imported {
    pub new_cards: u64,
    /// Earlier imports that the file now calls done, retired or superseded.
    pub closed: u64,
    /// Those that it had closed, and now calls live.
    pub reopened: u64,
    pub unchanged: u64,
    /// Those of the unchanged that the file calls closed, and that the person has made their own.
    pub conflicts: Vec<CardId>,
}

impl Editor<'_> {
    /// Stores cards unpinned and untrusted. Those without a time get `undated`.
    pub fn import(
        &self,
        cards: impl Iterator<Item = Result<Portable>>,
        undated: Time,
    ) -> Result<Imported> {
        self.ledger.workspace.check_enabled()?;
        let store = &self.ledger.store;
        let mut imported = Imported::default();
        let transaction = store.begin()?;
        let mut admission = Admission::new(self.ledger, Origin::Command)?;
        for card in cards {
            self.import_one(&admission, card?, undated, &mut imported)?;
            if store.should_yield() {
                store.yield_lock()?;
                admission = Admission::new(self.ledger, Origin::Command)?;
            }
        }
        transaction.commit()?;
        Ok(imported)
    }

    fn import_one(
        &self,
        admission: &Admission,
        line: Portable,
        undated: Time,
        imported: &mut Imported,
    ) -> Result<()> {
        let now = self.ledger.now();
        let Portable {
            kind,
            text,
            state,
            time,
            branch,
        } = line;
        let saying = Saying {
            is_marked: kind != Kind::Request && (kind != Kind::FileRef || text.contains(' ')),
            branch: branch.map(|branch| text::head(&branch, BRANCH_BYTES).to_owned()),
            ..Saying::default()
        };
        // Its date is the file's word, and must not put it before what was said here.
        let saying = Event {
            order: now,
            ..Event::new(
                time.unwrap_or(undated).min(now),
                Author::Import,
                What::Said(saying),
            )
        };
        // Somebody else's request is in no conversation of ours, so no digest carries it.
        let scope = Scope::of(kind, &self.ledger.workspace.project.worktree, Some(""));
        let Some(said) = admission.say(Wording { kind, scope, text }, saying)? else {
            imported.unchanged += 1;
            return Ok(());
        };
        let change = Event::new(now, Author::Import, What::Asked(Change::to(state)));
        let card = admission.change(said.card, change)?.card;
        match (said.before.map(|before| before.state), card.life.state) {
            (None, _) => imported.new_cards += 1,
            (Some(before), after) if before == after => {
                imported.unchanged += 1;
                imported
                    .conflicts
                    .extend((after == State::Live && state != after).then_some(card.id));
            }
            (_, State::Live) => imported.reopened += 1,
            _ => imported.closed += 1,
        }
        Ok(())
    }
}
