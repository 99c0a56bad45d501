//! Carries out a command that the person typed in the agent, by running it as their terminal would.

use std::io::{self, Read};
use std::process::{self, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::Call;
use crate::error::{Error, Result};
use crate::host::shell;
use crate::host::typed::{Command, VERBS};
use crate::ledger::{ConversationState, LockedConversation};
use crate::text;

/// Less than any host waits for a hook. A command that takes longer goes on by itself.
const PATIENCE: Duration = Duration::from_secs(7);
const TOLD_CHARS: usize = 4000;
/// For the others `--session` would choose the cards.
const ABOUT_THE_CONVERSATION: [&str; 5] = ["add", "edit", "off", "on", "handoff"];

/// What a typed command comes to.
pub enum Order {
    Run(Vec<String>),
    /// A `forget` that only says what would go.
    Preview(Vec<String>),
    Refused(&'static str),
    /// It needed no process of its own. With what the person has yet to hear.
    Done(Option<String>),
}

impl Call<'_> {
    pub(super) fn order_of(&self, command: &Command, state: &mut ConversationState) -> Order {
        let previewed = state.commands.previewed.take();
        if !command.is_typed || state.headless {
            return Order::Refused("only what you type in an interactive conversation is");
        }
        if command.has_more_lines() {
            return Order::Refused("it has to be the whole prompt, on one line");
        }
        let mut arguments = command.arguments();
        if ABOUT_THE_CONVERSATION.contains(&command.verb.as_str()) {
            arguments.insert(1, format!("--session={}", self.session.id));
        }
        if command.verb != "forget" {
            return Order::Run(arguments);
        }
        let has = |flags: &[&str]| arguments.iter().any(|it| flags.contains(&it.as_str()));
        let is_confirmed = has(&["--yes", "-y"]) && !has(&["--dry-run"]);
        arguments.retain(|it| !["--yes", "-y", "--dry-run"].contains(&it.as_str()));
        let target = text::fingerprint(&[arguments.join(" ").replace('#', "").as_bytes()]) as u16;
        if is_confirmed && previewed == Some(target) {
            return Order::Run(arguments);
        }
        state.commands.previewed = Some(target);
        arguments.insert(1, "--dry-run".into());
        Order::Preview(arguments)
    }

    /// Has the next digest bring the other conversation's work. Returns what the person is told.
    pub(super) fn take_over(
        &self,
        locked: &mut LockedConversation,
        command: &Command,
    ) -> Result<String> {
        match locked.take_over(command.named()) {
            Ok(other) => {
                self.workspace.owe_digest(&self.session.id)?;
                let title = locked.ledger.archive().label_of(&other)?;
                Ok(format!(
                    "Ledger: this conversation continues {}: {title}",
                    other.id
                ))
            }
            Err(error @ Error::Invalid { .. }) => {
                Ok(text::one_line(&format!("Ledger: {error}. {}", error.hint())).into())
            }
            Err(error) => Err(error),
        }
    }

    /// For a host whose prompt hook is not shown what was typed.
    pub(super) fn continue_as_recorded(
        &self,
        locked: &mut LockedConversation,
        command: &Command,
    ) -> Result<Order> {
        let state = &mut locked.conversation.state;
        if std::mem::take(&mut state.commands.has_continued) || state.switch.is_off {
            return Ok(Order::Done(None));
        }
        Ok(Order::Done(Some(self.take_over(locked, command)?)))
    }

    /// Returns what the person is told.
    pub(super) fn carry_out(&self, order: &Order) -> Option<String> {
        match order {
            Order::Run(arguments) => Some(self.run_and_tell(arguments, false)),
            Order::Preview(arguments) => Some(self.run_and_tell(arguments, true)),
            Order::Refused(cause) => Some(format!(
                "Ledger: that command was not carried out, since {cause}."
            )),
            Order::Done(told) => told.clone(),
        }
    }

    fn run_and_tell(&self, arguments: &[String], is_preview: bool) -> String {
        let (output, is_done) = match self.run(arguments) {
            Ok(Some(outcome)) => outcome,
            Ok(None) => return "Ledger: that takes a while, and goes on in the background.".into(),
            Err(error) => return format!("Ledger: that command could not be run: {error}."),
        };
        let sign = self.host.skill_sign(&self.workspace.env);
        let mut told = text::cut_chars(&text::visible(output.trim()), TOLD_CHARS).into_owned();
        for verb in VERBS {
            for before in ["`", "If so: "] {
                let typed = format!("{before}{sign}ledger {verb}");
                told = told.replace(&format!("{before}ledger {verb}"), &typed);
            }
        }
        if is_done && is_preview {
            told += "\nTo erase it for good, type the same again with --yes.";
        }
        format!("Ledger: {told}")
    }

    /// All that it printed and whether it succeeded, or `None` if it still runs.
    fn run(&self, arguments: &[String]) -> io::Result<Option<(String, bool)>> {
        let (mut output, writer) = io::pipe()?;
        let mut program = process::Command::new(std::env::current_exe()?);
        for variable in shell::agents_variables() {
            program.env_remove(variable);
        }
        let mut child = program
            .args(arguments)
            .current_dir(&self.workspace.project.folder)
            .env("NO_COLOR", "1")
            .stdin(Stdio::null())
            .stderr(writer.try_clone()?)
            .stdout(writer)
            .spawn()?;
        // It holds the pipe open.
        drop(program);
        let (sender, ended) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let mut bytes = Vec::new();
            let status = output.read_to_end(&mut bytes).and_then(|_| child.wait());
            let printed = String::from_utf8_lossy(&bytes).into_owned();
            sender.send(status.map(|status| (printed, status.success())))
        })?;
        ended.recv_timeout(PATIENCE).ok().transpose()
    }
}
