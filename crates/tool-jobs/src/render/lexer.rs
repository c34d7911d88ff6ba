//! Splits raw output into text and the commands that move a cursor.

use jobs::utf8;
use memchr::memrchr_iter;

use super::escape::{Command, ESC, MAX_ESCAPE_BYTES, command, escape_len};

const BACKSPACE: u8 = 0x08;
/// The bell, and the two shifts that some terminals' "reset colours" ends with.
const UNSEEN: [u8; 3] = [0x07, 0x0e, 0x0f];
/// Starts U+0080 to U+00BF, of which the first half are control characters.
const C1_LEAD: u8 = 0xc2;
/// As many as a word has bits.
const BLOCK_BYTES: usize = 64;

/// Takes what a [`Lexer`] finds. `after` is how many of the bytes fed so far come after it.
pub(super) trait Sink {
    /// `text` is not empty, and has no control characters but tabs and line feeds.
    fn print(&mut self, text: &str, after: usize);

    fn obey(&mut self, command: Command, after: usize);
}

#[derive(Debug, Default)]
pub(super) struct Lexer {
    /// An incomplete character or escape sequence.
    held: Vec<u8>,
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
        split(complete, raw.len(), sink);
        self.held.extend_from_slice(incomplete);
    }

    /// Gives out what was held back, now that nothing will complete it.
    pub(super) fn finish(&mut self, sink: &mut impl Sink) {
        let held = std::mem::take(&mut self.held);
        split(&held, held.len(), sink);
    }

    pub(super) fn held_back(&self) -> usize {
        self.held.len()
    }
}

/// `raw` is the start of the `fed` latest bytes.
fn split(raw: &[u8], fed: usize, sink: &mut impl Sink) {
    let valid = simdutf8::basic::from_utf8(raw).ok();
    let (mut specials, mut at) = (Specials::new(raw), 0);
    while at < raw.len() {
        let (rest, left) = (&raw[at..], fed - at);
        at += match rest {
            [ESC, ..] if let Some(len) = colour_len(rest) => len,
            [ESC, ..] => match escape_len(rest, true) {
                Some(len @ 2..) => {
                    if let Some(command) = command(&rest[..len]) {
                        sink.obey(command, left - len);
                    }
                    len
                }
                _ => spell(&[ESC], left, sink),
            },
            [b'\r', b'\n', ..] => 1,
            [b'\r', ..] => {
                sink.obey(Command::Return, left - 1);
                1
            }
            [BACKSPACE, ..] => {
                sink.obey(Command::Left(1), left - 1);
                1
            }
            [C1_LEAD, 0x80..=0x9f, ..] => spell(&rest[..2], left, sink),
            [first, ..] if is_control(*first) => {
                if UNSEEN.contains(first) {
                    1
                } else {
                    spell(&rest[..1], left, sink)
                }
            }
            _ => {
                let len = specials.next_from(at + 1) - at;
                match valid {
                    Some(text) => sink.print(&text[at..at + len], left - len),
                    None => print_mixed(&rest[..len], left, sink),
                }
                len
            }
        };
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

/// A short cut for the commonest sequence by far.
#[inline]
fn colour_len(raw: &[u8]) -> Option<usize> {
    let is_parameter = |byte: &u8| (b'0'..=b';').contains(byte);
    match raw.first_chunk::<24>()? {
        [_, b'[', b'0'..=b'9', b'm', ..] => Some(4),
        [_, b'[', b'0'..=b'9', b'0'..=b'9', b'm', ..] => Some(5),
        [_, b'[', parameters @ ..] => {
            let len = parameters.iter().position(|byte| !is_parameter(byte))?;
            (parameters[len] == b'm').then_some(len + 3)
        }
        _ => None,
    }
}

/// Without branches, so that the compiler can use vector instructions.
#[inline]
fn is_control(byte: u8) -> bool {
    ((byte < b' ') & (byte != b'\n') & (byte != b'\t')) | (byte == 0x7f)
}

fn is_special(byte: u8) -> bool {
    is_control(byte) | (byte == C1_LEAD)
}

/// Finds the bytes that need interpreting. One look at a block serves for all the runs in it.
struct Specials<'a> {
    raw: &'a [u8],
    /// The end of the block that was looked at last.
    end: usize,
    /// One for each of its bytes, from the lowest.
    bits: u64,
}

impl<'a> Specials<'a> {
    fn new(raw: &'a [u8]) -> Self {
        Self { raw, end: 0, bits: 0 }
    }

    /// The next one from `at` on, or the end. `at` must never fall.
    #[inline]
    fn next_from(&mut self, at: usize) -> usize {
        let ahead = if at < self.end { self.bits >> (at + BLOCK_BYTES - self.end) } else { 0 };
        if ahead == 0 {
            self.look_from(at.max(self.end))
        } else {
            at + ahead.trailing_zeros() as usize
        }
    }

    fn look_from(&mut self, at: usize) -> usize {
        /// Moves the lowest bit of each of a word's bytes into its highest byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let (blocks, rest) = self.raw[at..].as_chunks::<BLOCK_BYTES>();
        let has_any =
            |block: &[u8; _]| block.iter().fold(false, |any, &byte| any | is_special(byte));
        let Some(index) = blocks.iter().position(has_any) else {
            let plain = rest.iter().take_while(|&&byte| !is_special(byte)).count();
            return self.raw.len() - rest.len() + plain;
        };
        let mut flags = blocks[index];
        flags.iter_mut().for_each(|byte| *byte = u8::from(is_special(*byte)));
        self.bits =
            flags.as_chunks().0.iter().rev().fold(0, |bits, &word| {
                bits << 8 | u64::from_le_bytes(word).wrapping_mul(GATHER) >> 56
            });
        let start = at + index * BLOCK_BYTES;
        self.end = start + BLOCK_BYTES;
        start + self.bits.trailing_zeros() as usize
    }
}

/// The length of `raw` without a last character or sequence that more input could complete.
fn complete_len(raw: &[u8]) -> usize {
    let raw = &raw[..utf8::whole_len(raw)];
    let recent = raw.len().saturating_sub(MAX_ESCAPE_BYTES);
    // The last escape byte may be half of what ends the sequence before it.
    let starts = memrchr_iter(ESC, &raw[recent..]).take(2).map(|start| recent + start);
    starts.filter(|&start| escape_len(&raw[start..], false).is_none()).min().unwrap_or(raw.len())
}
