//! Plays a conversation through real hook processes, in a temporary project with a ledger of its
//! own.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use wait_timeout::ChildExt;

use super::edit::{self, Found};
use super::program;
use super::shell::Runner;
use crate::environment::{APP, Environment};
use crate::error::{Error, IoContext, Result};
use crate::host::{self, HookPoint, Host};
use crate::text;
use crate::time::{SECOND, Time};

/// As long as the installed hooks are given.
const TIMEOUT: Duration = Duration::from_secs(30);
/// All that the processes inherit. `HOME` is among it because a command may start with `~`.
const INHERITED: &[&str] = &[
    "PATH",
    "Path",
    "PATHEXT",
    "SystemRoot",
    "HOME",
    "USERPROFILE",
    "LD_LIBRARY_PATH",
    "LLVM_PROFILE_FILE",
];
/// These point into the stage, with each host's own variable, so nothing of the person's is read or
/// written.
const REDIRECTED: &[&str] = &[
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "APPDATA",
    "LOCALAPPDATA",
];
const SESSION: &str = "00000000-0000-4000-8000-000000000001";

/// A sort of transcript record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Opening,
    Person,
    Assistant,
    Tool,
    Compaction,
}

/// What a host's `samples` hold.
#[derive(Deserialize)]
struct Samples {
    /// The fields of every payload.
    payload: Value,
    /// Points to the model's text in a reply.
    context: String,
    #[serde(flatten)]
    records: HashMap<Role, Vec<Value>>,
}

pub struct Stage {
    host: &'static dyn Host,
    folder: TempDir,
    program: PathBuf,
    hooks: Vec<Found>,
    runner: Runner,
    variables: HashMap<String, PathBuf>,
    samples: Samples,
    start: Time,
    records: i64,
}

impl Stage {
    /// A stage on which the running binary serves the hooks.
    pub fn new(host: &'static dyn Host, env: &Environment) -> Result<Self> {
        let hooks = edit::hooks_of(host.setup().form, host.setup().hooks, false)
            .expect("a test parses each embedded hooks file");
        Self::with_hooks(host, env, program::running()?, hooks, Runner::Direct)
    }

    pub(super) fn with_hooks(
        host: &'static dyn Host,
        env: &Environment,
        program: PathBuf,
        hooks: Vec<Found>,
        runner: Runner,
    ) -> Result<Self> {
        let folder = TempDir::with_prefix(format!("{APP}-"))
            .context("create a folder in", &std::env::temp_dir())?;
        let inherited = INHERITED
            .iter()
            .filter_map(|name| Some((name.to_string(), env.var(name)?.into())));
        let redirected = REDIRECTED
            .iter()
            .copied()
            .chain(host::ALL.iter().map(|host| host.setup().home_variable));
        let variables = inherited
            .chain(redirected.map(|name| (name.to_owned(), folder.path().join(name))))
            .collect();
        let samples =
            serde_json::from_str(host.setup().samples).expect("a test plays each host's samples");
        let mut stage = Self {
            host,
            folder,
            program,
            hooks,
            runner,
            variables,
            samples,
            start: env.now,
            records: 0,
        };
        // An empty repository, or a temporary folder inside someone's project would share that
        // project's ledger.
        stage.write_file(".git/HEAD", "ref: refs/heads/main\n")?;
        stage.write_file(".git/info/exclude", "*\n")?;
        for part in ["objects", "refs"] {
            let path = stage.project().join(".git").join(part);
            fs::create_dir(&path).context("create", &path)?;
        }
        stage.record(Role::Opening, "")?;
        Ok(stage)
    }

    /// Gives a setting to every later process.
    pub fn set(&mut self, key: &str, value: impl ToString) {
        self.variables.insert(
            format!("CONTEXT_LEDGER_{}", key.to_uppercase()),
            value.to_string().into(),
        );
    }

    pub fn write_file(&self, name: &str, content: &str) -> Result<()> {
        let path = self.project().join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path)).context("write", &path)?;
        fs::write(&path, content).context("write", &path)
    }

    /// Adds to the transcript, and fires the hooks that the host fires with such a record.
    pub fn say(&mut self, role: Role, text: &str) -> Result<()> {
        match role {
            Role::Person => {
                self.fire(HookPoint::Prompt, json!({ "prompt": text }))?;
            }
            Role::Compaction => {
                self.fire(HookPoint::PreCompact, json!({ "trigger": "manual" }))?;
            }
            Role::Opening | Role::Assistant | Role::Tool => {}
        }
        self.record(role, text)?;
        if role == Role::Assistant {
            self.fire(
                HookPoint::Stop,
                json!({ "last_assistant_message": text, "stop_hook_active": false }),
            )?;
        }
        Ok(())
    }

    /// Compacts the conversation, and returns what the hooks then give the model.
    pub fn compact(&mut self) -> Result<String> {
        self.say(Role::Compaction, "")?;
        let reply = if self.host.profile().injects_at_start {
            self.fire(HookPoint::SessionStart, json!({ "source": "compact" }))?
        } else {
            self.fire(HookPoint::Prompt, json!({ "prompt": "go on" }))?
        };
        // A line for the person can come first.
        let reply: Value =
            serde_json::from_str(reply.lines().last().unwrap_or_default()).unwrap_or_default();
        let digest = reply.pointer(&self.samples.context).and_then(Value::as_str);
        digest
            .map(str::to_owned)
            .ok_or_else(|| failure("the hooks gave no digest after a compaction"))
    }

    /// Runs a hook on a payload with these further `fields`, and returns its reply.
    pub fn fire(&self, point: HookPoint, fields: Value) -> Result<String> {
        let hook = self.hooks.iter().find(|hook| hook.call.point == point);
        let hook = hook.ok_or_else(|| failure(format!("there is no {point} hook")))?;
        let mut payload = self.samples.payload.clone();
        fill(
            &mut payload,
            &[
                ("$session", SESSION),
                ("$event", &hook.event),
                ("$transcript", &self.transcript().to_string_lossy()),
                ("$folder", &self.project().to_string_lossy()),
            ],
        );
        for (name, value) in fields.as_object().into_iter().flatten() {
            payload[name] = value.clone();
        }
        let input = payload.to_string();
        let name = format!("the {point} hook");
        match &self.runner {
            Runner::Shell(shell, flags) => self.output(
                shell,
                &[*flags, &[hook.command.as_str()]].concat(),
                &input,
                &name,
            ),
            Runner::Direct => self.output(
                &self.program,
                &["hook", point.name(), "--host", self.host.profile().name],
                &input,
                &name,
            ),
        }
    }

    /// Runs one of our commands in the project, and returns what it prints.
    pub fn run(&self, args: &[&str]) -> Result<String> {
        self.output(&self.program, args, "", &format!("`{APP} {}`", args[0]))
    }

    pub fn project(&self) -> PathBuf {
        self.folder.path().join("project")
    }

    pub(super) fn transcript(&self) -> PathBuf {
        self.folder.path().join(format!("{SESSION}.jsonl"))
    }

    fn record(&mut self, role: Role, text: &str) -> Result<()> {
        let mut lines = String::new();
        for mut record in self.samples.records.get(&role).cloned().unwrap_or_default() {
            self.records += 1;
            let id = self.records.to_string();
            let time = Time(self.start.0 + self.records * SECOND).to_string();
            let folder = self.project().to_string_lossy().into_owned();
            fill(
                &mut record,
                &[
                    ("$text", text),
                    ("$id", &id),
                    ("$time", &time),
                    ("$session", SESSION),
                    ("$folder", &folder),
                ],
            );
            lines.push_str(&format!("{record}\n"));
        }
        let path = self.transcript();
        let file = File::options().append(true).create(true).open(&path);
        file.and_then(|mut file| file.write_all(lines.as_bytes()))
            .context("write", &path)
    }

    /// Files stand in for pipes, so that a process which never reads or never ends cannot block us.
    fn output(&self, program: &Path, args: &[&str], input: &str, name: &str) -> Result<String> {
        let [stdin, stdout, stderr] =
            ["stdin", "stdout", "stderr"].map(|name| self.folder.path().join(name));
        let run = || {
            fs::write(&stdin, input)?;
            let mut command = Command::new(program);
            command
                .args(args)
                .current_dir(self.project())
                .env_clear()
                .envs(&self.variables);
            command
                .stdin(File::open(&stdin)?)
                .stdout(File::create(&stdout)?)
                .stderr(File::create(&stderr)?);
            let mut child = command.spawn()?;
            let status = child.wait_timeout(TIMEOUT)?;
            if status.is_none() {
                child.kill()?;
                child.wait()?;
            }
            Ok(status)
        };
        let read = |path| {
            fs::read(path)
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                .context("read", path)
        };
        match run().context("run", program)? {
            Some(status) if status.success() => read(&stdout),
            Some(status) => {
                let said = read(&stderr)?;
                Err(failure(format!(
                    "{name} ended with {status}: {}",
                    text::cut_chars(&text::one_line(&said), 200)
                )))
            }
            None => Err(failure(format!(
                "{name} did not end within {} seconds",
                TIMEOUT.as_secs()
            ))),
        }
    }
}

/// Puts a value in place of each string that is its name.
fn fill(record: &mut Value, values: &[(&str, &str)]) {
    match record {
        Value::String(text) => {
            if let Some((_, value)) = values.iter().find(|(name, _)| name == text) {
                *text = value.to_string();
            }
        }
        Value::Array(items) => {
            for item in items {
                fill(item, values);
            }
        }
        Value::Object(members) => {
            for member in members.values_mut() {
                fill(member, values);
            }
        }
        _ => {}
    }
}

fn failure(cause: impl Into<String>) -> Error {
    Error::invalid(
        cause,
        "Check the free space and the permissions of the temporary folder.",
    )
}
