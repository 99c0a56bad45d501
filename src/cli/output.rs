//! Writes to the terminal. Colour goes only where it is wanted, and users' text stays text.

use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets};
use indicatif::{ProgressBar, ProgressStyle};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::card::{Card, State};
use crate::error::{Error, IoContext, Result};
use crate::ledger::ContextLedger;
use crate::rank::excerpt::Excerpt;
use crate::rank::question::Question;
use crate::text;

pub const HEADING: Style = Style::new().bold().underline();
pub const STRONG: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const MATCH: Style = AnsiColor::Magenta.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
/// A message names this many spilled pins at most.
pub const LISTED_PINS: usize = 20;
/// A terminal shows this much of a card in a table. A pipe gets all of it.
const TABLE_CHARS: usize = 240;
/// In a narrower terminal a card's author and date give their room to its text.
const FULL_TABLE_COLUMNS: usize = 80;

fn written(outcome: io::Result<()>) -> Result<()> {
    outcome.context("write to", "standard output".as_ref())
}

pub fn raw(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    written(stdout.write_all(bytes))?;
    written(stdout.flush())
}

/// Prints a line or several. Styles are dropped for a pipe and under `NO_COLOR`.
pub fn styled(text: &str) -> Result<()> {
    written(writeln!(anstream::stdout(), "{text}"))
}

/// Prints quotations for a model.
pub fn fenced(text: &str) -> Result<()> {
    let plain = anstream::adapter::strip_str(text).to_string();
    styled(&crate::digest::results::whole(&plain))
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value)
        .map_err(io::Error::from)
        .context("write", "JSON".as_ref())?;
    raw((text::escape_hidden_in_json(&json) + "\n").as_bytes())
}

/// The columns of the terminal, or `None` for a pipe.
pub fn width() -> Option<usize> {
    // A terminal that was never given a size reports 0.
    Table::new()
        .width()
        .map(usize::from)
        .filter(|&columns| columns > 0)
}

/// Wraps words that start at column `indent`, and starts each further line there too.
pub fn hanging(words: &str, indent: usize, width: usize) -> String {
    let columns = |text: &str| {
        anstream::adapter::strip_str(text)
            .map(|part| part.width())
            .sum::<usize>()
    };
    let room = width.saturating_sub(indent).max(2);
    let mut wrapped = String::new();
    let mut column = 0;
    for word in words.split_whitespace() {
        if column > 0 && column + 1 + columns(word) > room {
            wrapped += &format!("\n{:indent$}", "");
            column = 0;
        } else if column > 0 {
            wrapped.push(' ');
            column += 1;
        }
        // A script without spaces is broken anywhere. A path or a command has to stay whole.
        if word.is_ascii() || word.contains('\x1b') {
            wrapped += word;
            column += columns(word);
            continue;
        }
        for c in word.chars() {
            let own = c.width().unwrap_or(0);
            if column + own > room {
                wrapped += &format!("\n{:indent$}", "");
                column = 0;
            }
            wrapped.push(c);
            column += own;
        }
    }
    wrapped
}

/// Each on a line of its own under a heading, wrapped to fit the terminal.
pub fn indented(lines: &[String]) -> String {
    const INDENT: usize = 4;
    let width = width().unwrap_or(usize::MAX);
    lines
        .iter()
        .map(|line| format!("\n{:INDENT$}{}", "", hanging(line, INDENT, width)))
        .collect()
}

fn to_stderr(style: Style, label: &str, message: &str) {
    // With stderr closed there is nobody left to tell.
    let _ = writeln!(
        anstream::stderr(),
        "{style}{label}{style:#}{}",
        text::visible(message)
    );
}

/// Whether a person can be asked something.
pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub fn confirm(question: &str) -> Result<bool> {
    write!(anstream::stderr(), "{STRONG}{question}{STRONG:#} [y/N] ")
        .context("write to", "the terminal".as_ref())?;
    let mut answer = String::new();
    io::stdin()
        .read_line(&mut answer)
        .context("read", "standard input".as_ref())?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub fn note(message: &str) {
    to_stderr(Style::new(), "", message);
}

pub fn warn(message: &str) {
    to_stderr(WARNING, "warning: ", message);
}

pub fn failure(error: &Error) {
    to_stderr(BAD, "error: ", &error.to_string());
    to_stderr(STRONG, "hint: ", error.hint());
}

/// A bar of `width` cells, filled in the ratio of `part` to `whole`. Any part at all shows.
pub fn bar(part: u64, whole: u64, width: usize) -> String {
    let filled = (part as f64 / whole.max(1) as f64 * width as f64).round() as usize;
    let filled = filled.max(usize::from(part > 0)).min(width);
    "█".repeat(filled) + &"░".repeat(width - filled)
}

/// Rows under a header. The last column wraps to fit the terminal.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    let arrangement = if width().is_some() {
        ContentArrangement::Dynamic
    } else {
        ContentArrangement::Disabled
    };
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(arrangement)
        .set_header(header)
        .add_rows(rows);
    for (place, column) in table.column_iter_mut().enumerate() {
        if place + 1 < N {
            column
                .set_padding((0, 2))
                .set_constraint(ColumnConstraint::ContentWidth);
        } else {
            column.set_padding((0, 0));
        }
    }
    table.trim_fmt()
}

/// In a terminal, a long card is shown around the words of `query`.
pub fn cards(cards: &[Card], query: Option<&Question>) -> String {
    let limit = if io::stdout().is_terminal() {
        TABLE_CHARS
    } else {
        usize::MAX
    };
    let row = |card: &Card| {
        let marks = [
            (card.state != State::Live, card.state.name()),
            (card.pinned, "pinned"),
            (!card.trusted, "untrusted"),
        ];
        let marks: String = marks
            .iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, mark)| format!("({mark}) "))
            .collect();
        let words = match query {
            Some(query) => marks + &Excerpt::of(&card.with_sentence(), query, limit).text,
            None => marks + &text::cut_chars(&text::one_line(&card.text), limit),
        };
        [
            card.id.to_string(),
            card.kind.noun().into(),
            card.author.to_string(),
            card.last_said.local_date().to_string(),
            words,
        ]
    };
    let rows = cards.iter().map(row);
    if width().is_some_and(|columns| columns < FULL_TABLE_COLUMNS) {
        return table(
            ["ID", "KIND", "TEXT"],
            rows.map(|[id, kind, _, _, words]| [id, kind, words]),
        );
    }
    table(["ID", "KIND", "BY", "DATE", "TEXT"], rows)
}

/// Brings the archive up to date before a command reads it. If that takes long, a terminal shows
/// how far it is.
pub fn freshen(ledger: &ContextLedger) -> Result<()> {
    const QUICK_MESSAGES: u64 = 500;
    let keeper = ledger.archive_keeper();
    let all = keeper.lag()?;
    if all < QUICK_MESSAGES {
        return keeper.freshen(|_| {});
    }
    let style = ProgressStyle::with_template("Indexing {wide_bar} {pos}/{len} messages");
    let bar =
        ProgressBar::new(all).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    keeper.freshen(|lag| bar.set_position(all.saturating_sub(lag)))?;
    bar.finish_and_clear();
    Ok(())
}
