//! Asks git about the worktree, and does without the answer if git is slow.

use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::project::Project;
use crate::text::secrets;

pub const IGNORE_FILE: &str = ".gitignore";
const TIMEOUT: Duration = Duration::from_millis(700);
const COMMITS: &str = "-5";
const LISTED_CHANGES: usize = 12;
const MAX_STATUS_BYTES: u64 = 64 * 1024;
/// About a hundred thousand paths. Past it no bare name can be shown to be unambiguous.
const MAX_LISTING_BYTES: u64 = 4 << 20;

/// A git command that runs while the caller does other work.
struct Question {
    /// Nothing comes if git could not be started.
    child: mpsc::Receiver<Child>,
    answer: mpsc::Receiver<Vec<u8>>,
    reader: JoinHandle<()>,
    deadline: Instant,
}

impl Question {
    fn ask(root: &Path, arguments: &[&str], limit: u64) -> Option<Self> {
        let mut git = Command::new("git");
        // No lock that the person's own git could trip over, and no program that the repository
        // names.
        git.args([
            "--no-optional-locks",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.quotepath=false",
            "-C",
        ])
        .arg(root);
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            git.env_remove(variable);
        }
        git.args(arguments)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let (started, child) = mpsc::channel();
        let (sender, answer) = mpsc::channel();
        // Starting a program holds up the thread that does it.
        let read = move || {
            let Ok(mut child) = git.spawn() else { return };
            let output = child.stdout.take();
            // This is received: a question waits for its child before it goes.
            let _ = started.send(child);
            let Some(output) = output else { return };
            let mut bytes = Vec::new();
            if output.take(limit).read_to_end(&mut bytes).is_ok() {
                // The asker may have stopped waiting.
                let _ = sender.send(bytes);
            }
        };
        Some(Self {
            child,
            answer,
            reader: std::thread::Builder::new().spawn(read).ok()?,
            deadline: Instant::now() + TIMEOUT,
        })
    }

    fn answer(self) -> Option<String> {
        let bytes = self
            .answer
            .recv_timeout(self.deadline.saturating_duration_since(Instant::now()))
            .ok()?;
        Some(
            String::from_utf8(bytes)
                .unwrap_or_else(|odd| String::from_utf8_lossy(odd.as_bytes()).into_owned()),
        )
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        if let Ok(mut child) = self.child.recv() {
            // Both fail only if git is gone already.
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// The branch, the changed files and the last commits, on their way.
pub struct Summary {
    branch: Option<String>,
    status: Option<Question>,
    log: Option<Question>,
}

impl Summary {
    pub fn ask(project: &Project, branch: Option<String>) -> Self {
        let ask = |arguments| {
            project
                .is_git()
                .then(|| Question::ask(&project.root, arguments, MAX_STATUS_BYTES))
                .flatten()
        };
        Self {
            branch,
            status: ask(&["status", "--porcelain", "--ignore-submodules=dirty"]),
            log: ask(&[
                "log",
                COMMITS,
                "--no-show-signature",
                "--no-color",
                "--format=%h %s",
            ]),
        }
    }

    /// Whether [`Self::lines`] would not have to wait.
    pub fn is_ready(&self) -> bool {
        let questions = [&self.status, &self.log].into_iter().flatten();
        questions.into_iter().all(|it| it.reader.is_finished())
    }

    pub fn lines(self) -> Vec<String> {
        let [status, log] = [self.status, self.log]
            .map(|question| question.and_then(Question::answer).unwrap_or_default());
        let changed: Vec<_> = status.lines().map(str::trim).collect();
        let mut lines = Vec::from_iter(self.branch.map(|branch| format!("Branch: {branch}")));
        if !changed.is_empty() {
            let (listed, rest) = changed.split_at(changed.len().min(LISTED_CHANGES));
            let more = if rest.is_empty() {
                String::new()
            } else {
                format!(", and {} more", rest.len())
            };
            lines.push(format!("Changed: {}{more}", listed.join(", ")));
        }
        lines.extend(log.lines().map(|commit| format!("Commit {commit}")));
        for line in &mut lines {
            secrets::redact(line);
        }
        lines
    }
}

pub fn current_branch(root: &Path) -> Option<String> {
    let answer = Question::ask(root, &["branch", "--show-current"], MAX_STATUS_BYTES)?.answer()?;
    crate::text::non_empty(answer.trim().to_owned())
}

pub fn local_branches(root: &Path) -> Vec<String> {
    let arguments = ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"];
    let answer = Question::ask(root, &arguments, MAX_LISTING_BYTES).and_then(Question::answer);
    answer
        .unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect()
}

/// Every file that git tracks or would add, separated by NUL, or `None` if there are too many.
pub fn list_files(root: &Path) -> Option<String> {
    let arguments = [
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ];
    Question::ask(root, &arguments, MAX_LISTING_BYTES)?
        .answer()
        .filter(|listing| (listing.len() as u64) < MAX_LISTING_BYTES)
}
