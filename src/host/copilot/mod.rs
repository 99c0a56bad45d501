//! GitHub Copilot CLI.

mod events;
mod hooks;
mod setup;
mod types;

use std::path::{Path, PathBuf};

use super::json::Object;

use super::{
    Capacity, Event, Gauge, HookPoint, Host, Origin, Profile, Reader, Reply, Session, Title,
    TranscriptFolder, wire,
};
use crate::environment::Environment;
use crate::text::tokens::SizeLimit;

pub struct Copilot;

const PROFILE: Profile = Profile {
    name: "copilot",
    title: "Copilot CLI",
    // After a tool call the client cuts a hook's text at 10,240 characters.
    size_limit: SizeLimit::Bytes(10_000),
    resume_command: "copilot --resume",
    compact_command: "/compact",
    handoff_command: "context-ledger handoff",
    injects_at_start: false,
    wakes: false,
    client: super::process::Client {
        command: "copilot",
        package: "@github",
        headless_words: &["-p", "--prompt"],
        served_words: &["--acp", "--server", "--headless"],
    },
    session_variable: Some("COPILOT_AGENT_SESSION_ID"),
    shell_variables: &["COPILOT_AGENT_SESSION_ID", "COPILOT_CLI"],
    records_digest: true,
    records_folder: true,
    rewinds_by_cutting: true,
    compaction_hint: "\"session.compaction_complete\"",
};

const TRANSCRIPT: &str = "events.jsonl";
/// The client starts a compaction in the background at this percent of the window.
const COMPACTION_PERCENT: u64 = 80;
/// Another share, as a fraction.
const COMPACTION_VARIABLE: &str = "COPILOT_BACKGROUND_COMPACTION_THRESHOLD";
const MAX_WORKSPACE_BYTES: u64 = 64 * 1024;

fn config_dir(env: &Environment) -> Option<PathBuf> {
    env.folder(setup::SETUP.home_variable, ".copilot")
}

/// It holds a folder for each conversation.
fn state_dir(env: &Environment) -> Option<PathBuf> {
    Some(config_dir(env)?.join("session-state"))
}

impl Host for Copilot {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn setup(&self) -> &'static super::setup::Setup {
        &setup::SETUP
    }

    fn session(&self, payload: &Object, env: &Environment) -> Session {
        let session = hooks::session(payload, env);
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

    fn reply(&self, point: HookPoint, reply: &Reply) -> Option<String> {
        hooks::reply(point, reply)
    }

    fn recognise(&self, record: &Object, _path: &Path) -> Option<Origin> {
        let data = record.object("data");
        let context = data.object("context");
        match record.name("type")? {
            "session.start" | "session.resume" => Some(Origin {
                session: data.text("sessionId"),
                folder: context.text("cwd").map(Into::into),
                branch: context.text("branch"),
            }),
            _ => None,
        }
    }

    fn reader(&self, saved: &str) -> Box<dyn Reader> {
        Box::new(serde_json::from_str::<events::CopilotReader>(saved).unwrap_or_default())
    }

    fn unknown_type(&self, record: &Object) -> Option<String> {
        types::unknown(record)
    }

    /// `workspace.yaml` has one field on each line.
    fn title_beside(&self, transcript: &Path, _session: &str) -> Option<Title> {
        let file = transcript.with_file_name("workspace.yaml");
        let fields = crate::files::read_text(&file, MAX_WORKSPACE_BYTES).ok()??;
        let field = |key: &str| fields.lines().find_map(|line| line.strip_prefix(key));
        let name = field("name: ").filter(|name| !name.starts_with(['|', '>']))?;
        let is_chosen = field("user_named: ") == Some("true");
        Title::new(name.trim_matches(['"', '\'']), is_chosen)
    }

    fn gauge(&self, record: &Object, _subagent: bool) -> Option<Gauge> {
        events::gauge(record)
    }

    /// There is no table, because every reading comes with its window.
    fn capacity(
        &self,
        _model: Option<&str>,
        reported: Option<u64>,
        env: &Environment,
        _settings: &[String],
    ) -> Capacity {
        let chosen = env
            .var(COMPACTION_VARIABLE)
            .and_then(|it| it.trim().parse::<f64>().ok());
        let compacts_at = |window: u64| match chosen {
            Some(share) if share > 0.0 && share <= 1.0 => (window as f64 * share).round() as u64,
            _ => window / 100 * COMPACTION_PERCENT,
        };
        Capacity {
            compacts_at: reported.map(compacts_at),
            ..Capacity::default()
        }
    }

    fn injected(&self, record: &Object) -> Option<String> {
        (record.name("type")? == "hook.end").then(|| {
            record
                .object("data")
                .object("output")
                .text("additionalContext")
        })?
    }

    /// Conversations are filed by id, so only their headers tell the project.
    fn transcript_folders(&self, _project: &Path, env: &Environment) -> Vec<TranscriptFolder> {
        Vec::from_iter(state_dir(env).map(|parent| TranscriptFolder {
            parent,
            prefix: String::new(),
            file_name: Some(TRANSCRIPT),
        }))
    }

    fn transcript_of(&self, session: &str, env: &Environment) -> Option<PathBuf> {
        let folder = state_dir(env)?;
        wire::is_plain_id(session).then(|| folder.join(session).join(TRANSCRIPT))
    }
}
