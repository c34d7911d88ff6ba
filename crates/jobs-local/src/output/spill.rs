//! Older output, in blocks of one file that all jobs share.
//!
//! The file has no name. So no other user can open it, and the system frees it however the host
//! dies. One file also means one descriptor, however many jobs have spilled.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::Reader;
use crate::retention::EvictionQueue;

/// Larger writes make the system find larger runs of free memory, which in a VM can be slow.
const MAX_BLOCK_BYTES: u64 = 64 * 1024;
/// A job at its cap keeps one block in this many from its start, and the rest from its end.
const HEAD_SHARE: u64 = 4;

pub(crate) struct SpillFile(Mutex<Blocks>);

struct Blocks {
    file: File,
    block_bytes: u64,
    max_per_job: usize,
    max_total: u64,
    /// Blocks below this number are in use or in `free`.
    high_water: u64,
    free: BTreeSet<u64>,
    /// Each spill's blocks, in the order of its output.
    extents: HashMap<u64, VecDeque<Extent>>,
    /// The spills of finished jobs, which give way to those of live ones.
    finished: EvictionQueue<()>,
    last_key: u64,
    has_warned: bool,
}

#[derive(Clone, Copy)]
struct Extent {
    block: u64,
    offset: u64,
    len: u64,
}

impl Extent {
    fn end(&self) -> u64 {
        self.offset + self.len
    }
}

impl SpillFile {
    pub(crate) fn create(dir: &Path, bytes_per_job: u64, bytes_total: u64) -> io::Result<Self> {
        let block_bytes = (bytes_per_job.min(bytes_total) / HEAD_SHARE).clamp(1, MAX_BLOCK_BYTES);
        Ok(Self(Mutex::new(Blocks {
            file: tempfile::tempfile_in(dir)?,
            block_bytes,
            max_per_job: usize::try_from(bytes_per_job / block_bytes).unwrap_or(usize::MAX),
            max_total: bytes_total / block_bytes,
            high_water: 0,
            free: BTreeSet::new(),
            extents: HashMap::default(),
            finished: EvictionQueue::default(),
            last_key: 0,
            has_warned: false,
        })))
    }

    #[cfg(test)]
    pub(super) fn with_file<T>(&self, inspect: impl FnOnce(&mut File) -> T) -> T {
        inspect(&mut self.0.lock().file)
    }
}

impl Blocks {
    fn seek(&mut self, block: u64, within: u64) -> io::Result<&mut File> {
        self.file.seek(SeekFrom::Start(block * self.block_bytes + within))?;
        Ok(&mut self.file)
    }

    /// A block for `own` to grow into. Failing all else, it gives up the oldest of its latest part.
    fn allocate(&mut self, own: &mut VecDeque<Extent>) -> Option<u64> {
        while own.len() < self.max_per_job {
            if let Some(block) = self.free.pop_first() {
                return Some(block);
            }
            if self.high_water < self.max_total {
                self.high_water += 1;
                return Some(self.high_water - 1);
            }
            let Some((victim, ())) = self.finished.pop_victim() else { break };
            self.release(victim);
        }
        own.remove(own.len().div_ceil(HEAD_SHARE as usize)).map(|extent| extent.block)
    }

    fn release(&mut self, key: u64) {
        self.free.extend(self.extents.remove(&key).into_iter().flatten().map(|used| used.block));
    }

    fn write(&mut self, own: &mut VecDeque<Extent>, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let (mut offset, mut bytes) = (offset, bytes);
        while !bytes.is_empty() {
            let open = own.pop_back_if(|last| last.end() == offset && last.len < self.block_bytes);
            let fresh = || self.allocate(own).map(|block| Extent { block, offset, len: 0 });
            let mut extent = open.or_else(fresh).ok_or(io::ErrorKind::QuotaExceeded)?;
            let room = (self.block_bytes - extent.len) as usize;
            let (part, rest) = bytes.split_at(room.min(bytes.len()));
            let written = self.seek(extent.block, extent.len).and_then(|file| file.write_all(part));
            if written.is_ok() {
                extent.len += part.len() as u64;
            }
            if extent.len > 0 {
                own.push_back(extent);
            } else {
                self.free.insert(extent.block);
            }
            written?;
            (offset, bytes) = (extent.end(), rest);
        }
        Ok(())
    }

    /// Returns the free blocks at the end of the file to the system.
    fn shrink(&mut self) -> io::Result<()> {
        let before = self.high_water;
        while self.high_water > 0 && self.free.remove(&(self.high_water - 1)) {
            self.high_water -= 1;
        }
        if self.high_water < before {
            self.file.set_len(self.high_water * self.block_bytes)?;
        }
        Ok(())
    }

    fn warn_once(&mut self, error: &io::Error) {
        if !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!(%error, "the spill file failed; readers will see gaps in older output");
        }
    }
}

/// One job's share of the file, freed on drop.
pub(super) struct Spill {
    file: Arc<SpillFile>,
    key: u64,
    end: u64,
}

impl Spill {
    pub(super) fn new(file: &Arc<SpillFile>) -> Self {
        let mut blocks = file.0.lock();
        blocks.last_key += 1;
        Self { file: Arc::clone(file), key: blocks.last_key, end: 0 }
    }

    /// Everything before this offset has had its one chance to be written.
    pub(super) fn end(&self) -> u64 {
        self.end
    }

    /// Writes what is new of `parts`, which are consecutive from `start`.
    pub(super) fn write(&mut self, mut start: u64, parts: [&[u8]; 3]) {
        let mut blocks = self.file.0.lock();
        let mut own = blocks.extents.remove(&self.key).unwrap_or_default();
        for part in parts {
            let known = self.end.saturating_sub(start).min(part.len() as u64);
            if let Err(error) = blocks.write(&mut own, start + known, &part[known as usize..]) {
                blocks.warn_once(&error);
            }
            start += part.len() as u64;
        }
        self.end = start;
        blocks.extents.insert(self.key, own);
    }

    /// How many bytes of `range` are in the file.
    pub(super) fn holds(&self, range: Range<u64>) -> u64 {
        let blocks = self.file.0.lock();
        let own = blocks.extents.get(&self.key).into_iter().flatten();
        own.map(|used| used.end().min(range.end).saturating_sub(used.offset.max(range.start))).sum()
    }

    /// Offers `reader` what lies before `end`.
    pub(super) fn read(&self, reader: &mut Reader, end: u64) {
        let mut blocks = self.file.0.lock();
        let Some(own) = blocks.extents.remove(&self.key) else { return };
        let first = own.partition_point(|extent| extent.end() <= reader.chunk.offset);
        for extent in own.range(first..).take_while(|extent| extent.offset < end) {
            let len = extent.len.min(end - extent.offset) as usize;
            let Some(part) = reader.wanted(extent.offset, len) else { break };
            let bytes = &mut reader.chunk.bytes;
            let filled = bytes.len();
            bytes.resize(filled + part.len(), 0);
            let file = blocks.seek(extent.block, part.start as u64);
            if let Err(error) = file.and_then(|file| file.read_exact(&mut bytes[filled..])) {
                bytes.truncate(filled);
                blocks.warn_once(&error);
            }
        }
        blocks.extents.insert(self.key, own);
    }

    pub(super) fn finish(&self) {
        self.file.0.lock().finished.insert(self.key, ());
    }

    pub(super) fn mark_read(&self) {
        self.file.0.lock().finished.mark_read(self.key);
    }
}

impl Drop for Spill {
    fn drop(&mut self) {
        let mut blocks = self.file.0.lock();
        blocks.finished.remove(self.key);
        blocks.release(self.key);
        if let Err(error) = blocks.shrink() {
            blocks.warn_once(&error);
        }
    }
}
