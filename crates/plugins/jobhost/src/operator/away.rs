//! The jobs of a named session whose host is away.
//!
//! Each call is one short visit to the store, so that a host can come back at any time. If one has,
//! the call goes to it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream;
use jobs::{
    Chunk, ChunkStream, Error, JobId, JobOperator, JobView, Kill, Result, SessionId, Watch,
    async_trait,
};
use jobs_control::RemoteHost;
use jobs_durable::StoreError;
use jobs_local::LocalRegistry;
use tokio::time::{sleep, timeout};

use crate::session::Session;

const POLL: Duration = Duration::from_millis(200);
/// A visit costs as much as reading several mebibytes, and this much keeps a host waiting only briefly.
const BYTES_PER_VISIT: usize = 16 << 20;
/// Enough for the order to reach the supervisor, which then needs no help.
const STOP_WAIT: Duration = Duration::from_millis(500);

pub(super) struct Away {
    pub(super) session: Session,
    pub(super) name: SessionId,
    pub(super) state_dir: PathBuf,
}

/// An operator, and the visit that it lasts for.
struct Access {
    jobs: Arc<dyn JobOperator>,
    _visit: Option<LocalRegistry>,
}

pub(super) fn has_host(error: &Error) -> bool {
    matches!(error, Error::Backend(cause) if matches!(cause.downcast_ref(), Some(StoreError::InUse)))
}

impl Away {
    async fn access(&self) -> Result<Access> {
        // A host that has just taken the store needs a moment to listen.
        for _attempt in 0..10 {
            match self.session.visit().await {
                Ok(visit) => return Ok(Access { jobs: visit.operator(), _visit: Some(visit) }),
                Err(error) if has_host(&error) => {}
                Err(error) => return Err(error),
            }
            if let Some(host) = self.host().await {
                return Ok(Access { jobs: Arc::new(host), _visit: None });
            }
            sleep(POLL).await;
        }
        Err(StoreError::InUse.into())
    }

    /// Waits for output at `offset`. Gives `None` if the job has ended with none.
    async fn next_chunk(&self, id: JobId, offset: u64) -> Result<Option<Chunk>> {
        loop {
            let access = self.access().await?;
            let job = access.jobs.get(id).await?;
            if job.output.end > offset {
                return access.jobs.read_at(id, offset, BYTES_PER_VISIT).await.map(Some);
            } else if job.status.is_finished() {
                return Ok(None);
            }
            drop(access);
            sleep(POLL).await;
        }
    }

    async fn host(&self) -> Option<RemoteHost> {
        for host in jobs_control::hosts(&self.state_dir).await.ok()? {
            let info = timeout(POLL, host.info()).await;
            if info.is_ok_and(|info| info.is_ok_and(|info| info.session == self.name)) {
                return Some(host);
            }
        }
        None
    }
}

#[async_trait]
impl JobOperator for Away {
    /// A session that has a host is listed through that, so this fails then.
    async fn list(&self) -> Result<Vec<JobView>> {
        self.session.visit().await?.operator().list().await
    }

    async fn get(&self, id: JobId) -> Result<JobView> {
        self.access().await?.jobs.get(id).await
    }

    async fn read_at(&self, id: JobId, offset: u64, max_bytes: usize) -> Result<Chunk> {
        self.access().await?.jobs.read_at(id, offset, max_bytes).await
    }

    async fn watch(&self, id: JobId, until: Watch) -> Result<JobView> {
        loop {
            let job = self.get(id).await?;
            if until.is_met_by(&job) {
                return Ok(job);
            }
            sleep(POLL).await;
        }
    }

    async fn kill(&self, id: JobId, reason: Option<&str>) -> Result<Kill> {
        let access = self.access().await?;
        let kill = access.jobs.kill(id, reason).await?;
        timeout(STOP_WAIT, access.jobs.watch(id, Watch::Ending)).await.ok();
        Ok(kill)
    }

    fn follow(&self, id: JobId, offset: u64) -> ChunkStream<'_> {
        Box::pin(stream::try_unfold(offset, move |offset| async move {
            let chunk = self.next_chunk(id, offset).await?;
            let next = chunk.as_ref().map(Chunk::end);
            Ok(chunk.zip(next))
        }))
    }
}
