//! The text that searches see: as rendered, but with every frame as a line of its own.

use memchr::memrchr;

use super::bleach::Piece;
use super::escape::Command;
use super::lexer::{Lexer, Sink};
use super::row::advance;
use super::screen::DEFAULT_COLUMNS;

/// A frame that changes the end of a longer one goes without its start, which would be copied anew
/// for each backspace.
const MAX_COPIED_BYTES: usize = 256;

/// Text that only grows, so that a search never has to go back, and its place in the raw output.
#[derive(Debug)]
pub(crate) struct Frames {
    lexer: Lexer,
    lines: Lines,
}

#[derive(Debug, Default)]
struct Lines {
    text: String,
    /// Where the text came from, in order.
    pieces: Vec<Piece>,
    /// Where the first line starts in the raw output, even if its start was dropped from the text.
    first_offset: u64,
    /// The offset of the next raw byte.
    position: u64,
    /// The column that the cursor was moved to, and the offset after the command that did so.
    moved: Option<(usize, u64)>,
}

impl Frames {
    pub(crate) fn new(offset: u64) -> Self {
        let lines = Lines { first_offset: offset, position: offset, ..Lines::default() };
        Self { lexer: Lexer::default(), lines }
    }

    pub(crate) fn feed(&mut self, raw: &[u8]) {
        self.lines.position += raw.len() as u64;
        self.lexer.feed(raw, &mut self.lines);
    }

    pub(crate) fn finish(&mut self) {
        self.lexer.finish(&mut self.lines);
    }

    pub(crate) fn text(&self) -> &str {
        &self.lines.text
    }

    /// The offset of the next raw byte.
    pub(crate) fn position(&self) -> u64 {
        self.lines.position
    }

    /// The offset after what the text covers.
    pub(crate) fn end(&self) -> u64 {
        self.position() - self.lexer.held_back() as u64
    }

    /// The raw offset that follows the text before `index`.
    pub(crate) fn offset(&self, index: usize) -> u64 {
        self.lines.offset(index)
    }

    /// The index and the raw offset at which the line that holds `index` starts.
    pub(crate) fn line_start(&self, index: usize) -> (usize, u64) {
        self.lines.line_start(index)
    }

    pub(crate) fn drop_front(&mut self, len: usize) {
        let lines = &mut self.lines;
        lines.first_offset = lines.line_start(len).1;
        lines.text.drain(..len);
        lines.pieces.drain(..lines.pieces.partition_point(|piece| piece.index <= len));
        lines.pieces.iter_mut().for_each(|piece| piece.index -= len);
    }
}

impl Lines {
    fn offset(&self, index: usize) -> u64 {
        let piece = self.pieces.get(self.pieces.partition_point(|piece| piece.index < index));
        piece.map_or(self.first_offset, |piece| piece.offset_of(index))
    }

    fn line_start(&self, index: usize) -> (usize, u64) {
        memrchr(b'\n', &self.text.as_bytes()[..index])
            .map_or((0, self.first_offset), |line_end| (line_end + 1, self.offset(line_end + 1)))
    }

    #[inline]
    fn push(&mut self, text: &str, offset: u64) {
        self.text.push_str(text);
        self.pieces.push(Piece { index: self.text.len(), offset, left_out: 0 });
    }

    /// The last line, unless it is too long to copy.
    fn frame(&self) -> Option<&str> {
        let near = self.text.floor_char_boundary(self.text.len().saturating_sub(MAX_COPIED_BYTES));
        let frame = self.text[near..].rsplit('\n').next()?;
        (frame.len() < MAX_COPIED_BYTES).then_some(frame)
    }

    fn width(&self) -> Option<usize> {
        Some(self.frame()?.chars().fold(0, |column, next| column + advance(column, next)))
    }

    fn end_frame(&mut self, next_offset: u64) {
        if self.frame() != Some("") {
            self.push("\n", next_offset);
        }
    }

    /// Follows the cursor, if it has moved since the last text.
    #[inline]
    fn arrive_for(&mut self, text: &str) {
        if let Some((column, offset)) = self.moved {
            self.moved = None;
            if !text.starts_with('\n') {
                self.go_to(column, offset);
            }
        }
    }

    /// Makes ready to print at `column`.
    #[inline(never)]
    fn go_to(&mut self, column: usize, offset: u64) {
        let Some(frame) = self.frame().filter(|_| column > 0) else {
            return self.end_frame(offset);
        };
        let mut width = 0;
        let covered = frame.find(|next| {
            width += advance(width, next);
            width > column
        });
        match covered {
            // It is still the same line, so it keeps the same offset.
            Some(len) => {
                let (start, line_offset) = self.line_start(self.text.len());
                self.end_frame(line_offset);
                self.text.extend_from_within(start..start + len);
            }
            None => {
                let blanks = column.min(DEFAULT_COLUMNS).saturating_sub(width);
                self.text.extend(std::iter::repeat_n(' ', blanks));
            }
        }
        self.push("", offset);
    }
}

impl Sink for Lines {
    #[inline]
    fn print(&mut self, text: &str, after: usize) {
        self.arrive_for(text);
        self.push(text, self.position - after as u64);
    }

    fn print_pieces(&mut self, text: &str, pieces: &[Piece], left: usize) {
        self.arrive_for(text);
        let (index, offset) = (self.text.len(), self.position - left as u64);
        self.text.push_str(text);
        self.pieces.extend(pieces.iter().map(|piece| Piece {
            index: index + piece.index,
            offset: offset + piece.offset,
            ..*piece
        }));
    }

    fn obey(&mut self, command: Command, after: usize) {
        let offset = self.position - after as u64;
        let column = || self.moved.map(|(column, _)| column).or_else(|| self.width()).unwrap_or(0);
        let to = match command {
            Command::Return | Command::EraseRow => 0,
            Command::ToColumn(to) => to,
            Command::Left(by) => column().saturating_sub(by),
            Command::Right(by) => column().saturating_add(by),
            Command::Vertical { .. } | Command::Restore | Command::Jump => {
                self.end_frame(offset);
                0
            }
            _ => return,
        };
        self.moved = Some((to, offset));
    }
}
