//! Writes references/commands.md and references/settings.md from the definitions, and checks that
//! the committed pages are current. It is compiled only for tests.

use std::path::Path;

use clap::{Arg, Command};

use super::{config, help};
use crate::config::{KEYS, Settings};

const REGENERATE: &str = "UPDATE_REFERENCES=1 cargo test --lib references";

const COMMANDS_OPENING: &str = "\
This page lists every command with its flags and an example. `ledger help COMMAND` prints the same for one of them.
`ledger` and `context-ledger` are the same program, and `ledger` alone runs `overview`. A command works on the project of the current folder.
Write a card's id as `12` or `'#12'`; without the quotes a shell takes `#12` for a comment.
A message's id is `m12`, a conversation's `c12`, and that of a card for every project `g12`.";

const COMMANDS_ENDING: &str = "\
## JSON output

With `--json`, standard output holds one JSON value, and notes go to standard error. The exceptions are `export` and `log`,
which print one value a line, and `man` and `completions`. Times in JSON are UTC, and `list` keeps the order of the ids. Later releases may add fields.

| Command | Fields |
|---|---|
| `stats` | `cards`, `hot`, `cold`, `hot_tokens`, `digest_tokens`, `budget`, `pins`, `pins_over_budget` (a count), `spilled_pins`, `by_kind`, `archive` (messages and bytes), `injected` (estimated tokens, for the conversation and the week), `displaced`, `database` |
| `overview` | `pinned`, `marked`, `conversations`, `messages` |
| `recall` | an array, best first: `id`, `conversation` and `message` (the agent's ids), `author`, `plan`, `time`, `branch`, `excerpt`, `score`, `weak`, `count`, `closed` (ids), `closings`; from several projects, also the project |
| `show` | an array of messages in order: `id`, `author`, `time`, `text`, `plan`, `message`, `conversation`. A card whose message is not archived stands in for it |
| `conversations` | an array, newest first: `id`, `conversation`, `host`, `branch`, `branches`, `title`, `time`, `messages`, `files`, `commits`, `unfinished`, `machine`, `resume` (null for another machine's) |
| `blame` | an array, best first, and for a file newest first: `id`, `conversation`, `title`, `time`, `evidence`, `request`, `reply`, `cards` |
| `continue` | `id`, `conversation`, `text`, `ending` |
| `sync init`, `sync`, `sync status` | `sent`, `received`, `machines` |
| `sync key` | `key`, which the first of those gives too |
| `list`, `search`, `pin`, `unpin`, `done`, `retire`, `restore`, `trust` | an array of cards: `id`, `kind`, `text`, `author`, `state`, `pinned`, `trusted`, `source`, `last_said`, `repeats` |
| `off`, `on` | `enabled`, `conversation` |
| `backup` | `file`, `restored`, `messages` |
| `add`, `edit` | one card: `id`, `kind`, `text` and the rest |
| `why` | a card, with `score`, `score_terms`, `hot`, `reason`, `files`, `history` |
| `digest` | `text`, `tokens`, `budget`, `hot` (ids), `pins_over_budget` |
| `check` | `tokens`, `percent` (both null if unknown), `window`, `usable`, `threshold`, `verdict` (clear, over or unknown) |
| `budget` | `tokens`, `percent`, `window`, `usable`, `tier`, `exchanges`, `files`, `recommendation`, `muted` |
| `report` | `path`, `bytes`, `cards`, `conversations` |
| `doctor` | `ok`, `checks` |
| `install`, `uninstall` | `host`, `scope`, `plugin`, `dry_run`, `files`, `checks`, `notes` |
| `harvest` | `files`, `new_cards`, `skipped_lines` |
| `backfill` | `conversations`, `new_cards`, `by_kind`, `new_messages`, `skipped` (each with a path and a cause), `skipped_lines`, `older`, `dry_run` |
| `import` | `new_cards`, `closed`, `unchanged`, `conflicts`, `quarantined` |
| `forget` | `id`, `cards`, `messages`, `also_cut_from` (cards), `cut_messages`, `same_words`, `out_of_reach`, `damaged_databases`, `dry_run` |
| `projects` | an array: `root`, `status` (here, elsewhere, orphan or gone), `database`, `cards`, `pins` |
| `adopt` | `from`, `new_cards`, `new_messages`, `removed` |
| `curate` | `status`, `ending`, `rounds`, `review` |
| `handoff status` | `state`, `mode`, `threshold`, `saved` |
| `config get` | the value, or without a key an object of all |

## In the terminal

Tables wrap to the terminal's width, and below 80 columns they leave out a card's author and date. A pipe gets each
card whole, on one line. Control and bidirectional characters in a card are dropped from text output and escaped in JSON.

| To install | Run |
|---|---|
| Completions for bash | `ledger completions bash > ~/.local/share/bash-completion/completions/ledger` |
| Completions for zsh | `ledger completions zsh > ~/.zfunc/_ledger`, with `fpath+=~/.zfunc` before `compinit` |
| Completions for fish | `ledger completions fish > ~/.config/fish/completions/ledger.fish` |
| The man page | `ledger man > ~/.local/share/man/man1/context-ledger.1`, then `man context-ledger` |

Create the folder first. `context-ledger completions` completes that name instead of `ledger`.
";

const SETTINGS_OPENING: &str = "\
This page lists every setting. `config set` saves one for all of your projects, or with `--project` for this one.
`config get` without a name prints every value that is in force.

```console
$ ledger config set budget 3000
budget = 3000
$ ledger config get budget
3000
```";

const SETTINGS_ENDING: &str = "\
Percents are of the usable window. The three tiers have to rise. Separate the items of a list with commas.

## Which value wins

Strongest first:

1. A command's flag, such as `digest --budget`.
2. The environment variable.
3. The project's `config.toml`.
4. Your own `config.toml`.
5. The default.

A value that is refused leaves the next weaker one in force; tiers that are out of order all take their defaults. Commands and `ledger doctor` name it, and hooks go on.
`enabled` and `archive.enabled` fail closed: in a file that has a mistake, a line that may have turned one of them off does so, and a file that cannot be read at all turns the ledger off.

## Where the files are

| File | Place |
|---|---|
| Your `config.toml` | `$XDG_CONFIG_HOME/context-ledger/`, else `~/.config/context-ledger/`; on Windows `%APPDATA%\\context-ledger\\` |
| The project's `config.toml`, `ledger.db`, log and report | A folder in `$XDG_DATA_HOME/context-ledger/projects/`, else in `~/.local/share/context-ledger/projects/` |

`ledger stats` prints the database's path. Nothing in the work tree is read as a setting, so a clone cannot bring any.
A dot in a key is a table in the file:

```toml
budget = 2000

[gate]
threshold = 40
```
";

fn page(title: &str, blocks: impl IntoIterator<Item = String>) -> String {
    let opening = format!(
        "# {title}\n\n<!-- Generated by src/cli/references.rs. To refresh: {REGENERATE} -->"
    );
    [opening]
        .into_iter()
        .chain(blocks)
        .filter(|block| !block.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// Nothing, if there are no rows.
fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows
        .map(|row| {
            format!(
                "\n| {} |",
                row.map(|cell| cell.replace('|', "\\|")).join(" | ")
            )
        })
        .collect();
    if rows.is_empty() {
        rows
    } else {
        format!("| {} |\n{}|{rows}", header.join(" | "), "|---".repeat(N))
    }
}

/// Markdown would take `<data>` for a tag.
fn prose(words: Option<impl ToString>) -> String {
    words
        .map(|words| {
            words
                .to_string()
                .replace("<data>", "`<data>`")
                .replace('\n', " ")
        })
        .unwrap_or_default()
}

fn argument(arg: &Arg) -> [String; 2] {
    let mut meaning = prose(arg.get_help());
    if arg.get_action().takes_values() {
        let choice = |value: &clap::builder::PossibleValue| match value.get_help() {
            Some(help) => format!("`{}` ({help})", value.get_name()),
            None => format!("`{}`", value.get_name()),
        };
        let choices: Vec<_> = arg.get_possible_values().iter().map(choice).collect();
        if !choices.is_empty() {
            meaning += &format!(": {}", choices.join(", "));
        }
        meaning.extend(
            arg.get_default_values()
                .iter()
                .map(|value| format!(" [default: `{}`]", value.display())),
        );
    }
    [format!("`{arg}`"), meaning]
}

fn arguments(command: &Command) -> String {
    table(
        ["Argument", "Meaning"],
        command
            .get_arguments()
            .filter(|arg| !arg.is_hide_set())
            .map(argument),
    )
}

fn section(verb: &Command) -> Vec<String> {
    let example = verb.get_after_help().map(|example| {
        example
            .to_string()
            .replace("Example:\n  ", "\n\n# Example\n")
    });
    let mut blocks = vec![
        format!("### `{}`", verb.get_bin_name().unwrap_or_default()),
        format!("{}.", prose(verb.get_about())),
        format!(
            "```text\n{}{}\n```",
            help::usage(verb).join("\n"),
            example.unwrap_or_default()
        ),
        arguments(verb),
    ];
    blocks.extend(verb.get_subcommands().flat_map(section));
    blocks
}

fn commands() -> String {
    let command = help::for_manual();
    let link = |verb: &Command| format!("[{0}](#ledger-{0})", verb.get_name());
    let index = help::grouped(&command).map(|(heading, verbs)| {
        [
            heading.into(),
            verbs.map(link).collect::<Vec<_>>().join(", "),
        ]
    });
    let mut blocks = vec![
        COMMANDS_OPENING.into(),
        table(["Task", "Commands"], index),
        "These options work with every command. Only `--version` stands alone.".into(),
        arguments(&command),
    ];
    for (heading, verbs) in help::grouped(&command) {
        blocks.push(format!("## {heading}"));
        blocks.extend(verbs.flat_map(section));
    }
    for (heading, terms) in help::NOTES {
        let rows = terms
            .iter()
            .map(|(term, meaning)| [format!("`{term}`"), meaning.to_string()]);
        blocks.extend([format!("## {heading}"), table([heading, "Meaning"], rows)]);
    }
    page(
        "Commands",
        blocks.into_iter().chain([COMMANDS_ENDING.into()]),
    )
}

fn settings() -> String {
    let rows = KEYS.iter().map(|key| {
        let default = key.get(&Settings::default());
        let default = if default.is_null() {
            config::spelt(&default)
        } else {
            format!("`{}`", config::spelt(&default))
        };
        [
            format!("`{}`", key.name),
            default,
            key.about.into(),
            format!("`{}`", key.variable()),
        ]
    });
    let keys = table(
        ["Setting", "Default", "Meaning", "Environment variable"],
        rows,
    );
    page(
        "Settings",
        [SETTINGS_OPENING.into(), keys, SETTINGS_ENDING.into()],
    )
}

#[test]
fn the_committed_pages_match_the_definitions() {
    for (name, current) in [
        ("references/commands.md", commands()),
        ("references/settings.md", settings()),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
        if std::env::var_os("UPDATE_REFERENCES").is_some() {
            std::fs::write(&path, &current).unwrap();
        }
        let committed = std::fs::read_to_string(&path)
            .unwrap_or_default()
            .replace("\r\n", "\n");
        assert!(
            committed == current,
            "{name} is out of date. Run `{REGENERATE}`."
        );
    }
}
