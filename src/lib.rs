//! Keeps a coding agent's decisions, constraints and requests across compactions.

mod card;
mod environment;
mod error;
mod files;
mod host;
mod install;
mod secrets;
mod text;
mod time;
mod tokens;

pub use card::{Author, Card, CardId, Kind, State};
pub use error::{Error, Result};
