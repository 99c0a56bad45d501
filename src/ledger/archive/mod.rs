//! The archive: every message of the person and the main assistant, verbatim.

mod habits;
pub mod reading;
mod reminders;
pub mod upkeep;

pub use self::reading::Archive;
pub use self::upkeep::Keeper;
