//! Decides what becomes of a typed command that turns up in a transcript. It is carried out once,
//! by a hook of its own conversation, and only if it was typed just now.

use super::batches::Batch;
use super::intake::Intake;
use super::{LockedConversation, keys};
use crate::card::Author;
use crate::error::Result;
use crate::host::Entry;
use crate::host::typed::Command;
use crate::store::Conversation;
use crate::time::{MINUTE, Time};
use crate::tombstone::Item;
use crate::transcript::{Forward, Transcript};

/// A hook that is killed while it carries out a command holds up the reading for this long.
const LONGEST_HOLD: i64 = MINUTE;
/// A command in a transcript that has rested this long has no hook coming.
const LONGEST_TURN: i64 = 10 * MINUTE;

const LOOKS: usize = 10;
const BETWEEN_LOOKS: std::time::Duration = std::time::Duration::from_millis(40);

/// Who reads a transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listener {
    /// A command, or a hook of another conversation.
    Bystander,
    /// A hook at which all that is unread was said in an earlier run of the client.
    Resuming,
    /// A hook that can tell the person nothing.
    Silent,
    /// The hook that is told of a prompt, which is seldom in the transcript yet.
    BeforePrompt,
    Speaking,
}

fn key_of(conversation: &Conversation, command: &Command) -> i64 {
    keys::of_record(conversation, command.id.as_deref(), command.time)
}

impl Intake<'_> {
    /// It opens an exchange of which nothing is kept, since the reply may repeat its words. Only
    /// `continue` opens one of work.
    pub(super) fn take_command(
        &mut self,
        conversation: &mut Conversation,
        command: Command,
    ) -> Result<()> {
        let key = key_of(conversation, &command);
        let is_copy = self.is_copy(conversation, command.time)?;
        if !command.continues() {
            self.store().withhold_title(conversation.id)?;
        }
        self.open_exchange(conversation)?;
        self.advance(conversation, command.time);
        let intake = &mut conversation.state.intake;
        intake.withholds_replies = !command.continues();
        intake.hear_prompt(key);
        if self.is_new(conversation, key)?
            && !is_copy
            && !self.is_rereading
            && !conversation.state.intake.is_elsewhere
            && !self.admission.screen.holds(Item::Unheard(key))?
        {
            self.command = Some(command);
        }
        Ok(())
    }
}

impl LockedConversation<'_> {
    /// A turn as short as a command's can end before the client has written its prompt.
    pub fn await_command(&mut self) -> Result<()> {
        for _ in 0..LOOKS {
            if self.command.is_some() || !self.conversation.state.commands.is_awaited {
                break;
            }
            self.unlocked(|| std::thread::sleep(BETWEEN_LOOKS))?;
            self.catch_up()?;
        }
        Ok(())
    }

    pub(super) fn is_held(&self) -> bool {
        let until = self.conversation.state.commands.held_until;
        until.is_some_and(|until| until.0.abs_diff(self.ledger.now().0) <= LONGEST_HOLD as u64)
    }

    /// Whether the command that ends a batch is left for a hook that can carry it out.
    pub(super) fn leaves_command(&self, transcript: &Transcript, batch: &Batch) -> Result<bool> {
        let state = &self.conversation.state;
        let may_be_due = match self.listener {
            Listener::Silent => true,
            Listener::Bystander => {
                let is_recent = self.ledger.now().0 - transcript.modified.0 < LONGEST_TURN;
                state.is_followed && !state.has_ended && is_recent
            }
            Listener::Resuming | Listener::BeforePrompt | Listener::Speaking => false,
        };
        Ok(may_be_due && self.is_last_prompt(transcript, batch.cursor.offset, &batch.reader)?)
    }

    /// For a command that has just been read for the first time.
    pub(super) fn is_due(&self, transcript: &Transcript) -> Result<bool> {
        let Conversation {
            cursor,
            reader,
            state,
            ..
        } = &self.conversation;
        let has_past = state.commands.has_unread_past;
        match self.listener {
            Listener::BeforePrompt if has_past => Ok(false),
            Listener::BeforePrompt | Listener::Speaking => Ok(state.is_followed && !has_past
                || self.is_last_prompt(transcript, cursor.offset, reader)?),
            Listener::Bystander | Listener::Resuming | Listener::Silent => Ok(false),
        }
    }

    /// It is listed beside the database first, so that not even damage has it run twice.
    pub(super) fn hold_for(&mut self, command: Command) -> Result<()> {
        let key = key_of(&self.conversation, &command);
        self.ledger.eraser().keep_out([Item::Unheard(key)])?;
        let until = Time(self.ledger.now().0 + LONGEST_HOLD);
        self.conversation.state.commands.held_until = Some(until);
        self.command = Some(command);
        Ok(())
    }

    /// Whether the person says nothing after `offset`.
    fn is_last_prompt(&self, transcript: &Transcript, offset: u64, reader: &str) -> Result<bool> {
        let is_prompt = |entry: Entry| match entry {
            Entry::Message(message) => message.text.author() == Author::User,
            other => matches!(other, Entry::Command(_)),
        };
        let mut forward = Forward::new(transcript, self.host, offset, reader)?;
        let mut entries = Vec::new();
        while forward.read(&mut entries)? {
            if entries.drain(..).any(is_prompt) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
