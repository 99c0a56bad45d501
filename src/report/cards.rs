//! The cards as the page's script gets them. `Card` in script.js is the other end.

use std::collections::HashMap;

use serde::Serialize;

use super::minute;
use crate::card::{Author, Card, CardId, Kind, State};
use crate::digest::Digest;
use crate::ledger::HistoryEntry;
use crate::text;

#[derive(Serialize)]
pub struct Row {
    pub(super) id: CardId,
    kind: Kind,
    pub(super) text: String,
    author: Author,
    state: State,
    // Most cards have none of these marks, and there can be very many cards.
    #[serde(skip_serializing_if = "is_unset")]
    pinned: bool,
    #[serde(skip_serializing_if = "is_unset")]
    hot: bool,
    #[serde(skip_serializing_if = "is_unset")]
    pub(super) spilled: bool,
    #[serde(skip_serializing_if = "is_unset")]
    untrusted: bool,
    date: String,
    /// Oldest first, from the moment that it was said.
    history: Vec<Step>,
}

/// A time, what happened, and the card that replaced this one.
#[derive(Serialize)]
struct Step(String, String, Option<CardId>);

fn is_unset(mark: &bool) -> bool {
    !mark
}

/// Newest first.
pub fn rows(cards: &[Card], history: &[HistoryEntry], digest: &Digest) -> Vec<Row> {
    let mut changes: HashMap<CardId, Vec<Step>> = HashMap::new();
    for entry in history {
        let what = format!("{} ({})", entry.change.name().replace('_', " "), entry.by);
        changes.entry(entry.card).or_default().push(Step(
            minute(&entry.time),
            what,
            entry.replaced_by,
        ));
    }
    let row = |card: &Card| {
        let hot = digest.holds(card.id);
        Row {
            id: card.id,
            kind: card.kind,
            text: text::visible(&card.text),
            author: card.author,
            state: card.state,
            pinned: card.pinned,
            hot,
            spilled: card.pinned && card.state == State::Live && !hot,
            untrusted: !card.trusted,
            date: card.last_said.date().to_string(),
            history: [origin(card)]
                .into_iter()
                .chain(changes.remove(&card.id).unwrap_or_default())
                .collect(),
        }
    };
    cards.iter().rev().map(row).collect()
}

fn origin(Card { author, source, .. }: &Card) -> Step {
    let place = match source.host.as_ref().zip(source.conversation.as_ref()) {
        Some((host, id)) => format!("said ({author}) in {host} conversation {id}"),
        None => format!("added ({author}) outside any conversation"),
    };
    let branch = source
        .branch
        .as_ref()
        .map(|branch| format!(", on branch {branch}"))
        .unwrap_or_default();
    Step(
        minute(&source.time),
        text::one_line(&(place + &branch)).into(),
        None,
    )
}
