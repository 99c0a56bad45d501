//! A world of its own for each test: a home, a git project and conversations that the test writes.

pub mod clients;
pub mod corpus;
pub mod faults;
pub mod hosts;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_ledger");
const APP: &str = "context-ledger";

pub struct World {
    _scratch: tempfile::TempDir,
    pub home: PathBuf,
    /// A git repository on `main`, and the current folder of every command.
    pub project: PathBuf,
    /// Further variables for every command.
    pub vars: Vec<(String, String)>,
    /// Seconds on the clock of the transcripts, which also numbers their records.
    pub ticks: Cell<u32>,
    databases: RefCell<HashMap<PathBuf, PathBuf>>,
}

/// What a finished command printed.
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl World {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(scratch.path()).unwrap().join("home");
        let world = Self {
            project: home.join("project"),
            home,
            _scratch: scratch,
            vars: Vec::new(),
            ticks: Cell::new(0),
            databases: RefCell::default(),
        };
        fs::create_dir_all(&world.project).unwrap();
        world.git(&["init", "-q", "-b", "main"]);
        world
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.vars.push((name.into(), value.into()));
    }

    /// Any program, with nothing of the real environment but `PATH`.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .env("HOME", &self.home);
        if cfg!(windows) {
            for name in ["SystemRoot", "TEMP"] {
                command.env(name, std::env::var_os(name).unwrap_or_default());
            }
            command
                .env("USERPROFILE", &self.home)
                .env("APPDATA", self.home.join(".local").join("share"));
        }
        command
            .envs(self.vars.iter().cloned())
            .current_dir(&self.project);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    pub fn git(&self, arguments: &[&str]) {
        self.git_with(&[], arguments);
    }

    pub fn git_with(&self, variables: &[(&str, &str)], arguments: &[&str]) {
        let identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
        ];
        let mut git = self.program("git");
        git.envs(variables.iter().copied());
        let ran = finish(git.args(identity).args(arguments), b"");
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        finish(&mut self.command(arguments), b"")
    }

    /// The output of a command that has to succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(
            ran.code,
            Some(0),
            "{arguments:?}: {}{}",
            ran.stdout,
            ran.stderr
        );
        ran.stdout
    }

    /// The message of a command that has to fail with exit code 1 and a hint.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert!(
            ran.code == Some(1) && ran.stderr.contains("hint: "),
            "{arguments:?}: {:?} {}",
            ran.code,
            ran.stderr
        );
        ran.stderr
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// Runs `ledger hook ARGUMENTS`, which has to exit 0 and keep stderr clean. Silence is `null`,
    /// and plain text a string.
    #[track_caller]
    pub fn hook(&self, arguments: &[&str], payload: &Value) -> Value {
        let ran = finish(
            &mut self.command(&[&["hook"], arguments].concat()),
            payload.to_string().as_bytes(),
        );
        assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));
        serde_json::from_str(&ran.stdout).unwrap_or(if ran.stdout.is_empty() {
            Value::Null
        } else {
            ran.stdout.trim_end().into()
        })
    }

    /// The texts of the live cards of a kind, oldest first.
    pub fn texts(&self, kind: &str) -> Vec<String> {
        let cards = self.json(&["list", "--kind", kind]);
        cards
            .as_array()
            .unwrap()
            .iter()
            .map(|card| text(&card["text"]).to_owned())
            .collect()
    }

    /// The card with this text, in any state.
    #[track_caller]
    pub fn card(&self, words: &str) -> Value {
        let cards = self.json(&["list", "--all"]);
        cards
            .as_array()
            .unwrap()
            .iter()
            .find(|card| card["text"] == words)
            .unwrap_or_else(|| panic!("no {words:?} in {cards}"))
            .clone()
    }

    /// The log's records of one event.
    pub fn logged(&self, event: &str) -> Vec<Value> {
        let records = self.ok(&["log"]);
        records
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|record| record["event"] == event)
            .collect()
    }

    /// Where the project's database is or would be.
    pub fn database(&self) -> PathBuf {
        let data = self.home.join(".local").join("share").join(APP);
        let of_clone = || {
            let id = fs::read_to_string(self.project.join(".git/context-ledger-id")).ok()?;
            let entry: Value =
                serde_json::from_slice(&fs::read(data.join("clones").join(id)).ok()?).ok()?;
            Some(
                data.join("projects")
                    .join(text(&entry["ledger"]))
                    .join("ledger.db"),
            )
        };
        // A damaged one cannot be asked.
        let mut asked = self.databases.borrow_mut();
        let ask = || text(&self.json(&["stats"])["database"]).into();
        of_clone().unwrap_or_else(|| {
            asked
                .entry(self.project.clone())
                .or_insert_with(ask)
                .clone()
        })
    }

    /// Writes a file beside the database.
    pub fn write_beside(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.database().with_file_name("").join(name);
        self.write(path.to_str().unwrap(), content)
    }

    /// Has the ledger in the git folder name a transcript of this home, as an earlier release's does.
    pub fn list_as_own(&self) {
        let transcript = self.chat("earlier").transcript;
        let line = json!({ "host": "claude", "session": "earlier", "transcript": transcript, "folder": self.project });
        self.write(".git/context-ledger/transcripts.jsonl", line.to_string());
        fs::create_dir_all(self.home.join(".local")).unwrap();
    }

    /// Whether any file that the ledger keeps holds these bytes.
    pub fn stores(&self, words: &str) -> bool {
        let folders = [
            self.database().with_file_name(""),
            self.project.join(".context"),
        ];
        let mut files = folders
            .iter()
            .filter(|folder| folder.exists())
            .flat_map(|folder| fs::read_dir(folder).unwrap())
            .map(|entry| entry.unwrap().path());
        files.any(|file| {
            fs::read(file)
                .is_ok_and(|bytes| memchr::memmem::find(&bytes, words.as_bytes()).is_some())
        })
    }

    /// Writes a file in the project.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A Claude Code conversation, whose transcript lies where that client keeps it.
    pub fn chat(&self, id: &str) -> Chat<'_> {
        let slug = self
            .project
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let transcript = self
            .home
            .join(".claude/projects")
            .join(slug)
            .join(format!("{id}.jsonl"));
        fs::create_dir_all(transcript.parent().unwrap()).unwrap();
        Chat {
            world: self,
            id: id.into(),
            transcript,
            folder: self.project.clone(),
            model: "claude-sonnet-4-5",
            last: Cell::new(0),
        }
    }
}

/// Starts a command and feeds it `input`.
pub fn start(command: &mut Command, input: &[u8]) -> Child {
    let mut child = command.spawn().unwrap();
    // A command that needs no input may have ended already.
    let _ = child.stdin.take().unwrap().write_all(input);
    child
}

pub fn finish(command: &mut Command, input: &[u8]) -> Ran {
    start(command, input).wait_with_output().unwrap().into()
}

/// Writes records as client 2.1.358 does, and fires its hooks.
pub struct Chat<'a> {
    pub world: &'a World,
    pub id: String,
    pub transcript: PathBuf,
    pub folder: PathBuf,
    pub model: &'static str,
    /// The number of the last record, which the next one names as its parent.
    pub last: Cell<u32>,
}

impl Chat<'_> {
    pub fn append(&self, bytes: impl AsRef<[u8]>) -> &Self {
        OpenOptions::new()
            .create(true)
            .append(true)
            .open(&self.transcript)
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
        self
    }

    /// The line of a record with the fields that all have.
    pub fn line(&self, fields: Value) -> String {
        let tick = self.world.ticks.get() + 1;
        self.world.ticks.set(tick);
        let time = format!(
            "2026-01-05T{:02}:{:02}:{:02}.000Z",
            tick / 3600,
            tick / 60 % 60,
            tick % 60
        );
        let parent = Some(self.last.replace(tick))
            .filter(|&last| last > 0)
            .map(|last| format!("uuid-{last}"));
        let common = json!({ "uuid": format!("uuid-{tick}"), "parentUuid": parent, "timestamp": time, "sessionId": self.id, "cwd": self.folder });
        format!("{}\n", merged(common, fields))
    }

    pub fn record(&self, fields: Value) -> &Self {
        self.append(self.line(fields))
    }

    pub fn user(&self, prompt: &str) -> &Self {
        self.record(
            json!({ "type": "user", "origin": { "kind": "human" }, "message": { "role": "user", "content": prompt } }),
        )
    }

    pub fn response(&self, content: Value, tokens: u64) -> Value {
        let usage = json!({ "input_tokens": 0, "cache_read_input_tokens": tokens, "cache_creation_input_tokens": 0, "output_tokens": 9 });
        json!({ "type": "assistant", "message": { "role": "assistant", "model": self.model, "content": content, "usage": usage } })
    }

    pub fn assistant(&self, reply: &str) -> &Self {
        self.assistant_at(reply, 20_000)
    }

    /// A reply with this many tokens in the window.
    pub fn assistant_at(&self, reply: &str, tokens: u64) -> &Self {
        self.record(self.response(json!([{ "type": "text", "text": reply }]), tokens))
    }

    /// A Read call and its result.
    pub fn read_file(&self, path: &str, content: &str, tokens: u64) -> &Self {
        let id = format!("toolu_{}", self.last.get());
        self.record(self.response(
            json!([{ "type": "tool_use", "id": id, "name": "Read", "input": { "file_path": path } }]),
            tokens,
        ));
        // The client's own order of keys, on which skipping before parsing relies.
        let (content, lines) = (json!(content), content.lines().count());
        self.append(format!(
            r#"{{"type":"user","message":{{"role":"user","content":[{{"tool_use_id":"{id}","type":"tool_result","content":{content}}}]}},"toolUseResult":{{"file":{{"numLines":{lines}}}}}}}{}"#,
            "\n"
        ))
    }

    /// A call of a tool in the transcript, and what the hook after it gives the model.
    pub fn call(&self, tool: &str, input: Value) -> String {
        let block = json!({ "type": "tool_use", "id": "toolu_1", "name": tool, "input": input });
        self.record(self.response(json!([block]), 1000));
        let reply = self.hook(
            "after-tool",
            json!({ "tool_name": tool, "tool_input": input }),
        );
        context(&reply).to_owned()
    }

    /// The same for a tool that changes a file, which is there afterwards.
    pub fn edit(&self, file: &str) -> String {
        let path = self.folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("{file}\n").repeat(9)).unwrap();
        self.call("Edit", json!({ "file_path": path }))
    }

    /// Saves a handoff for the next conversation.
    pub fn hand_off(&self, kickoff: &str) {
        self.ok(&["handoff", "ready", "--mode", "end", "--kickoff", kickoff]);
    }

    pub fn boundary(&self, trigger: &str, tokens: u64) -> &Self {
        self.record(json!({ "type": "system", "subtype": "compact_boundary", "compactMetadata": { "trigger": trigger, "preTokens": tokens } }));
        self.record(json!({ "type": "user", "isCompactSummary": true, "message": { "role": "user", "content": "DECISION: by the summariser" } }))
    }

    pub fn payload(&self, fields: Value) -> Value {
        merged(
            json!({ "session_id": self.id, "transcript_path": self.transcript, "cwd": self.folder }),
            fields,
        )
    }

    #[track_caller]
    pub fn hook(&self, event: &str, fields: Value) -> Value {
        self.world.hook(&[event], &self.payload(fields))
    }

    pub fn stop(&self) -> Value {
        self.hook(
            "stop",
            json!({ "hook_event_name": "Stop", "stop_hook_active": false }),
        )
    }

    pub fn prompt(&self, prompt: &str) -> Value {
        self.hook("prompt", json!({ "prompt": prompt }))
    }

    /// What SessionStart injects.
    pub fn start(&self, source: &str) -> String {
        context(&self.hook("session-start", json!({ "source": source }))).to_owned()
    }

    /// A manual compaction in the client's order. Returns what SessionStart injects.
    pub fn compact(&self) -> String {
        self.hook("pre-compact", json!({ "trigger": "manual" }));
        let digest = self.start("compact");
        self.boundary("manual", 100_000);
        digest
    }

    /// A command run from this conversation's shell.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = finish(
            self.world
                .command(arguments)
                .env("CLAUDE_CODE_SESSION_ID", &self.id),
            b"",
        );
        assert_eq!(ran.code, Some(0), "{arguments:?}: {}", ran.stderr);
        ran.stdout
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }
}

/// The text of an MCP tool's result or refusal.
pub fn mcp_call(world: &World, params: Value) -> Result<String, String> {
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let answer: Value = serde_json::from_str(
        &finish(&mut world.command(&["mcp"]), request.to_string().as_bytes()).stdout,
    )
    .unwrap();
    let words = text(&answer["result"]["content"][0]["text"]).to_owned();
    if answer["result"]["isError"] == false {
        Ok(words)
    } else {
        Err(words)
    }
}

pub fn merged(mut base: Value, fields: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(fields.as_object().cloned().unwrap_or_default());
    base
}

/// A path as it stands between the quotes of a JSON or TOML string.
pub fn escaped(path: &Path) -> String {
    path.to_str().unwrap().replace('\\', r"\\")
}

/// A string's text; empty for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// What a reply gives the model.
pub fn context(reply: &Value) -> &str {
    text(&reply["hookSpecificOutput"]["additionalContext"])
}

/// What a reply tells the person.
pub fn notice(reply: &Value) -> &str {
    text(&reply["systemMessage"])
}

/// A path in the folder of published data beside the checkout. A test that reads it is `#[ignore]`.
pub fn shared(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../shared")
        .join(path);
    assert!(path.exists(), "{} is not there", path.display());
    path
}

/// The folder of our own recordings of a host.
pub fn recordings(host: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures/recordings")
        .join(host)
}

/// The files of a folder with this extension, in order.
pub fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|own| own == extension))
        .collect();
    paths.sort();
    paths
}
