//! One conversation takes over the work of another, of any host.

use super::{Conversations, LockedConversation};
use crate::error::{Error, Result};
use crate::host::Ending;
use crate::store::{Conversation, ConversationFilter};
use crate::time::{DAY, MINUTE, Time};
use crate::transcript::Transcript;

/// Where a client's process cannot be seen, a turn that writes nothing for this long has lost it.
const LONGEST_SILENCE: i64 = 30 * MINUTE;
/// An unfinished conversation is looked for among so many last ones.
const RECENT: usize = 32;

impl Conversation {
    /// Why its last turn was not finished, if it was not and no longer runs.
    pub fn ending(&self, now: Time) -> Option<Ending> {
        let state = &self.state;
        let is_silent = || {
            let transcript = self
                .transcript
                .as_deref()
                .and_then(|it| Transcript::open(it).ok());
            let last = transcript.map_or(self.active_at, |it| it.modified.max(self.active_at));
            now.0 - last.0 > LONGEST_SILENCE
        };
        let is_gone = || match state.client {
            _ if state.has_ended => true,
            Some(id) => !self.host().profile().client.runs_as(id),
            None => is_silent(),
        };
        let is_abandoned = || state.is_in_turn && !state.intake.is_answered && is_gone();
        state
            .intake
            .ending
            .or_else(|| is_abandoned().then_some(Ending::ClientGone))
    }
}

impl Conversations<'_> {
    /// The others at which a person sat in this worktree, the newest first.
    fn beside(&self, own: &Conversation) -> Result<Vec<Conversation>> {
        let worktree = &self.ledger.workspace.project.worktree;
        let mut recent = self
            .ledger
            .store
            .conversations_with_words(&ConversationFilter::default(), RECENT)?;
        recent.retain(|it| it.id != own.id && it.worktree == *worktree);
        if recent.iter().any(|it| !it.state.headless) {
            recent.retain(|it| !it.state.headless || it.state.intake.ending.is_some());
        }
        Ok(recent)
    }

    /// One that was left unfinished within a day, unless another has been had since.
    pub fn unfinished_before(&self, own: &Conversation) -> Result<Option<(Conversation, Ending)>> {
        let now = self.ledger.now();
        let mut last_begun = None;
        for other in self
            .beside(own)?
            .into_iter()
            .take_while(|it| now.0 - it.active_at.0 < DAY)
        {
            let is_open = !other.state.is_taken_over && last_begun < Some(other.id);
            last_begun = last_begun.max(Some(other.id));
            if let Some(ending) = is_open.then(|| other.ending(now)).flatten() {
                return Ok(Some((other, ending)));
            }
        }
        Ok(None)
    }

    /// The one with this name. Without a name it is the one that `own` continues already, or else an
    /// unfinished one, or else the last.
    pub fn to_continue(&self, own: &Conversation, name: Option<&str>) -> Result<Conversation> {
        let found = match (name, own.state.continues) {
            (Some(name), _) => Some(self.called(name)?),
            (None, Some(id)) => self.ledger.store.conversation(id)?,
            (None, None) => match self.unfinished_before(own)? {
                Some((unfinished, _)) => Some(unfinished),
                None => self.beside(own)?.into_iter().next(),
            },
        };
        let cause = match found {
            Some(other) if other.id == own.id => "that is this very conversation",
            Some(other) => return Ok(other),
            None => "this worktree has no other conversation to continue",
        };
        Err(Error::invalid(
            cause,
            "`ledger conversations` lists them with their ids.",
        ))
    }
}

impl LockedConversation<'_> {
    /// From now on its digests hold that one's work too. Returns that one.
    pub fn take_over(&mut self, name: Option<&str>) -> Result<Conversation> {
        let (ledger, session) = (self.ledger, self.conversation.session.clone());
        // A turn that failed has had no hook at its end.
        self.unlocked(|| ledger.harvester().catch_up_on_recent(Some(&session)))??;
        let mut other = ledger
            .conversations()
            .to_continue(&self.conversation, name)?;
        other.state.is_taken_over = true;
        ledger.store.update_conversation(&other)?;
        self.conversation.state.continues = Some(other.id);
        Ok(other)
    }
}
