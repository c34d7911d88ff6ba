//! One row of the process table.

use std::fmt;
use std::time::Duration;

use crate::system::vocabulary::Identity;

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) identity: Identity,
    pub(crate) parent: i32,
    pub(crate) is_zombie: bool,
    pub(super) name: String,
    /// A zombie may have none.
    pub(super) session: Option<i32>,
    /// When the parent started that it had at its last `exec`, or else at its birth.
    pub(super) former_parent: Option<u64>,
    /// Whether its parent may be one that has only adopted it.
    pub(super) may_be_orphan: bool,
}

/// What one process uses.
#[derive(Default)]
pub(super) struct Load {
    pub(super) own_cpu: Duration,
    /// That of the descendants that it has reaped.
    pub(super) reaped_cpu: Duration,
    pub(super) is_running: bool,
    pub(super) memory_bytes: u64,
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (pid {})", self.name, self.identity.pid)
    }
}
