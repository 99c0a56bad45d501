//! A conversation that is taken back, and a branch that only seemed to be.

use std::collections::HashSet;
use std::ops::Range;

use super::harvested_text::HarvestedText;
use super::intake::Intake;
use super::keys;
use crate::card::{Author, State};
use crate::error::Result;
use crate::event::What;
use crate::host::{Entry, Message};
use crate::store::Conversation;
use crate::store::conversation_state::{LeftBranch, remember};
use crate::transcript::Transcript;

/// Each is looked at with every prompt.
const MAX_LEFT_BRANCHES: usize = 4;

impl Intake<'_> {
    /// Notes where a new prompt stands. A second prompt after the same record means that the first
    /// was taken back, until its branch goes on, as it does in a second terminal.
    pub(super) fn follow_prompt(
        &self,
        conversation: &mut Conversation,
        prompt: &Message<HarvestedText>,
    ) -> Result<()> {
        let Some(parent) = prompt.parent.as_ref().filter(|_| prompt.opens_exchange()) else {
            return Ok(());
        };
        let point = keys::within(conversation, "after", parent);
        let position = conversation.state.intake.messages;
        let earlier = self.store().mark_point(point, conversation.id, position)?;
        let Some(first) = earlier.filter(|&first| first < position) else {
            return self.resume_branch(conversation, parent);
        };
        self.rewind(conversation, first..position)?;

        let (Some(id), Some(transcript)) = (&prompt.id, transcript_of(conversation)?) else {
            return Ok(());
        };
        if let Some(tip) = transcript.branch_left_by(id, parent, conversation.cursor.offset)? {
            let branches = &mut conversation.state.intake.left_branches;
            if branches.len() == MAX_LEFT_BRANCHES {
                branches.remove(0);
            }
            branches.push(LeftBranch {
                tip,
                positions: first..position,
            });
        }
        Ok(())
    }

    pub(super) fn take_point(
        &self,
        conversation: &Conversation,
        name: &str,
        id: Option<String>,
    ) -> Result<()> {
        let point = keys::point(conversation, name);
        let next = conversation.state.intake.messages + 1;
        let store = self.store();
        if let Some(id) = id
            && store
                .mark_seen(keys::within(conversation, "point", &id), conversation.id)?
                .is_none()
        {
            return store.move_point(point, conversation.id, next);
        }
        store.mark_point(point, conversation.id, next)?;
        Ok(())
    }

    /// The host says that the conversation was taken back to a point.
    pub(super) fn take_rewind(
        &self,
        conversation: &mut Conversation,
        to: &str,
        id: &str,
    ) -> Result<()> {
        let key = keys::within(conversation, "rewound", id);
        let is_new = self.store().mark_seen(key, conversation.id)?.is_none();
        if (is_new || self.is_rereading)
            && let Some(first) = self.store().position_at(keys::point(conversation, to))?
        {
            self.rewind(conversation, first..conversation.state.intake.messages + 1)?;
        }
        Ok(())
    }

    /// For a transcript that has lost its end, on a host whose rewinds do that. It was taken back to
    /// the first point that is gone.
    pub(super) fn take_cut(
        &self,
        conversation: &mut Conversation,
        transcript: &Transcript,
    ) -> Result<()> {
        if transcript.recognise()?.is_none() {
            return Ok(());
        }
        let mut left = HashSet::new();
        transcript.each_entry(conversation.host(), |entry| {
            if let Entry::Point { name, .. } = entry {
                left.insert(keys::point(conversation, &name));
            }
            true
        })?;
        let points = self.store().points_of(conversation.id)?.into_iter();
        let (kept, gone): (Vec<_>, Vec<_>) = points.partition(|(key, _)| left.contains(key));
        let last_kept = kept.iter().map(|&(_, position)| position).max();
        let gone = gone.iter().map(|&(_, position)| position);
        match gone.filter(|&position| Some(position) >= last_kept).min() {
            Some(first) => self.rewind(conversation, first..conversation.state.intake.messages + 1),
            None => Ok(()),
        }
    }

    fn rewind(&self, conversation: &mut Conversation, positions: Range<u64>) -> Result<()> {
        self.store()
            .set_rewound(conversation.id, positions.clone(), true)?;
        let what = What::Rewound(positions.clone());
        let event = self.event(conversation, Author::User, None, positions.end, what);
        for id in self
            .store()
            .cards_at(conversation.id, positions.start..u64::MAX)?
        {
            let old = self.store().card_row(id)?;
            let was_pin = old.life.pinned && old.life.state == State::Live;
            if self
                .admission
                .change(old, event.clone())?
                .card
                .life
                .is_rewound
                && was_pin
            {
                remember(&mut conversation.state.notices.news.rewound_pins, [id]);
            }
        }
        Ok(())
    }

    fn resume_branch(&self, conversation: &mut Conversation, parent: &str) -> Result<()> {
        if conversation.state.intake.left_branches.is_empty() {
            return Ok(());
        }
        let Some(transcript) = transcript_of(conversation)? else {
            return Ok(());
        };
        for branch in std::mem::take(&mut conversation.state.intake.left_branches) {
            if !transcript.mentions(parent, &branch.tip)? {
                conversation.state.intake.left_branches.push(branch);
                continue;
            }
            let position = conversation.state.intake.messages;
            let what = What::Resumed(branch.positions.clone());
            let event = self.event(conversation, Author::User, None, position, what);
            for id in self
                .store()
                .cards_at(conversation.id, branch.positions.clone())?
            {
                self.admission
                    .change(self.store().card_row(id)?, event.clone())?;
            }
            self.store()
                .set_rewound(conversation.id, branch.positions, false)?;
        }
        Ok(())
    }
}

fn transcript_of(conversation: &Conversation) -> Result<Option<Transcript>> {
    match &conversation.transcript {
        Some(path) => Transcript::open_if_present(path),
        None => Ok(None),
    }
}
