//! `ledger stats`.

use super::Context;
use super::output::{self, BAD, GOOD, STRONG};
use crate::error::Result;
use crate::ledger::Stats;
use crate::text::count;

const BAR_CELLS: usize = 24;
/// The columns that a row needs beside its bar.
const BESIDE_BAR: usize = 40;

pub fn run(context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    let conversation = context.conversation(&ledger)?;
    let digest = ledger
        .composer()
        .digest_of(conversation.as_ref(), ledger.workspace.settings.budget)?;
    let stats = ledger.accounts().stats(&digest, conversation.as_ref())?;
    context.report(&stats, || describe(&stats))
}

pub fn describe(stats: &Stats) -> String {
    let Stats {
        cards,
        hot,
        cold,
        pins,
        digest_tokens,
        budget,
        ..
    } = *stats;
    let mut lines = vec![
        format!(
            "{STRONG}{}{STRONG:#}: {hot} hot, {cold} cold, {pins} pinned",
            count(cards, "card")
        ),
        format!("The digest takes about {digest_tokens} of {budget} tokens.\n"),
    ];
    let cells = output::width().map_or(BAR_CELLS, |columns| {
        columns.saturating_sub(BESIDE_BAR).min(BAR_CELLS)
    });
    let row = |name: &str, tokens: u64, detail: String| {
        format!(
            "{name:<12}{GOOD}{}{GOOD:#} {tokens:>5}  {detail}",
            output::bar(tokens, budget, cells)
        )
    };
    lines.extend(stats.kinds.iter().map(|kind| {
        row(
            kind.kind.noun(),
            kind.hot_tokens,
            format!("{} of {} hot", kind.hot, kind.cards),
        )
    }));
    lines.push(row(
        "frame",
        digest_tokens.saturating_sub(stats.hot_tokens),
        "guide, headings, git".into(),
    ));
    if stats.pins_over_budget > 0 {
        let ids: Vec<_> = stats
            .spilled_pins
            .iter()
            .take(output::LISTED_PINS)
            .map(ToString::to_string)
            .collect();
        let more = if stats.pins_over_budget > ids.len() as u64 {
            " and more"
        } else {
            ""
        };
        lines.push(format!(
            "\n{BAD}pins_over_budget: {}{BAD:#} ({}{more})",
            stats.pins_over_budget,
            ids.join(", ")
        ));
        lines.push(
            "The agent does not see these. Unpin or retire some cards, or raise the budget.".into(),
        );
    }
    if !stats.displaced.is_empty() {
        lines.push(format!(
            "\n{BAD}{}{BAD:#}",
            crate::window::messages::displaced(&stats.displaced)
        ));
    }
    lines.push(format!(
        "\nInjected: about {} tokens in this conversation, and {} in the last week",
        stats.injected.conversation, stats.injected.week
    ));
    lines.push(format!(
        "Archive: {}, {}",
        count(stats.archive.messages, "message"),
        indicatif::DecimalBytes(stats.archive.bytes)
    ));
    lines.push(format!(
        "Database: {}",
        crate::text::one_line(&stats.database.to_string_lossy())
    ));
    lines.join("\n")
}
