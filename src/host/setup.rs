//! What installing means for a host, as rows of data. The installer reads these and names no host.

use std::path::{Path, PathBuf};

use crate::environment::Environment;
use crate::named::named;

named! {
    /// Whom an install serves.
    Scope, "a scope" {
        /// Everyone who works on the project. These files are meant to be committed.
        Project = "project",
        /// This person, in this project.
        Local = "local",
        /// This person, in every project.
        User = "user",
    }
}

pub struct Setup {
    /// The client's command, to tell whether it is on this machine.
    pub client: &'static str,
    /// The variable that moves the client's own folder.
    pub home_variable: &'static str,
    /// The files of a scope, or `None` if the host lacks that scope.
    pub places: fn(Scope, &Roots, &Environment) -> Option<Places>,
    /// A hooks file in the host's format. Each command names its `context-ledger hook EVENT`.
    pub hooks: &'static str,
    pub form: Form,
    /// Whether the client reads JSON with comments.
    pub comments: bool,
    pub windows: Windows,
    /// The files under `skills/` are the skills. For a host with a plugin, all of them are the
    /// plugin.
    pub files: &'static [Embedded],
    /// A module that draws on the client's screen. Its path starts beside the hooks file.
    pub screen: Option<Embedded>,
    pub plugin: Option<Plugin>,
    /// The keys of a setting, and the value with which it stops all hooks.
    pub off_switch: Option<(&'static [&'static str], bool)>,
    pub approvals: Option<Approvals>,
    /// What the person has to know or do after an install in one of these scopes.
    pub notes: &'static [(&'static [Scope], &'static str)],
    /// The same after an uninstall.
    pub parting_note: Option<&'static str>,
    /// The scopes whose hooks the client reads only if it is started in the folder that holds them.
    pub root_only: &'static [Scope],
    /// What keeps an install from working, for all that its files are in place.
    pub obstacles: fn(&Site) -> Vec<Obstacle>,
    /// For the demo and the self-check: the fields of every payload, where a reply holds the
    /// model's text, and one transcript record of each sort.
    pub samples: &'static str,
}

/// How a host runs a hook on Windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Windows {
    /// Its command is PowerShell's there.
    PowerShell,
    /// The same, unless the handler has this field for Windows. So one file serves every system.
    Field(&'static str),
    /// Its command is POSIX where git has brought Git Bash, as it has to whoever clones a committed
    /// install. A handler with `args` needs no shell.
    GitBashOrExec,
}

/// How a host takes its hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Among the person's settings: `hooks` → event → groups → handlers.
    Grouped,
    /// In a JSON file that is wholly ours: `hooks` → event → handlers, with a command for each
    /// shell.
    Flat,
    /// As a program that is wholly ours. It names each hook point in single quotes, and has the
    /// lines `const PROGRAMS = ['context-ledger']` and `const SCOPE = 'user'`.
    Module,
}

pub struct Roots<'a> {
    pub worktree: &'a Path,
    /// The main checkout, which is another folder only for a linked worktree.
    pub repository: &'a Path,
}

/// An install that is looked at.
pub struct Site<'a> {
    pub scope: Scope,
    pub is_plugin: bool,
    pub hooks_file: &'a Path,
    pub roots: &'a Roots<'a>,
    pub env: &'a Environment,
    /// A file's text, or nothing.
    pub read: &'a dyn Fn(&Path) -> String,
}

/// `null` for a text that is no JSON, even with comments.
pub fn lenient_json(text: &str) -> serde_json::Value {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap_or_default()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The client will ask the person.
    Waiting(&'static str),
    Refused(&'static str),
}

pub struct Places {
    /// The file that holds the hooks.
    pub settings: PathBuf,
    pub servers: Servers,
    /// The JSON file whose `statusLine` runs a command.
    pub status_line: Option<PathBuf>,
    /// The folder that holds a folder for each skill.
    pub skills: PathBuf,
}

/// Where a host lists its MCP servers.
pub enum Servers {
    /// Nowhere that we edit: our module adds the server.
    ByModule,
    /// In the object that `keys` lead to.
    Json { file: PathBuf, keys: Vec<String> },
    /// As tables below `table`. `lists` are further keys of a new entry.
    Toml {
        file: PathBuf,
        table: &'static str,
        lists: &'static [(&'static str, &'static [&'static str])],
    },
}

/// The roles of a plugin's files. The client loads a plugin from a folder beside the skills.
pub struct Plugin {
    /// Without this file the folder is no plugin.
    pub manifest: &'static str,
    pub hooks: &'static str,
    /// Names the program in the line `const BINARY = 'context-ledger'`.
    pub module: &'static str,
    pub servers: &'static str,
    /// The keys that lead to our entry in `servers`.
    pub server_keys: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Posix,
    PowerShell,
}

/// A file of `hooks/`, built into the binary.
pub struct Embedded {
    pub path: &'static str,
    pub text: &'static str,
}

macro_rules! embed {
    ($folder:literal: $($path:literal),+ $(,)?) => {
        &[$($crate::host::setup::Embedded {
            path: $path,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/hooks/", $folder, "/", $path)),
        }),+]
    };
}
pub(super) use embed;

/// Skills that use nothing but the open skill format, for hosts that have none of their own.
pub(super) const PORTABLE_SKILLS: &[Embedded] = embed!("portable":
    "skills/context-budget/SKILL.md",
    "skills/context-check/SKILL.md",
    "skills/handoff/SKILL.md",
    "skills/ledger/SKILL.md",
);

/// How the tools that only read are spared the host's permission dialog.
pub enum Approvals {
    /// The keys of a list in its settings, and our entries for it.
    Listed(&'static [&'static str], &'static [&'static str]),
    /// A file of our own, in a folder beside its settings.
    File(Embedded),
}
