//! The rendered text. It is only appended to, until a command opens a screen at its end.

use memchr::memrchr;

use super::ScreenSize;
use super::escape::Command;
use super::lexer::Sink;
use super::row::Row;
use super::screen::{MAX_ROW_LEN, Screen};

#[derive(Debug, Default)]
pub(super) struct Sheet {
    /// Between two feeds, this ends with a copy of the screen.
    pub(super) text: String,
    pub(super) size: Option<ScreenSize>,
    /// Boxed, since most output needs none.
    screen: Option<Box<Screen>>,
    /// Where that copy starts.
    screen_start: usize,
    /// No cursor reaches the text before this.
    floor: usize,
    /// The text from here on has been on a screen, since this was last taken.
    pub(super) redrawn_from: Option<usize>,
}

impl Sheet {
    /// Runs `change` on the text without the copy of the screen.
    pub(super) fn update(&mut self, change: impl FnOnce(&mut Self)) {
        if self.screen.is_some() {
            self.text.truncate(self.screen_start);
        }
        change(self);
        if let Some(screen) = &self.screen {
            self.screen_start = self.text.len();
            screen.write(&mut self.text);
            self.note_redraw(self.screen_start);
        }
    }

    pub(super) fn is_redrawing_rows(&self) -> bool {
        self.screen.as_deref().is_some_and(Screen::has_several_rows)
    }

    /// The length of the lines that the cursor has left behind.
    pub(super) fn finished_len(&self) -> usize {
        let Some(screen) = &self.screen else { return line_start(&self.text) };
        let rows =
            self.text[self.screen_start..].split_inclusive('\n').take(screen.finished_rows());
        let len = self.screen_start + rows.map(str::len).sum::<usize>();
        line_start(&self.text[..len])
    }

    /// Removes `len` bytes of text. If that cuts a row in two, the rest can no longer change.
    pub(super) fn drop_front(&mut self, len: usize) {
        if let Some(screen) = self.screen.as_mut().filter(|_| len > self.screen_start) {
            let rows = &self.text[self.screen_start..len];
            if rows.ends_with('\n') {
                screen.drop_rows(rows.matches('\n').count());
            } else {
                self.screen = None;
            }
        }
        self.text.drain(..len);
        self.screen_start = self.screen_start.saturating_sub(len);
        self.floor = self.floor.saturating_sub(len);
    }

    /// Ends the last line, and puts all the text out of the cursor's reach.
    pub(super) fn seal(&mut self) {
        self.close_screen();
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.floor = self.text.len();
    }

    /// Seals the text, without the empty lines that a program scrolls a screen away with.
    fn start_afresh(&mut self) {
        self.close_screen();
        let len = self.floor + self.text[self.floor..].trim_end_matches('\n').len();
        self.text.truncate(len);
        self.note_redraw(len);
        self.seal();
    }

    fn note_redraw(&mut self, start: usize) {
        self.redrawn_from = Some(self.redrawn_from.map_or(start, |from| from.min(start)));
    }

    fn close_screen(&mut self) {
        if let Some(screen) = self.screen.take() {
            self.note_redraw(self.text.len());
            screen.write(&mut self.text);
        }
    }

    /// Draws for as long as the screen is open, and returns the rest.
    #[inline(never)]
    fn draw<'a>(&mut self, mut text: &'a str) -> &'a str {
        while let Some(screen) = self.screen.as_mut().filter(|_| !text.is_empty()) {
            if screen.is_astray() {
                self.start_afresh();
                // That has ended the line.
                text = text.strip_prefix('\n').unwrap_or(text);
            } else if let Some(rest) = text.strip_prefix('\n') {
                text = rest;
                if !screen.line_feed() {
                    self.close_screen();
                    self.text.push('\n');
                }
            } else {
                let len = text.find('\n').unwrap_or(text.len());
                let unprinted = screen.print(&text[..len]).len();
                text = &text[len - unprinted..];
                if unprinted > 0 {
                    screen.lower_row();
                    self.close_screen();
                }
            }
        }
        text
    }
}

impl Sink for Sheet {
    #[inline]
    fn print(&mut self, text: &str, _after: usize) {
        let rest = if self.screen.is_some() { self.draw(text) } else { text };
        self.text.push_str(rest);
    }

    fn ignores_erasures(&self) -> bool {
        self.screen.is_none()
    }

    fn obey(&mut self, command: Command, _after: usize) {
        if let Some(screen) = self.screen.as_mut().filter(|screen| screen.is_crowded())
            && !screen.is_astray()
        {
            screen.lower_row();
            self.close_screen();
        }
        if self.screen.is_none() && matches!(command, Command::EraseRight | Command::EraseBelow) {
            return;
        }
        let Self { text, screen, floor, size, .. } = self;
        let screen = screen.get_or_insert_with(|| {
            Box::new(Screen::new(
                take_row(text, text.len()).unwrap_or_else(Row::continuation),
                *size,
            ))
        });
        screen.obey(command, || {
            let is_in_reach = text.len() > *floor && text.ends_with('\n');
            is_in_reach.then(|| take_row(text, text.len() - 1)).flatten()
        });
    }
}

/// Where the last line of `text` starts.
fn line_start(text: &str) -> usize {
    memrchr(b'\n', text.as_bytes()).map_or(0, |line_end| line_end + 1)
}

/// Cuts off the last line, which ends at `end`, unless it is too long to draw on.
fn take_row(text: &mut String, end: usize) -> Option<Row> {
    let near = text.floor_char_boundary(end.saturating_sub(MAX_ROW_LEN));
    let start = near + line_start(&text[near..end]);
    (end - start < MAX_ROW_LEN).then(|| {
        let row = Row::new(&text[start..end]);
        text.truncate(start);
        row
    })
}
