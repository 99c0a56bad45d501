//! The cards as the page's script gets them. `Card` in script.js is the other end.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::minute;
use crate::card::{Author, Card, CardId, Kind, State};
use crate::digest::Digest;
use crate::ledger::HistoryEntry;
use crate::project::Project;
use crate::project::ref_resolver::{RefResolver, Standing};
use crate::text::{self, stems};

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
            date: card.last_said.date().to_string(),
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

/// The words of the cards by their stem, so that the page needs no stemmer of its own.
pub type Forms = BTreeMap<String, BTreeSet<String>>;

pub fn forms(cards: &[Card]) -> Forms {
    let mut words = BTreeSet::new();
    for text in cards.iter().map(Card::with_sentence) {
        stems::each_word(&text, |place| {
            words.insert(stems::fold(&text[place]).into_owned());
        });
    }
    let mut forms = Forms::new();
    for word in words {
        if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            forms
                .entry(stems::stem(&word).into())
                .or_default()
                .insert(word);
        }
    }
    forms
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
