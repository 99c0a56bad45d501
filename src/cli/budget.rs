//! `ledger budget`.

use serde_json::json;

use super::{Context, check};
use crate::error::{Error, Result};
use crate::text::count;
use crate::window::messages;
use crate::window::policy::{self, Recommendation};

#[derive(clap::Args)]
pub struct Args {
    /// What to do instead of showing the report
    #[arg(ignore_case = true)]
    action: Option<Action>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Restart the counters, but not the measurement
    Reset,
    /// Silence this conversation's reports
    Mute,
    /// Bring them back
    Unmute,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = if args.action.is_some() {
        context.ledger_for_writing()?
    } else {
        context.ledger()?
    };
    let workspace = &ledger.workspace;
    let settings = &ledger.workspace.settings;
    let mut selected = context.select_or_discover(workspace, Some(&ledger))?;
    match &mut selected {
        Some(selected) => {
            let updated = ledger
                .conversations()
                .lock(selected.host, &selected.session)
                .and_then(|mut locked| {
                    locked.catch_up()?;
                    let state = &mut locked.conversation.state;
                    match args.action {
                        Some(Action::Reset) => {
                            state.activity.reset();
                            state.notices.reported_at = 0;
                        }
                        Some(action) => state.notices.muted = matches!(action, Action::Mute),
                        None => {}
                    }
                    locked.commit()
                });
            match updated {
                // An agent's sandbox may let it only read the ledger. The counters are then as the
                // last hook left them.
                Err(Error::ReadOnly) if args.action.is_none() => {}
                updated => selected.stored = Some(updated?),
            }
        }
        None if args.action.is_some() => {
            return Err(Error::invalid(
                "this project has no conversation yet",
                "Run this from the agent.",
            ));
        }
        None => {}
    }

    let measured = workspace.measure_selected(selected.as_ref());
    if !workspace.project.has_ledger() {
        workspace.log.discard();
    }
    let reading = measured.reading.as_ref();
    let state = selected
        .and_then(|selected| selected.stored)
        .map(|conversation| conversation.state)
        .unwrap_or_default();
    let activity = &state.activity;
    let recommendation = policy::recommendation(reading, settings);
    let mut fields = measured.figures(reading);
    for (name, value) in [
        (
            "estimated",
            json!(reading.is_some_and(|reading| reading.is_estimate)),
        ),
        (
            "tier",
            json!(reading.map(|reading| policy::tier(reading, settings))),
        ),
        ("exchanges", json!(activity.exchanges())),
        ("files_read", json!(activity.files_read())),
        ("files", json!(activity.files())),
        ("large_code_blocks", json!(activity.large_blocks)),
        ("recommendation", json!(recommendation)),
        ("muted", json!(state.notices.muted)),
    ] {
        fields[name] = value;
    }
    context.report(&fields, || match args.action {
        Some(Action::Reset) => "The counters start again. The measurement stays as it is.".into(),
        Some(Action::Mute) => {
            "Budget reports are muted in this conversation. The gates still work.".into()
        }
        Some(Action::Unmute) => "Budget reports are on.".into(),
        None => {
            let mut lines = vec![
                reading.map_or("The context could not be measured.".into(), |reading| {
                    messages::line(reading, None)
                }),
            ];
            lines.extend(check::describe(&measured));
            let counts = [
                (activity.exchanges().into(), "exchange"),
                (activity.large_blocks, "large code block"),
                (activity.files_read(), "file"),
            ];
            lines.push(format!(
                "{} read",
                counts.map(|(number, noun)| count(number, noun)).join(", ")
            ));
            lines.extend(
                messages::file_lines(activity, &workspace.project.root)
                    .iter()
                    .map(|line| format!("  {line}")),
            );
            let advice = match recommendation {
                Recommendation::KeepGoing => "keep going",
                Recommendation::Compress => "compress at the next natural break",
                Recommendation::HandOff => "hand off now",
            };
            lines.push(format!("Recommendation: {advice}."));
            lines.join("\n")
        }
    })
}
