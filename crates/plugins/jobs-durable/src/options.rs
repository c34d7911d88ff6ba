//! Settings.

use std::time::Duration;

use jobs::{Error, Reclaimer, Result};
use jobs_local::Recovery;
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
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// As for `jobs-local`. The spill caps apply to the stored output, and `spill_dir` is unused.
    pub limits: jobs_local::Config,
    /// The store's own settings.
    pub config: Config,
    recovery: Recovery,
}

impl Options {
    /// See [`Recovery::reclaim_with`].
    pub fn reclaim_with(mut self, reclaimer: impl Reclaimer) -> Self {
        self.recovery = self.recovery.reclaim_with(reclaimer);
        self
    }

    pub(crate) fn recovery(mut self, is_visit: bool) -> Recovery {
        self.recovery.max_unclaimed = Duration::from_millis(self.config.max_unclaimed_ms);
        self.recovery.is_visit = is_visit;
        self.recovery
    }
}
