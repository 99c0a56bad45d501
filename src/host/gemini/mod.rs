//! Gemini CLI.

mod authorship;
mod chat;
mod hooks;
mod logbook;
mod models;
mod probe;
mod setup;
mod types;

use std::path::{Path, PathBuf};

use super::json::{self, Object};
use super::{
    Capacity, Event, Gauge, HookPoint, Host, Origin, Profile, Reader, Reply, Session,
    TranscriptFolder, wire,
};
use crate::environment::Environment;
use crate::host::setup::Roots;
use crate::text::tokens::SizeLimit;

pub struct Gemini;

const PROFILE: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    // The client sets no limit. This is the most that was seen to arrive whole.
    size_limit: SizeLimit::EscapedBytes(200_000),
    resume_command: "gemini --resume",
    compact_command: "/compress",
    handoff_command: "context-ledger handoff",
    injects_at_start: false,
    wakes: false,
    client: super::process::Client {
        command: "gemini",
        package: "gemini-cli",
        headless_words: &["-p", "--prompt"],
        served_words: &["--acp", "--experimental-acp"],
    },
    session_variable: None,
    shell_variables: &["GEMINI_CLI", "GEMINI_CLI_IN_SHELL"],
    records_digest: true,
    records_folder: false,
    rewinds_by_cutting: false,
    compaction_hint: chat::SUMMARY_ACCEPTED,
};

/// `GEMINI_CLI_HOME` stands for the home directory, not for the folder in it.
fn config_dir(env: &Environment) -> Option<PathBuf> {
    Some(env.folder(setup::SETUP.home_variable, "")?.join(".gemini"))
}

impl Host for Gemini {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn setup(&self) -> &'static super::setup::Setup {
        &setup::SETUP
    }

    fn session(&self, payload: &Object, env: &Environment) -> Session {
        // Only the client's own hooks have this variable.
        let headless = env
            .var("GEMINI_SESSION_ID")
            .and_then(|_| probe::is_headless(env));
        let common = wire::session(payload);
        // On resume the start hook names a stub, which the client then drops for the real file.
        let transcript = match payload.name("source") {
            Some("resume") => None,
            _ => common.transcript,
        };
        Session {
            headless,
            transcript,
            ..common
        }
    }

    fn event(&self, point: HookPoint, payload: &Object) -> Option<Event> {
        hooks::event(point, payload)
    }

    fn reply(&self, point: HookPoint, reply: &Reply) -> Option<String> {
        hooks::reply(point, reply)
    }

    fn recognise(&self, record: &Object, _path: &Path) -> Option<Origin> {
        (chat::is_header(record) || record.has("$set") || record.name("type") == Some("gemini"))
            .then(|| Origin {
                session: record.text("sessionId"),
                ..Origin::default()
            })
    }

    fn is_document(&self, head: &[u8]) -> bool {
        let head = json::lossy(head);
        let first_key = head
            .trim_start()
            .strip_prefix('{')
            .and_then(|rest| rest.trim_start().split('"').nth(1));
        // In JSON Lines the header ends on its own line, without a list of messages.
        let before_messages = head.split_once("\"messages\":").map(|(before, _)| before);
        matches!(
            first_key,
            Some(
                "sessionId"
                    | "projectHash"
                    | "startTime"
                    | "lastUpdated"
                    | "kind"
                    | "summary"
                    | "messages"
            )
        ) && before_messages
            .is_some_and(|before| !before.lines().any(|line| line.trim_end().ends_with('}')))
    }

    fn reader(&self, saved: &str) -> Box<dyn Reader> {
        Box::new(serde_json::from_str::<chat::GeminiReader>(saved).unwrap_or_default())
    }

    fn unknown_type(&self, record: &Object) -> Option<String> {
        types::unknown(record)
    }

    fn gauge(&self, record: &Object, _subagent: bool) -> Option<Gauge> {
        chat::gauge(record)
    }

    fn capacity(
        &self,
        model: Option<&str>,
        reported: Option<u64>,
        _env: &Environment,
        settings: &[String],
    ) -> Capacity {
        models::capacity(model.unwrap_or_default(), reported, settings)
    }

    /// The client reads a folder's settings only if it trusts the folder.
    fn settings(
        &self,
        folder: &Path,
        _roots: &Roots,
        env: &Environment,
        read: &dyn Fn(&Path) -> String,
    ) -> Vec<String> {
        let mut all = vec![read(&folder.join(".gemini/settings.json"))];
        all.retain(|text| {
            text.contains(models::THRESHOLD_KEY) && setup::trusts(folder, env, read) == Some(true)
        });
        all.extend(config_dir(env).map(|own| read(&own.join("settings.json"))));
        all
    }

    fn injected(&self, record: &Object) -> Option<String> {
        chat::injected(record)
    }

    fn transcript_folders(&self, project: &Path, env: &Environment) -> Vec<TranscriptFolder> {
        let Some(config) = config_dir(env) else {
            return Vec::new();
        };
        let chats = |name| TranscriptFolder {
            parent: config.join("tmp").join(name),
            prefix: "chats".to_owned(),
            file_name: None,
        };
        probe::folder_names(&config, project)
            .into_iter()
            .map(chats)
            .collect()
    }
}
