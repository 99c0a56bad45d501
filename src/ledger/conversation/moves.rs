//! A conversation that moves between projects. Each turn belongs to the one in which it was said.

use super::harvested_text::HarvestedText;
use super::intake::Intake;
use super::{LockedConversation, keys};
use crate::error::Result;
use crate::host::{Message, Session};
use crate::ledger::Workspace;
use crate::store::Conversation;
use crate::transcript::{self, Transcript};

impl Workspace {
    pub(super) fn began_in_anothers(&self, transcript: &Transcript) -> Result<bool> {
        let folder = transcript
            .recognise()?
            .and_then(|(_, origin)| origin.folder);
        Ok(folder.is_some_and(|folder| self.is_anothers(&folder)))
    }
}

impl Conversation {
    /// What a payload says of it, with the known transcript if the one that it names is not there.
    pub fn correct(&self, session: &Session) -> Session {
        let is_there = |path: &std::path::PathBuf| transcript::length_of(path).is_some();
        let is_wrong = match (&session.transcript, &self.transcript) {
            (Some(named), Some(known)) => named != known && !is_there(named) && is_there(known),
            (named, _) => named.is_none(),
        };
        let mut session = session.clone();
        if is_wrong {
            session.transcript.clone_from(&self.transcript);
        }
        session
    }
}

impl LockedConversation<'_> {
    /// Before a transcript's first record. One that names another project and never moves here was
    /// put here by the person, and is taken whole.
    pub(super) fn find_where_it_began(&mut self, transcript: &Transcript) -> Result<()> {
        let workspace = &self.ledger.workspace;
        if workspace.began_in_anothers(transcript)? {
            let moves = transcript.moves(self.host)?;
            let intake = &mut self.conversation.state.intake;
            intake.is_elsewhere |= moves.iter().any(|to| workspace.project_at(to).is_some());
            intake.may_repeat_elsewhere = true;
        }
        Ok(())
    }
}

impl Intake<'_> {
    /// Whether a message was said in another project. It is noted, since a fork can repeat it
    /// without the move.
    pub(super) fn is_from_elsewhere(
        &self,
        conversation: &Conversation,
        message: &Message<HarvestedText>,
    ) -> Result<bool> {
        let intake = &conversation.state.intake;
        let key = || keys::elsewhere(keys::of_message(conversation, message, 0));
        if intake.is_elsewhere {
            self.store().mark_seen(key(), conversation.id)?;
            return Ok(true);
        }
        Ok(intake.may_repeat_elsewhere && self.store().shower_of(key())?.is_some())
    }
}
