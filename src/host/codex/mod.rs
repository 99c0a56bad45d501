//! Codex CLI.

mod authorship;
mod hooks;
mod rollout;
mod setup;
mod tools;

use std::path::{Path, PathBuf};

use super::json::Object;
use super::{
    CallOrigin, Capacity, Event, Gauge, HookPoint, Host, Origin, Profile, Reader, Reply, Session,
    TranscriptFolder,
};
use crate::environment::Environment;
use crate::text;
use crate::text::tokens::SizeLimit;

pub struct Codex;

const PROFILE: Profile = Profile {
    name: "codex",
    title: "Codex CLI",
    // Past this the client cuts out the middle.
    size_limit: SizeLimit::Bytes(10_000),
    resume_command: "codex resume",
    compact_command: "/compact",
    handoff_command: "context-ledger handoff",
    injects_at_start: true,
    wakes: false,
    session_variable: Some("CODEX_SESSION_ID"),
    compaction_hint: "\"compacted\"",
};

/// The client reports 95% of a model's window, and compacts at 90% of the whole.
const REPORTED_PERCENT: u64 = 95;
const COMPACTION_PERCENT: u64 = 90;

fn config_dir(env: &Environment) -> Option<PathBuf> {
    env.folder(setup::SETUP.home_variable, ".codex")
}

impl Host for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn setup(&self) -> &'static super::setup::Setup {
        &setup::SETUP
    }

    fn session(&self, payload: &Object, _env: &Environment) -> Session {
        hooks::session(payload)
    }

    fn event(&self, point: HookPoint, payload: &Object) -> Option<Event> {
        hooks::event(point, payload)
    }

    fn reply(&self, point: HookPoint, reply: &Reply) -> Option<String> {
        hooks::reply(point, reply)
    }

    fn recognise(&self, record: &Object, _path: &Path) -> Option<Origin> {
        let header = record.object("payload");
        if !record.has("payload") {
            return None;
        }
        match record.name("type")? {
            "session_meta" => Some(Origin {
                session: header.text("id"),
                folder: header.text("cwd").map(Into::into),
            }),
            // Without a folder, backfill would take a rollout with a damaged header for any
            // project's.
            "turn_context" => Some(Origin {
                session: None,
                folder: header.text("cwd").map(Into::into),
            }),
            "event_msg" | "response_item" => Some(Origin::default()),
            _ => None,
        }
    }

    fn reader(&self, saved: &str) -> Box<dyn Reader> {
        Box::new(serde_json::from_str::<rollout::CodexReader>(saved).unwrap_or_default())
    }

    fn gauge(&self, record: &Object, _subagent: bool) -> Option<Gauge> {
        rollout::gauge(record)
    }

    /// There is no table, because every reading in a rollout comes with its window.
    fn capacity(
        &self,
        _model: Option<&str>,
        reported: Option<u64>,
        _env: &Environment,
        settings: &str,
    ) -> Capacity {
        let by_default =
            reported.map(|window| window.saturating_mul(COMPACTION_PERCENT) / REPORTED_PERCENT);
        Capacity {
            compacts_at: by_default.into_iter().chain(chosen_limit(settings)).min(),
            ..Capacity::default()
        }
    }

    fn settings_file(&self, env: &Environment) -> Option<PathBuf> {
        Some(config_dir(env)?.join("config.toml"))
    }

    fn injected(&self, record: &Object) -> Option<String> {
        let message = record.object("payload");
        (record.name("type")? == "response_item" && message.name("role")? == "developer")
            .then(|| rollout::joined_text(&message, "input_text"))?
    }

    /// Rollouts are filed by date, so only their headers tell the project.
    fn transcript_folders(&self, _project: &Path, env: &Environment) -> Vec<TranscriptFolder> {
        let folder = |name: &str| {
            Some(TranscriptFolder {
                parent: config_dir(env)?,
                prefix: name.to_owned(),
            })
        };
        ["sessions", "archived_sessions"]
            .into_iter()
            .filter_map(folder)
            .collect()
    }

    fn call_origin(&self, meta: &Object) -> Option<CallOrigin> {
        let thread = meta.text("threadId")?;
        // A subagent is a thread of its own within its parent's session.
        let session = meta.text("sessionId").unwrap_or_else(|| thread.clone());
        let source = meta.object("x-codex-turn-metadata").name("thread_source");
        let subagent = session != thread || source == Some("subagent");
        Some(CallOrigin {
            call_id: meta.text("callId"),
            session: Some(session),
            subagent,
        })
    }
}

/// The tokens at which the person told the client to compact.
fn chosen_limit(settings: &str) -> Option<u64> {
    const KEY: &str = "model_auto_compact_token_limit";
    if !settings.contains(KEY) {
        return None;
    }
    let settings = text::without_bom(settings);
    let limit = settings
        .parse::<toml_edit::DocumentMut>()
        .ok()?
        .get(KEY)?
        .as_integer()?;
    u64::try_from(limit).ok().filter(|&limit| limit > 0)
}
