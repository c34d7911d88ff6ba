//! The host's side: from the store to a job.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use jobs::{BoxError, JobHandle};
use object_store::ObjectStoreExt;
use tokio::time::{Instant, sleep, timeout_at};

use super::store::{BATCH, Manifest, PATIENCE, SEGMENT_BYTES, Store, unless_missing};
use crate::protocol::Report;

/// A store cannot be subscribed to. The longer a job has been quiet, the less often it is asked.
const MIN_PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSE: Duration = Duration::from_secs(2);

/// Appends each byte of a part's output to a job exactly once. Its methods are cancel safe.
pub(crate) struct Reader {
    store: Store,
    job: JobHandle,
    offset: u64,
    last_output: Instant,
}

impl Reader {
    /// The job already has the output before `offset`.
    pub(crate) fn new(store: Store, job: JobHandle, offset: u64) -> Self {
        Self { store, job, offset, last_output: Instant::now() }
    }

    /// Reads up to the report, and gives `show` the progress or what is wrong with the store.
    pub(crate) async fn follow(&mut self, show: impl Fn(String)) -> Report {
        loop {
            match self.read().await {
                Ok(Manifest { report: Some(report), .. }) if self.has_all(&report) => {
                    return report;
                }
                Ok(manifest) => show(manifest.progress),
                Err(error) => show(format!("cannot read the output store: {error}")),
            }
            self.pause().await;
        }
    }

    /// Reads what is left of a job that Temporal says has ended. What cannot be had becomes a gap.
    pub(crate) async fn finish(&mut self, report: Report) -> Report {
        self.last_output = Instant::now();
        let mut cause: BoxError = "it is not in the store".into();
        while !self.has_all(&report) {
            let (offset, deadline) = (self.offset, self.last_output + PATIENCE);
            if let Ok(Err(error)) = timeout_at(deadline, self.read()).await {
                cause = error;
            }
            if self.offset == offset {
                if Instant::now() >= deadline {
                    self.skip_to(report.output_len);
                    return report.with_detail(format!("some output was lost: {cause}"));
                }
                self.pause().await;
            }
        }
        report
    }

    /// Reads what a silent worker has left, which may even be a report that Temporal never got.
    pub(crate) async fn salvage(&mut self) -> Option<Report> {
        let manifest = timeout_at(Instant::now() + PATIENCE, self.read()).await.ok()?.ok()?;
        Some(self.finish(manifest.report?).await)
    }

    fn has_all(&self, report: &Report) -> bool {
        self.offset >= report.output_len
    }

    async fn pause(&self) {
        sleep((self.last_output.elapsed() / 8).clamp(MIN_PAUSE, MAX_PAUSE)).await;
    }

    /// Reads as much as the manifest names, unless the cap drops some of it meanwhile.
    async fn read(&mut self) -> Result<Manifest, BoxError> {
        let manifest = self.store.manifest().await?.unwrap_or_default();
        let Manifest { end, gap, .. } = &manifest;
        let head_end = if gap.is_empty() { *end } else { gap.start.min(*end) };
        self.read_to(head_end).await?;
        if gap.contains(&self.offset) {
            self.skip_to(gap.end);
        }
        if self.offset >= head_end && self.offset >= gap.end {
            self.read_to(*end).await?;
        }
        Ok(manifest)
    }

    async fn read_to(&mut self, end: u64) -> object_store::Result<()> {
        if self.offset >= end {
            return Ok(());
        }
        let (store, from) = (&self.store.clone(), self.offset);
        let fetches =
            (from / SEGMENT_BYTES..end.div_ceil(SEGMENT_BYTES)).map(|number| async move {
                let start = number * SEGMENT_BYTES;
                let range = from.saturating_sub(start)..SEGMENT_BYTES.min(end - start);
                let len = range.end - range.start;
                (len, store.objects.get_range(&store.path(number), range).await)
            });
        let mut fetches = stream::iter(fetches).buffered(BATCH);
        while let Some((len, fetched)) = fetches.next().await {
            let Some(bytes) = unless_missing(fetched)? else { break };
            self.job.append_bytes(&bytes);
            self.offset += bytes.len() as u64;
            self.last_output = Instant::now();
            // A network folder can show an older, shorter copy.
            if bytes.len() as u64 != len {
                break;
            }
        }
        Ok(())
    }

    fn skip_to(&mut self, offset: u64) {
        self.job.skip(offset - self.offset);
        self.offset = offset;
    }
}
