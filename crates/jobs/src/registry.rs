//! The registry trait.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Agent, AgentId, Alert, Caller, Chunk, Controller, Facts, Guard, JobId, JobSpec, JobView,
    Listener, Result, Scope, Starter, Vitals, utf8,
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
    /// live instance of its session; it has a free slot; it is below its limit of live jobs.
    async fn start(&self, spec: JobSpec, starter: Starter) -> Result<JobId>;

    /// Moves a [foreground](JobSpec::in_foreground) job to the background, where it holds a slot
    /// even past the limit. Returns `false` if it has finished: it is then listed, with no notice.
    async fn promote(&self, caller: Caller<'_>, id: JobId) -> Result<bool>;

    /// The caller's and the unowned jobs: all the live ones, and the latest `max_finished` others.
    /// Foreground jobs are left out.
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

    /// Measures a live job, if its producer can and it has been silent for `min_silence`.
    async fn vitals(
        &self,
        caller: Caller<'_>,
        id: JobId,
        min_silence: Duration,
    ) -> Result<Option<Vitals>>;

    /// As [`JobHandle::set_facts`](crate::JobHandle::set_facts), for the owner's tools.
    async fn set_facts(&self, caller: Caller<'_>, id: JobId, facts: Facts) -> Result<()>;

    /// As [`JobHandle::alert`](crate::JobHandle::alert), for the owner's tools.
    async fn alert(&self, caller: Caller<'_>, id: JobId, alert: Alert) -> Result<()>;

    /// Declares that the owner is waiting on a job, which holds back its notice. If the ending is
    /// not acknowledged by the time the last claim is dropped, it is announced after all.
    async fn claim(&self, caller: Caller<'_>, id: JobId) -> Result<Guard>;

    /// Records what the model is being shown. If some other read has moved the cursor from the
    /// start of a non-empty `seen.output`, nothing changes and this returns `false`.
    async fn acknowledge(&self, caller: Caller<'_>, id: JobId, seen: Seen) -> Result<bool>;

    /// Asks a job to stop, without waiting for it. If its cancel hook fails, nothing changes.
    ///
    /// The owner gets no notice of a job that it killed, unless the job then ends otherwise:
    /// `completed` before the kill landed, or `failed`, as at the backend's stop deadline. A kill
    /// of a finished job changes nothing.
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

    /// What a host calls before it exits. It leaves the [persisted](crate::JobHandle::persist) jobs
    /// running and the records stored, for the next host, and waits for the other jobs to stop.
    /// On a backend that does not survive restarts, this is [`shutdown`](Self::shutdown).
    async fn detach(&self) -> Result<()>;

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
            if !job.status.is_finished() {
                offset -= bytes.drain(utf8::whole_len(&bytes)..).len() as u64;
            }
            let seen = Seen::of(&job, job.output.cursor..offset);
            if self.acknowledge(caller, id, seen).await? {
                let text = String::from_utf8(bytes)
                    .unwrap_or_else(|broken| String::from_utf8_lossy(broken.as_bytes()).into());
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Watch {
    /// The job's ending.
    Ending,
    /// Output beyond this offset, or the ending.
    OutputPast(u64),
    /// A pending alert, or the ending.
    Alert,
}

impl Watch {
    /// Whether this is what the watch waits for.
    pub fn is_met_by(self, job: &JobView) -> bool {
        job.status.is_finished()
            || match self {
                Self::Ending => false,
                Self::OutputPast(offset) => job.output.end > offset,
                Self::Alert => job.alert.is_some(),
            }
    }
}

/// What a model was shown, for [`JobRegistry::acknowledge`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Seen {
    /// The cursor moves to the end of this range, though never into a final result.
    pub output: Range<u64>,
    /// Whether the job's final status was shown.
    pub ending: bool,
    /// The [alert](JobView::alert) that was shown. One that has changed since stays pending.
    pub alert: Option<Arc<str>>,
}

impl Seen {
    /// The ending, and no output.
    pub const ENDING: Self = Self { output: 0..0, ending: true, alert: None };

    /// This much output, with the ending or the alert that `job` has.
    pub fn of(job: &JobView, output: Range<u64>) -> Self {
        Self { output, ending: job.status.is_finished(), alert: job.alert.clone() }
    }

    /// This much output, and nothing else.
    pub fn output(output: Range<u64>) -> Self {
        Self { output, ending: false, alert: None }
    }
}

/// The result of [`JobRegistry::read`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reading {
    /// The job as it was when the read began.
    pub job: JobView,
    /// The output, with invalid UTF-8 replaced and nothing else changed.
    pub text: String,
    /// How many unread bytes were no longer retained, and so are missing from `text`.
    pub gap: u64,
}

/// The result of [`JobRegistry::list`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listing {
    /// The finished jobs in the order of their endings, then the live ones in that of their starts.
    pub jobs: Vec<JobView>,
    /// How many older finished jobs are left out.
    pub omitted: usize,
    /// The endings in `jobs` that the caller has not been told.
    pub untold: Vec<JobId>,
}

/// What a kill found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kill {
    /// The job was live, and has been asked to stop.
    Requested,
    /// There was nothing to stop.
    AlreadyFinished,
}
