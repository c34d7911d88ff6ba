//! Jobs that outlive their host, on a backend that does.

use std::path::PathBuf;
use std::time::Duration;

use crate::{JobView, Starter};

/// Finds a producer's work again after a restart. Jobs that have none settle `failed` then.
///
/// A producer opts in for each job with [`JobHandle::persist`](crate::JobHandle::persist), and the
/// host gives the reclaimer to its backend. Dropping the `done` of such a job must leave its work
/// running: that is how the backend lets go of it.
///
/// ```
/// use jobs::{Outcome, Reclaim, Reclaimer, Starter};
///
/// /// Its starter calls `job.persist("ci", &pipeline_id)`, and then triggers the pipeline.
/// struct Pipelines;
///
/// impl Reclaimer for Pipelines {
///     fn name(&self) -> &str {
///         "ci"
///     }
///
///     fn reclaim(&self, found: Reclaim) -> Starter {
///         Starter::task(move |job, _cancel| async move {
///             job.append(log_from(&found.ticket, found.job.output.end).await);
///             Ok(Outcome::completed())
///         })
///     }
/// }
/// # async fn log_from(_pipeline: &str, _offset: u64) -> String { String::new() }
/// ```
pub trait Reclaimer: Send + Sync + 'static {
    /// What jobs call it in `persist`. It is stored, so it must not change between versions.
    fn name(&self) -> &str;

    /// Attaches to the work, and never begins it again. The host may have died before it began.
    ///
    /// The backend polls `done` once before it shows the job. So whatever is done before the first
    /// suspension, such as catching up on output or finding that the work has ended, is seen at once.
    ///
    /// If the work is out of reach, fail in the starter. A host then settles the job `failed`, and a
    /// visitor leaves it as it was.
    fn reclaim(&self, found: Reclaim) -> Starter;
}

/// A job that was live when its host went away.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reclaim {
    /// The job. Its output goes on from `output.end`.
    pub job: JobView,
    /// What the producer gave to `persist`.
    pub ticket: String,
    /// What `persist` returned.
    pub home: Home,
    /// Only an operator is looking in, which does not renew [`Home::max_unclaimed`].
    pub is_visit: bool,
}

impl Reclaim {
    /// For backends.
    pub fn new(job: JobView, ticket: impl Into<String>, home: Home, is_visit: bool) -> Self {
        Self { job, ticket: ticket.into(), home, is_visit }
    }
}

/// A persisted job's place, and the limits that its producer must keep while no host is there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Home {
    /// A private directory, which passes to a successor and is removed when the job has settled.
    pub dir: PathBuf,
    /// The most output to hold for the next host.
    pub max_output_bytes: u64,
    /// Work that no host has reclaimed for this long must stop.
    pub max_unclaimed: Duration,
}

impl Home {
    /// For backends.
    pub fn new(dir: PathBuf, max_output_bytes: u64, max_unclaimed: Duration) -> Self {
        Self { dir, max_output_bytes, max_unclaimed }
    }
}
