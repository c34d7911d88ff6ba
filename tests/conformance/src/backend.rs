//! What a factory is given, and what it returns.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use jobs::{JobOperator, JobRegistry, Outcome, Reclaim, Reclaimer, Starter};

/// The settings that a backend under test must apply. They are small, so that rules reach them.
///
/// Every rule expects output that leaves memory to be kept on disk, within the two spill limits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// A temporary directory for this backend. It is new and empty, except after a restart.
    pub dir: PathBuf,
    /// Live background jobs, with which an owner can start no other. Zero must be refused.
    pub max_concurrent_jobs_per_owner: usize,
    /// The same for all of an owner's live jobs.
    pub max_live_jobs_per_owner: usize,
    /// How long a job can be `stopping`.
    pub stop_deadline_ms: u64,
    /// The latest output that each job keeps in memory.
    pub retain_bytes: usize,
    /// Older output of one job that is kept on disk.
    pub spill_bytes_per_job: u64,
    /// Older output of all jobs that is kept on disk. With zero, none need be.
    pub spill_bytes_total: u64,
    /// Finished jobs that one owner keeps.
    pub max_finished_jobs_per_owner: usize,
    /// Memory for the output of all finished jobs.
    pub finished_memory_bytes: usize,
}

impl Limits {
    /// These settings, for a backend that is `jobs-local` or a store under it.
    pub fn config(&self) -> jobs_local::Config {
        let mut config = jobs_local::Config::default();
        config.max_concurrent_jobs_per_owner = self.max_concurrent_jobs_per_owner;
        config.max_live_jobs_per_owner = self.max_live_jobs_per_owner;
        config.stop_deadline_ms = self.stop_deadline_ms;
        config.retain_bytes = self.retain_bytes;
        config.spill_dir = Some(self.dir.clone());
        config.spill_bytes_per_job = self.spill_bytes_per_job;
        config.spill_bytes_total = self.spill_bytes_total;
        config.max_finished_jobs_per_owner = self.max_finished_jobs_per_owner;
        config.finished_memory_bytes = self.finished_memory_bytes;
        config
    }
}

pub(crate) static LIMITS: Limits = Limits {
    dir: PathBuf::new(),
    max_concurrent_jobs_per_owner: 3,
    max_live_jobs_per_owner: 6,
    // Out of reach, except in the rules that are about it.
    stop_deadline_ms: 3_600_000,
    retain_bytes: 4 << 10,
    spill_bytes_per_job: 64 << 10,
    spill_bytes_total: 256 << 10,
    max_finished_jobs_per_owner: 8,
    finished_memory_bytes: 16 << 10,
};

/// A backend under test, with no owners, controllers or jobs yet.
pub struct Backend {
    pub(crate) registry: Arc<dyn JobRegistry>,
    pub(crate) operator: Arc<dyn JobOperator>,
    pub(crate) kept: Vec<Box<dyn Any>>,
}

impl Backend {
    /// The two faces of one backend. Some rules drop the registry, and go on using the operator.
    pub fn new(operator: Arc<dyn JobOperator>, registry: impl JobRegistry) -> Self {
        Self { registry: Arc::new(registry), operator, kept: Vec::new() }
    }

    /// Keeps something, such as a server, until the rule has run.
    pub fn keeping(mut self, resource: impl Any) -> Self {
        self.kept.push(Box::new(resource));
        self
    }
}

/// The ticket of work that is found still running. Any other has completed.
pub(crate) const STILL_AT_WORK: &str = "still at work";

/// A backend that declares `survives_drop` or `survives_restart` must know this reclaimer.
#[derive(Clone, Copy, Debug)]
pub struct SuiteReclaimer;

impl Reclaimer for SuiteReclaimer {
    fn name(&self) -> &str {
        "conformance"
    }

    fn reclaim(&self, found: Reclaim) -> Starter {
        Starter::task(async move |job, cancel| {
            if found.ticket != STILL_AT_WORK {
                return Ok(Outcome::completed().with_detail(found.ticket));
            }
            job.append(format!(", reclaimed at {}", found.job.output.end));
            cancel.cancelled().await;
            Ok(Outcome::killed())
        })
    }
}
