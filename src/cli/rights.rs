//! Who acts. A command in an agent's shell is the assistant's, and may do only what is listed here.

use clap::ArgMatches;
use clap::parser::ValueSource;

use super::{Context, help};
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::host::shell::Shell;
use crate::host::{self, typed};
use crate::ledger::Workspace;
use crate::{config, text};

const QUOTED_CHARS: usize = 200;

/// What the assistant may do with a command. Each list names all the arguments that it may give.
#[derive(Clone, Copy)]
enum Right {
    None,
    /// It touches no project's ledger, or is the host's.
    Anywhere(&'static str),
    /// In its conversation's project.
    Here(&'static str),
    /// The same, and what it prints is quotation.
    Quotes(&'static str),
}

macro_rules! filters {
    ($others:literal) => {
        concat!("all kind pinned branch author state since until ", $others)
    };
}

/// A test fails for a command that is missing here.
const RIGHTS: &[(&str, Right)] = &[
    ("demo", Right::Anywhere("")),
    (
        "setup",
        Right::Anywhere("statusline backfill plugin no_input"),
    ),
    (
        "install",
        Right::Anywhere("host local global dry_run plugin statusline"),
    ),
    ("uninstall", Right::None),
    ("doctor", Right::Anywhere("")),
    ("overview", Right::Quotes("")),
    ("list", Right::Quotes(filters!("global limit"))),
    ("search", Right::Quotes(filters!("words any limit"))),
    (
        "recall",
        Right::Quotes("question limit branch author since until"),
    ),
    ("show", Right::Quotes("id around brief")),
    (
        "conversations",
        Right::Quotes("branch since until file limit"),
    ),
    ("blame", Right::Quotes("target")),
    ("continue", Right::Here("id")),
    ("why", Right::Quotes("id new")),
    ("stats", Right::Here("")),
    ("digest", Right::Here("budget new")),
    ("report", Right::Here("archive open")),
    ("export", Right::Here("format requests marked kind")),
    ("log", Right::Here("last")),
    // The fold decides which cards it may close, as it does for a marker. `--pin` is passed over.
    ("add", Right::Here("kind text pin untrusted")),
    ("edit", Right::Here("id text")),
    ("done", Right::Here(filters!("ids dry_run"))),
    ("retire", Right::Here(filters!("ids dry_run"))),
    ("pin", Right::None),
    ("unpin", Right::None),
    ("restore", Right::None),
    ("trust", Right::None),
    ("forget", Right::None),
    ("off", Right::None),
    ("on", Right::None),
    ("browse", Right::None),
    ("backup", Right::None),
    ("sync", Right::None),
    ("sync init", Right::None),
    ("sync join", Right::None),
    ("sync key", Right::None),
    ("sync status", Right::None),
    ("sync leave", Right::None),
    ("harvest", Right::None),
    ("import", Right::None),
    ("projects", Right::None),
    ("adopt", Right::None),
    ("backfill", Right::Here("since dry_run")),
    ("curate", Right::Here("max_rounds prompt")),
    ("tune", Right::Here("")),
    ("check", Right::Anywhere("transcript")),
    ("budget", Right::Here("action")),
    ("handoff", Right::Here("word=now word=status word=resume")),
    (
        "handoff ready",
        Right::Here("mode kickoff path instructions"),
    ),
    ("config", Right::Here("project")),
    ("config get", Right::Here("key project")),
    ("config set", Right::None),
    ("config unset", Right::None),
    ("hook", Right::Anywhere("event host scope")),
    ("statusline", Right::Anywhere("host")),
    ("mcp", Right::Anywhere("host")),
    ("completions", Right::Anywhere("shell")),
    ("man", Right::Anywhere("")),
];

/// Takes out the variables by which a command could turn the ledger on, or make it erase.
pub fn without_overrides(mut env: Environment) -> Environment {
    let variable = |name| config::key(name).map(|key| key.variable());
    for name in ["enabled", "archive.enabled", "archive.keep_days"] {
        let Ok(variable) = variable(name) else {
            continue;
        };
        let mut alone = Environment::default();
        alone.vars.extend(env.vars.remove_entry(&variable));
        let settings = config::resolve(&[], &alone).settings;
        if !settings.enabled || !settings.archive.enabled {
            env.vars.extend(alone.vars);
        }
    }
    env
}

/// Fails unless the assistant may run this. Returns whether its output has to be fenced.
pub fn check(mut matches: &ArgMatches, context: &Context) -> Result<bool> {
    let whole = help::command();
    let mut command = &whole;
    let mut names = Vec::new();
    while let Some((name, inner)) = matches.subcommand()
        && let Some(subcommand) = command.find_subcommand(name)
    {
        names.push(name);
        command = subcommand;
        matches = inner;
    }
    let name = names.join(" ");
    let listed = RIGHTS.iter().find(|(listed, _)| *listed == name);
    let right = listed.map_or(Right::None, |&(_, right)| right);
    let (Right::Anywhere(allowed) | Right::Here(allowed) | Right::Quotes(allowed)) = right else {
        return Err(context.refusal(format!("only the person can run `{name}`")));
    };
    let is_allowed = |word: &str| allowed.split(' ').any(|allowed| allowed == word);
    for argument in command.get_arguments() {
        let id = argument.get_id().as_str();
        let value = matches.get_raw(id).and_then(|mut values| values.next());
        let value = value.unwrap_or_default().to_string_lossy().to_lowercase();
        let is_given = matches.value_source(id) == Some(ValueSource::CommandLine);
        if is_given && !is_allowed(id) && !is_allowed(&format!("{id}={}", value.trim())) {
            let word = argument
                .get_long()
                .map_or(value, |flag| format!("--{flag}"));
            return Err(context.refusal(format!("only the person can run `{name} {word}`")));
        }
    }
    if !matches!(right, Right::Anywhere(_)) {
        check_project(context)?;
    }
    Ok(matches!(right, Right::Quotes(_)))
}

pub fn check_project(context: &Context) -> Result<()> {
    let workspace = Workspace::new(context.env.clone(), context.project()?);
    let shells = Shell::innermost(&context.env);
    let is_away = !shells.is_empty() && shells.iter().all(|it| workspace.is_foreign(it));
    let named = context.session.clone().map(|id| Shell {
        host: shells.first().map_or(host::DEFAULT, |shell| shell.host),
        session: Some(id),
    });
    if is_away || named.is_some_and(|named| workspace.is_foreign(&named)) {
        return Err(Error::invalid(
            "an agent's shell can use only the ledger of its own conversation's project",
            "Run this in that project's folder, or in a terminal of the person's own.",
        ));
    }
    Ok(())
}

impl Context {
    /// What the person types before a skill's name, in the client that this runs in.
    pub fn skill_sign(&self) -> Option<char> {
        let shell = Shell::innermost(&self.env).into_iter().next()?;
        Some(shell.host.skill_sign(&self.env))
    }

    /// Names what the person can type in its place.
    pub fn refusal(&self, cause: impl std::fmt::Display) -> Error {
        let words: Vec<_> = std::env::args_os().skip(1).collect();
        let words = words.join(" ".as_ref()).to_string_lossy().into_owned();
        let words = text::cut_chars(&text::one_line(&words), QUOTED_CHARS).into_owned();
        let words = words.split(" --session").next().unwrap_or_default();
        let line = match words.strip_prefix("handoff ") {
            Some(_) => words.to_owned(),
            None => format!("ledger {words}"),
        };
        let typed = self
            .skill_sign()
            .filter(|_| typed::Command::of_prompt(&format!("/{line}"), &['/']).is_some())
            .map(|sign| format!("type `{sign}{line}` as a prompt, or "));
        Error::invalid(
            format!("{cause}, and this is an agent's shell"),
            format!(
                "The person can {}run it in a terminal of their own.",
                typed.unwrap_or_default()
            ),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(command: &clap::Command, prefix: &str) -> Vec<(String, Vec<String>)> {
        let mut all = Vec::new();
        for inner in command.get_subcommands() {
            let name = format!("{prefix}{}", inner.get_name());
            all.extend(names(inner, &format!("{name} ")));
            let ids = inner.get_arguments().chain(command.get_arguments());
            all.push((name, ids.map(|it| it.get_id().to_string()).collect()));
        }
        all
    }

    #[test]
    fn every_command_is_decided_and_each_allowed_argument_exists() {
        let commands = names(&help::command(), "");
        assert_eq!(commands.len(), RIGHTS.len());
        for (name, ids) in commands {
            let decided = RIGHTS.iter().find(|(listed, _)| *listed == name);
            let (_, right) = decided.unwrap_or_else(|| panic!("who may run `{name}`?"));
            if let Right::Anywhere(allowed) | Right::Here(allowed) | Right::Quotes(allowed) = right
            {
                for word in allowed.split_whitespace() {
                    let id = word.split('=').next().unwrap();
                    assert!(ids.iter().any(|it| it == id), "{name} {id}");
                }
            }
        }
    }
}
