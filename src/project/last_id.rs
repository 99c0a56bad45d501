//! The highest id that a database has given a card, in a file beside it.
//!
//! By this a database that was emptied or deleted is told from a new one, and gives no id twice.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::files;

/// Of the largest number. The file is overwritten in place, which spares the disk a flush.
const DIGITS: usize = 19;

pub fn path(database: &Path) -> PathBuf {
    database.with_extension("last-id")
}

/// 0 if none is known.
pub fn read(database: &Path) -> i64 {
    let text = files::read_text(&path(database), 2 * DIGITS as u64);
    let number = text.ok().flatten().and_then(|it| it.trim().parse().ok());
    number.unwrap_or(0)
}

/// A failure costs nothing unless the database is lost too.
pub fn raise(database: &Path, id: i64) {
    if id > read(database)
        && let Ok(mut file) = files::private().write(true).open(path(database))
    {
        let _ = file.write_all(format!("{id:DIGITS$}").as_bytes());
    }
}
