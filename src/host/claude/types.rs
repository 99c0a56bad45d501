//! The types of record in client 2.1.358 and before, from its transcripts and its program's strings.

use crate::host::json::Object;
use crate::host::wire::unlisted;

const READ: &str = "\
    user assistant attachment system queue-operation relocated custom-title ai-title";
/// They hold the client's own state, or repeat what another record says.
const PASSED_OVER: &str = "\
    agent-color agent-name agent-setting api-request api-request-blob api-request-route \
    api-request-shape artifact-autoreact-ledger artifact-comment-monitor atis-latch \
    attribution-snapshot bridge-session call-started content-replacement continued-in cost-state \
    declined-call ended-by-model file-history-delta file-history-snapshot fork-context-ref \
    frame-link last-prompt marble-origami-commit marble-origami-reset marble-origami-snapshot \
    mode permission-mode pr-link progress speculation-accept summary tag task-summary tools-used \
    worktree-state";

pub fn unknown(record: &Object) -> Option<String> {
    let name = record.name("type");
    unlisted(name, READ).and(unlisted(name, PASSED_OVER))
}
