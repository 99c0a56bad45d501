//! The marks around everything that we say to a model, by which it is never harvested again.

/// The tag around a digest or recalled cards.
pub const TAG: &str = "context-ledger";
pub const OPEN: &str = "<context-ledger>";
pub const CLOSE: &str = "</context-ledger>";

/// Prompts get brackets instead, because a host can store them as the person's words and
/// treats some tags in a prompt as its own.
pub const PROMPT_OPEN: &str = "[context-ledger]";
pub const PROMPT_CLOSE: &str = "[/context-ledger]";

/// Marks a prompt that we submit.
pub fn prompt(text: &str) -> String {
    format!(
        "{PROMPT_OPEN} {} {PROMPT_CLOSE}",
        text.trim().replace(PROMPT_CLOSE, "(/context-ledger)")
    )
}

/// Recognises a digest in a transcript. A host may escape `<` and `>` but not `&`, which cannot be
/// undone.
pub fn digest_hash(digest: &str) -> i64 {
    crate::text::fingerprint(&[digest.replace("&lt;", "<").replace("&gt;", ">").as_bytes()])
}
