//! What a hook is told and what it answers, in terms that are the same for every host.

use std::path::PathBuf;

use serde::Serialize;

use super::TrustedText;
use crate::named::named;

named! {
    /// The word after `ledger hook`.
    HookPoint, "a hook event" {
        SessionStart = "session-start",
        Prompt = "prompt",
        Gate = "gate",
        Stop = "stop",
        PreCompact = "pre-compact",
        SessionEnd = "session-end",
        /// After a tool call: the only moment at which a hook speaks inside a turn.
        AfterTool = "after-tool",
        SubagentStart = "subagent-start",
        /// Wakes the host for a kickoff. The only hook that may exit with a code other than 0.
        Kickoff = "kickoff",
        /// A question from the plugin's in-process module.
        Module = "module",
    }
}

/// What every payload says about its conversation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Session {
    /// The host's id of the conversation.
    pub id: String,
    pub transcript: Option<PathBuf>,
    /// The folder in which the conversation started, or to which the person has moved it.
    pub folder: Option<PathBuf>,
    pub moved_from: Option<PathBuf>,
    pub model: Option<String>,
    pub window: Option<u64>,
    pub allowance: Option<super::Allowance>,
    /// The tokens in the window, from the few payloads that give them.
    pub tokens: Option<u64>,
    /// Whether nobody sits at it, if the host tells.
    pub headless: Option<bool>,
    /// Another client runs this host's hooks, because it reads the same settings.
    pub is_borrowed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Start(Start),
    /// No payload says who wrote a prompt, so its text is a query and never a source of cards.
    Prompt {
        /// The start of the prompt.
        text: String,
        /// The skills that it names in the host's syntax.
        skills: Vec<String>,
    },
    /// The model is about to run a skill.
    Skill {
        name: String,
        caller: Caller,
    },
    /// The model is about to call our `handoff_ready` tool.
    HandoffCall {
        call_id: Option<String>,
        kickoff: String,
        caller: Caller,
    },
    Stop {
        /// The last reply, which may not be on disk yet.
        reply: Option<TrustedText>,
        /// A Stop hook has already kept this turn going.
        continued: bool,
    },
    PreCompact,
    /// Something happened that is only a chance to catch up.
    Activity,
    AfterTool {
        /// The files that the call read or changed. They are a query: the transcript gives the
        /// ones that are stored.
        files: Vec<String>,
    },
    SubagentStart,
    End {
        cleared: bool,
    },
    Kickoff,
    Module(ModuleEvent),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    New,
    Resumed,
    Compacted,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Caller {
    Main,
    Subagent { transcript: Option<PathBuf> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ModuleEvent {
    pub moment: Moment,
    /// The prompt box holds text of the person's.
    pub has_draft: bool,
}

named! {
    /// When the plugin's module asks what to do.
    Moment, "a moment" {
        Start = "start",
        TurnStart = "turn-start",
        TurnEnd = "turn-end",
        Aborted = "aborted",
        /// The compaction that the module ran has returned, whether or not it compacted.
        CompactEnd = "compact-end",
    }
}

/// Something for the plugin's module to do.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "do", content = "text", rename_all = "lowercase")]
pub enum Action {
    Submit(String),
    Compact,
    /// Put text in the prompt box.
    Fill(String),
    Notify(String),
    Status(String),
}

/// A hook's answer. Each host emits the parts that it knows at that hook point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// Text for the model.
    pub context: Option<String>,
    /// Text for the person.
    pub notice: Option<String>,
    /// The reason for denying a tool call or for keeping the turn going.
    pub refusal: Option<String>,
    /// Let the tool call through without the host's permission prompt.
    pub approve: bool,
    /// Instructions for the summariser.
    pub instructions: Option<String>,
    /// The prompt that wakes the host.
    pub wake: Option<String>,
    pub actions: Vec<Action>,
}

impl Reply {
    /// Adds a line for the person.
    pub fn tell(&mut self, line: impl AsRef<str>) {
        append(&mut self.notice, line.as_ref());
    }

    /// Adds a reason to refuse.
    pub fn refuse(&mut self, reason: impl AsRef<str>) {
        append(&mut self.refusal, reason.as_ref());
    }
}

fn append(text: &mut Option<String>, line: &str) {
    match text {
        Some(text) => text.extend(["\n", line]),
        None => *text = Some(line.to_owned()),
    }
}
