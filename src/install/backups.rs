//! What an install remembers for the uninstall: a backup of each settings file, and a mark for
//! each file and folder that it created.
//!
//! They lie in the user's data directory. Beside the settings they would get committed, and
//! settings can hold keys.

use std::fs;
use std::path::{Path, PathBuf};

use super::plan::{self, Plan};
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::text;

pub struct Records {
    folder: PathBuf,
}

impl Records {
    pub fn new(env: &Environment) -> Result<Self> {
        let data = env
            .data_dir
            .as_ref()
            .ok_or_else(|| Error::invalid("there is no home directory", "Set HOME."))?;
        Ok(Self {
            folder: data.join("backups"),
        })
    }

    /// The backup of `file` for the install that `owner` names. Installs can share a file.
    pub fn backup(&self, file: &Path, owner: &str) -> PathBuf {
        self.record(
            &[file.as_os_str().as_encoded_bytes(), owner.as_bytes()],
            file,
            "bak",
        )
    }

    fn mark(&self, path: &Path) -> PathBuf {
        self.record(&[path.as_os_str().as_encoded_bytes()], path, "created")
    }

    fn record(&self, key: &[&[u8]], path: &Path, extension: &str) -> PathBuf {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.folder.join(format!(
            "{:016x}-{}.{extension}",
            text::fingerprint(key),
            text::head(&name, 64)
        ))
    }

    pub fn was_created(&self, path: &Path) -> bool {
        self.mark(path).exists()
    }

    /// Plans to mark `path` and the folders above it, as far as they do not exist yet.
    pub fn mark_new(&self, path: &Path, plan: &mut Plan) -> Result<()> {
        let below = path.join("any");
        if !path.exists() {
            self.mark_own_folders(plan)?;
        }
        self.mark_missing(&below, plan)
    }

    pub fn mark_own_folders(&self, plan: &mut Plan) -> Result<()> {
        self.mark_missing(&self.folder, plan)
    }

    fn mark_missing(&self, folder: &Path, plan: &mut Plan) -> Result<()> {
        for new in plan::missing_folders(folder) {
            plan.put(&self.mark(new), Some(""), true)?;
        }
        Ok(())
    }

    /// Removes `path` and the folders above it, as far as we created them and they are empty or
    /// gone. A mark that stays behind does no harm, so failures are passed over.
    pub fn tidy(&self, path: &Path) {
        for folder in path.ancestors().filter(|folder| self.was_created(folder)) {
            let _ = fs::remove_dir(folder);
            if !folder.exists() {
                let _ = fs::remove_file(self.mark(folder));
            }
        }
    }

    /// Removes the records' own folders once they hold nothing but the marks of those folders.
    pub fn close(&self) {
        let own = Vec::from_iter(
            self.folder
                .ancestors()
                .skip(1)
                .filter(|folder| self.was_created(folder)),
        );
        if fs::read_dir(&self.folder).is_ok_and(|entries| entries.count() == own.len()) {
            let _ = fs::remove_dir_all(&self.folder);
            for folder in own {
                let _ = fs::remove_dir(folder);
            }
        }
    }
}
