//! The work behind `curate`, `tune` and `doctor`.

pub mod curate;
pub mod delivery;
mod health;
pub mod repair;
pub mod rounds;
mod tune;
