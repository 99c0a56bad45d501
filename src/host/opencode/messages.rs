//! Reads the records that `database` makes of OpenCode's rows. It is an allow-list: a row or a part
//! of another type gives nothing.

use serde::{Deserialize, Serialize};

use crate::host::authorship::{self, Provenance};
use crate::host::json::Object;
use crate::host::typed::Command;
use crate::host::{
    Compaction, Ending, Entry, Fork, Gauge, Kept, Message, Reader, TrustedText, Usage, wire,
};
use crate::time::Time;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenCodeReader {
    /// The header has shown that the conversation is no subagent's.
    is_main: bool,
    /// `opencode run` may have begun it.
    may_be_run: bool,
}

/// A message in terms that both versions share.
enum Stored<'a> {
    /// Each part with a `text`, and `metadata` if a program marked it.
    Prompt(Vec<Object<'a>>),
    Reply(Vec<Object<'a>>),
    Summary,
}

fn stored<'a>(record: &Object<'a>, data: &Object<'a>) -> Option<Stored<'a>> {
    match (
        record.name("table")?,
        record.name("type").or(data.name("role"))?,
    ) {
        ("session_message", "user") => Some(Stored::Prompt(vec![data.clone()])),
        ("session_message", "assistant") => {
            // Rows of `session_part` win over the message's own list.
            let parts = record.objects("parts");
            Some(Stored::Reply(if parts.is_empty() {
                data.objects("content")
            } else {
                parts
            }))
        }
        ("session_message", "compaction") => {
            (data.name("status")? == "completed").then_some(Stored::Summary)
        }
        ("message", "user") => {
            let mut parts = record.objects("parts");
            parts.retain(|part| part.name("type") == Some("text"));
            Some(Stored::Prompt(parts))
        }
        ("message", "assistant") if data.flag("summary") => {
            (!data.has("error")).then_some(Stored::Summary)
        }
        ("message", "assistant") => Some(Stored::Reply(record.objects("parts"))),
        _ => None,
    }
}

impl Reader for OpenCodeReader {
    fn skips(&mut self, _head: &[u8], _tail: &[u8], _entries: &mut Vec<Entry>) -> bool {
        false
    }

    fn read(&mut self, record: &Object, entries: &mut Vec<Entry>) {
        if record.name("table") == Some("session") {
            self.is_main = !record.has("parent_id");
            let is_run = record.number("is_run") == Some(1);
            self.may_be_run = is_run || record.number("may_be_run") == Some(1);
            if is_run {
                entries.push(Entry::Headless(true));
            }
            if record.number("is_fork") == Some(1) {
                entries.push(Entry::Fork(Fork {
                    of: record.text("original"),
                    time: record.number("time_created").map(|time| Time(time as i64)),
                    kept: Kept::Times,
                }));
            }
        }
        if !self.is_main {
            return;
        }
        let data = record.object("data");
        if record.name("type") == Some("location-switched") {
            let folder = data.object("location").text("directory");
            entries.extend(folder.map(|it| Entry::Moved { folder: it.into() }));
        }
        let message = |text| Entry::Message(Message::new(text, id(record), time(&data)));
        let Some(stored) = stored(record, &data) else {
            return;
        };
        match &stored {
            Stored::Prompt(parts) => {
                entries.extend(id(record).map(Entry::point));
                self.read_prompt(record, &data, parts, entries);
            }
            Stored::Reply(parts) => {
                let written = parts
                    .iter()
                    .filter(|part| part.name("type") == Some("text") && !part.flag("synthetic"));
                entries.extend(
                    joined(written.filter_map(|part| part.text("text")))
                        .map(TrustedText::of_assistant)
                        .map(message),
                );
                entries.extend(parts.iter().flat_map(file_uses));
            }
            Stored::Summary => {}
        }
        entries.extend(gauge_of(record, &data, &stored).and_then(Gauge::into_entry));
        entries.extend(failure(&data).map(Entry::Failed));
    }

    fn save(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl OpenCodeReader {
    fn read_prompt(
        &self,
        record: &Object,
        data: &Object,
        parts: &[Object],
        entries: &mut Vec<Entry>,
    ) {
        let Some(mut prompt) = joined(parts.iter().filter_map(typed)) else {
            return;
        };
        // In version 2 the screen sends both lists, and `opencode run` only the first.
        let mut is_run = data.has("files").then(|| !data.has("agents"));
        if is_run.unwrap_or(self.may_be_run)
            && let Some(argument) = argument(&prompt)
        {
            is_run = Some(true);
            prompt = argument;
        }
        entries.extend(is_run.map(Entry::Headless));
        let pasted_skill = pasted_skill(&prompt);
        if let Some((_, arguments)) = &pasted_skill {
            prompt.clone_from(arguments);
        }
        let command = match parts.first().map(|part| part.object("metadata")) {
            Some(marks) if marks.name("ledger") == Some("command") => {
                Command::of_skill(marks.name("name").unwrap_or_default(), &prompt)
            }
            _ => match &pasted_skill {
                Some((name, _)) => Command::of_skill(name, &prompt),
                None => Command::of_prompt(&prompt, &['/', '@']),
            },
        };
        if let Some(command) = command {
            let is_typed = is_run != Some(true) && pasted_skill.is_none();
            let command = command.recorded(is_typed, id(record), time(data));
            return entries.push(Entry::Command(command));
        }
        if let Some(words) = authorship::persons_words(prompt, Provenance::Unstated) {
            let text = TrustedText::of_person(words);
            entries.push(Entry::Message(Message::new(text, id(record), time(data))));
        }
    }
}

fn joined(texts: impl Iterator<Item = String>) -> Option<String> {
    texts.reduce(|all, next| all + "\n\n" + &next)
}

/// The person's own interruption is stored as an error too.
fn failure(reply: &Object) -> Option<Ending> {
    let error = reply.object("error");
    let name = error.name("type").or(error.name("name"))?;
    let is_interruption = ["abort", "interrupt"]
        .iter()
        .any(|it| name.to_lowercase().contains(it));
    let status = error
        .number("status")
        .or(error.object("data").number("statusCode"));
    (!is_interruption).then(|| Ending::of_failure(status, Some(name)))
}

/// Our plugin marks what it sends, and the body of a command, beside which it keeps the arguments.
fn typed(part: &Object) -> Option<String> {
    let metadata = part.object("metadata");
    let text = match metadata.name("ledger") {
        Some("command") => metadata.text("typed")?,
        _ if metadata.has("ledger")
            || metadata.has("source")
            || part.flag("synthetic")
            || part.flag("ignored") =>
        {
            return None;
        }
        _ => part.text("text")?,
    };
    (!authorship::opens_with(&text, &[])).then_some(text)
}

/// `opencode run` puts an argument with spaces in quotes, and piped input on the lines after it.
pub fn argument(text: &str) -> Option<String> {
    let quoted = text.strip_prefix('"')?;
    let (end, _) = quoted
        .match_indices('"')
        .find(|&(at, _)| !quoted[..at].ends_with('\\'))?;
    let rest = &quoted[end + 1..];
    (rest.is_empty() || rest.starts_with('\n')).then(|| quoted[..end].replace("\\\"", "\""))
}

/// The name and the arguments of a skill that was typed without our plugin. The client stores its
/// body, two lines about its folder, and then the arguments.
fn pasted_skill(prompt: &str) -> Option<(String, String)> {
    let (_, after_body) = prompt.rsplit_once("\nBase directory for this skill: ")?;
    let (folder, rest) = after_body.split_once("\nRelative paths in this skill")?;
    let name = folder.trim_end().rsplit(['/', '\\']).next()?;
    let arguments = rest.split_once('\n').map_or("", |(_, arguments)| arguments);
    Some((name.to_owned(), arguments.trim().to_owned()))
}

fn file_uses(part: &Object) -> Vec<Entry> {
    match (part.name("type"), part.name("tool").or(part.name("name"))) {
        (Some("tool"), Some(tool)) => {
            crate::host::tools::file_uses(tool, part.object("state").get("input"))
        }
        _ => Vec::new(),
    }
}

fn id(record: &Object) -> Option<String> {
    record
        .text("id")
        .filter(|id| id.len() <= wire::MAX_ID_BYTES)
}

fn time(data: &Object) -> Option<Time> {
    Some(Time(data.object("time").number("created")? as i64))
}

pub fn gauge(record: &Object) -> Option<Gauge> {
    let data = record.object("data");
    gauge_of(record, &data, &stored(record, &data)?)
}

fn gauge_of(record: &Object, data: &Object, stored: &Stored) -> Option<Gauge> {
    match stored {
        Stored::Prompt(_) => None,
        Stored::Summary => Some(Gauge::Compaction(Compaction {
            id: id(record).unwrap_or_default(),
            time: time(data),
            automatic_at: None,
        })),
        Stored::Reply(_) => {
            let tokens = data.object("tokens");
            let cache = tokens.object("cache");
            let counts = [
                tokens.number("input"),
                tokens.number("output"),
                cache.number("read"),
                cache.number("write"),
                // Version 1 leaves it out of its own figure.
                tokens
                    .number("reasoning")
                    .filter(|_| record.name("table") != Some("message")),
            ];
            let total = tokens
                .number("total")
                .unwrap_or(counts.into_iter().flatten().sum());
            let model = data
                .text("modelID")
                .or_else(|| data.object("model").text("id"));
            // The reply that records a `!` line, and one that failed, have zeros.
            Some(match total {
                0 => Gauge::Unmetered,
                tokens => Gauge::Usage(Usage {
                    tokens,
                    model: model.filter(|model| model.len() <= wire::MAX_ID_BYTES),
                    time: data
                        .object("time")
                        .number("completed")
                        .map(|it| Time(it as i64)),
                    window: None,
                }),
            })
        }
    }
}
