//! Changes to jobs, for those who display or record them.

use crate::JobView;

/// What happened to a job. New output is no event: [watch](crate::JobRegistry::watch) for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// It was registered, or came back live after a restart.
    Started,
    /// Its progress line changed.
    Progress,
    /// Its facts, its pending alert or its placement changed.
    Updated,
    /// It was asked to stop.
    Stopping,
    /// It reached its final status.
    Settled,
    /// Its record is gone.
    Removed,
}

/// Hears of changes to jobs. Any `Fn(Change, &JobView)` is one.
///
/// One job's changes arrive in order, with no lock held, so a listener may call the registry.
/// It runs on the thread of whoever made the change and must not block. A panic is contained.
pub trait Listener: Send + Sync + 'static {
    /// `job` is the view just after `change`.
    fn on_change(&self, change: Change, job: &JobView);
}

impl<F: Fn(Change, &JobView) + Send + Sync + 'static> Listener for F {
    fn on_change(&self, change: Change, job: &JobView) {
        self(change, job);
    }
}
