//! What a tool call gives back.

use std::error::Error;
use std::ops::Range;
use std::sync::Arc;

use jobs::{JobId, JobView, Kill};
use serde::Serialize;

/// The result of a tool call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    /// For the model.
    pub text: String,
    /// For the harness.
    pub value: Value,
    /// Why the call was refused or failed, if it was.
    pub error: Option<CallError>,
    /// The call did nothing but start a job in the background, so the text holds only its id.
    pub is_plain_start: bool,
    /// The call asked for alerts, which an idle model gets only if something can wake it.
    pub sets_watch: bool,
}

impl Reply {
    /// A successful result.
    pub fn new(text: impl Into<String>, value: Value) -> Self {
        Self { text: text.into(), value, error: None, is_plain_start: false, sets_watch: false }
    }

    /// A successful result that is only text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(text, Value::Other(serde_json::Value::Null))
    }

    /// Whether the call was refused or failed. The text then says why.
    pub fn is_error(&self) -> bool {
        matches!(self.value, Value::Error)
    }

    /// Whether the reply is about a job that goes on, so that the model may now rely on a notice.
    pub fn leaves_work_running(&self) -> bool {
        match &self.value {
            Value::Started(_) => true,
            Value::Output { job, .. } => !job.status.is_finished(),
            Value::List { jobs, .. } => jobs.iter().any(|job| !job.status.is_finished()),
            Value::Kill { .. } | Value::Other(_) | Value::Error => false,
        }
    }
}

/// What a [`Reply`] says, as data.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Value {
    /// A job is now running in the background.
    Started(JobId),
    /// A job's output was shown.
    #[non_exhaustive]
    Output {
        /// The job, as the status line describes it.
        job: JobView,
        /// The offsets that the text covers.
        range: Range<u64>,
        /// Whether the text leaves out part of that range.
        is_abridged: bool,
    },
    /// Jobs were listed.
    #[non_exhaustive]
    List {
        /// One for each row.
        jobs: Vec<JobView>,
        /// The finished jobs that have no row.
        omitted: usize,
    },
    /// A job was asked to stop.
    #[non_exhaustive]
    Kill {
        /// The job, just after the request.
        job: JobView,
        /// Whether it was still live.
        result: Kill,
    },
    /// Whatever a plugin's tool has to say.
    Other(serde_json::Value),
    /// The call was refused or failed. [`Reply::error`] has the cause.
    Error,
}

/// Why a tool call gave no result.
///
/// ```
/// use serde_json::json;
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> jobs::Result<()> {
/// # let (jobs, agent) = (jobs_local::LocalRegistry::shared(), jobs::AgentId::new("main"));
/// # let tools = tool_jobs::Toolbox::attach(jobs, Default::default())?;
///
/// let reply = tools.call(&agent, "job_kill", json!({ "job_id": "bash-7" })).await;
/// let cause = reply.error.as_ref().and_then(|error| error.downcast_ref());
/// assert!(matches!(cause, Some(jobs::Error::NotFound(_))));
///
/// let reply = tools.call(&agent, "job_pause", json!({})).await;
/// assert!(matches!(reply.error, Some(tool_jobs::CallError::UnknownTool(_))));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// The toolbox has no tool of that name. The message lists those that it has.
    #[error("{0}")]
    UnknownTool(String),
    /// The arguments do not fit the tool's schema, so the tool never ran.
    #[error("{0}")]
    InvalidArguments(String),
    /// The tool returned this error.
    #[error(transparent)]
    Failed(Arc<dyn Error + Send + Sync>),
    /// The tool of this name panicked.
    #[error("{0} panicked; this is a bug in the tool, not in your call")]
    Panicked(String),
}

impl CallError {
    /// The tool's error, or the first of its sources, that is an `E`.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        let Self::Failed(error) = self else { return None };
        let error: &(dyn Error + 'static) = &**error;
        std::iter::successors(Some(error), |&error| error.source())
            .find_map(<dyn Error>::downcast_ref)
    }
}
