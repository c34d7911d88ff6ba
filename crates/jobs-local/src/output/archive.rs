//! Output outside memory, and the rules for what stays there within the caps.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use jobs::{BoxError, Error, JobId, segments};
use parking_lot::Mutex;

use super::reader::Reader;
use super::spill::{MAX_BLOCK_BYTES, SpillFile};
use crate::Config;
use crate::retention::EvictionQueue;
use crate::store::OutputStore;
use crate::unwind::contain;

/// Few files or rows for a job at the default cap, and each still quick to replace.
const MAX_STORED_SEGMENT_BYTES: u64 = 4 * 1024 * 1024;

/// All jobs of a registry share this.
pub(crate) struct Archive {
    /// Weak, so that a store closes when its registry lets go of it.
    medium: Weak<dyn OutputStore>,
    pub(super) spill: Option<Arc<SpillFile>>,
    segment_bytes: u64,
    max_per_job: u64,
    max_total: u64,
    index: Mutex<Index>,
}

#[derive(Default)]
struct Index {
    shelves: HashMap<u64, Shelf>,
    /// The shelves of finished jobs, which give way to those of live ones.
    finished: EvictionQueue<()>,
    total: u64,
    last_key: u64,
    has_warned: bool,
}

/// What the medium has of one job.
struct Shelf {
    job: JobId,
    segments: VecDeque<Range<u64>>,
    /// What it counts for in the total.
    size: u64,
    /// An earlier host wrote it, and nobody has asked for its segments yet.
    is_unlisted: bool,
}

impl Archive {
    /// An archive in an unnamed file, unless the caps leave no room for one.
    pub(crate) fn spilling(config: &Config) -> jobs::Result<Option<Arc<Self>>> {
        let per_job = config.spill_bytes_per_job.min(config.spill_bytes_total);
        if per_job == 0 {
            return Ok(None);
        }
        let block_bytes = segments::size(per_job).min(MAX_BLOCK_BYTES);
        let dir = config.spill_dir.clone().unwrap_or_else(std::env::temp_dir);
        let spill = Arc::new(SpillFile::new(dir, block_bytes));
        if let Some(dir) = &config.spill_dir {
            let refusal = |error| format!("spill_dir {}: {error}", dir.display());
            spill.with_file(|_| ()).map_err(|error| Error::InvalidConfig(refusal(error)))?;
        }
        let archive = Self::new(Arc::<SpillFile>::downgrade(&spill), block_bytes, per_job, config);
        Ok(Some(Arc::new(Self { spill: Some(spill), ..archive })))
    }

    pub(crate) fn in_store(store: Weak<dyn OutputStore>, config: &Config) -> Arc<Self> {
        let per_job = config.stored_bytes_per_job();
        let segment_bytes = segments::size(per_job).min(MAX_STORED_SEGMENT_BYTES);
        Arc::new(Self::new(store, segment_bytes, per_job, config))
    }

    fn new(
        medium: Weak<dyn OutputStore>,
        segment_bytes: u64,
        per_job: u64,
        config: &Config,
    ) -> Self {
        Self {
            medium,
            spill: None,
            segment_bytes,
            max_per_job: per_job,
            max_total: config.spill_bytes_total,
            index: Mutex::default(),
        }
    }

    /// Each gap begins a segment, so the cap on bytes alone would allow any number.
    fn max_segments(&self) -> usize {
        usize::try_from(self.max_per_job / self.segment_bytes).unwrap_or(usize::MAX).max(1024)
    }

    /// The room that a segment takes. In the spill that is a whole block.
    fn size_of(&self, segment: &Range<u64>) -> u64 {
        let len = segment.end - segment.start;
        if self.spill.is_some() { len.next_multiple_of(self.segment_bytes) } else { len }
    }

    fn call<T>(
        &self,
        index: &mut Index,
        call: impl FnOnce(&dyn OutputStore) -> Result<T, BoxError>,
    ) -> Result<T, BoxError> {
        let medium = self.medium.upgrade().ok_or("the store is closed")?;
        contain(|| call(&*medium)).flatten().inspect_err(|error| {
            if !std::mem::replace(&mut index.has_warned, true) {
                tracing::warn!(%error, "cannot keep older output; readers may see gaps");
            }
        })
    }

    /// Adds what fits of `bytes` to one segment, and returns how many that was.
    fn write_some(
        &self,
        index: &mut Index,
        own: &mut Shelf,
        offset: u64,
        bytes: &[u8],
    ) -> Result<usize, BoxError> {
        loop {
            let is_open =
                |last: &&Range<u64>| last.end == offset && offset - last.start < self.segment_bytes;
            let start = own.segments.back().filter(is_open).map_or(offset, |last| last.start);
            let end = (start + self.segment_bytes).min(offset + bytes.len() as u64);
            let growth = self.size_of(&(start..end)) - self.size_of(&(start..offset));
            let is_at_own_cap = own.size + growth > self.max_per_job
                || (start == offset && own.segments.len() >= self.max_segments());
            if !is_at_own_cap && index.total.saturating_add(growth) <= self.max_total {
                let part = &bytes[..(end - offset) as usize];
                self.call(index, |medium| medium.write(own.job, start, offset, part))?;
                own.segments.pop_back_if(|last| last.start == start);
                own.segments.push_back(start..end);
                (own.size, index.total) = (own.size + growth, index.total + growth);
                return Ok(part.len());
            }
            if !is_at_own_cap && let Some((victim, ())) = index.finished.pop_victim() {
                self.clear(index, victim);
            } else if let Some(old) = own.segments.remove(segments::expendable(&own.segments)) {
                self.call(index, |medium| medium.remove_segment(own.job, old.start)).ok();
                own.size -= self.size_of(&old);
                index.total -= self.size_of(&old);
            } else {
                return Ok(0);
            }
        }
    }

    fn clear(&self, index: &mut Index, key: u64) {
        if let Some(shelf) = index.take(key) {
            self.call(index, |medium| medium.remove_output(shelf.job)).ok();
        }
    }

    fn list(&self, index: &mut Index, shelf: &mut Shelf) -> Result<(), BoxError> {
        if shelf.is_unlisted {
            let mut segments = self.call(index, |medium| medium.segments(shelf.job))?;
            segments.retain(|segment| !segment.is_empty() && segment.end <= u64::MAX / 2);
            segments.sort_by_key(|segment| segment.start);
            let size = segments.iter().map(|segment| self.size_of(segment)).sum();
            index.total = index.total - shelf.size + size;
            *shelf = Shelf { job: shelf.job, segments: segments.into(), size, is_unlisted: false };
        }
        Ok(())
    }
}

impl Index {
    fn take(&mut self, key: u64) -> Option<Shelf> {
        self.finished.remove(key);
        self.shelves.remove(&key).inspect(|shelf| self.total -= shelf.size)
    }
}

/// One job's share of the archive. Dropping it deletes the output.
pub(super) struct Share {
    archive: Arc<Archive>,
    key: u64,
    end: u64,
}

impl Share {
    pub(super) fn new(archive: &Arc<Archive>, job: JobId) -> Self {
        Self::over(
            archive,
            Shelf { job, segments: VecDeque::new(), size: 0, is_unlisted: false },
            0,
        )
    }

    /// What an earlier host stored up to `end`, at about this size.
    pub(super) fn found(archive: &Arc<Archive>, job: JobId, size: u64, end: u64) -> Self {
        Self::over(archive, Shelf { job, segments: VecDeque::new(), size, is_unlisted: true }, end)
    }

    fn over(archive: &Arc<Archive>, shelf: Shelf, end: u64) -> Self {
        let index = &mut *archive.index.lock();
        index.last_key += 1;
        index.total += shelf.size;
        index.shelves.insert(index.last_key, shelf);
        Self { archive: Arc::clone(archive), key: index.last_key, end }
    }

    /// Gives `None` if the output has had to make room.
    fn with_shelf<T>(&self, run: impl FnOnce(&mut Index, &mut Shelf) -> T) -> Option<T> {
        let index = &mut *self.archive.index.lock();
        let mut shelf = index.shelves.remove(&self.key)?;
        let result = run(index, &mut shelf);
        index.shelves.insert(self.key, shelf);
        Some(result)
    }

    /// Asks the medium how far the output really reaches.
    pub(super) fn find_end(&mut self) -> Result<u64, BoxError> {
        let last = self.with_shelf(|index, shelf| {
            self.archive.list(index, shelf).map(|()| shelf.segments.back().map(|last| last.end))
        });
        self.end = self.end.max(last.transpose()?.flatten().unwrap_or(0));
        Ok(self.end)
    }

    /// Nothing before this offset will be written any more.
    pub(super) fn end(&self) -> u64 {
        self.end
    }

    pub(super) fn size(&self) -> u64 {
        self.with_shelf(|_, shelf| shelf.size).unwrap_or(0)
    }

    /// Writes what is new of `pieces`, as far as there is room. Only the medium's failure is an error.
    pub(super) fn write<'a>(
        &mut self,
        pieces: impl Iterator<Item = (u64, &'a [u8])>,
    ) -> Result<(), BoxError> {
        let mut end = self.end;
        let written = self.with_shelf(|index, own| {
            for (start, bytes) in pieces {
                let mut done = end.saturating_sub(start).min(bytes.len() as u64) as usize;
                while done < bytes.len() {
                    match self.archive.write_some(
                        index,
                        own,
                        start + done as u64,
                        &bytes[done..],
                    )? {
                        0 => return Ok(()),
                        len => done += len,
                    }
                    end = start + done as u64;
                }
            }
            Ok(())
        });
        self.end = end;
        written.unwrap_or(Ok(()))
    }

    /// Whether all of `range` is there.
    pub(super) fn holds(&self, range: Range<u64>) -> bool {
        let held = self.with_shelf(|_, shelf| segments::held(&shelf.segments, range.clone()));
        held.unwrap_or(0) >= range.end - range.start
    }

    /// Offers `reader` what lies before `end`.
    pub(super) fn read(&self, reader: &mut Reader, end: u64) {
        self.with_shelf(|index, shelf| {
            self.archive.list(index, shelf).ok();
            for held in shelf.segments.iter().take_while(|held| held.start < end) {
                reader.offer(held.start..held.end.min(end), |from, room| {
                    let read =
                        |medium: &dyn OutputStore| medium.read(shelf.job, held.start, from, room);
                    self.archive.call(index, read).is_ok()
                });
            }
        });
    }

    /// From now on it gives way to live jobs.
    pub(super) fn finish(&self) {
        self.archive.index.lock().finished.insert(self.key, ());
    }

    pub(super) fn mark_read(&self) {
        self.archive.index.lock().finished.mark_read(self.key);
    }

    /// Leaves the output in the store, for another host.
    pub(super) fn leave(self) {
        self.archive.index.lock().take(self.key);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.archive.clear(&mut self.archive.index.lock(), self.key);
    }
}
