//! The verbs, each with its summary and its example. Help, completions, the man page and the
//! command reference all come from here.

use clap::{Args, Parser, Subcommand};

use super::{
    add, budget, change, check, config, digest, doctor, forget, handoff, harvest, list, log,
    report, search, why,
};
use crate::error::Result;
use crate::host::{self, HookPoint, Host};

/// Keeps a coding agent's decisions, constraints and requests across compactions, under a hard
/// token cap
#[derive(Parser)]
#[command(
    name = "ledger",
    version,
    arg_required_else_help = true,
    max_term_width = 110
)]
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
        "Set up",
        &[
            "demo",
            "setup",
            "install",
            "uninstall",
            "backfill",
            "doctor",
            "config",
            "off",
            "on",
        ],
    ),
    (
        "Look",
        &[
            "browse",
            "overview",
            "stats",
            "list",
            "search",
            "recall",
            "show",
            "conversations",
            "why",
            "digest",
            "report",
            "log",
        ],
    ),
    (
        "Change cards",
        &[
            "add", "edit", "pin", "unpin", "done", "retire", "restore", "forget",
        ],
    ),
    ("Watch the window", &["check", "budget", "handoff"]),
    (
        "Share and maintain",
        &[
            "export", "import", "trust", "backup", "harvest", "projects", "adopt", "curate", "tune",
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
    /// Add the hooks, the skills and the MCP server to an agent's settings
    #[command(after_help = example!("ledger install --global --statusline"))]
    Install(super::install::Args),
    /// Take them out again; the ledger stays
    #[command(after_help = example!("ledger uninstall --global"))]
    Uninstall(super::uninstall::Args),
    /// Show the newest pins, cards and conversations, in a few lines
    #[command(after_help = example!("ledger overview"))]
    Overview,
    /// Show how the budget is spent
    #[command(after_help = example!("ledger stats"))]
    Stats,
    /// List cards
    #[command(after_help = example!("ledger list --kind decision"))]
    List(list::Args),
    /// Search the live cards, best match first
    #[command(after_help = example!("ledger search retry policy --since 2026-01-01"))]
    Search(search::Args),
    /// Ask what was said, in any earlier conversation
    #[command(after_help = example!("ledger recall why did we drop the cache"))]
    Recall(super::recall::Args),
    /// Print a card or a message with its exchange, or a whole conversation
    #[command(after_help = example!("ledger show m12"))]
    Show(super::show::Args),
    /// List conversations by branch, with the command that resumes each
    #[command(after_help = example!("ledger conversations --branch main"))]
    Conversations(super::conversations::Args),
    /// Show where a card came from, and why it is hot or cold
    #[command(after_help = example!("ledger why 12"))]
    Why(why::Args),
    /// Print the digest as the agent gets it after a compaction
    #[command(after_help = example!("ledger digest --budget 1000"))]
    Digest(digest::Args),
    /// Write an HTML page that shows the conversations, the budget and the cards
    #[command(after_help = example!("ledger report --open"))]
    Report(report::Args),
    /// Add a card
    #[command(after_help = example!("ledger add constraint \"Keep the v1 routes\" --pin"))]
    Add(add::Args),
    /// Make cards claim the budget first
    #[command(after_help = example!("ledger pin 12"))]
    Pin(change::Args),
    /// Leave cards to their score again
    #[command(after_help = example!("ledger unpin '#12'"))]
    Unpin(change::Args),
    /// Close tasks or questions
    #[command(after_help = example!("ledger done 12 15"))]
    Done(change::Args),
    /// Keep cards out of the digest
    #[command(after_help = example!("ledger retire --kind file --until 2026-01-31 --dry-run"))]
    Retire(change::Args),
    /// Make cards live again
    #[command(after_help = example!("ledger restore 12"))]
    Restore(change::Args),
    /// Erase a card, a message, a conversation or a text for good
    #[command(after_help = example!("ledger forget 12"))]
    Forget(forget::Args),
    /// Let imported cards out of the <data> fence
    #[command(after_help = example!("ledger trust --all"))]
    Trust(change::Args),
    /// Give a card other words, and keep its pin and its history
    #[command(after_help = example!("ledger edit 12 \"Keep the v1 and v2 routes\""))]
    Edit(super::edit::Args),
    /// Store and inject nothing, in this conversation or this project
    #[command(after_help = example!("ledger off --project"))]
    Off(super::switch::Args),
    /// Turn it on again. What was said meanwhile stays out
    #[command(after_help = example!("ledger on"))]
    On(super::switch::Args),
    /// Search, read and change cards on one screen
    #[command(after_help = example!("ledger browse"))]
    Browse,
    /// Write the whole ledger to one file, or restore it from there
    #[command(after_help = example!("ledger backup ledger.backup"))]
    Backup(super::backup::Args),
    /// Harvest transcript files
    #[command(after_help = example!("ledger harvest conversation.jsonl"))]
    Harvest(harvest::Args),
    /// Harvest this project's past conversations
    #[command(after_help = example!("ledger backfill"))]
    Backfill(super::backfill::Args),
    /// Print the cards, to share them through git
    #[command(after_help = example!("ledger export --marked > cards.jsonl"))]
    Export(super::export::Args),
    /// Bring in cards from a file, unpinned and untrusted
    #[command(after_help = example!("ledger import cards.jsonl"))]
    Import(super::import::Args),
    /// List your projects' ledgers, and those that have lost their folder
    #[command(after_help = example!("ledger projects"))]
    Projects,
    /// Merge the ledger that another folder has or had into this project's
    #[command(after_help = example!("ledger adopt ../old-name"))]
    Adopt(super::adopt::Args),
    /// Catch up, check refs and rewrite the digest until nothing changes
    #[command(after_help = example!("ledger curate"))]
    Curate(super::curate::Args),
    /// Fit the score's weights to this project's history
    #[command(after_help = example!("ledger tune --apply"))]
    Tune(super::tune::Args),
    /// Say whether there is room to start long work
    #[command(after_help = example!("ledger check --json"))]
    Check(check::Args),
    /// Show what fills the window, or reset or mute the reports
    #[command(after_help = example!("ledger budget mute"))]
    Budget(budget::Args),
    /// Start, set or inspect the handoff
    #[command(after_help = example!("ledger handoff 60"))]
    Handoff(handoff::Args),
    /// Read or change settings
    #[command(after_help = example!("ledger config set --project budget 2000"))]
    Config(config::Args),
    /// Check the installation and the ledger
    #[command(after_help = example!("ledger doctor"))]
    Doctor(doctor::Args),
    /// Print the log as JSON lines
    #[command(after_help = example!("ledger log --last 20"))]
    Log(log::Args),
    /// Run a hook on the payload from standard input; it exits 0 whatever happens
    #[command(after_help = example!("ledger hook stop < payload.json"))]
    Hook(HookArgs),
    /// Print the status line for the payload from standard input
    #[command(after_help = example!("ledger statusline < payload.json"))]
    Statusline(HostArgs),
    /// Serve the tools handoff_ready, search, show and why over standard input and output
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
