//! Times whole processes beside F, and prints the figures as Markdown. See `cargo bench -- --help`.

mod archive;
mod blame;
mod browse;
mod forget;
mod harvest;
mod inputs;
mod memory;
mod opencode;
mod peers;
mod process;
mod prose;
mod report;
mod search;
mod site;
mod sync;
mod turns;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use crate::site::{Host, Scale, Site};

/// Name groups, scales and hosts to run only those. CONTEXT_LEDGER_BENCH_BINARY names another build
/// to time, and CONTEXT_LEDGER_BENCH_FLOOR the example `floor` built in the same way.
#[derive(Parser)]
#[command(name = "cargo bench --")]
struct Options {
    only: Vec<Choice>,
    /// Leave out a group, scale or host; `--skip large` spares 2 GB
    #[arg(long)]
    skip: Vec<Choice>,
    /// Timed runs for each figure. Slow work gets a fifth as many
    #[arg(long, default_value_t = 25, value_parser = clap::value_parser!(u16).range(1..=inputs::MAX_ROUNDS))]
    rounds: u16,
    /// Of the groups `turns` and `beside`, only the rows whose name holds this
    #[arg(long, default_value = "")]
    row: String,
    /// Another build of the program, such as the last release
    #[arg(long, value_name = "PROGRAM")]
    beside: Option<PathBuf>,
    /// Cargo passes this to a benchmark, and not when it runs one as a test
    #[arg(long, hide = true)]
    bench: bool,
    /// This process has no network, and is there to time the other status lines
    #[arg(long, hide = true)]
    offline: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Choice {
    /// Group: each hook after one new turn
    Turns,
    /// Group: each hook against that of the build that --beside names
    Beside,
    /// Group: `forget` on 5,000 conversations
    Forget,
    /// Group: `search` against `--version`
    Search,
    /// Group: the first harvest against `wc -l`
    Harvest,
    /// Group: `recall` and the hooks on 20,000 conversations
    Archive,
    /// Group: a key in `browse`
    Browse,
    /// Group: what sync adds to a hook, and a first sync
    Sync,
    /// Group: `blame` against `git blame`
    Blame,
    /// Group: peak memory
    Memory,
    /// Group: ccusage's and ccstatusline's status lines
    Peers,
    /// Scale: 1 MB and 100 cards
    Small,
    /// Scale: 200 MB and 100,000 cards
    Medium,
    /// Scale: 2 GB and 1,000,000 cards, for Claude Code only
    Large,
    Claude,
    Codex,
    Gemini,
    Copilot,
    Opencode,
}

type Group = fn(&Options);

const GROUPS: [(Choice, Group); 11] = [
    (Choice::Archive, archive::run),
    (Choice::Turns, turns::run),
    (Choice::Beside, turns::compare),
    (Choice::Forget, forget::run),
    (Choice::Search, search::run),
    (Choice::Harvest, harvest::run),
    (Choice::Browse, browse::run),
    (Choice::Sync, sync::run),
    (Choice::Blame, blame::run),
    (Choice::Memory, memory::run),
    (Choice::Peers, peers::run),
];
const SCALES: [(Choice, Scale); 3] = [
    (Choice::Small, Scale::Small),
    (Choice::Medium, Scale::Medium),
    (Choice::Large, Scale::Large),
];
const HOSTS: [(Choice, Host); 5] = [
    (Choice::Claude, Host::Claude),
    (Choice::Codex, Host::Codex),
    (Choice::Gemini, Host::Gemini),
    (Choice::Copilot, Host::Copilot),
    (Choice::Opencode, Host::OpenCode),
];

impl Options {
    /// The members of a family that were named, or all if none was.
    fn chosen<T: Copy>(&self, family: &[(Choice, T)]) -> Vec<T> {
        let takes_all = !family.iter().any(|(choice, _)| self.only.contains(choice));
        let is_chosen =
            |choice| (takes_all || self.only.contains(choice)) && !self.skip.contains(choice);
        family
            .iter()
            .filter(|(choice, _)| is_chosen(choice))
            .map(|&(_, member)| member)
            .collect()
    }

    fn hosts(&self) -> Vec<Host> {
        self.chosen(&HOSTS)
    }

    /// The chosen ones of `scales` for a host, smallest first.
    fn sites(&self, host: Host, scales: &[Scale]) -> Vec<Site> {
        let is_wanted = |scale: &Scale| {
            scales.contains(scale) && (host == Host::Claude || *scale != Scale::Large)
        };
        let scales = self.chosen(&SCALES).into_iter().filter(is_wanted);
        scales
            .filter(|_| self.hosts().contains(&host))
            .map(|scale| Site::open(host, scale))
            .collect()
    }

    fn slow_rounds(&self) -> u16 {
        self.rounds.div_ceil(5)
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    if arguments
        .first()
        .is_some_and(|first| first == memory::LAUNCH)
    {
        return memory::launch(&arguments[1..]);
    }
    if arguments
        .first()
        .is_some_and(|first| first == archive::PLAIN)
    {
        return archive::plain_query(&arguments[1..]);
    }
    if !arguments.iter().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let options = Options::parse();
    if options.offline {
        peers::compare(&options);
    } else {
        let lock = std::fs::File::create(process::workspace().join("lock")).unwrap();
        lock.try_lock()
            .expect("another run of the benchmark is using the same files");
        process::build_floor();
        report::describe_machine(options.rounds);
        for group in options.chosen(&GROUPS).iter() {
            group(&options);
        }
    }
    ExitCode::SUCCESS
}
