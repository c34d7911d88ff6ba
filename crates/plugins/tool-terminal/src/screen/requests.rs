//! The escape sequences that are for the terminal and not for its screen, which the emulator skips.
//! The formats are those of xterm's control sequences.

use super::Size;

/// The number of the operating system command with which the default shell reports.
const SHELL_REPORT: &[u8] = b"7733";

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Request {
    /// The program has asked something, and may be blocked until this is typed.
    Answer(String),
    Resize(Size),
    /// A shell that knows this token has said this.
    Report {
        token: Vec<u8>,
        word: Vec<u8>,
    },
}

#[derive(Default)]
pub(super) struct Requests(vte::Parser);

impl Requests {
    pub(super) fn scan(
        &mut self,
        piece: &[u8],
        cursor: (usize, usize),
        size: Size,
    ) -> Vec<Request> {
        let mut scan = Scan { cursor, size, found: Vec::new() };
        self.0.advance(&mut scan, piece);
        scan.found
    }
}

struct Scan {
    cursor: (usize, usize),
    size: Size,
    found: Vec<Request>,
}

impl vte::Perform for Scan {
    fn csi_dispatch(&mut self, parameters: &vte::Params, marks: &[u8], _: bool, action: char) {
        if !matches!(action, 'n' | 'c' | 't' | 'p') {
            return;
        }
        let mut numbers = parameters.iter().map(|parts| parts.first().copied().unwrap_or(0));
        let ((row, column), Size { rows, columns }) = (self.cursor, self.size);
        let answer = match (marks, numbers.next().unwrap_or(0), action) {
            (b"", 5, 'n') => "\x1b[0n".into(),
            (b"", 6, 'n') => format!("\x1b[{row};{column}R"),
            (b"?", 6, 'n') => format!("\x1b[?{row};{column}R"),
            (b"", 0, 'c') => "\x1b[?1;2c".into(),
            (b">", 0, 'c') => "\x1b[>0;0;0c".into(),
            (b"", 18, 't') => format!("\x1b[8;{rows};{columns}t"),
            (b"?$", mode, 'p') => format!("\x1b[?{mode};0$y"),
            (b"", 8, 't') => {
                let mut next_or = |now| numbers.next().filter(|&asked| asked > 0).unwrap_or(now);
                return self
                    .found
                    .push(Request::Resize(Size::new(next_or(rows), next_or(columns))));
            }
            _ => return,
        };
        self.found.push(Request::Answer(answer));
    }

    fn osc_dispatch(&mut self, parameters: &[&[u8]], _ends_in_bell: bool) {
        self.found.push(match *parameters {
            [b"10", b"?"] => Request::Answer("\x1b]10;rgb:ffff/ffff/ffff\x1b\\".into()),
            [b"11", b"?"] => Request::Answer("\x1b]11;rgb:0000/0000/0000\x1b\\".into()),
            [SHELL_REPORT, token, word] => {
                Request::Report { token: token.to_vec(), word: word.to_vec() }
            }
            _ => return,
        });
    }
}
