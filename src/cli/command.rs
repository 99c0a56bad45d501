//! The verbs, each with its summary and its example. Help, completions, the man page and the
//! command reference all come from here.

use clap::{Args, Parser, Subcommand};

use super::{
    add, budget, change, check, config, digest, doctor, forget, handoff, harvest, list, log,
    report, search, why,
};
use crate::error::Result;
use crate::host::{self, HookPoint, Host};

/// A memory for coding agents. It keeps each decision, constraint and request as a card, and gives
/// the cards that matter back to the agent under a hard token cap
#[derive(Parser)]
#[command(name = "ledger", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub verb: Verb,
    /// Print JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    /// The conversation to work on [default: the agent's own, else the project's newest]
    #[arg(long, global = true, value_name = "ID", display_order = 101)]
    pub session: Option<String>,
}

/// The headings of the main help, and the verbs under each.
pub const GROUPS: &[(&str, &[&str])] = &[
    (
        "Every day",
        &[
            "setup", "overview", "recall", "blame", "browse", "add", "pin", "forget",
        ],
    ),
    (
        "Look closer",
        &[
            "list",
            "search",
            "show",
            "conversations",
            "continue",
            "why",
            "digest",
            "stats",
            "report",
        ],
    ),
    (
        "Change cards",
        &["edit", "unpin", "done", "retire", "restore", "curate"],
    ),
    ("Watch the window", &["check", "budget", "handoff"]),
    (
        "Set up and check",
        &[
            "demo",
            "install",
            "uninstall",
            "backfill",
            "harvest",
            "config",
            "off",
            "on",
            "doctor",
            "log",
            "tune",
        ],
    ),
    (
        "Share and move",
        &[
            "sync", "export", "import", "trust", "backup", "projects", "adopt",
        ],
    ),
    (
        "For the agent and the shell",
        &["hook", "statusline", "mcp", "completions", "man"],
    ),
];

macro_rules! example {
    ($line:literal) => {
        concat!("Example:\n  ", $line)
    };
}

#[derive(Subcommand)]
pub enum Verb {
    /// Play a short conversation in a temporary folder, and show what the agent gets back
    #[command(after_help = example!("ledger demo"))]
    Demo,
    /// Install for each agent on this machine, in every project, and offer a status line and a
    /// backfill
    #[command(after_help = example!("ledger setup --statusline --backfill"))]
    Setup(super::setup::Args),
    /// Install for one agent, or in this project only; `setup` does it for all
    #[command(after_help = example!("ledger install --global --statusline"))]
    Install(super::install::Args),
    /// Take the hooks, skills and tools out of an agent's settings; the ledger stays
    #[command(after_help = example!("ledger uninstall --global"))]
    Uninstall(super::uninstall::Args),
    /// Show what is remembered here, and what to do next; `ledger` alone does the same
    #[command(after_help = example!("ledger overview"))]
    Overview,
    /// Show how the digest's budget is spent
    #[command(after_help = example!("ledger stats"))]
    Stats,
    /// List the cards, marked ones first
    #[command(after_help = example!("ledger list --kind decision"))]
    List(list::Args),
    /// List the cards that hold all of some words; `recall` searches whole conversations
    #[command(after_help = example!("ledger search retry policy --since 2026-01-01"))]
    Search(search::Args),
    /// Ask what was said in any earlier conversation, or look for an exact string
    #[command(after_help = example!("ledger recall why did we drop the cache"))]
    Recall(super::recall::Args),
    /// Print a card or a message with its exchange, or a whole conversation
    #[command(after_help = example!("ledger show m3"))]
    Show(super::show::Args),
    /// List the conversations, newest first, with their files and commits
    #[command(after_help = example!("ledger conversations --since 2026-01-05 --file src/limiter.rs"))]
    Conversations(super::conversations::Args),
    /// Find the conversation behind a line, a file or a commit
    #[command(after_help = example!("ledger blame src/limiter.rs:1"))]
    Blame(super::blame::Args),
    /// Take over another conversation's work, of any agent
    #[command(after_help = example!("ledger continue c1"))]
    Continue(super::takeover::Args),
    /// Show where a card came from, and why it is hot or cold
    #[command(after_help = example!("ledger why 6"))]
    Why(why::Args),
    /// Print the digest as the agent gets it after a compaction
    #[command(after_help = example!("ledger digest --budget 1000"))]
    Digest(digest::Args),
    /// Write an HTML page that shows the conversations, the budget and the cards
    #[command(after_help = example!("ledger report --open"))]
    Report(report::Args),
    /// Add a card, such as a rule that the agent should keep
    #[command(after_help = example!("ledger add constraint \"Keep the v1 routes\" --pin"))]
    Add(add::Args),
    /// Put cards first in every digest
    #[command(after_help = example!("ledger pin 6"))]
    Pin(change::Args),
    /// Take the pin off cards, so that they compete for room again
    #[command(after_help = example!("ledger unpin '#2'"))]
    Unpin(change::Args),
    /// Close tasks or questions that are settled
    #[command(after_help = example!("ledger done 4"))]
    Done(change::Args),
    /// Close cards that no longer hold; unlike `forget`, this can be undone
    #[command(after_help = example!("ledger retire --kind file --until 2026-01-31 --dry-run"))]
    Retire(change::Args),
    /// Undo `done` or `retire`
    #[command(after_help = example!("ledger restore 3"))]
    Restore(change::Args),
    /// Erase a card, a message, a conversation or a text for good
    #[command(after_help = example!("ledger forget 6"))]
    Forget(forget::Args),
    /// Let the agent take imported cards as instructions
    #[command(after_help = example!("ledger trust --all"))]
    Trust(change::Args),
    /// Give a card other words, and keep its pin and its history
    #[command(after_help = example!("ledger edit 2 \"Keep the v1 and v2 routes\""))]
    Edit(super::edit::Args),
    /// Store and inject nothing, in this conversation or this project
    #[command(after_help = example!("ledger off --project"))]
    Off(super::switch::Args),
    /// Turn it on again. What was said meanwhile stays out
    #[command(after_help = example!("ledger on"))]
    On(super::switch::Args),
    /// Do what `search`, `recall` and `pin` do, on one screen
    #[command(after_help = example!("ledger browse"))]
    Browse {
        /// Start with these words, or with the turns behind this file
        query: Vec<String>,
    },
    /// Write the whole ledger to one file, or restore it from there
    #[command(after_help = example!("ledger backup ~/shop.ledger"))]
    Backup(super::backup::Args),
    /// Keep this project's ledger the same on your other machines, through a shared folder
    #[command(after_help = example!("ledger sync init ~/Dropbox/ledger"))]
    Sync(super::sync::Args),
    /// Read the transcript files that you name; `backfill` finds them itself
    #[command(after_help = example!("ledger harvest conversation.jsonl"))]
    Harvest(harvest::Args),
    /// Read this project's past conversations into the ledger
    #[command(after_help = example!("ledger backfill"))]
    Backfill(super::backfill::Args),
    /// Print only the cards, to share them with other people through git
    #[command(after_help = example!("ledger export --marked > cards.jsonl"))]
    Export(super::export::Args),
    /// Bring in cards from a file, unpinned and untrusted
    #[command(after_help = example!("ledger import cards.jsonl"))]
    Import(super::import::Args),
    /// List your projects' ledgers, erase one, or give a clone its own
    #[command(after_help = example!("ledger projects"))]
    Projects(super::projects::Args),
    /// Merge the ledger that another folder has or had into this project's
    #[command(after_help = example!("ledger adopt ../old-name"))]
    Adopt(super::adopt::Args),
    /// List the cards that look stale, doubled or contradicted, and check the file refs
    #[command(after_help = example!("ledger curate"))]
    Curate(super::curate::Args),
    /// Fit the score's weights to this project's history
    #[command(after_help = example!("ledger tune --apply"))]
    Tune(super::tune::Args),
    /// Say whether the agent's window has room to start long work
    #[command(after_help = example!("ledger check --json"))]
    Check(check::Args),
    /// Show what fills the agent's window, or mute the notices; `stats` is for the digest
    #[command(after_help = example!("ledger budget mute"))]
    Budget(budget::Args),
    /// Hand the work to a fresh window, or set when that happens
    #[command(after_help = example!("ledger handoff 60"))]
    Handoff(handoff::Args),
    /// Read or change settings
    #[command(after_help = example!("ledger config set --project budget 2000"))]
    Config(config::Args),
    /// Check the installation and the ledger
    #[command(after_help = example!("ledger doctor"))]
    Doctor(doctor::Args),
    /// Print what the hooks did, as JSON lines
    #[command(after_help = example!("ledger log --last 20"))]
    Log(log::Args),
    /// Run a hook on the payload from standard input; it exits 0 whatever happens
    #[command(after_help = example!("ledger hook stop < payload.json"))]
    Hook(HookArgs),
    /// Print the status line for the payload from standard input
    #[command(after_help = example!("ledger statusline < payload.json"))]
    Statusline(HostArgs),
    /// Serve the agent's tools over standard input and output
    #[command(after_help = example!("ledger mcp"))]
    Mcp(HostArgs),
    /// Print a shell's completion script
    #[command(after_help = example!("ledger completions fish > ~/.config/fish/completions/ledger.fish"))]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = example!("ledger man > ~/.local/share/man/man1/context-ledger.1"))]
    Man,
}

#[derive(Args)]
pub struct HostArgs {
    /// The agent that calls
    #[arg(long, default_value = host::DEFAULT.profile().name, ignore_case = true, value_parser = host_names())]
    host: String,
}

impl HostArgs {
    pub fn host(&self) -> Result<&'static dyn Host> {
        host::named(&self.host)
    }
}

pub fn host_names() -> Vec<&'static str> {
    host::ALL.iter().map(|host| host.profile().name).collect()
}

/// Only for help and completions. A hook reads its arguments by itself.
#[derive(Args)]
pub struct HookArgs {
    /// The event
    #[arg(value_parser = HookPoint::ALL.iter().map(|point| point.name()).collect::<Vec<_>>())]
    event: String,
    #[command(flatten)]
    host: HostArgs,
    /// The installation that this command belongs to. Of two that get the same event, one acts
    #[arg(long)]
    scope: Option<String>,
}
