//! `ledger show`.

use serde_json::{Value, json};

use super::output::{DIM, MATCH, STRONG};
use super::{Context, output, pager};
use crate::error::Result;
use crate::ledger::{ArchivedMessage, Shown, Subject};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// A card (12), a message (m12) or a conversation (c12, or the agent's id for it)
    id: Subject,
    /// Show this many messages on each side, instead of the exchange
    #[arg(long, value_name = "N")]
    around: Option<usize>,
    /// Only what the person said, and the last reply of each turn
    #[arg(long)]
    brief: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let ledger = context.ledger_of(matches!(args.id, Subject::Card(id) if id.is_global()))?;
    output::freshen(&ledger)?;
    let mut shown = ledger.archive().show(&args.id, args.around)?;
    if args.brief {
        shown.make_brief();
    }
    drop(ledger);
    if context.json || context.is_fenced {
        context.report(&to_json(&shown), || describe(&shown))
    } else {
        pager::page(&describe(&shown), &context.env)
    }
}

/// A card whose message the archive lacks stands in for it.
fn to_json(shown: &Shown) -> Vec<Value> {
    if let (Some(card), true) = (&shown.card, shown.messages.is_empty()) {
        return vec![json!({
            "id": card.id, "author": card.author, "time": card.source.time, "text": card.text,
        })];
    }
    let fields = |message: &ArchivedMessage| {
        json!({
            "id": message.id,
            "author": message.author,
            "time": message.time,
            "text": message.text,
            "plan": message.is_plan,
            "message": message.message,
            "conversation": shown.conversation.as_ref().map(|own| &own.session),
        })
    };
    shown.messages.iter().map(fields).collect()
}

fn describe(shown: &Shown) -> String {
    let mut blocks = Vec::new();
    if let Some(card) = &shown.card {
        blocks.push(format!(
            "{STRONG}{} {}{STRONG:#}\n{}",
            card.id,
            card.kind.noun(),
            text::visible(&card.text)
        ));
    }
    if let Some(conversation) = &shown.conversation {
        let branch = conversation
            .branch
            .as_ref()
            .map(|branch| format!(" on {branch}"))
            .unwrap_or_default();
        let about = format!(
            "Conversation {}{branch}: {} {}",
            conversation.id,
            conversation.host().profile().title,
            conversation.session
        );
        blocks.push(format!("{DIM}{}{DIM:#}", text::one_line(&about)));
    }
    if shown.messages.is_empty() {
        blocks.push("The archive holds no message of it.".to_owned());
    }
    for message in &shown.messages {
        let style = if shown.focus == Some(message.id) {
            MATCH
        } else {
            STRONG
        };
        let rewound = if message.is_rewound() {
            "  (rewound)"
        } else {
            ""
        };
        // Indented, so that no text can pose as the next message's heading.
        let body = text::visible(&message.text);
        let lines: Vec<_> = body
            .lines()
            .map(|line| format!("    {line}").trim_end().to_owned())
            .collect();
        blocks.push(format!(
            "{style}{}  {}{style:#}  {DIM}{}{rewound}{DIM:#}\n{}",
            message.id,
            message.speaker(),
            message.time.minute(),
            lines.join("\n")
        ));
    }
    blocks.join("\n\n")
}
