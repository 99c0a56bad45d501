//! A ledger in the git folder: one that has to stay there, or one that an earlier release left.

use std::path::{Path, PathBuf};

use super::{DATABASE, known_transcripts, last_id, pointer, registry};
use crate::environment::{APP, Environment};
use crate::error::Result;
use crate::{files, host};

/// It holds the git folder's inode, which a mount keeps and a copy does not.
pub(super) const MARK: &str = "stays-here";
const CONTAINER_FILES: [&str; 2] = ["/.dockerenv", "/run/.containerenv"];
const PASSING_FILE_SYSTEMS: [&str; 3] = ["overlay", "fuse.fuse-overlayfs", "tmpfs"];

pub fn folder(common_dir: &Path) -> PathBuf {
    common_dir.join(APP)
}

fn inode(_common_dir: &Path) -> String {
    #[cfg(target_os = "linux")]
    if let Ok(folder) = _common_dir.metadata() {
        return std::os::unix::fs::MetadataExt::ino(&folder).to_string();
    }
    String::new()
}

/// Whether it was marked to stay in this very repository.
pub fn stays(common_dir: &Path, env: &Environment) -> bool {
    let folder = folder(common_dir);
    // Other systems run a container in a virtual machine, which has inodes of its own.
    pointer(&folder.join(MARK)).is_some_and(|mark| {
        !cfg!(target_os = "linux") || mark == inode(common_dir) || registry::lists(&folder, env)
    })
}

pub fn mark(common_dir: &Path) -> Result<()> {
    let (folder, inode) = (folder(common_dir), inode(common_dir));
    let mark = pointer(&folder.join(MARK));
    if mark.is_none_or(|mark| mark != inode && !inode.is_empty()) {
        files::create_private_dir(&folder)?;
        files::replace(&folder.join(MARK), inode.as_bytes())?;
    }
    Ok(())
}

pub fn holds_ledger(folder: &Path) -> bool {
    let database = folder.join(DATABASE);
    database.exists() || last_id::path(&database).exists()
}

/// Whether an earlier release left it there for this person. Any other came with a copy.
pub fn is_own(folder: &Path, env: &Environment) -> bool {
    if !folder.is_dir() || folder.join(MARK).exists() {
        return false;
    }
    if !holds_ledger(folder) || registry::lists(folder, env) {
        return true;
    }
    let of_hosts = host::ALL.iter();
    let of_hosts = of_hosts.flat_map(|host| host.transcript_folders(Path::new(""), env));
    let places: Vec<_> = of_hosts
        .map(|it| it.parent)
        .chain(env.home.clone())
        .collect();
    known_transcripts::newest_in(folder, usize::MAX)
        .iter()
        .filter_map(|known| known.transcript.parent())
        .any(|place| places.iter().any(|own| place.starts_with(own)) && place.exists())
}

/// Whether the data folder goes with this container, while the repository is mounted in.
pub fn outlives_home(common_dir: &Path, data_dir: &Path) -> bool {
    let Ok(table) = std::fs::read("/proc/self/mountinfo") else {
        return false;
    };
    let table = String::from_utf8_lossy(&table);
    let real = data_dir
        .ancestors()
        .find_map(|it| dunce::canonicalize(it).ok());
    let [Some((home, file_system)), Some((repository, _))] =
        [&real.unwrap_or_default(), common_dir].map(|path| mount_of(path, &table))
    else {
        return false;
    };
    let is_container = PASSING_FILE_SYSTEMS.contains(&file_system)
        || CONTAINER_FILES.iter().any(|it| Path::new(it).exists());
    is_container && home == "/" && repository != "/"
}

/// The mount point above a path, and its file system. See proc_pid_mountinfo(5).
fn mount_of<'a>(path: &Path, table: &'a str) -> Option<(String, &'a str)> {
    let mount = |line: &'a str| {
        let (place, source) = line.split_once(" - ")?;
        let point = place.split(' ').nth(4)?.replace("\\040", " ");
        Some((point, source.split(' ').next()?))
    };
    let mounts = table.lines().filter_map(mount);
    mounts
        .filter(|(point, _)| path.starts_with(point))
        .max_by_key(|(point, _)| point.len())
}
