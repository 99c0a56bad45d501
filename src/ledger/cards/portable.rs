//! The files in which cards travel: our JSON Lines, Markdown, and the Python kit's store.

use serde::{Deserialize, Serialize};

use crate::card::{Card, Kind, State};
use crate::error::{Error, Result};
use crate::text;
use crate::time::Time;

const KIT_REQUEST: &str = "Latest request: ";

/// One line of an export. It holds nothing that differs between two ledgers that share the card,
/// such as an id, a pin or an author, so that a teammate's export changes no line of yours.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Portable {
    pub kind: Kind,
    pub text: String,
    #[serde(default = "live")]
    pub state: State,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

fn live() -> State {
    State::Live
}

/// Sorted by kind and text, so that new lines scatter through the file and rarely meet in a merge.
pub fn to_json_lines(cards: &[Card]) -> String {
    let portable = |card: &Card| Portable {
        kind: card.kind,
        text: card.text.clone(),
        state: card.state,
        time: Some(card.source.time),
        branch: card.source.branch.clone(),
    };
    let mut cards: Vec<_> = cards.iter().map(portable).collect();
    cards.sort_by(|a, b| {
        (a.kind.name(), &a.text, a.state, a.time).cmp(&(b.kind.name(), &b.text, b.state, b.time))
    });
    // Two worktrees can hold the same task.
    cards.dedup_by(|a, b| a.kind == b.kind && a.text == b.text);
    let mut lines: Vec<_> = cards
        .iter()
        .filter_map(|card| serde_json::to_string(card).ok())
        .collect();
    lines.sort();
    lines
        .iter()
        .map(|line| text::escape_hidden_in_json(line) + "\n")
        .collect()
}

/// The live cards by kind, in time order. Their text cannot become markup.
pub fn to_markdown(cards: &[Card]) -> String {
    let escape = |c: char| {
        r"\`*_[]<>&|~#!"
            .contains(c)
            .then_some('\\')
            .into_iter()
            .chain([c])
    };
    let mut page = "# Ledger\n".to_owned();
    for &kind in Kind::ALL {
        let mut of_kind: Vec<_> = cards
            .iter()
            .filter(|card| card.kind == kind && card.state == State::Live)
            .collect();
        of_kind.sort_by_key(|card| card.last_said);
        if !of_kind.is_empty() {
            page += &format!("\n## {}s\n\n", text::capitalised(kind.noun()));
        }
        for card in of_kind {
            let words: String = text::one_line(&card.text)
                .chars()
                .flat_map(escape)
                .collect();
            page += &format!("- {}, {}: {words}\n", card.last_said.date(), card.author);
        }
    }
    page
}

/// What a file for `import` holds.
#[derive(Debug, Default, PartialEq)]
pub struct Parsed {
    pub cards: Vec<Portable>,
    /// Entries that the kit itself had set aside.
    pub quarantined: usize,
}

/// Reads either format whole, or names the line of the first error. `name` is the file's.
pub fn parse(content: &str, name: &str) -> Result<Parsed> {
    let first = content
        .trim_start()
        .split(['\n', '\r'])
        .next()
        .unwrap_or_default()
        .trim();
    let holds_cards = serde_json::from_str::<serde_json::Value>(first)
        .is_ok_and(|value| value.get("cards").is_some());
    if first == "{" || holds_cards {
        return parse_kit(content, name);
    }
    // Files that were joined have a BOM in the middle.
    let lines = content
        .lines()
        .flat_map(|line| line.split('\r'))
        .map(|line| text::without_bom(line).trim());
    let card = |(number, line): (usize, &str)| {
        let refuse = |cause: &str| refusal(name, number, cause);
        match serde_json::from_str::<Portable>(line) {
            _ if ["<<<<<<<", "=======", ">>>>>>>"]
                .iter()
                .any(|mark| line.starts_with(mark)) =>
            {
                Err(refuse("a merge conflict is not resolved"))
            }
            _ if !line.starts_with('{') => {
                Err(refuse("expected one JSON object, with a kind and a text"))
            }
            Ok(card) if text::one_line(&card.text).is_empty() => Err(refuse("the text is empty")),
            parsed => parsed.map_err(|error| refuse(&without_position(&error))),
        }
    };
    let cards = (1..)
        .zip(lines)
        .filter(|(_, line)| !line.is_empty())
        .map(card)
        .collect::<Result<_>>()?;
    Ok(Parsed {
        cards,
        quarantined: 0,
    })
}

fn parse_kit(content: &str, name: &str) -> Result<Parsed> {
    #[derive(Deserialize)]
    struct Store {
        cards: Vec<KitCard>,
        #[serde(default)]
        quarantined: serde_json::Value,
    }

    #[derive(Deserialize)]
    struct KitCard {
        kind: String,
        content: String,
        /// A tick of the kit's own clock, which gives the order but no date.
        #[serde(default)]
        created: f64,
    }

    let mut store: Store = serde_json::from_str(content)
        .map_err(|error| refusal(name, error.line(), &without_position(&error)))?;
    store.cards.sort_by(|a, b| a.created.total_cmp(&b.created));
    let portable = |KitCard { kind, content, .. }| {
        let (kind, text) = match (
            kind.parse().unwrap_or(Kind::Note),
            content.strip_prefix(KIT_REQUEST),
        ) {
            (Kind::Request, Some(request)) => (Kind::Request, request.to_owned()),
            (Kind::Request, None) => (Kind::Task, content),
            (kind, _) => (kind, content),
        };
        Portable {
            kind,
            text,
            state: State::Live,
            time: None,
            branch: None,
        }
    };
    let cards = store
        .cards
        .into_iter()
        .map(portable)
        .filter(|card| !text::one_line(&card.text).is_empty())
        .collect();
    Ok(Parsed {
        cards,
        quarantined: store.quarantined.as_array().map_or(0, Vec::len),
    })
}

fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message
        .rsplit_once(" at line ")
        .map_or(message.as_str(), |(cause, _)| cause);
    crate::text::secrets::redacted(&text::cut_chars(cause, 200))
}

fn refusal(name: &str, line: usize, cause: &str) -> Error {
    Error::invalid(
        format!("{name}, line {line}: {cause}"),
        "Mend that line and import again. Nothing was imported.",
    )
}
