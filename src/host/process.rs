//! Looks at the client's process, for the hosts whose payloads, variables and transcripts are the
//! same with and without a person.

use std::path::{Path, PathBuf};

/// A shell or two stand between the client and a hook.
const MAX_ANCESTORS: usize = 4;

/// How a client shows on a command line.
pub struct Client {
    pub command: &'static str,
    /// The folder of its npm package.
    pub package: &'static str,
    /// With one of these an editor talks to it through pipes, and a person sits at the editor.
    pub served_flags: &'static [&'static str],
}

impl Client {
    /// Whether the client that runs this hook has nobody at it. `None` without `/proc`.
    pub fn is_headless(&self) -> Option<bool> {
        let ancestors =
            std::iter::successors(parent(Path::new("/proc/self")), |process| parent(process));
        ancestors.take(MAX_ANCESTORS).find_map(|process| {
            let is_terminal = |stream| {
                let device = std::fs::read_link(process.join(stream)).unwrap_or_default();
                ["/dev/pts/", "/dev/tty"]
                    .iter()
                    .any(|prefix| device.to_string_lossy().starts_with(prefix))
            };
            let command = std::fs::read(process.join("cmdline")).ok()?;
            self.runs_headless(&String::from_utf8_lossy(&command), || {
                is_terminal("fd/0") && is_terminal("fd/1")
            })
        })
    }

    /// `command` holds arguments between NUL bytes. `None` means that it is not the client's.
    fn runs_headless(&self, command: &str, has_terminal: impl FnOnce() -> bool) -> Option<bool> {
        let arguments: Vec<_> = command.split('\0').collect();
        let is_client = |program: &&str| {
            let path = Path::new(program);
            path.file_stem().is_some_and(|name| name == self.command)
                || path.iter().any(|folder| folder == self.package)
        };
        // The program itself, or the script that Node runs.
        arguments
            .iter()
            .copied()
            .filter(|argument| !argument.starts_with('-'))
            .take(2)
            .find(is_client)?;
        let has = |flags: &[&str]| {
            arguments.iter().any(|argument| {
                argument
                    .split('=')
                    .next()
                    .is_some_and(|flag| flags.contains(&flag))
            })
        };
        Some(!has(self.served_flags) && (has(&["-p", "--prompt"]) || !has_terminal()))
    }
}

fn parent(process: &Path) -> Option<PathBuf> {
    let stat = std::fs::read(process.join("stat")).ok()?;
    // The state and the parent's id follow the program's name, which may hold anything.
    Some(
        Path::new("/proc").join(
            String::from_utf8_lossy(&stat)
                .rsplit_once(')')?
                .1
                .split_whitespace()
                .nth(1)?,
        ),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_flag_or_a_pipe_makes_a_run_headless() {
        let client = Client {
            command: "gemini",
            package: "gemini-cli",
            served_flags: &["--acp"],
        };
        for (command, has_terminal, expected) in [
            (
                "node|--max-old-space-size=9|/usr/bin/gemini|--yolo",
                true,
                Some(false),
            ),
            ("node|/usr/bin/gemini|-p|hello", true, Some(true)),
            (
                "node|/lib/gemini-cli/dist/index.js|--prompt=hello",
                true,
                Some(true),
            ),
            (
                "node|/usr/bin/gemini|--prompt-interactive|what is -p",
                true,
                Some(false),
            ),
            ("gemini", false, Some(true)),
            ("node|/usr/bin/gemini|--acp", false, Some(false)),
            (
                "bash|-c|/opt/context-ledger hook stop --host gemini",
                false,
                None,
            ),
        ] {
            assert_eq!(
                client.runs_headless(&command.replace('|', "\0"), || has_terminal),
                expected,
                "{command}"
            );
        }
    }
}
