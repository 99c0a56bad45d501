//! Reading and changing cards.

pub mod edit;
mod export;
pub mod findings;
mod import;
pub mod portable;
pub mod selection;

use self::edit::Editor;
pub use self::selection::Catalog;
