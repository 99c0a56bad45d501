//! Help grouped by task, and completions.

use std::path::Path;

use clap::builder::PossibleValue;
use clap::{Arg, Command, CommandFactory};

use super::command::{Cli, GROUPS};
use super::output::{self, HEADING, STRONG};
use crate::card::{Author, State};
use crate::config::KEYS;
use crate::environment::APP;
use crate::error::Result;

/// Where a verb's summary starts in the main help.
const SUMMARY_COLUMN: usize = 17;

/// What holds for every verb, for the man page and the command reference: a heading, and terms with
/// their meanings.
pub const NOTES: &[(&str, &[(&str, &str)])] = &[
    (
        "Exit status",
        &[
            (
                "0",
                "Success. Also a search without a match, a closed pipe, and a hook whatever \
                 happens.",
            ),
            ("1", "Failure. Standard error has the cause and a hint."),
            (
                "2",
                "Bad usage. Also the kickoff hook when it wakes the agent.",
            ),
        ],
    ),
    (
        "Environment",
        &[
            (
                "CONTEXT_LEDGER_<KEY>",
                "Overrides a setting. Write the key in capitals, with underscores for dots.",
            ),
            (
                "NO_COLOR",
                "Turns colour off. A pipe gets none anyway, except from statusline.",
            ),
            ("CLICOLOR_FORCE", "Keeps colour in a pipe."),
        ],
    ),
];

/// The parser. clap lists subcommands in one block, so the template carries the groups.
pub fn command() -> Command {
    let command = Cli::command();
    let width = output::width().unwrap_or(usize::MAX);
    let mut verbs = String::new();
    for (heading, group) in grouped(&command) {
        verbs += &format!("{HEADING}{heading}:{HEADING:#}\n");
        for verb in group {
            let summary = output::hanging(
                &verb.get_about().unwrap_or_default().to_string(),
                SUMMARY_COLUMN,
                width,
            );
            verbs += &format!(
                "  {STRONG}{:<1$}{STRONG:#}{summary}\n",
                verb.get_name(),
                SUMMARY_COLUMN - 2
            );
        }
        verbs.push('\n');
    }
    let ending = output::hanging(
        "Run `ledger help COMMAND` for a command's options and an example.",
        0,
        width,
    );
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} \
         {{usage}}\n\n{verbs}{HEADING}Options:{HEADING:#}\n{{options}}\n\n{ending}"
    ))
}

pub fn grouped(
    command: &Command,
) -> impl Iterator<Item = (&'static str, impl Iterator<Item = &Command>)> {
    GROUPS.iter().map(|&(heading, names)| {
        (
            heading,
            names
                .iter()
                .filter_map(|name| command.find_subcommand(name)),
        )
    })
}

/// The definitions as a manual shows them: without `help`, and without the flags of the whole
/// program under each verb.
pub fn for_manual() -> Command {
    fn bare(verb: Command) -> Command {
        verb.disable_help_flag(true)
            .disable_help_subcommand(true)
            .mut_subcommands(bare)
    }
    let local = |arg: Arg| arg.global(false);
    let mut command = Cli::command()
        .disable_help_subcommand(true)
        .mut_args(local)
        .mut_subcommands(bare);
    command.build();
    command
}

/// The ways to call a verb, one a line.
pub fn usage(verb: &Command) -> Vec<String> {
    let usage = verb.clone().render_usage().to_string();
    usage
        .lines()
        .map(|line| line.trim_start_matches("Usage:").trim().to_owned())
        .collect()
}

/// For the name that the program was called by, since an accounting program is also called
/// `ledger`.
pub fn completions(shell: clap_complete::Shell, program: &Path) -> Result<()> {
    let name = if program.file_stem().is_some_and(|stem| stem == APP) {
        APP
    } else {
        "ledger"
    };
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut with_choices(Cli::command().name(name)),
        name,
        &mut script,
    );
    // clap_complete 4.6 spells a name with a hyphen in two ways, and bash then completes nothing
    // after the verb.
    let script = String::from_utf8_lossy(&script)
        .replace(&APP.replace('-', "__subcmd__"), &APP.replace('-', "__"));
    output::raw(script.as_bytes())
}

/// These arguments take several spellings, so their parsers tell clap of no choices.
fn with_choices(command: Command) -> Command {
    let offer = |arg: Arg| {
        let choices: Vec<PossibleValue> = match arg.get_id().as_str() {
            "kind" => super::list::KIND_WORDS.map(PossibleValue::new).into(),
            "author" => Author::ALL
                .iter()
                .map(|author| author.name().into())
                .collect(),
            "state" => State::ALL.iter().map(|state| state.name().into()).collect(),
            "key" => KEYS
                .iter()
                .map(|key| PossibleValue::new(key.name).help(key.about.replace('`', "")))
                .collect(),
            _ => return arg,
        };
        arg.value_parser(choices)
    };
    command.mut_args(offer).mut_subcommands(with_choices)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_verb_is_in_a_group_and_its_example_parses() {
        command().debug_assert();
        for verb in Cli::command().get_subcommands() {
            assert!(
                GROUPS
                    .iter()
                    .any(|(_, names)| names.contains(&verb.get_name())),
                "{}",
                verb.get_name()
            );
            let example = verb.get_after_help().unwrap().to_string();
            let line = example
                .lines()
                .last()
                .unwrap()
                .split(['<', '>'])
                .next()
                .unwrap();
            let matches = command()
                .try_get_matches_from(shlex::split(line).unwrap())
                .unwrap();
            assert_eq!(matches.subcommand_name(), Some(verb.get_name()));
        }
    }
}
