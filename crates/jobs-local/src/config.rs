//! Settings.

use std::path::PathBuf;

use jobs::{Error, Result};
use serde::{Deserialize, Serialize};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The limits of a [`LocalRegistry`](crate::LocalRegistry).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// With this many live background jobs, an owner can start no other. Default 10.
    pub max_concurrent_jobs_per_owner: usize,
    /// The same for all its live jobs, foreground and follow-on ones too. Default 256. It counts
    /// as no less than the limit above.
    pub max_live_jobs_per_owner: usize,
    /// How long a job can be `stopping` before it is `failed`. Default 30,000.
    pub stop_deadline_ms: u64,
    /// The latest output that each job keeps in memory. Default 256 KiB.
    pub retain_bytes: usize,
    /// Where older output goes, unless there is a store. By default, the temporary directory.
    pub spill_dir: Option<PathBuf>,
    /// Spilled output for one job: its start and its latest part. Default 64 MiB.
    pub spill_bytes_per_job: u64,
    /// Spilled output for all jobs. Default 1 GiB. With zero, nothing is written to disk.
    pub spill_bytes_total: u64,
    /// Finished jobs that one owner keeps. Default 1,000.
    pub max_finished_jobs_per_owner: usize,
    /// Memory for the output of all finished jobs. Default 64 MiB.
    pub finished_memory_bytes: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_concurrent_jobs_per_owner: 10,
            max_live_jobs_per_owner: 256,
            stop_deadline_ms: 30_000,
            retain_bytes: 256 * KIB,
            spill_dir: None,
            spill_bytes_per_job: 64 * MIB as u64,
            spill_bytes_total: 1024 * MIB as u64,
            max_finished_jobs_per_owner: 1000,
            finished_memory_bytes: 64 * MIB,
        }
    }
}

impl Config {
    pub(crate) fn max_live(&self) -> usize {
        self.max_live_jobs_per_owner.max(self.max_concurrent_jobs_per_owner)
    }

    /// A store stands in for the ring as well, and a supervisor has nothing else.
    pub(crate) fn stored_bytes_per_job(&self) -> u64 {
        self.spill_bytes_per_job.max(self.retain_bytes as u64)
    }

    /// Names the first setting that is out of range.
    pub fn validate(&self) -> Result<()> {
        let zeroes = [
            ("max_concurrent_jobs_per_owner", self.max_concurrent_jobs_per_owner == 0),
            ("max_live_jobs_per_owner", self.max_live_jobs_per_owner == 0),
            ("stop_deadline_ms", self.stop_deadline_ms == 0),
            ("retain_bytes", self.retain_bytes == 0),
            ("max_finished_jobs_per_owner", self.max_finished_jobs_per_owner == 0),
        ];
        match zeroes.into_iter().find(|&(_, is_zero)| is_zero) {
            Some((name, _)) => Err(Error::InvalidConfig(format!("{name} must be at least 1"))),
            None => Ok(()),
        }
    }
}
