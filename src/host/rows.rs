//! A conversation that its host keeps in a database.
//!
//! Its rows stand in for a transcript's lines, and their keys for offsets, so that the same cursor,
//! reader and meter serve both. The row with the key 0 is the conversation's header.

use std::io;

use crate::time::Time;

pub struct Row {
    pub key: u64,
    /// A JSON object, for the host's [`Reader`](super::Reader).
    pub record: String,
}

pub trait Rows: Send + Sync {
    /// One past the key of the last row that the host has finished writing.
    fn end(&self) -> u64;

    fn modified(&self) -> Time;

    /// Whether the conversation has ever been in another folder.
    fn has_moved(&self) -> io::Result<bool>;

    /// The first finished row whose key is `key` or more.
    fn first_from(&self, key: u64) -> io::Result<Option<Row>>;

    /// The last finished row whose key is less than `key`.
    fn last_before(&self, key: u64) -> io::Result<Option<Row>>;

    /// The host's id of that row. It changes when the row is taken back.
    fn id_before(&self, key: u64) -> io::Result<String>;
}
