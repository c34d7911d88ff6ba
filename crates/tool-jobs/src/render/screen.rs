//! The last rows of the text, while a program moves its cursor among them.

use std::collections::VecDeque;

use super::ScreenSize;
use super::escape::Command;
use super::row::Row;

/// A longer line is only printed, and never drawn on. This bounds the cost of every command.
pub(super) const MAX_ROW_LEN: usize = 4096;
/// How far a cursor can go up, where no terminal says.
const DEFAULT_ROWS: usize = 50;
/// How far a cursor can go to the right of the text, where no terminal says.
pub(super) const DEFAULT_COLUMNS: usize = 200;

#[derive(Debug)]
pub(super) struct Screen {
    /// Never empty. A line that wraps is one row.
    rows: VecDeque<Row>,
    cursor: Cursor,
    saved: Option<Cursor>,
    arrival: Arrival,
    height: usize,
    wraps_at: usize,
}

#[derive(Clone, Copy, Debug)]
struct Cursor {
    /// How many rows are below it, which stays the same when rows are added above.
    depth: usize,
    column: usize,
    /// It has left the rows, for a place that only the terminal knows.
    is_astray: bool,
}

/// How the cursor came to its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Arrival {
    Printed,
    Returned,
    ChangedRow,
    Moved,
}

impl Screen {
    /// With the cursor at the end of `row`.
    pub(super) fn new(row: Row, size: Option<ScreenSize>) -> Self {
        Self {
            cursor: Cursor { depth: 0, column: row.width(), is_astray: false },
            rows: [row].into(),
            saved: None,
            arrival: Arrival::Printed,
            height: size.map_or(DEFAULT_ROWS, |size| size.rows.into()),
            wraps_at: size.map_or(usize::MAX, |size| size.columns.max(1).into()),
        }
    }

    fn index(&self) -> usize {
        self.rows.len() - 1 - self.cursor.depth
    }

    fn row(&mut self) -> &mut Row {
        let index = self.index();
        &mut self.rows[index]
    }

    /// The first column of the part of a wrapped row that the cursor is in.
    fn margin(&self) -> usize {
        // A terminal wraps only when the next character comes.
        let held = usize::from(self.arrival == Arrival::Printed);
        self.margin_at(self.cursor.column.saturating_sub(held))
    }

    fn margin_at(&self, column: usize) -> usize {
        column - column % self.wraps_at
    }

    fn last_margin(&self) -> usize {
        self.margin_at(self.rows[self.index()].width().saturating_sub(1))
    }

    pub(super) fn is_astray(&self) -> bool {
        self.cursor.is_astray
    }

    pub(super) fn has_several_rows(&self) -> bool {
        self.rows.len() > 1
    }

    /// Whether the cursor's row has kept all the frames that it has room for.
    pub(super) fn is_crowded(&self) -> bool {
        self.rows[self.index()].kept_bytes() > MAX_ROW_LEN
    }

    /// Prints text that has no line feed. Returns what the row has no room for.
    pub(super) fn print<'a>(&mut self, text: &'a str) -> &'a str {
        let after_return = self.arrival == Arrival::Returned;
        // Line editors force a wrap with one character and a return. Others mean the whole line.
        if after_return && self.row().width() > self.cursor.column + 1 {
            self.cursor.column = 0;
        }
        if self.cursor.column == 0 && (after_return || self.arrival == Arrival::ChangedRow) {
            self.row().begin_frame(after_return);
        } else if self.arrival != Arrival::Printed {
            self.row().edit();
        }
        self.arrival = Arrival::Printed;
        let index = self.index();
        self.rows[index].print(&mut self.cursor.column, MAX_ROW_LEN, text)
    }

    /// Returns whether there was a row to go to.
    pub(super) fn line_feed(&mut self) -> bool {
        self.step_down();
        (self.cursor.column, self.arrival) = (self.margin(), Arrival::ChangedRow);
        !self.is_astray()
    }

    /// `above` gives up the line before the first row, if that can still be drawn on.
    pub(super) fn obey(&mut self, command: Command, mut above: impl FnMut() -> Option<Row>) {
        let (column, margin) = (self.cursor.column, self.margin());
        match command {
            _ if self.is_astray() && command != Command::Restore => {}
            Command::Return | Command::ToColumn(0) => {
                (self.cursor.column, self.arrival) = (margin, Arrival::Returned);
            }
            Command::ToColumn(to) => self.move_to(margin + to),
            Command::Left(by) => self.move_to(column.saturating_sub(by).max(margin)),
            Command::Right(by) => self.move_to(column + by),
            Command::Vertical { rows, .. } if rows.unsigned_abs() >= self.height => self.jump(),
            Command::Vertical { rows, returns } => {
                (rows..0).for_each(|_| self.step_up(&mut above));
                (0..rows).for_each(|_| self.step_down());
                if returns {
                    self.cursor.column = self.margin();
                }
            }
            Command::Save => self.saved = Some(self.cursor),
            Command::Restore => match self.saved {
                Some(saved) => {
                    self.row().end_frame();
                    (self.cursor, self.arrival) = (saved, Arrival::ChangedRow);
                    self.row().enter();
                }
                None => self.jump(),
            },
            Command::Jump => self.jump(),
            Command::EraseRight => self.row().erase_from(column),
            Command::EraseRow => self.row().erase_from(margin),
            Command::EraseBelow => {
                self.row().erase_from(column);
                self.rows.range_mut(self.index() + 1..).for_each(|row| row.erase_from(0));
            }
            Command::EraseLeft => self.blank(margin, column + 1),
            Command::Blank(len) => self.blank(column, column + len),
            Command::Insert(len) => {
                if let Some(cells) = self.row().edit().filter(|cells| column < cells.len()) {
                    let len = len.min(DEFAULT_COLUMNS).min(MAX_ROW_LEN.saturating_sub(cells.len()));
                    cells.splice(column..column, std::iter::repeat_n(' ', len));
                }
            }
            Command::Delete(len) => {
                if let Some(cells) = self.row().edit().filter(|cells| column < cells.len()) {
                    cells.drain(column..cells.len().min(column + len));
                }
            }
        }
    }

    fn blank(&mut self, from: usize, to: usize) {
        match self.row().edit() {
            Some(cells) if to < cells.len() => cells[from..to].fill(' '),
            _ => self.row().erase_from(from),
        }
    }

    fn jump(&mut self) {
        self.row().end_frame();
        self.cursor.is_astray = true;
    }

    fn move_to(&mut self, column: usize) {
        let (margin, width) = (self.margin(), self.row().width());
        let last = margin.saturating_add(self.wraps_at - 1).min(width.max(DEFAULT_COLUMNS));
        (self.cursor.column, self.arrival) = (column.min(last).max(margin), Arrival::Moved);
    }

    fn step_up(&mut self, above: &mut impl FnMut() -> Option<Row>) {
        let (margin, indent) = self.leave_row();
        if margin > 0 {
            self.cursor.column = margin - self.wraps_at + indent;
        } else {
            if self.index() == 0 {
                match (self.rows.len() < self.height).then(above).flatten() {
                    Some(row) => self.rows.push_front(row),
                    None => return self.jump(),
                }
            }
            self.cursor.depth += 1;
            self.cursor.column = self.last_margin() + indent;
            self.row().enter();
        }
    }

    fn step_down(&mut self) {
        let (margin, indent) = self.leave_row();
        if margin < self.last_margin() {
            self.cursor.column = margin + self.wraps_at + indent;
        } else if self.cursor.depth == 0 {
            self.jump();
        } else {
            self.cursor.depth -= 1;
            self.cursor.column = indent;
            self.row().enter();
        }
    }

    /// Returns the cursor's margin, and its distance from that.
    fn leave_row(&mut self) -> (usize, usize) {
        let margin = self.margin();
        let indent = (self.cursor.column - margin).min(self.wraps_at - 1);
        (self.cursor.column, self.arrival) = (margin + indent, Arrival::ChangedRow);
        self.row().end_frame();
        (margin, indent)
    }

    /// Moves the cursor's row below the others, so that it can go on as a plain line.
    pub(super) fn lower_row(&mut self) {
        let row = self.rows.remove(self.index());
        self.rows.extend(row);
        self.cursor.depth = 0;
    }

    /// How many rows the cursor has left behind.
    pub(super) fn finished_rows(&self) -> usize {
        if self.is_astray() { self.shown() - 1 } else { self.index() }
    }

    /// Gives up the first rows, which must not be all.
    pub(super) fn drop_rows(&mut self, count: usize) {
        self.rows.drain(..count);
        let deepest = self.rows.len() - 1;
        self.cursor.is_astray |= self.cursor.depth > deepest;
        self.cursor.depth = self.cursor.depth.min(deepest);
        self.saved = self.saved.filter(|saved| saved.depth <= deepest);
    }

    /// How many rows there are, but for the empty ones that a program has made room with.
    fn shown(&self) -> usize {
        let room = self.rows.iter().rev().take(self.cursor.depth);
        self.rows.len() - room.take_while(|row| row.shows_nothing()).count()
    }

    pub(super) fn write(&self, text: &mut String) {
        for (index, row) in self.rows.iter().take(self.shown()).enumerate() {
            if index > 0 {
                text.push('\n');
            }
            row.write(self.arrival == Arrival::Returned, text);
        }
    }
}
