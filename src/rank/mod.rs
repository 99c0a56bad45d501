//! Which cards and messages matter. No I/O.

pub mod dates;
pub mod excerpt;
pub mod instructions;
pub mod kinship;
pub mod passages;
pub mod question;
pub mod score;
pub mod tuning;
pub mod wanted;
pub mod weights;
