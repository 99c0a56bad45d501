//! `ledger tune`.

use serde_json::json;

use super::{Context, config};
use crate::config::{KEYS, Settings};
use crate::error::Result;
use crate::window::meter::percent;

#[derive(clap::Args)]
pub struct Args {
    /// Save the weights in this project's settings, if they are a gain
    #[arg(long)]
    apply: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let fit = context.ledger()?.upkeep().tune()?;
    let tuned = Settings {
        weights: fit.weights,
        ..Settings::default()
    };
    let values: Vec<_> = KEYS
        .iter()
        .filter(|key| key.name.starts_with("score."))
        .map(|key| (key, key.get(&tuned).to_string()))
        .collect();
    let applied = args.apply && fit.gain;
    if applied {
        config::save(
            &values
                .iter()
                .map(|(key, value)| (*key, Some(value.as_str())))
                .collect::<Vec<_>>(),
            true,
            &context.env,
        )?;
    }
    let mut fields = json!(fit);
    fields["applied"] = json!(applied);
    context.report(&fields, || {
        let mut lines = vec![format!(
            "Trained on {} digests. After the {} later ones you turned to {} cards, of which they \
             would have held:",
            fit.training_digests, fit.test_digests, fit.wanted
        )];
        for (name, held) in [
            ("tuned", fit.held_tuned),
            ("defaults", fit.held_defaults),
            ("recency", fit.held_recency),
        ] {
            lines.push(format!(
                "  {name:<10}{held:>5}  {:>3}%",
                percent(held as u64, fit.wanted as u64)
            ));
        }
        if fit.gain {
            lines.extend(
                values
                    .iter()
                    .map(|(key, value)| format!("{} = {value}", key.name)),
            );
            lines.push(
                if applied {
                    "Saved for this project."
                } else {
                    "This is a gain. `ledger tune --apply` saves it."
                }
                .into(),
            );
        } else {
            lines.push("No gain beyond luck. Nothing was changed.".into());
        }
        lines.join("\n")
    })
}
