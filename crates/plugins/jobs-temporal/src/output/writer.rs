//! The worker's side: from a command to the store.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use jobs::{BoxError, CancellationToken};
use object_store::ObjectStoreExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::store::{BATCH, Manifest, PATIENCE, SEGMENT_BYTES, Store};
use crate::protocol::Report;

/// Between writes of a trickle of output, growing with the job's age. Stores charge for each write,
/// a versioned bucket keeps each, and R2 takes only one a second for a key.
const MIN_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(3);
const MIN_SEGMENTS: u64 = 4;

/// Takes output without ever waiting, and sends it on as fast as the store allows.
pub(crate) struct Writer {
    store: Store,
    backlog: Mutex<Backlog>,
    changed: Notify,
    finished: CancellationToken,
}

struct Backlog {
    max_segments: u64,
    end: u64,
    /// The segments that the store does not have whole, by number.
    unsent: BTreeMap<u64, Vec<u8>>,
    /// The segments that the store may have.
    stored: BTreeSet<u64>,
    published: Option<Manifest>,
    progress: String,
    report: Option<Report>,
}

impl Backlog {
    /// The segments that the cap leaves out: all but the first quarter and the latest.
    fn gap(&self) -> Range<u64> {
        let head = self.max_segments / 4;
        head..head + self.end.div_ceil(SEGMENT_BYTES).saturating_sub(self.max_segments)
    }

    fn append(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let segment = self.unsent.entry(self.end / SEGMENT_BYTES).or_default();
            let piece;
            (piece, bytes) =
                bytes.split_at(bytes.len().min(SEGMENT_BYTES as usize - segment.len()));
            segment.extend_from_slice(piece);
            self.end += piece.len() as u64;
        }
        self.unsent.extract_if(self.gap(), |_, _| true).for_each(drop);
    }

    /// The next segments to send, and the manifest that is true once they have arrived.
    fn next_batch(&mut self) -> (Vec<(u64, Vec<u8>)>, Manifest) {
        let sent = self.published.as_ref().map_or(0, |manifest| manifest.end);
        let unsent = self.unsent.iter().take(if sent < self.end { BATCH } else { 0 });
        let batch = Vec::from_iter(unsent.map(|(&number, bytes)| (number, bytes.clone())));
        self.stored.extend(batch.iter().map(|(number, _)| number));

        let end = batch.last().map_or(sent, |(n, bytes)| n * SEGMENT_BYTES + bytes.len() as u64);
        let gap = self.gap();
        let manifest = Manifest {
            end,
            gap: gap.start * SEGMENT_BYTES..gap.end * SEGMENT_BYTES,
            progress: self.progress.clone(),
            report: self.report.clone().filter(|_| end == self.end),
        };
        (batch, manifest)
    }

    /// Notes that a batch has arrived. Returns the segments that no reader will ask for any more.
    fn confirm(&mut self, manifest: Manifest) -> Vec<u64> {
        self.unsent = self.unsent.split_off(&(manifest.end / SEGMENT_BYTES));
        let gap = manifest.gap.start / SEGMENT_BYTES..manifest.gap.end / SEGMENT_BYTES;
        self.published = Some(manifest);
        self.stored.extract_if(gap, |_| true).collect()
    }
}

impl Writer {
    pub(crate) fn new(store: Store, max_bytes: u64) -> Self {
        let backlog = Backlog {
            max_segments: MIN_SEGMENTS.max(max_bytes / SEGMENT_BYTES),
            end: 0,
            unsent: BTreeMap::new(),
            stored: BTreeSet::new(),
            published: None,
            progress: String::new(),
            report: None,
        };
        let (changed, finished) = Default::default();
        Self { store, backlog: Mutex::new(backlog), changed, finished }
    }

    pub(crate) fn append(&self, bytes: &[u8]) {
        self.backlog.lock().append(bytes);
        self.changed.notify_one();
    }

    pub(crate) fn update_progress(&self, line: &str) {
        self.backlog.lock().progress = line.to_owned();
        self.changed.notify_one();
    }

    /// Ends the output. Returns the report with its length filled in.
    pub(crate) fn finish(&self, mut report: Report) -> Report {
        let mut backlog = self.backlog.lock();
        report.output_len = backlog.end;
        backlog.report = Some(report.clone());
        self.finished.cancel();
        report
    }

    /// Sends until the report is in the store. A failing store is tried for as long as the job runs.
    pub(crate) async fn upload(&self) -> Result<(), BoxError> {
        let began = Instant::now();
        let mut error: Option<BoxError> = None;
        loop {
            let out_of_patience = async {
                self.finished.cancelled().await;
                sleep(PATIENCE).await;
            };
            let send = async {
                loop {
                    match self.send_batch().await {
                        Ok(manifest) => return manifest,
                        Err(cause) => error = Some(cause),
                    }
                    sleep(MIN_PAUSE).await;
                }
            };
            let manifest = tokio::select! {
                manifest = send => manifest,
                () = out_of_patience => return Err(error.unwrap_or_else(|| "no answer".into())),
            };
            if manifest.report.is_some() {
                return Ok(());
            }
            let unsent = self.backlog.lock().end - manifest.end;
            if unsent < BATCH as u64 * SEGMENT_BYTES {
                // The first output goes at once.
                if manifest.end > 0 {
                    let pause = (began.elapsed() / 10).clamp(MIN_PAUSE, MAX_PAUSE);
                    timeout(pause, self.finished.cancelled()).await.ok();
                }
                if unsent == 0 {
                    self.finished.run_until_cancelled(self.changed.notified()).await;
                }
            }
        }
    }

    async fn send_batch(&self) -> Result<Manifest, BoxError> {
        let (store, (batch, manifest)) = (&self.store, self.backlog.lock().next_batch());
        if self.backlog.lock().published.as_ref() == Some(&manifest) {
            return Ok(manifest);
        }
        try_join_all(batch.into_iter().map(|(number, bytes)| async move {
            store.objects.put(&store.path(number), bytes.into()).await
        }))
        .await?;
        store.publish(&manifest).await?;
        let dropped = self.backlog.lock().confirm(manifest.clone());
        // What fails to go now goes with the rest at the end.
        join_all(
            dropped.into_iter().map(|n| async move { store.objects.delete(&store.path(n)).await }),
        )
        .await;
        Ok(manifest)
    }
}
