//! The one task that each live job has: it awaits `done` and drains the pull sources.

use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use jobs::{CancellationToken, Hooks, JobHandle, Outcome, Source, utf8};
use tokio::io::AsyncReadExt;
use tokio::task::coop::{consume_budget, unconstrained};
use tokio::time::{Instant, timeout_at};

use crate::job::Job;
use crate::unwind::describe;

const READ_BYTES: usize = 16 * 1024;
/// How long the last drain waits on a source that stays open. A reader can hold data without
/// being ready yet, so one poll would not be enough.
const LAST_DRAIN_WAIT: Duration = Duration::from_millis(50);
/// Where the last drain gives up on a source that is always ready.
const LAST_DRAIN_BYTES: usize = 64 * 1024 * 1024;

pub(crate) fn drive(job: Arc<Job>, hooks: Hooks) -> impl Future<Output = ()> {
    let Hooks { mut done, sources, .. } = hooks;
    if !sources.is_empty() {
        done = drain_during(done, sources, JobHandle::new(Arc::<Job>::clone(&job))).boxed();
    }
    // Made outside the future, so that it also covers a task that is never polled.
    let mut unsettled = Unsettled(Some(job));
    async move {
        let outcome = AssertUnwindSafe(done)
            .catch_unwind()
            .await
            .unwrap_or_else(|panic| Outcome::failed(format!("the producer {}", describe(&*panic))));
        unsettled.settle(outcome);
    }
}

struct Unsettled(Option<Arc<Job>>);

impl Unsettled {
    fn settle(&mut self, outcome: Outcome) {
        if let Some(job) = self.0.take() {
            job.settle(outcome);
        }
    }
}

impl Drop for Unsettled {
    fn drop(&mut self) {
        let Some(job) = &self.0 else { return };
        let mut state = job.state.lock();
        let cause = if state.is_persisted() {
            job.release(&mut state);
            "this host has let go of it; it is still running"
        } else {
            "its work was dropped before it gave an outcome"
        };
        drop(state);
        self.settle(Outcome::failed(cause));
    }
}

async fn drain_during(
    done: BoxFuture<'_, Outcome>,
    sources: Vec<Source>,
    job: JobHandle,
) -> Outcome {
    let is_done = CancellationToken::new();
    // A source's panic must not take `done` with it, because the work would go on unwatched.
    let drains = join_all(sources.into_iter().map(|source| async {
        let drained = AssertUnwindSafe(drain(source, &job, &is_done)).catch_unwind().await;
        drained.unwrap_or_else(|panic| Err(io::Error::other(describe(&*panic))))
    }));
    let (outcome, drained) = tokio::join!(done.inspect(|_| is_done.cancel()), drains);
    let errors = drained.into_iter().filter_map(Result::err);
    errors.fold(outcome, |outcome, error| outcome.with_detail(format!("output cut short: {error}")))
}

async fn drain(source: Source, job: &JobHandle, is_done: &CancellationToken) -> io::Result<()> {
    let mut pump = Pump { source, job, buffer: Vec::with_capacity(READ_BYTES) };
    while let Some(len) = is_done.run_until_cancelled(pump.pull()).await {
        if len? == 0 {
            return Ok(());
        }
        // A source that is always ready must not keep `done` from being polled.
        consume_budget().await;
    }
    let (deadline, mut drained) = (Instant::now() + LAST_DRAIN_WAIT, 0);
    // Unconstrained, or a spent task budget would pass for a source with nothing to give.
    while drained < LAST_DRAIN_BYTES
        && let Ok(len) = timeout_at(deadline, unconstrained(pump.pull())).await
        && let len @ 1.. = len?
    {
        drained += len;
        consume_budget().await;
    }
    Ok(())
}

struct Pump<'a> {
    source: Source,
    job: &'a JobHandle,
    /// Between pulls it holds half a character at most, where another source cannot split it.
    buffer: Vec<u8>,
}

impl Pump<'_> {
    async fn pull(&mut self) -> io::Result<usize> {
        let len = self.source.read_buf(&mut self.buffer).await?;
        let whole = utf8::whole_len(&self.buffer);
        self.job.append_bytes(&self.buffer[..whole]);
        self.buffer.drain(..whole);
        Ok(len)
    }
}

impl Drop for Pump<'_> {
    fn drop(&mut self) {
        self.job.append_bytes(&self.buffer);
    }
}
