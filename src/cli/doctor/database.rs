//! Whether the ledger can be opened, is whole, and hears what is said.

use std::sync::Arc;

use super::{Check, Status, check};
use crate::error::{Error, Result};
use crate::ledger::{ContextLedger, Delivery, Patience, Workspace};

pub fn checks(workspace: &Arc<Workspace>) -> Vec<Check> {
    let mut checks = Vec::new();
    match workspace
        .existing_ledger(Patience::Command)
        .and_then(|ledger| ledger.map(|ledger| examine(&ledger)).transpose())
    {
        Ok(Some(found)) => checks.extend(found),
        Ok(None) => checks.push(
            match crate::files::check_creatable(&workspace.project.database()) {
                Ok(()) => check(
                    "database",
                    Status::Ok,
                    "There is none yet. The first hook creates it.",
                ),
                Err(error) => check(
                    "database",
                    Status::Problem,
                    format!("{error}. {}", error.hint()),
                ),
            },
        ),
        Err(error) => checks.push(check(
            "database",
            Status::Problem,
            format!("{error}. {}", error.hint()),
        )),
    }
    let unsalvaged = |path: &std::path::PathBuf| {
        check(
            "database",
            Status::Problem,
            format!(
                "{} was set aside as damaged. Run `ledger doctor --repair`.",
                path.display()
            ),
        )
    };
    let mut set_aside = workspace.set_aside();
    if let Ok(global) = workspace.global() {
        set_aside.extend(global.set_aside());
        let ledger = global.existing_ledger(Patience::Command);
        if let Err(error) = ledger.and_then(|it| it.map(|it| it.upkeep().health()).transpose())
            && !matches!(error, Error::ReadOnly)
        {
            let detail = format!("Of your cards for every project, {error}. {}", error.hint());
            checks.push(check("database", Status::Problem, detail));
        }
    }
    let untried = set_aside
        .iter()
        .filter(|it| !it.is_salvaged() && !it.is_unread());
    checks.extend(untried.map(|file| unsalvaged(&file.path)));
    checks
}

fn examine(ledger: &ContextLedger) -> Result<Vec<Check>> {
    let health = ledger.upkeep().health()?;
    let database = format!(
        "{} holds {}.",
        ledger.workspace.project.database().display(),
        health.holdings
    );
    let delivery = match health.delivery {
        None => (Status::Ok, "None has been injected yet."),
        Some(Delivery::Shown) => (
            Status::Ok,
            "The last digest reached the model: the transcript shows it.",
        ),
        Some(Delivery::Unrecorded) => (
            Status::Ok,
            "The last digest was handed over. Its host keeps no record of it.",
        ),
        Some(Delivery::NoTranscript) => (
            Status::Warning,
            "Its transcript is not on disk, so there is no telling whether the last digest \
             arrived.",
        ),
        Some(Delivery::NotShown) => (
            Status::Warning,
            "The last digest did not reach the model, or no turn has followed it: the transcript \
             does not show it.",
        ),
    };
    let silent = health.silent.iter().map(|conversation| {
        let title = conversation.host().profile().title;
        let id = &conversation.session;
        let detail = format!(
            "The transcript of {id} grows but yields no message. {title} may \
            have changed its format; upgrade context-ledger."
        );
        check("transcripts", Status::Warning, detail)
    });
    let mut checks = vec![
        check("database", Status::Ok, database),
        check("last digest", delivery.0, delivery.1),
    ];
    checks.extend(silent);
    for (host, name) in &health.unknown_types {
        let detail = format!(
            "{host} writes records of the type `{name}`, which hold text. This release does not \
             know them and takes nothing from them; upgrade context-ledger."
        );
        checks.push(check("transcripts", Status::Warning, detail));
    }
    if let Some(deaf) = &health.deaf {
        let cause = if deaf
            .transcript
            .as_deref()
            .and_then(crate::transcript::length_of)
            .is_some()
        {
            "Its transcript marks none as typed by you. Those that come through a channel or from \
         another program are not taken"
        } else {
            "The client wrote no transcript, and prompts are taken only from there. See whether a \
         flag or a variable turns its history off"
        };
        let status = if health.has_heard_a_prompt {
            Status::Warning
        } else {
            Status::Problem
        };
        checks.push(check(
            "prompts",
            status,
            format!("No prompt was heard in {}. {cause}.", deaf.session),
        ));
    }
    Ok(checks)
}
