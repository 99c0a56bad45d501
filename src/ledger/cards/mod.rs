//! Writing cards.

mod edit;
pub mod findings;
mod import;
pub mod life_cycle;
pub mod portable;
#[cfg(test)]
mod tests;
