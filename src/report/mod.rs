//! The HTML report: one page that shows a ledger and loads nothing from outside.
//!
//! The template escapes every value, and the script puts card text only into text nodes. Should
//! either slip, the page's policy still lets nothing run but our own script, and nothing load.

mod cards;
mod chart;
mod conversations;
mod forms;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest as _, Sha256};

use self::cards::Row;
use self::conversations::Panel;
use crate::card::{Author, Kind, State};
use crate::digest::Digest;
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
const NO_SIZE_LIMIT: SizeLimit = SizeLimit::Bytes(u32::MAX as u64);

#[derive(Template)]
#[template(path = "page.html", config = "src/report/askama.toml")]
pub struct Report {
    project: String,
    made_at: Time,
    is_off: bool,
    /// Cold cards come back with a prompt that is about them.
    recalls: bool,
    stats: Stats,
    /// What the next conversation starts with.
    digest: String,
    /// The host's id of a conversation, and its digest after a compaction.
    compacted: Option<(String, String)>,
    /// The host and its size limit, if that and not the budget keeps cards cold.
    size_limit: Option<String>,
    pub conversations: Vec<Panel>,
    pub cards: Vec<Row>,
    forms: forms::Forms,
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
        let composer = ledger.composer();
        let newest = ledger.conversations().newest()?;
        let host = newest
            .as_ref()
            .map_or(crate::host::DEFAULT, Conversation::host);
        let digest = composer.opening_digest(newest.as_ref(), budget)?;
        let unlimited = composer.opening_digest_in(host, Room::new(budget, NO_SIZE_LIMIT))?;
        let is_cramped = unlimited.hot.len() > digest.hot.len();
        let host = host.profile();
        let mut compacted = None;
        if let Some(own) = conversation {
            let text = shown(
                &composer.digest_of(Some(own), budget)?,
                ledger,
                with_archive,
            )?;
            compacted = Some((text::one_line(&own.session).into(), text));
        }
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
            is_off: !workspace.settings.enabled,
            recalls: workspace.settings.recall,
            stats,
            compacted,
            size_limit: is_cramped.then(|| {
                format!(
                    "{} takes at most {} from a hook",
                    host.title,
                    spelt(host.size_limit)
                )
            }),
            conversations: conversations::panels(timelines, ledger, with_archive)?,
            cards: cards::rows(
                &cards,
                &history,
                &ledger.upkeep().review()?,
                &digest,
                &workspace.project,
            ),
            forms: forms::of(&cards),
            digest: shown(&digest, ledger, with_archive)?,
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

fn shown(digest: &Digest, ledger: &ContextLedger, with_archive: bool) -> Result<String> {
    if with_archive {
        return Ok(digest.text.clone());
    }
    let keeps_title = match &digest.earlier {
        Some(id) => ledger
            .archive()
            .is_titled_by_a_card(&ledger.conversations().called(id)?)?,
        None => true,
    };
    Ok(digest.without_archive(keeps_title))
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

/// `2026-01-05 09:30`.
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
