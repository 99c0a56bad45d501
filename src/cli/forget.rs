//! `ledger forget`.

use std::fmt::Display;

use serde_json::json;

use super::{Context, change, output};
use crate::error::{Error, Result};
use crate::ledger::{Forgettable, Plan, Quoted, Subject};
use crate::text::{self, count};

/// A list names this many at most.
const LISTED: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// A card (12), cards (12-20), a message (m12) or a conversation (c12). --session ID names a
    /// conversation too
    #[arg(conflicts_with = "text")]
    id: Option<String>,
    /// Cut this exact text out, wherever it stands now or later
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Say what would go, and erase nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    filters: super::list::Filters,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let range = args.id.as_deref().and_then(|id| change::range(id).ok());
    let ledger = match &range {
        Some(range) if range.start().is_global() => context.ledger_of(true)?,
        _ if args.text.is_some() && !args.dry_run => context.ledger_for_writing()?,
        _ => context.ledger()?,
    };
    let is_many = args.filters.narrows()
        || range
            .as_ref()
            .is_some_and(|range| range.start() != range.end());
    let subject = args.id.as_deref().map(str::parse::<Subject>).transpose()?;
    let target = match (&subject, &args.text, &context.session) {
        _ if is_many && (args.text.is_some() || subject.is_some() && range.is_none()) => {
            return Err(Error::invalid(
                "filters take only cards",
                "Leave them out, or give a range of cards.",
            ));
        }
        _ if is_many => {
            let cards = change::chosen(&ledger, range.as_slice(), &args.filters, false, context)?;
            if cards.is_empty() {
                return Err(Error::invalid(
                    "no card matches",
                    "`ledger list` takes the same filters.",
                ));
            }
            Forgettable::Cards(cards.iter().map(|(card, _)| card.id).collect())
        }
        (Some(subject), ..) => Forgettable::Subject(subject.clone()),
        (None, Some(_), Some(_)) => {
            return Err(Error::invalid(
                "--text goes from every conversation",
                "Leave out --session.",
            ));
        }
        (None, Some(text), None) => Forgettable::Text(text.clone()),
        (None, None, Some(session)) => Forgettable::Subject(Subject::Conversation(session.clone())),
        (None, None, None) => {
            return Err(Error::invalid(
                "nothing is named to forget",
                "Give an id, --session ID or --text TEXT.",
            ));
        }
    };
    let asks = !args.yes && !args.dry_run && output::can_ask();
    if asks {
        output::note(&describe(&ledger.eraser().plan(&target)?).join("\n"));
        if !output::confirm("Forget this for good?")? {
            return Err(Error::invalid(
                "nothing was forgotten",
                "Answer y to forget it.",
            ));
        }
    }
    let plan = if args.dry_run {
        ledger.eraser().plan(&target)?
    } else {
        let done = ledger.eraser().forget(&target)?;
        change::refresh(&context.ledger()?, context)?;
        done
    };

    let behind = if args.dry_run {
        Vec::new()
    } else {
        ledger.machines_behind()?
    };
    let set_aside = Vec::from_iter(ledger.workspace.set_aside().into_iter().map(|it| it.path));
    let fields = json!({
        "id": match &subject {
            Some(Subject::Card(id)) => json!(id),
            Some(Subject::Message(id)) => json!(id),
            _ => json!(plan.conversation.map(|gone| gone.to_string())),
        },
        "dry_run": args.dry_run,
        "cards": Vec::from_iter(plan.cards.iter().map(|card| card.id)),
        "messages": Vec::from_iter(plan.messages.iter().map(|message| message.id)),
        "also_cut_from": Vec::from_iter(plan.cut_cards.iter().map(|card| card.id)),
        "cut_messages": plan.cut_messages,
        "same_words": { "cards": plan.spared_cards, "messages": plan.spared_messages },
        "out_of_reach": plan.out_of_reach,
        "damaged_databases": set_aside, "machines": behind,
    });
    context.report(&fields, || {
        let mut lines = if asks { Vec::new() } else { describe(&plan) };
        if args.dry_run {
            lines.push("This was a dry run. Nothing was erased.".into());
        } else {
            lines.push("Forgot it. The agent's own transcript still holds the text.".into());
            lines.extend(plan.out_of_reach.iter().cloned());
            if !behind.is_empty() {
                lines.push(format!(
                    "These machines erase it when they next sync: {}.",
                    behind.join(", ")
                ));
            }
            lines.extend(set_aside.iter().map(|path| {
                format!(
                    "The damaged database {} cannot be read, so pieces of it may stay there.",
                    path.display()
                )
            }));
        }
        text::visible(&lines.join("\n"))
    })
}

fn describe(plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(id) = &plan.conversation {
        lines.push(format!("Goes: conversation {id}, with its handoffs."));
    }
    lines.extend(section("Goes", "card", &plan.cards));
    lines.extend(section("Goes", "message", &plan.messages));
    lines.extend(section("Is cut out of", "card", &plan.cut_cards));
    lines.extend(ids("Is cut out of", "message", plan.cut_messages.clone()));
    if plan.cut_handoffs > 0 {
        lines.push(format!(
            "Is cut out of {}.",
            count(plan.cut_handoffs, "stored handoff")
        ));
    }
    if lines.is_empty() {
        lines.push("No card or message holds this text now. Later ones will lose it.".into());
    }
    let spared = [
        ids(
            "The same words stay in",
            "other card",
            plan.spared_cards.clone(),
        ),
        ids(
            "The same words stay in",
            "other message",
            plan.spared_messages.clone(),
        ),
    ];
    if spared.iter().any(Option::is_some) {
        lines.extend(spared.into_iter().flatten());
        lines.push("`ledger forget --text` cuts words out wherever they stand.".into());
    }
    lines
}

fn section(verb: &str, noun: &str, entries: &[Quoted<impl Display>]) -> Option<String> {
    // Pins come first, so that no list leaves one out.
    let mut sorted: Vec<_> = entries.iter().collect();
    sorted.sort_by_key(|entry| !entry.is_pinned);
    let line = |entry: &&Quoted<_>| {
        let pinned = if entry.is_pinned { "pinned " } else { "" };
        format!("\n  {} {pinned}{}", entry.id, entry.line)
    };
    let listed: String = sorted.iter().take(LISTED).map(line).collect();
    let more = if entries.len() > LISTED {
        "\n  and more"
    } else {
        ""
    };
    (!entries.is_empty()).then(|| {
        format!(
            "{verb}: {}{listed}{more}",
            count(entries.len() as u64, noun)
        )
    })
}

fn ids(verb: &str, noun: &str, ids: Vec<impl Display>) -> Option<String> {
    let listed: Vec<_> = ids.iter().take(LISTED).map(ToString::to_string).collect();
    let more = if ids.len() > LISTED { " and more" } else { "" };
    (!ids.is_empty()).then(|| {
        format!(
            "{verb} {}: {}{more}.",
            count(ids.len() as u64, noun),
            listed.join(", ")
        )
    })
}
