//! Which cards and messages matter. No I/O.

pub mod dates;
pub mod excerpt;
pub mod holders;
pub mod instructions;
pub mod kinship;
pub mod language;
pub mod literal;
pub mod passages;
pub mod question;
pub mod score;
pub mod tuning;
pub mod typos;
pub mod wanted;
pub mod weights;
