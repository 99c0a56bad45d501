//! Finds the binary that the settings should name.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use crate::environment::{APP, Environment};
use crate::error::{Error, IoContext, Result};

/// The binary for people. An accounting program has the same name, so we never look for it on PATH.
pub const SHORT_NAME: &str = "ledger";

#[derive(Clone, Debug)]
pub struct Program {
    /// Absolute, with forward slashes.
    pub path: String,
    /// Whether plain `context-ledger` runs it.
    pub on_path: bool,
}

impl Program {
    /// The kept copy if there is to be one, else `context-ledger` beside the running binary, else
    /// the running binary.
    pub fn find(env: &Environment) -> Result<Self> {
        let running = running()?;
        let sibling = running.with_file_name(format!("{APP}{EXE_SUFFIX}"));
        let real = match super::kept_copy::place(env) {
            Some(kept) => kept,
            None if is_executable(&sibling) => sibling,
            None => running,
        };
        // A package manager's link on PATH outlives the versioned folder that it points into.
        let linked = on_path(APP, env).filter(|found| {
            dunce::canonicalize(found)
                .is_ok_and(|found| dunce::canonicalize(&real).is_ok_and(|real| found == real))
        });
        let path = linked.as_ref().unwrap_or(&real);
        let text = path.to_str().ok_or_else(|| {
            let cause = format!(
                "the path {} is not UTF-8, so settings cannot hold it",
                path.display()
            );
            Error::invalid(cause, "Move the program to another folder.")
        })?;
        Ok(Self {
            path: text.replace(MAIN_SEPARATOR, "/"),
            on_path: linked.is_some()
                || super::kept_copy::place(env).is_some() && has_lasting_launcher(env),
        })
    }
}

/// `npm install --global` leaves one on `PATH`. `npx` and `uvx` put theirs there for one run.
fn has_lasting_launcher(env: &Environment) -> bool {
    on_path(APP, env).is_some_and(|found| !super::kept_copy::is_transient(&found, env))
}

pub fn running() -> Result<PathBuf> {
    std::env::current_exe().context("find", Path::new(APP))
}

pub fn on_path(name: &str, env: &Environment) -> Option<PathBuf> {
    let folders = std::env::split_paths(env.var("PATH").or(env.var("Path"))?)
        .filter(|folder| folder.is_absolute());
    // On Windows npm's commands are scripts.
    let endings: &[&str] = if cfg!(windows) {
        &[".exe", ".cmd", ".bat"]
    } else {
        &[""]
    };
    folders
        .flat_map(|folder| {
            endings
                .iter()
                .map(move |ending| folder.join(format!("{name}{ending}")))
        })
        .find(|path| is_executable(path))
}

/// Whether a shell would find the program that a command names.
pub fn exists(program: &Path, env: &Environment) -> bool {
    match (program.strip_prefix("~"), &env.home) {
        (Ok(below), Some(home)) => is_executable(&home.join(below)),
        _ if program.components().count() == 1 => {
            on_path(&program.to_string_lossy(), env).is_some()
        }
        _ => is_executable(program),
    }
}

fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&file) & 0o111 == 0 {
            return false;
        }
        file.is_file() && file.len() > 0
    })
}
