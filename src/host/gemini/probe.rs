//! What Gemini puts in no payload and no transcript. This is the only I/O in an adapter.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::environment::Environment;
use crate::text;

/// A shell or two stand between the client and a hook.
const MAX_ANCESTORS: usize = 4;

/// The names of the folders in which the client keeps the chats started in or below `project`.
///
/// A name cannot be worked out: of two projects called `app`, the second gets `app-1`.
pub fn folder_names(config_dir: &Path, project: &Path) -> Vec<String> {
    #[derive(Default, Deserialize)]
    struct Registry {
        projects: BTreeMap<PathBuf, String>,
    }
    let registry = std::fs::read_to_string(config_dir.join("projects.json")).unwrap_or_default();
    let Registry { projects } =
        serde_json::from_str(text::without_bom(&registry)).unwrap_or_default();
    let is_plain = |name: &str| {
        !name.is_empty()
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let named = projects
        .into_iter()
        .filter(|(root, name)| root.starts_with(project) && is_plain(name));
    // Older clients named the folder by a hash of the path.
    let hashed = Sha256::digest(project.as_os_str().as_encoded_bytes())
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    named.map(|(_, name)| name).chain([hashed]).collect()
}

/// Whether the client that runs this hook has nobody at it, by the client's own rule.
///
/// Payloads, variables and transcripts are the same either way, so this looks at its process.
/// Without `/proc` it can tell only a CI run.
pub fn is_headless(env: &Environment) -> Option<bool> {
    if ["CI", "GITHUB_ACTIONS"]
        .iter()
        .any(|name| env.var(name) == Some("true"))
    {
        return Some(true);
    }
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
        runs_headless(&String::from_utf8_lossy(&command), || {
            is_terminal("fd/0") && is_terminal("fd/1")
        })
    })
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

/// `command` holds arguments between NUL bytes. `None` means that it is not the client's.
fn runs_headless(command: &str, has_terminal: impl FnOnce() -> bool) -> Option<bool> {
    let arguments: Vec<_> = command.split('\0').collect();
    let is_client = |program: &&str| {
        let path = Path::new(program);
        path.file_stem().is_some_and(|name| name == "gemini")
            || path.iter().any(|folder| folder == "gemini-cli")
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
    // An editor talks to the client through pipes, and a person sits at the editor.
    Some(!has(&["--acp", "--experimental-acp"]) && (has(&["-p", "--prompt"]) || !has_terminal()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_flag_or_a_pipe_makes_a_run_headless() {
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
                runs_headless(&command.replace('|', "\0"), || has_terminal),
                expected,
                "{command}"
            );
        }
    }
}
