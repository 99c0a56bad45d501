//! The types of row and of part in clients 1.19.5 and 2.2.5, from their schemas. Those that
//! `messages` does not read are the client's own words, its state, or the person's `!` line.

use crate::host::json::Object;
use crate::host::wire::unlisted;

const ROWS: &str = "\
    agent-switched assistant compaction idle location-switched model-switched shell skill \
    synthetic system user";
const PARTS: &str = "\
    agent compaction file patch reasoning retry snapshot step-finish step-start subtask text \
    tool";

pub fn unknown(record: &Object) -> Option<String> {
    if record.name("table") == Some("session") {
        return None;
    }
    let data = record.object("data");
    let mut parts = [record.objects("parts"), data.objects("content")]
        .into_iter()
        .flatten();
    unlisted(record.name("type").or(data.name("role")), ROWS)
        .or_else(|| parts.find_map(|part| unlisted(part.name("type"), PARTS)))
}
