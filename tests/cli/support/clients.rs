//! Writes a conversation in each host's format, with the forks, rewinds and moves of the real client.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::{World, finish, merged};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Claude,
    Codex,
    /// Without ids of turns or messages.
    OldCodex,
    Gemini,
    Copilot,
    OpenCode1,
    OpenCode2,
}

impl Format {
    pub const ALL: [Self; 7] = [
        Self::Claude,
        Self::Codex,
        Self::OldCodex,
        Self::Gemini,
        Self::Copilot,
        Self::OpenCode1,
        Self::OpenCode2,
    ];

    pub fn host(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex | Self::OldCodex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::OpenCode1 | Self::OpenCode2 => "opencode",
        }
    }

    pub fn can_fork(self) -> bool {
        self != Self::Gemini
    }

    pub fn can_move(self) -> bool {
        !matches!(self, Self::Gemini | Self::OpenCode1)
    }
}

thread_local! {
    /// Seconds since the first record of a test, which also make its ids.
    static TICKS: Cell<i64> = const { Cell::new(0) };
}

fn tick() -> i64 {
    TICKS.set(TICKS.get() + 2);
    TICKS.get()
}

fn milliseconds(tick: i64) -> i64 {
    1_767_600_000_000 + 1000 * tick
}

fn stamp(tick: i64) -> String {
    jiff::Timestamp::from_millisecond(milliseconds(tick))
        .unwrap()
        .to_string()
}

fn uuid(tick: i64) -> String {
    format!("00000000-0000-7000-8000-{tick:012}")
}

/// With its type first, as the clients write it.
fn typed(kind: &str, rest: Value) -> String {
    format!(r#"{{"type":"{kind}",{}"#, &rest.to_string()[1..])
}

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS session (id TEXT PRIMARY KEY, parent_id, directory, title, time_created);
    CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id, time_created, data);
    CREATE TABLE IF NOT EXISTS part (id TEXT PRIMARY KEY, message_id, data);
    CREATE TABLE IF NOT EXISTS session_v2
        (id TEXT PRIMARY KEY, parent_id, directory, title, time_created, fork_session_id);
    CREATE TABLE IF NOT EXISTS session_message (id TEXT PRIMARY KEY, session_id, seq, type, time_created, data);
    CREATE TABLE IF NOT EXISTS session_part (message_id, ordinal, type, data)";

#[derive(Clone)]
enum Step {
    Turn {
        tick: i64,
        prompt: String,
        reply: String,
    },
    Move {
        tick: i64,
        from: PathBuf,
        to: PathBuf,
    },
}

/// Where the writing stood before a turn.
#[derive(Clone, Default)]
struct Place {
    steps: usize,
    bytes: u64,
    ordinal: u64,
    parent: Option<String>,
}

pub struct Thread<'a> {
    world: &'a World,
    format: Format,
    pub id: String,
    pub transcript: PathBuf,
    pub folder: PathBuf,
    began_in: PathBuf,
    /// Those that a fork would repeat.
    steps: Vec<Step>,
    before_turns: Vec<Place>,
    ordinal: u64,
    parent: Option<String>,
    /// Set while a fork repeats that conversation.
    original: Option<String>,
}

impl<'a> Thread<'a> {
    pub fn start(world: &'a World, format: Format, folder: &Path) -> Self {
        let mut thread = Self::new(world, format, folder);
        thread.write_header(json!({}));
        thread
    }

    fn new(world: &'a World, format: Format, folder: &Path) -> Self {
        let is_rows = format.host() == "opencode";
        let id = format!("{}{}", if is_rows { "ses_" } else { "" }, uuid(tick()));
        let mut thread = Self {
            world,
            format,
            id,
            transcript: PathBuf::new(),
            folder: folder.into(),
            began_in: folder.into(),
            steps: Vec::new(),
            before_turns: Vec::new(),
            ordinal: 0,
            parent: None,
            original: None,
        };
        thread.transcript = thread.place_of_transcript();
        thread
    }

    fn place_of_transcript(&self) -> PathBuf {
        let id = &self.id;
        let slug = self
            .folder
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = self.world.home.join(match self.format {
            Format::Claude => format!(".claude/projects/{slug}/{id}.jsonl"),
            Format::Codex | Format::OldCodex => {
                format!(".codex/sessions/2026/rollout-0-{id}.jsonl")
            }
            Format::Gemini => format!(".gemini/tmp/project/chats/session-{id}.jsonl"),
            Format::Copilot => format!(".copilot/session-state/{id}/events.jsonl"),
            Format::OpenCode1 | Format::OpenCode2 => ".local/share/opencode/opencode.db".into(),
        });
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn database(&self) -> Connection {
        let database = Connection::open(&self.transcript).unwrap();
        database.execute_batch(TABLES).unwrap();
        database
    }

    pub fn append(&self, line: impl std::fmt::Display) {
        use std::io::Write;
        let file = fs::File::options()
            .create(true)
            .append(true)
            .open(&self.transcript);
        writeln!(file.unwrap(), "{line}").unwrap();
    }

    /// A record of Codex's.
    pub fn roll_out(&mut self, kind: &str, payload: impl std::fmt::Display) {
        let ordinal = match self.format {
            Format::Codex => format!(r#""ordinal":{},"#, self.ordinal),
            _ => String::new(),
        };
        // The copies of a fork are written within a moment.
        let time = stamp(if self.original.is_some() {
            TICKS.get()
        } else {
            tick()
        });
        self.append(format!(
            r#"{{"timestamp":"{time}",{ordinal}"type":"{kind}","payload":{payload}}}"#
        ));
        self.ordinal += 1;
    }

    /// A record of Copilot's.
    pub fn event(&self, kind: &str, data: Value) {
        self.event_at(tick(), kind, data);
    }

    fn event_at(&self, tick: i64, kind: &str, data: Value) {
        self.append(typed(
            kind,
            json!({ "id": uuid(tick), "timestamp": stamp(tick), "data": data }),
        ));
    }

    fn write_header(&mut self, more: Value) {
        let (id, folder) = (self.id.clone(), self.folder.clone());
        match self.format {
            Format::Claude => {}
            Format::Codex | Format::OldCodex => {
                let mode = (self.format == Format::Codex).then_some("paginated");
                let header =
                    json!({ "id": id, "cwd": folder, "source": "cli", "history_mode": mode });
                self.roll_out("session_meta", merged(header, more));
            }
            Format::Gemini => {
                let projects = json!({ "projects": { folder.to_string_lossy(): "project" } });
                fs::write(
                    self.world.home.join(".gemini/projects.json"),
                    projects.to_string(),
                )
                .unwrap();
                self.append(json!({ "sessionId": id, "projectHash": "0", "kind": "main" }));
            }
            Format::Copilot => {
                let context = json!({ "cwd": folder, "branch": "main" });
                self.event(
                    "session.start",
                    json!({ "sessionId": id, "context": context }),
                );
            }
            Format::OpenCode1 | Format::OpenCode2 => {
                let (table, link) = match self.format {
                    Format::OpenCode1 => ("session", String::new()),
                    _ => ("session_v2", format!(", '{more}' ->> 'of'")),
                };
                let sql = format!(
                    "INSERT INTO {table} VALUES (?, NULL, ?, 'New session - 2026', ?{link})"
                );
                let values = params![id, folder.to_str(), milliseconds(tick())];
                self.database().execute(&sql, values).unwrap();
            }
        }
    }

    fn claude_record(&mut self, tick: i64, fields: Value) {
        let forked = self.original.as_ref().map(|of| json!({ "sessionId": of }));
        let common = json!({
            "uuid": uuid(tick), "parentUuid": self.parent.replace(uuid(tick)), "timestamp": stamp(tick),
            "sessionId": self.id, "cwd": self.folder, "forkedFrom": forked,
        });
        self.append(merged(common, fields));
    }

    /// A row of OpenCode's. Returns its id.
    pub fn row(&self, tick: i64, kind: &str, data: Value) -> String {
        let id = format!("msg_{}", self::tick());
        let time = milliseconds(tick);
        let times = json!({ "role": kind, "time": { "created": time, "completed": time } });
        let data = merged(times, data).to_string();
        let database = self.database();
        let inserted = match self.format {
            Format::OpenCode1 => database.execute(
                "INSERT INTO message VALUES (?, ?, ?, ?)",
                params![id, self.id, time, data],
            ),
            _ => database.execute(
                "INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)",
                params![id, self.id, tick, kind, time, data],
            ),
        };
        inserted.unwrap();
        id
    }

    fn write_message(&mut self, tick: i64, role: &str, text: &str) {
        let is_prompt = role == "user";
        let either = |prompt, reply| if is_prompt { prompt } else { reply };
        let part = json!({ "type": "text", "text": text });
        match self.format {
            Format::Claude => {
                let origin = is_prompt.then(|| json!({ "kind": "human" }));
                let message = json!({ "role": role, "content": [part] });
                self.claude_record(
                    tick,
                    json!({ "type": role, "origin": origin, "message": message }),
                );
            }
            Format::Codex => {
                let content = json!([{ "type": either("text", "Text"), "text": text }]);
                let fields = json!({ "id": uuid(tick), "content": content });
                let item = typed(either("UserMessage", "AgentMessage"), fields);
                self.roll_out(
                    "event_msg",
                    format!(r#"{{"type":"item_completed","item":{item}}}"#),
                );
            }
            Format::OldCodex => {
                let kind = either("user_message", "agent_message");
                self.roll_out("event_msg", typed(kind, json!({ "message": text })));
            }
            Format::Gemini => {
                let content = if is_prompt {
                    json!([part])
                } else {
                    json!(text)
                };
                let kind = either("user", "gemini");
                self.append(json!({ "id": uuid(tick), "timestamp": stamp(tick), "type": kind, "content": content }));
            }
            Format::Copilot => {
                self.event_at(tick, &format!("{role}.message"), json!({ "content": text }));
            }
            Format::OpenCode1 => {
                let id = self.row(tick, role, json!({}));
                let sql = "INSERT INTO part VALUES (?1, ?1, ?2)";
                self.database()
                    .execute(sql, [id, part.to_string()])
                    .unwrap();
            }
            Format::OpenCode2 if is_prompt => drop(self.row(tick, role, json!({ "text": text }))),
            Format::OpenCode2 => drop(self.row(tick, role, json!({ "content": [part] }))),
        }
    }

    fn write(&mut self, step: Step) {
        match &step {
            Step::Turn {
                tick,
                prompt,
                reply,
            } => {
                self.before_turns.push(Place {
                    steps: self.steps.len(),
                    bytes: self.transcript.metadata().map_or(0, |file| file.len()),
                    ordinal: self.ordinal,
                    parent: self.parent.clone(),
                });
                if self.format == Format::Codex {
                    self.roll_out(
                        "event_msg",
                        typed("task_started", json!({ "turn_id": uuid(*tick) })),
                    );
                }
                self.write_message(*tick, "user", prompt);
                self.write_message(*tick + 1, "assistant", reply);
            }
            Step::Move { tick, from, to } => {
                self.folder.clone_from(to);
                match self.format {
                    Format::Claude => {
                        let words =
                            "<system-reminder>\nThe session's working directory has changed";
                        let message = json!({ "content": words });
                        self.claude_record(
                            *tick,
                            json!({ "type": "user", "isMeta": true, "message": message }),
                        );
                    }
                    Format::Copilot => {
                        self.event_at(*tick, "session.context_changed", json!({ "cwd": to }));
                    }
                    Format::OpenCode2 => {
                        let at = |folder| json!({ "location": { "directory": folder } });
                        self.row(
                            *tick,
                            "location-switched",
                            merged(at(to), json!({ "previous": at(from) })),
                        );
                        let sql = "UPDATE session_v2 SET directory = ? WHERE id = ?";
                        self.database()
                            .execute(sql, params![to.to_str(), self.id])
                            .unwrap();
                    }
                    _ => self.roll_out("turn_context", json!({ "cwd": to })),
                }
            }
        }
        self.steps.push(step);
    }

    pub fn turn(&mut self, prompt: &str, reply: &str) -> &mut Self {
        let (prompt, reply) = (prompt.into(), reply.into());
        self.write(Step::Turn {
            tick: tick(),
            prompt,
            reply,
        });
        self
    }

    pub fn move_to(&mut self, folder: &Path) {
        let (from, to) = (self.folder.clone(), folder.into());
        if self.format == Format::Claude {
            self.append(json!({ "type": "relocated", "relocatedCwd": folder }));
        }
        self.write(Step::Move {
            tick: tick(),
            from,
            to,
        });
        if self.format == Format::Claude {
            let filed_anew = self.place_of_transcript();
            fs::rename(&self.transcript, &filed_anew).unwrap();
            self.transcript = filed_anew;
        }
    }

    pub fn fork(&self) -> Self {
        let mut fork = Self::new(self.world, self.format, &self.folder);
        if self.format == Format::Codex {
            fork.ordinal = self.ordinal;
            let base = json!({ "thread_id": self.id, "end_ordinal_exclusive": self.ordinal });
            fork.write_header(json!({ "forked_from_id": self.id, "history_base": base }));
            return fork;
        }
        fork.folder.clone_from(&self.began_in);
        fork.began_in.clone_from(&self.began_in);
        fork.write_header(json!({ "forked_from_id": self.id, "of": self.id }));
        fork.original = Some(self.id.clone());
        for step in &self.steps {
            fork.write(step.clone());
        }
        fork.original = None;
        fork
    }

    /// Takes the last `turns` back.
    pub fn rewind(&mut self, turns: usize) -> &mut Self {
        let place = self
            .before_turns
            .split_off(self.before_turns.len() - turns)
            .remove(0);
        let Step::Turn { tick: first, .. } = self.steps.split_off(place.steps).remove(0) else {
            unreachable!();
        };
        match self.format {
            Format::Claude => self.parent = place.parent,
            Format::Codex => {
                let name = format!("rollout-0-{}_{}.jsonl", self.id, uuid(tick()));
                self.transcript.set_file_name(name);
                let is_first = place.ordinal == 1;
                self.ordinal = if is_first { 0 } else { place.ordinal };
                let base =
                    json!({ "thread_id": "a rollout", "end_ordinal_exclusive": place.ordinal });
                self.write_header(json!({ "history_base": (!is_first).then_some(base) }));
            }
            Format::OldCodex => {
                self.roll_out(
                    "event_msg",
                    typed("thread_rolled_back", json!({ "num_turns": turns })),
                );
            }
            Format::Gemini => self.append(json!({ "$rewindTo": uuid(first) })),
            Format::Copilot => {
                let file = fs::File::options().write(true).open(&self.transcript);
                file.unwrap().set_len(place.bytes).unwrap();
            }
            Format::OpenCode1 | Format::OpenCode2 => {
                for table in ["message", "session_message"] {
                    let sql =
                        format!("DELETE FROM {table} WHERE session_id = ? AND time_created >= ?");
                    self.database()
                        .execute(&sql, params![self.id, milliseconds(first)])
                        .unwrap();
                }
            }
        }
        self
    }

    #[track_caller]
    pub fn hook(&self, event: &str, fields: Value) -> Value {
        let named = self.format.host() != "opencode";
        let common = json!({
            "session_id": self.id, "sessionId": self.id, "cwd": self.folder,
            "transcript_path": named.then_some(&self.transcript),
        });
        self.world.hook(
            &[event, "--host", self.format.host()],
            &merged(common, fields),
        )
    }

    pub fn stop(&self) -> Value {
        self.hook("stop", json!({}))
    }
}

impl World {
    /// A second repository, beside the first.
    pub fn other_project(&self) -> PathBuf {
        self.git(&["init", "-q", "-b", "main", "../other"]);
        self.home.join("other")
    }

    #[track_caller]
    pub fn json_in(&self, folder: &Path, arguments: &[&str]) -> Value {
        let mut command = self.command(&[arguments, &["--json"]].concat());
        let ran = finish(command.current_dir(folder), b"");
        assert_eq!(ran.code, Some(0), "{arguments:?}: {}", ran.stderr);
        serde_json::from_str(&ran.stdout).unwrap()
    }

    /// The texts of a project's archive, each with whether it was rewound.
    pub fn archive_in(&self, folder: &Path) -> Vec<(String, bool)> {
        let stats = self.json_in(folder, &["stats"]);
        let database = Connection::open(super::text(&stats["database"])).unwrap();
        let mut query = database
            .prepare("SELECT text, rewinds % 2 FROM messages ORDER BY at")
            .unwrap();
        let rows = query.query_map([], |row| row.try_into()).unwrap();
        rows.map(Result::unwrap).collect()
    }
}
