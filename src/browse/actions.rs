//! What the screen does to cards, and how each step is taken back.

use super::screen::{Mode, Row, Screen};
use crate::card::{Author, Card, CardId, Kind, State};
use crate::error::{Error, Result};
use crate::ledger::{Change, Forgettable, Remedy, Subject};
use crate::text::{self, count};

/// The changes that take one step back.
pub type Undo = Vec<(CardId, Change)>;

impl Screen {
    fn card(&self) -> Result<Card> {
        match self.row() {
            Some(Row::Card(card)) => Ok((**card).clone()),
            _ => Err(Error::invalid(
                "this is no card. Press c to make one of a line of yours",
                "",
            )),
        }
    }

    fn change(&mut self, id: CardId, change: Change, inverse: Change) -> Result<()> {
        self.with_home(id, |home| home.editor().change(&[id], change))?;
        self.undos.push(vec![(id, inverse)]);
        self.note_change(format!("{} {id}.", text::capitalised(change.name())))
    }

    pub fn toggle_pin(&mut self) -> Result<()> {
        match self.card()? {
            Card {
                id, pinned: true, ..
            } => self.change(id, Change::Unpinned, Change::Pinned),
            Card { id, .. } => self.change(id, Change::Pinned, Change::Unpinned),
        }
    }

    /// A closed card is made live again.
    pub fn toggle_closed(&mut self) -> Result<()> {
        let card = self.card()?;
        let closing = if card.kind.is_closable() {
            Change::Done
        } else {
            Change::Retired
        };
        match card.state {
            State::Live => self.change(card.id, closing, Change::Restored),
            _ => self.change(card.id, Change::Restored, closing),
        }
    }

    /// Does what the chosen matter's command would.
    pub fn settle(&mut self) -> Result<()> {
        let Some(Row::Matter(matter, _)) = self.row() else {
            return Ok(());
        };
        match matter.remedy.clone() {
            Remedy::Retire(id) => self.change(id, Change::Retired, Change::Restored),
            Remedy::AddConstraint(words) => {
                let card = self.ledger.add(Kind::Constraint, &words)?;
                self.undos.push(vec![(card.id, Change::Retired)]);
                self.rows.remove(self.place);
                self.note_change(format!("Added constraint {}.", card.id))
            }
        }
    }

    pub fn begin_edit(&mut self) -> Result<()> {
        let card = self.card()?;
        let text = text::visible(&card.text);
        self.mode = Mode::Editing {
            card: card.id,
            cursor: text.len(),
            text,
        };
        Ok(())
    }

    pub fn save_edit(&mut self, id: CardId, text: &str) -> Result<()> {
        let card = self.with_home(id, |home| home.editor().edit(id, text))?;
        self.mode = Mode::Choosing;
        if card.id == id {
            return Ok(());
        }
        self.undos
            .push(vec![(card.id, Change::Retired), (id, Change::Restored)]);
        let notice = format!("Replaced {id} with {}.", card.id);
        self.rows.insert(self.place, Row::Card(card.into()));
        self.note_change(notice)
    }

    pub fn undo(&mut self) -> Result<()> {
        let steps = self
            .undos
            .pop()
            .ok_or_else(|| Error::invalid("there is nothing to undo", ""))?;
        let mut said = Vec::new();
        for (id, change) in steps {
            self.with_home(id, |home| home.editor().change(&[id], change))?;
            said.push(format!("{change} {id}"));
        }
        self.note_change(format!("Undone: {}.", said.join(", ")))
    }

    fn chosen_to_forget<T>(
        &self,
        work: impl FnOnce(&crate::ledger::ContextLedger, &Forgettable) -> Result<T>,
    ) -> Result<T> {
        let subject = self
            .row()
            .and_then(Row::subject)
            .ok_or_else(|| Error::invalid("nothing is chosen", ""))?;
        let target = Forgettable::Subject(subject.clone());
        match subject {
            Subject::Card(id) => self.with_home(id, |home| work(home, &target)),
            _ => work(&self.ledger, &target),
        }
    }

    pub fn ask_to_forget(&mut self) -> Result<()> {
        let plan = self.chosen_to_forget(|ledger, target| ledger.eraser().plan(target))?;
        self.mode = Mode::Forgetting(format!(
            "Forget {} and {}, and cut it out of {} more? There is no undo.",
            count(plan.cards.len() as u64, "card"),
            count(plan.messages.len() as u64, "message"),
            plan.cut_messages.len()
        ));
        Ok(())
    }

    pub fn forget(&mut self) -> Result<()> {
        let plan = self.chosen_to_forget(|ledger, target| ledger.eraser().forget(target))?;
        self.undos.retain(|steps| {
            steps
                .iter()
                .all(|(id, _)| plan.cards.iter().all(|card| card.id != *id))
        });
        // An excerpt may still hold the words.
        self.rows
            .retain(|row| !matches!(row, Row::Hit(hit) if plan.cut_messages.contains(&hit.id)));
        self.note_change(format!("Forgot it. {}", plan.out_of_reach.join(" ")))
    }

    /// Offers the sentences that the person wrote in the exchange on the screen.
    pub fn begin_picking(&mut self) -> Result<()> {
        let own = self
            .shown
            .messages
            .iter()
            .filter(|message| message.author == Author::User);
        let sentences = own
            .flat_map(|message| message.text.lines())
            .flat_map(|line| line.split_inclusive(". "));
        let lines: Vec<_> = sentences
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect();
        if lines.is_empty() {
            return Err(Error::invalid("this exchange holds no line of yours", ""));
        }
        self.mode = Mode::Picking { lines, place: 0 };
        Ok(())
    }

    pub fn make_card(&mut self, kind: Kind, line: &str) -> Result<()> {
        let newest = self.ledger.catalog().extent()?.newest_card;
        let card = self.ledger.add(kind, line)?;
        self.mode = Mode::Choosing;
        if card.id > newest {
            self.undos.push(vec![(card.id, Change::Retired)]);
        }
        let notice = format!("Added {} {}.", kind.noun(), card.id);
        self.rows.insert(self.place, Row::Card(card.into()));
        self.note_change(notice)
    }
}
