//! `ledger browse`: one screen on which to search, read and change the ledger.
//!
//! Each key does its work and ends, so no lock is held while the screen waits.

mod actions;
mod keys;
mod screen;
mod view;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyEventKind,
};
use ratatui::crossterm::execute;

use self::screen::{Mode, Screen};
use crate::error::{IoContext, Result};
use crate::ledger::ContextLedger;

/// After so long without a key, the person is reading.
const AT_REST: Duration = Duration::from_millis(150);
/// How often the screen looks whether a signal has asked it to end.
const SIGNAL_POLL: Duration = Duration::from_millis(200);

pub fn run(ledger: ContextLedger, query: String) -> Result<()> {
    ledger.archive_keeper().freshen(|_| {})?;
    let mut screen = Screen::new(ledger.following_the_clock(), query)?;
    let is_ended = Arc::new(AtomicBool::new(false));
    for &signal in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register(signal, Arc::clone(&is_ended))
            .context("watch", "signals".as_ref())?;
    }
    // It also sets a panic hook that restores the terminal.
    let outcome = ratatui::try_init().and_then(|mut terminal| {
        // An old Windows console cannot mark a paste.
        let _ = execute!(io::stdout(), EnableBracketedPaste);
        serve(&mut terminal, &mut screen, &is_ended)
    });
    let _ = execute!(io::stdout(), DisableBracketedPaste);
    ratatui::restore();
    outcome.context("use", "the terminal".as_ref())
}

fn serve(
    terminal: &mut DefaultTerminal,
    screen: &mut Screen,
    is_ended: &AtomicBool,
) -> io::Result<()> {
    while !screen.has_ended {
        // Keys that wait already share one search and one drawing.
        if !event::poll(Duration::ZERO)? {
            screen.attempt(Screen::catch_up);
            terminal.draw(|frame| view::draw(frame, screen))?;
            if !event::poll(AT_REST)? && screen.look_up_work().unwrap_or(false) {
                terminal.draw(|frame| view::draw(frame, screen))?;
            }
        } else if let Mode::Forgetting(_) = screen.mode {
            // A key that came before the question was on the screen is no answer to it.
            screen.mode = Mode::Choosing;
        }
        while !event::poll(SIGNAL_POLL)? {
            if is_ended.load(Ordering::Relaxed) {
                return Ok(());
            }
        }
        match event::read()? {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                screen.attempt(|screen| screen.press(key));
            }
            Event::Paste(words) => screen.paste(&words),
            _ => {}
        }
    }
    Ok(())
}
