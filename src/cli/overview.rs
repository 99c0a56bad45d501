//! `ledger overview`, and `ledger` alone.

use serde_json::json;

use super::Context;
use super::output::HEADING;
use crate::card::Card;
use crate::error::Result;
use crate::install;
use crate::ledger::{Filter, Workspace};
use crate::text::{self, count};

/// It is read in an agent's window too, so it stays short whatever the ledger holds.
const LISTED_CARDS: usize = 8;
const LISTED_CONVERSATIONS: usize = 3;
const CARD_CHARS: usize = 120;

pub fn run(context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    let mut marked = ledger.catalog().list(&Filter::LIVE)?;
    marked.retain(Card::is_chosen);
    marked.sort_by_key(|card| std::cmp::Reverse((card.last_said, card.id)));
    let newest = |pinned: bool| {
        Vec::from_iter(
            marked
                .iter()
                .filter(|card| card.pinned == pinned)
                .take(LISTED_CARDS),
        )
    };
    let holdings = ledger.catalog().holdings()?;
    let messages = ledger.catalog().extent()?.messages;
    let conversations = ledger
        .blamer()
        .conversations(&Default::default(), LISTED_CONVERSATIONS)?;
    let fields = json!({
        "pinned": newest(true),
        "marked": newest(false),
        "conversations": conversations,
        "messages": messages,
    });
    context.report(&fields, || {
        let titles = conversations
            .iter()
            .map(|own| format!("{} {}: {}", own.id, own.time.local_date(), own.title));
        let sections = [
            (
                "Newest pins",
                newest(true).into_iter().map(line).collect::<Vec<_>>(),
            ),
            (
                "Newest marked cards",
                newest(false).into_iter().map(line).collect(),
            ),
            ("Last conversations", titles.collect()),
        ];
        let mut blocks = vec![match messages {
            0 => format!("The ledger holds {holdings}."),
            _ => format!(
                "The ledger holds {holdings}, and its archive {}.",
                count(messages, "message")
            ),
        }];
        for (heading, lines) in sections {
            if !lines.is_empty() {
                blocks.push(format!(
                    "{HEADING}{heading}{HEADING:#}\n{}",
                    lines.join("\n")
                ));
            }
        }
        blocks.push(next_steps(&ledger.workspace, !conversations.is_empty()));
        blocks.join("\n\n")
    })
}

/// What is most worth doing, for a ledger that has heard some conversation or none.
fn next_steps(workspace: &Workspace, has_heard: bool) -> String {
    let is_installed = || !install::installed(&workspace.env, &workspace.project.root).is_empty();
    let steps: &[(&str, &str)] = if !workspace.settings.enabled {
        &[(
            "on --project",
            "The ledger is off here. This turns it on again.",
        )]
    } else if has_heard {
        &[
            ("recall QUESTION", "Find what was said in any conversation."),
            (
                "blame PATH:LINE",
                "Find the conversation behind a line of code.",
            ),
            ("browse", "Search, pin and retire cards on one screen."),
        ]
    } else if is_installed() {
        &[(
            "backfill",
            "Read past conversations. New ones are kept by themselves.",
        )]
    } else {
        &[
            ("demo", "See what the ledger does, in a temporary folder."),
            ("setup", "Install it for the agents on this machine."),
        ]
    };
    let all = steps.iter().chain(&[("--help", "List every command.")]);
    let lines = all.map(|(command, what)| format!("\nledger {command:<17}{what}"));
    format!(
        "{HEADING}What to do next{HEADING:#}{}",
        String::from_iter(lines)
    )
}

fn line(card: &Card) -> String {
    let mark = if card.trusted { "" } else { " (untrusted)" };
    format!(
        "{} {}{mark}: {}",
        card.id,
        card.kind.noun(),
        text::cut_chars(&text::one_line(&card.text), CARD_CHARS)
    )
}
