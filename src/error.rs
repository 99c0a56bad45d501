//! What can go wrong, each with its cause and a hint at the remedy.

use std::io;
use std::path::{Path, PathBuf};

use crate::card::CardId;

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. `Display` names the cause and [`Error::hint`] says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be used.
    #[error("cannot {action} {}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried, as a verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// What the system answered.
        source: io::Error,
    },
    /// Another process holds the database and does not let go.
    #[error("the ledger is locked by another process")]
    Busy,
    /// SQLite cannot make sense of the database.
    #[error("the ledger's database is damaged: {0}")]
    Damaged(String),
    /// The database can be read but not written, as in an agent's sandbox.
    #[error("cannot write to the ledger: its database is readonly")]
    ReadOnly,
    /// Any other failure of the database, such as a full disk.
    #[error("the ledger's database failed: {0}")]
    Database(String),
    /// A later release wrote the database. It is left untouched.
    #[error("the ledger has schema version {found}, newer than this release reads ({known})")]
    #[non_exhaustive]
    NewerSchema {
        /// The version in the file.
        found: u32,
        /// The newest version that this release reads.
        known: u32,
    },
    /// No card has this id.
    #[error("there is no card {0}")]
    NoCard(CardId),
    /// The assistant, or untrusted text, asked for a change that only the person can make.
    #[error("only the person can close or replace card {0}")]
    NotYours(CardId),
    /// The input was refused.
    #[error("{cause}")]
    #[non_exhaustive]
    Invalid {
        /// What is wrong with it.
        cause: String,
        /// What to do about it.
        hint: String,
    },
}

impl Error {
    pub(crate) fn invalid(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Invalid {
            cause: cause.into(),
            hint: hint.into(),
        }
    }

    /// One sentence that tells a person what to do next.
    pub fn hint(&self) -> &str {
        match self {
            Self::Io { .. } => "Check the path, its permissions and the free disk space.",
            Self::Busy => "Try again when the other process has ended.",
            Self::Damaged(_) => "Run `ledger doctor --repair`. It keeps the damaged file.",
            Self::ReadOnly => {
                "Check the permissions of the ledger's folder, or run this outside the sandbox."
            }
            Self::Database(_) => {
                "Check the free disk space and permissions, then run `ledger doctor`."
            }
            Self::NewerSchema { .. } => "Upgrade context-ledger. The database was not changed.",
            Self::NoCard(_) => "Run `ledger list --all` to see the ids.",
            Self::NotYours(_) => "Run `ledger retire` on it yourself.",
            Self::Invalid { hint, .. } => hint,
        }
    }
}

/// Adds the action and the path to an I/O error.
pub trait IoContext<T> {
    fn context(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn context(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io {
            action,
            path: path.to_owned(),
            source,
        })
    }
}
