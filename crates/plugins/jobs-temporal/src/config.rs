//! Settings.

use jobs::{Error, Result};
use serde::{Deserialize, Serialize};

/// The settings of a [`Cluster`](crate::Cluster).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// Where output travels: a folder, or `s3://bucket/prefix` with the usual `AWS_*` variables.
    /// It is required, and must be the same place for hosts and workers.
    pub output_store: Option<String>,
    /// Set on the host: a job whose worker is silent for this long, while Temporal answers the
    /// host, fails. Default 40,000.
    pub worker_timeout_ms: u64,
    /// Set on the host: a job whose host is silent for this long is stopped, unless it is one that
    /// outlives its host. Default 60,000.
    pub host_timeout_ms: u64,
    /// Set on the host: how long Temporal can be down before jobs are stopped. Default 900,000.
    pub max_outage_ms: u64,
    /// Set on the worker: how many commands it runs at once. Default 100.
    pub max_worker_jobs: usize,
    /// Set on the host: how much of a job's output the store holds. Default 64 MiB. It is no key of
    /// its own, because it should be the backend's cap.
    #[serde(skip)]
    pub max_output_bytes: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            output_store: None,
            worker_timeout_ms: 40_000,
            host_timeout_ms: 60_000,
            max_outage_ms: 900_000,
            max_worker_jobs: 100,
            max_output_bytes: 64 * 1024 * 1024,
        }
    }
}

impl Config {
    /// Names the first setting that is out of range.
    pub fn validate(&self) -> Result<()> {
        const DAY_MS: u64 = 24 * 60 * 60 * 1000;
        let ranges = [
            ("worker_timeout_ms", self.worker_timeout_ms, 2000..=DAY_MS),
            ("host_timeout_ms", self.host_timeout_ms, 2000..=DAY_MS),
            ("max_outage_ms", self.max_outage_ms, 0..=DAY_MS),
            ("max_worker_jobs", self.max_worker_jobs as u64, 1..=10_000),
        ];
        match ranges.into_iter().find(|(_, value, range)| !range.contains(value)) {
            Some((name, _, range)) => {
                let (min, max) = range.into_inner();
                Err(Error::InvalidConfig(format!("{name} must be between {min} and {max}")))
            }
            None => Ok(()),
        }
    }
}
