//! What a person would see, and what a real terminal would answer.

use std::num::NonZeroU16;
use std::ops::Range;

pub(crate) const ROWS: NonZeroU16 = NonZeroU16::new(40).unwrap();
pub(crate) const COLUMNS: NonZeroU16 = NonZeroU16::new(160).unwrap();
const ESC: u8 = 0x1b;

pub(crate) struct Screen {
    parser: vt100::Parser<Answers>,
    /// How much output it has been fed.
    offset: u64,
    drawing: Range<u64>,
}

impl Screen {
    pub(crate) fn new() -> Self {
        let parser = vt100::Parser::new_with_callbacks(ROWS, COLUMNS, 0, Answers::default());
        Self { parser, offset: 0, drawing: 0..0 }
    }

    /// Returns the answers to the queries in `output`.
    pub(crate) fn feed(&mut self, output: &[u8]) -> String {
        for piece in output.chunk_by(|_, &next| next != ESC) {
            let was_full_screen = self.is_full_screen();
            self.parser.process(piece);
            let end = self.offset + piece.len() as u64;
            if self.is_full_screen() {
                self.drawing = if was_full_screen { self.drawing.start } else { self.offset }..end;
            }
            self.offset = end;
        }
        std::mem::take(&mut self.parser.callbacks_mut().0)
    }

    /// Whether a program has switched to the alternate screen, as editors and pagers do.
    pub(crate) fn is_full_screen(&self) -> bool {
        self.parser.screen().alternate_screen()
    }

    /// The offsets of the latest full-screen program's output, which makes no sense as lines.
    pub(crate) fn drawing(&self) -> Range<u64> {
        self.drawing.clone()
    }

    /// Whether the program can tell pasted text from keys.
    pub(crate) fn takes_pastes(&self) -> bool {
        self.parser.screen().bracketed_paste()
    }

    /// The rows down to the last that shows anything, and a line that says where the cursor is.
    pub(crate) fn text(&self) -> String {
        let screen = self.parser.screen();
        let rows = screen.rows(0, COLUMNS.get()).map(|row| format!("{}\n", row.trim_end()));
        let (row, column) = cursor(screen);
        format!("{}\n[cursor: row {row}, column {column}]", String::from_iter(rows).trim_end())
    }
}

/// Counted from 1.
fn cursor(screen: &vt100::Screen) -> (u16, u16) {
    let (row, column) = screen.cursor_position();
    (row + 1, (column + 1).min(COLUMNS.get()))
}

/// Programs block on these answers. The formats are those of xterm's control sequences.
#[derive(Default)]
struct Answers(String);

impl vt100::Callbacks for Answers {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        prefix: Option<u8>,
        intermediate: Option<u8>,
        parameters: &[&[u16]],
        action: char,
    ) {
        let parameter = parameters.first().and_then(|first| first.first()).map_or(0, |&n| n);
        let (row, column) = cursor(screen);
        self.0 += &match (prefix, parameter, intermediate, action) {
            (None, 5, None, 'n') => "\x1b[0n".into(),
            (None, 6, None, 'n') => format!("\x1b[{row};{column}R"),
            (Some(b'?'), 6, None, 'n') => format!("\x1b[?{row};{column}R"),
            (None, 0, None, 'c') => "\x1b[?1;2c".into(),
            (Some(b'>'), 0, None, 'c') => "\x1b[>0;0;0c".into(),
            (None, 18, None, 't') => format!("\x1b[8;{ROWS};{COLUMNS}t"),
            (Some(b'?'), mode, Some(b'$'), 'p') => format!("\x1b[?{mode};0$y"),
            _ => return,
        };
    }

    fn unhandled_osc(&mut self, _: &mut vt100::Screen, parameters: &[&[u8]]) {
        self.0 += match parameters {
            [b"10", b"?"] => "\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
            [b"11", b"?"] => "\x1b]11;rgb:0000/0000/0000\x1b\\",
            _ => return,
        };
    }
}
