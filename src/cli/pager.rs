//! Long output goes through the person's pager, as git's does.

use std::io::{self, IsTerminal, Write};
use std::process::{Child, Command, Stdio};

use anstream::AutoStream;

use super::output;
use crate::environment::Environment;
use crate::error::{IoContext, Result};

/// Quit if it fits on one screen, keep colours, and leave the text on the screen.
const LESS_OPTIONS: &str = "FRX";

pub fn page(text: &str, env: &Environment) -> Result<()> {
    let pager = if io::stdout().is_terminal() {
        start(env)
    } else {
        None
    };
    let Some(mut pager) = pager else {
        return output::styled(text);
    };
    if let Some(input) = pager.stdin.take() {
        let input: Box<dyn Write> = Box::new(input);
        // The person may quit before the end.
        let _ = writeln!(
            AutoStream::new(input, AutoStream::choice(&io::stdout())),
            "{text}"
        );
    }
    pager.wait().context("run", "the pager".as_ref())?;
    Ok(())
}

/// `None` if `PAGER` is empty or names no program that starts.
fn start(env: &Environment) -> Option<Child> {
    let words = shlex::split(env.vars.get("PAGER").map_or("less", String::as_str))?;
    let (program, arguments) = words.split_first()?;
    Command::new(program)
        .args(arguments)
        .env("LESS", env.var("LESS").unwrap_or(LESS_OPTIONS))
        .stdin(Stdio::piped())
        .spawn()
        .ok()
}
