//! ECMA-48 escape sequences: where one ends, and what it does to the text.

use memchr::memchr3;

const BEL: u8 = 0x07;
pub(crate) const ESC: u8 = 0x1b;
/// Anything longer is taken for text behind a stray escape byte.
pub(super) const MAX_ESCAPE_BYTES: usize = 16 * 1024;

/// What a program can do to text that it has printed. Columns count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Command {
    Return,
    ToColumn(usize),
    Left(usize),
    Right(usize),
    /// Up if `rows` is negative, and otherwise down.
    Vertical {
        rows: isize,
        returns: bool,
    },
    Save,
    Restore,
    /// Goes to a place, or moves the rows, in a way that only a whole screen could follow.
    Jump,
    EraseRight,
    EraseLeft,
    EraseRow,
    EraseBelow,
    Blank(usize),
    Insert(usize),
    Delete(usize),
}

/// The length of the sequence that starts `raw`, or `None` if more input must tell.
/// Of a broken sequence only the escape byte counts, so that the text behind it is kept.
pub(crate) fn escape_len(raw: &[u8], is_last: bool) -> Option<usize> {
    let is_last = is_last || raw.len() >= MAX_ESCAPE_BYTES;
    let raw = &raw[..raw.len().min(MAX_ESCAPE_BYTES)];
    let ending_in = |start: usize, last_prefix_byte: u8| {
        let prefix =
            raw[start..].iter().take_while(|byte| (b' '..=last_prefix_byte).contains(byte));
        let end = start + prefix.count();
        match raw.get(end) {
            Some(b'0'..=b'~') => Some(end + 1),
            Some(_) => Some(1),
            None => is_last.then_some(1),
        }
    };
    match raw.get(1) {
        Some(b'[') => ending_in(2, b'?'),
        Some(b']' | b'P' | b'X' | b'^' | b'_') => {
            let end = memchr3(BEL, ESC, b'\n', &raw[2..]).map_or(raw.len(), |len| 2 + len);
            match raw[end..] {
                [BEL, ..] => Some(end + 1),
                [ESC, b'\\', ..] => Some(end + 2),
                [] | [ESC] => is_last.then_some(1),
                _ => Some(1),
            }
        }
        _ => ending_in(1, b'/'),
    }
}

/// What a whole sequence does, unless that leaves the text as it is.
pub(super) fn command(sequence: &[u8]) -> Option<Command> {
    let (parameters, last) = match sequence {
        [ESC, b'[', parameters @ .., last] => (parameters, last),
        [ESC, b'7'] => return Some(Command::Save),
        [ESC, b'8'] => return Some(Command::Restore),
        [ESC, b'M'] => return Some(Command::Vertical { rows: -1, returns: false }),
        [ESC, b'c' | b'D' | b'E'] => return Some(Command::Jump),
        _ => return None,
    };
    if !parameters.iter().all(|byte| byte.is_ascii_digit() || *byte == b';') {
        let switches_screens = matches!(parameters, b"?47" | b"?1047" | b"?1049");
        return switches_screens.then_some(Command::Jump);
    }
    let digits = parameters.iter().take_while(|byte| byte.is_ascii_digit());
    let number = digits
        .fold(0_i16, |sum, digit| sum.saturating_mul(10).saturating_add(i16::from(digit - b'0')));
    let rows = isize::from(number.max(1));
    let count = rows.unsigned_abs();
    Some(match (last, number) {
        (b'A' | b'F', _) => Command::Vertical { rows: -rows, returns: *last == b'F' },
        (b'B' | b'E', _) => Command::Vertical { rows, returns: *last == b'E' },
        (b'C', _) => Command::Right(count),
        (b'D', _) => Command::Left(count),
        (b'G' | b'`', _) => Command::ToColumn(count - 1),
        (b'K', 0) => Command::EraseRight,
        (b'K', 1) => Command::EraseLeft,
        (b'K', 2) => Command::EraseRow,
        (b'J', 0) => Command::EraseBelow,
        (b'X', _) => Command::Blank(count),
        (b'@', _) => Command::Insert(count),
        (b'P', _) => Command::Delete(count),
        (b's', 0) => Command::Save,
        (b'u', 0) => Command::Restore,
        (b'H' | b'f' | b'd' | b'r' | b'L' | b'M' | b'S' | b'T', _) | (b'J', 1 | 2) => Command::Jump,
        _ => return None,
    })
}
