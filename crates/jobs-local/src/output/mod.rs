//! One job's output: the latest bytes in a ring, older ones in the archive, then any final result.

mod archive;
mod reader;
mod ring;
mod spill;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use jobs::{BoxError, Chunk, JobId, Offsets};

pub(crate) use self::archive::Archive;
use self::archive::Share;
use self::reader::Reader;
use self::ring::Ring;

/// Where one job's output may be kept.
#[derive(Clone, Copy)]
pub(crate) struct Storage<'a> {
    pub(crate) job: JobId,
    pub(crate) ring_bytes: usize,
    pub(crate) archive: Option<&'a Arc<Archive>>,
    /// Each byte is archived as it comes, and not only when it leaves the ring.
    pub(crate) is_eager: bool,
}

#[derive(Default)]
pub(crate) struct Output {
    ring: Ring,
    /// Never beyond the ring's end, so that every read returns the result again.
    cursor: u64,
    /// Follows the ring, unless it was moved to the archive.
    result: Box<[u8]>,
    end: u64,
    share: Option<Box<Share>>,
}

impl Output {
    /// A finished job's output, of which the archive has `stored_bytes`.
    pub(crate) fn found(
        Offsets { cursor, end }: Offsets,
        result_bytes: u64,
        stored_bytes: u64,
        storage: Storage<'_>,
    ) -> Self {
        let streamed = end.saturating_sub(result_bytes);
        let archive = storage.archive.filter(|_| stored_bytes > 0);
        let share = archive.map(|archive| Share::found(archive, storage.job, stored_bytes, end));
        share.iter().for_each(Share::finish);
        let (ring, share) = (Ring::empty_at(streamed), share.map(Box::new));
        Self { ring, cursor: cursor.min(streamed), end, share, ..Self::default() }
    }

    /// A live job's output, which goes on from wherever the archive has it.
    pub(crate) fn resumed(offsets: Offsets, storage: Storage<'_>) -> Result<Self, BoxError> {
        let mut output = Self::found(offsets, 0, 0, storage);
        if let Some(archive) = storage.archive {
            let mut share = Share::found(archive, storage.job, 0, offsets.end);
            match share.find_end() {
                Ok(end) => (output.ring, output.end) = (Ring::empty_at(end), end),
                Err(error) => {
                    share.leave();
                    return Err(error);
                }
            }
            output.share = Some(Box::new(share));
        }
        Ok(output)
    }

    pub(crate) fn result_bytes(&self) -> u64 {
        self.end - self.ring.end()
    }

    pub(crate) fn stored_bytes(&self) -> u64 {
        self.share.as_ref().map_or(0, |share| share.size())
    }

    pub(crate) fn is_consumed(&self) -> bool {
        self.cursor == self.ring.end()
    }

    pub(crate) fn offsets(&self) -> Offsets {
        Offsets { cursor: self.cursor, end: self.end }
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        self.ring.capacity() + self.result.len()
    }

    fn archived(&self) -> u64 {
        self.share.as_ref().map_or(0, |share| share.end())
    }

    /// The bytes are in the ring even after an error, which is the archive's.
    pub(crate) fn append(&mut self, bytes: &[u8], storage: Storage<'_>) -> Result<(), BoxError> {
        let overflow = (self.ring.len() + bytes.len()).saturating_sub(storage.ring_bytes) as u64;
        // The whole ring goes at once, so that small appends share one write.
        let would_lose = overflow > 0
            && (self.ring.has_gaps() || self.ring.start() + overflow > self.archived());
        let archived =
            if storage.is_eager || would_lose { self.archive(bytes, storage) } else { Ok(()) };
        self.ring.push(bytes, storage.ring_bytes);
        self.end = self.ring.end();
        archived
    }

    pub(crate) fn skip(&mut self, len: u64) {
        self.ring.skip(len);
        self.end = self.ring.end();
    }

    /// Gives the archive all that only memory has.
    pub(crate) fn flush(&mut self, storage: Storage<'_>) -> Result<(), BoxError> {
        let result = std::mem::take(&mut self.result);
        let archived = self.archive(&result, storage);
        self.result = result;
        archived
    }

    /// Writes what is new of the ring, and the bytes that follow it.
    fn archive(&mut self, following: &[u8], storage: Storage<'_>) -> Result<(), BoxError> {
        let end = self.ring.end() + following.len() as u64;
        let Some(archive) = storage.archive.filter(|_| end > self.archived()) else {
            return Ok(());
        };
        let share = self.share.get_or_insert_with(|| Box::new(Share::new(archive, storage.job)));
        share.write(self.ring.pieces().chain([(self.ring.end(), following)]))
    }

    /// Nothing is appended after this.
    pub(crate) fn finish(&mut self, result: Option<String>, storage: Storage<'_>) {
        if let Some(result) = result {
            if self.ring.last().is_some_and(|last| last != b'\n') {
                self.append(b"\n", storage).ok();
            }
            self.result = result.into_bytes().into();
            self.end += self.result.len() as u64;
        }
        self.ring.shrink_to_fit();
        if storage.is_eager {
            self.flush(storage).ok();
        }
        self.share.iter().for_each(|share| share.finish());
    }

    /// The finished output has been read, so it is the first to be given up.
    pub(crate) fn mark_read(&self) {
        self.share.iter().for_each(|share| share.mark_read());
    }

    /// Frees a finished output's memory, if the archive can take all of it.
    pub(crate) fn move_to_archive(&mut self, storage: Storage<'_>) -> bool {
        let is_new = self.share.is_none();
        self.flush(storage).ok();
        let Some(share) = &self.share else { return false };
        if is_new {
            share.finish();
        }
        let is_moved = self.in_memory().all(|(at, bytes)| share.holds(at..at + bytes.len() as u64));
        if is_moved {
            (self.ring, self.result) = (Ring::empty_at(self.ring.end()), Box::default());
        }
        is_moved
    }

    /// Leaves what is archived for another host.
    pub(crate) fn leave(&mut self) {
        self.share.take().into_iter().for_each(|share| share.leave());
    }

    /// Frees everything. What is read from now on is one gap.
    pub(crate) fn discard(&mut self) {
        (self.ring, self.result, self.share) =
            (Ring::empty_at(self.ring.end()), Box::default(), None);
    }

    /// Moves the cursor over `range`, unless another read has moved it first.
    pub(crate) fn consume(&mut self, range: Range<u64>) -> bool {
        let current = range.start == self.cursor;
        if current {
            self.cursor = range.end.clamp(self.cursor, self.ring.end());
        }
        current || range.is_empty()
    }

    fn in_memory(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let pieces = self.ring.pieces().chain([(self.ring.end(), &*self.result)]);
        pieces.filter(|(_, bytes)| !bytes.is_empty())
    }

    pub(crate) fn read_at(&self, offset: u64, max_bytes: usize) -> Chunk {
        let mut reader = Reader::new(offset, max_bytes);
        let memory_start = self.in_memory().next().map_or(self.end, |(start, _)| start);
        if let Some(share) = self.share.as_ref().filter(|_| offset < memory_start) {
            share.read(&mut reader, memory_start);
        }
        self.in_memory().for_each(|(start, bytes)| reader.offer_bytes(start, bytes));
        reader.finish(self.end)
    }
}
