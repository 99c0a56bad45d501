//! Reads the repository's history for somebody who waits for it. It writes nothing there.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;

use super::{Project, git};
use crate::error::{Error, IoContext, Result};
use crate::time::{SECOND, Time};
use crate::{files, text};

/// Each commit starts with a field that no status of a file looks like.
const LOG: &str = "log -z --name-status -M --diff-merges=off --no-show-signature --no-ext-diff --no-textconv --no-color \
    --encoding=UTF-8 --root --format=%x01%H%x20%at%x20%ct%x20%s";
const MAX_REFLOG_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default)]
pub struct Commit {
    pub hash: String,
    /// An amend or a rebase keeps it. It is in whole seconds.
    pub authored: Time,
    /// An amend or a rebase renews it.
    pub committed: Time,
    pub subject: String,
    /// A renamed file has both of its names here.
    pub paths: Vec<String>,
}

/// Where a line of a file comes from.
pub enum LineOrigin {
    /// With the name that the file had in it.
    Commit {
        hash: String,
        path: String,
    },
    Uncommitted,
}

fn time_of(seconds: &str) -> Time {
    Time(seconds.parse().unwrap_or(0_i64).saturating_mul(SECOND))
}

fn parse_log(output: &str) -> Vec<Commit> {
    let mut commits: Vec<Commit> = Vec::new();
    let mut fields = output.split('\0').map(|it| it.trim_start_matches('\n'));
    while let Some(field) = fields.next() {
        if let Some(heading) = field.strip_prefix('\x01') {
            let mut parts = heading.splitn(4, ' ');
            let mut next = || parts.next().unwrap_or_default();
            commits.push(Commit {
                hash: next().into(),
                authored: time_of(next()),
                committed: time_of(next()),
                subject: next().trim_end().into(),
                paths: Vec::new(),
            });
        } else if let Some(commit) = commits.last_mut().filter(|_| !field.is_empty()) {
            let names = if field.starts_with(['R', 'C']) { 2 } else { 1 };
            commit
                .paths
                .extend(fields.by_ref().take(names).map(str::to_owned));
        }
    }
    commits
}

impl Project {
    /// What git prints, or else the first line of its complaint.
    fn run_git(&self, arguments: &[&str]) -> Result<Result<String, String>> {
        if !self.is_git() {
            return Ok(Err("this is no git repository".into()));
        }
        let mut git = git::command(&self.root);
        git.env("GIT_LITERAL_PATHSPECS", "1")
            .env("LC_ALL", "C")
            .args(["-c", "log.follow=false", "-c", "diff.relative=false"]);
        let output = git
            .args(arguments)
            .output()
            .context("run", Path::new("git"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let complaint = complaint.lines().next().unwrap_or_default();
        Ok(match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(complaint.trim_start_matches("fatal: ").to_owned()),
        })
    }

    /// Where git refuses, as in a repository without commits, there are none.
    fn log(&self, rest: &[&str]) -> Result<Vec<Commit>> {
        let arguments: Vec<_> = LOG.split_whitespace().chain(rest.iter().copied()).collect();
        Ok(parse_log(&self.run_git(&arguments)?.unwrap_or_default()))
    }

    /// A list of conversations is of use without its commits, on a machine that has no git.
    fn log_if_installed(&self, rest: &[&str]) -> Result<Vec<Commit>> {
        match self.log(rest) {
            Err(Error::Io { source, .. }) if source.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            result => result,
        }
    }

    pub fn commit(&self, revision: &str) -> Result<Option<Commit>> {
        let revision = format!("{revision}^{{commit}}");
        Ok(self
            .log(&["-1", "--end-of-options", &revision, "--"])?
            .pop()
            .filter(|_| !revision.contains("..")))
    }

    /// The newest first, through renames. Each has only this file's names for its paths.
    pub fn commits_of(&self, path: &str, limit: usize) -> Result<Vec<Commit>> {
        self.log_if_installed(&[&format!("-{limit}"), "--follow", "--", path])
    }

    /// Those of all branches that were committed since then, the newest first. Those that change
    /// none of `paths` may be left out, unless it is empty.
    pub fn commits_since(&self, time: Time, paths: &[String]) -> Result<Vec<Commit>> {
        let since = since(time);
        let mut arguments = vec![
            &since,
            "--branches",
            "--remotes",
            "--ignore-missing",
            "HEAD",
        ];
        arguments.extend(limited_to(paths));
        self.log_if_installed(&arguments)
    }

    /// For each of a commit's files, when the last commit before it changed that, if not before `time`.
    pub fn last_changes_before(
        &self,
        commit: &Commit,
        time: Time,
    ) -> Result<HashMap<String, Time>> {
        let (since, parents) = (since(time), format!("{}^@", commit.hash));
        let mut arguments = vec!["--no-renames", &since, &parents];
        arguments.extend(limited_to(&commit.paths));
        let mut last = HashMap::new();
        // Without a revision git would take HEAD.
        for earlier in self.log(&[&["--default", &commit.hash], &arguments[..]].concat())? {
            for path in earlier
                .paths
                .into_iter()
                .filter(|_| earlier.hash != commit.hash)
            {
                let time = last.entry(path).or_insert(earlier.authored);
                *time = earlier.authored.max(*time);
            }
        }
        Ok(last)
    }

    pub fn origin_of_line(&self, path: &str, line: u64) -> Result<LineOrigin> {
        let range = format!("{line},{line}");
        let untraced = |cause: &str| {
            Error::invalid(
                format!(
                    "cannot trace line {line} of {path}: {}",
                    text::one_line(cause)
                ),
                "Check the path and the line, or leave the line out.",
            )
        };
        let options = match git::without_filters(self) {
            Some(options) => options,
            None if self.is_git() => {
                return Err(untraced(
                    "the repository's own git filters cannot be turned off",
                ));
            }
            None => Vec::new(),
        };
        let blame = [
            "blame",
            "--porcelain",
            "--no-textconv",
            "-L",
            &range,
            "--",
            path,
        ];
        let arguments: Vec<_> = options.iter().map(String::as_str).chain(blame).collect();
        let output = match self.run_git(&arguments)? {
            Ok(output) => output,
            Err(complaint)
                if complaint.starts_with("no such") && self.root.join(path).is_file() =>
            {
                return Ok(LineOrigin::Uncommitted);
            }
            Err(complaint) => return Err(untraced(&complaint)),
        };
        let hash = output.split(' ').next().unwrap_or_default();
        if hash.bytes().all(|digit| digit == b'0') {
            return Ok(LineOrigin::Uncommitted);
        }
        // Git quotes a name that has odd characters.
        let named = output
            .lines()
            .find_map(|line| line.strip_prefix("filename "));
        let path = named.filter(|name| !name.starts_with('"')).unwrap_or(path);
        Ok(LineOrigin::Commit {
            hash: hash.into(),
            path: path.into(),
        })
    }

    /// When commits were made in this worktree, and since when its reflog knows. `None` if it has none.
    pub fn own_commit_times(&self) -> Option<(Time, Vec<Time>)> {
        let log = files::read(&self.git_dir.as_ref()?.join("logs/HEAD"), MAX_REFLOG_BYTES).ok()?;
        let log = String::from_utf8_lossy(&log);
        let entry = |line: &str| {
            let (who, what) = line.split_once('\t').unwrap_or((line, ""));
            let seconds: i64 = who.rsplit(' ').nth(1)?.parse().ok()?;
            Some((
                Time(seconds.saturating_mul(SECOND)),
                what.starts_with("commit") || what.starts_with("revert"),
            ))
        };
        let entries: Vec<_> = log.lines().filter_map(entry).collect();
        let commits = entries.iter().filter(|(_, is_commit)| *is_commit);
        Some((entries.first()?.0, commits.map(|(time, _)| *time).collect()))
    }
}

fn since(time: Time) -> String {
    format!("--since=@{} +0000", (time.0 / SECOND).max(0))
}

/// The end of a `git log`. A command line has its limits, so it names no path if there are many.
fn limited_to(paths: &[String]) -> impl Iterator<Item = &str> {
    const NAMED_PATHS: usize = 100;
    let named = if paths.len() <= NAMED_PATHS {
        paths
    } else {
        &[]
    };
    std::iter::once("--").chain(named.iter().map(String::as_str))
}
