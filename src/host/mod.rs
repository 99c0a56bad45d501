//! The agent clients that run our hooks. Nothing outside this module knows one from another.
//!
//! An adapter turns a payload into an [`Event`], a transcript's record into [`Entry`] values, and
//! a [`Reply`] into what the host parses. The only I/O here is in `process`, Gemini's `probe` and
//! OpenCode's `database`.

mod authorship;
mod claude;
mod codex;
mod copilot;
mod entry;
mod event;
mod gemini;
mod glimpse;
pub mod json;
mod opencode;
mod plugins;
mod process;
mod rows;
pub mod setup;
pub mod shell;
mod tools;
pub mod typed;
mod wire;

use std::path::{Path, PathBuf};

pub use authorship::own_markup;
pub use entry::{
    Compaction, Ending, Entry, Fork, Gauge, Kept, Message, Plan, Title, TrustedText, Usage,
};
pub use event::{Action, Caller, Event, HookPoint, ModuleEvent, Moment, Reply, Session, Start};
use json::Object;
pub use rows::{Row, Rows};

use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::text::tokens::SizeLimit;

/// Every host. The first is the default.
pub const ALL: &[&dyn Host] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &copilot::Copilot,
    &opencode::OpenCode,
];
pub const DEFAULT: &dyn Host = ALL[0];

/// Where the wrap-up writes its file unless `handoff.path` says otherwise. All hosts share it.
pub const DEFAULT_HANDOFF_PATH: &str = ".claude/handoff.md";

/// The `_meta` that keeps an MCP tool in the model's reach on hosts that would defer it.
pub const TOOL_AT_HAND: &str = r#"{"anthropic/alwaysLoad": true}"#;

pub fn named(name: &str) -> Result<&'static dyn Host> {
    let found = ALL
        .iter()
        .find(|host| host.profile().name.eq_ignore_ascii_case(name.trim()));
    found.copied().ok_or_else(|| {
        let names: Vec<_> = ALL.iter().map(|host| host.profile().name).collect();
        Error::invalid(
            format!("{name:?} is not a host ({})", names.join(", ")),
            "Use one of those names.",
        )
    })
}

/// The fixed facts about a host.
#[derive(Debug)]
pub struct Profile {
    /// The word after `--host`. The database stores it.
    pub name: &'static str,
    pub title: &'static str,
    pub size_limit: SizeLimit,
    /// The command that goes on with a conversation, without its id.
    pub resume_command: &'static str,
    /// What the person types to compact.
    pub compact_command: &'static str,
    /// What the person types to start a handoff, or asks the agent to run.
    pub handoff_command: &'static str,
    /// Whether a session-start hook follows each compaction and its text reaches the model.
    /// If not, the digest goes with the next prompt or tool result.
    pub injects_at_start: bool,
    /// Whether a hook can start a turn. If not, the kickoff arrives with the digest.
    pub wakes: bool,
    pub client: process::Client,
    /// The variable that holds the conversation's id in the agent's shell.
    pub session_variable: Option<&'static str>,
    /// Those that show a shell to be the agent's.
    pub shell_variables: &'static [&'static str],
    /// Whether a transcript shows the digest that the model was given.
    pub records_digest: bool,
    /// Whether a transcript names its conversation's folder.
    pub records_folder: bool,
    /// A rewind deletes the records that it undoes, and need leave none of its own.
    pub rewinds_by_cutting: bool,
    /// Bytes that every record of a compaction holds, to find one without parsing.
    pub compaction_hint: &'static str,
}

/// What a host lets a conversation use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    /// The window by the model table, or `None` for a name that is not in it.
    pub window: Option<u64>,
    /// The part of the window that a conversation may fill, where that is not all of it.
    pub usable: Option<u64>,
    /// The tokens at which the host compacts, where that is short of the usable part.
    pub compacts_at: Option<u64>,
    /// A larger window that the model also comes with.
    pub larger: Option<u64>,
    /// The host does not compact, so the conversation ends when its window is full.
    pub never_compacts: bool,
}

/// What a host has itself said that a conversation may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Allowance {
    pub usable: u64,
    /// `None` if it does not compact.
    pub compacts_at: Option<u64>,
}

/// The conversation that a transcript belongs to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    pub session: Option<String>,
    pub folder: Option<PathBuf>,
    pub branch: Option<String>,
}

/// Who made an MCP call, as far as its `_meta` tells.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallOrigin {
    pub call_id: Option<String>,
    pub session: Option<String>,
    pub subagent: bool,
}

pub trait Host: Sync {
    fn profile(&self) -> &'static Profile;

    /// What the installer writes for this host, and where.
    fn setup(&self) -> &'static setup::Setup;

    /// Whether these are the variables of its agent's shell, or of one that cannot be told from it.
    fn is_agents_shell(&self, env: &Environment) -> bool {
        env.has_any(self.profile().shell_variables)
    }

    fn session_of_shell<'a>(&self, env: &'a Environment) -> Option<&'a str> {
        env.var(self.profile().session_variable?)
    }

    /// What the person types before a skill's name, as far as a shell's variables tell.
    fn skill_sign(&self, _env: &Environment) -> char {
        '/'
    }

    /// The conversation of a hook's or a status line's payload.
    fn session(&self, payload: &Object, env: &Environment) -> Session;

    /// The event of a payload, or `None` for one of no interest.
    fn event(&self, point: HookPoint, payload: &Object) -> Option<Event>;

    /// What to print, or `None` for silence.
    fn reply(&self, point: HookPoint, reply: &Reply) -> Option<String>;

    /// Whether a record near the start of a file is in this host's format, and what it tells.
    fn recognise(&self, record: &Object, path: &Path) -> Option<Origin>;

    /// Whether a file that starts with `head` is one JSON document instead of JSON Lines.
    fn is_document(&self, _head: &[u8]) -> bool {
        false
    }

    /// A reader that goes on from what [`Reader::save`] returned, or from the start for `""`.
    fn reader(&self, saved: &str) -> Box<dyn Reader>;

    /// The type of a record, unless the reader takes that type or passes over it on purpose.
    fn unknown_type(&self, record: &Object) -> Option<String>;

    /// A conversation's title, where the host keeps that outside its records.
    fn title_beside(&self, _transcript: &Path, _session: &str) -> Option<Title> {
        None
    }

    /// What a record says about the window. `subagent` is set for a subagent's own transcript.
    fn gauge(&self, record: &Object, subagent: bool) -> Option<Gauge>;

    /// The model table. `reported` is the window that the host gave, and `settings` are those
    /// of [`Host::settings`].
    fn capacity(
        &self,
        model: Option<&str>,
        reported: Option<u64>,
        env: &Environment,
        settings: &[String],
    ) -> Capacity;

    /// The texts of the settings that the client reads for a conversation in `folder`, strongest
    /// first.
    fn settings(
        &self,
        _folder: &Path,
        _roots: &setup::Roots,
        _env: &Environment,
        _read: &dyn Fn(&Path) -> String,
    ) -> Vec<String> {
        Vec::new()
    }

    /// The text that a record shows a hook to have given the model.
    fn injected(&self, record: &Object) -> Option<String>;

    /// Folders whose files, at any depth, may be conversations started in or below `project`.
    fn transcript_folders(&self, project: &Path, env: &Environment) -> Vec<TranscriptFolder>;

    /// The transcript of a conversation, where its id alone tells.
    fn transcript_of(&self, _session: &str, _env: &Environment) -> Option<PathBuf> {
        None
    }

    /// For a host that keeps a database in place of files: a path for each main conversation in it.
    fn conversations_in_database(&self, _env: &Environment) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// Opens such a path, or gives `None` for any other.
    fn rows(&self, _path: &Path) -> Option<std::io::Result<Box<dyn Rows>>> {
        None
    }

    /// Reads the `_meta` of an MCP call, if it is this host's.
    fn call_origin(&self, _meta: &Object) -> Option<CallOrigin> {
        None
    }
}

/// The folders in `parent` whose names start with `prefix`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TranscriptFolder {
    pub parent: PathBuf,
    pub prefix: String,
    /// The name that every transcript has, where other files lie beside them.
    pub file_name: Option<&'static str>,
}

/// Turns the records of one transcript into entries, in order.
pub trait Reader: Send {
    /// Looks at the first and last bytes of a line before it is loaded or parsed, and returns
    /// whether it can be passed over. Tool results are most of a transcript.
    fn skips(&mut self, head: &[u8], tail: &[u8], entries: &mut Vec<Entry>) -> bool;

    fn read(&mut self, record: &Object, entries: &mut Vec<Entry>);

    /// Is told the transcript's path before any record.
    fn open(&mut self, _transcript: &Path) {}

    /// What the reader must remember between runs. It is stored, so it holds no secret.
    fn save(&self) -> String;

    /// The same without the prompts that wait in it.
    fn save_without_text(&mut self) -> String {
        self.save()
    }
}

/// The bytes at each end of a line that [`Reader::skips`] is shown.
pub const GLIMPSE_BYTES: usize = 1024;
