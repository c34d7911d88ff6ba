//! One line while a program is drawing on it, and which of its frames are kept.

use unicode_width::UnicodeWidthChar;

/// Stands between two frames that are both kept: the carriage return, spelt as any other byte.
const RETURN: &str = "\\x0d";
/// The further columns of a tab or a wide character.
const FILLER: char = '\0';
const TAB_STOP: usize = 8;
/// No later frame is this wide, so none covers one that claims to be.
const FOR_GOOD: usize = usize::MAX;

#[derive(Clone, Debug, Default)]
pub(super) struct Row {
    /// Earlier frames, each with the width of the frame that would cover it.
    kept: Vec<(String, usize)>,
    /// One character for each column.
    cells: Vec<char>,
    /// What is being drawn over `cells` from the first column, until it is whole and can be judged.
    frame: Option<Vec<char>>,
    frames_begun: usize,
    /// A terminal would show nothing here. We show `cells` until something takes their place.
    is_erased: bool,
    /// The program has shown that it draws here, and does not merely print.
    is_canvas: bool,
    /// The row is the end of a line that is too long to draw on.
    is_continuation: bool,
}

impl Row {
    pub(super) fn new(line: &str) -> Self {
        let mut row = Self::default();
        row.print(&mut 0, usize::MAX, line);
        row
    }

    pub(super) fn continuation() -> Self {
        Self { is_continuation: true, ..Self::default() }
    }

    pub(super) fn width(&self) -> usize {
        self.frame.as_ref().unwrap_or(&self.cells).len()
    }

    pub(super) fn shows_nothing(&self) -> bool {
        trimmed(&self.cells).is_empty() && self.kept.is_empty()
    }

    pub(super) fn kept_bytes(&self) -> usize {
        self.kept.iter().map(|(frame, _)| frame.len() + RETURN.len()).sum()
    }

    /// The cursor has come from another row, so text that is here is meant to be drawn over.
    pub(super) fn enter(&mut self) {
        self.is_canvas |= !self.cells.is_empty();
    }

    pub(super) fn begin_frame(&mut self, after_return: bool) {
        self.frames_begun += usize::from(after_return);
        self.end_frame();
        if self.cells.is_empty() {
            self.is_canvas |= after_return && !self.is_continuation;
        } else {
            self.frame = Some(Vec::with_capacity(self.cells.len()));
        }
    }

    /// Prints as much of `text` as starts before `limit`, and returns the rest.
    pub(super) fn print<'a>(&mut self, column: &mut usize, limit: usize, text: &'a str) -> &'a str {
        if self.is_erased {
            self.frame.get_or_insert_default();
        }
        let cells = self.frame.as_mut().unwrap_or(&mut self.cells);
        let is_simple = text.is_ascii() && !text.contains('\t');
        if is_simple && *column == cells.len() && *column + text.len() <= limit {
            cells.extend(text.bytes().map(char::from));
            *column = cells.len();
            return "";
        }
        for (at, character) in text.char_indices() {
            if *column >= limit {
                return &text[at..];
            }
            *column = put(cells, *column, character);
        }
        ""
    }

    /// Decides what the frame that was drawn does to the one before it.
    pub(super) fn end_frame(&mut self) {
        let Some(new) = self.frame.take() else { return };
        let old_width = trimmed(&self.cells).len();
        if trimmed(&new).is_empty() {
            self.is_erased |= new.len() >= old_width && !shows_through(&self.cells, &new);
            return;
        }
        if self.is_erased {
            return self.replace(new, FOR_GOOD - 1);
        }
        let (old, width) = (&self.cells, new.len());
        let is_redraw = self.is_canvas
            || old_width == 0
            || is_extended(old, &new)
            || (self.frames_begun > 1 && looks_redrawn(old, &new, !self.kept.is_empty()));
        if !is_redraw || shows_through(old, &new) {
            self.kept.push((text(old), FOR_GOOD));
            self.cells = new;
        } else if width >= old_width || letters(old).eq(letters(&new)) {
            self.replace(new, width);
        } else {
            // A terminal would show the end of the old frame behind the new one.
            let old = text(trimmed(old));
            self.replace(new, old_width);
            self.kept.push((old, old_width));
        }
    }

    fn replace(&mut self, cells: Vec<char>, covered: usize) {
        while self.kept.pop_if(|(_, width)| *width <= covered).is_some() {}
        (self.cells, self.is_erased, self.is_canvas) = (cells, false, true);
    }

    /// The cells as a terminal has them, for a change in the middle of the row.
    pub(super) fn edit(&mut self) -> Option<&mut Vec<char>> {
        match &self.frame {
            Some(frame) if !self.is_erased && !shows_through(&self.cells, frame) => {
                self.cells.splice(..frame.len().min(self.cells.len()), self.frame.take()?);
            }
            _ => self.end_frame(),
        }
        (!self.is_erased).then_some(&mut self.cells)
    }

    pub(super) fn erase_from(&mut self, column: usize) {
        if column == 0 || self.frame.as_ref().is_some_and(|new| shows_through(&self.cells, new)) {
            self.end_frame();
        }
        let mut cells = self.frame.take();
        let left = cells.as_mut().unwrap_or(&mut self.cells);
        if left.iter().take(column).all(|&cell| is_blank(cell)) {
            self.is_erased |= !trimmed(&self.cells).is_empty();
            return;
        }
        match cells {
            Some(frame) => self.replace(frame, FOR_GOOD - 1),
            None if self.is_erased => {}
            None => self.cells.truncate(column),
        }
    }

    /// `has_returned`: the cursor is back at the start, as if for a further frame.
    pub(super) fn write(&self, has_returned: bool, line: &mut String) {
        if self.frame.is_some() {
            let mut ended = self.clone();
            ended.frames_begun += usize::from(has_returned);
            ended.end_frame();
            return ended.write(false, line);
        }
        if self.is_continuation && !self.cells.is_empty() {
            line.push_str(RETURN);
        }
        line.extend(self.kept.iter().flat_map(|(frame, _)| [frame, RETURN]));
        line.extend(self.cells.iter().filter(|&&cell| cell != FILLER));
    }
}

/// Whether `new` only adds to a phrase, as "…, done." does, so that replacing it loses nothing.
fn is_extended(old: &[char], new: &[char]) -> bool {
    letters(old).count() > 3 && new.starts_with(trimmed(old))
}

/// Tells a progress display from data, in a line that has several bare carriage returns.
fn looks_redrawn(old: &[char], new: &[char], follows_data: bool) -> bool {
    if old.contains(&'%') && new.contains(&'%') && !matches!(new, ['\t' | ',' | ';', ..]) {
        return true;
    }
    // What `paste`, `awk` or `tr` make of a file with CRLF line ends.
    let is_field = |frame: &[char]| matches!(frame, [' ' | '\t' | ',' | ';', ..]);
    if is_field(new) && (follows_data || (!is_field(old) && old.len() != new.len())) {
        return false;
    }
    let is_record = !new.contains(&' ') && new.iter().any(|cell| matches!(cell, '\t' | ',' | ';'));
    let is_padded = new.ends_with(&[' ', ' ']) || old.ends_with(&[' ', ' ']);
    is_padded || (!is_record && letters(old).eq(letters(new)))
}

/// Whether a tab in `new` passes over other words of `old`, which a terminal then still shows.
fn shows_through(old: &[char], new: &[char]) -> bool {
    let passes_over_text =
        |tab: usize| old.iter().skip(tab).take(advance(tab, '\t')).any(|&cell| !is_blank(cell));
    (0..new.len()).any(|column| new[column] == '\t' && passes_over_text(column))
        && (new[0] == '\t' || letters(old).ne(letters(new)))
}

fn letters(cells: &[char]) -> impl Iterator<Item = &char> {
    cells.iter().filter(|cell| cell.is_alphabetic())
}

fn is_blank(cell: char) -> bool {
    matches!(cell, ' ' | '\t' | FILLER)
}

fn trimmed(cells: &[char]) -> &[char] {
    &cells[..cells.iter().rposition(|&cell| !is_blank(cell)).map_or(0, |last| last + 1)]
}

fn text(cells: &[char]) -> String {
    cells.iter().filter(|&&cell| cell != FILLER).collect()
}

/// How many columns a character takes at `column`. A combining mark needs a cell here too.
pub(super) fn advance(column: usize, character: char) -> usize {
    match character {
        '\t' => TAB_STOP - column % TAB_STOP,
        _ => character.width().unwrap_or(1).max(1),
    }
}

fn put(cells: &mut Vec<char>, column: usize, character: char) -> usize {
    let end = column + advance(column, character);
    // A tab passes over what is there.
    if character == '\t' && column < cells.len() {
        return end;
    }
    if cells.len() < end {
        cells.resize(end, ' ');
    }
    cells[column] = character;
    cells[column + 1..end].fill(FILLER);
    end
}
