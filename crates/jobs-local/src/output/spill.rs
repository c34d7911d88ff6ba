//! Where older output goes when there is no store: blocks of one file that all jobs share.
//!
//! The file has no name. So no other user can open it, and the system frees it however the host
//! dies. One file also means one descriptor, however many jobs have spilled.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;

use jobs::{BoxError, JobId};
use parking_lot::Mutex;

use crate::store::OutputStore;

/// Larger writes make the system find larger runs of free memory, which in a VM can be slow.
pub(super) const MAX_BLOCK_BYTES: u64 = 64 * 1024;

pub(crate) struct SpillFile {
    dir: PathBuf,
    block_bytes: u64,
    blocks: Mutex<Blocks>,
}

#[derive(Default)]
struct Blocks {
    /// Made on first use, as most registries never spill.
    file: Option<File>,
    /// Blocks below this number are in `used` or in `free`.
    high_water: u64,
    free: BTreeSet<u64>,
    /// The block of each job's segments.
    used: BTreeMap<(JobId, u64), u64>,
}

impl SpillFile {
    pub(super) fn new(dir: PathBuf, block_bytes: u64) -> Self {
        Self { dir, block_bytes, blocks: Mutex::default() }
    }

    pub(super) fn with_file<T>(&self, run: impl FnOnce(&mut File) -> T) -> io::Result<T> {
        self.file(&mut self.blocks.lock()).map(run)
    }

    fn file<'a>(&self, blocks: &'a mut Blocks) -> io::Result<&'a mut File> {
        let file = blocks.file.take().map_or_else(|| tempfile::tempfile_in(&self.dir), Ok)?;
        Ok(blocks.file.insert(file))
    }

    fn seek<'a>(
        &self,
        blocks: &'a mut Blocks,
        block: u64,
        within: u64,
    ) -> io::Result<&'a mut File> {
        let file = self.file(blocks)?;
        file.seek(SeekFrom::Start(block * self.block_bytes + within))?;
        Ok(file)
    }
}

impl OutputStore for SpillFile {
    fn write(&self, job: JobId, segment: u64, offset: u64, bytes: &[u8]) -> Result<(), BoxError> {
        let blocks = &mut *self.blocks.lock();
        let known = blocks.used.get(&(job, segment)).or(blocks.free.first());
        let block = known.copied().unwrap_or(blocks.high_water);
        self.seek(blocks, block, offset - segment)?.write_all(bytes)?;
        blocks.free.remove(&block);
        blocks.used.insert((job, segment), block);
        blocks.high_water = blocks.high_water.max(block + 1);
        Ok(())
    }

    fn read(&self, job: JobId, segment: u64, offset: u64, room: &mut [u8]) -> Result<(), BoxError> {
        let blocks = &mut *self.blocks.lock();
        let block = *blocks.used.get(&(job, segment)).ok_or("no such segment")?;
        Ok(self.seek(blocks, block, offset - segment)?.read_exact(room)?)
    }

    /// No job outlasts the file, so none is ever looked for in it.
    fn segments(&self, _job: JobId) -> Result<Vec<Range<u64>>, BoxError> {
        Ok(Vec::new())
    }

    fn remove_segment(&self, job: JobId, segment: u64) -> Result<(), BoxError> {
        let blocks = &mut *self.blocks.lock();
        blocks.free.extend(blocks.used.remove(&(job, segment)));
        Ok(())
    }

    /// Also returns the free blocks at the end of the file to the system.
    fn remove_output(&self, job: JobId) -> Result<(), BoxError> {
        let blocks = &mut *self.blocks.lock();
        let own = blocks.used.extract_if((job, 0)..=(job, u64::MAX), |_, _| true);
        blocks.free.extend(own.map(|(_, block)| block));
        while blocks.high_water > 0 && blocks.free.remove(&(blocks.high_water - 1)) {
            blocks.high_water -= 1;
        }
        let len = blocks.high_water * self.block_bytes;
        Ok(blocks.file.iter().try_for_each(|file| file.set_len(len))?)
    }
}
