//! How full the context is, and what that calls for. No I/O.

pub mod activity;
pub mod handoff;
pub mod handoff_messages;
pub mod messages;
pub mod meter;
pub mod policy;
