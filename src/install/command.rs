//! The command lines that we write into settings, and how to know them again.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::program::Program;
use crate::environment::APP;
use crate::host::HookPoint;
use crate::host::setup::{Scope, Shell};

/// The words of our command lines, beside the program and its arguments.
const GLUE: &[&str] = &[
    "test",
    "-x",
    "command",
    "-v",
    ">/dev/null",
    "2>&1",
    "&&",
    "||",
    "exec",
    "exit",
    "0", // POSIX
    "if",
    "Test-Path",
    "-LiteralPath",
    "(",
    ")",
    "{",
    "}",
    "&", // PowerShell
    "elseif",
    "Get-Command",
    "-ErrorAction",
    "Ignore",
];
const OUR_FLAGS: &[&str] = &["--host", "--scope"];

/// Writes the commands of one install.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub program: &'a Program,
    pub shell: Shell,
    pub scope: Scope,
    pub home: Option<&'a Path>,
}

/// A program with its arguments, for a host that starts it without a shell.
#[derive(Clone, Debug, Serialize)]
pub struct Launch {
    pub command: String,
    pub args: Vec<String>,
}

impl Writer<'_> {
    /// A line that runs the program with `args`, or is silent and succeeds if there is no program.
    ///
    /// It has no variable and no loop: one host expands `$NAME` in its settings, and another hands
    /// the line to the person's shell, which may be fish.
    pub fn line(&self, args: &str) -> String {
        let paths: Vec<_> = self
            .paths()
            .iter()
            .map(|path| word(path, self.shell))
            .collect();
        let mut tries = Vec::new();
        match (self.shell, self.scope) {
            (Shell::PowerShell, scope) => {
                for path in &paths {
                    tries.push(format!(
                        "if ( Test-Path -LiteralPath {path} ) {{ & {path} {args} }}"
                    ));
                }
                if scope == Scope::Project {
                    tries.push(format!(
                        "if ( Get-Command -ErrorAction Ignore {APP} ) {{ & {APP} {args} }}"
                    ));
                }
                tries.join(" else")
            }
            (Shell::Posix, Scope::Project) => {
                for path in &paths {
                    tries.push(format!("test -x {path} && exec {path} {args}"));
                }
                tries.push(format!(
                    "command -v {APP} >/dev/null || exit 0; exec {APP} {args}"
                ));
                tries.join("; ")
            }
            (Shell::Posix, _) => format!("test -x {0} || exit 0; exec {0} {args}", paths[0]),
        }
    }

    /// Where a line looks for the program. A committed one says `~`, which holds for teammates and
    /// names nobody. It also looks where a teammate's npm package has left a copy, since what they
    /// have on `PATH` is a launcher.
    fn paths(&self) -> Vec<String> {
        if self.scope != Scope::Project {
            return vec![self.program.path.clone()];
        }
        let home = self.home.filter(|home| home.parent().is_some());
        let own = match home.and_then(|home| Path::new(&self.program.path).strip_prefix(home).ok())
        {
            Some(below) => format!(
                "~/{}",
                below
                    .to_string_lossy()
                    .replace(std::path::MAIN_SEPARATOR, "/")
            ),
            None => self.program.path.clone(),
        };
        let mut paths = match self.shell {
            Shell::Posix => vec![own, format!("~/.local/share/{APP}/bin/{APP}")],
            Shell::PowerShell if cfg!(windows) => {
                vec![own, format!("~/AppData/Roaming/{APP}/bin/{APP}.exe")]
            }
            Shell::PowerShell => vec![format!("~/AppData/Roaming/{APP}/bin/{APP}.exe")],
        };
        paths.dedup();
        paths
    }

    /// For a field that either shell may run. A path that needs no quotes is the same in both.
    pub fn line_for_any_shell(&self, args: &str) -> String {
        let path = &self.program.path;
        if quote(path) == *path {
            format!("{path} {args}")
        } else {
            self.line(args)
        }
    }

    /// The same for a host that takes a program's failure for a denial.
    pub fn line_that_succeeds(&self, args: &str) -> String {
        match self.shell {
            Shell::Posix => format!("( {} ) || exit 0", self.line(args)),
            Shell::PowerShell => format!("{}; exit 0", self.line(args)),
        }
    }

    /// The programs that a module tries in turn. It knows `~`.
    pub fn programs(&self) -> Vec<String> {
        let mut programs = Self {
            shell: Shell::Posix,
            ..*self
        }
        .paths();
        if self.scope == Scope::Project {
            programs.push(APP.to_owned());
        }
        programs
    }

    pub fn launch(&self, args: &str) -> Launch {
        let words = || args.split(' ').map(str::to_owned).collect();
        // Only a bare name starts on every system.
        if self.scope == Scope::Project && self.program.on_path {
            return Launch {
                command: APP.to_owned(),
                args: words(),
            };
        }
        // Hosts expand `$NAME` in a server's command, and only a shell's quotes can prevent it.
        if cfg!(unix) && (self.scope == Scope::Project || self.program.path.contains('$')) {
            return Launch {
                command: "/bin/sh".to_owned(),
                args: vec!["-c".to_owned(), self.line(args)],
            };
        }
        Launch {
            command: self.program.path.clone(),
            args: words(),
        }
    }

    /// What the agent types to run the program.
    pub fn typed(&self) -> String {
        match self.shell {
            _ if self.program.on_path => APP.to_owned(),
            Shell::Posix => quote(&self.program.path),
            Shell::PowerShell => format!("& {}", word(&self.program.path, self.shell)),
        }
    }
}

/// A path as one word, in which a leading `~` still means the home directory.
fn word(path: &str, shell: Shell) -> String {
    match (shell, path.strip_prefix("~/")) {
        (Shell::PowerShell, _) => format!("'{}'", path.replace('\'', "''")),
        (Shell::Posix, Some(below)) => format!("~/{}", quote(below)),
        (Shell::Posix, None) => quote(path),
    }
}

/// The shell for which we wrote a line.
pub fn shell_of(line: &str) -> Shell {
    if line.starts_with("if (") {
        Shell::PowerShell
    } else {
        Shell::Posix
    }
}

/// The line that does what a handler with `args` does.
pub fn joined<'a>(program: &'a str, args: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter([program].into_iter().chain(args).map(quote)).join(" ")
}

/// Quotes a word for POSIX shells and fish. No `$` is left next to a name, for a host to expand.
fn quote(word: &str) -> String {
    if word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "/._-+:".contains(c))
    {
        return word.to_owned();
    }
    let escaped = word.chars().map(|c| match c {
        '\'' | '\\' | '$' => format!("'\\{c}'"),
        _ => c.to_string(),
    });
    format!("'{}'", String::from_iter(escaped))
}

/// A command line that runs one of our hooks.
#[derive(Clone, Debug, PartialEq)]
pub struct HookCall {
    pub point: HookPoint,
    /// The programs that it tries, in order.
    pub programs: Vec<PathBuf>,
}

pub fn hook_call(line: &str) -> Option<HookCall> {
    let (programs, operand) = call(line, "hook", 1)?;
    Some(HookCall {
        point: operand.first()?.parse().ok()?,
        programs,
    })
}

pub fn is_status_line(line: &str) -> bool {
    call(line, "statusline", 0).is_some()
}

/// Whether the entry under our server's name starts our server.
pub fn is_server<'a>(command: &str, mut args: impl Iterator<Item = &'a str>) -> bool {
    match args.next() {
        Some("mcp") => is_our_name(command) || args.next() == Some("--host"),
        Some("-c") => args
            .next()
            .is_some_and(|line| call(line, "mcp", 0).is_some()),
        _ => false,
    }
}

fn is_our_name(program: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default();
    [APP, super::program::SHORT_NAME].contains(&name.trim_end_matches(".exe"))
}

/// The programs and the operands of a line that runs our `verb` and does nothing else.
/// A line with anything more in it is the person's own, and stays.
fn call(line: &str, verb: &str, operands: usize) -> Option<(Vec<PathBuf>, Vec<String>)> {
    let words = match shell_of(line) {
        Shell::Posix => shlex::split(line)?,
        Shell::PowerShell => shlex::split(&line.replace("''", r"'\''"))?,
    };
    let words = Vec::from_iter(words.iter().map(|word| word.trim_end_matches(';')));
    let mut programs = Vec::new();
    let mut found = &[][..];
    let mut tested = Vec::new();
    let mut rest = words.as_slice();
    while let [word, after @ ..] = rest {
        rest = after;
        if after.first() == Some(&verb) {
            (found, rest) = after[1..].split_at_checked(operands)?;
            // A renamed binary is known by the test before it and by our flag.
            let is_renamed = tested.contains(word) && rest.first() == Some(&"--host");
            if !is_our_name(word) && !is_renamed {
                return None;
            }
            programs.push(*word);
        } else if OUR_FLAGS.contains(word) {
            rest = after.get(1..)?;
        } else if !GLUE.contains(word)
            && !word
                .split_once('=')
                .is_some_and(|(flag, _)| OUR_FLAGS.contains(&flag))
        {
            tested.push(*word);
        }
    }
    let is_ours = !programs.is_empty() && tested.iter().all(|word| programs.contains(word));
    is_ours.then(|| {
        (
            programs.iter().map(PathBuf::from).collect(),
            found.iter().map(|word| word.to_string()).collect(),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(path: &str, shell: Shell, scope: Scope) -> String {
        let program = Program {
            path: path.to_owned(),
            on_path: false,
        };
        Writer {
            program: &program,
            shell,
            scope,
            home: Some(Path::new("/home/dev")),
        }
        .line("hook stop --host claude")
    }

    #[test]
    fn every_written_line_is_known_again_with_its_program() {
        for path in [
            "/opt/bin/context-ledger",
            "/a b/it's \"$HOME\"/`x`\\/ledger",
            "/opt/renamed",
        ] {
            for &scope in Scope::ALL {
                let call = hook_call(&line(path, Shell::Posix, scope)).unwrap();
                assert_eq!(
                    (call.point, call.programs[0].as_path()),
                    (HookPoint::Stop, Path::new(path))
                );
            }
        }
        let path = "C:/Users/O'Brien/My Programs/context-ledger.exe";
        assert_eq!(
            hook_call(&line(path, Shell::PowerShell, Scope::User))
                .unwrap()
                .programs,
            [Path::new(path)]
        );
    }

    #[test]
    fn no_host_finds_a_variable_to_expand() {
        assert_eq!(quote("/$HOME/${x}"), r"'/'\$'HOME/'\$'{x}'");
    }

    #[test]
    #[cfg(unix)]
    fn a_committed_line_does_not_name_the_home_directory() {
        assert!(
            line("/home/dev/my bin/ledger", Shell::Posix, Scope::Project)
                .starts_with("test -x ~/'my bin/ledger' ")
        );
        assert!(
            line("/home/dev/ledger", Shell::Posix, Scope::User)
                .starts_with("test -x /home/dev/ledger ")
        );
    }

    #[test]
    fn only_a_line_that_does_nothing_else_is_ours() {
        for (line, is_ours) in [
            ("context-ledger hook stop", true),
            ("\"/old place/ledger\" hook stop --host=claude", true),
            (
                "command -v context-ledger >/dev/null 2>&1 || exit 0; context-ledger hook stop \
                 --scope plugin",
                true,
            ),
            ("context-ledger hook stop && say done", false),
            ("context-ledger hook stop | tee log", false),
            ("echo context-ledger hook stop", false),
            ("other-tool hook stop --host claude", false),
            ("my-ledger hook stop", false),
            ("ledger hook", false),
            ("ledger balance", false),
            ("ledger hook 'stop", false),
        ] {
            assert_eq!(hook_call(line).is_some(), is_ours, "{line}");
        }
    }
}
