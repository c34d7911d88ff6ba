//! The view for people.

use std::time::Duration;

use async_trait::async_trait;

use crate::{Chunk, ChunkStream, JobId, JobView, Kill, Result, Vitals, Watch, ext};

/// Every owner's jobs, for panels and command lines.
///
/// Only whoever made the backend can get one, so a plugin that holds a
/// [`JobRegistry`](crate::JobRegistry) cannot. Nothing here moves a cursor or reports an ending:
/// the model still hears of a job that an operator killed.
#[async_trait]
pub trait JobOperator: Send + Sync + 'static {
    /// Every job that is held, foreground ones included, oldest first.
    async fn list(&self) -> Result<Vec<JobView>>;

    /// See [`JobRegistry::get`](crate::JobRegistry::get).
    async fn get(&self, id: JobId) -> Result<JobView>;

    /// See [`JobRegistry::read_at`](crate::JobRegistry::read_at).
    async fn read_at(&self, id: JobId, offset: u64, max_bytes: usize) -> Result<Chunk>;

    /// See [`JobRegistry::watch`](crate::JobRegistry::watch).
    async fn watch(&self, id: JobId, until: Watch) -> Result<JobView>;

    /// See [`JobRegistry::vitals`](crate::JobRegistry::vitals).
    async fn vitals(&self, _id: JobId, _min_silence: Duration) -> Result<Option<Vitals>> {
        Ok(None)
    }

    /// See [`JobRegistry::kill`](crate::JobRegistry::kill).
    async fn kill(&self, id: JobId, reason: Option<&str>) -> Result<Kill>;

    /// See [`JobRegistryExt::follow`](crate::JobRegistryExt::follow).
    fn follow(&self, id: JobId, offset: u64) -> ChunkStream<'_> {
        ext::follow(
            offset,
            move |until| self.watch(id, until),
            move |offset, max_bytes| self.read_at(id, offset, max_bytes),
        )
    }
}
