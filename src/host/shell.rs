//! Tells from its variables whose shell a command runs in. They are hints: a program can unset them.

use std::path::PathBuf;

use super::{ALL, Host, process};
use crate::environment::Environment;

/// Agents that we have no adapter for set one of these in their shells.
const OF_OTHER_AGENTS: [&str; 3] = ["AI_AGENT", "CURSOR_AGENT", "QWEN_CODE_SESSION_ID"];

/// A client's shell, in which its agent or the person has started this process.
#[derive(Clone)]
pub struct Shell {
    pub host: &'static dyn Host,
    pub session: Option<String>,
}

impl Shell {
    /// Several are left only where one client runs inside another, and the processes do not tell
    /// which is nearer.
    pub fn innermost(env: &Environment) -> Vec<Self> {
        let shell = |&host: &&'static dyn Host| {
            let session = host.session_of_shell(env).map(str::to_owned);
            (session.is_some() || host.is_agents_shell(env)).then_some(Self { host, session })
        };
        let all: Vec<_> = ALL.iter().filter_map(shell).collect();
        if all.len() < 2 {
            return all;
        }
        let runs_in = |process: process::Process| {
            let mut shells = all.iter();
            shells.find(|it| it.host.profile().client.runs_in(&process))
        };
        match process::ancestors().find_map(runs_in) {
            Some(nearest) => vec![nearest.clone()],
            None => all,
        }
    }

    /// The folder in which the client runs, where the system tells it.
    pub fn folder_of_client(&self) -> Option<PathBuf> {
        let client = &self.host.profile().client;
        process::ancestors().find(|it| client.runs_in(it))?.folder()
    }
}

/// Whether an agent has started this process, or a client that it runs in.
pub fn is_an_agents(env: &Environment) -> bool {
    ALL.iter().any(|host| host.is_agents_shell(env)) || env.has_any(&OF_OTHER_AGENTS)
}

/// Without these variables a program that we start acts as the person.
pub fn agents_variables() -> impl Iterator<Item = &'static str> {
    let of_hosts = ALL.iter().flat_map(|host| host.profile().shell_variables);
    of_hosts.copied().chain(OF_OTHER_AGENTS)
}
