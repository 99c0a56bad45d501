//! OpenCode, in its versions 1 and 2. It has no command hooks, so our plugin calls the binary.

mod database;
mod hooks;
mod messages;
mod setup;

use std::io;
use std::path::{Path, PathBuf};

use super::json::Object;
use super::{
    CallOrigin, Capacity, Event, Gauge, HookPoint, Host, Origin, Profile, Reader, Reply, Rows,
    Session, TranscriptFolder, wire,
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
    session_variable: Some("OPENCODE_SESSION_ID"),
    // It goes in the system prompt, which is not stored.
    records_digest: false,
    records_folder: true,
    compaction_hint: "\"compaction\"",
};

/// A conversation's path is that of the database, and then its id, which starts so.
const ID_PREFIX: &str = "ses_";

/// The client keeps to the XDG folders on every system.
fn database(env: &Environment) -> Option<PathBuf> {
    let folder = env
        .folder("XDG_DATA_HOME", ".local/share")?
        .join("opencode");
    Some(folder.join(env.var("OPENCODE_DB").unwrap_or("opencode.db")))
}

impl Host for OpenCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn setup(&self) -> &'static super::setup::Setup {
        &setup::SETUP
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
        let database = database(env)?;
        (session.starts_with(ID_PREFIX) && wire::is_plain_id(session))
            .then(|| database.join(session))
    }

    fn conversations_in_database(&self, env: &Environment) -> Result<Vec<PathBuf>> {
        let Some(path) = database(env).filter(|path| path.exists()) else {
            return Ok(Vec::new());
        };
        let sessions = database::main_sessions(&path).context("read", &path)?;
        Ok(sessions
            .iter()
            .filter_map(|session| self.transcript_of(session, env))
            .collect())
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
