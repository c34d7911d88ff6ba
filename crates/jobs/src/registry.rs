//! The registry trait.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Serialize;

use crate::{
    Agent, AgentId, Caller, Chunk, Controller, Guard, JobId, JobSpec, JobView, Listener, Offsets,
    Result, Scope, Starter, Status, utf8,
};

/// Holds jobs: their identity, access, lifecycle state and output.
///
/// # Access
/// A method that takes a [`Caller`] and an id refuses another session's job with
/// [`Foreign`](crate::Error::Foreign).
///
/// # Telling the owner once
/// Each job has a hidden `reported` bit: its owner knows the ending, or is about to. The owner's
/// [`kill`](Self::kill), an [`acknowledge`](Self::acknowledge) of the ending, a
/// [notice](crate::Notice::report) and teardown set it. An owned job that ends unreported, and that
/// no [`claim`](Self::claim) holds, goes to the nearest [`Controller`].
///
/// # Cancel safety
/// Every method can be dropped at any point: it has then either done nothing, or all of its work
/// (which for the disposing methods goes on without them).
#[async_trait]
pub trait JobRegistry: Send + Sync + 'static {
    /// Starts a job. Nothing queues, and a refusal spends no id and never runs the starter.
    ///
    /// The checks, in order: a controller serves the owner; the spec is valid; the owner is the
    /// live instance of its session; it has a free slot.
    async fn start(&self, spec: JobSpec, starter: Starter) -> Result<JobId>;

    /// Moves a [foreground](JobSpec::in_foreground) job to the background, which takes a slot.
    /// Returns `false`, and changes nothing, if the job has finished.
    async fn promote(&self, caller: Caller<'_>, id: JobId) -> Result<bool>;

    /// The caller's and the unowned jobs: all the live ones, and the latest `max_finished` others.
    async fn list(&self, caller: Caller<'_>, max_finished: usize) -> Result<Listing>;

    /// One job, as it is now.
    async fn get(&self, caller: Caller<'_>, id: JobId) -> Result<JobView>;

    /// Up to `max_bytes` of raw output, from `offset` or the first retained byte after it.
    /// The chunk is shorter only where a gap or the end follows. The cursor does not move.
    async fn read_at(
        &self,
        caller: Caller<'_>,
        id: JobId,
        offset: u64,
        max_bytes: usize,
    ) -> Result<Chunk>;

    /// Waits as an observer, so that the owner still hears of the ending.
    async fn watch(&self, caller: Caller<'_>, id: JobId, until: Watch) -> Result<JobView>;

    /// Declares that the owner is waiting on a job, which holds back its notice. If the ending is
    /// not acknowledged by the time the last claim is dropped, it is announced after all.
    async fn claim(&self, caller: Caller<'_>, id: JobId) -> Result<Guard>;

    /// Records what the model is being shown. If some other read has moved the cursor from the
    /// start of a non-empty `seen.output`, nothing changes and this returns `false`.
    async fn acknowledge(&self, caller: Caller<'_>, id: JobId, seen: Seen) -> Result<bool>;

    /// Asks a job to stop, without waiting for it. If its cancel hook fails, nothing changes.
    ///
    /// The owner gets no notice of a job that it killed, unless the job then ends `failed`, as it
    /// does when it is still `stopping` at the backend's deadline.
    async fn kill(&self, caller: Caller<'_>, id: JobId, reason: Option<&str>) -> Result<Kill>;

    /// Forgets a finished job and its output.
    async fn remove(&self, caller: Caller<'_>, id: JobId) -> Result<()>;

    /// Sends `listener` the changes to the jobs of owners under `scope`, or to all jobs.
    fn subscribe(&self, scope: Option<Scope>, listener: Arc<dyn Listener>) -> Guard;

    /// Makes `controller` serve the owners under `scope`, or all owners and the unowned jobs.
    /// Of several, the nearest announces an ending, and of those the latest attached. An ending
    /// that finds none waits for the next.
    fn attach_controller(&self, scope: Option<Scope>, controller: Arc<dyn Controller>) -> Guard;

    /// Makes `agent` the live owner of its session, after any disposal of that session that is
    /// under way. Dropping the guard begins its disposal.
    async fn register_owner(&self, agent: Arc<dyn Agent>) -> Result<Guard>;

    /// Cancels this instance's jobs, waits for them and removes them, with no notice.
    async fn dispose_owner(&self, owner: &AgentId) -> Result<()>;

    /// Disposes of every owner and of the unowned jobs, and refuses new ones.
    async fn shutdown(&self) -> Result<()>;

    /// Consumes the output since the last read, and reports the ending if the job has finished.
    /// A character that is still incomplete is left for the next read.
    async fn read(&self, caller: Caller<'_>, id: JobId) -> Result<Reading> {
        loop {
            let job = self.get(caller, id).await?;
            let (mut offset, mut gap, mut bytes) = (job.output.cursor, 0, Vec::new());
            while offset < job.output.end {
                let chunk = self.read_at(caller, id, offset, usize::MAX).await?;
                let chunk = chunk.for_text(job.output.end);
                if chunk.gap > 0 {
                    let broken = bytes.drain(utf8::whole_len(&bytes)..).len();
                    gap += chunk.gap + broken as u64;
                }
                offset = chunk.end();
                bytes = if bytes.is_empty() { chunk.bytes } else { [bytes, chunk.bytes].concat() };
            }
            let ending = job.status.is_finished();
            if !ending {
                offset -= bytes.drain(utf8::whole_len(&bytes)..).len() as u64;
            }
            let seen = Seen { output: job.output.cursor..offset, ending };
            if self.acknowledge(caller, id, seen).await? {
                let text = String::from_utf8_lossy(&bytes).into_owned();
                return Ok(Reading { job, text, gap });
            }
        }
    }

    /// Waits as the owner until the job ends, and reports that ending. After `timeout` it returns
    /// the job as it is, and the notice still comes.
    async fn wait(&self, caller: Caller<'_>, id: JobId, timeout: Duration) -> Result<JobView> {
        let _claim = self.claim(caller, id).await?;
        let job = match tokio::time::timeout(timeout, self.watch(caller, id, Watch::Ending)).await {
            Ok(ended) => ended?,
            Err(_elapsed) => self.get(caller, id).await?,
        };
        if job.status.is_finished() {
            self.acknowledge(caller, id, Seen::ENDING).await?;
        }
        Ok(job)
    }
}

/// What [`JobRegistry::watch`] waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    /// The job's ending.
    Ending,
    /// Output beyond this offset, or the ending.
    OutputPast(u64),
}

impl Watch {
    /// Whether a job in this state is what the watch waits for.
    pub fn is_met_by(self, status: Status, output: Offsets) -> bool {
        status.is_finished() || matches!(self, Self::OutputPast(offset) if output.end > offset)
    }
}

/// What a model was shown, for [`JobRegistry::acknowledge`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seen {
    /// The cursor moves to the end of this range, though never into a final result.
    pub output: Range<u64>,
    /// Whether the job's final status was shown.
    pub ending: bool,
}

impl Seen {
    /// The ending, and no output.
    pub const ENDING: Self = Self { output: 0..0, ending: true };
}

/// The result of [`JobRegistry::read`].
#[derive(Clone, Debug)]
pub struct Reading {
    /// The job as it was when the read began.
    pub job: JobView,
    /// The output, with invalid UTF-8 replaced and nothing else changed.
    pub text: String,
    /// How many unread bytes were no longer retained, and so are missing from `text`.
    pub gap: u64,
}

/// The result of [`JobRegistry::list`].
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// The finished jobs in the order of their endings, then the live ones in that of their starts.
    pub jobs: Vec<JobView>,
    /// How many older finished jobs are left out.
    pub omitted: usize,
    /// Whether `jobs` holds an ending that the caller has not been told.
    pub has_untold_ending: bool,
}

/// What a kill found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kill {
    /// The job was live, and has been asked to stop.
    Requested,
    /// There was nothing to stop.
    AlreadyFinished,
}
