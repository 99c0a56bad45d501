//! Tests that run the real binary. They are one crate, so that they are linked once.

mod architecture;
mod capture;
mod codex;
mod codex_gemini;
mod corpus;
mod demo;
mod gemini;
mod handoff;
mod install;
mod install_commands;
mod ledger_cases;
mod life_cycle;
mod meter;
mod properties;
mod recall_quality;
mod report;
mod rescue;
mod search;
mod sharing;
mod support;
mod terminal;
mod upkeep;
