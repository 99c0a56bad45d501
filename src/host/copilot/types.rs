//! The types of event that client 1.0.102 stores, from its `schemas/session-events.schema.json`.

use crate::host::json::Object;
use crate::host::wire::unlisted;

pub const READ: &str = "\
    assistant.message hook.end session.compaction_complete session.context_changed \
    session.error session.resume session.start session.task_complete session.usage_record \
    skill.invoked skill.invoked_ref tool.execution_start user.message";
/// They hold tools, other agents, the client's own words or its state.
const PASSED_OVER: &str = "\
    abort assistant.fusion_phase_completed assistant.fusion_phase_failed assistant.reasoning \
    assistant.turn_end assistant.turn_start external_tool.completed external_tool.requested \
    hook.start human_response.recorded mcp.oauth_recovery_completed permission.assentDetected \
    permission.carriedForward permission.completed permission.contextualAuthorization \
    permission.messageAuthorization permission.messageAuthorizationDegraded \
    permission.messageAuthorizationRead permission.requested session.auto_mode_resolved \
    session.autopilot_objective_changed session.binary_asset session.canvas.recorded \
    session.canvas.removed session.compaction_start session.completion_receipt \
    session.context_cleared session.fusion_change_checkpoint \
    session.fusion_commit_started session.fusion_completed session.fusion_handoff \
    session.fusion_resolved session.fusion_route_failed session.handoff session.info \
    session.mode_changed session.mode_notice_delivered session.model_change \
    session.model_deselected session.permission_recovery session.permissions_changed \
    session.plan_changed session.remote_steerable_changed \
    session.request_body_compression_disabled session.schedule_cancelled \
    session.schedule_created session.schedule_rearmed session.session_limits_changed \
    session.shutdown session.truncation session.usage_checkpoint session.warning \
    session.workspace_file_changed skill.context_delivered skill.context_delivered_ref \
    subagent.completed subagent.configured subagent.deselected subagent.failed subagent.selected \
    subagent.started system.message system.notification tool.execution_complete \
    tool.user_requested tool_search.activated";

/// The schema lacks these. They trace the summariser's requests.
const TRACES: &str = "model.";

pub fn unknown(record: &Object) -> Option<String> {
    let name = record.name("type");
    let unlisted = unlisted(name, READ).and(unlisted(name, PASSED_OVER));
    unlisted.filter(|name| !name.starts_with(TRACES))
}
