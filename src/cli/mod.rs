//! The command line. This file only routes; each verb has its own.

mod add;
mod adopt;
mod backfill;
mod backup;
mod blame;
mod budget;
mod change;
mod check;
mod command;
mod config;
mod conversations;
mod curate;
mod demo;
mod digest;
mod doctor;
mod each_host;
mod edit;
mod export;
mod forget;
mod handoff;
mod harvest;
mod help;
mod import;
mod install;
mod list;
mod log;
mod man;
mod output;
mod overview;
mod pager;
mod projects;
mod recall;
#[cfg(test)]
mod references;
mod report;
mod rights;
mod search;
mod setup;
mod show;
mod stats;
mod statusline;
mod switch;
mod sync;
mod takeover;
mod tune;
mod uninstall;
mod why;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::FromArgMatches;

use self::command::{Cli, Verb};
use crate::card::Author;
use crate::environment::Environment;
use crate::error::{Error, IoContext, Result};
use crate::hook;
use crate::host;
use crate::host::shell::Shell;
use crate::ledger::{Change, Conversation, Patience};
use crate::ledger::{ContextLedger, Selected, Workspace};
use crate::mcp;
use crate::project::Project;

/// Runs the program. Both binaries are this function.
pub fn main() -> ExitCode {
    let env = Environment::from_process();
    let arguments = std::env::args_os().collect::<Vec<_>>();
    let asks_for_help = arguments
        .iter()
        .any(|word| word == "--help" || word == "-h");
    match arguments.get(1).and_then(|verb| verb.to_str()) {
        Some("hook") if !asks_for_help => {
            // A teammate's committed hooks go through npm's launcher until there is a kept copy.
            // Without one they still work.
            if arguments
                .get(2)
                .is_some_and(|point| point == host::HookPoint::SessionStart.name())
            {
                let _ = crate::install::keep_copy(&env);
            }
            return hook::run(&arguments[2..], env);
        }
        // It runs after every message, and building the parser would be a good part of its time.
        Some("statusline") => {
            if let Some(host) = plainly_named_host(&arguments[2..]) {
                return finish(statusline::run(host, env));
            }
        }
        _ => {}
    }
    if let Err(error) = crate::install::refresh_kept_copy(&env) {
        output::warn(&format!("The hooks still run an older release: {error}."));
    }
    let program = arguments.first().map(PathBuf::from).unwrap_or_default();
    let command = help::command();
    let mut arguments = shield_query(arguments, &command);
    if arguments.iter().skip(1).all(|word| word == "--json") {
        arguments.push("overview".into());
    }
    let matches = command.get_matches_from(arguments);
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let mut context = Context {
        env,
        program,
        json: cli.json,
        session: cli.session,
        actor: Author::User,
        is_fenced: false,
    };
    if host::shell::is_an_agents(&context.env) {
        context.actor = Author::Assistant;
        context.env = rights::without_overrides(context.env);
        match rights::check(&matches, &context) {
            Ok(is_fenced) => context.is_fenced = is_fenced,
            Err(refusal) => return finish(Err(refusal)),
        }
    }
    finish(match run(cli.verb, &context) {
        Err(error @ Error::NotYours(_)) if context.is_assistant() => Err(context.refusal(error)),
        outcome => outcome,
    })
}

/// The host of arguments that name nothing else.
fn plainly_named_host(arguments: &[OsString]) -> Option<&'static dyn host::Host> {
    match arguments {
        [] => Some(host::DEFAULT),
        [flag, name] if flag == "--host" => host::named(name.to_str()?).ok(),
        _ => None,
    }
}

/// In a search, a word that is no flag of ours is a word.
fn shield_query(mut arguments: Vec<OsString>, command: &clap::Command) -> Vec<OsString> {
    let verb = arguments
        .get(1)
        .filter(|verb| *verb == "search" || *verb == "recall");
    let Some(verb) = verb.and_then(|verb| command.find_subcommand(verb)) else {
        return arguments;
    };
    let is_flag = |word: &str| {
        let mut known = verb
            .get_arguments()
            .chain(command.get_arguments())
            .filter_map(clap::Arg::get_long);
        let name = word.strip_prefix("--").and_then(|it| it.split('=').next());
        ["-h", "--help", "--"].contains(&word) || known.any(|long| Some(long) == name)
    };
    for word in &mut arguments {
        if word
            .to_str()
            .is_some_and(|it| it.starts_with('-') && !is_flag(it))
        {
            *word = format!(" {}", word.to_string_lossy()).into();
        }
    }
    arguments
}

fn run(verb: Verb, context: &Context) -> Result<()> {
    match verb {
        Verb::Demo => demo::run(context),
        Verb::Setup(args) => setup::run(&args, context),
        Verb::Install(args) => install::run(&args, context),
        Verb::Uninstall(args) => uninstall::run(&args, context),
        Verb::Overview => overview::run(context),
        Verb::Stats => stats::run(context),
        Verb::List(args) => list::run(&args, context),
        Verb::Search(args) => search::run(&args, context),
        Verb::Recall(args) => recall::run(&args, context),
        Verb::Show(args) => show::run(&args, context),
        Verb::Conversations(args) => conversations::run(&args, context),
        Verb::Blame(args) => blame::run(&args, context),
        Verb::Continue(args) => takeover::run(&args, context),
        Verb::Why(args) => why::run(&args, context),
        Verb::Digest(args) => digest::run(&args, context),
        Verb::Report(args) => report::run(&args, context),
        Verb::Add(args) => add::run(&args, context),
        Verb::Pin(args) => change::run(&args, Change::Pinned, context),
        Verb::Unpin(args) => change::run(&args, Change::Unpinned, context),
        Verb::Done(args) => change::run(&args, Change::Done, context),
        Verb::Retire(args) => change::run(&args, Change::Retired, context),
        Verb::Restore(args) => change::run(&args, Change::Restored, context),
        Verb::Trust(args) => change::run(&args, Change::Trusted, context),
        Verb::Edit(args) => edit::run(&args, context),
        Verb::Off(args) => switch::run(&args, false, context),
        Verb::On(args) => switch::run(&args, true, context),
        Verb::Backup(args) => backup::run(&args, context),
        Verb::Browse { .. } if !output::is_interactive() => Err(Error::invalid(
            "`browse` needs a terminal",
            "Use `ledger list` or `ledger recall` in a pipe.",
        )),
        Verb::Browse { query } => {
            crate::browse::run(context.ledger()?, query.join(" "))?;
            crate::ledger::sync::courier::exchange(&*context.workspace()?);
            Ok(())
        }
        Verb::Sync(args) => sync::run(args, context),
        Verb::Forget(args) => forget::run(&args, context),
        Verb::Harvest(args) => harvest::run(&args, context),
        Verb::Backfill(args) => backfill::run(&args, context),
        Verb::Export(args) => export::run(&args, context),
        Verb::Import(args) => import::run(&args, context),
        Verb::Curate(args) => curate::run(&args, context),
        Verb::Tune(args) => tune::run(&args, context),
        Verb::Check(args) => check::run(&args, context),
        Verb::Budget(args) => budget::run(&args, context),
        Verb::Handoff(args) => handoff::run(args, context),
        Verb::Config(args) => config::run(&args, context),
        Verb::Doctor(args) => doctor::run(&args, context),
        Verb::Projects(args) => projects::run(&args, context),
        Verb::Adopt(args) => adopt::run(&args, context),
        Verb::Log(args) => log::run(&args, context),
        Verb::Completions { shell } => help::completions(shell, &context.program),
        Verb::Man => man::run(),
        Verb::Statusline(args) => statusline::run(args.host()?, context.env.clone()),
        Verb::Mcp(args) => {
            mcp::serve(args.host()?).context("use", "standard input and output".as_ref())
        }
        Verb::Hook(_) => Err(Error::invalid(
            "`hook` has to be the first word",
            "Write `ledger hook EVENT`.",
        )),
    }
}

fn finish(outcome: Result<()>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as with `ledger list | head`.
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::failure(&error);
            ExitCode::FAILURE
        }
    }
}

/// What every verb is given.
struct Context {
    env: Environment,
    /// The name that the program was called by.
    program: PathBuf,
    json: bool,
    session: Option<String>,
    /// The person, or in an agent's shell the assistant.
    actor: Author,
    /// What is printed for people goes to a model, and is quotation.
    is_fenced: bool,
}

impl Context {
    fn is_assistant(&self) -> bool {
        self.actor == Author::Assistant
    }

    /// The project of the current folder. Refused settings are named on stderr.
    fn workspace(&self) -> Result<Arc<Workspace>> {
        Ok(warn_of_problems(Workspace::new(
            self.env.clone(),
            self.project()?,
        )))
    }

    fn workspace_for_writing(&self) -> Result<Arc<Workspace>> {
        Ok(warn_of_problems(Workspace::for_writing(
            self.env.clone(),
            self.project()?,
        )))
    }

    fn project(&self) -> Result<Project> {
        Workspace::project_of_command(&self.env)
    }

    /// For a command that looks, or changes only what is there. It creates nothing.
    fn ledger(&self) -> Result<ContextLedger> {
        ContextLedger::open_to_look(&self.workspace()?, Patience::Command)
    }

    /// The same, or the person's own ledger.
    fn ledger_of(&self, is_global: bool) -> Result<ContextLedger> {
        if is_global {
            ContextLedger::open_to_look(&self.workspace()?.global()?, Patience::Command)
        } else {
            self.ledger()
        }
    }

    fn ledger_for_writing(&self) -> Result<ContextLedger> {
        ContextLedger::open_in(&self.workspace_for_writing()?, Patience::Command)
    }

    /// The conversation that the command is about. If that is a guess, stderr says so.
    fn select(
        &self,
        workspace: &Workspace,
        ledger: Option<&ContextLedger>,
    ) -> Result<Option<Selected>> {
        let selected = workspace.select(ledger, self.session.as_deref())?;
        say_if_newest(selected.as_ref());
        Ok(selected)
    }

    /// The same, or in a project where no hook has run, the newest conversation that a host has on
    /// disk.
    fn select_or_discover(
        &self,
        workspace: &Workspace,
        ledger: Option<&ContextLedger>,
    ) -> Result<Option<Selected>> {
        let selected = workspace
            .select(ledger, self.session.as_deref())?
            .or_else(|| workspace.newest_on_disk());
        say_if_newest(selected.as_ref());
        Ok(selected)
    }

    fn conversation(&self, ledger: &ContextLedger) -> Result<Option<Conversation>> {
        Ok(self
            .select(&ledger.workspace, Some(ledger))?
            .and_then(|selected| selected.stored))
    }

    /// Words for a card, as they may be stored in the conversation that the command runs in.
    fn words_to_keep(&self, ledger: &ContextLedger, words: &str) -> Result<String> {
        let mut words = words.to_owned();
        let is_in_one = self.session.is_some() || !Shell::innermost(&self.env).is_empty();
        let selected = ledger
            .workspace
            .select(Some(ledger), self.session.as_deref())?;
        let Some(selected) = selected.filter(|_| is_in_one) else {
            return Ok(words);
        };
        let state = selected.stored.map(|it| it.state).unwrap_or_default();
        if state.switch.is_turned_off || ledger.workspace.off_since(&selected.session.id).is_some()
        {
            return Err(Error::invalid(
                "the ledger is off in this conversation",
                "The person can turn it on with `ledger on`.",
            ));
        }
        if self.is_assistant() {
            state.intake.echoes.cut_from(&mut words);
        }
        Ok(words)
    }

    /// Prints `value` as JSON, or else the text that `for_people` makes.
    fn report(
        &self,
        value: &impl serde::Serialize,
        for_people: impl FnOnce() -> String,
    ) -> Result<()> {
        if self.json {
            output::json(value)
        } else if self.is_fenced {
            output::fenced(&for_people())
        } else {
            output::styled(&for_people())
        }
    }
}

fn warn_of_problems(workspace: Arc<Workspace>) -> Arc<Workspace> {
    for problem in &workspace.problems {
        output::warn(&format!("{problem}. That setting is not used."));
    }
    workspace
}

fn say_if_newest(selected: Option<&Selected>) {
    if let Some(selected) = selected
        && selected.is_newest
    {
        output::note(&format!(
            "Using the project's newest conversation, {}.",
            selected.session.id
        ));
    }
}
