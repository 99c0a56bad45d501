//! `ledger handoff`.

use serde_json::json;

use super::{Context, config};
use crate::config::key;
use crate::error::{Error, Result};
use crate::host;
use crate::ledger::{ContextLedger, HandoffReport, Selected};
use crate::text;
use crate::text::tags;
use crate::window::handoff::{Input, Sequel};
use crate::window::handoff_messages;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    /// `now` wraps up; a PERCENT saves the threshold; `on` and `off` hold for this conversation;
    /// `status` shows the step; `resume` prints the last handoff
    #[arg(value_name = "now|PERCENT|on|off|status|resume", default_value = "now", value_parser = word)]
    word: Word,
    #[command(subcommand)]
    ready: Option<Ready>,
}

#[derive(Clone)]
enum Word {
    Now,
    Percent(String),
    Switch { on: bool },
    Status,
    Resume,
}

fn word(text: &str) -> Result<Word, &'static str> {
    Ok(match text.trim().to_ascii_lowercase().as_str() {
        "now" | "" => Word::Now,
        "on" => Word::Switch { on: true },
        "off" => Word::Switch { on: false },
        "status" => Word::Status,
        "resume" => Word::Resume,
        percent if percent.starts_with(|c: char| c.is_ascii_digit()) => {
            Word::Percent(percent.into())
        }
        _ => return Err("use now, a percent, on, off, status or resume"),
    })
}

#[derive(clap::Subcommand)]
enum Ready {
    /// Report that the wrap-up is done, as the handoff_ready tool does
    Ready {
        /// `continue` compacts and goes on; `end` saves the kickoff for the next conversation
        #[arg(long, value_name = "continue|end")]
        mode: Sequel,
        /// The prompt that starts the work again
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        kickoff: String,
        /// The handoff file [default: the `handoff.path` setting]
        #[arg(long)]
        path: Option<String>,
        /// What the summariser should keep and drop
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        instructions: Option<String>,
    },
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    if let (Word::Percent(percent), None) = (&args.word, &args.ready) {
        config::set_where_it_counts(key("handoff.threshold")?, percent, context)?;
    }
    let ledger = match (&args.word, &args.ready) {
        (Word::Status | Word::Resume | Word::Percent(_), None) => context.ledger()?,
        _ => context.ledger_for_writing()?,
    };
    let selected = context.select(&ledger.workspace, Some(&ledger))?;
    let required = || {
        selected.as_ref().ok_or_else(|| {
            Error::invalid(
                "this project has no conversation yet",
                "Run this from the agent.",
            )
        })
    };
    let mut handoff = selected
        .as_ref()
        .and_then(|selected| selected.stored.as_ref())
        .map(|stored| stored.state.clone())
        .unwrap_or_default();
    match (args.ready, args.word) {
        (
            Some(Ready::Ready {
                mode,
                kickoff,
                path,
                instructions,
            }),
            _,
        ) => {
            let ready = HandoffReport {
                sequel: mode,
                path,
                text: None,
                instructions: instructions.unwrap_or_default(),
                kickoff,
            };
            let stored = ledger.handoffs().report_ready(
                &selected.unwrap_or_else(|| Selected::outside(host::DEFAULT)),
                &ready,
            )?;
            return context.report(&stored, || handoff_messages::reported(mode).into());
        }
        (None, Word::Now) => return now(&ledger, required()?, context),
        (None, Word::Resume) => return resume(&ledger, handoff.handoffs.own, context),
        (None, Word::Switch { on }) => {
            let selected = required()?;
            let mut locked = ledger
                .conversations()
                .lock(selected.host, &selected.session)?;
            locked.advance_handoff(Input::Switched { on });
            handoff = locked.commit()?.state;
        }
        (None, Word::Status | Word::Percent(_)) => {}
    }
    let settings = &ledger.workspace.settings;
    let step = handoff.handoff.step;
    let mode = handoff
        .handoff
        .mode(settings.handoff_mode, handoff.handoffs.has_module);
    let saved = ledger.handoffs().last(true)?;
    let fields = json!({
        "state": step,
        "mode": mode,
        "threshold": settings.handoff_threshold,
        "saved": saved,
    });
    let mut lines = vec![format!(
        "{} (mode {mode}, {step}).",
        handoff_messages::status(step, mode, settings)
    )];
    if let Some(saved) = &saved {
        let age = saved.time.age(ledger.now());
        lines.push(handoff_messages::saved(&age, &saved.kickoff));
    }
    context.report(&fields, || lines.join("\n"))
}

fn now(ledger: &ContextLedger, selected: &Selected, context: &Context) -> Result<()> {
    // From another terminal the agent does not see what is printed, so its next Stop asks for it.
    // A host that gives its shell no id cannot be told from that; there the agent is assumed.
    let asked = !selected.is_newest || selected.host.profile().session_variable.is_none();
    let request = || {
        let mut locked = ledger
            .conversations()
            .lock(selected.host, &selected.session)?;
        locked.catch_up()?;
        locked.advance_handoff(Input::Requested { asked });
        let procedure = locked.wrap_up_prompt()?;
        let conversation = locked.commit()?;
        Ok((procedure, conversation.state.handoff.step))
    };
    let (procedure, step) = match request() {
        // An agent's sandbox may let it only read the ledger. The tool that reports ready runs
        // outside.
        Err(Error::ReadOnly) if asked => {
            let locked = ledger
                .conversations()
                .lock(selected.host, &selected.session)?;
            (
                locked.wrap_up_prompt()?,
                locked.conversation.state.handoff.step,
            )
        }
        outcome => outcome?,
    };
    context.report(
        &json!({ "state": step, "procedure": procedure }),
        || match asked {
            true => procedure.clone(),
            false => "The agent will wrap up when its next turn ends.".into(),
        },
    )
}

fn resume(ledger: &ContextLedger, own: Option<i64>, context: &Context) -> Result<()> {
    let own = ledger.handoffs().get(own)?;
    let is_own = own.is_some();
    let found = if is_own {
        own
    } else {
        ledger.handoffs().last(false)?
    };
    let handoff = found.ok_or_else(|| {
        Error::invalid(
            "this worktree has no handoff",
            "Run `ledger handoff now` in a conversation first.",
        )
    })?;
    context.report(&handoff, || {
        let whose = if is_own {
            "This conversation's handoff"
        } else {
            "The handoff of another conversation"
        };
        let body: Vec<_> = handoff
            .text
            .lines()
            .map(crate::digest::neutralise)
            .collect();
        let age = handoff.time.age(ledger.now());
        let kickoff = text::visible(&handoff.kickoff);
        tags::prompt(&format!(
            "{whose}, saved {age}.\n<data>\n{}\n</data>\nKickoff: {kickoff}",
            body.join("\n")
        ))
    })
}
