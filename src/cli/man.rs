//! `ledger man`: one page, with a subsection for each verb.

use clap::{Arg, Command};
use roff::{Roff, bold, roman};

use super::{help, output};
use crate::environment::APP;
use crate::error::Result;

pub fn run() -> Result<()> {
    let command = help::for_manual();
    let source = format!("{APP} {}", env!("CARGO_PKG_VERSION"));
    let mut page = Roff::new();
    page.control(
        "TH",
        [&APP.to_uppercase(), "1", "\"\"", &source, "User Commands"],
    );
    page.control("SH", ["NAME"]);
    page.text([roman(format!(
        "{} - {}",
        command.get_name(),
        about(&command)
    ))]);
    page.control("SH", ["SYNOPSIS"]);
    add_usage(&mut page, &command);
    page.control("SH", ["OPTIONS"]);
    add_arguments(&mut page, &command);
    for (heading, verbs) in help::grouped(&command) {
        page.control("SH", [heading.to_uppercase().as_str()]);
        for verb in verbs {
            add_verb(&mut page, verb);
        }
    }
    for (heading, terms) in help::NOTES {
        page.control("SH", [heading.to_uppercase().as_str()]);
        for (term, meaning) in *terms {
            add_term(&mut page, term, meaning);
        }
    }
    output::raw(page.render().as_bytes())
}

fn about(command: &Command) -> String {
    command
        .get_about()
        .map(ToString::to_string)
        .unwrap_or_default()
}

fn add_verb(page: &mut Roff, verb: &Command) {
    page.control("SS", [verb.get_bin_name().unwrap_or_default()]);
    page.text([roman(about(verb))]);
    page.control("PP", []);
    add_usage(page, verb);
    add_arguments(page, verb);
    if let Some(example) = verb.get_after_help() {
        page.control("PP", []).control("nf", []);
        page.text([roman(example.to_string())]);
        page.control("fi", []);
    }
    for inner in verb.get_subcommands() {
        add_verb(page, inner);
    }
}

fn add_usage(page: &mut Roff, command: &Command) {
    page.control("nf", []);
    for line in help::usage(command) {
        page.text([bold(line)]);
    }
    page.control("fi", []);
}

fn add_arguments(page: &mut Roff, command: &Command) {
    for argument in command.get_arguments().filter(|it| !it.is_hide_set()) {
        let short = argument.get_short().map(|letter| format!("-{letter}, "));
        let term = format!("{}{argument}", short.unwrap_or_default());
        add_term(page, &term, &meaning(argument));
    }
}

fn meaning(argument: &Arg) -> String {
    let mut meaning = argument
        .get_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    if argument.get_action().takes_values() {
        for value in argument.get_possible_values() {
            let help = value.get_help().map(|help| format!(": {help}"));
            meaning += &format!(" [{}{}]", value.get_name(), help.unwrap_or_default());
        }
        for value in argument.get_default_values() {
            meaning += &format!(" [default: {}]", value.display());
        }
    }
    meaning
}

fn add_term(page: &mut Roff, term: &str, meaning: &str) {
    page.control("TP", []);
    page.text([bold(term)]);
    page.text([roman(meaning)]);
}
