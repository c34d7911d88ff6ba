//! The terms in which every system answers.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The variable that a command and its descendants inherit, with [`Identity::mark`] in it.
pub(crate) const MARK: &str = "JOBS_SUPERVISOR";

/// One process. Its start tells it from any other that has had the same pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) pid: i32,
    pub(crate) started: u64,
}

impl Identity {
    /// What this supervisor's commands have in [`MARK`].
    pub(crate) fn mark(self) -> String {
        format!("{}.{}", self.pid, self.started)
    }
}

/// Where a tree begins.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Roots {
    pub(crate) supervisor: Identity,
    pub(crate) command: Identity,
}

/// What all processes below a supervisor use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub(crate) processes: Vec<Identity>,
    /// Includes those that have ended, so only a difference means anything.
    pub(crate) cpu: Duration,
    /// Whether one of them has a CPU now, or waits for one.
    pub(crate) is_running: bool,
    /// A page that several of them share counts for each.
    pub(crate) resident_bytes: u64,
}

/// What some processes have arranged to be woken by.
#[derive(Debug, Default)]
pub(crate) struct Waits {
    /// The TCP ports that they listen on, in order.
    pub(crate) ports: Vec<u16>,
    pub(crate) watches_files: bool,
}
