//! `ledger continue`.

use serde_json::json;

use super::{Context, output};
use crate::error::{Error, Result};
use crate::ledger::Selected;

#[derive(clap::Args)]
pub struct Args {
    /// The conversation, as c12 or the agent's id for it [default: the last one, or one left unfinished]
    id: Option<String>,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    ledger.workspace.check_enabled()?;
    let name = args.id.as_deref();
    // In the person's terminal no conversation is the one that takes over.
    let selected = ledger
        .workspace
        .select(Some(&ledger), context.session.as_deref())?;
    let selected = selected.filter(|it| context.is_assistant() || !it.is_newest);
    let take_over = |selected: &Selected| {
        let mut locked = ledger
            .conversations()
            .lock(selected.host, &selected.session)?;
        locked.take_over(name)?;
        locked.commit()
    };
    let mut own = selected
        .as_ref()
        .and_then(|it| it.stored.clone())
        .unwrap_or_default();
    let recorded = match &selected {
        Some(selected) => take_over(selected).map(Some),
        None => ledger.harvester().catch_up_on_recent(None).map(|_| None),
    };
    match recorded {
        Ok(stored) => own = stored.unwrap_or(own),
        Err(Error::ReadOnly) => {
            output::note(
                "The ledger cannot be written from here, so this outlasts a compaction only if the person typed it.",
            );
        }
        Err(error) => return Err(error),
    }
    let other = ledger.conversations().to_continue(&own, name)?;
    own.state.continues = Some(other.id);
    let digest = ledger
        .composer()
        .digest_of(Some(&own), ledger.workspace.settings.budget)?;
    let fields = json!({
        "id": other.id.to_string(), "conversation": other.session, "text": digest.text,
        "ending": other.ending(ledger.now()),
    });
    context.report(&fields, || digest.text.clone())
}
