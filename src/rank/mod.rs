//! Which cards matter. No I/O.

pub mod relevance;
pub mod score;
pub mod tuning;
