//! The one error type.

use crate::{JobId, JobKind, SessionId};

/// Any error of a producer's or a backend's own.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The result of a registry call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. Each message is complete, and fit to show to a model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Nothing could tell this owner that its job has ended.
    #[error("no controller serves this owner; attach tool-jobs before starting a background job")]
    NoController,
    /// The name is not that of a [`JobKind`].
    #[error(
        "{0:?} cannot name a job kind; use up to {max} of a-z, 0-9, - and _, starting with a letter",
        max = JobKind::MAX_LEN
    )]
    InvalidKind(String),
    /// The kind was parsed, but never registered.
    #[error("job kind {0} is not registered; call JobKind::register first")]
    UnregisteredKind(JobKind),
    /// The label is empty or blank.
    #[error("a job needs a label; say in a few words what it does")]
    EmptyLabel,
    /// The output limit is zero.
    #[error("output_limit_bytes must be positive; leave it out for no limit")]
    ZeroOutputLimit,
    /// The owner was never registered, is being disposed, or only shares a registered owner's name.
    #[error("this agent is not the live owner of session {0}; register it before it starts jobs")]
    OwnerNotLive(SessionId),
    /// Another instance is registered under this session id.
    #[error("session {0} already has a live owner; dispose of it first, or use another session id")]
    SessionTaken(SessionId),
    /// The owner has no free slot.
    #[error(
        "the limit of {0} concurrent background jobs is reached; \
         job_kill one, wait for it to end, then retry"
    )]
    LimitReached(usize),
    /// The owner has too many live jobs, counting those that take no slot.
    #[error("the limit of {0} live jobs is reached, so nothing was run; job_kill some, then retry")]
    TooManyLive(usize),
    /// The starter failed or panicked.
    #[error("the job could not start: {0}")]
    StartFailed(BoxError),
    /// The text is not a [`JobId`].
    #[error("{0:?} is not a job id; ids look like bash-1, and job_list shows yours")]
    InvalidId(String),
    /// No job ever had this id.
    #[error("there is no job {0}; job_list shows the ids")]
    NotFound(JobId),
    /// The job's record was evicted or removed.
    #[error("job {0} has expired, and its output is no longer kept; job_list shows what is")]
    Expired(JobId),
    /// The caller does not own the job.
    #[error("job {0} belongs to another session")]
    Foreign(JobId),
    /// The producer's cancel hook failed or panicked.
    #[error("job {0} could not be cancelled and is unchanged, so you can try again: {1}")]
    CancelFailed(JobId, BoxError),
    /// Only a finished job can be removed.
    #[error("job {0} has not finished; kill it and wait for it before removing it")]
    StillLive(JobId),
    /// Only a running job can hand over its work.
    #[error("job {0} is not running, so it cannot hand over; stop what is left instead")]
    NotRunning(JobId),
    /// The registry takes no more owners or jobs.
    #[error("the job registry has shut down; start no more jobs on it")]
    ShutDown,
    /// A setting is out of range.
    #[error("invalid setting: {0}")]
    InvalidConfig(String),
    /// The backend's own storage or transport failed.
    #[error("the job backend failed: {0}")]
    Backend(BoxError),
}
