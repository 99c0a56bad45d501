//! Claude Code.

mod authorship;
mod folder;
mod hooks;
mod models;
mod queue;
mod setup;
mod transcript;
mod types;

use std::path::{Path, PathBuf};

use super::json::{Object, Value};
use super::setup::Roots;
use super::wire::UUID_LENGTH;
use super::{
    CallOrigin, Capacity, Event, Gauge, HookPoint, Host, Origin, Profile, Reader, Reply, Session,
    TranscriptFolder,
};
use crate::environment::Environment;
use crate::text::tokens::SizeLimit;

pub struct Claude;

const PROFILE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    // Past this the model gets a short preview instead, and nobody is told.
    size_limit: SizeLimit::Utf16Units(10_000),
    resume_command: "claude --resume",
    compact_command: "/compact",
    handoff_command: "/handoff",
    injects_at_start: true,
    wakes: true,
    client: super::process::Client {
        command: "claude",
        package: "claude-code",
        headless_words: &["-p", "--print"],
        served_words: &[],
    },
    session_variable: Some("CLAUDE_CODE_SESSION_ID"),
    shell_variables: &[
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_PID",
        "CLAUDE_CODE_ENTRYPOINT",
    ],
    records_digest: true,
    records_folder: true,
    rewinds_by_cutting: false,
    compaction_hint: "\"compact_boundary\"",
};

fn config_dir(env: &Environment) -> Option<PathBuf> {
    env.folder(setup::HOME_VARIABLE, ".claude")
}

impl Host for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn setup(&self) -> &'static super::setup::Setup {
        &setup::SETUP
    }

    /// An editor's terminal has `CLAUDECODE` alone. Old clients give no id.
    fn is_agents_shell(&self, env: &Environment) -> bool {
        env.has_any(&[
            "CLAUDE_CODE_SESSION_ID",
            "CLAUDE_CODE_CHILD_SESSION",
            "CLAUDE_PID",
        ]) || env.has_any(&["CLAUDECODE"]) && env.has_any(&["CLAUDE_CODE_ENTRYPOINT"])
    }

    fn session(&self, payload: &Object, env: &Environment) -> Session {
        hooks::session(payload, env)
    }

    fn event(&self, point: HookPoint, payload: &Object) -> Option<Event> {
        hooks::event(point, payload)
    }

    fn reply(&self, point: HookPoint, reply: &Reply) -> Option<String> {
        hooks::reply(point, reply)
    }

    fn recognise(&self, record: &Object, path: &Path) -> Option<Origin> {
        let is_message =
            matches!(record.name("type")?, "user" | "assistant") && record.has("message");
        if !is_message && !record.has("sessionId") && !record.has("uuid") {
            return None;
        }
        // The file's name is the id. Records copied from another conversation can keep the old one.
        let stem = path.file_stem().and_then(|stem| stem.to_str());
        if let Some(agent) = stem.filter(|stem| {
            stem.starts_with("agent-") || record.has("agentId") && stem.len() != UUID_LENGTH
        }) {
            // A subagent's file carries its parent's id, and is no conversation of any folder.
            return Some(Origin {
                session: Some(agent.to_owned()),
                folder: Some(PathBuf::new()),
                branch: None,
            });
        }
        let named = stem.filter(|stem| stem.len() == UUID_LENGTH && stem.matches('-').count() == 4);
        Some(Origin {
            session: named
                .map(str::to_owned)
                .or_else(|| record.text("sessionId")),
            folder: record.text("cwd").map(Into::into),
            branch: record.text("gitBranch"),
        })
    }

    fn reader(&self, saved: &str) -> Box<dyn Reader> {
        Box::new(serde_json::from_str::<transcript::ClaudeReader>(saved).unwrap_or_default())
    }

    fn unknown_type(&self, record: &Object) -> Option<String> {
        types::unknown(record)
    }

    fn gauge(&self, record: &Object, subagent: bool) -> Option<Gauge> {
        transcript::gauge(record, subagent)
    }

    fn capacity(
        &self,
        model: Option<&str>,
        reported: Option<u64>,
        env: &Environment,
        settings: &[String],
    ) -> Capacity {
        models::capacity(model.unwrap_or_default(), reported, env, settings)
    }

    fn settings(
        &self,
        folder: &Path,
        roots: &Roots,
        env: &Environment,
        read: &dyn Fn(&Path) -> String,
    ) -> Vec<String> {
        setup::settings_files(folder, roots, env)
            .iter()
            .map(|file| read(file))
            .collect()
    }

    fn injected(&self, record: &Object) -> Option<String> {
        let attachment = record.object("attachment");
        (attachment.name("type")? == "hook_additional_context").then(|| {
            let content = attachment.get("content");
            content.text().unwrap_or_else(|| {
                content
                    .items()
                    .filter_map(Value::text)
                    .collect::<Vec<_>>()
                    .join("\n")
            })
        })
    }

    fn transcript_folders(&self, project: &Path, env: &Environment) -> Vec<TranscriptFolder> {
        Vec::from_iter(config_dir(env).map(|dir| TranscriptFolder {
            parent: dir.join("projects"),
            prefix: folder::slug(project),
            file_name: None,
        }))
    }

    fn call_origin(&self, meta: &Object) -> Option<CallOrigin> {
        let call_id = meta.text("claudecode/toolUseId")?;
        Some(CallOrigin {
            call_id: Some(call_id),
            ..CallOrigin::default()
        })
    }
}
