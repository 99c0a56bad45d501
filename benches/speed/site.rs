//! A home and a small repository, with one conversation and a ledger of a given size.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::inputs::{self, Transcript, Turn};
use crate::opencode;
use crate::process::{self, Ran};

pub const COMMIT_SUBJECT: &str = "Add a module";
const COPILOT_FIELDS: [(&str, &str); 4] = [
    ("session_id", "sessionId"),
    ("transcript_path", "transcriptPath"),
    ("tool_name", "toolName"),
    ("tool_input", "toolArgs"),
];
const CARDS_IN_A_DENSE_TURN: u64 = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Claude,
    Codex,
    Gemini,
    Copilot,
    OpenCode,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Small,
    Medium,
    Large,
}

impl Host {
    pub fn name(self) -> &'static str {
        ["claude", "codex", "gemini", "copilot", "opencode"][self as usize]
    }

    pub fn title(self) -> &'static str {
        [
            "Claude Code",
            "Codex",
            "Gemini CLI",
            "Copilot CLI",
            "OpenCode",
        ][self as usize]
    }
}

impl Scale {
    pub const ALL: [Self; 3] = [Self::Small, Self::Medium, Self::Large];

    fn megabytes(self) -> u64 {
        [1, 200, 2000][self as usize]
    }

    fn cards(self) -> u64 {
        [100, 100_000, 1_000_000][self as usize]
    }

    pub fn size(self) -> &'static str {
        ["1 MB", "200 MB", "2 GB"][self as usize]
    }

    pub fn title(self) -> String {
        format!(
            "{}, {} cards",
            self.size(),
            ["100", "100,000", "1,000,000"][self as usize]
        )
    }
}

pub struct Site {
    pub host: Host,
    pub scale: Scale,
    pub binary: PathBuf,
    pub history: Transcript,
    pub home: PathBuf,
    /// A hard link to the history's file. Turns are appended to it, and cut off again.
    pub transcript: PathBuf,
    /// Where the hooks read the conversation instead, for the host that keeps no file.
    rows: Option<opencode::Database>,
    database: OnceCell<PathBuf>,
}

impl Site {
    /// Builds it, unless an earlier run has done so with the same generator and schema.
    pub fn open(host: Host, scale: Scale) -> Self {
        Self::open_for(host, scale, None)
    }

    /// The same, or one of its own for another build.
    pub fn open_for(host: Host, scale: Scale, other: Option<&Path>) -> Self {
        let history = Transcript::generated(&format!(
            "--host {} --mb {}",
            host.name(),
            scale.megabytes()
        ));
        let mut sources: Vec<_> = fs::read_dir(process::source("migrations"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        sources.sort();
        sources.push(process::source("benches/gen_transcript.py"));
        let mut recipe: Vec<u8> = sources
            .iter()
            .flat_map(|path| fs::read(path).unwrap())
            .collect();
        let whose = if other.is_some() { "old" } else { "new" };
        // A ledger knows its transcripts by their full paths.
        let home =
            process::workspace().join(format!("{}-{}-{whose}", host.name(), scale.megabytes()));
        recipe.extend(other.map(fs::read).transpose().unwrap().unwrap_or_default());
        recipe.extend(home.as_os_str().as_encoded_bytes());
        inputs::fresh_for(&home, &recipe);
        let transcript = home.join(format!(
            ".{}/projects/project/{}.jsonl",
            host.name(),
            history.session
        ));
        let site = Self {
            rows: (host == Host::OpenCode).then(|| opencode::Database::open(&home, &history)),
            host,
            scale,
            binary: other.map_or_else(process::binary, |path| std::path::absolute(path).unwrap()),
            history,
            database: OnceCell::new(),
            home,
            transcript,
        };
        if !site.saved_ledger().exists() {
            site.make_repository();
        }
        inputs::empty(site.transcript.parent().unwrap());
        if other.is_some() {
            fs::copy(&site.history.path, &site.transcript).unwrap();
            File::open(&site.transcript).unwrap().sync_all().unwrap();
        } else {
            fs::hard_link(&site.history.path, &site.transcript).unwrap();
        }
        if !site.saved_ledger().exists() {
            site.fill_ledger();
        }
        site
    }

    fn project(&self) -> PathBuf {
        self.home.join("project")
    }

    fn database(&self) -> &Path {
        self.database
            .get_or_init(|| self.ledger(&["stats", "--json"]).database())
    }

    fn saved_ledger(&self) -> PathBuf {
        self.home.join("saved.db")
    }

    fn make_repository(&self) {
        inputs::empty(&self.project());
        let identity = [
            "-c",
            "user.name=bench",
            "-c",
            "user.email=bench@example.invalid",
        ];
        let git = |arguments: &[&str]| {
            process::run(self.program("git").args(identity).args(arguments), "")
        };
        git(&["init", "-q", "-b", "main"]);
        for module in 0..20 {
            fs::write(
                self.project().join(format!("module{module}.rs")),
                "fn work() {}\n".repeat(200),
            )
            .unwrap();
            git(&["add", "."]);
            git(&["commit", "-q", "-m", COMMIT_SUBJECT]);
        }
        fs::write(self.project().join("module0.rs"), "// Not yet committed.\n").unwrap();
    }

    fn fill_ledger(&self) {
        eprintln!(
            "Filling a ledger: {}, {}",
            self.host.title(),
            self.scale.title()
        );
        self.clear();
        self.hook("stop", json!({}));
        let cards = || {
            self.ledger(&["stats", "--json"]).json()["cards"]
                .as_u64()
                .unwrap()
        };
        let turns = (self.scale.cards() - cards()).div_ceil(CARDS_IN_A_DENSE_TURN);
        let arguments = format!(
            "--dense --seed 2 --first-turn 100000 --turns {turns} {}",
            inputs::VOCABULARY
        );
        self.ledger(&[
            "harvest",
            Transcript::generated(&arguments).path.to_str().unwrap(),
        ]);
        // A few generated file refs are the same card.
        assert!(
            cards().abs_diff(self.scale.cards())
                <= CARDS_IN_A_DENSE_TURN.max(self.scale.cards() / 1000)
        );
        self.expect_clean_log();
        fs::rename(self.database(), self.saved_ledger()).unwrap();
        self.clear();
    }

    /// Leaves the history, and no ledger.
    pub fn clear(&self) {
        let transcript = File::options().write(true).open(&self.transcript).unwrap();
        transcript.set_len(self.history.length()).unwrap();
        if let Some(rows) = &self.rows {
            rows.clear();
        }
        inputs::empty(self.database().parent().unwrap());
    }

    /// Leaves the history, and the full ledger that has read it.
    pub fn reset(&self) {
        self.clear();
        fs::copy(self.saved_ledger(), self.database()).unwrap();
        // Or the first commit would pay for the copy.
        File::open(self.database()).unwrap().sync_all().unwrap();
    }

    pub fn append(&self, sequel: &Transcript, turn: usize) {
        if let Some(rows) = &self.rows {
            return rows.append(sequel.records_of(turn));
        }
        let mut transcript = File::options().append(true).open(&self.transcript).unwrap();
        std::io::copy(&mut sequel.records_of(turn), &mut transcript).unwrap();
    }

    /// Any program, started as the host starts a hook.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = process::bare(program);
        command.env("HOME", &self.home).current_dir(self.project());
        if self.host == Host::Claude {
            command
                .env("CLAUDE_PROJECT_DIR", self.project())
                .env("CLAUDE_CODE_SESSION_ID", &self.history.session);
        }
        command
    }

    /// As the person runs it.
    pub fn ledger(&self, arguments: &[&str]) -> Ran {
        let mut command = self.program(&self.binary);
        command
            .env_remove("CLAUDE_CODE_SESSION_ID")
            .env_remove("CLAUDE_PROJECT_DIR");
        process::run(command.args(arguments), "")
    }

    pub fn hook_arguments(&self, event: &'static str) -> Vec<&'static str> {
        // OpenCode's plugin settles by itself which install acts.
        let scope: &[&str] = if self.host == Host::OpenCode {
            &[]
        } else {
            &["--scope", "project"]
        };
        [&["hook", event, "--host", self.host.name()], scope].concat()
    }

    pub fn hook_command(&self, event: &'static str) -> Command {
        let mut command = self.program(&self.binary);
        command.args(self.hook_arguments(event));
        command
    }

    pub fn hook(&self, event: &'static str, fields: Value) -> Ran {
        process::run(&mut self.hook_command(event), &self.payload(fields))
    }

    pub fn payload(&self, fields: Value) -> String {
        let mut payload = json!({
            "session_id": self.history.session,
            "transcript_path": self.transcript,
            "cwd": self.project(),
            "permission_mode": "default",
        });
        match self.host {
            Host::Claude => {
                payload["model"] = json!("claude-sonnet-4-5-20250929");
                payload["context_window"] = json!({ "context_window_size": 200_000 });
            }
            Host::Codex => payload["model"] = json!("gpt-6-sol"),
            Host::OpenCode => payload["limit"] = json!({ "context": 250_000 }),
            Host::Gemini | Host::Copilot => {}
        }
        let all = payload.as_object_mut().unwrap();
        all.extend(fields.as_object().unwrap().clone());
        if self.host == Host::OpenCode {
            all.remove("transcript_path");
        }
        if self.host == Host::Copilot {
            for (common, own) in COPILOT_FIELDS {
                if let Some(value) = all.remove(common) {
                    all.insert(own.into(), value);
                }
            }
        }
        payload.to_string()
    }

    pub fn stop_fields(&self, turn: &Turn) -> Value {
        match self.host {
            Host::Gemini => {
                json!({ "hook_event_name": "AfterAgent", "prompt_response": turn.reply })
            }
            _ => {
                json!({ "hook_event_name": "Stop", "stop_hook_active": false, "last_assistant_message": turn.reply })
            }
        }
    }

    /// A call of a skill that is gated by default.
    pub fn gate_fields(&self) -> Value {
        let (tool, key) = match self.host {
            Host::Gemini => ("activate_skill", "name"),
            Host::Copilot => ("skill", "skill"),
            Host::OpenCode => ("skill", "id"),
            Host::Claude | Host::Codex => ("Skill", "skill"),
        };
        json!({ "tool_name": tool, "tool_input": { key: "superpowers:executing-plans" }, "tool_use_id": "toolu_1" })
    }

    pub fn status_payload(&self, turn: &Turn) -> String {
        let usage = json!({
            "input_tokens": 0, "output_tokens": 25, "cache_creation_input_tokens": 0, "cache_read_input_tokens": turn.tokens,
        });
        self.payload(json!({
            "model": { "id": "claude-sonnet-4-5-20250929", "display_name": "Sonnet 4.5" },
            "workspace": { "current_dir": self.project(), "project_dir": self.project() },
            "version": "2.1.358",
            "cost": { "total_cost_usd": 0.1, "total_duration_ms": 36_818, "total_api_duration_ms": 8497 },
            "context_window": {
                "total_input_tokens": turn.tokens, "total_output_tokens": 25, "context_window_size": 200_000,
                "current_usage": usage,
            },
        }))
    }

    /// Fails unless the ledger holds the markers of this turn.
    pub fn expect_harvested(&self, turn: &Turn) {
        for marker in turn.markers.iter() {
            self.ledger(&["search", "--json", marker]).expect(marker);
        }
    }

    /// A hook exits 0 whatever happens, so only its log shows that it failed.
    pub fn expect_clean_log(&self) {
        self.ledger(&["log"]).expect("\"event\"");
        self.expect_no_failure();
    }

    /// For a hook that logs nothing when it has nothing to say.
    pub fn expect_no_failure(&self) {
        let log = self.ledger(&["log"]);
        assert_eq!(
            log.stdout.lines().find(|line| line.contains("\"cause\"")),
            None
        );
    }
}

impl Drop for Site {
    /// Leaves the cached transcript as the generator wrote it.
    fn drop(&mut self) {
        if let Ok(transcript) = File::options().write(true).open(&self.history.path) {
            let _ = transcript.set_len(self.history.length());
        }
    }
}
