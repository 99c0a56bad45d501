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

// A module imports only from its own group and those above it. tests/cli/architecture.rs checks that.

// Words of the domain.
mod card;
mod environment;
mod error;
mod own_text;
mod secrets;
mod terms;
mod text;
mod time;
mod tokens;

// Hosts.
mod host;

// Rules.
mod activity;
mod config;
mod exchange;
mod handoff;
mod harvest;
mod meter;
mod relevance;
mod rounds;
mod score;

// Decisions.
mod conversation_state;
mod digest;
mod policy;
mod tuning;

// Storage.
mod digest_file;
mod files;
mod git;
mod known_transcripts;
mod log;
mod project;
mod store;
mod transcript;
mod worktree;

// Engine.
mod install;
mod ledger;
mod report;

// Entry points.
mod cli;
#[cfg(fuzzing)]
pub mod fuzzing;
mod hook;
mod mcp;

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
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
