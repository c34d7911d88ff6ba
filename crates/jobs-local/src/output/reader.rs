//! Builds one chunk from what is retained.

use std::ops::Range;

use jobs::Chunk;

/// It must be offered the retained stretches in the order of their offsets. They may overlap.
pub(super) struct Reader {
    chunk: Chunk,
    max_bytes: usize,
    /// How far the stretches so far reach.
    reach: u64,
}

impl Reader {
    pub(super) fn new(offset: u64, max_bytes: usize) -> Self {
        Self { chunk: Chunk { offset, ..Chunk::default() }, max_bytes, reach: offset }
    }

    /// Takes what comes next in the chunk from `stretch`, if anything does. `fill` gets the offset
    /// of that part and room for it, and says whether it could be read.
    pub(super) fn offer(&mut self, stretch: Range<u64>, fill: impl FnOnce(u64, &mut [u8]) -> bool) {
        let (filled, chunk) = (self.chunk.bytes.len(), &mut self.chunk);
        let room = self.max_bytes - filled;
        let from = if filled == 0 { stretch.start.max(chunk.offset) } else { chunk.end() };
        if room > 0 && stretch.contains(&from) {
            let len = usize::try_from(stretch.end - from).unwrap_or(usize::MAX).min(room);
            chunk.bytes.resize(filled + len, 0);
            if !fill(from, &mut chunk.bytes[filled..]) {
                return chunk.bytes.truncate(filled);
            }
            if filled == 0 {
                (chunk.gap, chunk.offset, self.reach) = (from - chunk.offset, from, from);
            }
        }
        if !stretch.is_empty() {
            chunk.later_gaps += stretch.start.saturating_sub(self.reach);
            self.reach = self.reach.max(stretch.end);
        }
    }

    pub(super) fn offer_bytes(&mut self, start: u64, bytes: &[u8]) {
        self.offer(start..start + bytes.len() as u64, |from, room| {
            room.copy_from_slice(&bytes[(from - start) as usize..][..room.len()]);
            true
        });
    }

    /// `end` is where the output ends.
    pub(super) fn finish(self, end: u64) -> Chunk {
        let Self { mut chunk, max_bytes, reach } = self;
        if chunk.bytes.is_empty() && max_bytes > 0 {
            chunk.gap = end.saturating_sub(chunk.offset);
            chunk.offset += chunk.gap;
        } else {
            chunk.later_gaps += end.saturating_sub(reach);
        }
        chunk
    }
}
