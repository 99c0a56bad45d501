//! A conversation that repeats another. Its copies change nothing: the original has given them.

use std::collections::HashMap;

use super::harvested_text::text_hash;
use super::intake::Intake;
use super::keys;
use crate::error::Result;
use crate::host::{Entry, Fork, Host, Kept, Session};
use crate::store::Conversation;
use crate::store::conversation_state::Copying;
use crate::time::{SECOND, Time};
use crate::transcript::Transcript;

impl Intake<'_> {
    /// Copies under new ids are taken only if nothing else is left of the original.
    pub(super) fn take_fork(&self, conversation: &mut Conversation, fork: Fork) -> Result<()> {
        conversation.state.intake.may_repeat_elsewhere = true;
        self.store().withhold_title(conversation.id)?;
        let time = fork.time.unwrap_or_default();
        let Some(of) = fork.of.filter(|of| *of != conversation.session) else {
            if fork.kept == Kept::Times {
                conversation.state.intake.copying = Some(Copying::PerhapsBefore(time));
            }
            return Ok(());
        };
        let workspace = &self.admission.ledger.workspace;
        workspace.inherit_off(conversation, &of)?;
        let known = self
            .store()
            .conversation_named(Some(&conversation.host), &of)?;
        if let Some(parent) = known.as_ref().map(|known| known.id).zip(fork.time) {
            conversation.parent = Some(parent);
        }
        if fork.kept == Kept::Ids {
            return Ok(());
        }
        let was_read = known.as_ref().is_some_and(|known| known.cursor.offset > 0);
        let original = self.transcript_of_original(conversation, &of, known)?;
        conversation.state.intake.copying = match (fork.kept, original) {
            (Kept::Words, Some(original)) => {
                Some(Copying::Next(shared_start(conversation, &original, time)?))
            }
            // The host writes them all as it forks.
            (Kept::Words, None) if was_read => Some(Copying::Before(Time(time.0 + SECOND))),
            (Kept::Words, None) => None,
            (_, None) if !was_read => Some(Copying::PerhapsBefore(time)),
            _ => Some(Copying::Before(time)),
        };
        Ok(())
    }

    /// One of this project that no hook has named is listed, for the next start to catch up on.
    fn transcript_of_original(
        &self,
        fork: &Conversation,
        session: &str,
        known: Option<Conversation>,
    ) -> Result<Option<Transcript>> {
        let workspace = &self.admission.ledger.workspace;
        let is_known = known.is_some();
        let path = known
            .and_then(|known| known.transcript)
            .filter(|it| it.exists());
        let Some(path) = path.or_else(|| workspace.find_transcript(fork.host(), session)) else {
            return Ok(None);
        };
        let transcript = Transcript::open_if_present(&path)?;
        if let Some(transcript) = transcript.as_ref().filter(|_| !is_known)
            && !workspace.began_in_anothers(transcript)?
        {
            let original = Session {
                id: session.to_owned(),
                transcript: Some(path),
                ..Session::default()
            };
            workspace.list_transcript(fork.host(), &original, &fork.folder);
        }
        Ok(transcript)
    }

    /// Whether the next message or command, which has this time, is such a copy.
    pub(super) fn is_copy(
        &self,
        conversation: &mut Conversation,
        time: Option<Time>,
    ) -> Result<bool> {
        let is_first = conversation.state.intake.last_time.is_none();
        if let Some(time) = time.filter(|_| is_first) {
            let beginning = keys::of_beginning(conversation, time);
            let original = self.store().mark_seen(beginning, conversation.id)?;
            if let Some(Copying::PerhapsBefore(forked)) = conversation.state.intake.copying
                && let Some(original) = original.filter(|&it| it != conversation.id)
            {
                conversation.state.intake.copying = Some(Copying::Before(forked));
                self.adopt_parent(conversation, original, forked)?;
            }
        }
        let copying = &mut conversation.state.intake.copying;
        *copying = match *copying {
            Some(Copying::Before(forked)) if time.is_some_and(|time| time < forked) => *copying,
            Some(Copying::Next(left)) => left.checked_sub(1).map(Copying::Next),
            _ => None,
        };
        Ok(copying.is_some())
    }

    /// Marks a message as seen, and returns whether it is new. One that another conversation showed
    /// first is a copy, which makes that conversation this one's parent.
    pub(super) fn is_new(&self, conversation: &mut Conversation, key: i64) -> Result<bool> {
        let owner = self.store().mark_seen(key, conversation.id)?;
        let original = owner.filter(|&owner| owner != conversation.id);
        conversation.state.intake.is_copied_turn = original.is_some();
        if let Some(original) = original {
            self.adopt_parent(conversation, original, self.time(conversation))?;
        }
        Ok(owner.is_none())
    }

    fn adopt_parent(
        &self,
        conversation: &mut Conversation,
        parent: crate::store::ConversationId,
        until: Time,
    ) -> Result<()> {
        if conversation.parent.is_none_or(|(known, _)| known != parent) {
            let original = self.store().conversation(parent)?.unwrap_or_default();
            let workspace = &self.admission.ledger.workspace;
            workspace.inherit_off(conversation, &original.session)?;
            self.store().withhold_title(conversation.id)?;
        }
        conversation.parent = Some((parent, until));
        Ok(())
    }
}

/// How many messages and commands a fork has in common with its original, from their start. It may
/// repeat the turns that were undone before it, or leave them out.
fn shared_start(fork: &Conversation, original: &Transcript, forked: Time) -> Result<usize> {
    let Some(path) = &fork.transcript else {
        return Ok(0);
    };
    let own = Sayings::of(&Transcript::open(path)?, fork.host(), forked)?.all;
    let Sayings { all, standing } = Sayings::of(original, fork.host(), forked)?;
    let shared = |theirs: Vec<i64>| {
        own.iter()
            .zip(theirs)
            .take_while(|(own, it)| *own == it)
            .count()
    };
    Ok(shared(all).max(shared(standing)))
}

/// The hashes of a transcript's messages and commands.
#[derive(Default)]
struct Sayings {
    all: Vec<i64>,
    /// Those that had been said and not undone at some time.
    standing: Vec<i64>,
}

impl Sayings {
    fn of(transcript: &Transcript, host: &dyn Host, until: Time) -> Result<Self> {
        let mut sayings = Self::default();
        let mut points = HashMap::new();
        // A rewind has no time, so it counts once something that follows it does.
        let mut undone_from = None;
        transcript.each_entry(host, |entry| {
            let (words, time) = match &entry {
                Entry::Message(message) => (message.text.as_str(), message.time),
                Entry::Command(command) => (command.words.as_str(), command.time),
                Entry::Point { name, .. } => {
                    points.insert(name.clone(), undone_from.unwrap_or(sayings.standing.len()));
                    return true;
                }
                Entry::Rewind { to, .. } => {
                    undone_from = points.get(to).copied().or(undone_from);
                    return true;
                }
                _ => return true,
            };
            sayings.all.push(text_hash(words));
            if time <= Some(until) {
                sayings
                    .standing
                    .truncate(undone_from.take().unwrap_or(usize::MAX));
                sayings.standing.push(text_hash(words));
            }
            true
        })?;
        Ok(sayings)
    }
}
