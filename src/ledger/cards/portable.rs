//! The files in which cards travel: our JSON Lines, Markdown, and the Python kit's store.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};

use crate::card::{Card, Kind, State};
use crate::error::{Error, IoContext, Result};
use crate::text;
use crate::time::Time;

const MAX_BYTES: u64 = 1 << 30;
/// One line is held in memory, and so is the kit's store, which is a single value.
const MAX_VALUE_BYTES: u64 = 64 << 20;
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

/// A file for `import` that has no error. Its cards wait in a nameless file, so that neither its
/// size nor a pipe's single reading matters.
pub struct Checked {
    spool: File,
    /// Entries that the kit itself had set aside.
    pub quarantined: usize,
}

impl Checked {
    pub fn cards(self) -> impl Iterator<Item = Result<Portable>> {
        let cards = serde_json::Deserializer::from_reader(BufReader::new(self.spool)).into_iter();
        cards.map(|card| {
            card.map_err(io::Error::from)
                .context("read from", &std::env::temp_dir())
        })
    }
}

pub fn check_size(bytes: u64, path: &Path) -> Result<()> {
    if bytes > MAX_BYTES {
        let cause = format!("{} is larger than 1 GiB", path.display());
        return Err(Error::invalid(cause, "Split it, and import each part."));
    }
    Ok(())
}

/// Reads either format to its end, or names the line of the first error.
pub fn check(source: impl Read, path: &Path) -> Result<Checked> {
    let name = path.display().to_string();
    let folder = std::env::temp_dir();
    let mut spool = BufWriter::new(tempfile::tempfile().context("create a file in", &folder)?);
    let mut keep = |card: &Portable| {
        writeln!(spool, "{}", serde_json::json!(card)).context("write in", &folder)
    };
    // UTF-8, or UTF-16 with a BOM, as PowerShell's `>` writes it.
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .build(source);
    let mut input = BufReader::new(decoded);
    let mut quarantined = 0;
    let mut bytes = 0;
    let mut is_first = true;
    for number in 1.. {
        let raw = next_line(&mut input).context("read", path)?;
        if raw.is_empty() {
            break;
        }
        bytes += raw.len() as u64;
        check_size(bytes, path)?;
        let refuse = |cause: &str| refusal(&name, number, cause);
        if raw.len() as u64 > MAX_VALUE_BYTES {
            return Err(refuse("it is longer than 64 MiB"));
        }
        let line = str::from_utf8(&raw).map_err(|_| refuse("it is not UTF-8"))?;
        // Files that were joined have a BOM in the middle.
        let line = text::without_bom(line).trim();
        if line.is_empty() {
            continue;
        }
        if is_first && opens_kit(line) {
            let whole = format!("{}{line}\n", "\n".repeat(number - 1));
            let (cards, set_aside) =
                parse_kit(whole.as_bytes().chain(input.take(MAX_VALUE_BYTES)), &name)?;
            for card in &cards {
                keep(card)?;
            }
            quarantined = set_aside;
            break;
        }
        keep(&parse_line(line).map_err(|cause| refuse(&cause))?)?;
        is_first = false;
    }
    let mut spool = spool
        .into_inner()
        .map_err(io::Error::from)
        .context("write in", &folder)?;
    spool.rewind().context("read from", &folder)?;
    Ok(Checked { spool, quarantined })
}

/// With its line break, which is LF, CRLF or a lone CR. It is empty only at the end.
fn next_line(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    while line.len() as u64 <= MAX_VALUE_BYTES {
        let ahead = input.fill_buf()?;
        let length = match (line.last(), ahead.first()) {
            (Some(b'\r'), Some(b'\n')) => 1,
            (Some(b'\r' | b'\n'), _) | (_, None) => break,
            _ => memchr::memchr2(b'\n', b'\r', ahead).map_or(ahead.len(), |at| at + 1),
        };
        line.extend(&ahead[..length]);
        input.consume(length);
    }
    Ok(line)
}

fn opens_kit(line: &str) -> bool {
    line == "{"
        || serde_json::from_str::<serde_json::Value>(line)
            .is_ok_and(|value| value.get("cards").is_some())
}

fn parse_line(line: &str) -> Result<Portable, String> {
    if ["<<<<<<<", "=======", ">>>>>>>"]
        .iter()
        .any(|mark| line.starts_with(mark))
    {
        return Err("a merge conflict is not resolved".into());
    }
    if !line.starts_with('{') {
        return Err("expected one JSON object, with a kind and a text".into());
    }
    match serde_json::from_str::<Portable>(line) {
        Ok(card) if text::one_line(&card.text).is_empty() => Err("the text is empty".into()),
        parsed => parsed.map_err(|error| without_position(&error)),
    }
}

/// Its cards, and how many entries it had set aside.
fn parse_kit(content: impl Read, name: &str) -> Result<(Vec<Portable>, usize)> {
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

    let mut store: Store = serde_json::from_reader(content)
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
    Ok((cards, store.quarantined.as_array().map_or(0, Vec::len)))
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
