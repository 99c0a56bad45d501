//! `doctor` is never ok about a dead setup.
