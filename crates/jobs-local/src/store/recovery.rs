//! How a registry with a store treats work that outlives its host.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jobs::Reclaimer;

/// Which jobs may outlive the host, and for how long.
///
/// ```
/// let mut recovery = jobs_local::Recovery::default();
/// recovery.max_unclaimed = std::time::Duration::from_secs(3600);
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Recovery {
    /// Work that no host has reclaimed for this long must stop. Default 24 hours.
    pub max_unclaimed: Duration,
    /// Only an operator is looking in. A visit evicts nothing, does not renew `max_unclaimed`, and
    /// leaves as it was any job that it cannot reach or whose output it cannot store.
    pub is_visit: bool,
    reclaimers: Vec<Arc<dyn Reclaimer>>,
}

impl Default for Recovery {
    fn default() -> Self {
        Self { max_unclaimed: Duration::from_hours(24), is_visit: false, reclaimers: Vec::new() }
    }
}

impl Recovery {
    /// Lets the jobs that name this reclaimer outlive the host. Without it they end with the host.
    pub fn reclaim_with(mut self, reclaimer: impl Reclaimer) -> Self {
        self.reclaimers.push(Arc::new(reclaimer));
        self
    }

    pub(crate) fn reclaimer(&self, name: &str) -> Option<&Arc<dyn Reclaimer>> {
        self.reclaimers.iter().find(|reclaimer| reclaimer.name() == name)
    }
}

impl fmt::Debug for Recovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recovery")
            .field("max_unclaimed", &self.max_unclaimed)
            .field("is_visit", &self.is_visit)
            .finish_non_exhaustive()
    }
}
