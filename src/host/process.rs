//! Looks at the processes above this one, for what no payload, variable or transcript tells.

use std::path::{Path, PathBuf};

/// A shell or two stand between a client and its hook.
const HOOK_DEPTH: usize = 4;
/// An agent's command can go through scripts, `make` and more.
const MAX_DEPTH: usize = 32;

/// How a client shows on a command line.
#[derive(Debug)]
pub struct Client {
    pub command: &'static str,
    /// The folder of its npm package.
    pub package: &'static str,
    /// With one of these nobody sits at it.
    pub headless_words: &'static [&'static str],
    /// With one of these another program talks to it through pipes, and a person may sit at that.
    pub served_words: &'static [&'static str],
}

pub struct Process {
    id: u32,
    parent: u32,
    arguments: Vec<String>,
}

/// The nearest first. There are none on Windows.
pub fn ancestors() -> impl Iterator<Item = Process> {
    #[cfg(unix)]
    let first = Process::with_id(std::os::unix::process::parent_id());
    #[cfg(not(unix))]
    let first = None;
    std::iter::successors(first, |it: &Process| Process::with_id(it.parent)).take(MAX_DEPTH)
}

impl Process {
    fn with_id(id: u32) -> Option<Self> {
        if cfg!(target_os = "linux") {
            Self::from_proc(id)
        } else {
            Self::from_ps(id)
        }
    }

    fn from_proc(id: u32) -> Option<Self> {
        let read = |name| {
            let bytes = std::fs::read(format!("/proc/{id}/{name}")).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        // The state and the parent's id follow the program's name, which may hold anything.
        let stat = read("stat")?;
        let parent = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?;
        Some(Self {
            id,
            parent: parent.parse().ok()?,
            arguments: read("cmdline")?.split('\0').map(str::to_owned).collect(),
        })
    }

    fn from_ps(id: u32) -> Option<Self> {
        let mut ps = std::process::Command::new("/bin/ps");
        ps.args(["-ww", "-o", "ppid=", "-o", "args=", "-p", &id.to_string()]);
        let line = String::from_utf8_lossy(&ps.output().ok()?.stdout).into_owned();
        let mut words = line.split_whitespace();
        Some(Self {
            id,
            parent: words.next()?.parse().ok()?,
            arguments: words.map(str::to_owned).collect(),
        })
    }

    fn link(&self, name: &str) -> Option<PathBuf> {
        std::fs::read_link(format!("/proc/{}/{name}", self.id)).ok()
    }

    /// Only Linux tells it.
    pub fn folder(&self) -> Option<PathBuf> {
        self.link("cwd")
    }

    /// Only Linux tells it.
    fn is_piped(&self) -> bool {
        let mut streams = ["fd/0", "fd/1"].into_iter().filter_map(|it| self.link(it));
        streams.any(|device| {
            let device = device.to_string_lossy();
            !device.starts_with("/dev/pts/") && !device.starts_with("/dev/tty")
        })
    }

    fn has_any(&self, wanted: &[&str]) -> bool {
        let mut names = self.arguments.iter().filter_map(|it| it.split('=').next());
        names.any(|name| wanted.contains(&name))
    }
}

impl Client {
    /// Whether it is the process's program, or the script that Node runs there.
    pub fn runs_in(&self, process: &Process) -> bool {
        let words = process.arguments.iter().filter(|it| !it.starts_with('-'));
        words.take(2).map(Path::new).any(|path| {
            path.file_stem().is_some_and(|name| name == self.command)
                || path.iter().any(|folder| folder == self.package)
        })
    }

    fn above_hook(&self) -> Option<Process> {
        ancestors().take(HOOK_DEPTH).find(|it| self.runs_in(it))
    }

    /// The id of the process that runs this hook, if that can be told.
    pub fn process_id(&self) -> Option<u32> {
        Some(self.above_hook()?.id)
    }

    pub fn runs_as(&self, id: u32) -> bool {
        Process::with_id(id).is_some_and(|it| self.runs_in(&it))
    }

    /// Whether the client that runs this hook has nobody at it, if that can be told.
    pub fn is_headless(&self) -> Option<bool> {
        let process = self.above_hook()?;
        Some(self.is_headless_in(&process, process.is_piped()))
    }

    fn is_headless_in(&self, process: &Process, is_piped: bool) -> bool {
        !process.has_any(self.served_words) && (process.has_any(self.headless_words) || is_piped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLIENT: Client = Client {
        command: "agent",
        package: "agent-cli",
        headless_words: &["-p", "--prompt"],
        served_words: &["--acp"],
    };

    #[test]
    fn a_command_line_tells_whether_somebody_sits_at_the_client() {
        for (line, is_piped, is_headless) in [
            ("/bin/agent", false, Some(false)),
            ("/bin/agent", true, Some(true)),
            ("node --big /lib/agent-cli/main.js -p x", false, Some(true)),
            ("agent --prompt=x", false, Some(true)),
            ("agent --acp", true, Some(false)),
            ("sh -c make agent", true, None),
        ] {
            let process = Process {
                id: 0,
                parent: 0,
                arguments: line.split(' ').map(str::to_owned).collect(),
            };
            let told = CLIENT.runs_in(&process);
            let told = told.then(|| CLIENT.is_headless_in(&process, is_piped));
            assert_eq!(told, is_headless, "{line}");
        }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn ps_tells_what_proc_does() {
        let id = std::process::id();
        let proc = Process::from_proc(id).unwrap();
        assert_eq!(proc.parent, std::os::unix::process::parent_id());
        if Path::new("/bin/ps").exists() {
            let ps = Process::from_ps(id).unwrap();
            assert_eq!(ps.parent, proc.parent);
            assert!(proc.arguments[0].starts_with(&ps.arguments[0]));
        }
    }
}
