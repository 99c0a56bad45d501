//! `ledger hook EVENT`: payload in, at most one reply out, and exit 0 whatever happens.

mod after_tool;
mod arguments;
mod claim;
mod context;
mod gate;
mod handoff;
mod payload;
mod prompt;
mod recall;
mod session;
mod stop;
mod typed;

use std::cell::{Cell, OnceCell};
use std::ffi::OsString;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::Arc;

use serde_json::json;

use self::arguments::Arguments;
pub use self::payload::{read_payload, refused};
use crate::card::State;
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::host::json::{self, Object};
use crate::host::typed::Command;
use crate::host::{Event, HookPoint, Host, Reply, Session, Start, TrustedText};
use crate::ledger::Patience;
use crate::ledger::sync::Errand;
use crate::ledger::sync::courier::{self, Courier};
use crate::ledger::{ContextLedger, Listener, LockedConversation, Workspace};
use crate::project::Project;
use crate::text;
use crate::time::Time;

/// The code by which the kickoff hook wakes the host.
const WAKE: u8 = 2;

/// One run of a hook.
struct Call<'a> {
    workspace: &'a Arc<Workspace>,
    host: &'static dyn Host,
    session: Session,
    /// Reading it can mean asking git, so that is done once, before any lock.
    branch: OnceCell<Option<String>>,
    event: &'a Event,
    /// A typed command that has turned up. The event is handled anew once that is carried out.
    order: Cell<Option<typed::Order>>,
    /// This process has carried one out.
    follows_order: bool,
}

/// `arguments` are those after `hook`.
pub fn run(arguments: &[OsString], env: Environment) -> ExitCode {
    give_back_large_blocks();
    // The cause goes to the log. On stderr the host would show it on every turn.
    panic::set_hook(Box::new(|_| {}));
    let answer =
        panic::catch_unwind(AssertUnwindSafe(|| answer(arguments, &env))).unwrap_or_else(|panic| {
            let cause = panic
                .downcast_ref::<&str>()
                .copied()
                .unwrap_or("an internal check failed");
            Err(Error::invalid(format!("the hook panicked: {cause}"), ""))
        });
    // A closed pipe leaves nobody to tell.
    match answer {
        Ok(Some(Answer::Print(text))) => {
            let _ = writeln!(io::stdout(), "{text}");
        }
        Ok(Some(Answer::Wake(text))) => {
            if writeln!(io::stderr(), "{text}").is_ok() {
                return WAKE.into();
            }
        }
        Ok(None) => {}
        Err(error) => {
            let folder = crate::host::DEFAULT
                .session(&Object::default(), &env)
                .folder
                .unwrap_or(env.current_dir.clone());
            if let Ok(project) = Project::locate(&folder, &env) {
                Workspace::new(env, project).log.failure("error", error);
            }
        }
    }
    ExitCode::SUCCESS
}

/// Once it has freed one large block, glibc keeps the next ones on its heap, where a long line
/// that has been read still counts. A fixed threshold has it return each to the system.
fn give_back_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::c_int;
        // SAFETY: this is glibc's signature. It takes the allocator's lock and accepts any values.
        unsafe extern "C" {
            safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        }
        const M_TRIM_THRESHOLD: c_int = -1;
        const M_MMAP_THRESHOLD: c_int = -3;
        mallopt(M_MMAP_THRESHOLD, 1 << 20);
        mallopt(M_TRIM_THRESHOLD, 2 << 20);
    }
}

enum Answer {
    Print(String),
    Wake(String),
}

fn answer(arguments: &[OsString], env: &Environment) -> Result<Option<Answer>> {
    if let [verb, errand, folder] = arguments
        && verb == courier::VERB
    {
        let errand = if errand == "send" {
            Errand::Send
        } else {
            Errand::Exchange
        };
        courier::run(errand, folder.as_ref(), env)?;
        return Ok(None);
    }
    let payload = read_payload();
    let Arguments { point, host, scope } = Arguments::parse(arguments)?;
    let (session, event, fingerprint) = {
        let text = json::into_lossy(payload?.into());
        let payload = Object::parse(&text).map_err(refused)?;
        (
            host.session(&payload, env),
            host.event(point, &payload),
            scope.as_ref().map_or(0, |_| {
                text::fingerprint(&[point.name().as_bytes(), text.as_bytes()])
            }),
        )
    };
    let Some(event) = event else { return Ok(None) };
    if session.is_borrowed {
        return Ok(None);
    }
    let project = Project::of_conversation(session.folder.as_deref(), &session.id, env)?;
    let workspace = match event {
        Event::Skill { .. } | Event::AfterTool { .. } => Workspace::new(env.clone(), project),
        _ => Workspace::for_writing(env.clone(), project),
    };
    let call = Call {
        workspace: &workspace,
        host,
        session,
        branch: OnceCell::new(),
        event: &event,
        order: Cell::new(None),
        follows_order: false,
    };
    if let Event::AfterTool { files } = &event
        && !call.has_news(files)
    {
        return Ok(None);
    }
    // The module asks the same question twice in good faith, and only one scope has a module.
    if point != HookPoint::Module
        && scope.is_some_and(|scope| !claim::is_first(&workspace, &scope, fingerprint))
    {
        return Ok(None);
    }
    workspace.log.record(
        "hook_fired",
        json!({
            "hook": point,
            "host": host.profile().name,
            "session": text::head(&call.session.id, 100),
        }),
    );
    for problem in &workspace.problems {
        workspace.log.failure("bad_setting", problem);
    }

    let courier = match event {
        Event::Stop { .. } | Event::End { .. } => Courier::start(&workspace, Errand::Send),
        _ => None,
    };
    let reply = call.handle_with_commands();
    if let Some(courier) = courier {
        courier.finish();
    }
    Ok(reply
        .wake
        .clone()
        .map(Answer::Wake)
        .or_else(|| host.reply(point, &reply).map(Answer::Print)))
}

impl Call<'_> {
    /// A command can change the settings, so each is followed by a fresh look at the project.
    fn handle_with_commands(&self) -> Reply {
        let mut reply = self.handle();
        let mut order = self.order.take();
        let mut told = Reply::default();
        while let Some(due) = order {
            if let Some(outcome) = self.carry_out(&due) {
                told.tell(outcome);
            }
            let env = Environment {
                now: Time::now(),
                ..self.workspace.env.clone()
            };
            let again = Call {
                workspace: &Workspace::new(env, self.workspace.project.clone()),
                session: self.session.clone(),
                branch: self.branch.clone(),
                order: Cell::new(None),
                follows_order: true,
                ..*self
            };
            reply = again.handle();
            order = again.order.take();
        }
        if let Some(notice) = &reply.notice {
            told.tell(notice);
        }
        Reply {
            notice: told.notice,
            ..reply
        }
    }

    fn handle(&self) -> Reply {
        let event = self.event;
        let is_seen = matches!(
            event,
            Event::Start(_) | Event::Prompt { .. } | Event::Stop { .. }
        );
        let outcome = match event {
            Event::Skill { name, caller } => Ok(self.gate_skill(name, caller)),
            Event::HandoffCall {
                call_id,
                kickoff,
                caller,
            } => Ok(self.gate_handoff_call(call_id.clone(), kickoff, caller)),
            Event::Start(start) => self.start(*start),
            Event::Prompt { text, skills } => self.prompt(text, skills),
            Event::AfterTool { files } => self.after_tool(files),
            Event::SubagentStart => self.subagent_start(),
            Event::Stop { reply, continued } => self.stop(reply.as_ref(), *continued),
            Event::PreCompact => self.pre_compact(),
            Event::End { cleared } => self.end(*cleared),
            Event::Activity => self.with_conversation(None, |_| Ok(Reply::default())),
            Event::Kickoff => self.kickoff(),
            Event::Module(event) => self.module(*event),
        };
        outcome.unwrap_or_else(|error| {
            self.fail(&error);
            let mut reply = Reply::default();
            // A lock passes, and damage has a notice of its own.
            let lasts = !matches!(error, Error::Busy | Error::Damaged(_));
            if is_seen && lasts && self.workspace.is_failure_news() {
                reply.tell(text::one_line(&format!(
                    "The ledger keeps nothing for now: {error}. {}",
                    error.hint()
                )));
            }
            reply
        })
    }

    fn branch(&self) -> Option<String> {
        self.branch
            .get_or_init(|| self.workspace.project.branch())
            .clone()
    }

    fn is_off(&self, state: &crate::ledger::ConversationState) -> bool {
        !self.workspace.settings.enabled
            || state.switch.is_turned_off
            || self.workspace.off_since(&self.session.id).is_some()
    }

    fn listener(&self) -> Listener {
        match self.event {
            Event::Start(Start::Resumed) => Listener::Resuming,
            Event::Prompt { .. } => Listener::BeforePrompt,
            // Nothing comes after the end, so that has to do, though nobody hears the result.
            Event::Start(_) | Event::AfterTool { .. } | Event::Stop { .. } | Event::End { .. } => {
                Listener::Speaking
            }
            _ => Listener::Silent,
        }
    }

    /// Logs a failure, and leaves the transcript's name where the next healthy run will find it.
    fn fail(&self, error: &Error) {
        self.workspace.log.failure("error", error);
        self.workspace
            .list_transcript(self.host, &self.session, &self.workspace.project.folder);
    }

    /// Runs `work` on the ledger. If that meets a damaged database, it runs again on a new one.
    fn with_ledger<T>(&self, mut work: impl FnMut(&ContextLedger) -> Result<T>) -> Result<T> {
        let mut attempt = || work(&ContextLedger::open_in(self.workspace, Patience::Hook)?);
        match attempt() {
            Err(Error::Damaged(_)) => {
                self.workspace.set_aside_if_damaged()?;
                attempt()
            }
            outcome => outcome,
        }
    }

    /// Harvests, runs `work` on the conversation, and commits both together.
    fn with_conversation(
        &self,
        early: Option<&TrustedText>,
        mut work: impl FnMut(&mut LockedConversation) -> Result<Reply>,
    ) -> Result<Reply> {
        self.with_ledger(|ledger| self.with_conversation_in(ledger, early, &mut work))
    }

    fn with_conversation_in(
        &self,
        ledger: &ContextLedger,
        early: Option<&TrustedText>,
        work: impl FnOnce(&mut LockedConversation) -> Result<Reply>,
    ) -> Result<Reply> {
        let branch = self.branch();
        let mut locked = ledger.conversations().lock(self.host, &self.session)?;
        locked.listener = self.listener();
        if self.follows_order {
            locked.conversation.state.commands.held_until = None;
        }
        locked.sync(&self.session, branch.as_deref(), early)?;
        if matches!(self.event, Event::Stop { .. }) {
            locked.await_command()?;
        }
        if let Some(command) = locked.command.take() {
            let order = match command.continues() {
                true => self.continue_as_recorded(&mut locked, &command)?,
                false => self.order_of(&command, &mut locked.conversation.state),
            };
            locked.commit()?;
            self.order.set(Some(order));
            return Ok(Reply::default());
        }
        if let Event::Prompt { text, skills } = self.event {
            let state = &mut locked.conversation.state;
            state.commands.is_awaited = Command::likely_in(text, skills).is_some();
            // Its record may come after the reply, or never.
            for span in text::private::contents(text) {
                state.intake.echoes.learn(span, ledger.now().0);
            }
        }
        let reply = if locked.conversation.state.switch.is_off {
            locked.touch();
            Reply::default()
        } else {
            work(&mut locked)?
        };
        commit_with(locked, reply)
    }

    /// Adds what the person has yet to hear, for the hooks whose messages they see.
    fn tell_news(&self, locked: &mut LockedConversation, reply: &mut Reply) {
        for notice in [
            self.workspace.take_news(),
            self.workspace.take_damage_notices(),
        ]
        .concat()
        {
            reply.tell(notice);
        }
        let news = std::mem::take(&mut locked.conversation.state.notices.news);
        if self.workspace.settings.feedback
            && let Some(line) =
                crate::window::messages::news(&news.saved, &news.pinned, &news.closed)
        {
            reply.tell(line);
        }
        for id in news.rewound_pins {
            if let Ok(card) = locked.ledger.catalog().card(id)
                && card.state != State::Live
            {
                reply.tell(crate::window::messages::rewound_pin(&card));
            }
        }
        for card in news
            .refused
            .into_iter()
            .filter_map(|id| locked.ledger.catalog().card(id).ok())
        {
            reply.tell(crate::window::messages::refused_closing(&card));
        }
    }
}

/// Counts what a reply gives the model, and commits that with the conversation.
fn commit_with(mut locked: LockedConversation, reply: Reply) -> Result<Reply> {
    if let Some(context) = &reply.context {
        locked.count_injected(context)?;
    }
    locked.commit()?;
    Ok(reply)
}
