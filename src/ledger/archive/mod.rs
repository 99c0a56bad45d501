//! The archive: every message of the person and the main assistant, verbatim.

pub mod archivist;
mod backlog;
pub mod reading;
mod reminders;
pub mod search;
pub mod upkeep;
