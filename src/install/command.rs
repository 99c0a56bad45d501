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
        let path = self.word();
        match (self.shell, self.scope) {
            (Shell::PowerShell, Scope::Project) => {
                format!("if ( Get-Command -ErrorAction Ignore {APP} ) {{ & {APP} {args} }}")
            }
            (Shell::PowerShell, _) => {
                format!("if ( Test-Path -LiteralPath {path} ) {{ & {path} {args} }}")
            }
            // A teammate's copy may lie elsewhere.
            (Shell::Posix, Scope::Project) => format!(
                "test -x {path} && exec {path} {args}; command -v {APP} >/dev/null || exit 0; \
                 exec {APP} {args}"
            ),
            (Shell::Posix, _) => format!("test -x {path} || exit 0; exec {path} {args}"),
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
        let own = match self.below_home() {
            Some(below) => format!("~/{}", below.to_string_lossy()),
            None => self.program.path.clone(),
        };
        match self.scope {
            Scope::Project => vec![own, APP.to_owned()],
            Scope::Local | Scope::User => vec![own],
        }
    }

    /// A committed file says `~`, which holds for teammates and names nobody.
    fn below_home(&self) -> Option<&Path> {
        let home = self
            .home
            .filter(|home| self.scope == Scope::Project && home.parent().is_some())?;
        Path::new(&self.program.path).strip_prefix(home).ok()
    }

    pub fn launch(&self, args: &str) -> Launch {
        // Hosts expand `$NAME` in a server's command, and only a shell's quotes can prevent it.
        if cfg!(unix) && (self.scope == Scope::Project || self.program.path.contains('$')) {
            return Launch {
                command: "/bin/sh".to_owned(),
                args: vec!["-c".to_owned(), self.line(args)],
            };
        }
        Launch {
            command: self.program.path.clone(),
            args: args.split(' ').map(str::to_owned).collect(),
        }
    }

    /// What the agent types to run the program.
    pub fn typed(&self) -> String {
        match self.shell {
            _ if self.program.on_path => APP.to_owned(),
            Shell::Posix => quote(&self.program.path),
            Shell::PowerShell => format!("& {}", self.word()),
        }
    }

    /// The program as one word.
    fn word(&self) -> String {
        let path = &self.program.path;
        match (self.shell, self.below_home()) {
            (Shell::PowerShell, _) => format!("'{}'", path.replace('\'', "''")),
            (Shell::Posix, Some(below)) => format!("~/{}", quote(&below.to_string_lossy())),
            (Shell::Posix, None) => quote(path),
        }
    }
}

/// Quotes a word for POSIX shells and fish. No `$` is left next to a name, for a host to expand.
fn quote(word: &str) -> String {
    if word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c))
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
    let words = shlex::split(line)?;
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
        let path = "C:/Program Files/context-ledger.exe";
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
