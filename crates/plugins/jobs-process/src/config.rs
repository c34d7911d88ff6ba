//! The settings.

use serde::{Deserialize, Serialize};

/// What all commands of a [`Launcher`](crate::Launcher) have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// How long a stop waits between `TERM` and `KILL`. Default 3,000. Windows does not wait.
    pub kill_grace_ms: u64,
    /// Variables that commands get even if they look like credentials. `*` matches any text.
    /// A name without one also keeps the variable from being [preset](crate::Program::preset).
    pub pass_env: Vec<String>,
    /// More variables to withhold, in the same form. `pass_env` wins.
    pub withhold_env: Vec<String>,
    /// A job alerts once it has been silent and used no CPU for this long. Default 600,000; 0 is off.
    pub stall_after_ms: u64,
    /// A tree whose resident memory goes over this is killed. Default 0, which is off.
    pub max_job_memory_bytes: u64,
    /// A tree with more processes than this is killed. Default 0, which is off.
    pub max_job_processes: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            kill_grace_ms: 3000,
            pass_env: Vec::new(),
            withhold_env: Vec::new(),
            stall_after_ms: 600_000,
            max_job_memory_bytes: 0,
            max_job_processes: 0,
        }
    }
}
