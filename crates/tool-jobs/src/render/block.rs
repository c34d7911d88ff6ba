//! Sorts 64 bytes at once. Each answer has a bit for every byte, from the lowest.

use wide::u8x16;

pub(super) const BLOCK_BYTES: usize = 64;
/// Starts U+0080 to U+00BF, of which the first half are control characters.
pub(super) const C1_LEAD: u8 = 0xc2;

#[derive(Clone, Copy)]
pub(super) struct Block([u8x16; 4]);

impl Block {
    #[inline(always)]
    pub(super) fn new(bytes: &[u8; BLOCK_BYTES]) -> Self {
        let (lanes, _) = bytes.as_chunks();
        Self([lanes[0].into(), lanes[1].into(), lanes[2].into(), lanes[3].into()])
    }

    #[inline(always)]
    pub(super) fn equal_to(self, byte: u8) -> u64 {
        self.bits(|lane| is(lane, byte))
    }

    #[inline(always)]
    pub(super) fn between(self, first: u8, last: u8) -> u64 {
        self.bits(|lane| is_up_to(lane - u8x16::splat(first), last - first))
    }

    /// The bytes that need interpreting.
    #[inline(always)]
    pub(super) fn specials(self) -> u64 {
        self.bits(is_special)
    }

    #[inline(always)]
    fn bits(self, test: impl Fn(u8x16) -> u8x16) -> u64 {
        let of = |lane: usize| u64::from(test(self.0[lane]).to_bitmask()) << (16 * lane);
        of(0) | of(1) | of(2) | of(3)
    }
}

#[inline(always)]
fn is(lane: u8x16, byte: u8) -> u8x16 {
    lane.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn is_up_to(lane: u8x16, last: u8) -> u8x16 {
    lane.min(u8x16::splat(last)).simd_eq(lane)
}

#[inline(always)]
fn is_special(lane: u8x16) -> u8x16 {
    let is_layout = is(lane, b'\n') | is(lane, b'\t');
    (is_up_to(lane, 0x1f) & !is_layout) | is(lane, 0x7f) | is(lane, C1_LEAD)
}

/// How many bytes come before the first that needs interpreting.
#[inline]
pub(super) fn plain_len(raw: &[u8]) -> usize {
    // Between two sequences there is seldom more than this.
    if let Some(&near) = raw.first_chunk::<16>()
        && let specials @ 1.. = is_special(near.into()).to_bitmask()
    {
        return specials.trailing_zeros() as usize;
    }
    let (blocks, rest) = raw.as_chunks();
    for (index, block) in blocks.iter().enumerate() {
        if let specials @ 1.. = Block::new(block).specials() {
            return index * BLOCK_BYTES + specials.trailing_zeros() as usize;
        }
    }
    // Zeros are special, so they end the search.
    let mut last = [0; BLOCK_BYTES];
    last[..rest.len()].copy_from_slice(rest);
    raw.len() - rest.len() + Block::new(&last).specials().trailing_zeros() as usize
}
