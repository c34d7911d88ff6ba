//! Settings.

use std::fmt;
use std::sync::Arc;

use jobs::{Error, Reclaimer, Result};
use serde::{Deserialize, Serialize};

const DAY_MS: u64 = 24 * 60 * 60 * 1000;

/// How long things last without a host.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// Jobs that no host has reclaimed for this long are stopped. Default 24 hours, at most a week.
    pub max_unclaimed_ms: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_unclaimed_ms: DAY_MS }
    }
}

impl Config {
    /// Names the first setting that is out of range.
    pub fn validate(&self) -> Result<()> {
        if (1..=7 * DAY_MS).contains(&self.max_unclaimed_ms) {
            return Ok(());
        }
        Err(Error::InvalidConfig(
            "max_unclaimed_ms must be between 1 and a week (604800000)".into(),
        ))
    }
}

/// What a [`DurableRegistry`](crate::DurableRegistry) is opened with.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// As for `jobs-local`. The spill caps apply to the stored output, and `spill_dir` is unused.
    pub limits: jobs_local::Config,
    /// This backend's own settings.
    pub config: Config,
    pub(crate) reclaimers: Vec<Arc<dyn Reclaimer>>,
}

impl Options {
    /// Lets the jobs that name this reclaimer outlive the host. Without it they end with the host.
    pub fn reclaim_with(mut self, reclaimer: impl Reclaimer) -> Self {
        self.reclaimers.push(Arc::new(reclaimer));
        self
    }

    /// The files stand in for the ring as well, and are all that a supervisor has.
    pub(crate) fn max_stored_bytes(&self) -> u64 {
        self.limits.spill_bytes_per_job.max(self.limits.retain_bytes as u64)
    }

    pub(crate) fn reclaimer(&self, name: &str) -> Option<&Arc<dyn Reclaimer>> {
        self.reclaimers.iter().find(|reclaimer| reclaimer.name() == name)
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { limits, config, .. } = self;
        f.debug_struct("Options")
            .field("limits", limits)
            .field("config", config)
            .finish_non_exhaustive()
    }
}
