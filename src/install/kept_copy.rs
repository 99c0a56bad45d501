//! A copy of the program in the person's data folder, for hooks to name when ours lies in a package
//! manager's cache. `npx` and `uvx` clear theirs, and `node_modules` goes with a version of Node.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::program;
use crate::environment::{APP, Environment};
use crate::error::{IoContext, Result};
use crate::files::{self, Draft};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Whether a program at `path` may be gone tomorrow.
pub fn is_transient(path: &Path, env: &Environment) -> bool {
    let is_cache = |name: &str| {
        ["node_modules", ".cache", "Caches"].contains(&name)
            || ["archive-v", "environments-v"]
                .iter()
                .any(|start| name.starts_with(start))
    };
    let named = ["XDG_CACHE_HOME", "UV_CACHE_DIR"]
        .into_iter()
        .filter_map(|name| env.var(name));
    path.iter().filter_map(|name| name.to_str()).any(is_cache)
        || named.into_iter().any(|cache| path.starts_with(cache))
}

/// Where the copy of the running program belongs, if it needs one.
pub fn place(env: &Environment) -> Option<PathBuf> {
    let folder = env.data_dir.as_ref()?.join("bin");
    is_transient(&program::running().ok()?, env).then(|| folder.join(format!("{APP}{EXE_SUFFIX}")))
}

/// Makes the copy, if the running program needs one.
pub fn keep(env: &Environment) -> Result<()> {
    match place(env) {
        Some(place) => copy_to(&place),
        None => Ok(()),
    }
}

/// Puts the running program at `place`, unless the copy there is of this release or a later one.
fn copy_to(place: &Path) -> Result<()> {
    let stamp = place.with_file_name("version");
    let numbers = |version: &str| {
        Vec::from_iter(
            version
                .trim()
                .split(['.', '-'])
                .map_while(|part| part.parse::<u64>().ok()),
        )
    };
    // The stamp's second line is the copy's length, by which one that was cut short is known.
    let stamped = fs::read_to_string(&stamp).unwrap_or_default();
    let (version, length) = stamped.split_once('\n').unwrap_or((&stamped, ""));
    let is_whole = place
        .metadata()
        .is_ok_and(|copy| match length.trim().parse::<u64>() {
            Ok(length) => copy.len() == length,
            Err(_) => copy.len() > 0,
        });
    if is_whole && numbers(version) >= numbers(VERSION) {
        return Ok(());
    }
    files::create_private_dir(place.parent().unwrap_or(place))?;
    let running = program::running()?;
    let copy = || {
        let mut source = fs::File::open(&running)?;
        let mut draft = Draft::beside(place)?;
        io::copy(&mut source, draft.file())?;
        draft
            .file()
            .set_permissions(source.metadata()?.permissions())?;
        draft.sync()?;
        // Windows lets a running program be renamed, and not replaced.
        if cfg!(windows) && place.exists() {
            fs::rename(place, place.with_extension("old"))?;
        }
        draft.replace(place)
    };
    copy().context("write", place)?;
    let length = place.metadata().context("read", place)?.len();
    files::replace(&stamp, format!("{VERSION}\n{length}").as_bytes())
}

/// After the package has been upgraded, brings the hooks' copy up to it, before any ledger is
/// migrated beyond what they know.
pub fn refresh(env: &Environment) -> Result<()> {
    match place(env) {
        Some(place) if place.exists() => copy_to(&place),
        _ => Ok(()),
    }
}
