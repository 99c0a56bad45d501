//! Finds the shell in which a client on this machine would run one of our hooks.

use std::path::PathBuf;

use super::command;
use super::edit::Found;
use super::program;
use crate::environment::Environment;
use crate::host::setup::Shell;

/// How a hook is started.
#[derive(Clone)]
pub enum Runner {
    /// The client starts the program itself.
    Direct,
    /// A shell, and its arguments before the line.
    Shell(PathBuf, &'static [&'static str]),
}

impl Runner {
    /// The error names the shell that is not there.
    pub fn of(hook: &Found, env: &Environment) -> Result<Self, &'static str> {
        if hook.command.is_empty() || hook.handler["args"].is_array() {
            return Ok(Self::Direct);
        }
        match command::shell_of(&hook.command) {
            Shell::Posix if cfg!(unix) => Ok(Self::Shell("/bin/sh".into(), &["-c"])),
            Shell::Posix => Ok(Self::Shell(git_bash(env).ok_or("Git Bash")?, &["-c"])),
            Shell::PowerShell => {
                let found = ["pwsh", "powershell"]
                    .iter()
                    .find_map(|name| program::on_path(name, env));
                Ok(Self::Shell(
                    found.ok_or("PowerShell")?,
                    &["-NoProfile", "-NonInteractive", "-Command"],
                ))
            }
        }
    }
}

/// It lies beside git. The `bash` on `PATH` is often that of WSL.
fn git_bash(env: &Environment) -> Option<PathBuf> {
    let git = program::on_path("git", env)?;
    git.ancestors()
        .skip(2)
        .take(2)
        .map(|top| top.join("bin/bash.exe"))
        .find(|bash| bash.is_file())
}
