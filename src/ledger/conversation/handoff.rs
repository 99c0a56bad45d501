//! Stores handoffs, and finds the conversation that a report of one belongs to.

use std::path::Path;

use serde_json::json;

use super::harvested_text::text_hash;
use crate::card::{Card, Kind, Scope};
use crate::error::{Error, Result};
use crate::files;
use crate::host::CallOrigin;
use crate::ledger::admit::{Admission, Origin};
use crate::ledger::{ContextLedger, LockedConversation, Selected};
use crate::project::ref_resolver::RefResolver;
use crate::store::conversation_state::AnnouncedCall;
use crate::store::{Conversation, PointKind, StoredHandoff};
use crate::text;
use crate::text::secrets;
use crate::time::HOUR;
use crate::window::handoff::{Input, Output, Sequel, Step};
use crate::window::handoff_messages::{self, KICKOFF_CHARS};

const MAX_FILE_BYTES: u64 = 1 << 20;
const STORED_TEXT_BYTES: usize = 64 * 1024;
const MAX_OPEN_CARDS: usize = 30;
/// A call is looked for in this many recent conversations, and may wait this long for permission.
const CALLERS: u32 = 32;
const CALL_LIFETIME: i64 = 24 * HOUR;

/// The arguments of `handoff_ready`.
pub struct HandoffReport {
    pub sequel: Sequel,
    pub path: Option<String>,
    /// The handoff itself, to be saved at `handoff.path`.
    pub text: Option<String>,
    pub instructions: String,
    pub kickoff: String,
}

/// The hook and the MCP server must make the same one, to find each other's call.
fn hash_of_kickoff(kickoff: &str) -> i64 {
    text_hash(&secrets::redacted(kickoff))
}

pub struct Handoffs<'a> {
    pub(in crate::ledger) ledger: &'a ContextLedger,
}

impl Handoffs<'_> {
    pub fn get(&self, id: Option<i64>) -> Result<Option<StoredHandoff>> {
        id.map_or(Ok(None), |id| self.ledger.store.handoff(id))
    }

    /// The newest of this worktree, or the one whose kickoff waits for its next conversation.
    pub fn last(&self, only_waiting: bool) -> Result<Option<StoredHandoff>> {
        self.ledger
            .store
            .last_handoff(&self.ledger.workspace.project.worktree, only_waiting)
    }

    /// The conversation whose gate saw a call of `handoff_ready`. An MCP server cannot know it by
    /// itself.
    pub fn announcer_of(
        &self,
        origin: &CallOrigin,
        kickoff: &str,
    ) -> Result<Option<(Conversation, AnnouncedCall)>> {
        let hash = hash_of_kickoff(kickoff);
        let is_it = |call: &AnnouncedCall| match origin.call_id.as_ref().zip(call.call_id.as_ref())
        {
            Some((ours, theirs)) => ours == theirs,
            None => call.kickoff_hash == hash && self.ledger.now().0 - call.time.0 < CALL_LIFETIME,
        };
        let announced = |conversation: Conversation| {
            conversation
                .state
                .handoffs
                .announced_call
                .clone()
                .filter(is_it)
                .map(|call| (conversation, call))
        };
        Ok(self
            .ledger
            .store
            .recent_conversations(CALLERS)?
            .into_iter()
            .filter_map(announced)
            .max_by_key(|(_, call)| call.time))
    }

    pub fn report_ready(
        &self,
        selected: &Selected,
        ready: &HandoffReport,
    ) -> Result<StoredHandoff> {
        let mut locked = self
            .ledger
            .conversations()
            .lock(selected.host, &selected.session)?;
        let handoff = locked.report_ready(ready)?;
        locked.commit()?;
        Ok(handoff)
    }

    /// The kickoff as a prompt. `saved` says how old it is, for a conversation that did not write
    /// it.
    pub fn kickoff_prompt(&self, handoff: &StoredHandoff, saved: bool) -> String {
        let is_intact = self
            .read_handoff_file(&handoff.path)
            .is_ok_and(|(_, text)| text::cut_bytes(&text, STORED_TEXT_BYTES) == handoff.text);
        let place = match is_intact {
            true => format!("The handoff is in {}.", text::one_line(&handoff.path)),
            false => "The handoff file has changed since; `context-ledger handoff resume` prints \
                this one."
                .to_owned(),
        };
        let age = saved.then(|| {
            format!(
                "(Kickoff of an earlier conversation, saved {}.) ",
                handoff.time.age(self.ledger.now())
            )
        });
        handoff_messages::kickoff(
            &handoff.kickoff,
            &format!("{}{place}", age.unwrap_or_default()),
        )
    }

    /// The path relative to the worktree, and the text without its secrets.
    fn read_handoff_file(&self, path: &str) -> Result<(String, String)> {
        let project = &self.ledger.workspace.project;
        let found = [&project.root, &project.folder]
            .map(|base| base.join(path))
            .into_iter()
            .find(|full| full.is_file());
        let missing = || {
            Error::invalid(
                format!("the handoff file {path} is missing"),
                "Write it first, then report ready.",
            )
        };
        let outside = || {
            Error::invalid(
                format!("the handoff file {path} is outside the project"),
                "Write it inside the project.",
            )
        };
        let full = found.ok_or_else(missing)?;
        let relative = RefResolver::new(project)
            .inside(&full)
            .ok_or_else(outside)?;
        let content =
            secrets::redacted(&files::read_text(&full, MAX_FILE_BYTES)?.ok_or_else(missing)?);
        Ok((relative, content))
    }

    /// Writes `handoff.path` and no other file, and follows no link on the way.
    fn write_handoff_file(&self, content: &str) -> Result<()> {
        let root = &self.ledger.workspace.project.root;
        let relative = Path::new(&self.ledger.workspace.settings.handoff_path);
        if let Some(link) = relative
            .ancestors()
            .find(|part| !part.as_os_str().is_empty() && root.join(part).is_symlink())
        {
            return Err(Error::invalid(
                format!("{} is a link", link.display()),
                "Write the file yourself, and give handoffPath.",
            ));
        }
        let path = root.join(relative);
        if let Some(folder) = path.parent() {
            files::create_private_dir(folder)?;
        }
        files::replace(&path, content.as_bytes())
    }
}

impl LockedConversation<'_> {
    /// The one way into the handoff's state machine. Whatever the machine asks for is logged.
    pub fn advance_handoff(&mut self, input: Input) -> Option<Output> {
        let handoff = &mut self.conversation.state.handoff;
        let output = handoff.advance(input)?;
        let fields = json!({ "step": handoff.step, "did": format!("{output:?}") });
        self.ledger.workspace.log.record("handoff", fields);
        Some(output)
    }

    pub fn announce_call(&mut self, call_id: Option<String>, kickoff: &str, by_subagent: bool) {
        let kickoff_hash = hash_of_kickoff(kickoff);
        self.conversation.state.handoffs.announced_call = Some(AnnouncedCall {
            call_id,
            kickoff_hash,
            by_subagent,
            time: self.ledger.now(),
        });
        self.touch();
    }

    /// The wrap-up procedure with the open tasks and questions, within the budget.
    pub fn wrap_up_prompt(&self) -> Result<String> {
        let open = |kind| {
            self.ledger.store.ranked(
                &Scope::of(kind, &self.conversation.worktree, None),
                kind,
                None,
                MAX_OPEN_CARDS,
            )
        };
        let pinned = self
            .ledger
            .store
            .pins(0, 10 * MAX_OPEN_CARDS)?
            .into_iter()
            .filter(|pin| pin.kind.is_closable());
        let cards: Vec<Card> = pinned
            .chain(open(Kind::Task)?)
            .chain(open(Kind::OpenQuestion)?)
            .collect();
        let mut room = self.ledger.workspace.room(self.host);
        Ok(handoff_messages::wrap_up(
            &self.ledger.workspace.settings,
            &cards,
            |line| room.take_line(line),
        ))
    }

    fn report_ready(&mut self, ready: &HandoffReport) -> Result<StoredHandoff> {
        let ledger = self.ledger;
        ledger.workspace.check_enabled()?;
        if self.conversation.state.switch.is_off {
            return Err(Error::invalid(
                "the ledger is off in this conversation",
                "Only the person can turn it on.",
            ));
        }
        let kickoff = ready.kickoff.trim().to_owned();
        if text::one_line(&kickoff).is_empty() {
            return Err(Error::invalid(
                "the kickoff is empty",
                "Give a prompt that names the first next step.",
            ));
        }
        if [&kickoff, &ready.instructions]
            .iter()
            .any(|text| text.chars().count() > KICKOFF_CHARS)
        {
            let cause = format!(
                "the kickoff or the instructions are longer than {KICKOFF_CHARS} characters"
            );
            return Err(Error::invalid(
                cause,
                "Keep them short, and put the detail in the handoff.",
            ));
        }
        let usual = &ledger.workspace.settings.handoff_path;
        let given = ready.text.as_deref().filter(|text| !text.trim().is_empty());
        let admission = Admission::new(ledger, Origin::Command)?;
        let path = match given {
            Some(text) => {
                let mut text = secrets::redacted(text);
                admission.screen.cut_from_prose(&mut text);
                let text = self.without_private(&text);
                ledger.handoffs().write_handoff_file(&text)?;
                usual
            }
            None => ready.path.as_ref().unwrap_or(usual),
        };
        let (path, mut text) = ledger.handoffs().read_handoff_file(path)?;
        // A cut for its length must not leave the start of a forgotten text.
        admission.screen.cut_from_prose(&mut text);
        if path == *usual
            && let Err(error) = ledger.workspace.project.hide_from_git(usual)
        {
            ledger.workspace.log.failure("error", error);
        }
        let handoff = StoredHandoff {
            id: 0,
            conversation: self.conversation.id,
            worktree: ledger.workspace.project.worktree.clone(),
            time: ledger.now(),
            waiting: ready.sequel == Sequel::End,
            path,
            instructions: self.without_private(ready.instructions.trim()),
            kickoff: self.without_private(&kickoff),
            text: text::cut_bytes(&self.without_private(&text), STORED_TEXT_BYTES).into(),
        };
        let forgotten = || Error::invalid("this conversation was forgotten", "Report ready again.");
        let handoff = admission
            .handoff(handoff, &self.conversation.session)?
            .ok_or_else(forgotten)?;
        self.plot(PointKind::Handoff, None)?;
        let state = &mut self.conversation.state;
        state.handoffs.own = Some(handoff.id);
        state.handoffs.announced_call = None;
        self.advance_handoff(Input::Reported(ready.sequel));
        Ok(handoff)
    }

    fn without_private(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.conversation.state.intake.echoes.cut_from(&mut text);
        text
    }

    /// This conversation's newest handoff.
    pub fn own_handoff(&self) -> Result<Option<StoredHandoff>> {
        self.ledger
            .handoffs()
            .get(self.conversation.state.handoffs.own)
    }

    /// Leaves the kickoff of a handoff that is ready for the next conversation.
    pub fn save_ready_handoff(&self) -> Result<()> {
        let state = &self.conversation.state;
        match state.handoffs.own {
            Some(id) if state.handoff.step == Step::Ready => {
                self.ledger.store.set_waiting(id, true)
            }
            _ => Ok(()),
        }
    }

    /// Offers this conversation the saved handoff of its worktree, if a person sits at it and has
    /// not typed yet.
    pub fn offer_saved_handoff(&mut self) -> Result<Option<StoredHandoff>> {
        let Conversation {
            id,
            worktree,
            state,
            ..
        } = &mut self.conversation;
        if state.headless || state.activity.current() > 0 {
            return Ok(None);
        }
        let saved = self
            .ledger
            .store
            .last_handoff(worktree, true)?
            .filter(|saved| saved.conversation != *id);
        state.handoffs.offered = saved.as_ref().map(|saved| saved.id);
        state.window.handoff = state.handoffs.offered;
        Ok(saved)
    }

    /// The person has typed, so the saved handoff that this conversation got is now its own.
    pub fn use_up_offer(&mut self) -> Result<()> {
        let state = &mut self.conversation.state;
        let Some(id) = state.handoffs.offered.take() else {
            return Ok(());
        };
        state.handoffs.own = Some(id);
        self.ledger.store.set_waiting(id, false)
    }
}
