//! What the targets in `fuzz/` assert. It is compiled only with `--cfg fuzzing`.

use std::fs;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::card::{Author, Kind, MAX_TEXT_BYTES};
use crate::digest;
use crate::harvest::{self, Finding, MAX_MARKERS};
use crate::host::json::{self, Object};
use crate::host::{self, Entry, GLIMPSE_BYTES, Gauge, HookPoint, Host, Reader, TrustedText};
use crate::install::for_fuzzing::{Editor, Holder, Hook, Launch, Setting, TomlServer, hooks_in};
use crate::ledger::merge::records::Record;
use crate::ledger::sync::envelope::{self, Key, Refusal};
use crate::ledger::sync::progress::Header;
use crate::text;
use crate::text::tags;
use crate::transcript::{Forward, Transcript};

/// For every host, streaming a file gives what reading it whole gives, wherever a run ends, and
/// reading backwards finds the last usage.
pub fn transcript(bytes: &[u8]) {
    let cut = text::fingerprint(&[bytes]) as usize % (bytes.len() + 1);
    let whole = on_disk(bytes);
    let start = on_disk(&bytes[..cut]);
    whole.recognise().unwrap();
    for &host in host::ALL {
        let mut entries = Vec::new();
        let mut resumed = Vec::new();
        let (end, _) = stream(&whole, host, 0, "", &mut entries);
        let scan = whole.scan_back(host, false, whole.length).unwrap();
        if [bytes, &bytes[..cut]]
            .iter()
            .any(|bytes| host.is_document(&bytes[..bytes.len().min(4096)]))
        {
            continue;
        }
        assert!(
            !bytes[end as usize..].contains(&b'\n'),
            "a complete line was left unread"
        );
        assert_eq!(entries, read_whole(bytes, host));

        let (offset, saved) = stream(&start, host, 0, "", &mut resumed);
        assert!(whole.continues(start.cursor_at(offset).unwrap()).unwrap());
        // A record without its line break counts at once, so what follows it is a line of its own.
        if offset == 0 || bytes[offset as usize - 1] == b'\n' {
            stream(&whole, host, offset, &saved, &mut resumed);
            assert_eq!(resumed, entries);
        }

        let from = scan.as_ref().map_or(0, |scan| scan.offset as usize);
        let gauge = |line| host.gauge(&Object::parse(&json::lossy(line)).ok()?, false);
        for line in bytes[from..]
            .split(|&byte| byte == b'\n')
            .skip(usize::from(scan.is_some()))
        {
            let mut glimpsed = Vec::new();
            let is_skipped = skips(&mut *host.reader(""), line, &mut glimpsed);
            let compacts = glimpsed
                .iter()
                .any(|entry| matches!(entry, Entry::Compaction(_)));
            assert!(
                gauge(line).is_none_or(|gauge| gauge == Gauge::Unmetered)
                    || is_skipped && !compacts,
                "the scan went past a newer reading"
            );
        }
    }
}

/// No bytes open as a sync file, and any records that the key vouches for are refused or merged, with
/// the same result a second time.
pub fn sync_file(bytes: &[u8]) {
    let key = Key([1; 32]);
    assert!(key.open(bytes, "place").is_err());
    let file = key.seal(bytes, "place", [2; 24]);
    let at = text::fingerprint(&[bytes]) as usize % file.len();
    assert_eq!(key.open(&file[..at], "place"), Err(Refusal::CutShort));
    let lines = key.open(&file, "place").unwrap();
    assert_eq!(lines, bytes);
    if envelope::parse::<Header, Record>(&lines).is_ok() {
        crate::ledger::merge::merge_twice(|| envelope::parse::<Header, Record>(&lines).unwrap().1);
    }
}

fn on_disk(bytes: &[u8]) -> Transcript {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    Transcript::open(file.path()).unwrap()
}

fn stream(
    file: &Transcript,
    host: &dyn Host,
    offset: u64,
    saved: &str,
    entries: &mut Vec<Entry>,
) -> (u64, String) {
    let mut forward = Forward::new(file, host, offset, saved).unwrap();
    while forward.read(entries).unwrap() {}
    (forward.offset, forward.save_reader())
}

fn skips(reader: &mut dyn Reader, line: &[u8], entries: &mut Vec<Entry>) -> bool {
    let glimpse = line.len().min(GLIMPSE_BYTES);
    reader.skips(&line[..glimpse], &line[line.len() - glimpse..], entries)
}

fn read_whole(bytes: &[u8], host: &dyn Host) -> Vec<Entry> {
    let mut reader = host.reader("");
    let mut entries = Vec::new();
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        if !line
            .strip_suffix(b"\n")
            .is_some_and(|line| skips(&mut *reader, line, &mut entries))
            && let Ok(record) = Object::parse(&json::lossy(line))
        {
            reader.read(&record, &mut entries);
        }
    }
    entries
}

/// Cards are verbatim and bounded. Nothing around a marker hides it, nothing that is quoted or our
/// own gives one, and a secret is in no card.
pub fn markers(message: &str) {
    let secret = concat!("ghp_", "Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7");
    let (before, after) = message.split_at(text::head(message, message.len() / 2).len());
    for author in [Author::User, Author::Assistant] {
        let trusted = TrustedText::assumed(author, &format!("{before} {secret} {after}"));
        // The fuzzer learns the secret, and may put copies of its own in the middle of a word.
        assert!(!trusted.as_str().contains(&format!(" {secret}")));

        let trusted = TrustedText::assumed(author, message);
        let plain = |text: &str| text.replace(['*', '_'], "");
        let source = plain(trusted.as_str());
        let mut cards = 0;
        for finding in harvest::harvest(&trusted).findings {
            let Finding::Card(draft) = finding else {
                continue;
            };
            cards += 1;
            assert!(!draft.text.is_empty() && draft.text.len() <= MAX_TEXT_BYTES);
            // A request is what is left around markers and our own text, so its lines can be
            // joined.
            let kept = plain(draft.text.trim_end_matches(text::CUT_MARK));
            assert!(
                draft.kind == Kind::Request || kept.lines().all(|line| source.contains(line)),
                "{kept:?}"
            );
        }
        assert!(cards <= 2 * MAX_MARKERS + 1);
    }

    let first = marked(&format!("DECISION: planted\n\n{message}"))
        .into_iter()
        .next();
    assert!(
        matches!(&first, Some(Finding::Card(draft)) if draft.text == "planted"),
        "{first:?}"
    );
    let ticks = "`".repeat(message.matches('`').count() + 3);
    for hidden in [
        format!("{ticks}\n{message}\n{ticks}"),
        format!("> {}", message.replace(['\n', '\r'], "\n> ")),
        tags::prompt(message),
    ] {
        assert_eq!(marked(&hidden), [], "{hidden:?}");
    }
}

/// What the markers in a person's message give.
fn marked(message: &str) -> Vec<Finding> {
    let mut findings = harvest::harvest(&TrustedText::assumed(Author::User, message)).findings;
    findings
        .retain(|finding| !matches!(finding, Finding::Card(draft) if draft.kind == Kind::Request));
    findings
}

/// A neutralised text is one line without a tag of ours, and cannot leave the tags around it.
pub fn fence(raw: &str) {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)(<|&lt;|&#0*60;|&#x0*3c;)[ /]*(data|context-ledger|system-reminder|hook_context)([ />]|$)")
            .unwrap()
    });
    let line = digest::neutralise(raw);
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}');
    assert!(
        !line.contains(|c: char| c.is_control() || reorders(c)) && !TAG.is_match(&line),
        "{line:?}"
    );
    assert!(line.len() <= raw.len());
    assert_eq!(digest::neutralise(&line), line);
    if !raw.contains(|c: char| !c.is_ascii() || matches!(c, '<' | '&')) {
        assert_eq!(line, text::one_line(raw));
    }
    for (open, close) in [("<data>", "</data>"), (tags::OPEN, tags::CLOSE)] {
        assert_eq!(
            marked(&format!("{open}\n{line}\nDECISION: escaped\n{close}")),
            [],
            "{line:?}"
        );
    }
}

/// Settings are refused, or else adding twice is adding once, removing takes out all that is ours,
/// and the person's own values stay.
pub fn settings(text: &str) {
    let launch = Launch {
        command: "/bin/context-ledger".into(),
        args: vec!["mcp".into()],
    };
    let hook = |event: &str, point: HookPoint, matcher: Option<&str>| Hook {
        event: event.into(),
        point,
        matcher: matcher.map(Into::into),
        handler: json!({ "type": "command", "command": format!("context-ledger hook {point}") }),
    };
    let entries = vec![
        Setting::Hooks(vec![
            hook("Stop", HookPoint::Stop, None),
            hook("Tool", HookPoint::Gate, Some("Skill")),
        ]),
        Setting::Server {
            keys: vec!["servers".into()],
            launch: launch.clone(),
        },
        Setting::StatusLine {
            command: "context-ledger statusline".into(),
        },
    ];
    for comments in [false, true] {
        let Some([added, removed]) = edit(
            &Editor {
                entries: entries.clone(),
                comments,
            },
            text,
        ) else {
            continue;
        };
        assert_eq!(
            [&added, &removed].map(|text| hooks_in(text, comments).unwrap().len()),
            [2, 0]
        );
        let parse = |text: &str| serde_json::from_str::<Value>(text::without_bom(text));
        let Ok(before) = parse(text) else { continue };
        for after in [added, removed].map(|text| parse(&text).unwrap()) {
            for (key, value) in before.as_object().unwrap() {
                let may_change = ["hooks", "servers", "statusLine"].contains(&key.as_str());
                assert!(may_change || after[key] == *value, "{key} changed");
            }
            assert_eq!(
                foreign_commands(&after["hooks"]),
                foreign_commands(&before["hooks"])
            );
        }
    }
    let entries = vec![Setting::TomlServer(TomlServer {
        table: "servers",
        launch,
        lists: &[],
    })];
    for after in edit(
        &Editor {
            entries,
            comments: false,
        },
        text,
    )
    .into_iter()
    .flatten()
    {
        assert_eq!(foreign_toml(&after), foreign_toml(text));
    }
}

/// The text with our entries and then without them, unless it is refused.
fn edit(editor: &Editor, text: &str) -> Option<[String; 2]> {
    let added = editor.add(text).ok()?;
    assert_eq!(editor.add(&added).unwrap(), added);
    let removed = editor.remove(&added).unwrap();
    for entry in &editor.entries {
        assert_ne!(editor.holder(entry, &added).unwrap(), Holder::Nobody);
        assert_ne!(editor.holder(entry, &removed).unwrap(), Holder::Us);
    }
    Some([added, removed])
}

/// The commands of other tools' hooks, by event and in order.
fn foreign_commands(hooks: &Value) -> Vec<&str> {
    fn items(list: &Value) -> &[Value] {
        list.as_array().map_or(&[], Vec::as_slice)
    }
    let groups = hooks
        .as_object()
        .into_iter()
        .flat_map(|events| events.values())
        .flat_map(items);
    let commands = groups
        .flat_map(|group| items(&group["hooks"]))
        .filter_map(|handler| handler["command"].as_str());
    commands
        .filter(|command| !command.contains("hook"))
        .collect()
}

/// Every value outside our own table, with the keys that lead to it.
fn foreign_toml(text: &str) -> Vec<String> {
    fn collect(path: &str, item: &toml_edit::Item, found: &mut Vec<String>) {
        let mut below = |table: &dyn toml_edit::TableLike| {
            for (key, item) in table.iter() {
                collect(&format!("{path}/{key}"), item, found);
            }
        };
        match item {
            _ if path == "/servers/context-ledger" => {}
            toml_edit::Item::Table(table) => below(table),
            toml_edit::Item::ArrayOfTables(tables) => {
                for table in tables {
                    below(table);
                }
            }
            value => found.push(format!("{path} = {}", value.to_string().trim())),
        }
    }
    let mut found = Vec::new();
    collect(
        "",
        text::without_bom(text)
            .parse::<toml_edit::DocumentMut>()
            .unwrap()
            .as_item(),
        &mut found,
    );
    found.sort();
    found
}
