//! Codex CLI.

mod authorship;
mod hooks;
mod rollout;
mod setup;
mod tools;
mod types;

use std::path::{Path, PathBuf};

use super::json::Object;
use super::{
    CallOrigin, Capacity, Event, Gauge, HookPoint, Host, Origin, Profile, Reader, Reply, Session,
    Title, TranscriptFolder,
};
use crate::environment::Environment;
use crate::host::setup::Roots;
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
    client: super::process::Client {
        command: "codex",
        package: "codex",
        headless_words: &["exec"],
        served_words: &["app-server"],
    },
    session_variable: Some("CODEX_SESSION_ID"),
    shell_variables: &[
        "CODEX_TOOL_CALL_ID",
        "CODEX_SANDBOX",
        "CODEX_CI",
        "CODEX_SESSION_ID",
        "CODEX_THREAD_ID",
    ],
    records_digest: true,
    records_folder: true,
    rewinds_by_cutting: false,
    compaction_hint: "\"compacted\"",
};

const MAX_INDEX_BYTES: u64 = 4 << 20;
const SKILL_SIGN: char = '$';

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

    /// The person's `!command` has no id of a call. Nor has any command of an old client, which
    /// does not give its version.
    fn is_agents_shell(&self, env: &Environment) -> bool {
        env.has_any(&["CODEX_TOOL_CALL_ID", "CODEX_SANDBOX", "CODEX_CI"])
            || env.has_any(&["CODEX_SESSION_ID", "CODEX_THREAD_ID"])
                && !env.has_any(&["CODEX_VERSION"])
    }

    fn skill_sign(&self, _env: &Environment) -> char {
        SKILL_SIGN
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
                branch: header.object("git").text("branch"),
            }),
            // Without a folder, backfill would take a rollout with a damaged header for any
            // project's.
            "turn_context" => Some(Origin {
                folder: header.text("cwd").map(Into::into),
                ..Origin::default()
            }),
            "event_msg" | "response_item" => Some(Origin::default()),
            _ => None,
        }
    }

    fn reader(&self, saved: &str) -> Box<dyn Reader> {
        Box::new(serde_json::from_str::<rollout::CodexReader>(saved).unwrap_or_default())
    }

    fn unknown_type(&self, record: &Object) -> Option<String> {
        types::unknown(record)
    }

    /// The last line of the client's index that names the conversation.
    fn title_beside(&self, transcript: &Path, session: &str) -> Option<Title> {
        let is_store = |it: &&Path| it.ends_with("sessions") || it.ends_with("archived_sessions");
        let index = transcript
            .ancestors()
            .find(is_store)?
            .with_file_name("session_index.jsonl");
        let index = crate::files::read(&index, MAX_INDEX_BYTES).ok()?;
        let at = memchr::memmem::rfind(&index, format!("\"{session}\"").as_bytes())?;
        let start = memchr::memrchr(b'\n', &index[..at]).map_or(0, |found| found + 1);
        let line = super::json::lossy(index[start..].split(|&byte| byte == b'\n').next()?);
        Title::new(&Object::parse(&line).ok()?.text("thread_name")?, false)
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
        settings: &[String],
    ) -> Capacity {
        let by_default =
            reported.map(|window| window.saturating_mul(COMPACTION_PERCENT) / REPORTED_PERCENT);
        let by_limit = chosen(settings, "model_auto_compact_token_limit");
        let after_a_turn = chosen(settings, "model_post_turn_compact_threshold_percent")
            .zip(reported)
            .map(|(percent, window)| window.saturating_mul(percent) / 100);
        Capacity {
            compacts_at: [by_default, by_limit, after_a_turn]
                .into_iter()
                .flatten()
                .min(),
            ..Capacity::default()
        }
    }

    /// The client reads a project's settings only if it trusts the project.
    fn settings(
        &self,
        folder: &Path,
        roots: &Roots,
        env: &Environment,
        read: &dyn Fn(&Path) -> String,
    ) -> Vec<String> {
        let own = read(&config_dir(env).unwrap_or_default().join("config.toml"));
        let inside = folder
            .ancestors()
            .take_while(|above| above.starts_with(roots.worktree));
        let mut all: Vec<_> = inside
            .map(|above| read(&above.join(".codex/config.toml")))
            .collect();
        all.retain(|text| text.contains("compact"));
        if !all.is_empty()
            && setup::trust(&own.parse().unwrap_or_default(), roots) != Some("trusted")
        {
            all.clear();
        }
        all.push(own);
        all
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
                file_name: None,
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

/// A number from the strongest of the settings that has it. Zero turns it off.
fn chosen(settings: &[String], key: &str) -> Option<u64> {
    let value = |text: &String| {
        text.parse::<toml_edit::DocumentMut>()
            .ok()?
            .get(key)?
            .as_integer()
    };
    let number = settings
        .iter()
        .filter(|text| text.contains(key))
        .find_map(value)?;
    u64::try_from(number).ok().filter(|&number| number > 0)
}
