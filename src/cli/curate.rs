//! `ledger curate`.

use serde_json::json;

use super::{Context, output};
use crate::error::{Error, Result};
use crate::ledger::Patience;
use crate::ledger::rounds::{self, Ending, Outcome};
use crate::ledger::{ContextLedger, Matter, Round};
use crate::text::{self, count};

/// Of each card in the review.
const CARD_CHARS: usize = 400;
const LOOP_PROMPT: &str = include_str!("../../hooks/curate-loop.md");

#[derive(clap::Args)]
pub struct Args {
    /// Halt after this many rounds
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=100))]
    max_rounds: u16,
    /// Print a prompt that has an agent run this loop, and do nothing else
    #[arg(long)]
    prompt: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    if args.prompt {
        return context.report(&json!({ "prompt": LOOP_PROMPT }), || {
            LOOP_PROMPT.trim_end().into()
        });
    }
    let workspace = context.workspace_for_writing()?;
    let say = |line: String| {
        if context.json {
            Ok(())
        } else {
            output::styled(&line)
        }
    };
    let mut outcomes = Vec::new();
    let mut finished = Vec::new();
    let mut failure = None;
    let ending = loop {
        let number = outcomes.len() + 1;
        match ContextLedger::open_in(&workspace, Patience::Hook)
            .and_then(|ledger| ledger.upkeep().curate_once())
        {
            Ok(round) => {
                say(format!("Round {number}: {}", describe(&round)))?;
                outcomes.push(if round.new_cards > 0 || round.digest_rewritten {
                    Outcome::Changed(round.state)
                } else {
                    Outcome::Unchanged
                });
                finished.push(round);
            }
            Err(error) => {
                say(format!(
                    "Round {number}: failed: {}",
                    text::one_line(&error.to_string())
                ))?;
                outcomes.push(Outcome::Failed);
                failure = Some(error);
            }
        }
        if let Some(ending) = rounds::ending(&outcomes, args.max_rounds.into()) {
            break ending;
        }
    };
    if let Some(last) = finished.last().filter(|last| last.pins_over_budget > 0) {
        let ids: Vec<_> = last
            .spilled_pins
            .iter()
            .take(output::LISTED_PINS)
            .map(ToString::to_string)
            .collect();
        say(format!(
            "pins_over_budget: {} ({}). You decide: unpin or retire some, or raise the budget.",
            last.pins_over_budget,
            ids.join(", ")
        ))?;
    }
    let mut review = Vec::new();
    if !finished.is_empty() {
        let ledger = ContextLedger::open_in(&workspace, Patience::Command)?;
        review = ledger.upkeep().review()?;
        for line in describe_review(&ledger, &review)? {
            say(line)?;
        }
    }
    let halt = match ending {
        Ending::Done => None,
        Ending::Rounds => Some(Error::invalid(
            format!(
                "still changing at the cap of {}",
                count(args.max_rounds.into(), "round")
            ),
            "Run it again when the agents are idle.",
        )),
        Ending::Oscillation => Some(Error::invalid(
            "oscillation: a round came back to an earlier state",
            "Something else keeps changing the digest or its files.",
        )),
        Ending::Errors => {
            failure.map(|error| Error::invalid(format!("repeated errors: {error}"), error.hint()))
        }
    };
    let status = if halt.is_some() { "HALTED" } else { "DONE" };
    let cause = halt
        .as_ref()
        .map(|halt| format!(" ({})", text::one_line(&halt.to_string())))
        .unwrap_or_default();
    context.report(
        &json!({ "status": status, "ending": ending, "rounds": finished, "review": review }),
        || format!("STATUS: {status}{cause}"),
    )?;
    match halt {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

fn describe(round: &Round) -> String {
    let Round {
        refs_moved,
        refs_changed,
        refs_gone,
        hot,
        cold,
        ..
    } = round;
    let digest = if round.digest_rewritten {
        "rewritten"
    } else {
        "unchanged"
    };
    format!(
        "{}; refs: {refs_moved} moved, {refs_changed} changed, {refs_gone} gone; {hot} hot, \
         {cold} cold; digest {digest}",
        count(round.new_cards, "new card")
    )
}

fn describe_review(ledger: &ContextLedger, review: &[Matter]) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    if !review.is_empty() {
        lines.push(format!("\nFor you to decide ({}):", review.len()));
    }
    for matter in review {
        lines.push(format!(
            "{}: {}",
            matter.reason,
            text::one_line(&matter.text)
        ));
        for &id in &matter.cards {
            let card = ledger.catalog().card(id)?;
            let words = text::one_line(&card.text);
            let words = text::cut_chars(&words, CARD_CHARS);
            lines.push(format!(
                "  {id} {} {}: {words}",
                card.author,
                card.last_said.local_date()
            ));
        }
        lines.push(format!("  If so: {}\n", matter.command));
    }
    Ok(lines)
}
