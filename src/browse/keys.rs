//! What each key does in each mode.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::screen::{Mode, Screen};
use crate::card::Kind;
use crate::error::Result;

const SCROLLED_LINES: u16 = 8;

impl Mode {
    /// It fits in 80 columns.
    pub fn help(&self) -> &'static str {
        match self {
            Self::Searching => "type to search  ↑↓ move  Enter to the list  Esc clear or quit",
            Self::Choosing => {
                "p pin  d close  e edit  f forget  c new card  r review  u undo  / search  q quit"
            }
            Self::Reviewing => "↑↓ move  y do what it proposes  u undo  r or Esc back  q quit",
            Self::Editing { .. } => "Enter save  Esc cancel  ←→ Home End move  Ctrl-U clear",
            Self::Forgetting(_) => "y forget for good  any other key keeps it",
            Self::Picking { .. } => "↑↓ line  d decision  c constraint  t task  n note  Esc cancel",
        }
    }
}

impl Screen {
    pub fn press(&mut self, key: KeyEvent) -> Result<()> {
        self.notice.clear();
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            self.press_with_control(key.code);
            return Ok(());
        }
        match self.mode {
            Mode::Searching => self.search_with(key.code),
            Mode::Choosing => self.choose_with(key.code),
            Mode::Reviewing => self.review_with(key.code),
            Mode::Editing { .. } => self.edit_with(key.code),
            Mode::Picking { .. } => self.pick_with(key.code),
            Mode::Forgetting(_) => {
                self.mode = Mode::Choosing;
                if key.code == KeyCode::Char('y') {
                    self.forget()
                } else {
                    Ok(())
                }
            }
        }
    }

    /// A paste is text, and never keys.
    pub fn paste(&mut self, words: &str) {
        let line = crate::text::one_line(words);
        if let Mode::Editing { text, cursor, .. } = &mut self.mode {
            text.insert_str(*cursor, &line);
            *cursor += line.len();
        } else {
            if let Mode::Reviewing = self.mode {
                self.end_review();
            }
            self.mode = Mode::Searching;
            self.query.push_str(&line);
        }
    }

    fn press_with_control(&mut self, code: KeyCode) {
        match (code, &mut self.mode) {
            (KeyCode::Char('c'), _) => self.has_ended = true,
            (KeyCode::Char('u'), Mode::Searching) => self.query.clear(),
            (KeyCode::Char('u'), Mode::Editing { text, cursor, .. }) => {
                text.clear();
                *cursor = 0;
            }
            _ => {}
        }
    }

    fn search_with(&mut self, code: KeyCode) -> Result<()> {
        match code {
            KeyCode::Char(c) => self.query.push(c),
            KeyCode::Backspace => {
                self.query.pop();
            }
            KeyCode::Esc if !self.query.is_empty() => self.query.clear(),
            KeyCode::Enter | KeyCode::Tab => self.mode = Mode::Choosing,
            other => return self.choose_with(other),
        }
        Ok(())
    }

    fn choose_with(&mut self, code: KeyCode) -> Result<()> {
        self.catch_up()?;
        let last = self.rows.len().saturating_sub(1);
        match code {
            KeyCode::Up | KeyCode::Char('k') => self.place = self.place.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => self.place = last.min(self.place + 1),
            KeyCode::Home => self.place = 0,
            KeyCode::End => self.place = last,
            KeyCode::PageUp => self.scroll = self.scroll.saturating_sub(SCROLLED_LINES),
            KeyCode::PageDown | KeyCode::Char(' ') => {
                self.scroll = self.scroll.saturating_add(SCROLLED_LINES);
            }
            KeyCode::Char('/') | KeyCode::Tab => self.mode = Mode::Searching,
            KeyCode::Char('q') | KeyCode::Esc => self.has_ended = true,
            KeyCode::Char('p') => self.toggle_pin()?,
            KeyCode::Char('d') => self.toggle_closed()?,
            KeyCode::Char('e') => self.begin_edit()?,
            KeyCode::Char('f') => self.ask_to_forget()?,
            KeyCode::Char('c') => self.begin_picking()?,
            KeyCode::Char('r') => self.begin_review()?,
            KeyCode::Char('u') => self.undo()?,
            _ => {}
        }
        Ok(())
    }

    fn review_with(&mut self, code: KeyCode) -> Result<()> {
        match code {
            KeyCode::Char('y') => self.settle()?,
            KeyCode::Char('u') => {
                self.undo()?;
                self.begin_review()?;
            }
            KeyCode::Char('r') | KeyCode::Esc => self.end_review(),
            KeyCode::Char('/' | 'p' | 'd' | 'e' | 'f' | 'c') | KeyCode::Tab => {}
            moving => self.choose_with(moving)?,
        }
        Ok(())
    }

    fn edit_with(&mut self, code: KeyCode) -> Result<()> {
        let Mode::Editing { card, text, cursor } = &mut self.mode else {
            return Ok(());
        };
        let before = *cursor
            - text[..*cursor]
                .chars()
                .next_back()
                .map_or(0, char::len_utf8);
        let after = *cursor + text[*cursor..].chars().next().map_or(0, char::len_utf8);
        match code {
            KeyCode::Char(c) => {
                text.insert(*cursor, c);
                *cursor += c.len_utf8();
            }
            KeyCode::Backspace => {
                text.replace_range(before..*cursor, "");
                *cursor = before;
            }
            KeyCode::Delete => text.replace_range(*cursor..after, ""),
            KeyCode::Left => *cursor = before,
            KeyCode::Right => *cursor = after,
            KeyCode::Home => *cursor = 0,
            KeyCode::End => *cursor = text.len(),
            KeyCode::Esc => self.mode = Mode::Choosing,
            KeyCode::Enter => {
                let id = *card;
                let text = text.clone();
                self.save_edit(id, &text)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn pick_with(&mut self, code: KeyCode) -> Result<()> {
        let Mode::Picking { lines, place } = &mut self.mode else {
            return Ok(());
        };
        let line = lines[*place].clone();
        match code {
            KeyCode::Up | KeyCode::Char('k') => *place = place.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => *place = (*place + 1).min(lines.len() - 1),
            KeyCode::Char('d') => self.make_card(Kind::Decision, &line)?,
            KeyCode::Char('c') => self.make_card(Kind::Constraint, &line)?,
            KeyCode::Char('t') => self.make_card(Kind::Task, &line)?,
            KeyCode::Char('n') => self.make_card(Kind::Note, &line)?,
            KeyCode::Esc => self.mode = Mode::Choosing,
            _ => {}
        }
        Ok(())
    }
}
