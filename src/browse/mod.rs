//! `ledger browse`: one screen on which to search, read and change the ledger.
//!
//! Each key does its work and ends, so no lock is held while the screen waits.

mod actions;
mod keys;
mod screen;
mod view;

use std::io;
use std::time::Duration;

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};

use self::screen::Screen;
use crate::error::{IoContext, Result};
use crate::ledger::ContextLedger;

pub fn run(ledger: ContextLedger) -> Result<()> {
    ledger.archive_keeper().freshen(|_| {})?;
    let mut screen = Screen::new(ledger.following_the_clock())?;
    // It also sets a panic hook that restores the terminal.
    let outcome = ratatui::try_init().and_then(|mut terminal| serve(&mut terminal, &mut screen));
    ratatui::restore();
    outcome.context("use", "the terminal".as_ref())
}

fn serve(terminal: &mut DefaultTerminal, screen: &mut Screen) -> io::Result<()> {
    while !screen.has_ended {
        // Keys that wait already, as those of a paste, share one search and one drawing.
        if !event::poll(Duration::ZERO)? {
            screen.attempt(Screen::catch_up);
            terminal.draw(|frame| view::draw(frame, screen))?;
        }
        if let Event::Key(key) = event::read()?
            && key.kind != KeyEventKind::Release
        {
            screen.attempt(|screen| screen.press(key));
        }
    }
    Ok(())
}
