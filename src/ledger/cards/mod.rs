//! Writing cards.

pub mod edit;
pub mod findings;
mod import;
pub mod life_cycle;
pub mod portable;
pub mod selection;
#[cfg(test)]
mod tests;
