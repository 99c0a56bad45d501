//! Following one conversation: take the lock, catch up on its transcript, change its state, commit.

mod batches;
mod catch_up;
mod commands;
mod discovery;
mod forgotten_elsewhere;
mod forks;
mod handoff;
mod harvested_text;
mod intake;
mod keys;
mod lookup;
mod measure;
mod moves;
mod reading;
mod renames;
mod rewinds;
mod switch;
mod takeover;
mod turn_files;

pub use self::catch_up::Harvester;
pub use self::commands::Listener;
pub use self::discovery::{Past, Skip};
pub use self::forgotten_elsewhere::OtherList;
pub use self::handoff::{HandoffReport, Handoffs};
use self::harvested_text::text_hash;
pub use self::lookup::{Conversations, Lineage, Selected};
pub use self::measure::Measured;
use crate::digest::Digest;
use crate::error::Result;
use crate::host::{Host, Session};
use crate::ledger::ContextLedger;
use crate::project::Project;
use crate::store::{Conversation, Point, PointKind, Transaction};
use crate::time::Time;

/// A conversation, loaded under the ledger's write lock. Changes count once it is committed.
pub struct LockedConversation<'a> {
    pub ledger: &'a ContextLedger,
    pub host: &'static dyn Host,
    pub conversation: Conversation,
    /// A compaction turned up in the transcript that no hook had announced.
    pub compacted: bool,
    pub listener: Listener,
    /// A typed command that is due. The reading has stopped behind it.
    pub command: Option<crate::host::typed::Command>,
    /// What `.context/digest.md` gets once the lock is given up.
    pub digest_copy: Option<String>,
    /// The conversation as the database has it.
    stored: Conversation,
    transaction: Transaction<'a>,
}

impl<'a> Conversations<'a> {
    /// Locks the ledger and loads a conversation, which is created if it is new.
    pub fn lock(
        &self,
        host: &'static dyn Host,
        session: &Session,
    ) -> Result<LockedConversation<'a>> {
        self.lock_in(&self.ledger.workspace.project, host, session)
    }

    fn lock_in(
        &self,
        project: &Project,
        host: &'static dyn Host,
        session: &Session,
    ) -> Result<LockedConversation<'a>> {
        let ledger = self.ledger;
        let transaction = ledger.store.begin()?;
        let stored = self.known_or_new(project, host.profile().name, &session.id)?;
        let mut conversation = stored.clone();
        ledger
            .workspace
            .inherit_off(&mut conversation, &session.id)?;
        let session = &stored.correct(session);
        if session.transcript != stored.transcript {
            conversation.transcript.clone_from(&session.transcript);
            conversation.state.machine = None;
            if !ledger.store.is_in_memory() {
                ledger
                    .workspace
                    .list_transcript(host, session, &project.folder);
            }
        }
        Ok(LockedConversation {
            ledger,
            host,
            conversation,
            compacted: false,
            listener: Listener::Bystander,
            command: None,
            digest_copy: None,
            stored,
            transaction,
        })
    }

    /// Makes a change that is not worth failing over.
    pub fn try_update(
        &self,
        host: &'static dyn Host,
        session: &Session,
        change: impl FnOnce(&mut LockedConversation) -> Result<()>,
    ) {
        let update = || {
            let mut locked = self.lock(host, session)?;
            // The hooks of its turn date a known conversation, and doing it again costs three
            // pages.
            if locked.conversation.active_at == Time::default() {
                locked.touch();
            }
            change(&mut locked)?;
            locked.commit()
        };
        if let Err(error) = update() {
            self.ledger.workspace.log.failure("error", error);
        }
    }
}

impl LockedConversation<'_> {
    /// Makes this the project's newest conversation.
    pub fn touch(&mut self) {
        self.conversation.active_at = self.ledger.now();
        self.conversation.state.has_ended = false;
    }

    /// Counts a prompt that is about to be sent.
    pub fn announce_prompt(&mut self, prompt: &str) {
        let state = &mut self.conversation.state;
        let is_recorded = state.intake.last_reply.is_none()
            && state.intake.last_prompt == Some(text_hash(prompt));
        state.activity.announce_prompt(is_recorded);
    }

    /// Counts what a hook gives the model, for `stats`.
    pub fn count_injected(&mut self, text: &str) -> Result<()> {
        let tokens = crate::text::tokens::estimate(text);
        self.conversation.state.given.tokens += tokens;
        self.ledger.store.add_injected(self.ledger.now(), tokens)
    }

    pub fn plot(&self, kind: PointKind, tokens: Option<u64>) -> Result<()> {
        let point = Point {
            exchange: self.conversation.state.activity.current(),
            kind,
            time: self.ledger.now(),
            tokens,
        };
        self.ledger.store.plot(self.conversation.id, point)
    }

    fn save(&self) -> Result<()> {
        if self.conversation == self.stored {
            Ok(())
        } else {
            self.ledger.store.update_conversation(&self.conversation)
        }
    }

    /// The digest that it would get after a compaction, without git and the archive.
    pub fn digest_as_it_stands(&self) -> Result<Digest> {
        self.ledger
            .composer()
            .plain_digest_of(Some(&self.conversation))
    }

    /// Commits what there is, and waits for something without holding up other hooks.
    pub fn unlocked<T>(&mut self, wait: impl FnOnce() -> T) -> Result<T> {
        let store = &self.ledger.store;
        self.save()?;
        let outcome = store.unlocked(wait)?;
        // Another hook of this conversation may have had the lock meanwhile.
        self.stored = store.conversation(self.stored.id)?.unwrap_or_default();
        self.conversation = self.stored.clone();
        Ok(outcome)
    }

    pub fn commit(self) -> Result<Conversation> {
        let now = self.ledger.now();
        if self.conversation.active_at == now {
            self.ledger.store.date_conversations_before(now)?;
        }
        self.save()?;
        self.transaction.commit()?;
        if let Some(digest) = &self.digest_copy {
            self.ledger.workspace.write_digest_file(digest);
        }
        Ok(self.conversation)
    }
}
