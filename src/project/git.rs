//! Asks git about the worktree, and does without the answer if git is slow.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::files;
use crate::project::Project;
use crate::text::secrets;

pub const IGNORE_FILE: &str = ".gitignore";
const TIMEOUT: Duration = Duration::from_millis(700);
/// A thread that only waits for git needs little.
const STACK_BYTES: usize = 128 << 10;
const COMMITS: &str = "-3";
const LISTED_CHANGES: usize = 12;
const MAX_STATUS_BYTES: u64 = 64 * 1024;
/// About a hundred thousand paths. Past it no bare name can be shown to be unambiguous.
const MAX_LISTING_BYTES: u64 = 4 << 20;

pub(super) fn command(root: &Path) -> Command {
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
    // A partial clone would ask its remote for a file that it lacks.
    git.env("GIT_NO_LAZY_FETCH", "1").stdin(Stdio::null());
    git
}

/// A git command that runs while the caller does other work.
struct Question {
    /// Nothing comes if git could not be started.
    child: mpsc::Receiver<Child>,
    answer: mpsc::Receiver<Vec<u8>>,
    heard: Option<Vec<u8>>,
    deadline: Instant,
}

impl Question {
    fn ask(root: &Path, arguments: &[&str], limit: u64) -> Option<Self> {
        let mut git = command(root);
        git.args(arguments)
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
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(read)
            .ok()?;
        Some(Self {
            child,
            answer,
            heard: None,
            deadline: Instant::now() + TIMEOUT,
        })
    }

    /// Waits until `time` at most, and returns whether there is nothing more to wait for.
    fn listen(&mut self, time: Instant) -> bool {
        if self.heard.is_none() {
            let patience = time
                .min(self.deadline)
                .saturating_duration_since(Instant::now());
            match self.answer.recv_timeout(patience) {
                Ok(bytes) => self.heard = Some(bytes),
                Err(RecvTimeoutError::Timeout) => return Instant::now() >= self.deadline,
                Err(RecvTimeoutError::Disconnected) => {}
            }
        }
        true
    }

    fn answer(mut self) -> Option<String> {
        self.listen(self.deadline);
        Some(String::from_utf8_lossy(self.heard.as_ref()?).into_owned())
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

#[derive(Default)]
pub struct Answer {
    /// For a digest.
    pub lines: Vec<String>,
    /// The short hash of the last commit.
    pub head: Option<String>,
    /// Each with the old path and the new.
    pub staged_renames: Vec<[String; 2]>,
}

impl Summary {
    pub fn ask(project: &Project, branch: Option<String>) -> Self {
        let ask = |arguments: &[&str]| {
            project
                .is_git()
                .then(|| Question::ask(&project.root, arguments, MAX_STATUS_BYTES))
                .flatten()
        };
        let status = without_filters(project).and_then(|options| {
            let status = ["status", "--porcelain", "--ignore-submodules=dirty"];
            ask(&Vec::from_iter(
                options.iter().map(String::as_str).chain(status),
            ))
        });
        Self {
            branch,
            status,
            log: ask(&[
                "log",
                COMMITS,
                "--no-show-signature",
                "--no-color",
                "--format=%h %s",
            ]),
        }
    }

    /// Whether [`Self::answer`] would not have to wait.
    pub fn is_ready(&mut self) -> bool {
        let mut questions = [&mut self.status, &mut self.log].into_iter().flatten();
        questions.all(|question| question.listen(Instant::now()))
    }

    pub fn wait(&mut self) {
        for question in [&mut self.status, &mut self.log].into_iter().flatten() {
            question.listen(question.deadline);
        }
    }

    pub fn answer(self) -> Answer {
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
        let renamed = |line: &&str| {
            let (old, new) = line.strip_prefix('R')?.get(2..)?.split_once(" -> ")?;
            Some([old, new].map(|path| path.trim_matches('"').to_owned()))
        };
        Answer {
            lines,
            head: log.split_once(' ').map(|(hash, _)| hash.to_owned()),
            staged_renames: changed.iter().filter_map(renamed).collect(),
        }
    }
}

/// The options that turn off each filter of the repository's own, which `git status` would run on a
/// file whose times have changed. `None` if that cannot be done.
pub(super) fn without_filters(project: &Project) -> Option<Vec<String>> {
    let may_define_one = |file: PathBuf| match files::read(&file, MAX_LISTING_BYTES) {
        Ok(bytes) => {
            let settings = String::from_utf8_lossy(&bytes).to_lowercase();
            settings.contains("filter") || settings.contains("include")
        }
        Err(_) => file.exists(),
    };
    let common = project.common_dir.as_ref()?.join("config");
    let own = project.git_dir.as_ref()?.join("config.worktree");
    let mut options = Vec::new();
    if !may_define_one(common) && !may_define_one(own) {
        return Some(options);
    }
    let arguments = ["config", "-z", "--show-scope", "--name-only", "--list"];
    let listing = Question::ask(&project.root, &arguments, MAX_LISTING_BYTES)?.answer()?;
    let fields: Vec<_> = listing.split_terminator('\0').collect();
    if fields.is_empty() || listing.len() as u64 >= MAX_LISTING_BYTES {
        return None;
    }
    for entry in fields.chunks_exact(2) {
        let (filter, _) = entry[1].rsplit_once('.')?;
        if !filter.starts_with("filter.") || ["system", "global"].contains(&entry[0]) {
            continue;
        }
        if filter.contains(['=', char::REPLACEMENT_CHARACTER]) {
            return None;
        }
        for setting in ["clean=", "process=", "required=false"] {
            options.extend(["-c".to_owned(), format!("{filter}.{setting}")]);
        }
    }
    Some(options)
}

/// Whether git works in a repository that somebody else owns, as `safe.directory` lets it.
pub fn accepts(root: &Path) -> bool {
    let question = Question::ask(root, &["rev-parse", "--git-dir"], MAX_STATUS_BYTES);
    let answer = question.and_then(Question::answer);
    answer.is_some_and(|folder| !folder.is_empty())
}

/// The old and the new path of each file that was renamed in the commits since one, or
/// ever, oldest first.
pub fn renames_since(root: &Path, commit: Option<&str>) -> Vec<[String; 2]> {
    let range = commit.map_or("HEAD".into(), |commit| format!("{commit}..HEAD"));
    let options = "log -z -M --diff-filter=R --name-status --format= --no-show-signature --reverse \
        --max-count=200 --end-of-options";
    let arguments: Vec<_> = options.split(' ').chain([&range, "--"]).collect();
    let answer = Question::ask(root, &arguments, MAX_LISTING_BYTES).and_then(Question::answer);
    let answer = answer.unwrap_or_default();
    let fields: Vec<_> = answer.split('\0').collect();
    let entries = fields.chunks_exact(3);
    entries
        .map(|it| [it[1].to_owned(), it[2].to_owned()])
        .collect()
}

pub fn current_branch(root: &Path) -> Option<String> {
    let answer = Question::ask(root, &["branch", "--show-current"], MAX_STATUS_BYTES)?.answer()?;
    crate::text::non_empty(answer.trim().to_owned())
}

/// The URL of `origin` with the person's abbreviations written out, and the commits without a parent.
pub fn origin_and_first_commits(root: &Path) -> (Option<String>, Vec<String>) {
    let questions: [&[&str]; 2] = [
        &["remote", "get-url", "origin"],
        &[
            "rev-list",
            "--max-parents=0",
            "--reverse",
            "--branches",
            "--remotes=origin",
            "--ignore-missing",
            "HEAD",
            "--",
        ],
    ];
    let asked = questions.map(|arguments| Question::ask(root, arguments, MAX_STATUS_BYTES));
    let [url, commits] = asked.map(|it| it.and_then(Question::answer).unwrap_or_default());
    let commits = commits.lines().map(str::to_owned).collect();
    (crate::text::non_empty(url.trim().to_owned()), commits)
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
