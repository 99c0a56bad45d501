//! `ledger overview`.

use serde_json::json;

use super::Context;
use super::output::HEADING;
use crate::card::{Card, Kind};
use crate::error::Result;
use crate::ledger::Filter;
use crate::text::{self, count};

/// It is read in an agent's window too, so it stays short whatever the ledger holds.
const LISTED_CARDS: usize = 8;
const LISTED_CONVERSATIONS: usize = 3;
const CARD_CHARS: usize = 120;

pub fn run(context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    let mut marked = ledger.catalog().list(&Filter::LIVE)?;
    marked.retain(|card| card.pinned || !matches!(card.kind, Kind::Request | Kind::FileRef));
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
    let conversations = ledger.archive().conversations(None, LISTED_CONVERSATIONS)?;
    let fields = json!({
        "pinned": newest(true),
        "marked": newest(false),
        "conversations": conversations,
        "messages": messages,
    });
    context.report(&fields, || {
        let titles = conversations
            .iter()
            .map(|own| format!("{} {}: {}", own.id, own.time.date(), own.title));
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
        let mut blocks = vec![format!(
            "The ledger holds {holdings}, and its archive {}.",
            count(messages, "message")
        )];
        for (heading, lines) in sections {
            if !lines.is_empty() {
                blocks.push(format!(
                    "{HEADING}{heading}{HEADING:#}\n{}",
                    lines.join("\n")
                ));
            }
        }
        blocks.push(
            "`ledger recall QUESTION` finds what was said, and `ledger list` has all cards.".into(),
        );
        blocks.join("\n\n")
    })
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
