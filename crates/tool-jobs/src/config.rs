//! Settings.

use jobs::{Error, Result};
use serde::{Deserialize, Serialize};

/// How long the tools wait, and how notices arrive.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The wait when a call names none. Default 30,000.
    pub wait_timeout_ms: u64,
    /// Longer waits are cut to this. Default 600,000.
    pub max_wait_timeout_ms: u64,
    /// Whether a notice may wake an idle agent. By default it may.
    pub completion_delivery: Delivery,
    /// Turns that notices can open in a row, with no human input between. Default 3.
    pub max_consecutive_wakes: u32,
}

/// See [`Config::completion_delivery`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    /// A notice opens a turn for an idle agent, within its wake budget.
    Wakeup,
    /// A notice always waits for the agent's next step.
    Quiet,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            wait_timeout_ms: 30_000,
            max_wait_timeout_ms: 600_000,
            completion_delivery: Delivery::Wakeup,
            max_consecutive_wakes: 3,
        }
    }
}

impl Config {
    /// The turns that notices can open in a row.
    pub(crate) fn wake_budget(&self) -> u32 {
        match self.completion_delivery {
            Delivery::Wakeup => self.max_consecutive_wakes,
            Delivery::Quiet => 0,
        }
    }

    /// Names the first setting that is out of range.
    pub fn validate(&self) -> Result<()> {
        let (wait, cap) = (self.wait_timeout_ms, self.max_wait_timeout_ms);
        let problem = if wait == 0 {
            "wait_timeout_ms must be at least 1".to_owned()
        } else if wait > cap {
            format!("wait_timeout_ms ({wait}) must not exceed max_wait_timeout_ms ({cap})")
        } else if self.max_consecutive_wakes == 0 {
            "max_consecutive_wakes must be at least 1; for none, set completion_delivery to quiet"
                .to_owned()
        } else {
            return Ok(());
        };
        Err(Error::InvalidConfig(problem))
    }
}
