//! One job's output: the latest bytes in a ring, older ones in the spill, then any final result.

mod spill;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use jobs::{Chunk, Offsets};

use self::spill::Spill;
pub(crate) use self::spill::SpillFile;

/// Where output may be kept. All jobs of a registry share this.
pub(crate) struct Storage {
    pub(crate) ring_bytes: usize,
    pub(crate) spill: Option<Arc<SpillFile>>,
}

#[derive(Default)]
pub(crate) struct Output {
    /// The bytes just before `streamed`.
    ring: VecDeque<u8>,
    streamed: u64,
    /// Never beyond `streamed`, so that every read returns the result again.
    cursor: u64,
    /// Follows `streamed`, unless it was moved to the spill.
    result: Box<[u8]>,
    end: u64,
    spill: Option<Box<Spill>>,
}

impl Output {
    pub(crate) fn restored(Offsets { cursor, end }: Offsets, result_bytes: u64) -> Self {
        let streamed = end.saturating_sub(result_bytes);
        Self { streamed, cursor: cursor.min(streamed), end, ..Self::default() }
    }

    pub(crate) fn result_bytes(&self) -> u64 {
        self.end - self.streamed
    }

    pub(crate) fn is_consumed(&self) -> bool {
        self.cursor == self.streamed
    }

    pub(crate) fn offsets(&self) -> Offsets {
        Offsets { cursor: self.cursor, end: self.end }
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        self.ring.capacity() + self.result.len()
    }

    fn ring_start(&self) -> u64 {
        self.streamed - self.ring.len() as u64
    }

    fn advance(&mut self, len: u64) {
        self.streamed += len;
        self.end = self.streamed;
    }

    pub(crate) fn append(&mut self, bytes: &[u8], storage: &Storage) {
        let capacity = storage.ring_bytes;
        let overflow = (self.ring.len() + bytes.len()).saturating_sub(capacity);
        let spilled = self.spill.as_ref().map_or(0, |spill| spill.end());
        // The whole ring goes at once, so that small appends share one write.
        if overflow > 0 && self.ring_start() + overflow as u64 > spilled {
            self.spill_through(bytes, storage);
        }
        self.ring.drain(..overflow.min(self.ring.len()));
        let kept = &bytes[bytes.len().saturating_sub(capacity)..];
        let needed = self.ring.len() + kept.len();
        if needed > self.ring.capacity() {
            self.ring.reserve_exact(needed.next_power_of_two().min(capacity) - self.ring.len());
        }
        self.ring.extend(kept);
        self.advance(bytes.len() as u64);
    }

    pub(crate) fn skip(&mut self, len: u64, storage: &Storage) {
        if len > 0 {
            self.spill_through(&[], storage);
            self.ring.clear();
            // Half the range is left for what follows.
            self.advance(len.min((u64::MAX / 2).saturating_sub(self.streamed)));
        }
    }

    /// Writes the ring and the bytes that follow it to the spill.
    fn spill_through(&mut self, following: &[u8], storage: &Storage) {
        let Some(file) = &storage.spill else { return };
        let start = self.ring_start();
        let (older, newer) = self.ring.as_slices();
        let spill = self.spill.get_or_insert_with(|| Box::new(Spill::new(file)));
        spill.write(start, [older, newer, following]);
    }

    /// Nothing is appended after this.
    pub(crate) fn finish(&mut self, result: Option<String>, storage: &Storage) {
        if let Some(result) = result {
            if self.ring.back().is_some_and(|&last| last != b'\n') {
                self.append(b"\n", storage);
            }
            self.result = result.into_bytes().into();
            self.end += self.result.len() as u64;
        }
        self.ring.shrink_to_fit();
        if let Some(spill) = &self.spill {
            spill.finish();
        }
    }

    /// The finished output has been read, so its spill is the first to be given up.
    pub(crate) fn mark_read(&self) {
        if let Some(spill) = &self.spill {
            spill.mark_read();
        }
    }

    /// Frees a finished output's memory, if the spill can take all of it.
    pub(crate) fn move_to_spill(&mut self, storage: &Storage) -> bool {
        let in_memory = self.ring_start()..self.end;
        let result = std::mem::take(&mut self.result);
        self.spill_through(&result, storage);
        let moved = self.spill.as_ref().is_some_and(|spill| {
            spill.finish();
            spill.holds(in_memory.clone()) == in_memory.end - in_memory.start
        });
        if moved {
            self.ring = VecDeque::new();
        } else {
            self.result = result;
        }
        moved
    }

    /// Frees everything. What is read from now on is one gap.
    pub(crate) fn discard(&mut self) {
        (self.ring, self.result, self.spill) = Default::default();
    }

    /// Moves the cursor over `range`, unless another read has moved it first.
    pub(crate) fn consume(&mut self, range: Range<u64>) -> bool {
        let current = range.start == self.cursor;
        if current {
            self.cursor = range.end.clamp(self.cursor, self.streamed);
        }
        current || range.is_empty()
    }

    pub(crate) fn read_at(&self, offset: u64, max_bytes: usize) -> Chunk {
        let mut reader = Reader { chunk: Chunk { offset, ..Chunk::default() }, max_bytes };
        let memory_start = self.end - (self.ring.len() + self.result.len()) as u64;
        let spill = self.spill.as_ref().filter(|_| offset < memory_start);
        if let Some(spill) = spill {
            spill.read(&mut reader, memory_start);
        }
        let (older, newer) = self.ring.as_slices();
        reader.copy(self.ring_start(), older);
        reader.copy(self.ring_start() + older.len() as u64, newer);
        reader.copy(self.streamed, &self.result);
        reader.copy(self.end, &[]);
        let rest = reader.chunk.end().min(memory_start)..memory_start;
        let later_gaps = rest.end - rest.start - spill.map_or(0, |spill| spill.holds(rest));
        Chunk { later_gaps, ..reader.chunk }
    }
}

/// Builds one chunk from the retained segments, which it must be offered in order.
struct Reader {
    chunk: Chunk,
    max_bytes: usize,
}

impl Reader {
    /// The part of a segment that comes next in the chunk, if any does.
    fn wanted(&mut self, start: u64, len: usize) -> Option<Range<usize>> {
        let room = self.max_bytes - self.chunk.bytes.len();
        if room > 0 && self.chunk.bytes.is_empty() && start > self.chunk.offset {
            self.chunk.gap += start - self.chunk.offset;
            self.chunk.offset = start;
        }
        let from = usize::try_from(self.chunk.end().checked_sub(start)?).ok()?;
        (from < len && room > 0).then(|| from..len.min(from.saturating_add(room)))
    }

    fn copy(&mut self, start: u64, segment: &[u8]) {
        if let Some(part) = self.wanted(start, segment.len()) {
            self.chunk.bytes.extend_from_slice(&segment[part]);
        }
    }
}
