//! The files that a tool read or changed, from the two ends of its record.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::host::json::Object;
use crate::host::{Entry, authorship, glimpse};

/// Of a shell command, which the client gives as the shell's arguments.
pub fn files_used(head: &[u8]) -> Vec<Entry> {
    static COMMAND: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""command":"#));
    let list = glimpse::after(&COMMAND, head).next().unwrap_or_default();
    let arguments = Vec::<String>::deserialize(&mut serde_json::Deserializer::from_slice(list));
    let script = arguments.unwrap_or_default().pop().unwrap_or_default();
    [files_read(head), crate::host::tools::shell_uses(&script)].concat()
}

/// The client has no tool for reading. It parses each shell command and names what that reads.
fn files_read(head: &[u8]) -> Vec<Entry> {
    static PARSED: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""parsed_cmd":"#));
    let list = glimpse::after(&PARSED, head).next().unwrap_or_default();
    let commands = Vec::<&RawValue>::deserialize(&mut serde_json::Deserializer::from_slice(list))
        .unwrap_or_default();
    let reads = commands
        .iter()
        .filter_map(|command| Object::parse(command.get()).ok());
    let paths = reads
        .filter(|command| command.name("type") == Some("read"))
        .filter_map(|read| read.text("path"));
    paths
        .map(|path| Entry::FileRead {
            path: authorship::file_name(&path),
            lines: None,
        })
        .collect()
}

/// `apply_patch` lists what it changed, as lines such as `M src/lib.rs` inside a JSON string.
pub fn files_edited(end: &[u8]) -> Vec<Entry> {
    static APPLIED: LazyLock<Finder> =
        LazyLock::new(|| Finder::new("Success. Updated the following files:"));
    let Some(list) = glimpse::after(&APPLIED, end).next() else {
        return Vec::new();
    };
    let list = String::from_utf8_lossy(list);
    // The last piece is what follows the list, or a line that the glimpse cut short.
    let lines = list
        .rsplit_once("\\n")
        .map_or("", |(whole, _)| whole)
        .split("\\n")
        .skip(1);
    let paths = lines.map_while(|line| {
        ["A ", "M ", "D "]
            .iter()
            .find_map(|mark| line.strip_prefix(mark))
    });
    // Older clients encode the text twice.
    let decoded = |path: &str| {
        serde_json::from_str::<String>(&format!("\"{}\"", path.trim_end_matches('\\'))).ok()
    };
    paths
        .filter_map(decoded)
        .map(|path| Entry::FileEdited {
            path: authorship::file_name(&path),
        })
        .collect()
}
