//! `ledger check`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Context;
use super::output::{self, BAD, GOOD, WARNING};
use crate::error::Result;
use crate::host::{self, Session};
use crate::ledger::Patience;
use crate::ledger::{ContextLedger, Measured, Selected};
use crate::text::rounded;
use crate::transcript::Transcript;
use crate::window::messages;
use crate::window::policy::{self, Verdict};

#[derive(clap::Args)]
pub struct Args {
    /// Measure this transcript instead of the current conversation
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let workspace = context.workspace()?;
    let settings = &workspace.settings;
    // Like the gate, it answers without the ledger if it has to.
    let ledger = or_warn(workspace.existing_ledger(Patience::Glance)).flatten();
    let selected = match &args.transcript {
        Some(path) => or_warn(of_file(path, ledger.as_ref())),
        None => context.select_or_discover(&workspace, ledger.as_ref())?,
    };
    let measured = workspace.measure_selected(selected.as_ref());
    let reading = measured.exact();
    let verdict = policy::gate(reading, settings);

    let mut fields = measured.figures(reading);
    fields["verdict"] = json!(verdict);
    fields["threshold"] = json!(settings.gate_threshold);
    workspace.log.record("skill_measured", fields.clone());
    if !workspace.project.has_ledger() {
        workspace.log.discard();
    }
    fields["conversation"] = json!(selected.as_ref().map(|selected| &selected.session.id));
    context.report(&fields, || {
        let percent = reading.map_or(0, |reading| reading.percent());
        let used = format!("{percent}% used (threshold: {}%).", settings.gate_threshold);
        let opening = match verdict {
            Verdict::Clear => format!("{GOOD}CLEAR{GOOD:#}: {used} There is room to start."),
            Verdict::Over => format!("{BAD}OVER{BAD:#}: {used} {}", messages::when_over(settings)),
            Verdict::Unknown => format!(
                "{WARNING}{}{WARNING:#} Ask the person before long work.",
                messages::gate(verdict, reading, settings)
            ),
        };
        match describe(&measured) {
            Some(figures) if reading.is_some() => format!("{opening}\n{figures}"),
            _ => opening,
        }
    })
}

fn or_warn<T>(outcome: Result<T>) -> Option<T> {
    if let Err(error) = &outcome {
        output::warn(&error.to_string());
    }
    outcome.ok()
}

fn of_file(path: &Path, ledger: Option<&ContextLedger>) -> Result<Selected> {
    let host = Transcript::open(path)?
        .recognise()?
        .map_or(host::DEFAULT, |(host, _)| host);
    let path = std::path::absolute(path).unwrap_or(path.to_owned());
    Ok(
        match ledger
            .map(|ledger| ledger.conversations().with_transcript(&path))
            .transpose()?
            .flatten()
        {
            Some(known) => Selected::of(known, false),
            None => Selected {
                session: Session {
                    id: path.to_string_lossy().into(),
                    transcript: Some(path),
                    ..Session::default()
                },
                ..Selected::outside(host)
            },
        },
    )
}

/// The tokens, and where the window came from.
pub fn describe(measured: &Measured) -> Option<String> {
    let reading = measured.reading?;
    let limits = measured.limits;
    Some(format!(
        "~{} of {} usable tokens; ~{} remain before {}. The window is {}, from {}.",
        rounded(reading.tokens),
        rounded(limits.usable),
        rounded(reading.until_compaction()),
        messages::end_of(&reading),
        rounded(limits.window),
        limits.window_basis.describe(),
    ))
}
