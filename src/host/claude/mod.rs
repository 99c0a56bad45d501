//! Claude Code.

mod authorship;
mod folder;
mod hooks;
mod models;
mod queue;
mod setup;
mod transcript;

use std::path::{Path, PathBuf};

use super::json::{Object, Value};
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
    session_variable: Some("CLAUDE_CODE_SESSION_ID"),
    compaction_hint: "\"compact_boundary\"",
};

/// The client cuts a project's folder name here and adds a hash.
const MAX_SLUG: usize = 200;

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
            });
        }
        let named = stem.filter(|stem| stem.len() == UUID_LENGTH && stem.matches('-').count() == 4);
        Some(Origin {
            session: named
                .map(str::to_owned)
                .or_else(|| record.text("sessionId")),
            folder: record.text("cwd").map(Into::into),
        })
    }

    fn reader(&self, saved: &str) -> Box<dyn Reader> {
        Box::new(serde_json::from_str::<transcript::ClaudeReader>(saved).unwrap_or_default())
    }

    fn gauge(&self, record: &Object, subagent: bool) -> Option<Gauge> {
        transcript::gauge(record, subagent)
    }

    fn capacity(
        &self,
        model: Option<&str>,
        reported: Option<u64>,
        env: &Environment,
        settings: &str,
    ) -> Capacity {
        models::capacity(model.unwrap_or_default(), reported, env, settings)
    }

    fn settings_file(&self, env: &Environment) -> Option<PathBuf> {
        Some(config_dir(env)?.join("settings.json"))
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
        let keep = |unit: u16| {
            char::from_u32(unit.into())
                .filter(char::is_ascii_alphanumeric)
                .unwrap_or('-')
        };
        let slug = project
            .to_string_lossy()
            .encode_utf16()
            .map(keep)
            .take(MAX_SLUG)
            .collect();
        Vec::from_iter(config_dir(env).map(|dir| TranscriptFolder {
            parent: dir.join("projects"),
            prefix: slug,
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
