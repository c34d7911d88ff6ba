//! A short cut through coloured text, which has too many sequences to take them one at a time.

use super::block::{BLOCK_BYTES, Block, C1_LEAD};
use super::escape::ESC;

/// This much text stays in the processor's nearest cache.
const BATCH_BYTES: usize = 8 * 1024;
const ROOM_BYTES: usize = BATCH_BYTES + 2 * BLOCK_BYTES;

/// A stretch of output without the bytes that change nothing in it: colours, and the carriage
/// returns before line feeds.
#[derive(Debug, Default)]
pub(super) struct Bleached {
    /// Made on first use. The text is at its start.
    room: Option<Box<[u8; ROOM_BYTES]>>,
    pub(super) pieces: Vec<Piece>,
}

/// Where a piece of text came from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    /// Where it ends in the text.
    pub(super) index: usize,
    /// Where it ends in the raw output.
    pub(super) offset: u64,
    /// Which of the 64 raw bytes before that were left out. The highest bit is for the last.
    pub(super) left_out: u64,
}

impl Piece {
    /// The raw offset that follows the text before `index`, which must not lie in an earlier piece.
    pub(super) fn offset_of(self, index: usize) -> u64 {
        let (mut back, mut left_out) = ((self.index - index) as u64, self.left_out.reverse_bits());
        while left_out != 0 && u64::from(left_out.trailing_zeros()) <= back {
            (back, left_out) = (back + 1, left_out & (left_out - 1));
        }
        self.offset.saturating_sub(back)
    }
}

impl Bleached {
    /// Takes the start of `raw`, and returns how many bytes that is. With `skips_erasures`, the
    /// "erase to the right" that compilers and grep send with each colour is left out too.
    pub(super) fn fill(&mut self, raw: &str, skips_erasures: bool) -> usize {
        let room = self.room.get_or_insert_with(|| Box::new([0; ROOM_BYTES]));
        let (mut filled, mut at) = (0, 0);
        self.pieces.clear();
        while filled < BATCH_BYTES
            && let Some(ahead) = raw.as_bytes()[at..].first_chunk::<{ 2 * BLOCK_BYTES }>()
        {
            let (len, idle) = idle_bytes(Block::new(&ahead.as_chunks().0[0]), skips_erasures);
            let len = raw.floor_char_boundary(at + len) - at;
            if len == 0 {
                break;
            }
            let unused = BLOCK_BYTES - len;
            let kept = !idle & (u64::MAX >> unused);
            let (mut firsts, mut lasts) = (kept & !(kept << 1), kept & !(kept >> 1));
            while firsts != 0 {
                // A whole block is faster to copy than a run of unknown length. The next covers the rest.
                let (first, last) = (firsts.trailing_zeros(), lasts.trailing_zeros());
                room[filled..][..BLOCK_BYTES]
                    .copy_from_slice(&ahead[first as usize..][..BLOCK_BYTES]);
                filled += (last - first) as usize + 1;
                (firsts, lasts) = (firsts & (firsts - 1), lasts & (lasts - 1));
            }
            at += len;
            self.pieces.push(Piece { index: filled, offset: at as u64, left_out: idle << unused });
        }
        at
    }

    pub(super) fn text(&self) -> &str {
        let text =
            self.room.as_ref().zip(self.pieces.last()).map(|(room, last)| &room[..last.index]);
        simdutf8::basic::from_utf8(text.unwrap_or_default()).unwrap_or_default()
    }
}

/// How far the block has only text and whole sequences that change nothing, and which bytes those are.
#[inline(always)]
fn idle_bytes(block: Block, skips_erasures: bool) -> (usize, u64) {
    let starts = block.equal_to(ESC) & (block.equal_to(b'[') >> 1);
    let (parameters, thirds) = (block.between(b'0', b';'), starts << 2);
    // The carry runs through each sequence's parameters, and comes to rest on its last byte.
    let ends = thirds.wrapping_add(parameters) & !parameters;
    let mut others = (ends & !block.equal_to(b'm')) | (block.specials() & !starts);
    let mut returns = 0;
    if others != 0 {
        let erasures = if skips_erasures { thirds & block.equal_to(b'K') } else { 0 };
        returns = block.equal_to(b'\r') & (block.equal_to(b'\n') >> 1) & !ends;
        let signs = block.equal_to(C1_LEAD) & (block.between(0xa0, 0xbf) >> 1) & !ends;
        others &= !(erasures | returns | signs);
    }

    let before = !others & others.wrapping_sub(1);
    let (starts, ends) = (starts & before, ends & before);
    let len = if starts > ends { starts.ilog2() } else { others.trailing_zeros() };
    (len as usize, (ends << 1).wrapping_sub(starts) | returns)
}
