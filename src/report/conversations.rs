//! What the page says of each conversation.

use std::collections::HashMap;

use super::chart::{Chart, Threshold};
use crate::card::{Card, Kind};
use crate::config::{HandoffMode, Settings};
use crate::ledger::ConversationState;
use crate::ledger::{Conversation, Point};
use crate::ledger::{Selected, Workspace};
use crate::text;
use crate::time::Time;
use crate::window::meter::Limits;
use crate::window::policy;

pub struct Panel {
    /// Its first request.
    pub(super) title: Option<String>,
    /// It has had no response since its last compaction, so its fill is not known.
    pub(super) ends_compacted: bool,
    pub(super) host: &'static str,
    pub(super) session: String,
    pub(super) branch: Option<String>,
    pub(super) active_at: Time,
    pub(super) exchanges: u64,
    pub(super) limits: Limits,
    pub(super) chart: Option<Chart>,
}

/// `cards` are oldest first.
pub fn panels(
    timelines: Vec<(Vec<Point>, Conversation)>,
    cards: &[Card],
    workspace: &Workspace,
) -> Vec<Panel> {
    let requests = cards.iter().rev().filter(|card| card.kind == Kind::Request);
    let first_requests: HashMap<_, _> = requests
        .map(|card| (card.source.conversation.as_deref(), &card.text))
        .collect();
    let panel = |(points, conversation): (Vec<Point>, Conversation)| {
        let limits = workspace
            .measure_selected(Some(&Selected::of(conversation.clone(), false)))
            .limits;
        Panel {
            title: first_requests
                .get(&Some(conversation.session.as_str()))
                .map(|request| text::one_line(request).into()),
            ends_compacted: conversation.state.window.follows_compaction
                && (conversation.state.window.first_tokens.is_none()
                    || conversation.state.window.stale_before.is_some()),
            host: conversation.host().profile().title,
            session: text::one_line(&conversation.session).into(),
            branch: conversation
                .branch
                .as_deref()
                .map(|branch| text::one_line(branch).into()),
            active_at: conversation.active_at,
            exchanges: conversation.state.activity.current().into(),
            limits,
            chart: Chart::of(
                &points,
                limits.usable,
                thresholds(&limits, &conversation.state, &workspace.settings),
            ),
        }
    };
    let has_words = |(_, conversation): &(Vec<Point>, Conversation)| {
        conversation.state.intake.messages > 0
            || first_requests.contains_key(&Some(conversation.session.as_str()))
    };
    timelines.into_iter().filter(has_words).map(panel).collect()
}

/// Those that hold for the conversation today. The ledger does not keep earlier settings.
fn thresholds(limits: &Limits, state: &ConversationState, settings: &Settings) -> Vec<Threshold> {
    let tiers = policy::scaled_tiers(limits, settings.tiers);
    let hands_off = state
        .handoff
        .mode(settings.handoff_mode, state.handoffs.has_module)
        != HandoffMode::Off;
    [
        (
            "gate",
            settings.gate_threshold,
            !settings.gate_skills.is_empty(),
        ),
        ("handoff", settings.handoff_threshold, hands_off),
        ("notice", tiers.notice, true),
        ("warning", tiers.warning, true),
        ("emergency", tiers.emergency, true),
    ]
    .into_iter()
    .filter_map(|(name, percent, holds)| holds.then_some(Threshold { name, percent }))
    .collect()
}
