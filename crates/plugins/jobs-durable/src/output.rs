//! Output in files. The ring of `jobs-local` holds only the very latest, and these fill its gap.

use std::io;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use jobs::{Chunk, Error, JobId, Result};
use jobs_local::Snapshot;
use jobs_spool::{Segments, Writer};

use crate::directory::remove_quietly;
use crate::keeper::Keeper;

/// A live job's output files.
pub(crate) struct Log {
    writer: Writer,
    /// Where the job's output ends, which after a failed write is beyond the files.
    pub(crate) end: u64,
    has_failed: bool,
}

impl Log {
    pub(crate) fn new(writer: Writer, end: u64) -> Self {
        Self { writer, end, has_failed: false }
    }

    pub(crate) fn bytes_held(&self) -> u64 {
        self.writer.bytes_held()
    }
}

impl Keeper {
    pub(crate) fn write_log(&self, log: &mut Log, bytes: &[u8]) {
        let offset = log.end;
        log.end = offset.saturating_add(bytes.len() as u64);
        if !self.leaves_to_host(log) {
            self.change_log(log, |writer| writer.write(offset, bytes));
        }
    }

    /// A visitor that cannot store a job's output writes no more about it, so that a host still can.
    pub(crate) fn leaves_to_host(&self, log: &Log) -> bool {
        self.is_visit && log.has_failed
    }

    fn change_log(&self, log: &mut Log, change: impl FnOnce(&mut Writer) -> io::Result<()>) {
        let before = log.bytes_held();
        if let Err(error) = change(&mut log.writer)
            && !std::mem::replace(&mut log.has_failed, true)
        {
            tracing::warn!(%error, "cannot store a job's output; readers will see a gap");
        }
        self.stored_bytes.fetch_add(log.bytes_held().wrapping_sub(before), Ordering::Relaxed);
    }

    /// Takes over what only memory has, such as the result. Returns the size of the files.
    pub(crate) fn close_log(&self, mut log: Log, finished: &Snapshot) -> u64 {
        let (id, end) = (finished.job.id, finished.job.output.end);
        // A write that lost the race with settlement is in the files, and is not part of the output.
        self.change_log(&mut log, |writer| writer.truncate(end - finished.result_bytes));
        let memory = self.memory.operator();
        if let Some(Ok(rest)) = memory.read_at(id, log.writer.end(), usize::MAX).now_or_never() {
            self.change_log(&mut log, |writer| writer.write(rest.offset, &rest.bytes));
        }
        if log.writer.end() == end && !log.has_failed {
            self.memory.free_output(id);
        }
        log.bytes_held()
    }

    /// Deletes finished jobs' output until `len` more bytes fit. Returns whether they do.
    pub(crate) fn make_room(&self, len: usize) -> bool {
        let cap = self.options.limits.spill_bytes_total;
        while self.stored_bytes.load(Ordering::Relaxed).saturating_add(len as u64) > cap {
            let victim = self.write_or_warn(|store| {
                let victim = store.most_expendable()?;
                victim.map(|(id, _)| store.set_stored_bytes(id, 0)).transpose().map(|_| victim)
            });
            let Some((id, bytes)) = victim.flatten() else { return false };
            remove_quietly(&self.directory.output(id));
            self.stored_bytes.fetch_sub(bytes, Ordering::Relaxed);
        }
        true
    }

    /// Completes a chunk that `jobs-local` has read.
    pub(crate) fn fill_gap(&self, id: JobId, latest: Chunk, max_bytes: usize) -> Result<Chunk> {
        if latest.gap == 0 {
            return Ok(latest);
        }
        let gap = latest.offset - latest.gap..latest.offset;
        let read =
            Segments::list(&self.directory.output(id)).and_then(|files| files.read(gap, max_bytes));
        let mut chunk = read.map_err(|error| Error::Backend(error.into()))?;
        if chunk.end() == latest.offset {
            let room = max_bytes - chunk.bytes.len();
            chunk.bytes.extend(latest.bytes.iter().take(room));
        }
        Ok(chunk)
    }
}
