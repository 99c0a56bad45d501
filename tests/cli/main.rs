//! Tests that run the real binary. They are one crate, so that they are linked once.

mod demo;
mod install;
mod install_commands;
mod support;
