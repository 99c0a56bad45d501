//! Help grouped by task, completions and the man page.

use std::io::Write;

use clap::{Command, CommandFactory};

use super::command::{Cli, GROUPS};
use super::output::{self, HEADING, STRONG};
use crate::error::{IoContext, Result};

/// The parser. clap lists subcommands in one block, so the template carries the groups.
pub fn command() -> Command {
    let command = Cli::command();
    let mut verbs = String::new();
    for (heading, group) in grouped(&command) {
        verbs += &format!("{HEADING}{heading}:{HEADING:#}\n");
        for verb in group {
            verbs += &format!("  {STRONG}{:<12}{STRONG:#} {}\n", verb.get_name(), verb.get_about().unwrap_or_default());
        }
        verbs.push('\n');
    }
    let ending = "Run `ledger help COMMAND` for a command's options and an example.";
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{verbs}{HEADING}Options:{HEADING:#}\n{{options}}\n\n{ending}"
    ))
}

fn grouped(command: &Command) -> impl Iterator<Item = (&'static str, impl Iterator<Item = &Command>)> {
    GROUPS.iter().map(|&(heading, names)| (heading, names.iter().filter_map(|name| command.find_subcommand(name))))
}

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ledger", &mut script);
    output::raw(&script)
}

/// One page, with a subsection for each verb.
pub fn man_page() -> Result<()> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let mut render = || {
        let main = clap_mangen::Man::new(command.clone()).title("context-ledger");
        main.render_title(&mut page)?;
        main.render_name_section(&mut page)?;
        main.render_synopsis_section(&mut page)?;
        main.render_options_section(&mut page)?;
        for (heading, verbs) in grouped(&command) {
            writeln!(page, ".SH \"{}\"", heading.to_uppercase())?;
            for verb in verbs {
                let (own, mut sections) = (clap_mangen::Man::new(verb.clone()), Vec::new());
                own.render_description_section(&mut sections)?;
                own.render_synopsis_section(&mut sections)?;
                own.render_options_section(&mut sections)?;
                own.render_extra_section(&mut sections)?;
                let sections = String::from_utf8_lossy(&sections);
                let lines: Vec<_> =
                    sections.lines().map(|line| if line.starts_with(".SH") { ".PP" } else { line }).collect();
                writeln!(page, ".SS {}\n{}", verb.get_name(), lines.join("\n"))?;
            }
        }
        Ok(())
    };
    render().context("write", "the man page".as_ref())?;
    output::raw(&page)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_verb_is_in_a_group_and_its_example_parses() {
        command().debug_assert();
        for verb in Cli::command().get_subcommands() {
            assert!(GROUPS.iter().any(|(_, names)| names.contains(&verb.get_name())), "{}", verb.get_name());
            let example = verb.get_after_help().unwrap().to_string();
            let line = example.lines().last().unwrap().split(['<', '>']).next().unwrap();
            let matches = command().try_get_matches_from(shlex::split(line).unwrap()).unwrap();
            assert_eq!(matches.subcommand_name(), Some(verb.get_name()));
        }
    }
}
