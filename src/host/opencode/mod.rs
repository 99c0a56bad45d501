//! OpenCode, in its versions 1 and 2. It has no command hooks, so our plugin calls the binary.

mod connection;
mod database;
mod hooks;
mod messages;
mod outputs;
mod setup;
mod types;

use std::io;
use std::path::{Path, PathBuf};

use super::json::Object;
use super::{
    CallOrigin, Capacity, Event, Gauge, HookPoint, Host, Origin, Profile, Reader, Reply, Rows,
    Session, Title, TranscriptFolder, wire,
};
use crate::environment::Environment;
use crate::error::{IoContext, Result};
use crate::text::tokens::SizeLimit;

pub struct OpenCode;

const PROFILE: Profile = Profile {
    name: "opencode",
    title: "OpenCode",
    // The client sets no limit. This is the most that was seen to arrive whole.
    size_limit: SizeLimit::Bytes(100_000),
    resume_command: "opencode --session",
    compact_command: "/compact",
    handoff_command: "context-ledger handoff",
    injects_at_start: true,
    wakes: true,
    client: super::process::Client {
        command: "opencode",
        package: "@opencode",
        headless_words: &["run"],
        served_words: &["serve", "acp", "web"],
    },
    session_variable: Some("OPENCODE_SESSION_ID"),
    shell_variables: &["OPENCODE_SESSION_ID", "OPENCODE"],
    // It goes in the system prompt, which is not stored.
    records_digest: false,
    records_folder: true,
    rewinds_by_cutting: true,
    compaction_hint: "\"compaction\"",
};

/// A conversation's path is that of the database, and then its id, which starts so.
const ID_PREFIX: &str = "ses_";
const USUAL_FILE: &str = "opencode.db";

/// The client keeps to the XDG folders on every system. A build of another channel than the usual
/// has that in its file's name.
fn databases(env: &Environment) -> Vec<PathBuf> {
    let Some(folder) = env.folder("XDG_DATA_HOME", ".local/share") else {
        return Vec::new();
    };
    let folder = folder.join("opencode");
    if let Some(name) = env.var("OPENCODE_DB") {
        return vec![folder.join(name)];
    }
    let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter_map(|it| it.file_name().into_string().ok())
        .collect();
    names.retain(|name| {
        name == USUAL_FILE || name.starts_with("opencode-") && name.ends_with(".db")
    });
    names.sort_by_key(|name| name.len());
    if names.is_empty() {
        names.push(USUAL_FILE.into());
    }
    names.iter().map(|name| folder.join(name)).collect()
}

fn is_id(session: &str) -> bool {
    session.starts_with(ID_PREFIX) && wire::is_plain_id(session)
}

impl Host for OpenCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn setup(&self) -> &'static super::setup::Setup {
        &setup::SETUP
    }

    /// Only version 1 gives its process's id.
    fn skill_sign(&self, env: &Environment) -> char {
        if env.has_any(&["OPENCODE_PID"]) {
            '/'
        } else {
            '@'
        }
    }

    fn session(&self, payload: &Object, env: &Environment) -> Session {
        let session = hooks::session(payload);
        Session {
            transcript: session
                .transcript
                .or_else(|| self.transcript_of(&session.id, env)),
            ..session
        }
    }

    fn event(&self, point: HookPoint, payload: &Object) -> Option<Event> {
        hooks::event(point, payload)
    }

    fn reply(&self, _point: HookPoint, reply: &Reply) -> Option<String> {
        hooks::reply(reply)
    }

    fn recognise(&self, record: &Object, _path: &Path) -> Option<Origin> {
        (record.name("table")? == "session").then(|| Origin {
            session: record.text("id"),
            folder: record.text("directory").map(Into::into),
            branch: None,
        })
    }

    fn reader(&self, saved: &str) -> Box<dyn Reader> {
        Box::new(serde_json::from_str::<messages::OpenCodeReader>(saved).unwrap_or_default())
    }

    fn unknown_type(&self, record: &Object) -> Option<String> {
        types::unknown(record)
    }

    /// Until a model has named it, its title is its date.
    fn title_beside(&self, transcript: &Path, session: &str) -> Option<Title> {
        let title = database::title(transcript.parent()?, session)?;
        Title::new(&title, false).filter(|_| !title.starts_with("New session - "))
    }

    fn gauge(&self, record: &Object, _subagent: bool) -> Option<Gauge> {
        messages::gauge(record)
    }

    /// There is no table, because the plugin passes on the client's own limits.
    fn capacity(
        &self,
        _model: Option<&str>,
        _reported: Option<u64>,
        _env: &Environment,
        _settings: &[String],
    ) -> Capacity {
        Capacity::default()
    }

    fn injected(&self, _record: &Object) -> Option<String> {
        None
    }

    fn transcript_folders(&self, _project: &Path, _env: &Environment) -> Vec<TranscriptFolder> {
        Vec::new()
    }

    fn transcript_of(&self, session: &str, env: &Environment) -> Option<PathBuf> {
        let all = databases(env);
        let holds_it = |path: &&PathBuf| all.len() > 1 && database::open(path, session).is_ok();
        let database = all.iter().find(holds_it).or(all.first())?;
        is_id(session).then(|| database.join(session))
    }

    fn conversations_in_database(&self, env: &Environment) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for path in databases(env).iter().filter(|path| path.exists()) {
            let sessions = database::main_sessions(path).context("read", path)?;
            paths.extend(
                sessions
                    .iter()
                    .filter(|it| is_id(it))
                    .map(|it| path.join(it)),
            );
        }
        Ok(paths)
    }

    fn rows(&self, path: &Path) -> Option<io::Result<Box<dyn Rows>>> {
        let session = path
            .file_name()?
            .to_str()
            .filter(|name| name.starts_with(ID_PREFIX))?;
        let database = path.parent().filter(|parent| parent.is_file())?;
        Some(database::open(database, session))
    }

    fn call_origin(&self, meta: &Object) -> Option<CallOrigin> {
        Some(CallOrigin {
            session: Some(meta.text("ai.opencode/sessionID")?),
            ..CallOrigin::default()
        })
    }
}
