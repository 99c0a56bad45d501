//! `ledger sync`.

use std::io::{self, BufRead, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::{Context, output};
use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::ledger::sync::{Key, Link, MachineStatus, Status};
use crate::ledger::{ContextLedger, Patience, Workspace};
use crate::text::{self, count};
use crate::time::Time;

const MAX_ANSWER_BYTES: u64 = 4096;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Do not ask: sync this project too, or with `leave` delete files that were never read
    #[arg(long, short, global = true)]
    yes: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Begin a sync folder with this project, and show its key
    Init(Entrance),
    /// Join another machine's folder with this project. The key comes from standard input
    Join(Entrance),
    /// Show the key
    Key,
    /// Show the machines, and anything that is amiss
    Status,
    /// Stop syncing on this machine, or retire another that is lost
    Leave {
        /// The other machine, by its name or its id
        machine: Option<String>,
    },
}

#[derive(clap::Args)]
struct Entrance {
    /// The folder that Syncthing, Dropbox, a share or a stick carries
    folder: PathBuf,
    /// What your other machines call this one [default: its host name]
    #[arg(long)]
    name: Option<String>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let env = &context.env;
    match args.action {
        None => sync(args.yes, context),
        Some(Action::Init(entrance)) => enter(&entrance, None, context),
        Some(Action::Join(entrance)) => enter(&entrance, Some(read_key()?), context),
        Some(Action::Key) => {
            let key = Link::key(env)?.to_string();
            context.report(&json!({ "key": key }), || key.clone())
        }
        Some(Action::Status) => status(context),
        Some(Action::Leave { machine }) => leave(machine.as_deref(), args.yes, context),
    }
}

/// A terminal gives one line, and a pipe or a file all that it has.
fn read_answer() -> Result<String> {
    let mut bytes = Vec::new();
    let mut input = io::stdin().lock().take(MAX_ANSWER_BYTES);
    let read = match io::stdin().is_terminal() {
        true => input.read_until(b'\n', &mut bytes),
        false => input.read_to_end(&mut bytes),
    };
    let name = Path::new("standard input");
    read.context("read", name)?;
    files::decode(bytes, name)
}

fn read_key() -> Result<Key> {
    if output::can_ask() {
        output::note("Paste the key that `ledger sync key` shows on the other machine:");
    }
    read_answer()?.parse()
}

fn enter(entrance: &Entrance, key: Option<Key>, context: &Context) -> Result<()> {
    let is_first = key.is_none();
    let mut link = Link::set_up(
        &entrance.folder,
        key,
        entrance.name.as_deref(),
        &context.env,
    )?;
    let here = context.workspace_for_writing()?;
    link.choose(&here)?;
    let (mut fields, mut lines) = exchange(&mut link, &here)?;
    if is_first {
        let key = Link::key(&context.env)?.to_string();
        lines.push(format!(
            "\nThe key is {key}\nKeep it secret. On your other machine, run `ledger sync join FOLDER` in this project, and give it the key."
        ));
        fields["key"] = json!(key);
    }
    context.report(&fields, || lines.join("\n"))
}

fn sync(is_sure: bool, context: &Context) -> Result<()> {
    let mut here = context.workspace()?;
    let is_chosen = Link::open(&context.env)?.is_chosen(&here.project);
    // Hooks go on syncing while the person thinks.
    let answer = match is_chosen {
        None if !is_sure => ask(&here)?,
        _ => Some(is_sure || is_chosen == Some(true)),
    };
    let mut link = Link::open(&context.env)?;
    if answer == Some(true) {
        here = context.workspace_for_writing()?;
        link.choose(&here)?;
    } else if answer == Some(false) && is_chosen.is_none() {
        link.decline(&here.project)?;
    }
    let (fields, lines) = exchange(&mut link, &here)?;
    context.report(&fields, || lines.join("\n"))
}

/// `None` if nobody answers.
fn ask(here: &Workspace) -> Result<Option<bool>> {
    let root = here.project.root.to_string_lossy();
    output::note(&format!(
        "Send the ledger of {} to your other machines too? [y/N]",
        text::one_line(&root)
    ));
    let answer = read_answer()?;
    let is_yes = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
    Ok((!answer.is_empty()).then_some(is_yes))
}

/// Syncs all chosen projects, and returns the report in both forms.
fn exchange(link: &mut Link, here: &Arc<Workspace>) -> Result<(Value, Vec<String>)> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%");
    let bar =
        ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let shown = bar.clone();
    link.on_progress = Box::new(move |what, done, all| {
        shown.set_message(what);
        shown.set_length(all);
        shown.set_position(done);
    });
    let outcome = link.sync_all(here);
    bar.finish_and_clear();
    for problem in &link.tally.problems {
        output::warn(problem);
    }
    outcome?;
    let ledger = ContextLedger::open_to_look(here, Patience::Command)?;
    output::freshen(&ledger)?;
    ledger.composer().refresh_digest_file(None)?;
    let status = link.status(here, false)?;
    let tally = &link.tally;
    let mut lines = vec![format!(
        "Sent {} and received {}, counting cards and messages.",
        tally.sent, tally.received
    )];
    if tally.erased > 0 {
        lines.push(format!(
            "What was forgotten elsewhere is gone from {} here.",
            count(tally.erased, "place")
        ));
    }
    lines.extend(describe(&status, here.env.now));
    let mut fields = json!(tally);
    fields["machines"] = json!(status.machines);
    fields["chosen"] = json!(status.chosen);
    Ok((fields, lines))
}

fn status(context: &Context) -> Result<()> {
    let here = context.workspace()?;
    let Some(status) = Status::of(&here)? else {
        let fields =
            json!({ "folder": null, "chosen": false, "sent": 0, "received": 0, "machines": [] });
        return context.report(&fields, || {
            "This machine does not sync. `ledger sync init FOLDER` begins.".into()
        });
    };
    let mut fields = json!(status);
    fields["sent"] = json!(0);
    fields["received"] = json!(0);
    context.report(&fields, || {
        let folder = format!("The folder is {}.", status.folder.display());
        let amiss = status.failures.iter().chain(&status.problems).cloned();
        let lines = [folder]
            .into_iter()
            .chain(describe(&status, here.env.now))
            .chain(amiss);
        Vec::from_iter(lines.map(|line| text::one_line(&line).into_owned())).join("\n")
    })
}

fn leave(machine: Option<&str>, is_sure: bool, context: &Context) -> Result<()> {
    let here = context.workspace()?;
    let mut link = Link::open(&context.env)?;
    if let Some(name) = machine.filter(|name| !link.is_this(name)) {
        let name = link.retire(name, is_sure, &here)?;
        let mut fields = json!(link.tally);
        fields["machines"] = json!(link.status(&here, false)?.machines);
        return context.report(&fields, || {
            format!(
                "The files of {} are deleted, and this machine's hold what came from there. Whoever has that machine still has the key; `ledger sync init` in a new folder makes another.",
                text::one_line(&name)
            )
        });
    }
    if let Some(error) = link.leave(&here)? {
        return Err(Error::invalid(
            format!("this machine no longer syncs, but its files stay, since {error}"),
            "`ledger sync leave MACHINE` on another machine removes them.",
        ));
    }
    context.report(&json!({ "sent": 0, "received": 0, "machines": [] }), || {
        "This machine no longer syncs. Its ledgers stay, and its words have left the folder.".into()
    })
}

pub fn describe(status: &Status, now: Time) -> Vec<String> {
    let mut lines: Vec<_> = status
        .machines
        .iter()
        .map(|it| describe_machine(it, status.chosen, now))
        .collect();
    if !status.chosen {
        lines.push("This project is not synced. `ledger sync --yes` chooses it.".into());
    }
    lines
}

fn describe_machine(machine: &MachineStatus, is_chosen: bool, now: Time) -> String {
    let name = format!(
        "{} ({})",
        text::one_line(&machine.name),
        text::head(&machine.id, 8)
    );
    match machine.last_heard {
        _ if machine.this => format!("{name} is this machine."),
        _ if machine.left => format!("{name} has left."),
        None => format!("{name} has never been heard."),
        Some(time) if is_chosen && !machine.has_project => {
            format!(
                "{name} was last heard {}, and does not sync this project.",
                time.age(now)
            )
        }
        Some(time) => format!("{name} was last heard {}.", time.age(now)),
    }
}
