//! Settings.

use jobs::{Error, Result};
use serde::{Deserialize, Serialize};

/// How long a subagent may wait, and which program is one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// How long a child may stay idle while it has live jobs. Default 600,000.
    pub subagent_idle_ms: u64,
    /// How often a child's own jobs can wake it. Nobody refills this budget. Default 50.
    pub subagent_max_wakes: u32,
    /// A headless agent's program and arguments. By default there is none.
    pub agent_command: Vec<String>,
    /// Variables that this program gets even if they look like credentials. A `*` matches any text.
    pub agent_pass_env: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            subagent_idle_ms: 600_000,
            subagent_max_wakes: 50,
            agent_command: Vec::new(),
            agent_pass_env: Vec::new(),
        }
    }
}

impl Config {
    /// Names the first setting that is out of range.
    pub fn validate(&self) -> Result<()> {
        let problem = if self.subagent_idle_ms == 0 {
            "subagent_idle_ms must be at least 1"
        } else if self.subagent_max_wakes == 0 {
            "subagent_max_wakes must be at least 1"
        } else if self.agent_command.first().is_some_and(|program| program.trim().is_empty()) {
            "agent_command must start with a program"
        } else {
            return Ok(());
        };
        Err(Error::InvalidConfig(problem.to_owned()))
    }
}
