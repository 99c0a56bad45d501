//! The types of record in client 0.177.4 and before, from its `RolloutItem`, `EventMsg` and `TurnItem`.
//! Those that `rollout` does not read are the model's view, tools, other agents or the client's state.

use crate::host::json::Object;
use crate::host::wire::unlisted;

const RECORDS: &str = "\
    compacted dynamic_tools_updated id_allocation inter_agent_communication \
    inter_agent_communication_metadata realtime_item response_item security_risk_score \
    session_meta token_usage_record turn_context world_state";
/// Those that a rollout keeps.
const EVENTS: &str = "\
    agent_message agent_reasoning agent_reasoning_raw_content collab_agent_interaction_end \
    collab_agent_spawn_end collab_close_end collab_resume_end collab_waiting_end \
    context_compacted dynamic_tool_call_request dynamic_tool_call_response entered_review_mode \
    error exec_command_end exited_review_mode guardian_assessment image_generation_end \
    mcp_tool_call_end patch_apply_end sub_agent_activity task_complete task_started \
    thread_goal_updated thread_name_updated thread_rolled_back thread_settings_applied \
    token_count turn_aborted undo_completed user_message view_image_tool_call web_search_end";
const ITEMS: &str = "\
    AgentMessage CollabAgentToolCall CommandExecution ContextCompaction DynamicToolCall \
    EnteredReviewMode ExitedReviewMode Extension FileChange FunctionCallOutput HookPrompt \
    ImageGeneration ImageView McpToolCall Plan Reasoning Sleep SubAgentActivity UserMessage \
    WebSearch";

pub fn unknown(record: &Object) -> Option<String> {
    let event = record.object("payload");
    match (record.name("type"), event.name("type")) {
        (Some("event_msg"), Some("item_completed")) => {
            unlisted(event.object("item").name("type"), ITEMS)
        }
        (Some("event_msg"), name) => unlisted(name, EVENTS),
        (name, _) => unlisted(name, RECORDS),
    }
}
