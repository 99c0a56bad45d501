//! The types of record in client 0.72.0, from its `chatRecordingService`.

use crate::host::json::Object;
use crate::host::wire::unlisted;

pub const CONTROLS: [&str; 3] = ["$set", "$patch", "$rewindTo"];
/// The last three are the client's own notices.
const MESSAGES: &str = "user gemini info warning error";

pub fn unknown(record: &Object) -> Option<String> {
    if super::chat::is_header(record) || CONTROLS.iter().any(|control| record.has(control)) {
        return None;
    }
    unlisted(record.name("type").or(record.first_key()), MESSAGES)
}
