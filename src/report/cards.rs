//! The cards as the page's script gets them. `Card` in script.js is the other end.

use std::collections::HashMap;

use serde::Serialize;

use super::minute;
use crate::card::{Author, Card, CardId, Kind, State};
use crate::digest::Digest;
use crate::ledger::{HistoryEntry, Matter};
use crate::project::Project;
use crate::project::ref_resolver::{RefResolver, Standing};
use crate::text;

/// Each check reads a file, so only the newest refs get one.
const MAX_CHECKED_REFS: usize = 2000;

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
    /// The host's id of the conversation that said it.
    #[serde(skip_serializing_if = "Option::is_none")]
    conversation: Option<String>,
    /// For a ref: what has become of its place, and the sentence that cited it.
    #[serde(skip_serializing_if = "Option::is_none")]
    standing: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sentence: Option<String>,
    /// What `curate` says of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    doubts: Vec<String>,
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
pub fn rows(
    cards: &[Card],
    history: &[HistoryEntry],
    matters: &[Matter],
    digest: &Digest,
    project: &Project,
) -> Vec<Row> {
    let resolver = RefResolver::new(project);
    let mut unchecked = MAX_CHECKED_REFS;
    let mut changes: HashMap<CardId, Vec<Step>> = HashMap::new();
    for entry in history {
        let what = format!("{} ({})", entry.change.name().replace('_', " "), entry.by);
        changes.entry(entry.card).or_default().push(Step(
            minute(&entry.time),
            what,
            entry.replaced_by,
        ));
    }
    let mut doubts: HashMap<CardId, Vec<String>> = HashMap::new();
    for matter in matters {
        for &card in &matter.cards {
            doubts
                .entry(card)
                .or_default()
                .push(text::visible(&matter.text));
        }
    }
    let row = |card: &Card| {
        let hot = digest.holds(card.id);
        let mut standing = Standing::AsSaid;
        if card.anchor.path.is_some() && unchecked > 0 {
            unchecked -= 1;
            standing = resolver.standing(&card.text, &card.anchor);
        }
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
            date: card.last_said.local_date().to_string(),
            conversation: card
                .source
                .conversation
                .as_deref()
                .map(|id| text::one_line(id).into()),
            standing: match standing {
                Standing::AsSaid => None,
                Standing::Moved { .. } => Some("line moved"),
                Standing::Changed => Some("line changed"),
                Standing::Gone => Some("file gone"),
            },
            sentence: card.anchor.cited_in.as_deref().map(text::visible),
            doubts: doubts.remove(&card.id).unwrap_or_default(),
            history: [origin(card)]
                .into_iter()
                .chain(changes.remove(&card.id).unwrap_or_default())
                .collect(),
        }
    };
    let mut sorted: Vec<_> = cards.iter().collect();
    sorted.sort_by_key(|card| std::cmp::Reverse((card.last_said, card.id)));
    sorted.into_iter().map(row).collect()
}

fn origin(Card { author, source, .. }: &Card) -> Step {
    let place = match source.host.as_ref().zip(source.conversation.as_ref()) {
        Some((host, _)) => format!("said ({author}) in {host}"),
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
