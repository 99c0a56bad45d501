//! Claude Code's transcript: one JSON record a line.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};
use serde::{Deserialize, Serialize};

use super::authorship::{self, Provenance};
use super::queue::Queue;
use crate::host::json::Object;
use crate::host::{Compaction, Ending, Entry, Gauge, Message, Reader, TrustedText, Usage};
use crate::host::{Fork, Kept, Plan, Title};
use crate::host::{tools, wire};

use crate::time::Time;

/// The client's own error messages pose as replies of this model.
const SYNTHETIC: &str = "<synthetic>";
/// Stands for the parent of a prompt that has none.
const ROOT: &str = "the start";
/// A fork repeats this reminder in its place, but the record of the move only at its end.
const MOVE_REMINDER: &str = r"<system-reminder>\nThe session's working directory has changed";
/// More parallel reads than this go without their line count.
const MAX_OPEN_READS: usize = 16;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClaudeReader {
    queue: Queue,
    /// Read calls that await their result, as tool-use id and path.
    open_reads: Vec<(String, String)>,
    root: Root,
    is_fork: bool,
}

/// A rewind to a first prompt that had no parent gives the next one none either.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Root {
    #[default]
    Unseen,
    Seen,
    /// Records have followed it that do name their parent.
    Followed,
    /// It had a parent, or lies before a compaction.
    OutOfReach,
}

impl Reader for ClaudeReader {
    fn skips(&mut self, head: &[u8], tail: &[u8], entries: &mut Vec<Entry>) -> bool {
        static TOOL_RESULT: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""tool_result""#));
        // Inside a string the quote would be escaped, so this is a value of the record itself.
        let found = TOOL_RESULT
            .find(head)
            .filter(|&at| at > 0 && head[at - 1] != b'\\');
        if found.is_none_or(|at| memmem::rfind(&head[..at], br#""user""#).is_none()) {
            return false;
        }
        let answered = self
            .open_reads
            .iter()
            .position(|(id, _)| memmem::find(head, id.as_bytes()).is_some());
        if let Some((_, path)) = answered.map(|place| self.open_reads.remove(place))
            && let Some(lines) = line_count(tail)
        {
            entries.push(Entry::FileRead {
                path,
                lines: Some(lines),
            });
        }
        true
    }

    fn read(&mut self, record: &Object, entries: &mut Vec<Entry>) {
        if !self.is_fork && record.has("forkedFrom") {
            self.is_fork = true;
            entries.push(Entry::Fork(Fork {
                of: record.object("forkedFrom").text("sessionId"),
                time: None,
                kept: Kept::Ids,
            }));
        }
        if self.root == Root::Seen && record.has("parentUuid") {
            self.root = Root::Followed;
        }
        let is_flagged = |flag: &&str| record.flag(flag);
        if [
            "isSidechain",
            "isCompactSummary",
            "isVisibleInTranscriptOnly",
        ]
        .iter()
        .any(is_flagged)
        {
            return;
        }
        let before = entries.len();
        match record.name("type") {
            _ if record.flag("isMeta") => entries.extend(reminded_move(record)),
            Some("assistant") => self.read_reply(record, entries),
            Some("user") if record.has("planContent") => entries.extend(plan(record)),
            Some("user") => self.read_prompt(record, entries),
            Some("attachment") => entries.extend(self.read_attachment(record)),
            Some("queue-operation") => entries.extend(
                self.queue
                    .follow(record)
                    .map(|prompt| mid_turn(record, prompt)),
            ),
            Some("relocated") => entries.extend(move_to(record, "relocatedCwd")),
            Some("custom-title" | "ai-title") => entries.extend(title(record).map(Entry::Title)),
            Some("system") => {
                if let Some(compaction) = compaction(record) {
                    self.root = Root::OutOfReach;
                    entries.push(Entry::Compaction(compaction));
                }
            }
            _ => {}
        }
        // The client writes `HEAD` when it is on no branch.
        if entries[before..]
            .iter()
            .any(|entry| matches!(entry, Entry::Message(_)))
            && let Some(branch) = record.text("gitBranch").filter(|branch| branch != "HEAD")
        {
            entries.insert(before, Entry::Branch(branch));
        }
    }

    fn save_without_text(&mut self) -> String {
        self.queue.blank();
        self.open_reads.clear();
        self.save()
    }

    fn save(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl ClaudeReader {
    fn read_prompt(&mut self, record: &Object, entries: &mut Vec<Entry>) {
        let body = record.object("message");
        let provenance = authorship::of_prompt(record);
        let texts = texts(&body, "content", provenance);
        let said = command(record, record, &texts).or_else(|| {
            let prompt = typed(texts, provenance).or_else(|| authorship::goal(record, &body))?;
            Some(Entry::Message(Message {
                parent: self.parent_of(record),
                ..message(record, TrustedText::of_person(prompt))
            }))
        });
        if let Some(said) = said {
            let entrypoint = record.name("entrypoint");
            entries.extend(entrypoint.map(|name| Entry::Headless(super::hooks::is_headless(name))));
            entries.push(said);
        }
    }

    fn parent_of(&mut self, prompt: &Object) -> Option<String> {
        match (prompt.is_null("parentUuid"), self.root) {
            (true, Root::Unseen | Root::Followed) => {
                self.root = Root::Seen;
                return Some(ROOT.into());
            }
            (false, Root::Unseen) => self.root = Root::OutOfReach,
            _ => {}
        }
        prompt.text("parentUuid")
    }

    fn read_reply(&mut self, record: &Object, entries: &mut Vec<Entry>) {
        let body = record.object("message");
        if record.flag("isApiErrorMessage") {
            // Old clients have only the words.
            let words = body
                .objects("content")
                .first()
                .and_then(|it| it.name("text"));
            let name = record.name("error").or(words);
            entries.push(Entry::Failed(Ending::of_failure(
                record.number("apiErrorStatus"),
                name,
            )));
        }
        if is_synthetic(record, &body) {
            return;
        }
        entries.extend(usage(record, &body).map(Entry::Usage));
        let said = |text| Entry::Message(message(record, TrustedText::of_assistant(text)));
        entries.extend(body.text("content").map(said));
        for block in body.objects("content") {
            match block.name("type") {
                Some("text") => entries.extend(block.text("text").map(said)),
                Some("tool_use") => entries.extend(self.read_tool_call(&block)),
                _ => {}
            }
        }
    }

    fn read_tool_call(&mut self, call: &Object) -> Vec<Entry> {
        let uses = tools::file_uses(call.name("name").unwrap_or_default(), call.get("input"));
        let id = call.name("id").filter(|id| id.len() < wire::MAX_ID_BYTES);
        if let (Some(id), [Entry::FileRead { path, .. }]) = (id, &uses[..]) {
            if self.open_reads.len() == MAX_OPEN_READS {
                self.open_reads.remove(0);
            }
            self.open_reads.push((format!("\"{id}\""), path.clone()));
        }
        uses
    }

    fn read_attachment(&mut self, record: &Object) -> Option<Entry> {
        let attachment = record.object("attachment");
        if attachment.name("type")? != "queued_command" {
            return None;
        }
        let provenance = authorship::of_queued(record, &attachment);
        let texts = texts(&attachment, "prompt", provenance);
        if let Some(command) = command(record, &attachment, &texts) {
            return Some(command);
        }
        let prompt = typed(texts, provenance)?;
        self.queue
            .is_news(&prompt)
            .then(|| mid_turn(record, prompt))
    }
}

/// `holder` has the fields that tell who sent the texts. An editor puts blocks of its own first.
fn command(record: &Object, holder: &Object, texts: &[String]) -> Option<Entry> {
    let (last, before) = texts.split_last()?;
    let command = authorship::command(last)?;
    let is_typed = authorship::is_from_prompt_box(holder)
        && !last.contains("<pasted_content")
        && before.iter().all(|text| text.starts_with("<ide_"));
    let command = command.recorded(is_typed, record.text("uuid"), time(record));
    Some(Entry::Command(command))
}

/// An approved plan, with which the client opens a conversation in the person's name.
fn plan(record: &Object) -> Option<Entry> {
    if record.has("toolUseResult") {
        return None;
    }
    let text = TrustedText::of_assistant(record.text("planContent")?);
    Some(Entry::Message(Message {
        plan: Some(Plan::Approved),
        ..message(record, text)
    }))
}

/// The texts of a string or of a list of blocks, unless a machine sent them. Text beside a tool
/// result is part of it.
fn texts(holder: &Object, key: &str, provenance: Provenance) -> Vec<String> {
    let blocks = holder.objects(key);
    if provenance == Provenance::Machine
        || blocks
            .iter()
            .any(|block| block.name("type") == Some("tool_result"))
    {
        return Vec::new();
    }
    let texts = blocks
        .iter()
        .filter(|block| block.name("type") == Some("text"))
        .filter_map(|block| block.text("text"));
    holder.text(key).into_iter().chain(texts).collect()
}

/// What the person typed of them.
fn typed(texts: Vec<String>, provenance: Provenance) -> Option<String> {
    let parts = texts.into_iter();
    let parts = parts.filter_map(|text| authorship::typed_part(text, provenance));
    parts.reduce(|whole, part| whole + "\n" + &part)
}

fn message(record: &Object, text: TrustedText) -> Message {
    Message::new(text, record.text("uuid"), time(record))
}

fn move_to(record: &Object, key: &str) -> Option<Entry> {
    let folder = record.text(key)?.into();
    Some(Entry::Moved { folder })
}

fn reminded_move(record: &Object) -> Option<Entry> {
    let content = record.object("message").name("content")?;
    move_to(record, "cwd").filter(|_| content.starts_with(MOVE_REMINDER))
}

/// The client names a fork after its first prompt, in the record of a rename.
fn title(record: &Object) -> Option<Title> {
    match record.text("customTitle") {
        Some(name) => Title::new(&name, !name.contains(" (Branch")),
        None => Title::new(&record.text("aiTitle")?, false),
    }
}

fn mid_turn(record: &Object, prompt: String) -> Entry {
    Entry::Message(Message {
        mid_turn: true,
        ..message(record, TrustedText::of_person(prompt))
    })
}

fn time(record: &Object) -> Option<Time> {
    Time::parse(record.name("timestamp")?)
}

fn is_synthetic(record: &Object, body: &Object) -> bool {
    record.flag("isApiErrorMessage") || body.name("model") == Some(SYNTHETIC)
}

pub fn gauge(record: &Object, subagent: bool) -> Option<Gauge> {
    match record.name("type")? {
        _ if record.flag("isSidechain") && !subagent => None,
        "assistant" => {
            let body = record.object("message");
            if is_synthetic(record, &body) {
                return None;
            }
            Some(usage(record, &body).map_or(Gauge::Unmetered, Gauge::Usage))
        }
        "system" => compaction(record).map(Gauge::Compaction),
        // The oldest clients write a summary and no boundary.
        "user" if record.flag("isCompactSummary") => Some(Gauge::Compaction(Compaction::default())),
        _ => None,
    }
}

fn usage(record: &Object, body: &Object) -> Option<Usage> {
    let total = body.object("usage");
    // The top level adds up the iterations of one response. The last of the model's own is the
    // fill.
    let iterations = total.objects("iterations");
    let last = iterations
        .iter()
        .rfind(|iteration| iteration.name("type") == Some("message"));
    let tokens = last
        .and_then(input_tokens)
        .or_else(|| input_tokens(&total))?;
    // Only the requested name keeps a `[1m]`.
    let model = record
        .text("requestedModel")
        .filter(|name| name.ends_with(']'))
        .or_else(|| body.text("model"));
    Some(Usage {
        tokens,
        model,
        time: time(record),
        window: None,
    })
}

/// The input of one request, cached or not, unless that is nothing.
pub fn input_tokens(usage: &Object) -> Option<u64> {
    let parts = [
        "input_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
    ];
    let sum = parts
        .iter()
        .filter_map(|part| usage.number(part))
        .fold(0, u64::saturating_add);
    (sum > 0).then_some(sum)
}

fn compaction(record: &Object) -> Option<Compaction> {
    if record.name("subtype")? != "compact_boundary" {
        return None;
    }
    let details = record.object("compactMetadata");
    Some(Compaction {
        id: record
            .text("uuid")
            .or_else(|| record.text("timestamp"))
            .unwrap_or_default(),
        time: time(record),
        automatic_at: match details.name("trigger") {
            Some("auto") => details.number("preTokens"),
            _ => None,
        },
    })
}

/// The line count that a Read result states after the file's content.
fn line_count(tail: &[u8]) -> Option<u64> {
    static KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""numLines":"#));
    let rest = tail[KEY.find(tail)? + KEY.needle().len()..].trim_ascii_start();
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    std::str::from_utf8(&rest[..digits]).ok()?.parse().ok()
}
