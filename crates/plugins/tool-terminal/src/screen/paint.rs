//! Draws a screen on a person's terminal.
//!
//! The program's own bytes never get there. That terminal would answer its queries a second time,
//! and would let it set the clipboard.

use std::fmt::Write;

use avt::{Cell, Color, Pen};

use super::{Screen, Size};

/// Remembers what one person's terminal shows, so as to send only what changes.
#[derive(Default)]
pub(crate) struct Painter {
    /// The size of the person's terminal, if they have given it.
    window: Option<Size>,
    rows: Vec<String>,
    cursor_and_modes: String,
    has_begun: bool,
}

impl Painter {
    /// Undoes the modes that a frame may have set.
    pub(crate) const RESET: &[u8] = b"\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1l\x1b[?2004l";

    pub(crate) fn set_window(&mut self, size: Size) {
        *self = Self { window: Some(size), has_begun: self.has_begun, ..Self::default() };
    }

    /// What makes the terminal show `screen`. It is empty if nothing has changed.
    pub(crate) fn frame(&mut self, screen: &Screen) -> String {
        let window = self.window.unwrap_or(screen.size());
        let (height, width) = (usize::from(window.rows), usize::from(window.columns));
        let mut frame = String::new();
        if !std::mem::replace(&mut self.has_begun, true) {
            // What the person had on their screen goes to their scrollback.
            frame = "\n".repeat(height);
        }
        let (row, column) = screen.cursor();
        let top = row.saturating_sub(height);
        let mut visible = screen.grid.screen().visible_rows().skip(top);
        for index in 0..height {
            let cells = visible.next().map_or(&[][..], avt::Row::cells);
            let painted = paint_row(screen, &cells[..width.min(cells.len())]);
            if self.rows.get(index) != Some(&painted) {
                write!(frame, "\x1b[{}H\x1b[0m\x1b[K{painted}", index + 1).ok();
                self.rows.resize(self.rows.len().max(index + 1), String::new());
                self.rows[index] = painted;
            }
        }

        let mut cursor_and_modes = format!("\x1b[0m\x1b[{};{column}H", row - top);
        let grid = &screen.grid;
        let modes = [
            (1, grid.cursor_key_app_mode()),
            (7, true),
            (25, grid.cursor().visible),
            (2004, screen.takes_pastes()),
        ];
        for (mode, is_on) in modes {
            write!(cursor_and_modes, "\x1b[?{mode}{}", if is_on { 'h' } else { 'l' }).ok();
        }
        if frame.is_empty() && cursor_and_modes == self.cursor_and_modes {
            return frame;
        }
        self.cursor_and_modes = cursor_and_modes;
        // Without wrapping, a character that their terminal makes wider cannot spill over.
        format!("\x1b[?25l\x1b[?7l{frame}{}", self.cursor_and_modes)
    }
}

fn paint_row(screen: &Screen, cells: &[Cell]) -> String {
    let len = cells.iter().rposition(|cell| *cell != Cell::default()).map_or(0, |last| last + 1);
    let runs = cells[..len].chunk_by(|left, right| left.pen() == right.pen());
    runs.flat_map(|run| [style(run[0].pen()), screen.clusters.text(run)]).collect()
}

fn style(pen: &Pen) -> String {
    let mut style = String::from("\x1b[0");
    let attributes = [
        (pen.is_bold(), ";1"),
        (pen.is_faint(), ";2"),
        (pen.is_italic(), ";3"),
        (pen.is_underline(), ";4"),
        (pen.is_blink(), ";5"),
        (pen.is_inverse(), ";7"),
        (pen.is_strikethrough(), ";9"),
    ];
    style.extend(attributes.into_iter().filter_map(|(is_set, code)| is_set.then_some(code)));
    for (color, base) in [(pen.foreground(), 30), (pen.background(), 40)] {
        match color {
            None => Ok(()),
            Some(Color::Indexed(index @ ..8)) => write!(style, ";{}", base + index),
            Some(Color::Indexed(index)) => write!(style, ";{};5;{index}", base + 8),
            Some(Color::RGB(rgb)) => write!(style, ";{};2;{};{};{}", base + 8, rgb.r, rgb.g, rgb.b),
        }
        .ok();
    }
    style + "m"
}
