//! The HTML report: one page that shows a ledger and loads nothing from outside.
//!
//! The template escapes every value, and the script puts card text only into text nodes. Should
//! either slip, the page's policy still lets nothing run but our own script, and nothing load.

mod cards;
mod chart;
mod conversations;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest as _, Sha256};

use self::cards::Row;
use self::conversations::Panel;
use crate::card::{Author, Kind, State};
use crate::error::{Error, Result};
use crate::ledger::Conversation;
use crate::ledger::{ContextLedger, Snapshot, Stats};
use crate::text;
use crate::text::tokens::{Room, SizeLimit};
use crate::time::Time;
use crate::window::meter;

const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = include_str!("script.js");
/// This many conversations show at first. The rest wait behind one line.
const RECENT: usize = 6;
/// This many spilled pins are quoted beside the budget. The table has them all.
const QUOTED_PINS: usize = 5;
const QUOTE_CHARS: usize = 120;
/// A digest that takes this percent of the host's size limit has met it.
const NEARLY_ALL: u64 = 90;

#[derive(Template)]
#[template(path = "page.html", config = "src/report/askama.toml")]
pub struct Report {
    project: String,
    made_at: Time,
    stats: Stats,
    /// What the next conversation starts with.
    digest: String,
    /// The host's id of a conversation, and its digest after a compaction.
    compacted: Option<(String, String)>,
    /// The host and its size limit, if that and not the budget keeps cards cold.
    size_limit: Option<String>,
    pub conversations: Vec<Panel>,
    pub cards: Vec<Row>,
    forms: cards::Forms,
}

/// One part of the budget, with its place on the bar in percent.
struct Share {
    class: &'static str,
    label: &'static str,
    detail: String,
    tokens: u64,
    start: f64,
    width: f64,
}

impl Report {
    /// The whole ledger, with the next conversation's digest, and the one that `conversation` would
    /// get after a compaction.
    pub fn of(
        ledger: &ContextLedger,
        conversation: Option<&Conversation>,
        with_archive: bool,
    ) -> Result<Self> {
        let workspace = &ledger.workspace;
        let budget = workspace.settings.budget;
        let digest = ledger.composer().opening_digest(conversation, budget)?;
        let mut compacted = None;
        if let Some(own) = conversation {
            let digest = ledger.composer().digest_of(Some(own), budget)?;
            let text = if with_archive {
                digest.text
            } else {
                digest.without_archive()
            };
            compacted = Some((text::one_line(&own.session).into(), text));
        }
        let host = conversation
            .map_or(crate::host::DEFAULT, Conversation::host)
            .profile();
        let by_size = Room::new(u64::from(u32::MAX), host.size_limit).share(NEARLY_ALL);
        let is_cramped = !by_size.fits(by_size.cost(&digest.text));
        let Snapshot {
            stats,
            cards,
            history,
            timelines,
        } = ledger.accounts().snapshot(&digest)?;
        let root = &workspace.project.root;
        Ok(Self {
            project: text::one_line(
                &root
                    .file_name()
                    .unwrap_or(root.as_os_str())
                    .to_string_lossy(),
            )
            .into(),
            made_at: ledger.now(),
            stats,
            compacted,
            size_limit: is_cramped.then(|| {
                format!(
                    "{} takes at most {} from a hook",
                    host.title,
                    spelt(host.size_limit)
                )
            }),
            conversations: conversations::panels(timelines, &cards, workspace),
            cards: cards::rows(&cards, &history, &digest, &workspace.project),
            forms: cards::forms(&cards),
            digest: digest.text,
        })
    }

    pub fn html(&self) -> Result<String> {
        self.render().map_err(|cause| {
            Error::invalid(
                format!("cannot lay out the report: {cause}"),
                "Report this fault.",
            )
        })
    }

    fn earlier(&self) -> String {
        text::count(
            self.conversations.len().saturating_sub(RECENT) as u64,
            "earlier conversation",
        )
    }

    fn shares(&self) -> Vec<Share> {
        let Stats {
            kinds,
            digest_tokens,
            hot_tokens,
            budget,
            ..
        } = &self.stats;
        let cards = kinds.iter().filter(|kind| kind.cards > 0).map(|kind| {
            (
                kind.kind.name(),
                kind.kind.noun(),
                format!("{} of {}", grouped(kind.hot), grouped(kind.cards)),
                kind.hot_tokens,
            )
        });
        let frame = (
            "frame",
            "guide, headings, git",
            String::new(),
            digest_tokens.saturating_sub(*hot_tokens),
        );
        let mut end = 0.0;
        let share = |(class, label, detail, tokens): (_, _, _, u64)| {
            let start = end;
            let width = tokens as f64 * 100.0 / *budget as f64;
            end += width;
            Share {
                class,
                label,
                detail,
                tokens,
                start,
                width,
            }
        };
        cards.chain([frame]).map(share).collect()
    }

    fn spilled_pins(&self) -> impl Iterator<Item = &Row> {
        self.cards
            .iter()
            .filter(|card| card.spilled)
            .take(QUOTED_PINS)
    }
}

/// Allows our own style and script, by their hashes, and nothing else.
fn security_policy() -> String {
    // A browser turns CRLF, which a checkout on Windows may have, into LF before it hashes.
    let hash = |source: &str| BASE64_STANDARD.encode(Sha256::digest(source.replace("\r\n", "\n")));
    format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; base-uri 'none'; \
         form-action 'none'; require-trusted-types-for 'script'",
        hash(STYLE),
        hash(SCRIPT)
    )
}

fn spelt(limit: SizeLimit) -> String {
    match limit {
        SizeLimit::Utf16Units(units) => format!("{} characters", grouped(units)),
        SizeLimit::Bytes(bytes) | SizeLimit::EscapedBytes(bytes) => {
            format!("{} bytes", grouped(bytes))
        }
    }
}

fn quote(words: &str) -> String {
    text::cut_chars(&text::one_line(words), QUOTE_CHARS).into()
}

/// `12,345`.
fn grouped(number: impl std::borrow::Borrow<u64>) -> String {
    match *number.borrow() {
        small @ ..1000 => small.to_string(),
        large => format!("{},{:03}", grouped(large / 1000), large % 1000),
    }
}

/// `2026-01-05 09:30`, in UTC.
fn minute(time: &Time) -> String {
    time.minute()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_times_are_written_for_people() {
        assert_eq!(
            [0, 999, 1000, 1_020_003].map(grouped),
            ["0", "999", "1,000", "1,020,003"]
        );
        assert_eq!(
            minute(&Time::parse("2026-01-05T09:30:59.5Z").unwrap()),
            "2026-01-05 09:30"
        );
    }
}
