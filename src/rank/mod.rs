//! Which cards and messages matter. No I/O.

pub mod dates;
pub mod excerpt;
pub mod kinship;
pub mod passages;
pub mod question;
pub mod relevance;
pub mod score;
pub mod tuning;
