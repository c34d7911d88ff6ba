//! Conveniences on top of any registry.

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};

use crate::{
    BoxError, Caller, CancellationToken, Chunk, JobHandle, JobId, JobRegistry, JobSpec, JobView,
    Outcome, Result, Starter, Watch,
};

const FOLLOW_CHUNK_BYTES: usize = 64 * 1024;

/// A job's raw output as it comes. It ends after the job has, or after an error.
pub type ChunkStream<'a> = BoxStream<'a, Result<Chunk>>;

/// Conveniences that every [`JobRegistry`] has.
pub trait JobRegistryExt: JobRegistry {
    /// Runs an async closure as a job. See [`Starter::task`].
    fn spawn<F>(
        &self,
        spec: JobSpec,
        work: impl FnOnce(JobHandle, CancellationToken) -> F + Send + 'static,
    ) -> BoxFuture<'_, Result<JobId>>
    where
        F: Future<Output = Result<Outcome, BoxError>> + Send + 'static,
    {
        self.start(spec, Starter::task(work))
    }

    /// Follows a job from `offset`, as an observer. A slow follower sees gaps; it never slows the
    /// job or disturbs the model's cursor.
    fn follow<'a>(&'a self, caller: Caller<'a>, id: JobId, offset: u64) -> ChunkStream<'a> {
        follow(
            offset,
            move |until| self.watch(caller, id, until),
            move |offset, max_bytes| self.read_at(caller, id, offset, max_bytes),
        )
    }
}

impl<R: JobRegistry + ?Sized> JobRegistryExt for R {}

pub(crate) fn follow<'a>(
    offset: u64,
    watch: impl Fn(Watch) -> BoxFuture<'a, Result<JobView>> + Copy + Send + 'a,
    read_at: impl Fn(u64, usize) -> BoxFuture<'a, Result<Chunk>> + Copy + Send + 'a,
) -> ChunkStream<'a> {
    Box::pin(stream::try_unfold(offset, move |offset| async move {
        if watch(Watch::OutputPast(offset)).await?.output.end <= offset {
            return Ok(None);
        }
        let chunk = read_at(offset, FOLLOW_CHUNK_BYTES).await?;
        let next = chunk.end();
        Ok(Some((chunk, next)))
    }))
}
