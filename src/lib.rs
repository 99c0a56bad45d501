//! Keeps a coding agent's decisions, constraints and requests across compactions, verbatim and
//! under a hard token cap.
//!
//! The `ledger` command and its hooks are the usual way in. A program that wants the same memory
//! uses [`ContextLedger`]:
//!
//! ```
//! use context_ledger::{ContextLedger, Kind};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # std::fs::create_dir(scratch.path().join(".git"))?;
//! # std::fs::write(scratch.path().join(".git/HEAD"), "")?;
//! # unsafe { std::env::set_var("XDG_DATA_HOME", scratch.path()) };
//! # let project = scratch.path();
//! let ledger = ContextLedger::open(project)?;
//! let card = ledger.add(Kind::Constraint, "Keep the v1 routes")?;
//! ledger.pin(card.id)?;
//!
//! let digest = ledger.digest(500)?;
//! assert!(digest.text.contains("Keep the v1 routes") && digest.tokens() <= 500);
//! # Ok(())
//! # }
//! ```
#![warn(missing_docs)]

// tests/cli/architecture.rs holds the order in which these may import each other.
mod browse;
mod card;
mod cli;
mod config;
mod digest;
mod environment;
mod error;
mod event;
mod files;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod harvest;
mod hook;
mod host;
mod install;
mod ledger;
mod mcp;
mod named;
mod project;
mod rank;
mod report;
mod store;
mod text;
mod time;
mod tombstone;
mod transcript;
mod window;

pub use card::{Author, Card, CardId, Kind, State};
#[doc(hidden)]
pub use cli::main;
pub use digest::Digest;
pub use error::{Error, Result};
pub use ledger::ContextLedger;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
