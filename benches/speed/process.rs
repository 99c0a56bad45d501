//! Runs and times whole processes.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;

const OWN_BINARY: &str = env!("CARGO_BIN_EXE_context-ledger");
const OTHER_FLOOR: &str = "CONTEXT_LEDGER_BENCH_FLOOR";

pub struct Ran {
    pub ms: f64,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in {:?}", self.stdout))
    }

    /// Of the output of `stats --json`.
    pub fn database(&self) -> PathBuf {
        self.json()["database"].as_str().unwrap().into()
    }

    /// Fails unless the output holds `text`.
    #[track_caller]
    pub fn expect(&self, text: &str) {
        assert!(
            self.stdout.contains(text),
            "no {text:?} in {:?}",
            self.stdout
        );
    }
}

/// Times a command that has to succeed, from before it starts until after it has ended.
#[track_caller]
pub fn run(command: &mut Command, input: &str) -> Ran {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let started = Instant::now();
    let mut child = command
        .spawn()
        .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    let ms = started.elapsed().as_secs_f64() * 1e3;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(
        output.status.success(),
        "{command:?} failed: {stdout}{stderr}"
    );
    Ran { ms, stdout, stderr }
}

/// A command that has nothing of the real environment but `PATH`.
pub fn bare(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
}

/// The program under test.
pub fn binary() -> PathBuf {
    let path = std::env::var_os("CONTEXT_LEDGER_BENCH_BINARY").unwrap_or(OWN_BINARY.into());
    std::path::absolute(path).unwrap()
}

/// `target/bench`, which holds everything that the benchmark makes.
pub fn workspace() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("bench");
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Builds F with the profile of the program under test, and gives it a new database.
pub fn build_floor() {
    if std::env::var_os(OTHER_FLOOR).is_none() {
        let profile = if cfg!(debug_assertions) {
            "dev"
        } else {
            "bench"
        };
        let mut build = Command::new(env!("CARGO"));
        build.args(["build", "--profile", profile, "--example", "floor"]);
        run(build.current_dir(source("")), "");
    }
    let database = rusqlite::Connection::open(workspace().join("floor.db")).unwrap();
    database
        .execute_batch("DROP TABLE IF EXISTS rows; CREATE TABLE rows (text TEXT)")
        .unwrap();
}

/// One run of F, in milliseconds.
pub fn floor() -> f64 {
    let own = Path::new(OWN_BINARY).with_file_name("examples/floor");
    let program = std::env::var_os(OTHER_FLOOR).unwrap_or(own.into());
    run(bare(program).arg(workspace().join("floor.db")), "").ms
}

/// Runs `round` once to warm the caches and then `rounds` times, and gives the median of each of
/// its timings.
pub fn medians(rounds: u16, round: impl FnMut(usize) -> Vec<f64>) -> Vec<f64> {
    let timings: Vec<_> = (0..=usize::from(rounds)).map(round).collect();
    let median = |column: usize| {
        let mut values: Vec<_> = timings[1..].iter().map(|round| round[column]).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    (0..timings[0].len()).map(median).collect()
}
