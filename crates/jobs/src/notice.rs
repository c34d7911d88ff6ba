//! The way from a job's ending or alert to its owner.

use std::fmt;
use std::sync::Arc;

use crate::{Agent, JobId, JobView};

/// Tells owners about their jobs' endings and alerts. No job starts unless one serves its owner.
pub trait Controller: Send + Sync + 'static {
    /// Called at most once for each owned job that ended without its owner knowing, after every
    /// waiter and listener, and with no lock held. It must not block.
    ///
    /// With a `job` that is still live, it is that job's [alert](JobView::alert). When an alert
    /// changes, its receipt is withdrawn and the whole of it is announced again.
    fn announce(&self, owner: &dyn Agent, job: &JobView, receipt: Arc<dyn Receipt>);
}

/// A backend's record of whether an owner knows of one ending or alert.
pub trait Receipt: Send + Sync + 'static {
    /// Whether the owner has been told, by any route, or there is nothing left to tell.
    fn is_reported(&self) -> bool;

    /// Records that the owner is being told now. Only the first telling gets `true`.
    fn report(&self) -> bool;
}

/// The news that a job has ended or needs attention, on its way to the owner.
///
/// A notice can wait in a queue while the model reads the job by itself. So an agent calls
/// [`report`](Self::report) as it hands a notice to the model, and drops it on `false`.
#[derive(Clone)]
pub struct Notice {
    /// The job that it is about.
    pub job: JobId,
    /// What sort of news it is. It starts as an ending.
    pub kind: NoticeKind,
    /// What to tell the model.
    pub text: String,
    /// The wake budget that applies to this notice. With zero, it never opens a turn.
    pub max_consecutive_wakes: u32,
    receipt: Arc<dyn Receipt>,
}

/// See [`Notice::kind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoticeKind {
    /// A job has ended.
    Ending,
    /// A live job needs attention. Its budget is one short, which keeps the last wake for an ending.
    Alert,
    /// A job has ended that nobody waits for, so this is never a reason to wake the owner.
    Aside,
}

impl Notice {
    /// A notice for the news that `receipt` belongs to.
    pub fn new(
        job: JobId,
        text: String,
        max_consecutive_wakes: u32,
        receipt: Arc<dyn Receipt>,
    ) -> Self {
        Self { job, kind: NoticeKind::Ending, text, max_consecutive_wakes, receipt }
    }

    /// Whether the owner has learned of this since the notice was made, or it no longer holds.
    pub fn is_withdrawn(&self) -> bool {
        self.receipt.is_reported()
    }

    /// Records that the model is being told. `false` means that it knows already.
    pub fn report(&self) -> bool {
        self.receipt.report()
    }
}

impl fmt::Debug for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notice").field("text", &self.text).finish_non_exhaustive()
    }
}
