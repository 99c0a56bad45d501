//! `ledger setup`: a first run in one command.

use serde_json::json;

use super::each_host::{self, Outcomes};
use super::output::{self, HEADING};
use super::{Context, backfill, install};
use crate::environment::APP;
use crate::error::Result;
use crate::host::Host;
use crate::host::setup::Scope;
use crate::install::{Program, Request};
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// Set the status line, unless there is one, without asking
    #[arg(long)]
    statusline: bool,
    /// Let the agent search this memory without a permission dialog, without asking
    #[arg(long)]
    approve: bool,
    /// Bring in this project's earlier conversations, without asking
    #[arg(long)]
    backfill: bool,
    /// Install the plugin where an agent has one; with it the handoff needs no typing
    #[arg(long)]
    plugin: bool,
    /// Ask nothing, as without a terminal
    #[arg(long)]
    no_input: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let env = &context.env;
    let workspace = context.workspace()?;
    let hosts = crate::install::hosts_here(env, &workspace.project.root);
    let Some(&first) = hosts.first() else {
        return Err(each_host::none_found());
    };
    let may_ask = output::is_interactive() && !args.no_input && !context.json;
    let mut request = Request {
        host: first,
        // Only this scope reaches every subfolder and worktree.
        scope: Scope::User,
        root: &workspace.project.root,
        plugin: args.plugin,
        status_line: true,
        approves: false,
        dry_run: false,
    };
    let has_status_line = hosts
        .iter()
        .any(|&host| request.for_host(host, env).status_line);
    request.status_line = args.statusline
        || may_ask
            && has_status_line
            && output::confirm("Show how full the window is in the agent's status line?")?;
    request.approves = args.approve
        || may_ask
            && !context.is_assistant()
            && hosts.iter().any(|host| host.setup().approvals.is_some())
            && output::confirm("Let the agent search this memory without asking you each time?")?;
    let mut outcomes = Outcomes::of(&hosts, &request, env, crate::install::install);
    outcomes.name_the_absent();
    if !context.json {
        output::styled(
            &(outcomes
                .describe(|report, request| install::describe_one(report, request).join("\n"))
                + "\n"),
        )?;
    }

    // With no hooks in place, there is nothing to try yet.
    if outcomes.have_all_failed() && !context.json {
        return outcomes.check();
    }

    let is_in_reach = !context.is_assistant() || super::rights::check_project(context).is_ok();
    let past = match is_in_reach {
        true => workspace.past_conversations().found.len() as u64,
        false => 0,
    };
    let question = format!(
        "Bring in {} of this project?",
        count(past, "earlier conversation")
    );
    let backfilled = if past > 0 && (args.backfill || may_ask && output::confirm(&question)?) {
        Some(backfill::all(context)?)
    } else {
        None
    };
    let program = Program::find(env)?;
    let command = if program.on_path { APP } else { &program.path };
    let next = next_step(first, command, backfilled.is_some());
    context.report(
        &json!({ "install": outcomes, "backfill": backfilled, "try": next }),
        || {
            let past = match &backfilled {
                Some(outcome) => format!("{}\n\n", backfill::describe(outcome)),
                None if past > 0 => format!(
                    "`{command} backfill` would read {}.\n\n",
                    count(past, "earlier conversation")
                ),
                None => String::new(),
            };
            format!("{past}{HEADING}Try this:{HEADING:#} {next}")
        },
    )?;
    outcomes.check()
}

fn next_step(host: &dyn Host, command: &str, has_past: bool) -> String {
    if has_past {
        format!("ask what was said before, as in `{command} recall why did we choose this`.")
    } else {
        format!(
            "start `{}`, and type `CONSTRAINT: never push to main`. Each later conversation in \
             that project begins with it.",
            host.setup().client
        )
    }
}
