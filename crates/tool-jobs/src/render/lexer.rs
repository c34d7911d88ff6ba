//! Splits raw output into text and the commands that move a cursor.

use jobs::utf8;
use memchr::memrchr_iter;

use super::bleach::{Bleached, Piece};
use super::block::{C1_LEAD, plain_len};
use super::escape::{Command, ESC, MAX_ESCAPE_BYTES, command, escape_len};

const BACKSPACE: u8 = 0x08;
/// The bell, and the two shifts that some terminals' "reset colours" ends with.
const UNSEEN: [u8; 3] = [0x07, 0x0e, 0x0f];
/// So many sequences that do nothing, with no redraw between them, promise more of their kind.
const IDLE_BEFORE_BLEACHING: usize = 8;

/// Takes what a [`Lexer`] finds. `after` is how many of the bytes fed so far come after it.
pub(super) trait Sink {
    /// `text` is not empty, and has no control characters but tabs and line feeds.
    fn print(&mut self, text: &str, after: usize);

    fn obey(&mut self, command: Command, after: usize);

    /// Whether [`Command::EraseRight`] would do nothing, now or after more text.
    fn ignores_erasures(&self) -> bool {
        true
    }

    /// As `print`, for bleached text. Its pieces count from the start of the `left` latest bytes.
    fn print_pieces(&mut self, text: &str, _pieces: &[Piece], _left: usize) {
        self.print(text, 0);
    }
}

#[derive(Debug, Default)]
pub(super) struct Lexer {
    /// An incomplete character or escape sequence.
    held: Vec<u8>,
    bleached: Bleached,
}

impl Lexer {
    pub(super) fn feed(&mut self, raw: &[u8], sink: &mut impl Sink) {
        let joined;
        let raw = if self.held.is_empty() {
            raw
        } else {
            joined = [&std::mem::take(&mut self.held), raw].concat();
            &joined
        };
        let (complete, incomplete) = raw.split_at(complete_len(raw));
        split(complete, raw.len(), &mut self.bleached, sink);
        self.held.extend_from_slice(incomplete);
    }

    /// Gives out what was held back, now that nothing will complete it.
    pub(super) fn finish(&mut self, sink: &mut impl Sink) {
        let held = std::mem::take(&mut self.held);
        split(&held, held.len(), &mut self.bleached, sink);
    }

    pub(super) fn held_back(&self) -> usize {
        self.held.len()
    }
}

/// `raw` is the start of the `fed` latest bytes.
fn split(raw: &[u8], fed: usize, bleached: &mut Bleached, sink: &mut impl Sink) {
    let valid = simdutf8::basic::from_utf8(raw).ok();
    let (mut at, mut idle_seen) = (0, 0);
    while at < raw.len() {
        if let Some(text) = valid.filter(|_| idle_seen >= IDLE_BEFORE_BLEACHING) {
            let len = bleached.fill(&text[at..], sink.ignores_erasures());
            if let text = bleached.text()
                && !text.is_empty()
            {
                sink.print_pieces(text, &bleached.pieces, fed - at);
            }
            (at, idle_seen) = (at + len, 0);
            continue;
        }
        let (rest, left) = (&raw[at..], fed - at);
        let mut obey = |command, len: usize| {
            sink.obey(command, left - len);
            if command != Command::EraseRight {
                idle_seen = 0;
            }
            len
        };
        at += match rest {
            _ if let Some(len) = idle_len(rest) => {
                idle_seen += 1;
                len
            }
            [ESC, ..] => match escape_len(rest, true) {
                Some(len @ 2..) => command(&rest[..len]).map_or(len, |command| obey(command, len)),
                _ => spell(&[ESC], left, sink),
            },
            [b'\r', ..] => obey(Command::Return, 1),
            [BACKSPACE, ..] => obey(Command::Left(1), 1),
            [C1_LEAD, 0x80..=0x9f, ..] => spell(&rest[..2], left, sink),
            [first, ..] if UNSEEN.contains(first) => 1,
            [first, ..] if first.is_ascii_control() && !matches!(first, b'\n' | b'\t') => {
                spell(&rest[..1], left, sink)
            }
            _ => {
                let len = 1 + plain_len(&rest[1..]);
                match valid {
                    Some(text) => sink.print(&text[at..at + len], left - len),
                    None => print_mixed(&rest[..len], left, sink),
                }
                len
            }
        };
    }
}

/// The length of the colour, or of the return before a line feed, that starts `raw`.
#[inline]
fn idle_len(raw: &[u8]) -> Option<usize> {
    match raw {
        [ESC, b'[', b'0'..=b'9', b'm', ..] => Some(4),
        [ESC, b'[', b'0'..=b'9', b'0'..=b'9', b'm', ..] => Some(5),
        [ESC, b'[', rest @ ..] => {
            let len = rest.iter().take(24).position(|byte| !(b'0'..=b';').contains(byte))?;
            (rest[len] == b'm').then_some(len + 3)
        }
        [b'\r', b'\n', ..] => Some(1),
        _ => None,
    }
}

fn print_mixed(raw: &[u8], mut left: usize, sink: &mut impl Sink) {
    for chunk in raw.utf8_chunks() {
        if !chunk.valid().is_empty() {
            left -= chunk.valid().len();
            sink.print(chunk.valid(), left);
        }
        left -= spell(chunk.invalid(), left, sink);
    }
}

/// Prints bytes that are not text as `\xe9`, and returns how many they are.
fn spell(bytes: &[u8], left: usize, sink: &mut impl Sink) -> usize {
    for (index, byte) in bytes.iter().enumerate() {
        let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
        let spelt = [b'\\', b'x', digit(byte >> 4), digit(byte & 0xf)];
        sink.print(str::from_utf8(&spelt).unwrap_or("?"), left - index - 1);
    }
    bytes.len()
}

/// The length of `raw` without a last character or sequence that more input could complete.
fn complete_len(raw: &[u8]) -> usize {
    let raw = &raw[..utf8::whole_len(raw)];
    let recent = raw.len().saturating_sub(MAX_ESCAPE_BYTES);
    // The last escape byte may be half of what ends the sequence before it.
    let starts = memrchr_iter(ESC, &raw[recent..]).take(2).map(|start| recent + start);
    starts.filter(|&start| escape_len(&raw[start..], false).is_none()).min().unwrap_or(raw.len())
}
