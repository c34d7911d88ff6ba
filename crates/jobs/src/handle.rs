//! What the registry hands to a producer.

use std::fmt;
use std::sync::Arc;

use crate::{Alert, Fact, Facts, Home, JobId, JobSpec, Outcome, Result, Starter};

/// A producer's end of one job. Clones write to the same job.
///
/// No method waits for a reader. Writes made while the starter runs are kept. Writes after
/// settlement are logged and dropped.
#[derive(Clone)]
pub struct JobHandle(Arc<dyn JobSink>);

impl JobHandle {
    /// Wraps a backend's record of a job.
    pub fn new(sink: Arc<dyn JobSink>) -> Self {
        Self(sink)
    }

    /// The job's id.
    pub fn id(&self) -> JobId {
        self.0.id()
    }

    /// Adds text to the output. Offsets advance by its UTF-8 bytes.
    pub fn append(&self, text: impl AsRef<str>) {
        self.append_bytes(text.as_ref().as_bytes());
    }

    /// Adds raw bytes to the output. They may end in the middle of a character.
    pub fn append_bytes(&self, bytes: &[u8]) {
        self.0.append(bytes);
    }

    /// Advances the output by `len` bytes that were lost before they got here. Readers see a gap.
    pub fn skip(&self, len: u64) {
        self.0.skip(len);
    }

    /// Replaces the progress line. An empty line clears it, and so does settlement.
    pub fn update_progress(&self, line: impl AsRef<str>) {
        Arc::clone(&self.0).update_progress(line.as_ref());
    }

    /// Attaches a fact, in place of any of its type. It stays after the ending.
    pub fn set_fact(&self, fact: &impl Fact) {
        self.set_facts(Facts::of(fact));
    }

    /// [Merges](Facts::merge) several facts into the job's, which can also remove some.
    pub fn set_facts(&self, facts: Facts) {
        Arc::clone(&self.0).set_facts(facts);
    }

    /// Asks for the owner's attention. See [`Alert`]. A foreground job's alert waits for its promotion.
    pub fn alert(&self, alert: impl Into<Alert>) {
        Arc::clone(&self.0).alert(alert.into());
    }

    /// Takes back the pending alert on a [topic](Alert::about), whose cause has passed.
    pub fn withdraw_alert(&self, topic: &str) {
        Arc::clone(&self.0).withdraw_alert(topic);
    }

    /// Offers this job to a backend that survives restarts. Call it before the work begins.
    ///
    /// With a [`Home`] in return, the work should outlive this process, and the next host gives
    /// `ticket` to the [`Reclaimer`](crate::Reclaimer) of that name. With `None`, it should not.
    pub fn persist(&self, reclaimer: &str, ticket: &str) -> Result<Option<Home>> {
        Arc::clone(&self.0).persist(reclaimer, ticket)
    }

    /// Settles this job with `outcome` and starts a [follow-on](crate::Placement::FollowOn) job, as
    /// one step.
    ///
    /// The successor has this job's owner, whatever `spec` says, and starts with this job's facts
    /// under its own. This job's detail ends in
    /// `still running as <id>`. What this job's `done` yields later is ignored. A kill that races
    /// the hand-over passes to the successor.
    ///
    /// # Errors
    /// This job is not `running`, or the successor could not start. This job is then unchanged.
    pub fn hand_over(&self, outcome: Outcome, spec: JobSpec, starter: Starter) -> Result<JobId> {
        Arc::clone(&self.0).hand_over(outcome, spec, starter)
    }
}

impl fmt::Debug for JobHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JobHandle").field(&self.id()).finish()
    }
}

/// What a backend implements behind a [`JobHandle`].
pub trait JobSink: Send + Sync + 'static {
    /// See [`JobHandle::id`].
    fn id(&self) -> JobId;
    /// See [`JobHandle::append_bytes`].
    fn append(&self, bytes: &[u8]);
    /// See [`JobHandle::skip`].
    fn skip(&self, len: u64);
    /// See [`JobHandle::update_progress`].
    fn update_progress(self: Arc<Self>, line: &str);
    /// See [`JobHandle::set_facts`].
    fn set_facts(self: Arc<Self>, facts: Facts);
    /// See [`JobHandle::alert`].
    fn alert(self: Arc<Self>, alert: Alert);
    /// See [`JobHandle::withdraw_alert`].
    fn withdraw_alert(self: Arc<Self>, topic: &str);
    /// See [`JobHandle::persist`].
    fn persist(self: Arc<Self>, _reclaimer: &str, _ticket: &str) -> Result<Option<Home>> {
        Ok(None)
    }
    /// See [`JobHandle::hand_over`].
    fn hand_over(
        self: Arc<Self>,
        outcome: Outcome,
        spec: JobSpec,
        starter: Starter,
    ) -> Result<JobId>;
}
