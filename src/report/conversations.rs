//! What the page says of each conversation.

use std::collections::HashMap;

use super::chart::{Chart, Threshold};
use crate::config::{HandoffMode, Settings};
use crate::error::Result;
use crate::ledger::ConversationState;
use crate::ledger::Selected;
use crate::ledger::{ContextLedger, ConversationFilter};
use crate::ledger::{Conversation, Point};
use crate::text;
use crate::time::Time;
use crate::window::meter::Limits;
use crate::window::policy;

pub struct Panel {
    pub(super) title: String,
    /// Its files, its commits and an unfinished turn, a line each.
    pub(super) work: Vec<String>,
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

pub fn panels(
    timelines: Vec<(Vec<Point>, Conversation)>,
    ledger: &ContextLedger,
    with_archive: bool,
) -> Result<Vec<Panel>> {
    let workspace = &ledger.workspace;
    let all = ConversationFilter::default();
    let summaries = ledger.blamer().timeline(&all, i32::MAX as usize)?.summaries;
    let summaries: HashMap<_, _> = summaries.iter().map(|it| (&it.id, it)).collect();
    let mut panels = Vec::new();
    for (points, conversation) in timelines {
        let summary = summaries.get(&conversation.id.to_string());
        if summary.is_none() && conversation.state.intake.messages == 0 {
            continue;
        }
        let title = if with_archive {
            summary.map(|it| it.title.clone())
        } else if ledger.archive().is_titled_by_a_card(&conversation)? {
            Some(ledger.archive().title_of(&conversation)?)
        } else {
            None
        };
        let limits = workspace
            .measure_selected(Some(&Selected::of(conversation.clone(), false)))
            .limits;
        panels.push(Panel {
            title: title
                .filter(|it| !it.is_empty())
                .unwrap_or("No request recorded".into()),
            work: summary.map(|it| it.details()).unwrap_or_default(),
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
        });
    }
    Ok(panels)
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
