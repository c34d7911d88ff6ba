//! What a person would see. The emulator is `avt`.

mod clusters;
mod paint;
mod requests;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Instant;

use avt::ScreenKind;
use avt::ansi::Function;
use jobs::utf8;
use tool_jobs::ScreenSize;

use self::clusters::Clusters;
pub(crate) use self::paint::Painter;
pub(crate) use self::requests::Request;
use self::requests::Requests;

const ESC: u8 = 0x1b;
/// The output of earlier full-screen programs than these is read as lines.
const MAX_DRAWINGS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub(crate) rows: u16,
    pub(crate) columns: u16,
}

impl Size {
    pub(crate) const DEFAULT: Self = Self { rows: 40, columns: 160 };
    const MAX: Self = Self { rows: 500, columns: 1000 };

    /// Tells readers of a job's output where lines wrap.
    pub(crate) fn as_fact(self) -> ScreenSize {
        ScreenSize { rows: self.rows, columns: self.columns }
    }

    /// Within what a screen can have. A terminal with no size reports 0.
    pub(crate) fn new(rows: u16, columns: u16) -> Self {
        let fit = |asked: u16, usual, most| if asked == 0 { usual } else { asked.min(most) };
        Self {
            rows: fit(rows, Self::DEFAULT.rows, Self::MAX.rows),
            columns: fit(columns, Self::DEFAULT.columns, Self::MAX.columns),
        }
    }
}

pub(crate) struct Screen {
    parser: avt::Parser,
    grid: avt::Terminal,
    clusters: Clusters,
    requests: Requests,
    /// The start of a character whose end is yet to come.
    partial: Vec<u8>,
    offset: u64,
    text_end: u64,
    editor_came_at: u64,
    editor_left_at: u64,
    broken_line_at: Option<u64>,
    drawings: VecDeque<Range<u64>>,
}

impl Screen {
    pub(crate) fn new() -> Self {
        let Size { rows, columns } = Size::DEFAULT;
        Self {
            parser: avt::Parser::new(),
            grid: avt::Terminal::new(columns.into(), rows.into()).expect("the size is not zero"),
            clusters: Clusters::default(),
            requests: Requests::default(),
            partial: Vec::new(),
            offset: 0,
            text_end: 0,
            editor_came_at: 0,
            editor_left_at: 0,
            broken_line_at: None,
            drawings: VecDeque::new(),
        }
    }

    /// Shows a start of `output`, and returns its length. That is all of it unless `deadline`
    /// passes: two bytes can repaint the whole screen.
    pub(crate) fn feed(
        &mut self,
        output: &[u8],
        deadline: Instant,
        mut on_request: impl FnMut(Request),
    ) -> usize {
        let mut fed = 0;
        // Each piece has at most one escape sequence, at its start.
        for piece in output.chunk_by(|_, &next| next != ESC) {
            for request in self.requests.scan(piece, self.cursor(), self.size()) {
                if let Request::Resize(size) = request {
                    self.resize(size);
                }
                on_request(request);
            }
            self.show(piece);
            fed += piece.len();
            if Instant::now() >= deadline {
                break;
            }
        }
        fed
    }

    fn show(&mut self, piece: &[u8]) {
        let (was_full_screen, took_pastes) = (self.is_full_screen(), self.takes_pastes());
        let was_mid_line = self.grid.cursor().col > 0;
        let span = self.offset..self.offset + piece.len() as u64;
        self.offset = span.end;

        self.partial.extend_from_slice(piece);
        let whole = utf8::whole_len(&self.partial);
        for function in self.parser.feed(&String::from_utf8_lossy(&self.partial[..whole])) {
            if matches!(&function, Function::Print(text) if !text.trim_start().is_empty()) {
                self.text_end = span.end;
            }
            self.clusters.execute(&mut self.grid, function);
        }
        self.partial.drain(..whole);

        match (took_pastes, self.takes_pastes()) {
            (false, true) => self.editor_came_at = span.start,
            (true, false) => self.editor_left_at = span.start,
            _ => {}
        }
        match (was_full_screen, self.is_full_screen(), self.drawings.back_mut()) {
            (_, false, _) => {}
            (true, true, Some(drawing)) => drawing.end = span.end,
            (_, true, _) => {
                self.drawings.drain(..self.drawings.len().saturating_sub(MAX_DRAWINGS));
                self.broken_line_at = was_mid_line.then_some(span.start);
                self.drawings.push_back(span);
            }
        }
    }

    pub(crate) fn size(&self) -> Size {
        let (columns, rows) = self.grid.size();
        Size { rows: rows as u16, columns: columns as u16 }
    }

    pub(crate) fn resize(&mut self, size: Size) {
        if size != self.size() {
            self.grid.resize(size.columns.into(), size.rows.into());
        }
    }

    /// How much output it has been fed.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// Beyond this offset the output has nothing to read, only blanks and escape sequences.
    pub(crate) fn text_end(&self) -> u64 {
        self.text_end
    }

    /// Whether a program has switched to the alternate screen, as editors and pagers do.
    pub(crate) fn is_full_screen(&self) -> bool {
        self.grid.active_screen_kind() == ScreenKind::Alternate
    }

    /// The offsets of full-screen programs' output, which makes no sense as lines. In order.
    pub(crate) fn drawings(&self) -> impl Iterator<Item = Range<u64>> {
        self.drawings.iter().cloned()
    }

    /// Whether the program can tell pasted text from keys.
    pub(crate) fn takes_pastes(&self) -> bool {
        self.grid.bracketed_paste_mode()
    }

    /// Whether a line editor is at work. They take pastes from their prompt until they accept an entry.
    pub(crate) fn has_line_editor(&self) -> bool {
        self.takes_pastes() && !self.is_full_screen()
    }

    /// Where the latest drawing began, if that was in the middle of a line.
    pub(crate) fn broken_line_at(&self) -> Option<u64> {
        self.broken_line_at
    }

    /// The offset at which a line editor last began an entry.
    pub(crate) fn editor_came_at(&self) -> u64 {
        self.editor_came_at
    }

    /// The offset at which a line editor last accepted an entry.
    pub(crate) fn editor_left_at(&self) -> u64 {
        self.editor_left_at
    }

    /// What stands to the left of the cursor: a prompt, if there is one.
    pub(crate) fn before_cursor(&self) -> String {
        let cursor = self.grid.cursor();
        let cells = self.grid.screen().row(cursor.row).map_or(&[][..], avt::Row::cells);
        self.clusters.text(&cells[..cursor.col.min(cells.len())])
    }

    /// Whether the cursor shows after some text, on a screen of lines. Displays like `top` hide it.
    pub(crate) fn could_be_prompt(&self) -> bool {
        let cursor = self.grid.cursor();
        cursor.visible && cursor.col > 0 && !self.is_full_screen()
    }

    /// The last few characters up to the cursor, which tell one prompt from the next. They leave
    /// out blanks, so as to be the same at another size.
    pub(crate) fn ending(&self) -> String {
        const CHARS: usize = 40;
        let (screen, cursor) = (self.grid.screen(), self.grid.cursor());
        let rows = (0..=cursor.row).rev().filter_map(|row| screen.row(row));
        let cells = rows.flat_map(|row| row.cells().iter().rev());
        cells.map(avt::Cell::char).filter(|&shown| shown != ' ').take(CHARS).collect()
    }

    /// The rows down to the last that shows anything.
    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        for row in self.grid.screen().visible_rows() {
            text.extend([self.clusters.text(row.cells()).trim_end(), "\n"]);
        }
        text.trim_end().to_owned()
    }

    /// The text, and a line that says where the cursor is. Rows give way to fit `max_bytes`, those
    /// furthest from the cursor first.
    pub(crate) fn picture(&self, max_bytes: usize) -> String {
        const NOTE_BYTES: usize = 80;
        let (text, (row, column)) = (self.text(), self.cursor());
        let rows = Vec::from_iter(text.split('\n'));
        let (mut shown, mut len) = (0..rows.len(), text.len());
        while len + NOTE_BYTES > max_bytes && !shown.is_empty() {
            let is_top_further = row.saturating_sub(shown.start) > shown.end.saturating_sub(row);
            let dropped = if is_top_further { shown.next() } else { shown.next_back() };
            len = len.saturating_sub(dropped.map_or(0, |index| rows[index].len() + 1));
        }
        let note = match shown.len() < rows.len() {
            true => format!("; only rows {} to {} fit here", shown.start + 1, shown.end),
            false => String::new(),
        };
        format!("{}\n[cursor: row {row}, column {column}{note}]", rows[shown].join("\n"))
    }

    /// Row and column, counted from 1.
    fn cursor(&self) -> (usize, usize) {
        let cursor = self.grid.cursor();
        (cursor.row + 1, (cursor.col + 1).min(self.size().columns.into()))
    }
}

#[cfg(test)]
mod tests;
