//! Draws the screen. All that people wrote passes through `text::one_line` or `text::visible`, so
//! none of it can steer the terminal.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders, List, ListState, Padding, Paragraph, Wrap};

use super::screen::{Mode, Row, Screen};
use crate::card::{Card, State};
use crate::text;

const BAR_CELLS: u64 = 20;
/// No row shows more.
const ROW_CHARS: usize = 200;

pub fn draw(frame: &mut Frame, screen: &Screen) {
    let line = Constraint::Length(1);
    let [top, middle, budget, bottom] =
        Layout::vertical([line, Constraint::Fill(1), line, line]).areas(frame.area());
    let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).areas(middle);

    let search = Line::from(vec!["Search: ".bold(), text::visible(&screen.query).into()]);
    if matches!(screen.mode, Mode::Searching) {
        frame.set_cursor_position((
            (search.width() as u16).min(top.width.saturating_sub(1)),
            top.y,
        ));
    }
    frame.render_widget(search, top);
    draw_rows(frame, screen, left);
    draw_detail(frame, screen, right);
    frame.render_widget(budget_line(screen), budget);
    let last = match &screen.mode {
        Mode::Forgetting(question) => format!("{question} y/n").red().bold(),
        _ if !screen.notice.is_empty() => text::one_line(&screen.notice).into_owned().bold(),
        mode => mode.help().dim(),
    };
    frame.render_widget(last, bottom);
}

fn draw_rows(frame: &mut Frame, screen: &Screen, area: Rect) {
    let block = Block::new().borders(Borders::TOP | Borders::BOTTOM);
    if screen.rows.is_empty() {
        let words = match screen.mode {
            Mode::Reviewing => "Nothing needs a decision.",
            _ if screen.query.is_empty() => "No cards yet.",
            _ => "Nothing matches.",
        };
        frame.render_widget(Paragraph::new(words).block(block), area);
        return;
    }
    let shown = |words: &str| {
        Line::from(format!(
            "  {}",
            text::one_line(text::head(words, 4 * ROW_CHARS))
        ))
    };
    let row = |row: &Row| match row {
        Row::Card(card) => Text::from(vec![card_heading(card, screen), shown(&card.text)]),
        Row::Matter(matter, _) => Text::from(vec![
            matter.reason.name().bold().into(),
            shown(&matter.text),
        ]),
        Row::Turn(turn) => Text::from(vec![
            Line::from(vec![
                turn.id.clone().bold(),
                format!(" changed it on {}", turn.time.local_date()).dim(),
            ]),
            shown(turn.request.as_ref().map_or(&turn.title, |it| &it.text)),
        ]),
        Row::Hit(hit) => {
            let heading = Line::from(vec![
                hit.id.to_string().bold(),
                format!(" {} {}", hit.speaker(), hit.time.local_date()).dim(),
            ]);
            // The row is narrow, so it starts a few words before the match.
            let first = hit.excerpt.matches.first().map_or(0, |place| place.start);
            let start = hit.excerpt.text[..first]
                .rmatch_indices(' ')
                .nth(2)
                .map_or(0, |(at, _)| at);
            Text::from(vec![heading, shown(&hit.excerpt.text[start..])])
        }
    };
    let list = List::new(screen.rows.iter().map(row))
        .block(block)
        .highlight_style(Style::new().reversed());
    frame.render_stateful_widget(
        list,
        area,
        &mut ListState::default().with_selected(Some(screen.place)),
    );
}

fn card_heading(card: &Card, screen: &Screen) -> Line<'static> {
    let standing = match card.state {
        State::Live if screen.hot.contains(&card.id) => " hot".green(),
        State::Live if card.pinned => " spilled".red(),
        State::Live => "".into(),
        closed => format!(" {closed}").dim(),
    };
    Line::from(vec![
        card.id.to_string().bold(),
        format!(" {}", card.kind.noun()).cyan(),
        if card.pinned { " pinned" } else { "" }.yellow(),
        if card.trusted { "" } else { " untrusted" }.red(),
        standing,
    ])
}

fn lines_of(words: &str) -> Vec<Line<'static>> {
    text::visible(words)
        .lines()
        .map(|line| Line::from(line.replace('\t', "    ")))
        .collect()
}

fn draw_detail(frame: &mut Frame, screen: &Screen, area: Rect) {
    let block = Block::new()
        .borders(Borders::ALL ^ Borders::RIGHT)
        .padding(Padding::left(1));
    let (title, lines, scroll) = match &screen.mode {
        Mode::Editing { card, text, cursor } => {
            let flat = |words: &str| Span::from(words.replace(['\n', '\t'], " "));
            let line = Line::from(vec![
                flat(&text[..*cursor]),
                "▏".bold().yellow(),
                flat(&text[*cursor..]),
            ]);
            let row =
                text[..*cursor].chars().count() / usize::from(area.width.saturating_sub(8).max(1));
            (
                format!(" Edit {card} "),
                vec![line],
                (row as u16).saturating_sub(area.height / 2),
            )
        }
        Mode::Picking { lines, place } => {
            let line = |(at, line): (usize, &String)| {
                let line = Line::from(format!("- {}", text::one_line(line)));
                if at == *place { line.reversed() } else { line }
            };
            (
                " Make a card of ".into(),
                lines
                    .iter()
                    .enumerate()
                    .skip(place.saturating_sub(2))
                    .map(line)
                    .collect(),
                0,
            )
        }
        Mode::Reviewing => (" To decide ".into(), matter(screen), screen.scroll),
        _ => (" Exchange ".into(), exchange(screen), screen.scroll),
    };
    let paragraph = Paragraph::new(lines)
        .wrap(Wrap { trim: false })
        .scroll((scroll, 0));
    frame.render_widget(paragraph.block(block.title(title)), area);
}

fn card_lines(card: &Card) -> Vec<Line<'static>> {
    let heading = format!(
        "{} {} {}",
        card.id,
        card.author,
        card.last_said.local_date()
    );
    let mut lines = vec![heading.bold().into()];
    lines.extend(lines_of(&card.with_sentence()));
    lines.push(Line::default());
    lines
}

fn matter(screen: &Screen) -> Vec<Line<'static>> {
    let Some(Row::Matter(matter, cards)) = screen.row() else {
        return Vec::new();
    };
    let mut lines = lines_of(&format!("{}\ny runs: {}\n\n", matter.text, matter.command));
    lines.extend(cards.iter().flat_map(card_lines));
    lines
}

fn exchange(screen: &Screen) -> Vec<Line<'static>> {
    let shown = &screen.shown;
    let mut lines = shown.card.as_ref().map(card_lines).unwrap_or_default();
    if let Some(work) = shown
        .conversation
        .as_ref()
        .and_then(|it| screen.work.get(&it.session))
        && !work.is_empty()
    {
        lines.extend(work.iter().map(|line| Line::from(line.clone()).dim()));
        lines.push(Line::default());
    }
    // A hit can stand far down in its exchange, so only the prompt goes before it.
    let focus = shown
        .messages
        .iter()
        .position(|message| Some(message.id) == shown.focus)
        .unwrap_or(0);
    for (place, message) in shown.messages.iter().enumerate() {
        let is_the_card = shown
            .card
            .as_ref()
            .is_some_and(|card| card.text == message.text);
        if place > 0 && place < focus || is_the_card {
            continue;
        }
        let heading = format!(
            "{} {} {}",
            message.id,
            message.speaker(),
            message.time.minute()
        );
        lines.push(
            if place == focus {
                heading.magenta().bold()
            } else {
                heading.dim()
            }
            .into(),
        );
        let limit = if place < focus { ROW_CHARS } else { usize::MAX };
        lines.extend(lines_of(&text::cut_chars(&message.text, limit)));
        lines.push(Line::default());
    }
    lines
}

fn budget_line(screen: &Screen) -> Line<'static> {
    let stats = &screen.stats;
    let filled = (stats.digest_tokens * BAR_CELLS)
        .div_ceil(stats.budget)
        .min(BAR_CELLS);
    let spill = match stats.pins_over_budget {
        0 => "".into(),
        pins => format!(", {pins} spilled").red().bold(),
    };
    Line::from(vec![
        "█".repeat(filled as usize).green(),
        "░".repeat((BAR_CELLS - filled) as usize).dim(),
        format!(
            " {} of {} tokens, {} hot, {} pinned",
            stats.digest_tokens, stats.budget, stats.hot, stats.pins
        )
        .into(),
        spill,
    ])
}
