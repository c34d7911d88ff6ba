//! The alerts that a model asks for: matching lines, and a job that overruns.
//!
//! What it asked is a fact about the job, which a backend can store. A listener keeps a task running
//! for each such fact, so a new watch, a changed one and one from before a restart start alike.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use jobs::{
    Alert, Caller, CancellationToken, Change, Fact, Facts, JobId, JobRegistry, JobView, Listener,
    Placement, Result,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::text;

/// The pattern whose lines raise an alert.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct NotifyOn(pub(crate) String);

impl Fact for NotifyOn {
    const NAME: &'static str = "notify_on";
}

/// The age at which a job that is still running raises an alert. It goes when that is decided.
#[derive(Serialize, Deserialize)]
pub(crate) struct DueAfterMs(pub(crate) u64);

impl Fact for DueAfterMs {
    const NAME: &'static str = "due_after_ms";
}

pub(crate) struct Watches {
    jobs: Arc<dyn JobRegistry>,
    timers: Mutex<HashMap<JobId, Task>>,
}

/// Runs until it is dropped.
struct Task(CancellationToken);

impl Task {
    /// An error means that the job or the backend is gone, and with it all there was to watch.
    fn spawn(work: impl Future<Output = Result<()>> + Send + 'static) -> Self {
        let stop = CancellationToken::new();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(stop.clone().run_until_cancelled_owned(work));
        }
        Self(stop)
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Watches {
    pub(crate) fn new(jobs: Arc<dyn JobRegistry>) -> Arc<Self> {
        Arc::new(Self { jobs, timers: Mutex::default() })
    }

    pub(crate) fn listener(self: &Arc<Self>) -> Arc<dyn Listener> {
        let watches = Arc::downgrade(self);
        Arc::new(move |change, job: &JobView| {
            if let Some(watches) = Weak::upgrade(&watches) {
                watches.on_change(change, job);
            }
        })
    }

    pub(crate) fn was_read(&self, _id: JobId) {}

    fn on_change(&self, change: Change, job: &JobView) {
        match change {
            // A follow-on job has its predecessor's facts, but nobody expects it to end.
            Change::Started if job.placement != Placement::FollowOn => {
                if let Some(DueAfterMs(ms)) = job.facts.get() {
                    let timer = alert_when_due(Arc::clone(&self.jobs), job.clone(), ms);
                    self.timers.lock().insert(job.id, Task::spawn(timer));
                }
            }
            Change::Settled | Change::Removed => drop(self.timers.lock().remove(&job.id)),
            _ => {}
        }
    }
}

fn owner_of(job: &JobView) -> Caller<'_> {
    job.owner.as_ref().map_or(Caller::Anonymous, Caller::Session)
}

async fn alert_when_due(jobs: Arc<dyn JobRegistry>, job: JobView, after_ms: u64) -> Result<()> {
    let (caller, due) = (owner_of(&job), Duration::from_millis(after_ms));
    tokio::time::sleep(due.saturating_sub(text::age(&job))).await;
    let vitals = jobs.vitals(caller, job.id, Duration::ZERO).await?;
    if vitals.is_none_or(|vitals| vitals.ports.is_empty()) {
        let why = format!("it is still running after its timeout of {}", text::duration(due));
        jobs.alert(caller, job.id, Alert::new(why)).await?;
    }
    jobs.set_facts(caller, job.id, Facts::default().without::<DueAfterMs>()).await
}
